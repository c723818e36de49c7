"""Tiny, on the embedded engine. These show that the parts fit, and nothing about how well a model solves a task."""

import subprocess

from pacenote.agent.events import Answered
from support.agent import write
from support.programs import PACENOTE


def test_chat_streams(tiny, project):
    write(project, {"a.py": "def add(a, b):\n    return a + b\n"})
    command = [*PACENOTE, "chat", "/explain", "--file", "a.py", "--model", "tiny"]
    with subprocess.Popen(command, cwd=project, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, bufsize=0) as process:
        pieces = [process.stdout.read(1000) for _ in range(5)]
        process.terminate()
    assert all(pieces)


async def test_the_loop_makes_valid_tool_calls(tiny, agent, settings_file):
    settings_file.write_text('[chat]\nmodel = "tiny"\nmax_tokens = 150')
    result = await agent.work("List the files in this project.", max_turns=2)
    calls = [call for event in agent.events if isinstance(event, Answered) for call in event.calls]
    whole = [step for call, step in zip(calls, agent.steps, strict=True) if isinstance(call.arguments, dict)]
    assert whole and not any(" takes " in step.output or "There is no tool" in step.output for step in whole)
    assert result.spent.prompt_tokens > 300 and not result.spent.estimated
