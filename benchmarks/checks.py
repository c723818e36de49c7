"""What does each gate on automatic requests do to a model's answers, and to answers that are right?

Each answer is recorded once and played through every setting. Right answers are the project's own lines.
"""

import argparse
import asyncio
import random
from collections import defaultdict
from collections.abc import AsyncGenerator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from editing import SimulatedBuffer, first_line
from pacenote.completion.filters.context import FilterContext
from pacenote.completion.suggestion import Suggestion
from pacenote.config.schema import ModelSettings
from pacenote.context.languages import identify
from pacenote.lab.running.completion_run import session_for
from pacenote.lab.scenarios.holes import Hole, cut_holes
from pacenote.models import providers
from pacenote.models.base import ChatTraits, Finish, Model, ModelRequest, Piece, StreamEvent, TextRequest, Traits
from pacenote.models.embedded.engine import OnProgress
from pacenote.workspace.document import indentation

NONE: dict[str, float] = {"min_confidence": 0.0, "check_syntax": False, "check_members": False}
GATES: dict[str, dict[str, float]] = {
    "No gate": NONE,
    "Members": NONE | {"check_members": True},
    "Syntax": NONE | {"check_syntax": True},
    **{f"Sure to {least}": NONE | {"min_confidence": least} for least in (0.3, 0.7)},
    "All three": {},
}


@dataclass
class Recorder:
    """Stands in for the model, which it asks only once for each place. With `truth`, it says that instead."""

    model: Model | None = None
    truth: str | None = None
    recorded: list[StreamEvent] | None = None

    def connect(self, settings: ModelSettings, report: OnProgress) -> Model:
        self.model = providers.connect(settings, report)
        return self

    async def chat_traits(self) -> ChatTraits:
        raise NotImplementedError

    async def traits(self) -> Traits:
        assert self.model
        return replace(await self.model.traits(), spare_slot=False)

    async def stream(self, request: ModelRequest) -> AsyncGenerator[StreamEvent, None]:
        assert self.model
        if self.truth is None and self.recorded is None:
            rated = replace(request, rated=True) if isinstance(request, TextRequest) else request
            self.recorded = [event async for event in self.model.stream(rated)]
        events: list[StreamEvent] = (self.recorded or []) if self.truth is None else [Piece(self.truth), Finish()]
        for event in events:
            yield event

    async def close(self) -> None:
        assert self.model
        await self.model.close()


def places(hole: Hole, rng: random.Random) -> list[tuple[str, str]]:
    """What has been typed of the hole and what is left, at the start of each line and at one point within it."""
    text, found, start = "\n".join(hole.lines), [], 0
    for line in hole.lines:
        first = len(indentation(line))
        found += [start + first, start + rng.randrange(first, len(line))]
        start += len(line) + 1
    return [(text[:at], text[at:]) for at in found]


class Outcome(NamedTuple):
    ghost: str  # its first line
    rest: str  # what the project has there
    breaks_the_file: bool
    of_the_truth: str  # what is shown when the model says `rest`


def breaks(buffer: SimulatedBuffer, suggestion: Suggestion) -> bool:
    (row, column), lines = buffer.point, buffer.document.lines
    before, after = "\n".join([*lines[:row], buffer.line]), "\n".join([lines[row][column:], *lines[row + 1 :]])
    context = FilterContext(before, after, identify(buffer.document.uri), "")
    return context.errors(suggestion.text, suggestion.replaces) > context.errors("")


async def run(arguments: argparse.Namespace) -> dict[str, list[Outcome]]:
    recorder, rng, outcomes = Recorder(), random.Random(arguments.seed), defaultdict(list)
    base = {"drafts": False, "related_files": False, "prompt_tokens": 400}
    base |= {"model": arguments.model} if arguments.model else {}
    for root in arguments.projects:
        async with session_for(root, {"completion": base}, recorder.connect) as (session, workspace, configuration):

            async def ask(buffer: SimulatedBuffer, gates: dict[str, float], truth: str | None) -> Suggestion:
                # Other settings empty the cache.
                recorder.truth, settings = truth, base | gates | {"max_tokens": 32 if truth is None else 33}
                configuration.override("the benchmark", {"completion": settings}, trusted=True)
                answer = await session.suggest(buffer.document, buffer.point, invoked=False)
                session.dismiss()
                return answer.suggestion

            for hole in cut_holes(root, arguments.holes, arguments.seed):
                for typed, rest in places(hole, rng):
                    buffer, recorder.recorded = SimulatedBuffer.at_hole(session, workspace, hole), None
                    buffer.type(typed)
                    for name, gates in GATES.items():
                        said, true = await ask(buffer, gates, None), await ask(buffer, gates, rest)
                        outcomes[name].append(
                            Outcome(first_line(said.text), rest, breaks(buffer, said), first_line(true.text))
                        )
                    buffer.close()
    return outcomes


def report(outcomes: dict[str, list[Outcome]]) -> None:
    print(f"{len(outcomes['No gate'])} places; shown, right, keys saved a place, broke the file, right answers cut")
    for name, own in outcomes.items():
        shown = [each for each in own if len(each.ghost) > 1]
        saved = [len(each.ghost) - 1 for each in shown if each.rest.startswith(each.ghost)]
        cut = sum(a.of_the_truth != b.of_the_truth for a, b in zip(own, outcomes["No gate"], strict=True))
        shares = f"{len(shown) / len(own):<6.0%}{len(saved) / len(shown):<6.0%}{sum(saved) / len(own):<6.2f}"
        print(f"{name:14}{shares}{sum(each.breaks_the_file for each in own):<6}{cut}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("projects", nargs="+", type=Path)
    parser.add_argument("--model", help="as for `pacenote complete`; your configured one by default")
    parser.add_argument("--holes", type=int, default=10, help="runs of six lines in each project")
    parser.add_argument("--seed", type=int, default=1)
    report(asyncio.run(run(parser.parse_args())))


if __name__ == "__main__":
    main()
