"""Retypes lines of a project, in real time, against a model: with other files in the prompt, and without.

The typist rests 4 s in a new place and 1 s before each line, presses a key every 0.2 s, and takes the ghost text's
first line, for one key, whenever it is right. Every run of lines calls something that another file defines.
"""

import argparse
import asyncio
import re
import statistics
import time
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from editing import SimulatedBuffer, first_line
from pacenote.completion.result import Completion
from pacenote.completion.session import EditorSession
from pacenote.lab.running.completion_run import session_for
from pacenote.lab.scenarios.holes import Hole, cut_holes, read_project
from pacenote.lab.scenarios.scoring import is_exact, similarity
from pacenote.models.tokens import count_tokens
from pacenote.workspace.document import indentation

KEY, AFTER_ACCEPT, BEFORE_LINE = 0.2, 0.4, 1.0  # seconds
CALL = re.compile(r"(\w{4,})\(")
Signatures = dict[str, tuple[str, str]]  # of the names that one file alone defines: that file, and the signature


@dataclass
class Tally:
    characters: int = 0
    keys: int = 0
    exact: list[bool] = field(default_factory=list)  # for each line, before its first key
    similar: list[float] = field(default_factory=list)  # likewise
    right: list[bool] = field(default_factory=list)  # for each key at which the typist saw ghost text
    wrong: int = 0  # ghost texts, each counted once however long it stays or grows
    informed: list[bool] = field(default_factory=list)  # for each call into another file
    delays: list[float] = field(default_factory=list)  # for each key that ghost text followed in time
    prompts: list[int] = field(default_factory=list)

    def report(self) -> dict[str, str]:
        waits = [1000 * delay for delay in self.delays if delay] or [0]
        return {
            "Lines exact before their first key": _share(self.exact),
            "Their edit similarity": f"{statistics.mean(self.similar):.0%}",
            "Keystrokes saved": f"{1 - self.keys / self.characters:.1%} of {self.characters}",
            "Ghost texts that were right": _share([True] * sum(self.right) + [False] * self.wrong),
            "The same, counted at every key": _share(self.right),
            "Ghost text there at once": f"{self.delays.count(0) / self.keys:.0%} of keys",
            "Otherwise, before the next key": f"{(len(self.delays) - self.delays.count(0)) / self.keys:.0%}",
            "Its delay then, median": f"{statistics.median(waits):.0f} ms",
            "Needed signature in the prompt": _share(self.informed),
            "Prompt, median": f"{statistics.median(self.prompts or [0]):.0f} tokens",
        }


def _share(outcomes: list[bool]) -> str:
    return f"{sum(outcomes) / max(len(outcomes), 1):.0%} of {len(outcomes)}"


def unique_signatures(root: Path) -> Signatures:
    homes = defaultdict(list)
    for found in read_project(root):
        for symbol in found.source.symbols:
            homes[symbol.name].append((found.source.name, symbol.signature))
    return {name: entries[0] for name, entries in homes.items() if len(entries) == 1}


def needs(line: str, hole: Hole, signatures: Signatures) -> dict[int, str]:
    """The columns at which a call into another file starts, with its signature."""
    calls = (call for call in CALL.finditer(line) if signatures.get(call[1], (hole.name,))[0] != hole.name)
    return {call.start(): signatures[call[1]][1] for call in calls}


async def look(session: EditorSession, buffer: SimulatedBuffer, pause: float, tally: Tally) -> str:
    """The ghost text after a pause."""
    started, seen = time.monotonic(), list[tuple[float, Completion]]()
    first = await session.suggest(
        buffer.document,
        buffer.point,
        invoked=False,
        on_change=lambda new: seen.append((time.monotonic() - started, new)),
    )
    await asyncio.sleep(pause)
    seen.insert(0, (0, first))
    if error := seen[-1][1].error:
        raise SystemExit(str(error))
    tally.delays += [delay for delay, answer in seen if answer.suggestion.text][:1]
    return first_line(seen[-1][1].suggestion.text)


async def retype(
    session: EditorSession, buffer: SimulatedBuffer, hole: Hole, signatures: Signatures, tally: Tally
) -> None:
    prompt = ""
    for row, line in enumerate(hole.lines):
        buffer.type("\n" * (row > 0) + indentation(line))
        pause, needed, last_wrong = BEFORE_LINE, needs(line, hole, signatures), ""
        tally.characters += len(line.strip())
        while rest := line[len(buffer.line) :]:
            ghost = await look(session, buffer, pause, tally)
            prompt = session.latest.explanation.prompt or prompt
            is_right = len(ghost) > 1 and rest.startswith(ghost)
            tally.exact += [is_exact(ghost, rest)] if pause == BEFORE_LINE else []
            tally.similar += [similarity(ghost, rest)] if pause == BEFORE_LINE else []
            tally.right += [is_right] if len(ghost) > 1 else []
            if len(ghost) > 1 and not is_right:
                tally.wrong += not (last_wrong and (buffer.line + ghost).startswith(last_wrong))
                last_wrong = buffer.line + ghost
            tally.prompts.append(count_tokens(prompt))
            tally.keys += 1
            buffer.type(ghost if is_right else rest[0])
            tally.informed += [needed.pop(column) in prompt for column in sorted(needed) if column < len(buffer.line)]
            pause = AFTER_ACCEPT if is_right else KEY


async def run(arguments: argparse.Namespace, *, related_files: bool) -> Tally:
    signatures, tally = unique_signatures(arguments.project), Tally()
    candidates = cut_holes(arguments.project, 20 * arguments.holes, arguments.seed, length=4)
    holes = (hole for hole in candidates if any(needs(line, hole, signatures) for line in hole.lines))
    settings = {"related_files": related_files, "drafts": arguments.drafts}
    settings |= {"model": arguments.model} if arguments.model else {}
    async with session_for(arguments.project, {"completion": settings}) as (session, workspace, _):
        for number, hole in enumerate(islice(holes, arguments.holes)):
            if number == 0:  # so that loading the model is not timed
                scratch = SimulatedBuffer(session, workspace, workspace.folders[0] / "scratch.txt", "1, 2,", "")
                await session.suggest(scratch.document, scratch.point, invoked=True)
                scratch.close()
            buffer = SimulatedBuffer.at_hole(session, workspace, hole)
            session.cursor_moved(buffer.document, buffer.point)
            await asyncio.sleep(arguments.rest)
            await retype(session, buffer, hole, signatures, tally)
            buffer.close()
    if not tally.keys:
        raise SystemExit(f"No code in {arguments.project} calls into another of its files.")
    return tally


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", type=Path)
    parser.add_argument("--model", help="as for `pacenote complete`; your configured one by default")
    parser.add_argument("--drafts", action="store_true", help="show drafts too, as the editor does")
    parser.add_argument("--holes", type=int, default=10, help="runs of four lines")
    parser.add_argument("--rest", type=float, default=4, help="seconds in a new place before typing starts")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    on, off = (asyncio.run(run(arguments, related_files=related)).report() for related in (True, False))
    print(f"{'':36}{'With other files':20}Without")
    for measure in on:
        print(f"{measure:36}{on[measure]:20}{off[measure]}")


if __name__ == "__main__":
    main()
