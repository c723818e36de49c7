"""Loads the runs that a report is about, with what was planned for them."""

from pathlib import Path

from pacenote.errors import ActionError
from pacenote.lab import runs
from pacenote.lab.folder import RUNS, ResultsFolder
from pacenote.lab.metrics import Metric
from pacenote.lab.statistics.analysis import ExperimentResults

MOST_ARMS = 100  # each is compared over all the runs, and is a column of the dashboard


def of_file(file: Path, control: str | None, primary: Metric | None) -> tuple[ExperimentResults, ResultsFolder | None]:
    """Loads runs from any program. Those in one of our folders are held to its plan, and come with that folder."""
    folder = ResultsFolder(file.parent.resolve())
    plan = folder.plan() if file.name == RUNS else None
    found, notices = runs.read(file)
    arms = list(dict.fromkeys([*(plan.arms if plan else ()), *(run.arm for run in found)]))
    scenarios = list(dict.fromkeys([*(plan.scenarios if plan else ()), *(run.scenario for run in found)]))
    control, primary = control or (plan.control if plan else None), primary or (plan.primary if plan else "success")
    if len(arms) < 2:
        raise ActionError(f"{file} should hold runs of at least two arms.")
    if len(arms) > MOST_ARMS:
        raise ActionError(f"{file} has {len(arms):,} arms, which is over the limit of {MOST_ARMS}.")
    if control is None or control not in arms:
        raise ActionError(f"--control should be one of the arms in {file}: {', '.join(arms)}.")
    notices += folder.retried() if plan else []
    if plan and (control, primary) != (plan.control, plan.primary):
        notices.append(f"The plan was to judge {plan.primary} against {plan.control}, so this verdict is exploratory.")
    ordered, planned = list(dict.fromkeys([control, *arms])), plan.size if plan else len(found)
    name, folder_if_ours = (plan.name, folder) if plan else (file.stem, None)
    return ExperimentResults(name, found, control, primary, ordered, scenarios, planned, notices), folder_if_ours
