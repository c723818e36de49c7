"""`pacenote agent`, `runs` and `undo`, with nobody at the terminal."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from typer.testing import CliRunner

from pacenote.agent.trajectory import FILE, Trajectory, runs_folder
from pacenote.cli.main import app
from support.agent import write
from support.programs import PACENOTE, eventually
from support.scripted import STALL, Call

EDITS = [Call("edit_file", path=name, old="old", new="new") for name in ("a.txt", "b.txt")]


def holds(read, stored):
    """Every field that was stored; later versions add some."""
    return all(holds(read[key], value) for key, value in stored.items()) if isinstance(stored, dict) else read == stored


@pytest.fixture
def pacenote(project, model, monkeypatch):
    monkeypatch.chdir(project)
    write(project, {"a.txt": "old\r\n", "b.txt": "old\n"})
    return lambda *arguments, **options: CliRunner().invoke(app, arguments, catch_exceptions=False, **options)


def test_a_run_its_report_and_its_undoing_but_for_what_the_user_has_edited(pacenote, model, project):
    model.says(*EDITS, Call("write_file", path="sub/c.txt", content="c"), "Renamed.")
    result = pacenote("agent", "-", "--yes", input="\ufeffRename it.\r\n")
    assert result.exit_code == 0 and model.asked[0].body["messages"][1]["content"] == "Rename it.\n"
    assert (
        result.stdout.startswith("**Done.**\n\nRenamed.\n\n**Changed** `a.txt`")
        and "→ edit_file a.txt" in result.stderr
    )
    assert "done     Rename it." in pacenote("runs", "list").stdout
    write(project, {"b.txt": "new\nmine\n"})
    undone = pacenote("undo")
    assert undone.exit_code == 1 and "b.txt has been edited since" in undone.stdout
    assert [(project / name).read_bytes() for name in ("a.txt", "b.txt")] == [b"old\r\n", b"new\nmine\n"]
    assert not (project / "sub/c.txt").exists()
    write(project, {"b.txt": "new\n"})
    assert json.loads(pacenote("undo", "--json").stdout) == {"restored": ["b.txt"], "removed": [], "refused": {}}
    assert pacenote("undo").stdout == "There is nothing to undo.\n"
    assert pacenote("redo").stdout == "Restored a.txt.\nRestored b.txt.\nRestored sub/c.txt.\n"
    assert (project / "a.txt").read_bytes() == b"new\r\n" and pacenote("redo").stdout == "There is nothing to redo.\n"


def test_with_no_sandbox_and_no_terminal_undo_needs_a_flag_for_a_commands_changes(
    pacenote, model, project, monkeypatch
):
    monkeypatch.setattr("pacenote.agent.run.why_missing", lambda: "There is no sandbox.")
    model.says(Call("run", command="rm b.txt"), "Done.")
    assert "`b.txt`, by a command or by you" in pacenote("agent", "Do it.", "--allow", "rm").stdout
    assert pacenote("undo").exit_code == 1 and not (project / "b.txt").exists()
    assert pacenote("undo", "--all").stdout == "Restored b.txt.\n"


@pytest.mark.parametrize("call", [Call("run", command="make test"), EDITS[0]])
def test_a_run_that_was_refused_all_that_it_tried_is_not_done(call, pacenote, model):
    model.says(call, "All is well.")
    result = pacenote("agent", "Do it.")
    assert result.exit_code == 1 and result.stdout.startswith("**Not done.** Every") and "All is well" in result.stdout
    assert ("✗ `make test`: refused" in result.stdout) == (call is not EDITS[0])


def test_a_run_that_cannot_be_read_is_listed_and_is_not_passed_over_by_undo(pacenote, model, project):
    model.says(EDITS[1], "Done.")
    pacenote("agent", "Do it.", "--yes")
    later = {"type": "started", "version": 99, "root": str(project)}
    write(runs_folder(), {"20990101-000000-abcdef/trajectory.jsonl": json.dumps(later)})
    os.utime(runs_folder() / "20990101-000000-abcdef/trajectory.jsonl", (2**32, 2**32))
    first, second = json.loads(pacenote("runs", "list", "--json").stdout)["runs"]
    assert (first["outcome"], second["outcome"]) == ("unreadable", "done") and "later Pacenote" in first["reason"]
    assert "later Pacenote" in pacenote("undo").stderr and (project / "b.txt").read_text() == "new\n"


def test_a_trajectory_past_the_limit_is_refused_unread(pacenote, project):
    os.truncate(project / "a.txt", 5 * 10**9)
    assert "larger than the limit" in pacenote("runs", "show", "a.txt").stderr


def test_undo_leaves_a_file_that_the_user_edited_between_two_of_the_agents_edits(pacenote, model, project):
    again = Call("edit_file", path="b.txt", old="new", new="newer")
    model.says(EDITS[1], lambda _: write(project, {"b.txt": "new\nmine\n"}) or again, "Done.")
    assert "+mine" not in pacenote("agent", "Do it.", "--yes").stdout
    assert pacenote("undo").exit_code == 1 and (project / "b.txt").read_text() == "newer\nmine\n"


def test_with_no_terminal_what_would_ask_is_refused_and_a_budget_exits_with_3(pacenote, model, project):
    model.says(*EDITS)
    result = pacenote("agent", "Do it.", "--max-turns", "2", "--json", input="y\ny\n")
    assert (result.exit_code, json.loads(result.stdout)["outcome"]) == (3, "budget")
    assert "nobody to approve" in model.prompt and (project / "b.txt").read_text() == "old\n"


def test_a_trajectory_survives_a_kill_and_is_read_back_and_resumed(pacenote, model, project, tmp_path):
    file = tmp_path / "run.jsonl"
    model.says(EDITS[0], [STALL], EDITS[1], "Both are done.")
    command = [*PACENOTE, "agent", "Rename it.", "--yes", "--trajectory", file]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        eventually(lambda: len(model.asked) == 2)
        assert "still going" in pacenote("undo").stderr
        process.kill()
    assert json.loads(file.read_text().partition("\n")[0])["version"] == 3
    for each in (file, *runs_folder().glob("*/*.jsonl")):
        each.write_text(each.read_text() + '{"type": "answ')
    shown = pacenote("runs", "show", str(file)).stdout
    assert "✓ `edit_file a.txt`" in shown and "The run was cut off" in shown
    result = json.loads(pacenote("agent", "--resume", str(file), "--yes", "--json").stdout)
    assert [each["path"] for each in result["files"]] == ["a.txt", "b.txt"] and result["turns"] == 3
    assert model.asked[2].body["messages"] == model.asked[1].body["messages"]
    assert json.loads(file.read_text().splitlines()[-1])["outcome"] == "done"
    assert pacenote("undo", result["run"]).exit_code == 0 and (project / "b.txt").read_text() == "old\n"


def test_a_trajectory_of_version_1_opens_and_resumes_with_a_call_that_never_returned(pacenote, model, project):
    sample = Path(__file__).with_name("trajectory_v1.jsonl").read_text("utf-8")
    sample = sample.replace('"/project"', json.dumps(str(project)))
    write(project.parent, {"v1.jsonl": "\ufeff" + sample.replace("\n", "\r\n")})
    shown = json.loads(pacenote("runs", "show", "../v1.jsonl", "--json").stdout)
    assert all(map(holds, shown["records"], map(json.loads, sample.splitlines()))) and len(shown["records"]) == 13
    model.says("Done.")
    assert pacenote("agent", "--resume", "../v1.jsonl").exit_code == 0 and "was interrupted" in model.prompt
    messages = model.asked[0].body["messages"]
    assert [each["role"] for each in messages[3:6]] == ["tool", "assistant", "user"]
    assert "undone your changes to a.txt" in messages[5]["content"]
    assert "No copy of b.txt was kept" in pacenote("undo").stdout


def test_pruning_deletes_only_old_runs_that_are_over_and_of_this_project(pacenote, project, tmp_path):
    old, going, elsewhere, recent = runs = [Trajectory.begin(root) for root in (project, project, tmp_path, project)]
    for each in runs:
        with each.held():
            os.utime(each.folder / FILE, None if each is recent else (0, 0))
    with going.held():
        result = pacenote("runs", "prune", "--json")
    assert json.loads(result.stdout) == {"deleted": [old.started.run]} and "still going" in result.stderr
    assert pacenote("runs", "prune", "--everywhere").stdout == "Deleted 2 runs.\n"
    assert [each.folder.exists() for each in (old, going, elsewhere, recent)] == [False, False, False, True]


def test_escapes_from_the_model_and_from_files_never_reach_the_terminal(pacenote, model, project):
    escape = "\x1b]52;c;AAAA\x07\x9b2J\u202e"
    write(project, {f"c{escape}": escape})
    made = Call("write_file", path=f"d{escape}", content=escape)
    model.says([escape, Call("read_file", path=f"c{escape}")], made, Call(escape), escape)
    results = [pacenote("agent", escape, "--yes"), pacenote("runs", "show"), pacenote("runs", "list"), pacenote("undo")]
    for result in results:
        assert r"\x1b]52" in result.stdout and not set("\x1b\x07\x9b\u202e") & set(result.stdout + result.stderr)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["agent"], "Give a task"),
        (["agent", "x", "--max-turns", "0"], "agent.max_turns is wrong"),
        (["agent", "x", "--allow", "a | b"], "no shell syntax"),
        (["agent", "x", "--trajectory", "a.txt"], "a.txt is no trajectory"),
        (["agent", "x", "--model", "none"], 'agent.model is "none"'),
        (["agent", "--resume", "last"], "has not run in"),
        (["runs", "show", "later.jsonl"], "has version 4, which needs a later Pacenote"),
        (["undo", "absent.jsonl"], "Cannot read the trajectory"),
    ],
)
def test_bad_usage(arguments, words, pacenote, project, model):
    write(project, {"later.jsonl": '{"type": "started", "version": 4}'})
    result = pacenote(*arguments)
    assert (result.exit_code, result.stdout, model.asked) == (2, "", []) and words in result.stderr
    assert (project / "a.txt").read_bytes() == b"old\r\n"


def test_an_edit_that_cannot_be_put_on_record_is_not_made(pacenote, model, project):
    model.says(lambda _: shutil.rmtree(runs_folder()) or EDITS[1])
    result = pacenote("agent", "Do it.", "--yes")
    assert result.exit_code == 1 and "Cannot write" in result.stderr and (project / "b.txt").read_text() == "old\n"


def test_a_refusal_has_words_for_the_user_and_others_for_the_model(pacenote, model):
    unread, protected = (Call("write_file", path=name, content="x") for name in ("a.txt", ".gitattributes"))
    missed = Call("edit_file", path="a.txt", old="absent", new="x")
    model.says(unread, protected, missed, Call("read_file", path="c.txt"), Call("guess"), EDITS[1], "No luck.")
    shown = pacenote("agent", "Do it.").stderr, pacenote("runs", "show").stdout
    for words in ("you have not read", "Ask the user", "`old`", "list_files shows", "There are:", "Do without"):
        assert words in str(model.asked[-1].body) and words not in str(shown)
    assert all("Only you can change it." in text and "nobody to approve it." in text for text in shown)
