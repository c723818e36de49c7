"""What a new user meets in a real VS Code: no program yet, the walkthrough, and Workspace Trust."""

import os
import subprocess

from playwright.sync_api import expect

from support.programs import PACENOTE
from support.scripted import ScriptedModel
from support.vscode import SETTINGS, launch


def test_from_a_missing_program_to_a_trusted_workspace(tmp_path):
    link, project = tmp_path / "pacenote", tmp_path / "project"
    trust = {"security.workspace.trust.enabled": True, "security.workspace.trust.startupPrompt": "never"}
    (project / ".git").mkdir(parents=True)
    with ScriptedModel() as model, launch(tmp_path, SETTINGS | trust | {"pacenote.path": str(link)}) as code:
        model.says("1")
        (project / ".pacenote.toml").write_text(model.settings())
        subprocess.run(
            [*PACENOTE, "trust", project], env=os.environ | {"XDG_STATE_HOME": str(tmp_path / "state")}, check=True
        )
        code.reports("pipx install")
        link.symlink_to(SETTINGS["pacenote.path"])
        code.page.get_by_role("button", name="Try Again").click()
        code.edit("a.py", "x =")
        code.reports('off (none). completion.model is "none". Ignoring chat.model, completion.model')
        code.reports("trust this workspace in the editor")
        code.run("Workspaces: Manage Workspace Trust")
        code.page.get_by_role("button", name="Trust", exact=True).first.click()
        code.reports("ready (scripted)")
        code.press("Escape")
        code.run("Welcome: Open Walkthrough")
        code.pick("Get Started with Pacenote")
        expect(code.page.locator(".gettingStartedContainer")).to_contain_text("Install the program", timeout=60_000)
        code.edit("b.py", "x =")
        code.type(" ")
        assert code.shows("1")
