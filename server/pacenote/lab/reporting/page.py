"""The dashboard: one HTML file that needs nothing else, and reloads itself while the experiment runs."""

import json
import secrets
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from pacenote import inert
from pacenote.agent import trajectory
from pacenote.agent.events import Answered, Decided, Ended, Noticed, Observed, Prompted, Ran, Record
from pacenote.agent.history import shortened
from pacenote.agent.steps import DECISIONS
from pacenote.errors import ActionError
from pacenote.lab.folder import ResultsFolder, name_of
from pacenote.lab.reporting import plots, words
from pacenote.lab.runs import RunKey, RunResult
from pacenote.lab.statistics.analysis import ExperimentResults
from pacenote.models.base import Json

MOST_CHARACTERS = 10_000_000  # of all trajectories together; the files under events/ are whole
LONGEST_STEP, SHORTEST_STEP = 6000, 80


class RunDetails(NamedTuple):
    key: RunKey
    run: RunResult | None  # None while it is running
    steps: list[tuple[str, str]]

    @property
    def id(self) -> str:
        return f"run-{name_of(self.key)}"

    @property
    def state(self) -> str:
        return self.run.outcome if self.run else "running"


class Dashboard:
    def __init__(self, folder: ResultsFolder | None) -> None:
        self._folder = folder
        self._ended: dict[RunKey, list[tuple[str, str]]] = {}
        loader = FileSystemLoader(Path(__file__).parent)
        environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
        environment.filters["plain"] = inert.plain
        self._template = environment.get_template("page.html.jinja")

    def render(
        self, results: ExperimentResults, report: Json, running: Collection[RunKey] = (), *, is_live: bool = False
    ) -> str:
        room = MOST_CHARACTERS // max(results.planned, 1)
        self._ended |= {run.key: self._steps(run.key, room) for run in results.runs if run.key not in self._ended}
        entries = [RunDetails(key, None, self._steps(key, room)) for key in sorted(running)]
        entries += [RunDetails(run.key, run, self._ended[run.key]) for run in sorted(results.runs, key=lambda r: r.key)]
        grid = defaultdict[tuple[str, str], list[RunDetails]](list)
        for entry in sorted(entries, key=lambda entry: entry.key):
            grid[entry.key[:2]].append(entry)
        helpers = {"words": words, "plots": plots, "nonce": secrets.token_hex(16), "is_live": is_live}
        return self._template.render(results=results, report=report, entries=entries, grid=grid, **helpers)

    def _steps(self, key: RunKey, room: int) -> list[tuple[str, str]]:
        with suppress(ActionError):
            records = trajectory.read(self._folder.events_of(key)) if self._folder else []
            steps = [step for record in records for step in _steps_of(record)]
            most = min(max(room // max(len(steps), 1), SHORTEST_STEP), LONGEST_STEP)
            return [(label, shortened(text, most)) for label, text in steps]
        return []


def _steps_of(record: Record) -> Iterator[tuple[str, str]]:
    match record:
        case Prompted(text, model):
            yield f"Asked of {model}", text
        case Answered(text, calls):
            yield from [("Answer", text)] * bool(text or not calls)
            yield from ((f"Call of {call.name}", json.dumps(call.arguments, ensure_ascii=False)) for call in calls)
        case Observed(output=output, ok=ok):
            yield "Result" if ok else "Failed", output
        case Decided(question, decision):
            yield DECISIONS[decision], question
        case Ran(command, result):
            yield f"Command, {result}", command
        case Noticed(text):
            yield "Note", text
        case Ended(outcome, reason):
            yield f"The agent ended: {outcome}", reason
