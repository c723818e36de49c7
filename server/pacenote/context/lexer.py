"""Finds strings, comments and brackets. Unlike a parser, this stays dependable in half-written code."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import Literal

from pacenote.context.languages import Language
from pacenote.workspace.document import indentation

PAIRS = {")": "(", "]": "[", "}": "{"}
TAG = r"""<(?P<slash>/?)(?P<name>[A-Za-z][\w:.-]*)(?:"[^"\n]*"|'[^'\n]*'|[^<>"'])*(?P<end>>)?"""
VOID_TAGS = frozenset({"area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "wbr"})
HEREDOCS = {
    "bash": r"""(?<!<)<<-? ?['"\\]?(?P<word>[A-Za-z_]\w*+)['"]?(?![^\n(]{0,80}\)\))""",  # not a shift in `(( ))`
    "ruby": r"""(?:<<[~-]|(?<![\w)\]])<<(?=['"]?[A-Z]))['"]?(?P<word>\w+)['"]?""",
    "php": r"""<<< ?['"]?(?P<word>\w+)['"]?""",
}
Region = Literal["code", "string", "comment"]


@dataclass
class Scan:
    bare_text: bool = False  # then only tags must pair up
    unclosed: list[tuple[str, int]] = field(default_factory=list)  # brackets and tags, with their offsets
    closes: list[tuple[int, int]] = field(default_factory=list)  # offsets of each closer and its opener, or -1
    strays: int = 0  # closers that need an opener and have none
    broken: int = 0  # strings, block comments and tags that never end
    region: Region = "code"  # where the text's end lies
    region_start: int = 0

    @property
    def imbalance(self) -> int:
        return sum(self._needs_partner(name) for name, _ in self.unclosed) + self.strays + self.broken

    def close(self, name: str, offset: int) -> None:
        while self.unclosed and self._needs_partner(name) and not self._needs_partner(self.unclosed[-1][0]):
            self.unclosed.pop()
        if self.unclosed and self.unclosed[-1][0] == name:
            self.closes.append((offset, self.unclosed.pop()[1]))
        else:
            self.closes.append((offset, -1))
            self.strays += self._needs_partner(name)

    def _needs_partner(self, name: str) -> bool:
        return not (self.bare_text and name in PAIRS.values())


def scan(text: str, language: Language) -> Scan:
    found = Scan(language.bare_text)
    for token in _tokens(text, language):
        kind, start = token.lastgroup, token.start()
        if kind == "bracket":
            if token[0] in PAIRS:
                found.close(PAIRS[token[0]], start)
            else:
                found.unclosed.append((token[0], start))
        elif kind == "tag":
            _scan_tag(token, found)
        elif not _is_finished(token):
            found.broken += kind == "string" or token[0].startswith(("/*", "<!--", "--[["))
            if token.end() == len(text):
                found.region, found.region_start = "string" if kind == "string" else "comment", start
    return found


def literals(text: str, language: Language) -> Iterator[tuple[Region, int, int]]:
    """The spans of the comments and of the finished strings."""
    for token in _tokens(text, language):
        if token.lastgroup == "comment":
            yield "comment", *token.span()
        elif token.lastgroup == "string" and _is_finished(token):
            yield "string", *token.span()


def is_in_code(text: str, language: Language, offset: int) -> bool:
    """Whether the offset is surely in code, and not in a string, a comment or free text."""
    is_code = language.kind == "code" and not language.bare_text
    return is_code and scan(text[:offset], language).region == "code"


def lines_in_literals(before: str, text: str, language: Language) -> dict[int, Region]:
    """The offsets of those later lines of `text` that start inside a string or comment."""
    return {
        token.start() + newline.end() - len(before): "string" if token.lastgroup == "string" else "comment"
        for token in _tokens(before + text, language)
        if token.lastgroup in ("string", "comment") and token.end() > len(before)
        for newline in re.finditer("\n", token[0])
        if token.start() + newline.start() >= len(before)
    }


def code_of(line: str, language: Language) -> str:
    """The line without its trailing comment."""
    comments = (start for kind, start, end in literals(line, language) if kind == "comment" and end == len(line))
    return line[: next(comments, len(line))].rstrip()


def starts_comment(text: str, language: Language) -> bool:
    token = _pattern(language).match(text)
    return bool(token and token.lastgroup == "comment")


def opens_block(line: str, language: Language) -> bool:
    return language.kind != "prose" and bool(re.search(language.opens, code_of(line, language)))


def closes_block(line: str, language: Language) -> bool:
    return bool(re.match(language.closes, line.lstrip()))


def depth(line: str) -> int:
    return len(indentation(line).expandtabs(4))


def _tokens(text: str, language: Language) -> Iterator[re.Match[str]]:
    """Yields the strings, comments, tags and brackets. A heredoc's body is one string, after its opening line."""
    pattern, at = _pattern(language), 0
    while token := pattern.search(text, at):
        at = token.end()
        if token.lastgroup != "heredoc":
            yield token
        elif (line_end := text.find("\n", at)) >= 0:
            yield from (other for other in pattern.finditer(text, at, line_end) if other.lastgroup != "heredoc")
            last_line = rf"[ \t]*{token['word']}" + (r"\b" if language.name == "php" else "$")
            if body := re.compile(rf"(?ms)(?P<string>.*?(?:^(?={last_line})()|\Z))").match(text, line_end):
                yield body
                at = body.end()


def _scan_tag(token: re.Match[str], found: Scan) -> None:
    name = token["name"].lower()
    if not token["end"]:
        found.broken += 1
    elif name in VOID_TAGS:
        return  # XML does close them
    elif token["slash"]:
        found.close(name, token.start())
    elif not token[0].endswith("/>"):
        found.unclosed.append((name, token.start()))


def _is_finished(token: re.Match[str]) -> bool:
    return sum(group is not None for group in token.groups()) > 1


@cache
def _pattern(language: Language) -> re.Pattern[str]:
    kinds = {
        "comment": "|".join(language.comments),
        "tag": TAG if language.kind == "markup" else "",
        "heredoc": HEREDOCS.get(language.name, ""),
        "string": "|".join(language.strings),
        "bracket": r"[()\[\]{}]",
    }
    return re.compile("|".join(f"(?P<{kind}>{pattern})" for kind, pattern in kinds.items() if pattern), re.DOTALL)
