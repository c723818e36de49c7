"""Secrets that stand beneath their key in YAML, JSON and the like, and the data of a Kubernetes Secret."""

import base64
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from pacenote.workspace.secrets import values
from pacenote.workspace.secrets.names import Secrecy, is_about_a_secret, secrecy_of, words_of
from pacenote.workspace.secrets.shapes import Span

# After a key's sign: nothing more on the line, YAML's mark for a text of several lines, or a bracket.
BLOCK_START = re.compile(
    r"(?:![!\w]+ +)?(?:(?P<text>[|>][+\d-]{0,2})|[\[{])?[ \t]*(?:#(?: .*)?)?\r?$|\[|\{(?=[ \"'\w]+:)", re.M
)
LINE = re.compile(r"\n([ \t]*)([^\r\n]*)\r?")
SCALAR = r""""(?P<double>(?:[^"\\\n]|\\.)*)"?|'(?P<single>[^'\n]*)'?"""
ENTRY_KEY = r"""(?P<key>"[^"\n]*"(?= ?:)|[\w./-]+(?=:(?:[ \t]|$)| = )) ?[:=][ \t]*"""
ENTRY = re.compile(rf"(?:- +)?(?:{ENTRY_KEY})?(?:{SCALAR}|(?P<bare>(?:(?! +# ).)*))")
INLINE_ENTRY = re.compile(rf"[\s,]*(?:{ENTRY_KEY})?(?:{SCALAR}|(?P<bare>[^\s,\[\]{{}}]+))")
DIRECTIVE = re.compile(r"\{[{%]-? *(?:if|else|end\w*|range|with|for)\b[^{}]*\}\}?")  # a template's, at any indentation
WHOLE_VALUE = re.compile(r""": ["']?([A-Za-z0-9+/]+=*)["']?,?\r?$""", re.MULTILINE)
KIND = re.compile(r"""\bkind["']?: *["']?(\w+)""")
DATA = re.compile(r"""(?<![\w-])(data|stringData)["']?:[ \t]*""")
DOCUMENT = re.compile(r"(?:(?!^---).*\n?)+", re.MULTILINE)
MOST_ROWS_APART = 5000  # between a line and the keys that it stands under, or its document's kind


def kubernetes_data(text: str, name: str) -> Iterator[Span]:
    if "data" not in text and "stringData" not in text:
        return
    for document in DOCUMENT.finditer(text):
        kinds, covered = set(KIND.findall(document[0])), 0
        is_secret = "Secret" in kinds or (not kinds and "secret" in name.lower())
        for data in DATA.finditer(text, *document.span()):
            is_sure = is_secret or data[1] == "stringData"
            if data.start() >= covered and (is_sure or not kinds):  # a diff may not reach as far as the kind
                for start, covered in nested_values(text, data.start(), data.end(), ""):
                    if is_sure or _is_encoded_text(text[start:covered]):
                        yield start, covered


def encoded_values(text: str) -> Iterator[Span]:
    """Yields base64 values in lines that are out of their context, and so may be a Secret's data."""
    return (value.span(1) for value in WHOLE_VALUE.finditer(text) if _is_encoded_text(value[1]))


def nested_values(text: str, key_start: int, position: int, key: str) -> Iterator[Span]:
    """Yields the secrets under the key at `key_start`, whose sign ends at `position`. With no `key`, all values."""
    opening = BLOCK_START.match(text, position)
    if opening is None:
        return
    if key and not opening["text"] and not _holds_secrets(key):
        return
    if text[opening.end() : opening.end() + 1] not in ("", "\n"):
        position = opening.end()
        while entry := INLINE_ENTRY.match(text, position):
            position = entry.end()
            yield from _entry_value(entry, key)
        return
    lead = text[max(key_start - 200, 0) : key_start].rpartition("\n")[2]
    depth = len(lead) - len(lead.lstrip(" \t-"))
    yield from _beneath(text, opening.end(), depth, key, is_text=bool(opening["text"]))


def governing_lines(lines: Sequence[str], row: int) -> list[str]:
    """What a text that starts at `row` needs before it, for its secrets to be told: its kind, and the keys above."""

    def depth(line: str) -> int:
        return len(line) - len(line.lstrip())

    def kinds(rows: range) -> Iterator[str]:
        for line in (lines[at][:200] for at in rows):
            if line.startswith("---"):
                return
            yield from (f"kind: {kind}" for kind in KIND.findall(line))

    row = min(row, len(lines))
    above, below = (
        range(row - 1, max(row - MOST_ROWS_APART, -1), -1),
        range(row, min(row + MOST_ROWS_APART, len(lines))),
    )
    keys, level = list[str](), next((depth(lines[at]) for at in below if lines[at].strip()), 1000) + 1
    for line in (lines[at][:200] for at in above):
        if line.strip() and not line.lstrip().startswith("#") and depth(line) < level:
            keys.append(line)
            if not (level := depth(line)):
                break
    return [*dict.fromkeys([*kinds(above), *kinds(below)]), *reversed(keys)]


def _is_encoded_text(value: str) -> bool:
    with suppress(ValueError):
        return len(value) >= 8 and base64.b64decode(value, validate=True).decode("ascii").strip().isprintable()
    return False


def _holds_secrets(key: str) -> bool:
    """Whether the entries under that key are secrets. Under `auth` or `key` stands much that is not."""
    return secrecy_of(key) > Secrecy.POSSIBLE and words_of(key)[-1] not in ("auth", "authorization")


def _beneath(text: str, position: int, depth: int, key: str, *, is_text: bool) -> Iterator[Span]:
    own_depth, is_inner_text = None, is_text
    while line := LINE.match(text, position):
        position, indent, content = line.end(), len(line[1]), line[2].rstrip()
        if not content or (content.startswith("#") and not is_inner_text) or DIRECTIVE.fullmatch(content):
            continue
        if indent < depth or (indent == depth and (is_text or not content.startswith("- "))):
            return
        own_depth = indent if own_depth is None else own_depth
        if is_text or (indent > own_depth and is_inner_text):
            if is_text and secrecy_of(key) == Secrecy.POSSIBLE and not values.looks_random(content):
                continue
            yield line.start(2), line.start(2) + len(content)
        elif indent <= own_depth and (entry := ENTRY.match(text, line.start(2), line.start(2) + len(content))):
            opening = BLOCK_START.match(text, entry.start("bare")) if entry["bare"] is not None else None
            is_inner_text = bool(opening and (opening["text"] or not key) and _is_a_value(entry, key))
            yield from () if opening else _entry_value(entry, key)


def _is_a_value(entry: re.Match[str], key: str) -> bool:
    if entry["key"]:
        return not (key and is_about_a_secret(entry["key"]))
    return words_of(key)[-1:] != ["secrets"]


def _entry_value(entry: re.Match[str], key: str) -> Iterator[Span]:
    group = next(group for group in ("double", "single", "bare") if entry[group] is not None)
    if _is_a_value(entry, key) and values.is_secret_setting(entry[group], secrecy_of(key) or Secrecy.CERTAIN):
        yield entry.span(group)
