"""Runs this checkout on Windows' Python under Wine, which it first sets up if need be. Wine is not Windows.

python3 scripts/wine.py                            # the server's tests, with a whole LSP session
python3 scripts/wine.py -m pytest tests/workspace  # any other arguments go to python.exe

Needs Debian on x86-64, micromamba and uv, and root if Wine is missing. Everything else is kept in PACENOTE_WINE.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
HOME = Path(os.environ.get("PACENOTE_WINE") or Path.home() / ".cache/pacenote-wine")
PYTHON, TOOLS, PREFIX = HOME / "python", HOME / "tools", HOME / "prefix"
PACKAGES = PYTHON / "Lib/site-packages"
LONGEST_TIMEOUT = 2**31 // 1000  # seconds, for a socket on Windows
LINKER = "x86_64-w64-mingw32-ld"
# Microsoft's own runtimes come with conda-forge's Python. Wine's lack functions that NumPy and the engine call.
OVERRIDES = "ucrtbase,msvcp140,vcruntime140,vcruntime140_1,vcomp140=n,b;mscoree,mshtml,winedbg.exe="
# Wheels built with Rust import this library, which Wine 8 lacks, for one function that it has under another name.
FORWARDER = "LIBRARY bcryptprimitives.dll\nEXPORTS\nProcessPrng = advapi32.SystemFunction036\n"


def run(*command: str | Path) -> None:
    subprocess.run(command, check=True, env=environment(), stdout=sys.stderr)


def as_windows(path: Path) -> str:
    return "Z:" + str(path).replace("/", "\\")


def environment() -> dict[str, str]:
    programs = (PYTHON, PYTHON / "Library/bin", TOOLS / "Library/usr/bin")
    timeouts = {name: int(value) for name, value in os.environ.items() if re.fullmatch(r"HF_HUB_\w+_TIMEOUT", name)}
    return {
        **os.environ,
        **{name: str(min(seconds, LONGEST_TIMEOUT)) for name, seconds in timeouts.items()},
        "WINEPREFIX": str(PREFIX),
        "WINEDEBUG": "-all",
        "WINEDLLOVERRIDES": OVERRIDES,
        "WINEPATH": ";".join(map(as_windows, programs)),
        "LC_ALL": "C.UTF-8",  # how Wine spells file names on the disk
        "CONDA_OVERRIDE_WIN": "10",
    }


def install_wine() -> None:
    if not (shutil.which("wine") and shutil.which(LINKER)):
        run("apt-get", "update", "-qq")
        run("apt-get", "install", "-y", "--no-install-recommends", "wine", "wine64", "binutils-mingw-w64-x86-64")
    if not PREFIX.exists():
        run("wine", "winecfg", "-v", "win10")


def install_programs(folder: Path, *packages: str) -> None:
    if not folder.exists():
        options = ("--yes", "--quiet", "--platform", "win-64", "--channel", "conda-forge")
        run("micromamba", "create", *options, "--prefix", folder, *packages)


def install_packages() -> None:
    stamp, project = PYTHON / "installed", ROOT / "pyproject.toml"
    if stamp.exists() and stamp.read_bytes() == project.read_bytes():
        return
    target = ("--target", PACKAGES, "--python-platform", "windows", "--python-version", "3.11")
    run("uv", "pip", "install", "--quiet", *target, "--editable", f"{ROOT}[dev]")
    with tempfile.TemporaryDirectory() as scratch:
        (definition := Path(scratch, "forwarder.def")).write_text(FORWARDER)
        run(LINKER, "--shared", "--entry=0", definition, "-o", PYTHON / "bcryptprimitives.dll")
    stamp.write_bytes(project.read_bytes())


def python(*arguments: str) -> int:
    """Wine makes a Windows handle of a pipe, but not of every kind of file or terminal, so the output is relayed."""
    env = environment() | {"PYTHONPATH": as_windows(ROOT / "server"), "PYTHONUNBUFFERED": "1"}
    pipe, command = subprocess.PIPE, ["wine", str(PYTHON / "python.exe"), *arguments]
    with subprocess.Popen(command, cwd=ROOT, env=env, stdin=pipe, stdout=pipe, stderr=subprocess.STDOUT) as process:
        assert process.stdin and process.stdout
        process.stdin.close()
        while chunk := os.read(process.stdout.fileno(), 4096):
            sys.stdout.buffer.write(chunk)
            sys.stdout.flush()
    return process.returncode


def main(arguments: list[str]) -> int:
    HOME.mkdir(parents=True, exist_ok=True)
    install_wine()
    install_programs(PYTHON, "python=3.11")
    install_programs(TOOLS, "m2-bash")
    install_packages()
    return python(*(arguments or ["-m", "pytest"]))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
