"""What does each gate on automatic requests do to a model's answers, and to answers that are right?

Each answer is recorded once and played through every setting. Right answers are the project's own lines.
"""

import argparse
import asyncio
import random
from collections.abc import AsyncGenerator
from dataclasses import dataclass, replace
from pathlib import Path

from harness import Buffer, session_for
from holes import Hole, cut_holes, first_line
from pacenote.config.schema import ModelSettings
from pacenote.context.lexer import indentation
from pacenote.models import providers
from pacenote.models.base import Event, Finish, Model, Piece, Request, TextRequest, Traits
from pacenote.models.embedded.engine import Report

NONE: dict[str, float] = {"min_confidence": 0.0, "check_syntax": False, "check_members": False}
GATES: dict[str, dict[str, float]] = {
    "No gate": NONE,
    "Members": NONE | {"check_members": True},
    "Syntax": NONE | {"check_syntax": True},
    **{f"Doubt at {least}": NONE | {"min_confidence": least} for least in (0.1, 0.2, 0.3, 0.5)},
    **{f"All, at {least}": {"min_confidence": least} for least in (0.1, 0.2, 0.3, 0.5)},
}


@dataclass
class Recorder:
    """Stands in for the model, which it asks only once for each place. With `truth`, it says that instead."""

    model: Model | None = None
    truth: str | None = None
    recorded: list[Event] | None = None

    def connect(self, settings: ModelSettings, report: Report) -> Model:
        self.model = providers.connect(settings, report)
        return self

    async def traits(self) -> Traits:
        assert self.model
        return replace(await self.model.traits(), spare_slot=False)

    async def stream(self, request: Request) -> AsyncGenerator[Event, None]:
        assert self.model
        if self.truth is None and self.recorded is None:
            rated = replace(request, rated=True) if isinstance(request, TextRequest) else request
            self.recorded = [event async for event in self.model.stream(rated)]
        events: list[Event] = (self.recorded or []) if self.truth is None else [Piece(self.truth), Finish()]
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


async def run(arguments: argparse.Namespace) -> None:
    recorder, rng = Recorder(), random.Random(arguments.seed)
    base = {"drafts": False, "max_tokens": 32, "prompt_tokens": 512} | (
        {"model": arguments.model} if arguments.model else {}
    )
    outcomes: dict[str, list[tuple[str, str, bool]]] = {name: [] for name in GATES}
    for root in arguments.projects:
        async with session_for(root, {"completion": base}, recorder.connect) as (session, workspace, configuration):
            for hole in cut_holes(root, arguments.holes, arguments.seed):
                for typed, rest in places(hole, rng):
                    buffer, recorder.recorded, whole = Buffer.at_hole(session, workspace, hole), None, ""
                    buffer.type(typed)
                    for name, gates in GATES.items():
                        ghosts: list[str] = []
                        for recorder.truth in (None, rest):
                            changed = base | gates | {"max_tokens": 32 + len(ghosts)}  # which empties the cache
                            configuration.override("the benchmark", {"completion": changed}, trusted=True)
                            answer = await session.suggest(buffer.document, buffer.point, invoked=False)
                            session.dismiss()
                            ghosts.append(first_line(answer.suggestion.text))
                        whole = ghosts[1] if gates is NONE else whole
                        outcomes[name].append((ghosts[0], rest, ghosts[1] != whole))
                    buffer.close()
    print(f"{len(outcomes['No gate'])} places\n{'':14}Shown  Right  Keys saved a place  Right answers cut")
    for name, results in outcomes.items():
        shown = [(ghost, rest) for ghost, rest, _ in results if len(ghost) > 1]
        saved = [len(ghost) - 1 for ghost, rest in shown if rest.startswith(ghost)]
        row = f"{len(shown) / len(results):<7.0%}{len(saved) / len(shown):<7.0%}{sum(saved) / len(results):<20.2f}"
        print(f"{name:14}{row}{sum(is_cut for _, _, is_cut in results)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("projects", nargs="+", type=Path)
    parser.add_argument("--model", help="as for `pacenote complete`; your configured one by default")
    parser.add_argument("--holes", type=int, default=15, help="runs of six lines in each project")
    parser.add_argument("--seed", type=int, default=1)
    asyncio.run(run(parser.parse_args()))


if __name__ == "__main__":
    main()
