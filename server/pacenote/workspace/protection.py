"""Files that decide what is hidden or what gets run. A model may read them, but not write them by itself."""

import os
import unicodedata
from pathlib import Path

import platformdirs

from pacenote import programs
from pacenote.config import REPOSITORY_FILE
from pacenote.config.layers import user_file
from pacenote.workspace import git
from pacenote.workspace.exclusions import IGNORE_FILE

GIT_IGNORE = ".gitignore"
RULE_FILES = (".git", IGNORE_FILE, REPOSITORY_FILE)  # a folder that has one may exclude more than the one above
NAMES = frozenset(
    {
        *(".git", ".gitattributes", ".gitmodules", ".husky", ".githooks", ".pre-commit-config.yaml", "lefthook.yml"),
        *(GIT_IGNORE, ".ignore", ".rgignore", ".hgignore", ".dockerignore", IGNORE_FILE, REPOSITORY_FILE),
        *(".vscode", ".devcontainer", ".idea", ".helix", ".zed", ".editorconfig", ".dir-locals.el", ".envrc"),
        *(".nvim.lua", ".nvimrc", ".vimrc", ".exrc", ".lazy.lua", ".neoconf.json", ".vim"),
    }
)


def is_protected_name(name: str) -> bool:
    """Whether it is protected in any spelling: disks may ignore case, or a closing dot, space or stream name."""
    name = unicodedata.normalize("NFKC", name).lower().partition(":")[0].rstrip(". ")
    return name in NAMES or name == "git~1" or name.endswith(".code-workspace")


def protected_elsewhere(root: Path) -> list[Path]:
    """What is in the workspace under another name: the user's settings, Pacenote's records, hooks, links' targets."""
    settings, hooks = user_file(), git.own_path(root, "hooks")
    known = [settings, settings.parent / "prompts", platformdirs.user_state_path("pacenote"), *filter(None, [hooks])]
    links = [root / name for name in NAMES if (root / name).is_symlink()]
    # Pacenote takes git and the sandbox's own programs from there, and runs them outside the sandbox.
    known += map(Path, filter(None, programs.system_path().split(os.pathsep)))
    targets = (Path(os.path.realpath(path)) for path in (*known, *links))
    return [target for target in targets if target.is_relative_to(root) and target != root]
