"""`pacenote agent` with no task, in a real terminal."""

import pytest

from support.agent import write
from support.programs import eventually
from support.scripted import STALL, Call


def edit(path, old="old", new="new"):
    return Call("edit_file", path=path, old=old, new=new)


@pytest.fixture
def session(tmux, project, model):
    write(project, {"a.txt": "old\n", "b.txt": "old\n", "my notes.md": "A note.\n"})
    tmux("new-session", "-d", "-x", "120", "-y", "200", "pacenote agent; echo exit $?; pacenote agent; sleep 60")
    tmux.shows("Give a task")
    at_rest(tmux)
    return tmux


def last_line(tmux):
    return tmux.screen().rstrip().rpartition("\n")[2]


def at_rest(tmux, sign=">"):
    """With an empty prompt, and no spinner above it."""
    eventually(lambda: last_line(tmux) == sign and not tmux.screen().endswith(" s\n>"), state=tmux.screen)
    eventually(lambda: not any(mark in tmux.screen() for mark in "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"), state=tmux.screen)


def send(tmux, text):
    tmux("send-keys", "-l", text, ";", "send-keys", "Enter")


def test_a_task_a_refusal_a_steer_a_stop_a_follow_up_its_undo_and_a_redo(session, model, project):
    def texts():
        return [(project / name).read_text().strip() for name in ("a.txt", "b.txt")]

    endless = Call("run", command="echo build$((40 + 2)); sleep 200")
    model.says(
        [Call("todo", items="[>] Edit it"), edit("b.txt"), Call("run", command="touch skipped")],
        ["I will use ", "a.txt.", STALL, edit("a.txt")],
        endless,
        edit("b.txt"),
        "Both are changed.",
    )
    send(session, "Change a file.")
    session.answer("Edit b.txt?", "add it to a.txt instead")
    session.shows("I will use a.txt.")
    assert "[>] Edit it" in session.screen() and "Skipped" in session.screen() and "Thinking" in session.screen()
    assert model.prompt.startswith("add it to a.txt instead")

    send(session, "Then build it.")
    session.shows("Queued: Then build it.")
    model.resume.set()
    session.answer("Edit a.txt?", "a")
    session.answer("Run this", "y")
    session.shows("build42")
    assert model.prompt.startswith("Then build it.")

    session("send-keys", "C-c")
    session.shows("Stopped.")
    at_rest(session)
    assert texts() == ["new", "old"] and not (project / "skipped").exists()

    send(session, "Now b.txt.")
    session.shows("Both are changed.")
    at_rest(session)
    assert texts() == ["new", "new"]
    send(session, "/undo")
    session.shows("Message 2: Now b.txt.")
    at_rest(session)
    assert texts() == ["new", "old"]
    send(session, "/redo")
    eventually(lambda: texts() == ["new", "new"], state=session.screen)
    at_rest(session)

    session("send-keys", "C-d")
    session.shows("exit 0")
    eventually(lambda: session.screen().count("Give a task") == 2, state=session.screen)
    at_rest(session)
    session("send-keys", "Up")
    eventually(lambda: last_line(session) == "> Now b.txt.", state=session.screen)


def test_a_file_is_completed_and_a_line_begun_before_a_question_does_not_answer_it(session, model, project):
    model.says([STALL, edit("a.txt")], "Left alone.")
    session("send-keys", "-l", "Read @not")
    session.shows("my notes.md")
    session("send-keys", "Tab")
    session.shows('> Read @"my notes.md"')
    session("send-keys", "Enter", "Enter")
    eventually(lambda: model.asked, state=session.screen)
    assert "1│A note." in model.prompt
    session("send-keys", "y")
    session.shows("> y")
    model.resume.set()
    session.shows("you had begun")
    session("send-keys", "Enter")
    session.answer("Edit a.txt?", "n")
    session.shows("Left alone.")
    assert (project / "a.txt").read_text() == "old\n" and model.prompt.startswith("y\n")
