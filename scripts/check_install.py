"""Installs Pacenote without extras into a clean environment, and uses it from outside the checkout.

python3 scripts/check_install.py                        # a wheel, built from this checkout
python3.13 scripts/check_install.py git+file:///a/clone  # anything that pip takes, on the Python that runs this
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

from run import ROOT, installer

# Those that need an extra, or Windows, must not be imported without it.
IMPORT_ALL = """import importlib, pkgutil, pacenote
for module in pkgutil.walk_packages(pacenote.__path__, "pacenote."):
    try:
        importlib.import_module(module.name)
    except ModuleNotFoundError as error:
        assert error.name.partition(".")[0] in ("scipy", "distributed", "mcp", "acp", "cosmic_ray"), error
    except AssertionError:
        assert module.name == "pacenote.job_object", module.name
print(pacenote.__path__[0])"""


def expect(condition: object, fault: str) -> None:
    if not condition:
        sys.exit(f"The installation is faulty: {fault}")


def data_files(folder: Path) -> set[Path]:
    files = (file for file in folder.rglob("*") if file.is_file() and file.suffix not in (".py", ".pyc"))
    return {file.relative_to(folder) for file in files}


def check(folder: Path, source: str | None) -> None:
    programs = folder / "environment" / ("Scripts" if os.name == "nt" else "bin")
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    environment["PACENOTE_CONFIG"] = str(folder / "config.toml")

    def run(program: str | Path, *arguments: str | Path, code: int = 0) -> str:
        command = [programs / program, *arguments]
        done = subprocess.run(command, cwd=folder / "project", env=environment, capture_output=True, encoding="utf-8")
        expect(done.returncode == code, f"{command} exited with {done.returncode}.\n{done.stdout}{done.stderr}")
        return done.stderr if code else done.stdout

    (folder / "project").mkdir()
    shutil.copy(ROOT / "examples/Sort.java", folder / "project")
    venv.create(programs.parent, with_pip=True, symlinks=os.name != "nt")
    if source is None:
        run("python", "-m", "pip", "wheel", "--no-deps", "--wheel-dir", folder, ROOT)
    run(*installer(programs), source or next(folder.glob("*.whl")))

    package = Path(run("python", "-c", IMPORT_ALL).strip())
    wanted = data_files(ROOT / "server/pacenote") | {"prompts" / name for name in data_files(ROOT / "prompts")}
    expect(package.resolve().is_relative_to(folder.resolve()), f"{package} was imported.")
    expect(wanted <= data_files(package), f"it lacks {wanted - data_files(package)}.")
    grammars = run("python", "-c", "from pacenote.health import grammars; print(grammars())")
    expect(grammars.startswith("ok "), grammars)
    expect("scipy" in run("pacenote", "experiment", "plan", code=2), "a missing extra is not named.")
    run("pacenote", "init", "--name", "tiny")
    answer = json.loads(run("pacenote", "complete", "Sort.java:2", "--json"))
    expect(answer["source"] == "model" and "for (" in answer["suggestion"], f"tiny gave {answer}.")
    print(f"On Python {sys.version.split()[0]}, tiny wrote:{answer['suggestion']}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="pacenote é ") as scratch:
        check(Path(scratch), sys.argv[1] if sys.argv[1:] else None)
