"""From what a model said to what is shown.

A filter is a pure function of a suggestion and its site. It runs again as the stream grows: while the suggestion
is not final it may hold doubtful text back, and by making it final it stops the model.
"""

from collections.abc import Callable

from pacenote.completion.explanation import FilterStep
from pacenote.completion.filters.chatter import chatter
from pacenote.completion.filters.closers import closers
from pacenote.completion.filters.echoed_prefix import echoed_prefix
from pacenote.completion.filters.extent import extent
from pacenote.completion.filters.fences import fences
from pacenote.completion.filters.indentation import indentation
from pacenote.completion.filters.masks import masks
from pacenote.completion.filters.plain_text import plain_text
from pacenote.completion.filters.prompt_tags import prompt_tags
from pacenote.completion.filters.recipes import recipes
from pacenote.completion.filters.repeated_suffix import repeated_suffix
from pacenote.completion.filters.repetition import repetition
from pacenote.completion.filters.special_tokens import special_tokens
from pacenote.completion.filters.think_blocks import think_blocks
from pacenote.completion.filters.trailing_space import trailing_space
from pacenote.completion.site import Site
from pacenote.completion.suggestion import Suggestion

Filter = Callable[[Suggestion, Site], Suggestion]
FILTERS: tuple[Filter, ...] = (
    plain_text,
    special_tokens,
    think_blocks,
    prompt_tags,
    fences,
    chatter,
    echoed_prefix,
    indentation,
    recipes,
    masks,
    repetition,
    repeated_suffix,
    extent,
    closers,
    trailing_space,
)


def run(
    suggestion: Suggestion, site: Site, filters: tuple[Filter, ...] = FILTERS
) -> tuple[Suggestion, list[FilterStep]]:
    steps = []
    for apply in filters:
        earlier, suggestion = suggestion, apply(suggestion, site) if suggestion.text else suggestion
        changed = (suggestion.text, suggestion.replaces) != (earlier.text, earlier.replaces)
        steps.append(FilterStep(apply.__name__, changed, suggestion.text))
    return suggestion, steps
