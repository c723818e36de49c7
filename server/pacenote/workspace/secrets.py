"""Finds secrets by their content and masks them in text bound for a model. Masking keeps every line break."""

import re
from collections.abc import Iterator
from itertools import accumulate

MASK = "REDACTED_SECRET"
NUMBERED_MASK = re.compile(rf"{MASK}_\d+")

# Short tails, so that a key is caught while it is still being typed.
TOKEN = re.compile(
    r"""(?<![\w-])(?:
        (?:AKIA|ASIA)[0-9A-Z]{4,} | gh[pousr]_[A-Za-z0-9]{6,} | github_pat_\w{6,} | glpat-[\w-]{6,}
      | xox[abeprs]-[\w-]{6,} | xapp-\d[\w-]{6,} | sk-(?:ant|proj|or|svcacct)-[\w-]{4,} | sk-[A-Za-z0-9]{16,}
      | [sr]k_(?:live|test)_\w{4,} | whsec_\w{6,} | AIza[\w-]{6,} | ya29\.[\w.-]{6,} | GOCSPX-[\w-]{6,}
      | (?:hf|npm|gsk)_[A-Za-z0-9]{20,} | pypi-AgE[\w-]{6,} | SG\.[\w-]{16,}\.[\w-]* | dop_v1_\w{6,}
      | AGE-SECRET-KEY-\w+ | eyJ[\w-]{8,}\.eyJ[\w.-]*
    )""",
    re.VERBOSE,
)
IN_ADDRESS = re.compile(r"://[^\s:/@]{0,200}:([^\s/@${}<%][^\s/@]{0,200})@|hooks\.slack\.com/services/([\w/]+)")
IN_HEADER = re.compile(r"\b(?:Bearer|Basic) ((?=[a-zA-Z]{0,80}[\d=])[\w.+/=~-]{12,})")
ASSIGNED = re.compile(
    r"""(?P<name>passw(?:or)?d|pwd|passphrase|secret|token|credential|(?:api|access|account|private|signing)[_.-]?key)
        (?:[_.-]?(?:key|base|value))*["'\]]{0,2}[ \t]*
        (?::[ \t]*[&\w]{1,10}[ \t]*=|:=|=>|[:=])[ \t]*
        (?:[rb]?(?P<quote>["'`])(?P<quoted>(?:(?!(?P=quote))[^\\\n]|\\.){4,})|(?P<bare>[^\s"'`,;()\[\]{}<>]{6,})(?![^\s;"']))""",
    re.VERBOSE | re.IGNORECASE,
)
KEY_BLOCK = re.compile(r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----((?:(?!-----END).){0,8000})", re.DOTALL)
KEY_MATERIAL = re.compile(r"[A-Za-z0-9+/]{16,}={0,2}|^[ \t]*[A-Za-z0-9+/]+={1,2}$", re.MULTILINE)
# A key block's body, for when the window starts below its BEGIN line.
BASE64_LINE = re.compile(
    r"""^[ \t"'+]{0,40}((?=\S{0,70}[A-Z])(?=\S{0,70}[g-z])[A-Za-z0-9+/]{60,76}=*)(?![\w(])""", re.M
)
REFERENCE = re.compile(r"[$%{<*/]|[A-Z][A-Z_0-9]*_[A-Z_0-9]+$|https?://")
EXPRESSION = re.compile(r"[A-Za-z_]+\d?(?:(?:\.|::|->)[A-Za-z_]\w*)*[:?!]?$")


def mask(text: str) -> str:
    return mask_parts(text)[0]


def mask_parts(*parts: str) -> list[str]:
    """Neighbouring texts, searched as one, since a cursor may stand inside a secret."""
    text = "".join(parts)
    spans = sorted(span for span in _secrets(text) if not NUMBERED_MASK.fullmatch(text, *span))
    offsets = accumulate(map(len, parts), initial=0)
    return [_hide(part, spans, offset) for part, offset in zip(parts, offsets, strict=False)]


def _hide(text: str, spans: list[tuple[int, int]], offset: int) -> str:
    pieces, position = [], 0
    for start, end in spans:
        start, end = max(start - offset, 0), min(end - offset, len(text))
        if position <= start < end:
            pieces += [text[position:start], MASK]
        if start < end:
            position = max(position, end)
    return "".join(pieces) + text[position:]


def _secrets(text: str) -> Iterator[tuple[int, int]]:
    for pattern in (TOKEN, IN_ADDRESS, IN_HEADER, BASE64_LINE):
        yield from (found.span(found.lastindex or 0) for found in pattern.finditer(text))
    for block in KEY_BLOCK.finditer(text):
        yield from (found.span() for found in KEY_MATERIAL.finditer(text, *block.span(1)))
    for found in ASSIGNED.finditer(text):
        group = "quoted" if found["quoted"] else "bare"
        if _is_literal_secret(found["name"].lower(), found[group], quoted=group == "quoted"):
            yield found.span(group)


def _is_literal_secret(name: str, value: str, *, quoted: bool) -> bool:
    if REFERENCE.match(value) or (not quoted and EXPRESSION.match(value) and not _mixes_in_digits(value)):
        return False
    if name.startswith("p") and "key" not in name:  # people choose passwords, so any text may be one
        return name == "passphrase" or " " not in value
    return " " not in value and (len(value) >= 20 or (len(value) >= 8 and _mixes_in_digits(value)))


def _mixes_in_digits(value: str) -> bool:
    return (bool(re.search(r"\d", value)) and not re.search(r"[._]|::|->", value)) or len(re.findall(r"\d", value)) > 2
