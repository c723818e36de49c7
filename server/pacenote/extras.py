"""Heavy dependencies are extras. A missing one names the command that installs it into this very environment."""

import re
import sys
from importlib.metadata import requires
from importlib.util import find_spec

from pacenote.errors import ActionError


def require(module: str, extra: str) -> None:
    if find_spec(module) is None:
        raise ActionError(f"This needs the {extra} extra. Install it with: {install_command(extra)}")


def install_command(extra: str) -> str:
    """The command that installs an extra. It names the packages, as Pacenote may come from a clone that is gone."""
    needs = (re.fullmatch(rf"(.*?) *; *extra == .{extra}.", need) for need in requires("pacenote") or ())
    python = f'"{sys.executable}"' if " " in sys.executable else sys.executable
    installer = f"{python} -m pip install" if find_spec("pip") else f"uv pip install --python {python}"
    return " ".join([installer, *(f'"{need[1]}"' for need in needs if need)])
