"""Makes text from a model, a command or the web safe to draw: it loads nothing, runs nothing and hides nothing."""

import re
from collections.abc import Iterator
from typing import NamedTuple

CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\u2028-\u202e\u2066-\u2069]")
OPENING = re.compile(r"([ \t]*)(`{3,}(?=[^`]*$)|~{3,})(.*)")
JOINER = "\u2060"  # invisible, and enough to break Markdown's syntax or a model's special token
# Between the characters that start an image, a link, a link's definition, a fence, an entity or HTML.
LIVE = re.compile(
    r"(?<=!)(?=\[)|(?<=\])(?=[(:])|(?<=``)(?=`)|(?<=~~)(?=~)|(?<=&)(?=#)"
    r"|(?<=<)(?=[!?]|[a-z][\w+.-]*+(?:[:\s/]|$)|script|style|pre|textarea|plaintext)",
    re.IGNORECASE,
)
# A tag with no attributes does no harm, but a renderer would drop it. Inline code is matched so as to be passed over.
BARE_TAG = re.compile(r"(?<![`\\])(``?)(?!`).*?(?<!`)\1(?!`)|<(?=/[a-z]|[a-z][a-z\d-]*+>)", re.IGNORECASE)
# Padding that could push the rest of a command out of sight, and characters that take no room or pass for a space.
PADDING = re.compile(r"(?<=\S)[ \t]{9,}|(?<![ \t])[ \t]{33,}|\t{5,}")
BLANK_LINES = re.compile(r"\n(?:[ \t]*\n){3,}")
UNSEEN = re.compile(r"[^\S \t\n]|[\xad\u115f\u1160\u200b-\u200f\u2060-\u2064\u2800\u3164\ufeff\uffa0]")
MOST_LINES_AT_A_GLANCE, MOST_CHARACTERS_AT_A_GLANCE = 5, 400


class Block(NamedTuple):
    text: str
    info: str | None = None  # what follows a code block's opening fence; None for prose
    is_closed: bool = True
    rows: range = range(0)  # of a code block, with its fences


def plain(text: str) -> str:
    """Spells out terminal escapes, and the marks that reorder text."""
    return CONTROL.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def unpadded(text: str) -> str:
    """Counts long runs of white space in place of drawing them, so that they hide nothing from an approver."""
    text = UNSEEN.sub(lambda found: ascii(found[0])[1:-1], plain(text))
    text = BLANK_LINES.sub(lambda run: f"\n[{run[0].count(chr(10)) - 1} blank lines]\n", text)
    return PADDING.sub(lambda run: f" [{len(run[0])} spaces] ", text)


def size_note(text: str) -> str:
    """A note on a long text's size, for a question whose start may have scrolled away. Empty for a short one."""
    lines = text.strip().count("\n") + 1
    if lines > MOST_LINES_AT_A_GLANCE:
        return f"It has {lines} lines."
    return f"It has {len(text):,} characters." if len(text) > MOST_CHARACTERS_AT_A_GLANCE else ""


def markdown(text: str) -> str:
    """Disarms Markdown. Code blocks are fenced anew, so that no renderer can mix them up with prose."""
    drawn = (
        _prose(block.text) if block.info is None else fenced(block.text, block.info) for block in blocks(plain(text))
    )
    return "\n\n".join(filter(None, drawn))


def literal(text: str) -> str:
    """The text as inline code, on one line."""
    ticks = _ticks(text, 1)
    line = plain(text).replace("\n", "\\n")
    return f"{ticks} {line} {ticks}" if "`" in line or not line else f"`{line}`"


def code(text: str, language: str = "") -> str:
    return fenced(plain(text).removesuffix("\n"), language or "text")


def fenced(text: str, info: str = "") -> str:
    language, ticks = re.match(r"[\w+#-]*", info), _ticks(text, 3)
    return f"{ticks}{language and language[0]}\n{text}\n{ticks}"


def blocks(text: str) -> Iterator[Block]:
    """Splits text into prose and fenced code. Models nest fences of one length, so one with a language opens again."""
    lines: list[str] = []
    opening, depth, top = None, 0, 0
    for row, line in enumerate(text.split("\n")):
        fence = OPENING.fullmatch(line)
        if opening and fence and fence[2].startswith(opening[2]) and len(fence[1]) < len(opening[1]) + 4:
            depth += 1 if fence[3].strip() else -1
        if opening is None and fence:
            yield Block("\n".join(lines))
            lines, opening, depth, top = [], fence, 1, row
        elif opening and not depth:
            yield Block("\n".join(lines), opening[3].strip(), rows=range(top, row + 1))
            lines, opening = [], None
        else:
            lines.append(line.removeprefix(opening[1]) if opening else line)
    if opening:
        yield Block("\n".join(lines), opening[3].strip(), is_closed=False, rows=range(top, top + len(lines) + 1))
    else:
        yield Block("\n".join(lines))


def _prose(text: str) -> str:
    disarmed = LIVE.sub(JOINER, text).strip("\n")
    return BARE_TAG.sub(lambda found: found[0] if found[1] else f"<{JOINER}", disarmed)


def _ticks(text: str, fewest: int) -> str:
    return "`" * max([fewest, *(len(run) + 1 for run in re.findall("`+", text))])
