"""What a real command changes is named, and can be undone and redone; what the user changes meanwhile stays."""

import asyncio
import os
import random
import shutil
import stat
import subprocess
import sys

import pytest

from pacenote.agent import copies
from pacenote.agent.archive import Archive
from pacenote.agent.report import report
from pacenote.agent.sandbox import bubblewrap
from pacenote.agent.trajectory import Trajectory
from pacenote.agent.undo import last_undone, redo, undo
from support.agent import YES, commit_all, run, write, written_by_a_command, yes_to_all
from support.programs import eventually, require
from support.scripted import Call

# An overlay remembers that a name is missing, but lists a folder afresh.
UNTIL_TOLD = "touch waiting; until ls signals | grep -q go; do sleep .05; done; rm waiting"
LARGE = b"\0" * 3_000_000 + b"end"


@pytest.fixture(autouse=True)
def sandbox():
    require("bwrap")


@pytest.fixture
def mounter(request, monkeypatch):
    """As on a system with an older bubblewrap, or one that can mount no overlay."""
    monkeypatch.setattr(bubblewrap, "MOUNTERS", [request.param] if request.param else [])
    return request.param


def tree(root):
    def described(path):
        mode = path.lstat().st_mode
        return os.readlink(path) if stat.S_ISLNK(mode) else (mode, path.is_file() and path.read_bytes())  # noqa: PTH115

    names = (os.path.join(folder, name) for folder, *inside in os.walk(root) for own in inside for name in own)  # noqa: PTH118
    return {
        name: described(root / name) for name in (os.path.relpath(each, root) for each in names) if name[:4] != ".git"
    }


def changes(agent):
    return {file.path: file.change for file in report(agent.trajectory).files}


async def while_it_runs(agent, command, meddle, **options):
    write(agent.project, {"signals/other": ""})
    working = asyncio.create_task(agent.tries(run(f"{command}; {UNTIL_TOLD}", **options), **YES))
    await asyncio.to_thread(eventually, lambda: written_by_a_command("waiting") or (agent.project / "waiting").exists())
    meddle()
    write(agent.project, {"signals/go": ""})
    return (await working)[0]


@pytest.mark.parametrize("mounter", ["bubblewrap", "unshare"], indirect=True)
async def test_what_the_user_changes_during_a_command_is_never_undone(mounter, agent, project):
    if mounter == "bubblewrap" and b"--overlay" not in await asyncio.to_thread(
        subprocess.check_output, ["bwrap", "--help"]
    ):
        pytest.skip("this bubblewrap cannot mount an overlay")
    write(project, {"README.md": "old", "both": "old", "theirs": "old", "gone/a": "old"})
    mine = {"README.md": "mine", "mine.py": "mine", "both": "mine", "gone/b": "mine"}
    step = await while_it_runs(agent, "echo new | tee both theirs; rm -r gone", lambda: write(project, mine))
    assert "Someone else changed" in step.output and changes(agent) == {"gone/a": "deleted", "theirs": "changed"}
    assert str(await undo(agent.trajectory, agent.files)) == "Restored gone/a.\nRestored theirs."
    assert {name: (project / name).read_text() for name in mine} == mine


async def test_where_that_cannot_be_known_undo_asks(agent, project):
    async def choose(question, choices):
        questions.append(question)
        return "e" if "e" in choices else "y" if "theirs" in question else "n"

    agent.decision, questions = "yes", []
    await while_it_runs(agent, "touch theirs", lambda: write(project, {"mine.py": "mine"}), outside=True)
    unattended = await undo(agent.trajectory, agent.files)
    assert not unattended.removed and "--all" in unattended.refused["mine.py"]
    assert (await undo(agent.trajectory, agent.files, choose)).removed == ["theirs"] and "mine.py" in questions[0]
    assert (project / "mine.py").read_text() == "mine"


async def test_an_excluded_file_that_the_user_saves_during_a_command_does_not_get_out(agent, project):
    def save():
        write(project, {"saved": "A=sword", "new.key": "sword"})
        (project / "saved").replace(project / ".env")

    write(project, {".env": "A=1"})
    step = await while_it_runs(agent, "trap 'cut -c2- .env *.key | tee copy' EXIT", save)
    assert "word" not in agent.sent and not step.ok and not (project / "copy").exists()


