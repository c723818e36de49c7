"""Finds each file's part of a diff, such as the one below the message of `git commit -v`."""

import codecs
import re
from collections.abc import Iterator
from typing import NamedTuple

NAME = r'"(?:[^"\\\n]|\\.)*"'
SIDE = rf"{NAME}|[^\t\r\n]++"
HEADER = re.compile(
    rf"^diff --(?:git|cc|combined) (?P<names>.+?)\r?$|^--- (?P<old>{SIDE}).*\n\+\+\+ (?P<new>{SIDE})", re.MULTILINE
)
NAMES = re.compile(rf"({NAME}|\w/.+?(?= \"?\w/)|(.+)(?= \2$)|\S+) (.+)")
# Lines that can belong to a file's part. An editor may have trimmed the space from an empty one.
BODY = re.compile(r"(?:\n(?!diff |commit \w{7}|```|--- .*\n\+\+\+ .*\n@@).*)*")
EXTENDED = re.compile(r"(?:\n(?:index|old|new|deleted|(?:dis)?similarity|rename|copy|---|\+\+\+) .*)*")
SIGNS = re.compile(r"^[+-]|^@@.*?@@ ?", re.MULTILINE)
LONGEST_HEADER = 2000


class DiffSection(NamedTuple):
    names: tuple[str, ...]  # before and after, each with and without the a/ or b/ that git may have put in front
    start: int  # of what follows the header
    end: int


def parts(text: str) -> Iterator[DiffSection]:
    position = 0 if "diff --" in text or "\n+++ " in text else len(text)
    while header := HEADER.search(text, position):
        if header["names"]:
            both = NAMES.fullmatch(header["names"][:LONGEST_HEADER])
            given = [both[1], both[3], header["names"]] if both else [header["names"]]
        else:
            given = [header["old"], header["new"]]
        start = _end_of(EXTENDED, text, header.end()) if header["names"] else header.end()
        position = _end_of(BODY, text, start)
        names = [_unquoted(name) for name in given if name != "/dev/null"]
        yield DiffSection(tuple(each for name in names for each in (re.sub(r"^\w/", "", name), name)), start, position)


def unsigned(body: str) -> str:
    """Blanks a diff's signs so that it reads as the file does, with every offset kept."""
    return SIGNS.sub(lambda sign: " " if len(sign[0]) == 1 else "#" * (len(sign[0]) - 2) + "\n ", body)


def header_above(lines: list[str], row: int) -> list[str]:
    for at in range(min(row, len(lines)) - 1, -1, -1):
        if lines[at].startswith("diff --"):
            return [lines[at]]
        if lines[at].startswith("+++ ") and at and lines[at - 1].startswith("--- "):
            return lines[at - 1 : at + 1]
    return []


def _end_of(pattern: re.Pattern[str], text: str, position: int) -> int:
    found = pattern.match(text, position)
    return found.end() if found else position


def _unquoted(name: str) -> str:
    """Decodes a name that git has quoted, as it does with accents, whose bytes become octal escapes."""
    if not re.fullmatch(NAME, name):
        return name
    octets = codecs.decode(name[1:-1].encode(), "unicode_escape", "replace")
    return octets.encode("latin-1", "replace").decode(errors="replace")
