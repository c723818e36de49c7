"""Measures how much of an accepted suggestion is still in the file."""

import re
from dataclasses import dataclass
from difflib import SequenceMatcher

from pacenote.workspace.document import Document

TOKEN = re.compile(r"\w+|\s+|.")
MOST_CHARACTERS = 20_000  # looked through, if the rows have since grown into a great many


@dataclass
class Accepted:
    document: Document
    rows: range  # kept up to date as the document changes
    written: str  # those rows, as the accept left them
    span: range  # of the accepted characters in them

    def still_there(self) -> int:
        """By whole tokens, so that another name's sharing a few letters counts for nothing."""
        now = "\n".join(self.document.lines[self.rows.start : self.rows.stop])[:MOST_CHARACTERS]
        if now.startswith(self.written[: self.span.stop]):
            return len(self.span)
        old = list(TOKEN.finditer(self.written))
        matcher = SequenceMatcher(None, [token[0] for token in old], TOKEN.findall(now), autojunk=len(old) > 1000)
        kept = (token for start, _, size in matcher.get_matching_blocks() for token in old[start : start + size])
        return sum(max(min(token.end(), self.span.stop) - max(token.start(), self.span.start), 0) for token in kept)
