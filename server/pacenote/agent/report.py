"""What a person reviews at the end. Only the summary is in the model's words; the rest comes from the records."""

import re
from dataclasses import asdict, dataclass
from typing import Any

from pacenote import inert
from pacenote.agent.events import (
    NOT_KEPT,
    REFUSED,
    AgentOutcome,
    Answered,
    Changed,
    Ended,
    Noticed,
    Prompted,
    Ran,
    Record,
    Summarised,
)
from pacenote.agent.tally import message_starts, tally
from pacenote.agent.trajectory import FILE, Trajectory
from pacenote.models.chat_model import Spent
from pacenote.workspace import text

PROOF = re.compile(r"^Done when:[^`\n]*`([^`\n]+)`", re.MULTILINE | re.IGNORECASE)
HEADINGS: dict[AgentOutcome, str] = {
    "done": "Done",
    "refused": "Not done",
    "budget": "Out of budget",
    "stuck": "Stuck",
    "stopped": "Stopped",
    "error": "Failed",
}
CUT_OFF = Ended("stopped", "The run was cut off, or is still going.", 0)
NOT_RUN = "not run"
MOST_DRAWN_LINES, MOST_DRAWN_FILES, LONGEST_DRAWN_LINE = 400, 50, 1000


@dataclass(frozen=True)
class FileReport:
    path: str
    change: str  # added, changed or deleted
    diff: str
    uncertain: bool  # whether the run changed it, or the user while a command was running


@dataclass(frozen=True)
class CommandResult(Ran):
    stale: bool  # files changed after it ran


@dataclass(frozen=True)
class RunReport:
    run: str
    trajectory: str
    outcome: AgentOutcome
    reason: str
    summary: str
    files: list[FileReport]
    checks: list[CommandResult]
    notices: list[str]
    turns: int
    spent: Spent
    seconds: float
    is_cut_off: bool

    def as_json(self) -> dict[str, Any]:
        fields = asdict(self)
        del fields["is_cut_off"]
        spent: dict[str, Any] = fields.pop("spent")
        return fields | spent | {"tokens": self.spent.tokens}

    @property
    def heading(self) -> str:
        return f"**{HEADINGS[self.outcome]}.** {inert.markdown(self.reason)}".strip()

    @property
    def cost(self) -> str:
        return f"{self.turns} turn{'s' * (self.turns != 1)}, {self.seconds:.0f} s, {self.spent}."

    def markdown(self) -> str:
        """Writes it as Markdown in which the model's text can load or run nothing."""
        parts = [self.heading, inert.markdown(self.summary), self.diffs() or "No change to a file is on record."]
        if self.checks:
            parts.append("**Commands**\n\n" + "\n".join(map(_line, self.checks)))
        elif not self.is_cut_off:  # a command is on record only once it has ended
            parts.append("No command was run.")
        parts += [f"⚠ {inert.markdown(notice)}" for notice in self.notices]
        return "\n\n".join(filter(None, [*parts, f"{self.cost} Run `{self.run}`."]))

    def in_brief(self) -> str:
        """For someone who has watched it happen: no summary or diff, and of each command only its last result."""
        files = [f"- {file.change.capitalize()} {inert.literal(file.path)}" for file in self.files]
        more = [f"- and {len(files) - MOST_DRAWN_FILES} more"] * (len(files) > MOST_DRAWN_FILES)
        checks = map(_line, {check.command: check for check in self.checks}.values())
        listed = "\n".join([*files[:MOST_DRAWN_FILES], *more, *checks])
        return f"{self.heading} {self.cost}\n\n{listed}".strip()

    def diffs(self) -> str:
        parts = []
        for file in self.files[:MOST_DRAWN_FILES]:
            doubt = ", by a command or by you" * file.uncertain
            parts += [f"**{file.change.capitalize()}** {inert.literal(file.path)}{doubt}", _drawn(file.diff)]
        if more := self.files[MOST_DRAWN_FILES:]:
            parts.append(f"{len(more)} more files changed. `pacenote runs show --json` lists them all.")
        return "\n\n".join(filter(None, parts))


