"""Converts between a file's bytes and the text that a model sees and writes: LF breaks, no BOM, secrets masked."""

import codecs
import re
from collections import Counter
from contextlib import suppress
from itertools import chain, repeat

from pacenote.errors import ActionError
from pacenote.workspace.changes import Change, changes_between
from pacenote.workspace.document import ANY_BREAK
from pacenote.workspace.placeholders import refuse_placeholders
from pacenote.workspace.secrets import Origin, context_at
from pacenote.workspace.secrets.editing import masked as masked
from pacenote.workspace.secrets.editing import refuse_exposure, unmasked

BEYOND_ASCII = re.compile(r"[^\0-\x7f]")
CONTEXT_ROWS, MARGIN_ROWS = 3, 150


def lines_of(content: bytes, name: str) -> list[str]:
    """Decodes and splits a file. The last line is empty if the file ends with a line break."""
    return ANY_BREAK.split(_decoded(content, name))[::2]


def masked_rows(lines: list[str], rows: range, origin: Origin, width: int | None = None) -> list[str]:
    """Masks some rows of a file that may be huge. A margin is read too, since a secret may start above them."""
    top, stop = max(rows.start - MARGIN_ROWS, 0), min(rows.stop + MARGIN_ROWS, len(lines))
    head, tail = (context_at(lines, row, origin).split("\n")[:-1] for row in (top, stop))
    seen = masked([*head, *(line[:width] for line in lines[top:stop]), *tail], origin)[len(head) :]
    return seen[rows.start - top : min(rows.stop, stop) - top]


def visible(content: bytes, name: str, origin: Origin | None = None) -> str:
    return "\n".join(masked(lines_of(content, name), origin or Origin(name)))


def vetted(lines: list[str], seen: list[str], written: list[str]) -> list[Change]:
    """What a model that saw `lines` as `seen` changes by writing `written`. Each mask gets its secret back."""
    changes = changes_between(seen, written)
    refuse_placeholders(seen, changes)
    return unmasked(changes, lines, seen)


def rewritten(content: bytes, written: str, name: str, origin: Origin | None = None) -> bytes:
    origin, lines = origin or Origin(name), lines_of(content, name)
    seen, new = masked(lines, origin), ANY_BREAK.split(written.removeprefix("\ufeff"))[::2]
    result = applied(content, vetted(lines, seen, new), name)
    if seen != lines:
        refuse_exposure(lines_of(result, name), new, origin)
    return result


def applied(content: bytes, changes: list[Change], name: str) -> bytes:
    """Applies changes to a file. The BOM and each line's break stay, and added lines get the usual break."""
    parts = ANY_BREAK.split(_decoded(content, name))
    usual = next((ending for ending, _ in Counter(parts[1::2]).most_common(1)), "\n")
    rows = list(zip(parts[::2], [*parts[1::2], usual], strict=True))
    for change in reversed(changes):
        endings = chain((ending for _, ending in rows[change.top : change.rows.stop]), repeat(usual))
        rows[change.top : change.rows.stop] = list(zip(change.new, endings, strict=False))
    text = "".join(line + ending for line, ending in rows[:-1]) + "".join(line for line, _ in rows[-1:])
    if re.search("[\0\ud800-\udfff]", text):
        raise ActionError(f"The new text of {name} holds a null or half a character, which a text file cannot.")
    return bom_of(content) + text.encode()


def why_harmful(saved: bytes, lines: list[str], changes: list[Change], name: str) -> str:
    """Why these changes to an editor's `lines` could damage a file that is `saved` in another encoding, or ""."""
    with suppress(ActionError):
        _decoded(saved, name)
        return ""
    if any("\ufffd" in line for line in lines):
        return f"{name} is not UTF-8 and the editor has misread it, so it is left alone. Reopen it in its encoding."
    old = {found for change in changes for line in change.old for found in BEYOND_ASCII.findall(line)}
    new = {found for change in changes for line in change.new for found in BEYOND_ASCII.findall(line)}
    if old != new and not saved.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return f"{name} is not UTF-8, so an edit may not add or remove {min(old ^ new)}. Save it as UTF-8 first."
    return ""


def bom_of(content: bytes) -> bytes:
    return codecs.BOM_UTF8 if content.startswith(codecs.BOM_UTF8) else b""


def diff(name: str, before: bytes | None, after: bytes | None, *, masking: bool = False) -> str:
    """Writes a unified diff with LF line breaks. None stands for a file that is not there."""
    try:
        old, new = (lines_of(content or b"", name) for content in (before, after))
    except ActionError:
        return f"{name} is not UTF-8 text.\n"
    sides = ("/dev/null" if before is None else f"a/{name}", "/dev/null" if after is None else f"b/{name}")
    return diff_of_lines(*((masked(old, Origin(name)), masked(new, Origin(name))) if masking else (old, new)), sides)


def diff_of_lines(old: list[str], new: list[str], sides: tuple[str, str]) -> str:
    """Writes a unified diff. Not by difflib, which takes minutes where many lines of a long file have changed."""

    def ended(lines: list[str]) -> list[str]:
        unended = [f"{line}\n\\ No newline at end of file\n" for line in lines[-1:] if line]
        return [f"{line}\n" for line in lines[:-1]] + unended

    old, hunks, shift = ended(old), list[list[Change]](), 0
    for change in changes_between(old, ended(new)):
        if not hunks or change.top - hunks[-1][-1].rows.stop > 2 * CONTEXT_ROWS:
            hunks.append([])
        hunks[-1].append(change)
    written = [f"--- {sides[0]}\n+++ {sides[1]}\n"] if hunks else []
    for hunk in hunks:
        top, stop = max(hunk[0].top - CONTEXT_ROWS, 0), min(hunk[-1].rows.stop + CONTEXT_ROWS, len(old))
        added = sum(change.added_rows for change in hunk)
        written.append(f"@@ -{_span(top, stop - top)} +{_span(top + shift, stop - top + added)} @@\n")
        for change in [*hunk, Change(stop, [], [])]:
            signed = (" ", old[top : change.top]), ("-", change.old), ("+", change.new)
            written += [sign + line for sign, lines in signed for line in lines]
            top = change.rows.stop
        shift += added
    return "".join(written)


def _span(top: int, length: int) -> str:
    return str(top + 1) if length == 1 else f"{top + bool(length)},{length}"


def _decoded(content: bytes, name: str) -> str:
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise ActionError(f"{name} is not UTF-8 text, so it is left alone.")
    return text
