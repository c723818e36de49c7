"""Refuses an edit in which a remark stands for code that the model did not write out.

A few English phrases always count. Beyond those, what counts is that code goes and only a remark takes its place.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

from pacenote.errors import ActionError
from pacenote.workspace.changes import Change
from pacenote.workspace.likeness import aligned, rewrites

COMMENT = r"(?:\{?/\*|//|\#|--|<!--|;|%|\(\*)"
ELLIPSIS = r"(?:\.\.\.|…)"
KEPT = r"(?:code|file|class|methods?|functions?|implementation|content|logic|lines|imports|tests|fields|body)"
# A line that stands for code which the model did not write out.
PLACEHOLDER = re.compile(
    rf"""\s*(?:{ELLIPSIS}\s*)?(?:{COMMENT}|{ELLIPSIS}|\[)[\s.…(\[]*(?:
        (?:the\ )?(?:rest|remainder)\ of\ (?:\w+\ ){{0,3}}?{KEPT}\W*(?:$|here|goes|as\ |is\ the\ same|remain|stay)
      | (?:keep\ |your\ )?(?:existing|remaining|previous|other|original|unchanged)\ {KEPT}\W*(?:$|here|goes|as\ before)
      | (?:\w+\ ){{0,4}}(?:{KEPT}|rest|else)\ (?:\w+\ ){{0,3}}(?:remains?|stays?)\ (?:the\ same|unchanged)\W*$
      | (?:\w+\ ){{0,4}}(?:omitted|truncated)\ for\ brevity
      | (?:(?:\w+\ ){{0,2}}{KEPT}\ |rest\ )?(?:unchanged|same\ as\ before)\W*$
      | (?<=[.…][ (])(?:rest|existing|remaining|other|unchanged)\b
    )""",
    re.VERBOSE | re.IGNORECASE,
)
# A comment, alone or as all that a block holds. Not `#include`, a heading or `--flag`.
REMARK = re.compile(
    rf"""\s*(?:pass\s+|[^\#/]*[{{(\[:]\s*(?=/\*|//\ |\#\ ))?
    (?:\{{?/\*+|//+|\#(?![\#!\[a-zA-Z0-9])|--(?![\w-])|<!--|\{{\#|<%[\#-]
      | ;+\ |%+\ |\(\*\ |REM\ |\*(?=\ {ELLIPSIS}))(.*)""",
    re.VERBOSE,
)
# Words in brackets, as a remark is written in prose.
ASIDE = re.compile(r"\s*[*_]*[(\[<（【]((?:[^\W\d_]|[ ,.'’…，-])+)[)\]>）】][*_]*\s*")
# An ellipsis where code should be: not a spread, a variadic parameter or the end of a message.
OMISSION = re.compile(
    rf"""^[\s\-*"'(\[]*{ELLIPSIS}(?![\w$(\[{{])|[{{(\[>]\s*{ELLIPSIS}\s*[}})\]<]|[:=,]\s+{ELLIPSIS}\s*(?:$|[\]}}][,;]?$)"""
)
# A comment that tells of a deletion is no placeholder. One that is not recognised here only costs a refusal.
EXPLAINS = re.compile(
    r"\b(?:removed|deleted|dropped|moved|disabled|no longer|now|instead|handled|already|caller|not? (?:need|op)\w*"
    r"|nothing|unnecessary|intentionally|deliberately|obsolete|deprecated|TODO|FIXME)\b",
    re.IGNORECASE,
)
MAY_SAY_IT_STAYS = re.compile(r"\b(?:rest|same|unchanged|existing|original|omitted|brevity|above)\b", re.IGNORECASE)
SAYS_IT_STAYS = re.compile(r"\b(?:rest of|unchanged|omitted|existing code|as before|as above)\b", re.IGNORECASE)
STANDS_FOR_A_LINE = re.compile(r"\bas (?:before|above)\b|\b(?:remain|stay)s? (?:the same|unchanged)\b", re.IGNORECASE)
TRAILS_OFF = re.compile(rf"^\W*{ELLIPSIS}|{ELLIPSIS}\W*$")
LONGEST_PLACEHOLDER, FEWEST_ELIDED = 200, 2


def refuse_placeholders(seen: list[str], changes: list[Change]) -> None:
    known = {line.strip() for line in seen}
    written = {_uncommented(line) for change in changes for line in change.new}
    for change in changes:
        # Code that has only moved, or has been commented out, is not erased.
        old = [line for line in change.old if line.strip() and line.strip() not in written]
        new = [line[:LONGEST_PLACEHOLDER] for line in change.new if line.strip() and line.strip() not in known]
        for line in _placeholders(replace(change, old=old, new=new)):
            raise ActionError(
                f"`{line.strip()}` is a placeholder, and would erase code. "
                "Write the code out, or if it should go, leave no remark in its place.",
                for_user=f"`{line.strip()}` is a placeholder, and would erase code.",
            )


def _placeholders(change: Change) -> Iterator[str]:
    for line in change.new:
        if PLACEHOLDER.match(line) or re.fullmatch(rf"\W*{ELLIPSIS}.*\w.*{ELLIPSIS}\W*", _remark(line) or ""):
            yield line
    if not any(_remark(line) is not None or OMISSION.search(line) or ASIDE.fullmatch(line) for line in change.new):
        return
    for gap in aligned(change.old, change.new).gaps:
        erased = [line for line in gap.old if _remark(line) is None and re.search(r"\w", line)]
        yield from _standing_for(erased, gap.new) if erased else ()
    if -change.added_rows >= FEWEST_ELIDED:  # a block that has become one line is much like its first
        yield from (line for line in change.new if re.search(r"[{(\[]\s*/\*.*\*/\s*[}\])]", line) and _is_vague(line))
        yield from (line for line in change.new if OMISSION.search(line) and not any(map(OMISSION.search, change.old)))


def _standing_for(erased: list[str], new: list[str]) -> Iterator[str]:
    """Yields the remarks that replace erased code. One above code that does the same job only describes it."""
    remarks = [_remark(line) or _aside(line, erased) for line in new]
    code = {row: line for row, line in enumerate(new) if remarks[row] is None and re.search(r"\w", line)}
    if len(code) >= len(erased):
        return
    is_much, last_code = len(erased) >= FEWEST_ELIDED, max(code, default=-1)
    is_rewritten = 2 * len(code) > len(erased) or rewrites(erased, list(code.values()))
    is_explained = any(not _is_vague(remark) for remark in remarks if remark)
    for row, (line, remark) in enumerate(zip(new, remarks, strict=True)):
        if remark is None:
            yield from [line] * bool(is_much and OMISSION.match(line))
            continue
        describes_code = row < last_code and is_rewritten and not SAYS_IT_STAYS.search(remark)
        is_suspect = is_much or STANDS_FOR_A_LINE.search(remark)
        if TRAILS_OFF.search(remark) or (is_suspect and not (describes_code or is_explained)):
            yield line


def _is_vague(remark: str) -> bool:
    return not EXPLAINS.search(remark) or bool(MAY_SAY_IT_STAYS.search(remark))


def _remark(line: str) -> str | None:
    found = REMARK.match(line)
    return found[1].strip() if found else None


def _aside(line: str, erased: list[str]) -> str | None:
    """Returns a remark in brackets, unless the erased code looks the same, as in Lisp or HTML."""
    found = ASIDE.fullmatch(line)
    is_code = any(each.lstrip()[:1] == line.lstrip()[:1] for each in erased)
    return found[1] if found and not is_code and (" " in found[1] or not found[1].isascii()) else None


def _uncommented(line: str) -> str:
    return re.sub(rf"^{COMMENT}+|(?:\*/\}}?|-->)$", "", line.strip()).strip()
