"""Suggestions in the completion menu of a real Helix, set up as the manual says."""

import os
import re
import subprocess
import sysconfig
from pathlib import Path

import pytest

from pacenote.usage import store
from support.programs import ROOT, eventually, require


@pytest.fixture
def tmux(project, tmp_path_factory):
    command = [require("tmux"), "-u", "-f", os.devnull, "-S", tmp_path_factory.mktemp("tmux") / "socket"]
    env = os.environ | {"PATH": sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]}

    def run(*arguments):
        return subprocess.run(
            [*command, *arguments], cwd=project, env=env, capture_output=True, encoding="utf-8"
        ).stdout

    yield run
    run("kill-server")


def test_a_block_is_picked_from_the_menu_in_a_crlf_file_after_an_emoji(model, tmux, project):
    recipe = re.search(r"(?s)## Helix.*?```toml\n(.*?)```", (ROOT / "docs/editors.md").read_text())[1]
    languages = Path(os.environ["XDG_CONFIG_HOME"], "helix/languages.toml")
    languages.parent.mkdir(parents=True)
    languages.write_text(recipe)
    (project / "a.py").write_bytes("if '🎉' in f():\r\n    pass\r\nif '🎉' in f\r\n".encode())
    model.says(lambda body: "me, '$1'):\n    go()\n" if body["prompt"].endswith("f(na") else "")
    log = languages.with_name("helix.log")
    tmux("new-session", "-d", "-x", "120", "-y", "30", require("hx"), "-v", "--log", log, "a.py")

    def shows(text):
        return eventually(lambda: text in tmux("capture-pane", "-p"), state=lambda: tmux("capture-pane", "-p"))

    eventually(lambda: log.exists() and b"pacenote/status" in log.read_bytes())
    tmux("send-keys", "jjA(na")
    shows("name, '$1'): go")
    tmux("send-keys", "Tab", "Enter", "Escape")
    shows("NOR")
    tmux("send-keys", ":write-quit", "Enter")
    written = "if '🎉' in f():\r\n    pass\r\nif '🎉' in f(name, '$1'):\r\n    go()\r\n".encode()
    eventually(lambda: (project / "a.py").read_bytes() == written, state=(project / "a.py").read_bytes)
    assert eventually(lambda: "accepted" in [row.outcome for row in store.read(0)[0]])
