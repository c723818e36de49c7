"""Suggestions and chat in a real Helix, set up as the manual says."""

import os
import re
from pathlib import Path

from pacenote.usage import store
from support.programs import ROOT, eventually, require


def start_helix(tmux):
    recipe = re.search(r"(?s)## Helix.*?```toml\n(.*?)```", (ROOT / "docs/editors.md").read_text())[1]
    languages = Path(os.environ["XDG_CONFIG_HOME"], "helix/languages.toml")
    languages.parent.mkdir(parents=True)
    languages.write_text(recipe)
    log = languages.with_name("helix.log")
    tmux("new-session", "-d", "-x", "120", "-y", "30", require("hx"), "-v", "--log", log, "a.py")
    eventually(lambda: log.exists() and b"pacenote/status" in log.read_bytes())


def test_a_block_is_picked_from_the_menu_in_a_crlf_file_after_an_emoji(model, tmux, project):
    (project / "a.py").write_bytes("if '🎉' in f():\r\n    pass\r\nif '🎉' in f\r\n".encode())
    model.says(lambda body: "me, '$1'):\n    go()\n" if body["prompt"].endswith("f(na") else "")
    start_helix(tmux)
    tmux("send-keys", "jjA(na")
    tmux.shows("name, '$1'): go")
    tmux("send-keys", "Tab", "Enter", "Escape")
    tmux.shows("NOR")
    tmux("send-keys", ":write-quit", "Enter")
    written = "if '🎉' in f():\r\n    pass\r\nif '🎉' in f(name, '$1'):\r\n    go()\r\n".encode()
    eventually(lambda: (project / "a.py").read_bytes() == written, state=(project / "a.py").read_bytes)
    assert eventually(lambda: "accepted" in [row.outcome for row in store.read(0)[0]])


def test_an_edit_is_asked_for_read_and_accepted_through_code_actions(model, tmux, project, settings_file):
    settings_file.write_text(model.chat_settings())
    (project / "a.py").write_bytes("def f():\r\n    return '🎉'\r\n".encode())
    model.says("It lacked a mark.\n```python\ndef f():\n    return '🎉!'\n```")
    start_helix(tmux)
    tmux("send-keys", "Space", "a")
    tmux.shows("Pacenote: Fix this code")
    tmux("send-keys", "Down", "Down", "Enter")
    tmux.shows("Code actions in your file: Accept, Reject.")
    assert "+    return" in tmux.screen() and "Fix the problems" in model.prompt
    tmux("send-keys", "ga", "Space", "a")
    tmux.shows("Pacenote: Accept")
    tmux("send-keys", "Enter")
    tmux.shows("[+]")
    tmux("send-keys", ":write", "Enter")
    written = "def f():\r\n    return '🎉!'\r\n".encode()
    assert eventually(lambda: (project / "a.py").read_bytes() == written, state=(project / "a.py").read_bytes)
