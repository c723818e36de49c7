"""Guesses from a project's files how it is built and tested."""

from contextlib import suppress
from pathlib import Path

from pacenote.errors import ActionError
from pacenote.workspace import disk

# A file, what it must hold, and the command that it suggests.
USUAL = {
    "build": (
        ("Makefile", "\nbuild:", "make build"),
        ("package.json", '"build"', "npm run build"),
        ("Cargo.toml", "", "cargo build"),
        ("go.mod", "", "go build ./..."),
        ("pom.xml", "", "mvn --offline compile"),
        ("gradlew", "", "./gradlew --offline assemble"),
    ),
    "test": (
        ("Makefile", "\ntest:", "make test"),
        ("makefile", "\ntest:", "make test"),
        ("package.json", '"test"', "npm test"),
        ("Cargo.toml", "", "cargo test"),
        ("go.mod", "", "go test ./..."),
        ("pom.xml", "", "mvn --offline test"),
        ("gradlew", "", "./gradlew --offline test"),
        ("pyproject.toml", "pytest", "pytest"),
        ("pytest.ini", "", "pytest"),
    ),
}


def likely(root: Path) -> dict[str, str]:
    """A command for each purpose that has one."""
    found: dict[str, str] = {}
    for purpose, signs in USUAL.items():
        for name, mark, command in signs:
            if purpose not in found and _holds(root, name, mark):
                found[purpose] = command
    return found


def _holds(root: Path, name: str, mark: str) -> bool:
    with suppress(ActionError):
        if stored := disk.read(root, root / name):
            return mark in "\n" + stored.content.decode("utf-8-sig", "replace")
    return False
