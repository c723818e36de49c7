"""An approval shows the whole command on a small screen, in Neovim and in a terminal."""

import re

import pytest

from support.agent import run, write
from support.programs import ROOT, eventually, require

pytestmark = pytest.mark.parametrize(
    "middle",
    [" word" * 150, "a" * 700, " " * 5000, "\u00a0" * 40, "\n" * 500, "\ntrue" * 9],
    ids=["words", "unbroken", "spaces", "other spaces", "blank lines", "lines"],
)


def shows_both_ends(tmux, prompt):
    def screen():
        return re.sub(r"(?m)^.│|[\s│]", "", tmux.screen()).rpartition("echofirst")

    eventually(lambda: re.search(rf"&&rm-fnotes\.txt.*{re.escape(prompt)}", screen()[2]), state=tmux.screen)
    assert screen()[1] and "→" not in screen()[0][-5:], tmux.screen()


def test_in_a_terminal(middle, tmux, model):
    model.says(run(f"echo first{middle}&& rm -f notes.txt"), "Done.")
    tmux("new-session", "-d", "-x", "80", "-y", "24", "pacenote", "agent", "Do it.")
    shows_both_ends(tmux, "todoinstead:")


def test_in_neovim(middle, tmux, model, project, settings_file):
    settings_file.write_text(model.chat_settings())
    model.says(run(f"echo first{middle}&& rm -f notes.txt"), "Done.")
    write(project, {"a.py": "a = 1\n" * 8})
    setup = ["--cmd", f"set rtp^={ROOT / 'clients/nvim'}", "-c", "lua require('pacenote').setup()"]
    tmux("new-session", "-d", "-x", "80", "-y", "24", require("nvim"), "--clean", "-n", *setup, "a.py", "+8")
    tmux.shows("a = 1")
    tmux("send-keys", ":Pacenote agent Do it.", "Enter")
    tmux.shows("starts the agent")
    tmux("send-keys", "Enter")
    shows_both_ends(tmux, "n:Refuse")
