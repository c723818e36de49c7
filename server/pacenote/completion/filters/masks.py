"""Cuts before a secret's mask that the model has copied, so that it is never written into the file."""

import re

from pacenote.completion.filters.context import FilterContext
from pacenote.completion.suggestion import Suggestion
from pacenote.workspace.secrets import MASK

STEM = MASK.partition("_")[0]


def masks(suggestion: Suggestion, context: FilterContext) -> Suggestion:
    """Also catches a mask that is cut short, or that completes the letters before the cursor."""
    typed = context.line_before[1 - len(MASK) :]
    for found in re.finditer(STEM, typed + suggestion.text):
        copied = found.string[found.start() :][: len(MASK)]
        if MASK.startswith(copied.rstrip()):
            return suggestion.cut(max(found.start() - len(typed), 0))
    return suggestion
