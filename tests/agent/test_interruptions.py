"""Kills, a full disk, and two runs at once."""

import asyncio
import base64
import json
import os
import subprocess
import sys
import zlib
from contextlib import contextmanager

import pytest

from pacenote.agent.events import Started
from pacenote.agent.journal import Journal
from pacenote.agent.report import report
from pacenote.agent.sandbox.bubblewrap import Sandbox, WorkspaceMount
from pacenote.agent.trajectory import FILE, LAST, RecordingError, Trajectory
from pacenote.agent.undo import undo
from pacenote.config.schema import AgentSettings
from support.agent import YES, is_running, run, write, written_by_a_command, yes_to_all
from support.file_limit import no_file_beyond
from support.programs import PACENOTE, eventually, require
from support.scripted import STALL, Call

FORTH, BACK = Call("edit_file", path="a", old="old", new="new"), Call("edit_file", path="a", old="new", new="old")
LARGE = "old\n" + "line\n" * 20_000
DEAF = """import subprocess, sys, time
subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)", sys.argv[1]])
open("up", "w").close()
time.sleep(600)"""


@pytest.fixture
def sleep():
    """A command that no other test has running."""
    return f"sleep 5{os.getpid()}"


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    (tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "scratch"))
    return tmp_path / "scratch"


def contents(project):
    return {path.name: path.is_file() and path.read_text() for path in project.iterdir() if path.name != ".git"}


@contextmanager
def killed_afterwards():
    command = [*PACENOTE, "agent", "Do it.", "--yes"]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            yield
        finally:
            process.kill()


def wait_for_a_heartbeat_after(file):
    eventually(file.exists)
    pulse = Trajectory.find(LAST, file.parent).folder / "pulse"
    eventually(lambda: pulse.stat().st_mtime_ns > file.stat().st_ctime_ns)


async def test_a_kill_in_a_command_leaves_the_workspace_as_it_was(agent, model, project, sleep, scratch, monkeypatch):
    require("bwrap")
    monkeypatch.chdir(project)
    write(project, {"a": "old", "b": "old"})
    model.says(run(f"rm a; echo new | tee b .envrc; setsid {sleep} & touch made; {sleep}"))
    with killed_afterwards():
        eventually(lambda: written_by_a_command("made"))
    eventually(lambda: not (is_running(sleep) or any(scratch.iterdir()) or written_by_a_command("made")))
    assert contents(project) == {"a": "old", "b": "old"}
    assert "No command was run" not in report(Trajectory.find(LAST, project)).markdown()


async def test_a_kill_beside_a_job_leaves_no_protected_file_and_only_its_changes_are_undone(
    agent, model, project, sleep, scratch, monkeypatch
):
    require("bwrap")
    monkeypatch.chdir(project)
    write(project, {"a": "old", "b": "old", "c": "old"})
    waiting = "until [ -e go ]; do sleep .05; done; rm go"
    model.says(run(f"{waiting}; rm a; echo new | tee b c .envrc; touch made; {sleep}", background=True), [STALL])
    with killed_afterwards():
        eventually(lambda: len(model.asked) == 2)
        write(project, {"go": ""})
        wait_for_a_heartbeat_after(project / "made")
    eventually(lambda: not is_running(sleep) and not any(scratch.iterdir()))
    assert not (project / ".envrc").exists()
    write(project, {"c": "mine"})
    trajectory = Trajectory.find(LAST, project)
    assert "may not make .envrc" in report(trajectory).markdown()
    assert "left out of undo: c." in str(await undo(trajectory, agent.files, yes_to_all))
    assert contents(project) == {"a": "old", "b": "old", "c": "mine"} and not (trajectory.folder / "copies").exists()


async def test_a_run_of_version_1_that_was_killed_in_a_command_is_still_undone(agent, project):
    trajectory = Trajectory([Started(1, "20260101-000000-abcdef", str(project), 0)])
    with trajectory.held():
        copy = [str(project / "a"), [1, 1, 3, 1], [base64.b64encode(zlib.compress(b"old")).decode(), 0o644]]
        write(trajectory.folder, {"copies": json.dumps(copy), "pulse": "[1, []]"})
    assert str(await undo(trajectory, agent.files, yes_to_all)) == "Restored a."
    assert contents(project) == {"a": "old"}


def test_a_kill_ends_an_mcp_server_that_ignores_its_input(model, project, sleep, settings_file, monkeypatch):
    monkeypatch.chdir(project)
    write(project, {"deaf.py": DEAF})
    settings_file.write_text(
        model.settings(more=f"[mcp.a]\ncommand = {json.dumps([sys.executable, 'deaf.py', sleep])}")
    )
    with killed_afterwards():
        eventually(lambda: (project / "up").exists() and is_running(sleep))
    assert eventually(lambda: not is_running(sleep))


