"""What writing tests needs from a language."""

from collections.abc import Collection, Hashable
from dataclasses import dataclass
from itertools import chain, count
from pathlib import PurePosixPath
from typing import NamedTuple, Protocol

from pacenote.agent.command_runner import Output
from pacenote.pipeline.patches.patch import FileChange

GAIN = 5  # points of the mutation score


class Survivor(NamedTuple):
    """A mutant that no test catches."""

    line: int
    description: str  # for the model


@dataclass(frozen=True)
class Score:
    mutants: int
    survivors: dict[Hashable, Survivor]

    @property
    def killed(self) -> int:
        return self.mutants - len(self.survivors)

    @property
    def can_gain(self) -> bool:
        return Score(self.mutants, {}).gains_on(self)

    def gains_on(self, before: "Score") -> bool:
        return self.mutants > 0 and 100 * (self.killed - before.killed) >= GAIN * self.mutants

    def __str__(self) -> str:
        return f"{self.killed / max(self.mutants, 1):.1%} ({self.killed} of {self.mutants} mutants)"


class TestAdapter(Protocol):
    path: str  # of the new file
    suite: str  # the command for all the tests
    alone: str  # the command for the new file alone

    def has_no_tests(self, suite: Output) -> bool: ...

    async def before(self, suite: Output) -> Score: ...

    async def after(self, tests: FileChange, alone: Output, before: Score) -> Score:
        """Scores the same mutants with the new tests. Raises ActionError, with words for the model, if it cannot."""


def unused(name: str, numbered: str, taken: Collection[str]) -> str:
    """`name`, or else `numbered` with 2, 3 and so on, until its last part is no other file's, as pytest needs."""
    known = {PurePosixPath(each).name.lower() for each in taken}
    choices = chain([name], (numbered.replace("\0", str(number)) for number in count(2)))
    return next(each for each in choices if PurePosixPath(each).name.lower() not in known)
