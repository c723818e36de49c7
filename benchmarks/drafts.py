"""Retypes lines of each project with no model: how much do drafts save, and is their confidence true?

The typist looks after every key, and takes a draft, for one key, if it is right. Indentation is free.
"""

import argparse
import asyncio
import statistics
from collections import defaultdict
from pathlib import Path

from editing import SimulatedBuffer, first_line
from pacenote.lab.running.completion_run import session_for
from pacenote.lab.scenarios.holes import cut_holes
from pacenote.workspace.document import indentation

BANDS = (0.95, 0.9, 0.0)


async def retype(root: Path, count: int, seed: int, by_band: dict[float, list[tuple[float, bool]]]) -> str:
    characters, keys, seen = 0, 0, list[bool]()
    async with session_for(root, {"completion": {"model": "none", "drafts": True}}) as (session, workspace, _):
        for hole in cut_holes(root, count, seed):
            buffer = SimulatedBuffer.at_hole(session, workspace, hole)
            for row, line in enumerate(hole.lines):
                buffer.type("\n" * (row > 0) + indentation(line))
                characters, is_new = characters + len(line.strip()), True
                while rest := line[len(buffer.line) :]:
                    answer = await session.suggest(buffer.document, buffer.point, invoked=False)
                    ghost, confidence = first_line(answer.suggestion.text), answer.explanation.confidence or 0
                    is_right = len(ghost) > 1 and rest.startswith(ghost)
                    if len(ghost) > 1:
                        seen.append(is_right)
                        if (
                            is_new and ghost == answer.suggestion.text
                        ):  # this typist types along wrong drafts only, which would skew the count
                            by_band[next(band for band in BANDS if confidence >= band)].append((confidence, is_right))
                    keys, is_new = keys + 1, is_right or not ghost.startswith(rest[0])
                    buffer.type(ghost if is_right else rest[0])
            buffer.close()
    return f"{1 - keys / characters:.0%} of {characters} keystrokes saved, {statistics.mean(seen):.0%} of shown right"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("projects", nargs="+", type=Path)
    parser.add_argument("--holes", type=int, default=60, help="runs of six lines in each project")
    parser.add_argument("--seed", type=int, default=1)
    arguments, by_band = parser.parse_args(), defaultdict[float, list[tuple[float, bool]]](list)
    for root in arguments.projects:
        print(f"{root.name}: {asyncio.run(retype(root, arguments.holes, arguments.seed, by_band))}")
    for _, drafts in sorted(by_band.items()):
        claimed, right = map(statistics.mean, zip(*drafts, strict=True))
        print(f"{len(drafts)} new drafts claimed {claimed:.0%} on average, and {right:.0%} were right")


if __name__ == "__main__":
    main()
