"""What is installed."""

import shutil
import subprocess
import sys

from pacenote.context.languages import LANGUAGES
from pacenote.context.syntax import parse
from pacenote.health.check import Check

BUBBLEWRAP_TRIAL = ("--unshare-net", "--cap-drop", "ALL", "--ro-bind", "/", "/", "true")
NOT_NEEDED = "Suggestions do not need one."


def grammars() -> Check:
    parsed, broken = [language for language in LANGUAGES if language.grammar], []
    for language in parsed:
        try:
            parse("", language)
        except (ImportError, AttributeError, ValueError):  # missing, or built for another tree-sitter
            broken.append(language.name)
    if broken:
        return Check("grammars", "failed", f"Cannot load those of {', '.join(broken)}. Reinstall Pacenote.")
    return Check("grammars", "ok", f"All {len(parsed)} load.")


def sandbox() -> Check:
    if sys.platform != "linux":
        return Check("sandbox", "warning", f"There is none on this system. {NOT_NEEDED}")
    program = shutil.which("bwrap")
    if program is None:
        return Check("sandbox", "warning", f"There is none. {NOT_NEEDED} For one, install the package bubblewrap.")
    try:
        subprocess.run([program, *BUBBLEWRAP_TRIAL], capture_output=True, timeout=20, check=True)
    except (OSError, subprocess.SubprocessError) as error:
        cause = " ".join((getattr(error, "stderr", None) or b"").decode(errors="replace").split()) or error
        remedy = "For one, let it make user namespaces."
        return Check("sandbox", "warning", f"bubblewrap cannot start ({cause}). {NOT_NEEDED} {remedy}")
    return Check("sandbox", "ok", "bubblewrap runs a command with no network.")
