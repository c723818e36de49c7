"""Makes line breaks LF, and cuts at a control character or a broken byte."""

import re

from pacenote.completion.filters.context import FilterContext
from pacenote.completion.suggestion import Suggestion

DAMAGE = re.compile(r"[\x00-\x08\x0b\x0e-\x1f\x7f\ud800-\udfff\ufffd\u202a-\u202e\u2066-\u2069]")


def plain_text(suggestion: Suggestion, context: FilterContext) -> Suggestion:
    suggestion = suggestion.with_text(re.sub(r"(?<!\r)\r++\n|\r", "\n", suggestion.text))
    damage = DAMAGE.search(suggestion.text)
    return suggestion.cut(damage.start()) if damage else suggestion