async def test_one_that_is_only_replaced_stays_hidden(agent, project):
    def save():
        write(project, {"saved": "A=sword"})
        (project / "saved").replace(project / ".env")

    write(project, {".env": "A=1"})
    assert "Permission denied" in (await while_it_runs(agent, "trap 'cut -c2- .env' EXIT", save)).output


@pytest.mark.parametrize("mounter", ["unshare", None], indirect=True)
async def test_ignored_and_large_files_are_named_and_restored_but_caches_are_not(mounter, agent, project):
    precious = {"data/set.csv": "rows", "data/deep/image": LARGE, "app.db": LARGE + b"db", "huge.bin": LARGE + b"1"}
    caches = dict.fromkeys(["node_modules/a/b.js", "build/a.js", "src/__pycache__/a.pyc", "venv/lib/a.py"], "")
    write(project, {".gitignore": "data/\n*.db\nbuild/\nnode_modules\nvenv", "build/tracked.sh": "kept"})
    commit_all(project)
    write(project, precious | caches | {"venv/pyvenv.cfg": "", "venv/mine.py": "mine"})
    await agent.tries(run("rm -rf data *.db node_modules build src venv; echo less > huge.bin"), **YES)
    deleted = {"data/set.csv", "data/deep/image", "app.db", "build/tracked.sh", "venv/mine.py"}
    assert changes(agent) == dict.fromkeys(deleted, "deleted") | {"huge.bin": "changed"}
    assert not (await undo(agent.trajectory, agent.files, yes_to_all)).refused
    assert all(
        (project / name).read_bytes() == (own if len(own) > 9 else own.encode()) for name, own in precious.items()
    )
    assert not any((project / name).exists() for name in caches)


@pytest.mark.parametrize("seed", range(4))
async def test_any_command_does_what_it_would_do_directly_and_is_undone_and_redone_exactly(
    seed, agent, project, tmp_path
):
    chance, names = random.Random(seed), ["a", "b", "d", "d/a", "d/e", "d/e/f", "é x", "empty"]
    write(project, {"a": b"a\xe9\r\n", "d/a": "two", "d/e/f": "three", "é x": "four"})
    (project / "b").symlink_to("a")
    (project / "empty").mkdir(0o700)
    acts = [
        "rm -rf {0}",
        "mkdir -p {0}",
        "echo {1} >> {0}",
        "mv -T {0} {1}",
        "cp -rT {0} {1}",
        "chmod 750 {0}",
        "touch {0}",
    ]
    acts += ["ln -sfT a {0}", "rm -rf {0}; mkdir {0}", "rm -rf {0}; echo new > {0}"]
    commands = [
        "; ".join(chance.choice(acts).format(*(f"'{name}'" for name in chance.sample(names, 2))) for _ in range(6))
        for _ in range(2)
    ]
    before, direct = tree(project), shutil.copytree(project, tmp_path / "direct", symlinks=True)
    await asyncio.to_thread(subprocess.run, ["bash", "-c", "; ".join(commands)], cwd=direct, capture_output=True)
    await agent.tries(*map(run, commands), **YES)
    for _ in range(2):
        assert tree(project) == tree(direct), commands
        assert not (await undo(agent.trajectory, agent.files)).refused and tree(project) == before, commands
        assert not (await redo(agent.trajectory, agent.files)).refused


async def test_a_build_keeps_its_times_and_an_untouched_file_its_inode(agent, project):
    write(project, {"a": "same"})
    inode = (project / "a").stat().st_ino
    await agent.tries(run("echo new > b; touch -d @1000 a b"), **YES)
    assert [(project / name).stat().st_mtime for name in "ab"] == [1000, 1000] and (
        project / "a"
    ).stat().st_ino == inode
    assert changes(agent) == {"b": "added"} and not os.listxattr(project / "b")


