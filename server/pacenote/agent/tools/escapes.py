r"""Refuses text whose backslashes a model escaped wrongly in JSON, so that `\frac` came as a form feed and `rac`."""

import re
from collections import Counter
from collections.abc import Iterator

from pacenote.context.languages import Language, identify
from pacenote.context.lexer import literals, scan
from pacenote.context.validity import breaks_syntax
from pacenote.errors import ActionError

MISESCAPED = "The model got its backslashes wrong, so nothing was written."
NAMES = {"\b": "a backspace", "\f": "a form feed", "\r": "a carriage return", "\t": "a tab", "\n": "a line break"}
# A form feed on a line of its own is a page break.
CONTROL = re.compile(r"\x08|\r(?!\n)|(?<=[^\n])\f|\f(?=[^\r\n])")
# Tabs and line breaks are mostly meant, so these count only where the rest of a TeX command or of a path follows.
TEX_ANYWHERE = re.compile(
    r"\t(?:ext(?:bf|it|tt|rm|sc|sf|color|width|style|superscript|subscript)|ableofcontents|herefore|oprule|imes|heta)\b"
    r"|\t(?:ext|itle|ilde|hanks|ag|frac|erm|odo)(?=\{)"
    r"|\n(?:abla|ew(?:line|page|command|theorem|environment)|o(?:indent|number|tin|cite|pagebreak)|ormalsize)(?![a-z])"
)
TEX_IN_MATHS = re.compile(r"(?:\t(?:au|o|op|an|anh|riangle|oday|t|iny)|\n(?:eq|e|u|ot|eg|i|mid|leq|geq|ode))(?![a-z])")
# In mid-line, or before a bracket, these are no words of a sentence. But a formula's line may start `u_t` or `e^x`.
TEX_IN_LATEX = re.compile(r"(?<=[^\s&])[ ]?\t[a-z]+|(?:\node|\tau|[ {(]\nu)(?=[\[_^{])| \n(?:eq|e|u) ")
MATHS = re.compile(
    r"\$\$(?!\n)[^$]{1,2000}\$\$|\$(?=\S)[^$]{1,200}(?<=\S)\$|(?<!\$)\$\s[a-z][^$]{0,200}\$|\\\([^$]{1,200}?\\\)"
    r"|:math:`[^`]{1,200}`"
)
WINDOWS_PATH = re.compile(
    r"""(?:(?<![\w$])[A-Z]:|%\w+%)(?:\\[\w.-]+)*+\t[a-z]|[`"'=][A-Z]:\n[a-z]|\b[A-Z]:\n[a-z][\w.-]*[\\\t]"""
)
SPLIT_LITERAL = re.compile(r"(?<=[=(, ])(['/])\n\1(?=[;),:g ])")  # of a character, or a regular expression
SPLIT_REGEX = re.compile(r"[=(,] ?/(?![/*> ])[^/\n]{0,200}\n[^/\n]{0,200}/")
ONE_LINE_STRINGS = frozenset({"python", "javascript", "java", "go", "c", "csharp", "lua", "json", "curly"})
BEYOND_THE_LEXER = re.compile(r'R"\w*\(|@\$?"|</\w|/>|\[=+\[')  # raw strings and JSX


def refuse_control_characters(written: str, before: str) -> None:
    """Raises ActionError at a new control character. Pass `written` before its line breaks are normalised."""
    known = set(before.split("\n"))
    for line in written.replace("\r\n", "\n").split("\n"):
        found = CONTROL.search(line)
        if found and not (line in known or line[found.start() : found.end() + 3] in before):
            raise _refusal(line[max(found.start() - 20, 0) : found.end() + 20], found[0])


def refuse_misread(before: str, after: str, name: str) -> None:
    """Raises ActionError if the edit adds a misread escape. `before` and `after` are the whole file."""
    language = identify(name)
    for found in Counter(_suspects(after, language)) - Counter(_suspects(before, language)):
        raise _refusal(found, "\t" if "\t" in found else "\n")
    if language.family in ONE_LINE_STRINGS and _splits_a_string(before, after, language):
        raise ActionError(
            r"A string would not end on its line. Close it; if it should hold \n, write that as \\n in JSON.",
            for_user=MISESCAPED,
        )
    if _is_escaped_twice(before, after, language):
        raise ActionError(
            r"The text is escaped twice. In JSON, write a line break as \n and a quote as \", only once.",
            for_user=MISESCAPED,
        )


def _refusal(excerpt: str, character: str) -> ActionError:
    letter = "b" if character == "\b" else repr(character)[2]
    return ActionError(
        f"{excerpt!r} holds {NAMES[character]}, where a backslash and `{letter}` seem to be meant. "
        rf"In JSON, write each backslash twice: \\{letter}.",
        for_user=MISESCAPED,
    )


def _suspects(text: str, language: Language) -> Iterator[str]:
    yield from WINDOWS_PATH.findall(text)
    if language.kind == "code":
        strings = [text[start:end] for kind, start, end in literals(text, language) if kind == "string"]
        is_typed = language.name not in ("text", "bash", "make")  # in the others, a real tab is often the only way
        yield from (each for each in strings if is_typed and "\t" in each and "\n" not in each)
        texts = [each for each in strings if "$" in each or "\\" in each]
    else:
        texts = [text] if language.name in ("latex", "markdown") or "$" in text or "math:" in text else []
    for each in texts:
        yield from TEX_ANYWHERE.findall(each)
        yield from (found for maths in MATHS.findall(each) for found in TEX_IN_MATHS.findall(maths))
    if language.name == "latex":
        yield from TEX_IN_LATEX.findall(text)


def _splits_a_string(before: str, after: str, language: Language) -> bool:
    """Whether the edit leaves a string open. The lexer decides where it can: most grammars allow that."""
    adds_a_split_regex = len(SPLIT_REGEX.findall(after)) > len(SPLIT_REGEX.findall(before))
    if language.family == "javascript" and adds_a_split_regex and breaks_syntax(before, after, language):
        return True
    was, now = (scan(each, language).broken + 2 * len(SPLIT_LITERAL.findall(each)) for each in (before, after))
    needs_a_parser = language.name == "python" or now - was == 1 or BEYOND_THE_LEXER.search(after)
    return now > was and (not needs_a_parser or breaks_syntax(before, after, language))


def _is_escaped_twice(before: str, after: str, language: Language) -> bool:
    if "\n" not in after.strip() and after.strip().endswith("\\n") and after.count("\\n") > 1:
        return True
    return _stray_escapes(after, language) > _stray_escapes(before, language) and breaks_syntax(before, after, language)


def _stray_escapes(text: str, language: Language) -> int:
    inside = sum(text.count("\\n", *span) + text.count('\\"', *span) for _, *span in literals(text, language))
    return text.count("\\n") + text.count('\\"') - inside
