"""The plugin installs its own server."""

import os
import shutil
import sys

import pytest

from support.programs import PACENOTE, ROOT, eventually, free_port, require

# In place of clients/install.py: it waits to be let go, then makes a folder that leads to the tests' own server.
QUICK_INSTALLER = f"""
import pathlib, sys, time
source, folder = map(pathlib.Path, sys.argv[1:])
print("Fetching things", flush=True)
while not (source / "go").exists():
    time.sleep(0.02)
(folder / "bin").mkdir(parents=True)
(folder / "bin/python").symlink_to(sys.executable)
(folder / "bin/pacenote").write_text('#!/bin/sh\\nexec {" ".join(PACENOTE)} "$@"')
(folder / "bin/pacenote").chmod(0o755)
(folder / "installed").write_text(str(pathlib.Path.cwd()))
"""


def write_program(path, script):
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)


@pytest.fixture
def programs(tmp_path):
    """All that is on the editor's PATH."""
    folder = tmp_path / "programs"
    folder.mkdir()
    return folder


@pytest.fixture
def launch(start, programs):
    def launch(checkout=ROOT, path=programs):
        nvim = start(f"CMD = nil vim.env.PATH = [[{path}]]", plugin=checkout / "clients/nvim")
        nvim.api.ui_attach(120, 24)
        return nvim

    return launch


@pytest.fixture
def checkout(tmp_path):
    folder = tmp_path / "a checkout"
    shutil.copytree(ROOT / "clients/nvim", folder / "clients/nvim")
    (folder / "clients/install.py").write_text(QUICK_INSTALLER)
    (folder / "pyproject.toml").write_text("one")
    return folder


def message(nvim):
    return nvim.api.exec_lua("return require('pacenote').status().message")


def health(nvim):
    return nvim.api.exec_lua("""local lines = {}
        vim.health = setmetatable({}, { __index = function() return function(text) table.insert(lines, text) end end })
        vim.system = function() return { wait = function() end } end -- the doctor has a test of its own
        require('pacenote.health').check()
        return table.concat(lines, ' ')""")


def test_from_the_offer_through_two_failures_to_ghost_text(model, launch, programs):
    model.says("1")
    uv, nvim = require("uv"), launch()
    nvim.edit("a.py", "")
    nvim.press("iyn")
    nvim.displays("Run :Pacenote install")
    nvim.press("y = ")
    assert nvim.holds("yny = ")

    nvim.api.command("Pacenote install")
    nvim.displays("There is no Python 3.11 or later")

    (programs / "python3").symlink_to(sys.executable)
    (programs / "uv").symlink_to(uv)
    closed = {"UV_DEFAULT_INDEX": f"http://127.0.0.1:{free_port()}", "UV_HTTP_RETRIES": "0", "UV_NO_CACHE": "1"}
    for name, value in closed.items():
        nvim.api.funcs.setenv(name, value)
    nvim.api.command("Pacenote install")
    nvim.displays("The package index cannot be reached")
    nvim.press("<Esc>:Pacenote install log<CR>")
    eventually(lambda: closed["UV_DEFAULT_INDEX"] in "".join(nvim.api.current.buffer[:]))

    for name in closed:
        nvim.api.funcs.setenv(name, os.environ.get(name))
    nvim.press("q:Pacenote install<CR>A")
    nvim.reaches("installing")
    eventually(lambda: nvim.state() != "installing", 240)
    assert nvim.state() != "error", message(nvim)
    nvim.shows("1")
    assert "/bin/pacenote, installed by the plugin" in health(nvim)


def test_the_offer_comes_once_and_an_update_needs_none(model, launch, programs, checkout, project):
    model.says("1")
    write_program(programs / "python3", "echo Python 3.9.6")
    (programs / "python3.12").symlink_to(sys.executable)
    nvim = launch(checkout)
    nvim.displays("Run :Pacenote install")
    nvim.api.command("fclose")
    nvim.edit("a.py", "x = \n")
    nvim.press("A")
    nvim.displays("-- INSERT --")
    assert "Pacenote" not in nvim.screen()
    nvim.api.command("Pacenote install")
    nvim.displays("Fetching things")
    (checkout / "go").touch()
    nvim.shows("1")

    (checkout / "pyproject.toml").write_text("two")
    nvim = launch(checkout)
    nvim.reaches("ready")
    folders = [marker.read_text() for marker in project.parent.glob("home/data/nvim/pacenote/*/installed")]
    assert folders == [str(project.parent / "home/data/nvim/pacenote")] * 2


def test_with_no_python_uv_is_asked_for_one(launch, programs, checkout):
    write_program(programs / "uv", 'echo "error: cannot download for $*" >&2; exit 2')
    nvim = launch(checkout)
    nvim.api.command("Pacenote install")
    eventually(lambda: "uv could not get one" in message(nvim), state=lambda: message(nvim))
    nvim.api.command("Pacenote install log")
    assert "for run --no-project --python >=3.11 " in "".join(nvim.api.current.buffer[:])


def test_a_data_folder_that_cannot_be_made(launch, checkout, tmp_path):
    (tmp_path / "home/data/nvim").mkdir(parents=True)
    (tmp_path / "home/data/nvim/pacenote").touch()
    nvim = launch(checkout)
    nvim.api.command("Pacenote install")
    assert message(nvim).startswith("Cannot create directory")


def test_a_program_on_path_wins_but_never_one_in_the_project(model, launch, programs, project):
    write_program(project / "pacenote", "echo > ran")
    write_program(programs / "pacenote", f'exec {" ".join(PACENOTE)} "$@"')
    nvim = launch(path=f".::{programs}")  # as Windows always searches
    nvim.reaches("ready")
    nvim.api.command("Pacenote install")
    assert "nothing to install" in nvim.api.command_output("messages")
    assert f"{programs}/pacenote, found on PATH" in health(nvim)
    assert not (project / "ran").exists()