async def test_what_cannot_be_copied_is_left_as_it_is(agent, project, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    write(project, {"a.db": "rows"})
    monkeypatch.setattr(Archive, "_store", full)
    (step,) = await agent.tries(run("rm a.db"), **YES)
    assert "a.db was left out: no copy could be kept (No space" in step.output and (project / "a.db").exists()


async def test_with_no_overlay_what_is_too_large_to_copy_is_out_of_reach_or_asked_about(agent, project, monkeypatch):
    monkeypatch.setattr(copies, "MOST_BYTES", 1_000_000)
    write(project, {"data/deep/a": LARGE, "b.db": LARGE, "small": "small"})
    agent.decision = lambda question: "no" if "too large" in question.text else "yes"
    job, outside = await agent.tries(run("rm -r *", background=True), run("rm -r *", outside=True), **YES)
    assert "Read-only" in job.output and not outside.ok and agent.questions[-1].detail == "b.db, data"
    assert changes(agent) == {"small": "deleted"} and (project / "data/deep/a").exists() and (project / "b.db").exists()


async def test_an_excluded_file_that_is_deleted_outside_is_named_unseen_and_restored(agent, project):
    write(project, {".env": "COLOUR=turquoise"})
    agent.decision = "yes"
    await agent.tries(run("rm .env", outside=True))
    assert changes(agent) == {".env": "deleted"} and "turquoise" not in report(agent.trajectory).markdown()
    await undo(agent.trajectory, agent.files, yes_to_all)
    assert (project / ".env").read_text() == "COLOUR=turquoise"


async def test_a_job_sees_edits_and_only_its_own_changes_are_in_doubt(agent, project):
    write(project, {"a": "old", ".gitignore": "*.db", "b.db": "rows"})
    job = run("until grep -q new a; do sleep .05; done; rm b.db; sleep 99", background=True)
    later = lambda _: eventually(lambda: not (project / "b.db").exists()) and run("touch c")  # noqa: E731
    await agent.tries(job, Call("edit_file", path="a", old="old", new="new"), later, **YES)
    assert {file.path: file.uncertain for file in report(agent.trajectory).files} == {
        "a": False,
        "b.db": True,
        "c": False,
    }


async def test_redo_finds_the_run_that_was_undone_keeps_later_edits_and_the_model_is_told(agent, model, project):
    await agent.tries(run("echo one | tee a b; head -c 3M /dev/zero > large"), **YES)
    first = agent.trajectory
    await undo(first, agent.files)
    await agent.tries(run("true"), **YES)
    write(project, {"b": "mine"})
    redoing = await redo(last_undone(project), agent.files)
    assert (redoing.restored, list(redoing.refused)) == (["a", "large"], ["b"])
    assert (project / "b").read_text() == "mine" and (project / "large").stat().st_size == 3 << 20
    await agent.tries(resume=Trajectory.find(first.started.run, project))
    told = model.asked[-1].body["messages"][-1]["content"]
    assert "b" in told.replace(".", " ").split() and "large" not in told


async def test_a_hard_link_keeps_its_mode(agent, project):
    """As cargo links target/debug/NAME to a file in deps."""
    write(project, {"old": "old"})
    (project / "old").chmod(0o444)
    await agent.tries(run("mkdir deps; echo > deps/a; chmod 755 deps/a; ln deps/a a; ln old new"), **YES)
    assert [stat.S_IMODE((project / name).stat().st_mode) for name in ("a", "deps/a", "new")] == [0o755, 0o755, 0o444]


async def test_a_read_only_folder_stays_so_through_a_command_and_its_undoing(agent, project):
    write(project, {"old/a": "a"})
    (project / "old").chmod(0o555)
    before = tree(project)
    await agent.tries(run("chmod u+w old; rm -r old; mkdir new; echo > new/a; chmod 555 new"), **YES)
    assert stat.S_IMODE((project / "new").stat().st_mode) == 0o555 and not (project / "old").exists()
    powerless = ["bwrap", "--unshare-user", "--cap-drop", "ALL", "--dev-bind", "/", "/"]  # root may write anywhere
    await asyncio.to_thread(subprocess.check_call, [*powerless, sys.executable, "-m", "pacenote", "undo"], cwd=project)
    assert tree(project) == before


async def test_what_a_repository_within_tracks_is_no_build_output(agent, project):
    write(project, {"lib/build/make.sh": "committed"})
    commit_all(project / "lib")
    write(project, {"lib/.gitignore": "build", "lib/build/make.sh": "edited", "lib/build/out": ""})
    await agent.tries(run("rm -r lib/build"), **YES)
    assert changes(agent) == {"lib/build/make.sh": "deleted"}
