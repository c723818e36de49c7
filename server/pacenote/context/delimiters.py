"""Which brackets and quotes pair up, in text of any kind: a string, a comment, prose, or a language that is unknown.

The lexer takes every bracket for syntax. Here one with no partner is only a character, as in `a) this` and `:)`.
"""

import re
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from pacenote.context.languages import Language

BRACKETS = dict(zip("([{<（［｛「『【《〈“‘«", ")]}>）］｝」』】》〉”’»", strict=True))
BRACKETS |= {r"\(": r"\)", r"\[": r"\]", r"\{": r"\}", "/*": "*/", "<!--": "-->"}
INTERPOLATIONS = {"${": "}", "#{": "}", "$(": ")"}
CLOSER_OF = BRACKETS | INTERPOLATIONS
QUOTES = ('"', "'", "`")
COMMENTS = ("/*", "<!--")
ENDS_OF_LITERALS = (*QUOTES, "``", "*/", "-->")
DEEPEST = 20  # a closer looks no further for its opener
NOT_DELIMITERS = (
    r"(?<!\S)[:;]-?[()]",  # a smiley
    r"\([^()\[\],\n]{1,20},[^()\[\],\n]{1,20}\]|\[[^()\[\],\n]{1,20},[^()\[\],\n]{1,20}\)",  # a half-open interval
    # a list in a sentence
    r"(?<![^\s(])(?<!\w\()(?:[aA]\) [^()\n]{1,200} [bB]\)|1\) [^()\n]{1,200} 2\)|i\) [^()\n]{1,200} ii\))"
    r"(?: [^()\n]{1,200}? (?:\w|iii|iv)\)(?= ))*",
    r"^[ \t]*\w{1,2}\)(?= \w)",  # a list's line
    r"(?<=[a-zA-Z])(?<!\b[rbfuRNE])['’](?=[a-z])",  # an apostrophe
    r"""\b[A-Z]:\\(?:[\w .-]{1,60}\\)*(?=["'])""",  # a Windows folder, whose last backslash escapes nothing
    r"(?<=\w)/\*",  # a glob
    r"(?<!-)->|=>|<=|<-|<<| [<>]=? (?=\S)| \* ",  # operators
)


class DelimiterPair(NamedTuple):
    opener: str
    start: int  # the opener's offset
    end: int  # the closer's


def pairs(text: str, language: Language) -> list[DelimiterPair]:
    found: list[DelimiterPair] = []
    stack: list[tuple[str, int]] = []
    for token in _pattern(language).finditer(text):
        mark, at = token[0], token.start()
        if token.lastgroup == "newline":
            del stack[_level_after_line(stack) :]
        elif token.lastgroup == "comment":
            if not any(opener in QUOTES for opener, _ in stack):
                stack.append(("comment", at))
        elif token.lastgroup is None:
            continue
        elif token.lastgroup != "opener" and (level := _level_closed_by(mark, stack)) is not None:
            found.append(DelimiterPair(*stack[level], at))
            del stack[level:]
        elif token.lastgroup == "opener" or (token.lastgroup == "either" and _can_open(token)):
            stack.append((mark, at))
    return found


def _level_closed_by(mark: str, stack: list[tuple[str, int]]) -> int | None:
    """Where in the stack `mark`'s opener is. A quote closes all that is inside it; a bracket skips only operators."""
    for level in reversed(range(len(stack))[-DEEPEST:]):
        opener = stack[level][0]
        if mark == CLOSER_OF.get(opener, opener) or (opener, mark) == (r"\(", ")"):  # Swift interpolates so
            return level
        passes = opener not in INTERPOLATIONS if mark in ENDS_OF_LITERALS else opener in ("<", "*", "_", "~")
        if not passes:
            break
    return None


def _can_open(token: re.Match[str]) -> bool:
    """Whether a quote opens a pair. It needs another on its line, and in `acc'` and `5"` it is no quote."""
    text, (start, end) = token.string, token.span()
    rest = text[end : end + 1000].partition("\n")[0]
    return token[0] in rest and not re.search(r"""(?:\w\w'|\d["'])$""", text[max(start - 2, 0) : end])


def _level_after_line(stack: list[tuple[str, int]]) -> int:
    """How much of the stack outlasts the line's end: only brackets and block comments do."""
    levels = range(len(stack))[-DEEPEST:]
    return next((level for level in levels if stack[level][0] not in CLOSER_OF), len(stack))


@cache
def _pattern(language: Language) -> re.Pattern[str]:
    openers, closers, either = _any_of(CLOSER_OF), _any_of(CLOSER_OF.values()), _any_of(QUOTES)
    if language.kind == "prose":
        openers = _any_of(BRACKETS.keys() - {"/*"}) + r"|[*_~](?=[*_~]{0,5}(?:[^\W_]|[`\[]))"
        closers, either = _any_of(set(BRACKETS.values()) - {"*/"}) + r"|(?<=\S)[*_~]", r"\$\$?|``|" + either
    comment = re.escape(language.comment.removesuffix(" {}"))
    embedded = "" if language.kind == "prose" else r"|^[ \t]*(?://|--|;+|#)(?= )"  # of a script, or an unknown language
    kinds = (
        *NOT_DELIMITERS,
        r"(?P<newline>\n)",
        rf"(?P<comment>(?<!\S){comment}(?= ){embedded})",
        rf"(?P<opener>{openers})",
        rf"(?P<closer>{closers})",
        rf"(?P<either>{either})",
        r"\\.",
    )
    # Most characters start none of these, and saying so first is several times quicker.
    return re.compile(rf"(?=[^\w ]|_|\w[):]|^| [<>*])(?:{'|'.join(kinds)})", re.MULTILINE)


def _any_of(marks: Iterable[str]) -> str:
    return "|".join(map(re.escape, sorted(set(marks), key=len, reverse=True)))
