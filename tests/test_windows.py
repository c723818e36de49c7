"""What only Windows could get wrong. `scripts/wine.py` runs these on Linux."""

import ctypes
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from pacenote import programs
from pacenote.agent import commands
from pacenote.config.schema import PrivacySettings
from pacenote.errors import ActionError
from pacenote.lsp.uris import path_of
from pacenote.workspace import disk, git, windows_names
from pacenote.workspace.paths import ExcludedError
from pacenote.workspace.workspace import Workspace
from support.agent import write
from support.programs import IS_WINDOWS, IS_WINE

pytestmark = pytest.mark.skipif(not IS_WINDOWS, reason="needs Windows")
AT_A_CONSOLE = r"""import asyncio, ctypes, msvcrt, os, struct
os.dup2(os.open("CONIN$", os.O_RDWR), 0)
from pacenote.cli.output import has_keyboard
from pacenote.cli.terminal import Terminal

def press(keys):
    events = b"".join(struct.pack("HiHHHHI", 1, 1, 1, 13 * (key == "\r"), 0, ord(key), 0) for key in keys)
    console = ctypes.c_void_p(msvcrt.get_osfhandle(0))
    assert ctypes.windll.kernel32.WriteConsoleInputW(console, events, len(keys), ctypes.byref(ctypes.c_ulong()))

async def main():
    press("y\r")
    reading = asyncio.create_task(Terminal().read("Allow it?"))
    await asyncio.sleep(0)
    press("café\r")
    print(has_keyboard(), ascii(await reading))
asyncio.run(main())"""


def short(path):
    name = ctypes.create_unicode_buffer(1000)
    assert ctypes.windll.kernel32.GetShortPathNameW(str(path), name, len(name))
    return Path(name.value).name


def test_a_program_in_the_repository_is_never_run(project, monkeypatch):
    shutil.copy(Path(os.environ["SYSTEMROOT"], "System32/hostname.exe"), project / "git.exe")
    write(project, {"bash.exe": "", "npx.cmd": "", "tools/serve.cmd": ""})
    monkeypatch.chdir(project)
    monkeypatch.setenv("PATH", ".;;tools")
    with pytest.raises(git.GitError, match="not on PATH"):
        git.run(project, "status")
    assert programs.find("npx") is programs.find("serve", project) is programs.find_bash() is None
    assert programs.find("tools/serve", project) == str(project / "tools/serve.cmd")


def test_bash_is_gits_and_never_wsls(tmp_path, monkeypatch):
    wsl = ("Windows/System32", "Microsoft/WindowsApps")
    write(tmp_path, {f"{folder}/bash.exe": "" for folder in (*wsl, "Git/bin", "msys")} | {"Git/cmd/git.exe": ""})
    monkeypatch.setenv("SYSTEMROOT", str(tmp_path / "WINDOWS"))
    for more, expected in [((), None), (("msys",), "msys"), (("msys", "Git/cmd"), "Git/bin")]:
        monkeypatch.setenv("PATH", ";".join(str(tmp_path / folder) for folder in (*wsl, *more)))
        assert programs.find_bash() == (expected and str(tmp_path / expected / "bash.exe"))


def test_every_spelling_of_a_uri_is_one_path():
    workspace = Workspace([path_of("file:///C:/My%20Code")])
    for start in (
        "file:///c%3A/my%20code",
        "file:///c%3a/My%20Code",
        "file:///c:/MY CODE",
        "file://localhost/C:/My Code",
    ):
        assert path_of(f"{start}/a.py") == Path(r"C:\My Code\a.py")
        assert workspace.root_of(path_of(f"{start}/a.py")) == Path(r"C:\My Code")


def test_no_spelling_reaches_an_excluded_file(agent, project):
    write(
        project, {"server.pem": "", "app.secrets": "", "private notes/a.txt": "", ".pacenoteignore": "/private notes/"}
    )
    names = ["SERVER.PEM", "server.pem.", "server.pem ", "server.pem::$DATA", "server.pem:other", "new.pem.", ".ENV"]
    names += [".env.", ".env::$DATA", short(project / "app.secrets"), short(project / "private notes") + "\\a.txt"]
    names += ["Private Notes.\\a.txt", "private notes::$INDEX_ALLOCATION/a.txt", "private notes./new.txt"]
    for name in names:
        with pytest.raises(ExcludedError):
            agent.files.resolve(name)
        assert agent.files.exclusions.reason(project / name, project, PrivacySettings()), name


def test_no_spelling_writes_a_protected_file(agent, project):
    write(project, {".pacenote.toml": "", ".vscode/tasks.json": ""})
    names = [".GIT\\hooks\\x", ".git.\\x", ".git::$INDEX_ALLOCATION/x", ".pacenote.toml::$DATA", ".GITIGNORE. "]
    for name in (*names, short(project / ".pacenote.toml"), short(project / ".vscode") + "/new.json"):
        with pytest.raises(ActionError, match="protected"):
            agent.files.resolve(name, writing=True)


def test_devices_streams_and_other_drives_are_refused(agent, project):
    for name in ("NUL", "src/nul", "CON", "a.py:hidden", "Q:a.py", "\\a.py", "..\\a.py"):
        with pytest.raises(ActionError):
            agent.files.resolve(name, writing=True)
    assert commands.stays_inside(["tests/a.py::test_b", "./..."], agent.files)


def test_a_write_waits_for_a_reader_but_not_for_ever(project, monkeypatch):
    write(project, {"a.py": "old"})
    with (project / "a.py").open() as reader:
        with pytest.raises(ActionError, match=r"write a\.py"):
            disk.write(project, project / "a.py", disk.Stored(b"new"))
        assert reader.read() == "old" and not list(project.glob(".pacenote-*"))
        monkeypatch.setattr("time.sleep", lambda _: reader.close())
        disk.write(project, project / "a.py", disk.Stored(b"new"))
    assert (project / "a.py").read_text() == "new"


def test_a_share_is_told_by_its_name_alone():
    share = Path("//host/share/project")
    assert windows_names.is_device_or_remote(share / "a.py", Path("C:/project"))
    assert not windows_names.is_device_or_remote(share / "a.py", share)


@pytest.mark.skipif(IS_WINE, reason="Wine 8 has no junctions")
def test_a_junction_is_not_listed(agent, project, tmp_path):
    write(tmp_path, {"outside/a.py": "", "project/b.py": ""})
    subprocess.run(["cmd", "/c", "mklink", "/J", project / "link", tmp_path / "outside"], check=True)
    assert agent.files.listed() == [project / "b.py"]


def test_a_console_drops_stray_keys_and_reads_any_letter():
    command, own_console = [sys.executable, "-c", AT_A_CONSOLE], subprocess.CREATE_NO_WINDOW
    said = subprocess.check_output(command, stdin=subprocess.DEVNULL, creationflags=own_console, text=True)
    assert said == "True 'caf\\xe9'\n"
