"""Installs the server for an editor's client, into a virtual environment of its own. Needs only the standard library.

python3 clients/install.py SOURCE FOLDER

SOURCE is a wheel, or a checkout, which is then used in place. The client names FOLDER after what it installs, so that
an update gets a new one, and takes the file FOLDER/installed to mean that it is whole. Progress goes to standard
output. A failure exits with 1, and its cause and remedy are the last line of standard error.
"""

import os
import re
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

PROGRAMS = "Scripts" if os.name == "nt" else "bin"
LOCK_SECONDS = 3600
# pip and uv exit with the same code whatever went wrong, so their words have to tell.
CAUSES = {
    r"No space left|not enough space|disk is full|quota exceeded": (
        "The disk is full. Free about 500 MB for {folder}, then try again."
    ),
    r"Permission denied|Access is denied|Read-only file system": (
        "{folder} or the installer's cache cannot be written. Make them writable, then try again."
    ),
    r"ensurepip": "This Python cannot make a virtual environment. Install python3-venv or uv, then try again.",
    r"certificate": (
        "The package index's certificate is not trusted. Behind a proxy, name its certificate in SSL_CERT_FILE and "
        "PIP_CERT, then try again."
    ),
    r"Failed to (fetch|download)|error sending request|connection broken|ConnectionError|ProxyError|timed out": (
        "The package index cannot be reached. Check the network and HTTPS_PROXY, then try again."
    ),
    r"No matching distribution|No solution found|have a source distribution or wheel": (
        "A package that Pacenote needs has no build for this system or this Python. The log names it."
    ),
}


class InstallError(Exception):
    """Holds the output of the step that failed."""


def run(*command: str | Path) -> None:
    output = []
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace") as step:
        for line in step.stdout or ():
            output.append(line)
            print(line.strip(), flush=True)
    if step.returncode:
        raise InstallError("".join(output))


def works(folder: Path) -> bool:
    """An installation breaks when the Python that it was made with is removed."""
    try:
        run(folder / PROGRAMS / "pacenote", "--version")
    except (InstallError, OSError):
        return False
    return (folder / "installed").exists()


def install(source: Path, folder: Path) -> None:
    package = ["--editable", str(source)] if source.is_dir() else [str(source)]
    print("Making a virtual environment", flush=True)
    if uv := os.environ.get("UV") or shutil.which("uv"):
        run(sys.executable, "-m", "venv", "--without-pip", folder)
        run(uv, "pip", "install", "--python", folder, *package)
    else:
        run(sys.executable, "-m", "venv", folder)
        run(folder / PROGRAMS / "python", "-m", "pip", "install", "--no-input", "--retries=2", *package)
    run(folder / PROGRAMS / "pacenote", "--version")
    (folder / "command").mkdir()  # for a terminal's PATH, which must not gain this environment's Python
    for program in (folder / PROGRAMS).glob("pacenote*"):
        shutil.copy(program, folder / "command")
    (folder / "installed").touch()


def remove_old_versions(storage: Path) -> None:
    """The one before the newest stays, since an editor that has not been reloaded may still be running it."""
    markers = sorted(storage.glob("*/installed"), key=lambda marker: marker.stat().st_mtime_ns)
    for marker in markers[:-2]:
        marker.unlink()
    for folder in storage.iterdir():
        if (folder / "pyvenv.cfg").exists() and not (folder / "installed").exists():  # also what a kill has left
            shutil.rmtree(folder, ignore_errors=True)


def install_once(source: Path, folder: Path) -> None:
    folder.parent.mkdir(parents=True, exist_ok=True)
    os.chdir(folder.parent)  # away from any project, whose own settings could name another package index
    # After an update, every window starts this at once. SQLite's lock works on each system, and ends with a kill.
    with closing(sqlite3.connect("lock", timeout=LOCK_SECONDS)) as lock:
        print("Waiting for any other installation", flush=True)
        lock.execute("BEGIN EXCLUSIVE")
        if works(folder):
            return
        shutil.rmtree(folder, ignore_errors=True)
        try:
            install(source, folder)
        except BaseException:
            shutil.rmtree(folder, ignore_errors=True)
            raise
        remove_old_versions(folder.parent)


def explain(output: str, folder: Path) -> str:
    for pattern, message in CAUSES.items():
        if re.search(pattern, output, re.IGNORECASE):
            return message.format(folder=folder.parent)
    last = output.strip().rpartition("\n")[2].strip()
    return f"The installation failed ({last}). The log has the rest."


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    source, folder = (Path(name).absolute() for name in sys.argv[1:])
    try:
        install_once(source, folder)
    except (InstallError, OSError, sqlite3.Error) as error:
        sys.exit(explain(str(error), folder))
