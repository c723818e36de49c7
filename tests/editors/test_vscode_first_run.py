"""What a new user meets in a real VS Code: no program yet, the walkthrough, and Workspace Trust."""

import os
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

from playwright.sync_api import expect

from pacenote import __version__
from support.programs import PACENOTE, eventually, free_port, require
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
        code.reports("Correct pacenote.path")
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
        expect(code.page.locator(".gettingStartedContainer")).to_contain_text("Install the server", timeout=60_000)
        code.edit("b.py", "x =")
        code.type(" ")
        assert code.shows("1")


def test_one_click_installs_the_server_and_an_update_needs_none(tmp_path):
    programs, index = tmp_path / "bin", tmp_path / "home/config/uv/uv.toml"
    programs.mkdir()
    for program in Path("/usr/bin").glob("*"):
        if not program.name.startswith(("python", "pacenote", "uv")):
            (programs / program.name).symlink_to(program)
    (programs / "node").unlink(missing_ok=True)
    (programs / "node").symlink_to(Path(require("code-server")).with_name("node"))
    preferences = {key: value for key, value in SETTINGS.items() if key != "pacenote.path"}
    with ScriptedModel() as model, launch(tmp_path, preferences, PATH=str(programs), PYTHONPATH="") as code:

        def click(button, beside):
            code.page.locator(".notification-toast", has_text=beside).get_by_role(
                "button", name=button, exact=True
            ).click()

        model.says("1")
        code.settings.write_text(model.settings())
        click("Install", "needs to install its server")
        code.reports("needs Python 3.11 or later, and none is on PATH. Install Python or uv")

        (programs / "python3").symlink_to(Path(sys.executable).resolve())
        (programs / "uv").symlink_to(require("uv"))
        index.parent.mkdir(parents=True)
        index.write_text(f'index-url = "http://127.0.0.1:{free_port()}"')
        click("Try Again", "none is on PATH")
        code.reports("The package index cannot be reached. Check the network")

        index.unlink()
        click("Try Again", "cannot be reached")
        expect(code.page.locator(".notification-toast", has_text="Installing Pacenote's server:")).to_be_visible()
        code.reports("ready")
        code.edit("a.py", "x =")
        code.type(" ")
        code.shows("1")

        [installed] = tmp_path.glob("data/User/globalStorage/pacenote.pacenote/servers/*/installed")
        [wheel] = tmp_path.glob("extensions/pacenote.*/server/*.whl")
        with ZipFile(wheel, "a") as archive:
            archive.comment = b"Another build"
        code.menu("Restart the server")
        code.reports("Updating Pacenote's server")
        code.reports("ready (scripted)")
        assert len(list(installed.parents[1].glob("*/installed"))) == 2
        code.press("Backspace", " ")
        assert code.shows("1")

        code.run("Terminal: Create New Terminal")
        code.page.locator(".terminal-wrapper.active .xterm.focus").wait_for()
        code.type("pacenote --version > version\n")
        assert eventually(lambda: [file for file in code.project.glob("version") if __version__ in file.read_text()])
