"""Runs the agent and reports on it, for a chat or for `pacenote agent`."""

import asyncio
from collections.abc import Callable

from pacenote.agent.report import RunReport, report
from pacenote.agent.run import AgentRun
from pacenote.agent.stopping import to_the_end


async def run_and_report(run: AgentRun, task: str, show: Callable[[RunReport], None]) -> RunReport:
    """A run that has started gets its report shown, even if it fails or is cancelled."""

    async def reported() -> RunReport:
        show(result := await asyncio.to_thread(report, run.trajectory))
        return result

    try:
        await run.work(task)
    finally:
        if run.has_started:
            result = await to_the_end(reported())
    return result
