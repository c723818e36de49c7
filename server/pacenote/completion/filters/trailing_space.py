"""Drops whitespace that would only dangle at the end of a line."""

from pacenote.completion.filters.context import FilterContext
from pacenote.completion.suggestion import Suggestion


def trailing_space(suggestion: Suggestion, context: FilterContext) -> Suggestion:
    text = suggestion.text
    if not text.strip():
        return Suggestion(final=suggestion.final)
    if len(context.line_after) <= suggestion.replaces:
        return suggestion.with_text(text.rstrip())
    # Before more code, a line break is wanted only where the text stands on lines of its own.
    stands_alone = "\n" in text.rstrip() or not context.line_before.strip()
    if suggestion.final and stands_alone and not (context.chat and context.line_before.strip() and text[0] != "\n"):
        return suggestion
    shorter = text.rstrip() if "\n" in text[len(text.rstrip()) :] else text
    is_needed = suggestion.final and context.errors(text) < context.errors(shorter)
    return suggestion if is_needed else suggestion.with_text(shorter)
