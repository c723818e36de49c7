"""Chat and the agent in a real terminal."""

import time

from pacenote.chat import store
from support import java
from support.agent import run, write
from support.programs import eventually
from support.scripted import STALL


def start(tmux, command):
    tmux("new-session", "-d", "-x", "110", "-y", "300", "sh", "-c", f"trap : INT; {command}; echo status $?; cat")


def test_from_a_question_to_a_commit_and_back(tmux, model, project):
    java.set_up(project)
    model.says(*java.script())
    editor = "VISUAL='sed -i \"1s/$/. Keep it short/\"'"
    start(tmux, f"{editor} pacenote chat 'Why Vector?' --file Cart.java:4-8; pacenote undo; git diff --stat | cat")
    tmux.shows("Vector is synchronised, which")
    tmux.answer(">", f"/agent {java.TASK}")
    tmux.shows("Likely place: Cart.java, lines 4-8")
    for prompt, key in [("Start the agent?", "e"), ("Start the agent?", "y"), ("Edit Cart.java?", "a")]:
        tmux.answer(prompt, key)
    tmux.answer("in the sandbox?", "a")
    tmux.answer("outside the sandbox", "y")
    tmux.shows("status 0")
    for part in (
        "Cart now uses ArrayList.",
        "exit 1, files changed afterwards",
        "Restored Cart.java.",
        "1 file changed",
    ):
        assert part in " ".join(tmux.screen().split())
    assert (project / "Cart.java").read_bytes() == java.CART.encode()


def test_hunk_by_hunk(tmux, model, project):
    write(project, {"a.py": "a\nb\nc\n"})
    model.says("```\nA\nb\nC\n```")
    start(tmux, "pacenote chat /fix --file a.py")
    for prompt, key in [("Apply it to a.py?", "h"), ("This one?", "n"), ("This one?", "y"), (">", "")]:
        tmux.answer(prompt, key)
    tmux.shows("status 0")
    assert (project / "a.py").read_text() == "a\nb\nC\n"


def test_a_key_typed_early_approves_nothing_and_ctrl_c_stops_with_a_report(tmux, model, project):
    model.says([STALL, run("touch owned")])
    start(tmux, "pacenote agent 'Do it.'")
    eventually(lambda: model.asked)
    tmux("send-keys", "yes", "Enter")
    tmux.shows("yes")
    model.resume.set()
    tmux.shows("to do instead:")
    tmux("send-keys", "C-c")
    tmux.shows("status 1")
    assert "Stopped." in tmux.screen() and "--resume" in tmux.screen() and not (project / "owned").exists()


def test_ctrl_c_stops_only_the_answer_and_a_paste_is_one_message(tmux, model, project):
    model.says(["Begun", STALL], "Seen.")
    start(tmux, "pacenote chat Why?")
    tmux.shows("Begun")
    tmux("send-keys", "C-c")
    tmux.shows("Stopped.\n>")
    tmux("set-buffer", "It fails:\nline one\nline two", ";", "paste-buffer")
    eventually(lambda: model.asked[1:] or tmux("send-keys", "Enter") or time.sleep(0.5))
    assert model.prompt == "It fails:\nline one\nline two"
    asked, stopped = (message["content"] for message in model.asked[1].body["messages"][1:3])
    assert asked == "Why?" and stopped.startswith("Begun")
    (chat,) = eventually(lambda: [chat for chat in store.listed(project)[0] if len(chat.turns) == 2])
    assert chat.title == "Why?" and "Begun\n\n*Stopped.*" in [entry.markdown for entry in chat.entries.values()]
