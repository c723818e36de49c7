"""Records a real model's answer at every keystroke of some lines, so that they can be studied without the model."""

import shelve
from collections.abc import AsyncIterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from editing import SimulatedBuffer
from pacenote.completion.candidate import Candidate
from pacenote.completion.completer import Completer
from pacenote.completion.request import Request
from pacenote.completion.session import EditorSession
from pacenote.lab.running.completion_run import session_for
from pacenote.lab.scenarios.holes import cut_holes
from pacenote.workspace.document import indentation

LINES = 8


class Keystroke(NamedTuple):
    session: EditorSession
    request: Request
    answer: Candidate  # whole, and perhaps given some keys earlier and typed along since
    rest: str  # of the line, as the project has it


async def keystrokes(root: Path, model: str, holes: int, recorded: Path) -> AsyncIterator[Keystroke]:
    """Types runs of lines key by key. The model is asked only for those that the file `recorded` lacks."""
    table = {"provider": "embedded", "name": model, "speculate": False}
    settings = {"completion": {"model": "studied", "prompt_tokens": 600}, "models": {"studied": table}}
    async with session_for(root, settings) as (session, workspace, _):
        for hole in cut_holes(root, holes, seed=1, length=LINES):
            with shelve.open(recorded) as shelf:
                key = f"{Path(model).name} {root.name} {hole.name} {len(hole.above)}"
                known, answers = iter(shelf.get(key, ())), list[Candidate]()
            buffer = SimulatedBuffer.at_hole(session, workspace, hole)
            for row, line in enumerate(hole.lines):
                buffer.type("\n" * (row > 0) + indentation(line))
                while rest := line[len(buffer.line) :]:
                    request = session.admit(buffer.document, buffer.point)
                    assert request
                    answers.append(next(known, None) or await _answer(session, request, is_first=not answers))
                    yield Keystroke(session, request, answers[-1], rest)
                    buffer.type(rest[0])
            buffer.close()
            with shelve.open(recorded) as shelf:
                shelf[key] = answers


async def _answer(session: EditorSession, request: Request, *, is_first: bool) -> Candidate:
    services = session.services
    if is_first:  # a request by hand leaves as large a prompt as a rest would
        by_hand = services.scheduler.candidates(replace(request, invoked=True), Completer(services).generate)
        await anext(each async for each in by_hand if each.suggestion.final or (each.output and each.output.text))
        services.scheduler.stop()
    *_, answer = [each async for each in services.scheduler.candidates(request, Completer(services).generate)]
    if answer.error:
        raise SystemExit(str(answer.error))
    return replace(answer, output=None, filters=())
