"""Finds secrets in text that is bound for a model, and masks them. Masking keeps every line break."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import accumulate

from pacenote.workspace.secrets import diffs, matches
from pacenote.workspace.secrets.assignments import by_key
from pacenote.workspace.secrets.blocks import encoded_values, governing_lines, kubernetes_data
from pacenote.workspace.secrets.names import LABEL, TRANSLATIONS, syntax_of
from pacenote.workspace.secrets.shapes import Span, by_shape

MASK = "REDACTED_SECRET"
ANY_MASK = re.compile(rf"{MASK}(?:_\d+)?")
LINE = re.compile(r"[^\r\n]+")
WITHOUT_INLINE_COMMENTS = re.compile(r"\.(?:properties|ini|cfg)\b", re.IGNORECASE)
HUNK_LINE = re.compile(r"^[ +-]?([^\r\n]+)", re.MULTILINE)


@dataclass(frozen=True)
class Origin:
    """Where a text comes from, which decides what counts as a secret in it."""

    name: str = ""  # of the file; with none, the text is taken for code
    is_excluded: Callable[[str], bool] = lambda _: False  # for the files that a diff in it names


CODE = Origin()
PROSE = Origin("any.txt")  # a message, a log or a command's output, which may quote any kind of file


def mask(text: str, origin: Origin = CODE) -> str:
    return mask_parts(text, origin=origin)[0]


def mask_parts(*parts: str, origin: Origin = CODE) -> list[str]:
    """Masks neighbouring texts as one, since a cursor may stand inside a secret."""
    spans, offsets = secrets_in("".join(parts), origin), accumulate(map(len, parts), initial=0)
    return [_hide(part, spans, offset) for part, offset in zip(parts, offsets, strict=False)]


def context_at(lines: list[str], row: int, origin: Origin) -> str:
    """The few lines to put at a cut through the file above `row`, so that what is left is masked as in the whole."""
    if syntax_of(origin.name) == "code":
        return ""
    return "".join(f"{line}\n" for line in diffs.header_above(lines, row) or governing_lines(lines, row))


def secrets_in(text: str, origin: Origin) -> list[Span]:
    """Finds the secrets' spans, in order. None overlaps another, or holds a line break."""
    merged: list[Span] = []
    for start, end in sorted(_found(text, origin)):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    by_line = (line.span() for span in merged for line in LINE.finditer(text, *span))
    return [span for span in by_line if not ANY_MASK.fullmatch(text, *span)]


def _found(text: str, origin: Origin) -> Iterator[Span]:
    yield from _in_file(text, origin.name)
    for part in diffs.parts(text) if syntax_of(origin.name) != "code" else ():
        if any(map(origin.is_excluded, part.names)):
            yield from (line.span(1) for line in HUNK_LINE.finditer(text, part.start + 1, part.end))
        elif part.names:
            spans = _in_file(diffs.unsigned(text[part.start : part.end]), part.names[0])
            yield from ((part.start + start, part.start + end) for start, end in spans)
    for excerpt in matches.excerpts(text) if syntax_of(origin.name) == "text" else ():
        if syntax_of(excerpt.name) in ("settings", "shell"):
            yield from excerpt.placed(_in_file(excerpt.text, excerpt.name))
            yield from excerpt.placed(encoded_values(excerpt.text))


def _in_file(text: str, name: str) -> Iterator[Span]:
    syntax = syntax_of(name)
    text = text.replace("\ufeff", "\n")  # a BOM starts a file, though it may stand in the middle of an output
    yield from by_shape(text)
    # In some formats a value goes on past a `#`, so those are also read with that mark blanked out.
    unmarked = re.sub(r"(?<=\S)([ \t]+)[#;] ", r"\1_ ", text) if WITHOUT_INLINE_COMMENTS.search(name) else text
    for start, end in (span for reading in {text, unmarked} for span in by_key(reading, syntax)):
        if not (TRANSLATIONS.search(name) and LABEL.fullmatch(text, start, end)):
            yield start, end
    if syntax in ("settings", "text"):
        yield from kubernetes_data(text, name)


def _hide(text: str, spans: list[Span], offset: int) -> str:
    pieces, position = [], 0
    for start, end in spans:
        start, end = max(start - offset, 0), min(end - offset, len(text))
        if start < end:
            pieces += [text[position:start], MASK]
            position = end
    return "".join(pieces) + text[position:]
