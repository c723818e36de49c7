"""The installer that the editors' clients share. Their own tests show it succeeding with the real package."""

import os
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

import pytest

from support.programs import ROOT, free_port, require

INSTALL = [sys.executable, "-I", ROOT / "clients/install.py"]


def wheel_in(folder, needs="", padding=0):
    """A stand-in for the server's wheel, which installs in a moment."""
    info, file = "pacenote-1.dist-info", folder / "pacenote-1-py3-none-any.whl"
    contents = {
        "pacenote.py": "def main(): print(1)\n" + "#" * padding,
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: pacenote\nVersion: 1\n{needs and f'Requires-Dist: {needs}'}",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/entry_points.txt": "[console_scripts]\npacenote = pacenote:main\n",
        f"{info}/RECORD": "",
    }
    with ZipFile(file, "w") as archive:
        for name, text in contents.items():
            archive.writestr(name, text)
    return file


def install(wheel, folder, inside=()):
    return subprocess.run([*inside, *INSTALL, wheel, folder], capture_output=True, text=True)


@pytest.fixture(autouse=True)
def with_uv(monkeypatch, tmp_path):
    monkeypatch.setenv("UV", require("uv"))
    monkeypatch.setenv("UV_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("UV_HTTP_RETRIES", "0")
    monkeypatch.delenv("PYTHONPATH", raising=False)


@pytest.mark.parametrize("installer", ["uv", "pip"])
def test_no_network_is_named_and_leaves_nothing(installer, tmp_path, monkeypatch):
    if installer == "pip":
        monkeypatch.delenv("UV")
        monkeypatch.setenv("PATH", str(tmp_path))
        monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    for name in ("UV_DEFAULT_INDEX", "PIP_INDEX_URL"):
        monkeypatch.setenv(name, f"http://127.0.0.1:{free_port()}")
    done = install(wheel_in(tmp_path, needs="six"), folder := tmp_path / "servers/a")
    assert done.returncode == 1 and done.stderr.startswith("The package index cannot be reached."), done.stdout
    assert not folder.exists()


def test_a_full_disk_is_named(tmp_path):
    small = [require("bwrap"), "--dev-bind", "/", "/", "--size", "500000", "--tmpfs", tmp_path / "servers"]
    done = install(wheel_in(tmp_path, padding=10**6), tmp_path / "servers/a", inside=small)
    assert done.stderr.startswith(f"The disk is full. Free about 500 MB for {tmp_path / 'servers'}"), done.stdout


def test_windows_that_start_together_install_once(tmp_path):
    command = [*INSTALL, wheel_in(tmp_path), tmp_path / "my é servers/a"]
    started = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(3)]
    outputs = [each.communicate()[0] for each in started]
    assert [each.returncode for each in started] == [0, 0, 0]
    assert sum("Making a virtual environment" in output for output in outputs) == 1


def test_a_broken_installation_is_made_again_and_two_versions_are_kept(tmp_path):
    wheel, servers = wheel_in(tmp_path), tmp_path / "servers"
    (servers / "killed").mkdir(parents=True)
    (servers / "killed/pyvenv.cfg").touch()
    for name in "abc":
        assert install(wheel, servers / name).returncode == 0
    assert sorted(each.name for each in servers.iterdir() if each.is_dir()) == ["b", "c"]
    (python := Path(servers, "c/bin/python")).unlink()
    assert install(wheel, servers / "c").returncode == 0 and python.exists()
