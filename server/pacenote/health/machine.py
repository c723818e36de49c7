"""Checks that the grammars and the sandbox are installed."""

from pacenote.agent.sandbox.bubblewrap import why_missing
from pacenote.context.languages import LANGUAGES
from pacenote.context.syntax import errors_in
from pacenote.health.check import Check


def grammars() -> Check:
    parsed, broken = [language for language in LANGUAGES if language.grammar or language.check_grammar], []
    for language in parsed:
        try:
            errors_in("", language)
        except (ImportError, AttributeError, ValueError):  # missing, or built for another tree-sitter
            broken.append(language.name)
    if broken:
        return Check("grammars", "failed", f"Cannot load those of {', '.join(broken)}. Reinstall Pacenote.")
    return Check("grammars", "ok", f"All {len(parsed)} load.")


def sandbox() -> Check:
    if missing := why_missing():
        return Check("sandbox", "warning", f"{missing} Until then the agent runs only what you approve or allow.")
    return Check("sandbox", "ok", "bubblewrap runs a command with no network.")
