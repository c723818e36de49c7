"""One run of either kind, in a scratch folder, with its trajectory passed on as it grows."""

from pathlib import Path

from pacenote.agent.events import Record
from pacenote.agent.trajectory import Trajectory, as_json
from pacenote.errors import PacenoteError
from pacenote.lab.bundle import unpack
from pacenote.lab.running.run_spec import OnEvent, RunSpec
from pacenote.lab.runs import RunResult
from pacenote.lab.scenarios.tasks import Task


async def carry_out(spec: RunSpec, scratch: Path, on_event: OnEvent) -> RunResult:
    """Carries out one run. Only its own kind is imported, since every run's process pays for its imports."""

    def record(each: Record) -> None:
        with trajectory.held():
            trajectory.add(each)

    (root := scratch / "project").mkdir()
    trajectory = Trajectory.begin(root)
    trajectory.folder, trajectory.on_add = scratch / "run", lambda each: on_event(as_json(each))
    on_event(as_json(trajectory.started))
    try:
        unpack(spec.arm.prompts, scratch / "prompts")
        if isinstance(spec.scenario, Task):
            from pacenote.lab.running import agent_run

            return await agent_run.run(spec, spec.scenario, trajectory, record)
        from pacenote.lab.running import completion_run

        return await completion_run.run(spec, spec.scenario, root, record)
    except PacenoteError as error:
        return spec.ended("error", reason=str(error))
