"""How large a prompt may be, given how fast the engine reads."""

from dataclasses import dataclass

from pacenote.completion.prompt.anchor import MOST_TYPED, Anchor, PromptBudget
from pacenote.config.schema import CompletionSettings
from pacenote.context.related import CALL_TOKENS
from pacenote.models.base import Traits
from pacenote.models.completion_model import FEWEST_TOKENS, CompletionModel
from pacenote.models.providers import runs_locally

# Seconds of reading that may stand before an answer.
WHILE_TYPING, AT_REST, FOR_THE_SUFFIX, FOR_MEMBERS, FOR_A_CALL = 1.0, 3.0, 0.5, 0.15, 0.4
FIRST_TOKENS, FEWEST_SUFFIX_TOKENS = 256, 48
HEADROOM = 0.1  # of the limit: for what is learnt late, and for moving down without moving the prompt's start
LEAST_IDLE_SECONDS = 1.0


@dataclass(frozen=True)
class Sizing:
    model: CompletionModel
    settings: CompletionSettings
    traits: Traits

    @property
    def limit(self) -> int:
        """The most tokens that a prompt may have."""
        limits = [self.settings.prompt_tokens, self.model.most_tokens]
        if self.traits.context_tokens:
            limits.append(self.traits.context_tokens - self.settings.max_tokens - MOST_TYPED // 3)
        return max(min(limit for limit in limits if limit is not None), FEWEST_TOKENS)

    @property
    def full(self) -> int:
        return int(self.limit * (1 - HEADROOM))

    @property
    def for_members(self) -> int:
        return self._read_within(FOR_MEMBERS, self.limit - self.full)

    def for_a_call(self, invoked: bool) -> int:
        return self._read_within(AT_REST if invoked else FOR_A_CALL, min(self.limit - self.full, CALL_TOKENS))

    def for_answer(self, invoked: bool) -> int:
        """The tokens that the model may have to read before it answers. A user who has asked by hand will wait."""
        return self._read_within(AT_REST, self.full, FIRST_TOKENS) if invoked else self.affordable(WHILE_TYPING)

    def affordable(self, seconds: float) -> int:
        """The tokens that it reads in that time. A model that is not timed yet starts small, if it may be on a CPU."""
        if self.model.speed is None and runs_locally(self.model.settings):
            return min(FIRST_TOKENS, self.full)
        return self._read_within(seconds, self.full, FIRST_TOKENS)

    def budget(self, tokens: int) -> PromptBudget:
        """The suffix is read again whenever the anchor moves, so it must be quick to read."""
        suffix_tokens = self._read_within(FOR_THE_SUFFIX, tokens, FEWEST_SUFFIX_TOKENS)
        return PromptBudget(tokens, 0 if self.traits.format == "prefix" else suffix_tokens, self.settings.related_files)

    def with_headroom(self, anchor: Anchor) -> int:
        return min(int(anchor.tokens / (1 - HEADROOM)), self.limit)

    def grown(self, anchor: Anchor) -> int:
        return self.full if self.traits.spare_slot else min(max(2 * anchor.tokens, self.affordable(AT_REST)), self.full)

    def idle_seconds(self, anchor: Anchor) -> float:
        """How long the user should be idle before the prompt grows.

        With one slot, a keystroke during growth costs the old prompt. So the wait is as long as that takes to read:
        the loss is then never more than the user has already shown that they can spare.
        """
        speed = self.model.speed
        if self.traits.spare_slot:
            return LEAST_IDLE_SECONDS
        if speed is None:
            return AT_REST
        is_quick = anchor.tokens < self.full <= speed * WHILE_TYPING
        return 0 if is_quick else max(anchor.tokens / speed, LEAST_IDLE_SECONDS)

    def _read_within(self, seconds: float, most: int, least: int = 0) -> int:
        speed = self.model.speed
        return most if speed is None else min(max(int(speed * seconds), least), most)
