"""The environment variables and the toolchain folders that a command is given."""

import os
import re
import shutil
import sys
from collections.abc import Collection, Iterable
from pathlib import Path

from pacenote import programs
from pacenote.agent.sandbox.survey import outermost
from pacenote.config.schema import Settings

HARMLESS = re.compile(
    r"""HOME|USER|LOGNAME|LANG|LANGUAGE|LC_\w+|TZ|CC|CXX|VIRTUAL_ENV|CONDA_PREFIX|PYTHONPATH|PYENV_(?:ROOT|VERSION)
      | JAVA_HOME|CLASSPATH|GOPATH|GOROOT|GOMODCACHE|CARGO_HOME|RUSTUP_HOME|NVM_DIR|NODE_PATH|GEM_(?:HOME|PATH)
      | DOTNET_ROOT|(?:LD_LIBRARY|PKG_CONFIG)_PATH|TMPDIR|TEMP|TMP
      | SYSTEMROOT|COMSPEC|PATHEXT|USERPROFILE|(?:LOCAL)?APPDATA|SYSTEMDRIVE|WINDIR|USERNAME|HOMEDRIVE|HOMEPATH
      | PROGRAM(?:DATA|FILES|FILES\(X86\)|W6432)|PROCESSOR_ARCHITECTURE|NUMBER_OF_PROCESSORS""",
    re.VERBOSE,
)
SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASS|CREDENTIAL", re.IGNORECASE)
USUAL_KEYS = ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "MISTRAL_API_KEY")
SHORTEST_SECRET = 8
# Nobody is there to page, to edit a message or to type a password.
UNATTENDED = {
    **{"TERM": "dumb", "NO_COLOR": "1", "PAGER": "cat", "GIT_PAGER": "cat", "GIT_EDITOR": "false"},
    **{"GIT_TERMINAL_PROMPT": "0", "GH_PROMPT_DISABLED": "1", "PYTHONUNBUFFERED": "1"},
}

RUNS_THE_PROJECT = re.compile(r"python[\d.]*|pytest|tox|nox|coverage|make")
BUILT_IN = ("cd", "export", "set", "source", ".", ":", "exit", "unset", "for", "done", "fi")  # so on no PATH

SYSTEM = "/usr /bin /sbin /lib /lib32 /lib64 /etc /opt /sys /nix /gnu /snap /run/current-system /home/linuxbrew"
SYSTEM_SECRETS = "/etc/shadow /etc/shadow- /etc/gshadow /etc/gshadow- /etc/ssh /etc/ssl/private /etc/environment"
# Not .cargo, .m2 or .gradle themselves, which hold credentials too.
IN_HOME = """.pyenv .nvm .volta .rbenv .sdkman/candidates .asdf .rustup .cargo/bin .cargo/registry .cargo/git
    go/pkg/mod .m2/repository .gradle/caches .gradle/wrapper .nuget/packages .local/share/uv/python
    .local/share/uv/tools .local/share/pipx/venvs .local/share/mise/installs .local/share/fnm"""
BESIDE_PROGRAMS = ("lib", "lib64", "libexec", "include", "conf", "pyvenv.cfg")
TOOLCHAIN_VARIABLES = ("JAVA_HOME", "GOROOT", "GOMODCACHE", "RUSTUP_HOME", "PYENV_ROOT", "VIRTUAL_ENV", "CONDA_PREFIX")


def keyless() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if HARMLESS.fullmatch(name)} | _always()


def approved(settings: Settings) -> dict[str, str]:
    """Returns the user's own variables, which git and gh need, without the keys of models."""
    keys = _key_variables(settings)
    return {name: value for name, value in os.environ.items() if name not in keys} | _always()


def virtual_environment(root: Path) -> Path | None:
    """The project's own, unless the user has activated another."""
    found = next((root / name for name in (".venv", "venv") if os.path.lexists(root / name / "pyvenv.cfg")), None)
    return found if os.environ.get("VIRTUAL_ENV", str(found)) == str(found) else None


def activated(env: dict[str, str], root: Path, names: Collection[str] | None = None) -> dict[str, str]:
    """`env` with the project's virtual environment.

    Outside the sandbox, give the `names` of the command's programs. A model can write to that environment, so there it
    is used only for one that runs the project's code anyway, or that is nowhere else.
    """
    if (folder := virtual_environment(root)) is None:
        return env
    scripts = folder / ("Scripts" if sys.platform == "win32" else "bin")
    only_there = (name for name in names or () if not programs.find(name) and shutil.which(name, path=scripts))
    is_meant = any(map(RUNS_THE_PROJECT.fullmatch, names or ())) or any(each not in BUILT_IN for each in only_there)
    if names is not None and not (is_meant and {"git", "gh"}.isdisjoint(names)):
        return env
    return env | {"VIRTUAL_ENV": str(folder), "PATH": f"{scripts}{os.pathsep}{env['PATH']}"}


def secret_values(settings: Settings) -> list[str]:
    keys = _key_variables(settings)
    values = (value.strip() for name, value in os.environ.items() if name in keys or SECRET_NAME.search(name))
    return [value for value in values if len(value) >= SHORTEST_SECRET and not os.path.lexists(value)]


def toolchains(root: Path, more: Iterable[str]) -> list[Path]:
    """Finds toolchain folders outside the system's, but never one that holds the home folder or the workspace."""
    home, found = Path.home(), [Path(folder).expanduser() for folder in more]
    found += [home / name for name in IN_HOME.split()]
    found += [Path(os.environ[name]) for name in TOOLCHAIN_VARIABLES if name in os.environ]
    for folder in map(Path, programs.path_folders()):
        found += [folder, *(folder.parent / name for name in BESIDE_PROGRAMS if folder.name == "bin")]
    there = [path for path in found if path.is_absolute() and os.path.exists(path)]  # noqa: PTH110 - never raises
    # One within another may be a link, which cannot be mounted on; its target is mounted instead.
    both = dict.fromkeys(each for path in there for each in (path, path.resolve()))
    return outermost([path for path in both if _is_apart(path, root, home)])


def _is_apart(path: Path, root: Path, home: Path) -> bool:
    if any(f"{path}/".startswith(f"{folder}/") for folder in SYSTEM.split()) and not path.is_relative_to(home):
        return False
    real = path.resolve()
    holds = any(folder.is_relative_to(real) for folder in (home.resolve(), root, Path("/tmp")))
    return not (holds or real.is_relative_to(root) or path.is_relative_to(root))


def _key_variables(settings: Settings) -> set[str]:
    own = [model.api_key_env for model in settings.models.values()] + [mcp.api_key_env for mcp in settings.mcp.values()]
    return {*USUAL_KEYS, *own}


def _always() -> dict[str, str]:
    return UNATTENDED | programs.NOT_FROM_THE_CURRENT_FOLDER | {"PATH": os.pathsep.join(programs.path_folders())}
