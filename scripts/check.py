"""Checks an ordinary change in a minute or two: the linters, and the tests of the parts that it touches.

python3 scripts/run.py python scripts/check.py [BASE]

The change is all that differs from BASE, by default from where this branch left main. Tests that need a real model or
a browser are left to `.ci/run`.
"""

import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
LINTERS = (["ruff", "check"], ["ruff", "format", "--check"], ["lint-imports"], ["mypy"])
# Beyond these, a package's tests are in the folder of its name.
TESTS = {
    "server/pacenote/cli": ["tests/test_cli.py", "tests/test_init.py", "tests/agent/test_terminal.py"],
    "server/pacenote/children.py": ["tests/test_children.py"],
    "server/pacenote/programs.py": ["tests/test_programs.py"],
    "server/pacenote/config": ["tests/test_settings.py", "tests/workspace/test_exclusions.py"],
    "server/pacenote/health.py": ["tests/test_doctor.py"],
    "server/pacenote/usage": ["tests/test_usage.py"],
    "server/pacenote/inert.py": ["tests/test_inert.py"],
    "server/pacenote/status.py": ["tests/test_status.py"],
    "clients/install.py": ["tests/test_installer.py"],
    "clients/nvim": ["tests/editors/test_neovim.py", "tests/editors/test_neovim_controls.py"],
    "docs/protocol.md": ["tests/lsp/test_documented.py"],
}
ALWAYS = ["tests/test_manual.py"]


def git(*arguments: str) -> list[str]:
    return subprocess.check_output(["git", *arguments], cwd=ROOT, text=True).splitlines()


def tests_for(name: str) -> list[str]:
    path = Path(name)
    if path.parts[0] == "tests":
        return [name if path.name.startswith("test_") or len(path.parts) == 2 else str(path.parent)]
    package = Path(name.removeprefix("server/pacenote/").removeprefix("prompts/")).parts[0]
    return [f"tests/{package}", *(each for start, own in TESTS.items() if path.is_relative_to(start) for each in own)]


def main(base: str) -> int:
    changed = git("diff", "--name-only", "--merge-base", base) + git("ls-files", "--others", "--exclude-standard")
    tests = sorted({*ALWAYS, *(each for name in changed for each in tests_for(name) if (ROOT / each).exists())})
    commands = [*LINTERS, ["pytest", "-q", "-n", "auto", "-m", "not alone", *tests]]
    if any(name.startswith("clients/vscode/") for name in changed):
        commands.insert(0, ["npm", "run", "--prefix", "clients/vscode", "check"])
    for command in commands:
        print("$", *command, flush=True)
        if subprocess.call(command, cwd=ROOT):
            return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1] if sys.argv[1:] else "main"))