@pytest.mark.parametrize("victim", ["editor", "server"])
async def test_a_kill_of_either_side_ends_a_chat_and_a_command_outside_the_sandbox(
    victim, agent, connect, model, project, sleep, settings_file
):
    def play_the_editor():
        """It has nothing unsaved, and takes the first action that is offered."""
        while unread := client.received[len(handled) :]:
            handled.append(message := unread[0])
            if message.get("method") == "pacenote/unsaved":
                body = json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": {"uris": []}}).encode()
                client.process.stdin.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
                client.process.stdin.flush()
            entries = message["params"]["entries"] if message.get("method") == "pacenote/chatChanged" else []
            for action in (action for entry in entries for action in entry["actions"][:1]):
                client.send("pacenote/chatAct", {"chat": message["params"]["chat"], "action": action["id"]})
        return len(model.asked) == 2 and (project / "made").exists()

    settings_file.write_text(model.chat_settings())
    write(project, {"a": "old"})
    command = run(f"rm a; {sleep} & touch made; {sleep}", outside=True)
    model.says(lambda body: command if "tools" in body else ["Because", STALL])
    client, handled = connect(capabilities={"experimental": {"pacenote": {"chat": True}}}), []
    for text in ("Why?", "/agent Do it."):
        client.request("pacenote/chatSay", client.request("pacenote/chatOpen", {}) | {"text": text})
    eventually(play_the_editor)
    wait_for_a_heartbeat_after(project / "made")
    client.process.stdin.close() if victim == "editor" else client.process.kill()
    client.process.wait(60)
    eventually(lambda: not is_running(sleep) and any(asked.hung_up.is_set() for asked in model.asked))
    await undo(Trajectory.find(LAST, project), agent.files, yes_to_all)
    assert contents(project) == {"a": "old"}


@pytest.mark.parametrize("then", ["undo", "resume", "another run"])
async def test_a_kill_in_mid_write_keeps_the_file_and_its_draft_is_cleared(then, agent, project, monkeypatch):
    def remember(draft, target, replace=os.replace, **folders):
        if not draft.name.startswith(".pacenote-"):
            return replace(draft, target, **folders)
        left.update({project / draft: b"new", file: file.read_bytes()})
        raise OSError

    write(project, {"a": "old"})
    trajectory, left = Trajectory.begin(agent.files.root), {}
    file = trajectory.folder / FILE
    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", remember)
        await agent.tries(FORTH, resume=trajectory, **YES)
    for path, content in left.items():  # as a kill at that moment would have left them
        path.write_bytes(content)
    assert len(contents(project)) == 2
    if then == "undo":
        assert str(await undo(trajectory, agent.files)) == "There is nothing to undo."
    else:
        assert (await agent.work(resume=trajectory if then == "resume" else None)).files == []
    assert contents(project) == {"a": "old"}


async def test_a_full_disk_under_an_edit_or_its_undoing_keeps_the_file_whole(agent, project):
    write(project, {"a": LARGE})
    await agent.tries(FORTH, **YES)
    with no_file_beyond(len(LARGE) // 2):
        (step,) = await agent.tries(BACK, resume=agent.trajectory, **YES)
        assert step.output == str(await undo(agent.trajectory, agent.files)) == "Cannot write a: File too large."
    assert contents(project) == {"a": LARGE.replace("old", "new")}
    assert str(await undo(agent.trajectory, agent.files)) == "Restored a."
    assert contents(project) == {"a": LARGE}


async def test_a_full_disk_under_the_trajectory_ends_the_run_which_can_be_undone_and_resumed(agent, model, project):
    write(project, {"a": "old"})
    await agent.tries(FORTH, **YES)
    model.says(BACK)
    with no_file_beyond((agent.trajectory.folder / FILE).stat().st_size + 100):
        with pytest.raises(RecordingError, match=r"Cannot write .*jsonl: File too large"):
            await agent.work(resume=agent.trajectory, **YES)
        assert contents(project) == {"a": "new"}
        assert str(await undo(agent.trajectory, agent.files)) == "Restored a."
    assert (await agent.tries(FORTH, resume=agent.trajectory, **YES))[0].ok


async def test_a_run_waits_to_edit_while_another_has_a_command_going(agent, project, monkeypatch):
    monkeypatch.setattr("pacenote.agent.journal.SILENT_STEPS", 0)
    write(project, {"a": "old"})
    other = Trajectory.begin(agent.files.root)
    with other.held():
        async with Journal(agent.files, other, other.add).lock():
            working = asyncio.create_task(agent.tries(FORTH, **YES))
            await asyncio.to_thread(eventually, lambda: "waits for it" in agent.notices)
            assert contents(project) == {"a": "old"}
    assert (await working)[0].ok


async def test_the_placeholder_stays_while_any_run_needs_it_and_a_users_own_folder_always(agent, project):
    require("bwrap")
    first, second, third = (Sandbox(agent.files, AgentSettings(), WorkspaceMount(project)) for _ in range(3))
    await first.reserve()
    await second.reserve()
    await first.close()
    assert list(contents(project)) == [".vscode"]
    await second.close()
    (project / ".vscode").mkdir()
    await third.reserve()
    await third.close()
    assert list(contents(project)) == [".vscode"]
