"""A step that is stopped or killed, or that meets a full disk or files that cannot be copied."""

import os
import subprocess
import tempfile

import pytest

from pacenote.config.schema import PrivacySettings
from pacenote.errors import ActionError
from pacenote.pipeline.patches import patch, result
from pacenote.pipeline.patches.patch import FileChange
from pacenote.pipeline.scratch import PREFIX, scratch_folder
from pacenote.workspace.disk import Stored
from pacenote.workspace.files import Files
from support.agent import git, write
from support.file_limit import no_file_beyond
from support.programs import PACENOTE, eventually, is_alive, require
from support.steps import commit, pacenote

FIX = ("fix", "--verify", "grep -q 2 a.py", "--apply", "--agent")
MEND = "echo n = 2 > a.py"


@pytest.fixture
def temporary(repo, tmp_path, monkeypatch):
    """The folder for temporary files, beside a project that needs a fix."""
    require("bwrap")
    commit(repo, {"a.py": "n = 1\n"})
    (folder := tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


def test_a_terminated_step_leaves_a_result_and_nothing_else(temporary, repo, tmp_path):
    agent = f"{MEND}; echo $$ > {tmp_path}/agent; kill -TERM {os.getpid()}; sleep 600"
    ran = pacenote(*FIX, agent, "--out", tmp_path / "out")
    assert (ran.code, ran.out, git(repo, "status", "--short")) == (1, "", "") and ran.err.endswith("Stopped.\n")
    assert result.load(tmp_path / "out")[0].reason == "It was stopped." and not list(temporary.iterdir())
    assert eventually(lambda: not is_alive(int((tmp_path / "agent").read_text())))


def test_the_copies_of_a_killed_step_are_cleared_away_by_the_next(temporary, repo, tmp_path):
    noted = tmp_path / "agent"
    with subprocess.Popen([*PACENOTE, *FIX, f"{MEND}; echo $$ > {noted}; sleep 600"]) as process:
        try:
            agent = int(eventually(lambda: noted.exists() and noted.read_text()))
        finally:
            process.kill()
    eventually(lambda: not is_alive(agent))
    assert list(temporary.glob(f"{PREFIX}*")) and git(repo, "status", "--short") == ""
    assert pacenote(*FIX, MEND).code == 0 and not list(temporary.glob(f"{PREFIX}*"))


async def test_a_copy_that_is_in_use_is_not_cleared_away(temporary):
    async with scratch_folder("first") as first, scratch_folder("second"):
        assert first.is_dir()


def test_a_patch_that_cannot_be_saved_is_still_printed(temporary, tmp_path):
    ran = pacenote(*FIX, f"{MEND}; mkdir {tmp_path}/out/result.json", "--out", tmp_path / "out")
    assert ran.code == 2 and "+n = 2" in ran.out and "Cannot write result.json" in ran.err


def test_a_result_that_does_not_fit_leaves_no_part_to_block_the_next(tmp_path):
    result.clear(out := tmp_path / "out")
    with no_file_beyond(20), pytest.raises(ActionError, match="File too large"):
        result.save(result.PatchResult("fix"), out)
    assert not list(out.iterdir())


async def test_a_patch_that_is_applied_in_part_says_so_and_damages_nothing(repo):
    write(repo, {"a.py": "a", "b.py": "b"})
    files = Files(repo, lambda _: PrivacySettings())
    changes = [
        FileChange(name, await files.read(repo / name), Stored(content))
        for name, content in (("a.py", b"fits"), ("b.py", b"does not fit"))
    ]
    with no_file_beyond(5), pytest.raises(ActionError, match=r"Cannot write b\.py.* applied only to a\.py\."):
        await patch.apply(files, changes)
    assert [(repo / name).read_text() for name in ("a.py", "b.py")] == ["fits", "b"]


def test_a_pipe_or_a_loop_of_links_in_the_project_does_not_stop_the_copy(temporary, repo):
    os.mkfifo(repo / "pipe")
    (repo / "loop").symlink_to("loop")
    assert pacenote(*FIX, MEND).code == 0


def test_a_log_over_the_limit_is_refused(temporary, monkeypatch):
    monkeypatch.setattr("pacenote.pipeline.patches.logs.MOST_BYTES", 1000)
    ran = pacenote(*FIX, MEND, "--log", "/dev/zero")
    assert ran.code == 2 and "larger than the limit of 1,000 bytes" in ran.err
