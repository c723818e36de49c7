"""The filters in the order in which they run, and after them the checks on an answer that nobody asked for."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from itertools import pairwise
from typing import Self

from pacenote.completion.candidate import Candidate, FilterStep, ModelOutput
from pacenote.completion.filters.chatter import chatter
from pacenote.completion.filters.checks import doubt, faulty_line, syntax_error, unknown_member
from pacenote.completion.filters.closers import closers
from pacenote.completion.filters.context import FilterContext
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
from pacenote.completion.prompt.anchor import Anchor
from pacenote.completion.request import Request
from pacenote.completion.suggestion import Suggestion
from pacenote.config.schema import CompletionSettings
from pacenote.context.membership import lacks

HOPELESS = 0.03  # the model's own probability for its answer so far, below which it is stopped
Filter = Callable[[Suggestion, FilterContext], Suggestion]
# First those that unwrap the code, then those that fit its start, then those that choose its end.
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


@dataclass(frozen=True)
class FilterPipeline:
    context: FilterContext
    settings: CompletionSettings
    invoked: bool  # which skips the checks
    lacks: Callable[[str, str], bool]  # whether a receiver surely has no such member

    @classmethod
    def of(cls, request: Request, anchor: Anchor, format_name: str) -> Self:
        cursor = request.cursor
        context = FilterContext(*anchor.parsed_text(cursor), cursor.language, format_name, request.wants_whole)
        scope = anchor.view.scope(cursor.row, cursor.before)
        return cls(context, request.settings.completion, request.invoked, cache(partial(lacks, scope)))

    def apply(self, output: ModelOutput) -> Candidate:
        results = run_filters(output.ready, self.context)
        if not self.invoked:
            results |= self._check(next(reversed(results.values())), output, self.settings)
        suggestions = [output.ready, *results.values()]
        steps = tuple(
            FilterStep(name, (new.text, new.replaces) != (old.text, old.replaces), new.text)
            for name, (old, new) in zip(results, pairwise(suggestions), strict=True)
        )
        rated = output.probabilities.along(suggestions[-1].text) if self._is_rated(output) else None
        return Candidate(suggestions[-1], rated=rated, output=output, filters=steps)

    def _is_rated(self, output: ModelOutput) -> bool:
        return output.probabilities.are_known and bool(self.settings.min_confidence) and not self.context.wants_whole

    def _check(self, filtered: Suggestion, output: ModelOutput, settings: CompletionSettings) -> dict[str, Suggestion]:
        known = unknown_member(filtered, self.context, self.lacks) if settings.check_members else filtered
        sure, is_rated = known, self._is_rated(output)
        if is_rated:
            sure = doubt(known, output.probabilities.along(known.text), min(HOPELESS, settings.min_confidence))
        if not (settings.check_syntax and sure.text):
            valid = sure
        elif sure != known or (is_rated and not sure.final and not output.ready.text.endswith("\n")):
            valid = faulty_line(sure, self.context)
        else:
            valid = syntax_error(sure, self.context, was_cut=sure.text != filtered.text)
        return {"unknown_member": known, "doubt": sure, "syntax_error": valid}


def run_filters(suggestion: Suggestion, context: FilterContext) -> dict[str, Suggestion]:
    """What each filter left, by its name."""
    results = {}
    for apply in FILTERS:
        suggestion = results[apply.__name__] = apply(suggestion, context) if suggestion.text else suggestion
    return results