def ending(records: list[Record]) -> Ended:
    last = next((record for record in reversed(records) if isinstance(record, Ended | Prompted)), None)
    return last if isinstance(last, Ended) else CUT_OFF


def is_planning(records: list[Record]) -> bool:
    return next((record.plans for record in reversed(records) if isinstance(record, Prompted)), False)


def spent_in(records: list[Record]) -> Spent:
    paid = (record.spent for record in records if isinstance(record, Answered | Summarised | Ended))
    return sum(filter(None, paid), Spent())


def report(trajectory: Trajectory, *, last_message: bool = False) -> RunReport:
    """On the whole run, or only on what has come of its last message."""
    starts = message_starts(trajectory.records) if last_message else []
    records, standing = trajectory.records[max(starts, default=0) :], tally(trajectory.records).standing(len(starts))
    answers = [record for record in records if isinstance(record, Answered)]
    ended = ending(records)
    return RunReport(
        trajectory.started.run,
        str(trajectory.copy or trajectory.folder / FILE),
        ended.outcome,
        ended.reason,
        answers[-1].text if ended.outcome in ("done", "refused") else "",
        [_file(changes, trajectory) for changes in standing.values() if not changes[0].is_of_a_folder],
        _checks(records),
        list(dict.fromkeys(record.text for record in records if isinstance(record, Noticed))),
        len(answers),
        spent_in(records),
        sum(record.seconds for record in records if isinstance(record, Ended)),
        ended is CUT_OFF,
    )


def _file(changes: list[Changed], trajectory: Trajectory) -> FileReport:
    def diff(change: Changed) -> str:
        versions = [each if each and each.kind != "folder" else None for each in (change.before, change.after)]
        if NOT_KEPT in versions:
            return "No copy was kept, so this cannot be shown or undone.\n"
        if change.private:
            return "It is excluded, so it is not shown.\n"
        old, new = contents = [trajectory.archive.read(version) if version else None for version in versions]
        if contents.count(None) > versions.count(None):
            return "It is too large to show, or its copy is gone.\n"
        return text.diff(change.path, old, new, masking=True)

    kind = "added" if changes[0].before is None else "deleted" if changes[-1].after is None else "changed"
    return FileReport(changes[0].path, kind, "".join(map(diff, changes)), any(each.uncertain for each in changes))


def _checks(records: list[Record]) -> list[CommandResult]:
    """Lists the commands that ran, and any that the task names as its proof but that never ran."""
    last_change = max((index for index, record in enumerate(records) if isinstance(record, Changed)), default=0)
    checks = [
        CommandResult(ran.command, ran.result, ran.ok, ran.sandboxed, index < last_change and ran.result != REFUSED)
        for index, ran in enumerate(records)
        if isinstance(ran, Ran)
    ]
    tasks = () if is_planning(records) else (record.text for record in records if isinstance(record, Prompted))
    proofs = (proof for task in tasks for proof in PROOF.findall(task))
    missed = [proof for proof in dict.fromkeys(proofs) if all(proof != check.command.strip() for check in checks)]
    return checks + [CommandResult(proof, NOT_RUN, False, False, False) for proof in missed]


def _line(check: CommandResult) -> str:
    is_outside = not check.sandboxed and check.result not in (NOT_RUN, REFUSED)
    remarks = [check.result, "outside the sandbox" * is_outside, "files changed afterwards" * check.stale]
    return f"- {'✓' if check.ok else '✗'} {inert.literal(check.command)}: {', '.join(filter(None, remarks))}"


def _drawn(diff: str) -> str:
    lines = diff.removesuffix("\n").split("\n")[2 * diff.startswith("--- ") :]
    more = [f"… and {len(lines) - MOST_DRAWN_LINES} more lines"] if len(lines) > MOST_DRAWN_LINES else []
    drawn = [line[:LONGEST_DRAWN_LINE] + "…" * (len(line) > LONGEST_DRAWN_LINE) for line in lines[:MOST_DRAWN_LINES]]
    return inert.code("\n".join(drawn + more), "diff") if diff else ""
