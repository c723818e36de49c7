"""Runs a command in this checkout's virtual environment, which it first sets up if need be.

python3 scripts/run.py pacenote complete examples/Sort.java:10
python3 scripts/run.py pytest
"""

import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
ENVIRONMENT = ROOT / ".venv"
PROGRAMS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")


def installer(programs: Path) -> list[str | Path]:
    """The command that installs into an environment. uv, for those who have it, is several times quicker than pip."""
    if uv := shutil.which("uv"):
        return [uv, "pip", "install", "--python", programs.parent]
    return [programs / "python", "-m", "pip", "install"]


def install(extras: str) -> None:
    stamp, project = ENVIRONMENT / f"installed{extras}", (ROOT / "pyproject.toml").read_bytes()
    if stamp.exists() and stamp.read_bytes() == project:
        return
    print(f"Installing Pacenote{extras} into {ENVIRONMENT}, once.", file=sys.stderr)
    if not ENVIRONMENT.exists():
        venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
    if subprocess.call([*installer(PROGRAMS), "--quiet", "--editable", f".{extras}"], cwd=ROOT, stdout=sys.stderr):
        sys.exit(f"The installation failed. Delete {ENVIRONMENT} to start afresh.")
    stamp.write_bytes(project)


def main(command: list[str]) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036 - this script is what an older Python meets first
        sys.exit("Pacenote needs Python 3.11 or later.")
    if not command:
        sys.exit(__doc__)
    install("" if command[0] == "pacenote" else "[dev]")
    os.environ["PATH"] = f"{PROGRAMS}{os.pathsep}{os.environ['PATH']}"
    program = shutil.which(command[0]) or sys.exit(f"There is no program named {command[0]}.")
    return subprocess.call([program, *command[1:]])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
