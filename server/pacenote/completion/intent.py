"""Where the text itself asks for a whole block, so that a piece of one line would be no answer."""

import re
from itertools import takewhile

from pacenote.completion.cursor import Cursor
from pacenote.context.lexer import code_of, depth

MOST_ROWS, LONGEST_ROW = 12, 300
ITEM = re.compile(r"^\W*?(?:(?:[Ss]tep )?\d[.):]|\s-) +\w", re.MULTILINE)
SEQUENCE = re.compile(
    r"[,;.] +(?:and )?(?:then|finally)\b|\band then\b|\w \w+, (?:\w+ )+\w+,? and \w+ \w", re.IGNORECASE
)
CONDITION = re.compile(r"\b(?:if|when|because)\b", re.IGNORECASE)  # whose "then" is no step
CONTROL = r"(?!(?:if|else|for|foreach|while|switch|catch|try|using|lock|synchronized|match|when)\b)"
HEADER = re.compile(rf"\s*(?:(?:async )?def \w.*:|{CONTROL}\w[^()=]*\(.*\)[^()=]*\{{)")


def starts_a_body(cursor: Cursor) -> bool:
    """Whether the cursor stands just after a function's header, and the function is empty."""
    *above, line = (row[:LONGEST_ROW].rstrip() for row in cursor.before.rsplit("\n", 2)[-2:])
    header = line or "".join(above)
    if cursor.language.kind != "code" or cursor.line_after.strip() not in ("", "}") or not HEADER.fullmatch(header):
        return False
    below = next((row for row in cursor.after.split("\n", MOST_ROWS)[1:] if row.strip()), "")
    return depth(below) <= depth(header)


def follows_steps(cursor: Cursor) -> bool:
    """Whether the cursor stands on an empty line right below a comment that describes several steps."""
    if cursor.line_before.strip() or cursor.line_after.strip() or cursor.language.kind != "code":
        return False
    above = [row[:LONGEST_ROW] for row in cursor.before.rsplit("\n", MOST_ROWS)[-MOST_ROWS:-1]]
    rows = list(takewhile(lambda row: row.strip() and not code_of(row, cursor.language), reversed(above)))[::-1]
    words = " ".join(re.sub(r"^\W+", "", row) for row in rows)
    return len(ITEM.findall("\n".join(rows))) > 1 or bool(SEQUENCE.search(words) and not CONDITION.search(words))
