"""How large a prompt may be, given how fast the engine reads."""

from dataclasses import dataclass

from pacenote.completion.anchor import Anchor, Budget
from pacenote.completion.engine import Engine
from pacenote.config.schema import CompletionSettings
from pacenote.models.base import Traits
from pacenote.models.providers import runs_locally

# Seconds of reading that may stand before an answer.
WHILE_TYPING, AT_REST, FOR_THE_SUFFIX, FOR_MEMBERS = 1.0, 3.0, 0.5, 0.15
FIRST_TOKENS, FEWEST_SUFFIX_TOKENS = 256, 48
HEADROOM = 0.1  # of the limit: for the members of a receiver, and for moving down without moving the prompt's start
LEAST_IDLE_SECONDS = 1.0


@dataclass(frozen=True)
class Sizing:
    engine: Engine
    settings: CompletionSettings
    traits: Traits

    @property
    def limit(self) -> int:
        return self.engine.budget(self.settings, self.traits)

    @property
    def full(self) -> int:
        return int(self.limit * (1 - HEADROOM))

    @property
    def for_members(self) -> int:
        return self._read_within(FOR_MEMBERS, self.limit - self.full)

    def affordable(self, seconds: float, *, invoked: bool = False) -> int:
        """An untimed engine starts small if it may be a CPU, unless the user has asked and will wait."""
        if self.engine.speed is None and runs_locally(self.engine.settings) and not invoked:
            return min(FIRST_TOKENS, self.full)
        return self._read_within(seconds, self.full, FIRST_TOKENS)

    def budget(self, tokens: int) -> Budget:
        """The suffix is read again whenever the anchor moves, so it must be quick to read."""
        suffix_tokens = self._read_within(FOR_THE_SUFFIX, tokens, FEWEST_SUFFIX_TOKENS)
        return Budget(tokens, 0 if self.traits.format == "prefix" else suffix_tokens, self.settings.related_files)

    def with_headroom(self, anchor: Anchor) -> int:
        return min(int(anchor.tokens / (1 - HEADROOM)), self.limit)

    def grown(self, anchor: Anchor) -> int:
        return self.full if self.traits.spare_slot else min(max(2 * anchor.tokens, self.affordable(AT_REST)), self.full)

    def idle_seconds(self, anchor: Anchor) -> float:
        """How long the user should be idle before the prompt grows.

        With one slot, a keystroke during growth costs the old prompt. So the wait is as long as that takes to read:
        the loss is then never more than the user has already shown that they can spare.
        """
        speed = self.engine.speed
        if self.traits.spare_slot:
            return LEAST_IDLE_SECONDS
        if speed is None:
            return AT_REST
        is_quick = anchor.tokens < self.full <= speed * WHILE_TYPING
        return 0 if is_quick else max(anchor.tokens / speed, LEAST_IDLE_SECONDS)

    def _read_within(self, seconds: float, most: int, least: int = 0) -> int:
        speed = self.engine.speed
        return most if speed is None else min(max(int(speed * seconds), least), most)
