"""Refuses an edit in which a remark stands for code that the model did not write out."""

import re

from pacenote.errors import ActionError
from pacenote.workspace.changes import Change

COMMENT = r"(?:\{?/\*|//|\#|--|<!--|;|%|\(\*)"
ELLIPSIS = r"(?:\.\.\.|…)"
KEPT = r"(?:code|file|class|methods?|functions?|implementation|content|logic|lines|imports|tests|fields|body)"
# A line that stands for code which the model did not write out.
PLACEHOLDER = re.compile(
    rf"""\s*(?:{ELLIPSIS}\s*)?(?:{COMMENT}|{ELLIPSIS}|\[)[\s.…(\[]*(?:
        (?:the\ )?(?:rest|remainder)\ of\ (?:\w+\ ){{0,3}}?{KEPT}\W*(?:$|here|goes|as\ |is\ the\ same|remain|stay)
      | (?:keep\ |your\ )?(?:existing|remaining|previous|other|original|unchanged)\ {KEPT}\W*(?:$|here|goes|as\ before)
      | (?:\w+\ ){{0,6}}(?:remains?|stays?)\ (?:the\ same|unchanged)\W*$
      | (?:\w+\ ){{0,4}}(?:omitted|truncated)\ for\ brevity
      | (?:(?:\w+\ ){{0,2}}{KEPT}\ |rest\ )?(?:unchanged|same\ as\ before)\W*$
      | (?<=[.…][ (])(?:rest|existing|remaining|other|unchanged)\b
    )""",
    re.VERBOSE | re.IGNORECASE,
)
# Enough to tell one where much code goes with it.
HINT = re.compile(
    rf"^\s*{COMMENT}?\s*{ELLIPSIS}\W*$|(?:^|\s){COMMENT}.*\b(?:rest of|the rest|existing code|unchanged|omitted)\b",
    re.IGNORECASE,
)
LONGEST_PLACEHOLDER, FEWEST_ELIDED = 200, 4


def refuse_placeholders(seen: list[str], changes: list[Change]) -> None:
    known = {line.strip() for line in seen}
    for change in changes:
        for line in change.new:
            start, is_short = line[:LONGEST_PLACEHOLDER], -change.added_rows >= FEWEST_ELIDED
            if (PLACEHOLDER.match(start) or (is_short and HINT.search(start))) and line.strip() not in known:
                raise ActionError(f"`{line.strip()}` is a placeholder, and would erase code. Write the code out.")
