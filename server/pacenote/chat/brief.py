"""The brief that carries a conversation over to the agent. Plain rules draft it, and the user has the last word."""

import re
from collections.abc import Iterable
from pathlib import Path

from pacenote.agent import project_commands
from pacenote.agent.report import PROOF
from pacenote.chat.task_kind import kind_of

SYMPTOM = re.compile(r"error|exception|traceback|panic|crash|fail|expected|instead of|wrong|throws|raises", re.I)
RUNNERS = "pytest|python3?|tox|npm|npx|pnpm|yarn|node|cargo|go|mvn|gradle|make|javac?|dotnet|bundle|sh|bash"
COMMAND = re.compile(rf"`((?:\./|(?:{RUNNERS}) |(?:pytest|tox|make)(?=`))[^`\n]*)`")
LABELS = "Goal|Kind|Symptom|Likely place|Examples|Done when|Approach|The conversation so far"
FILLER = r"\b(?:it|this|that|the|these|code|bug|things?|stuff|better|please|make|fix|improve|clean|up|do|work|all)\b"
FEWEST_TELLING_WORDS = 2


def symptoms(said: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(line.strip() for words in said for line in words.split("\n") if SYMPTOM.search(line)))


def proof(said: Iterable[str], root: Path) -> str:
    if named := COMMAND.findall("\n".join(said)):
        return str(named[-1])
    return project_commands.likely(root).get("test", "")


def gaps(brief: str) -> list[str]:
    """Lists what a brief of its kind lacks. This reads the text, since the user may have edited it."""

    def field(label: str) -> str:
        found = re.search(rf"^{label}:(.*?)(?=^(?:{LABELS}):|\Z)", brief, re.MULTILINE | re.DOTALL | re.IGNORECASE)
        return found[1].strip() if found else ""

    goal = field("Goal") or re.split(rf"(?im)^(?:{LABELS}):", brief)[0]
    kind = field("Kind").lower() or kind_of(goal, ())
    telling = re.findall(r"\w+", re.sub(FILLER, "", goal, flags=re.IGNORECASE))
    lacks = {
        "The goal is vague: say what should be different afterwards.": len(telling) < FEWEST_TELLING_WORDS,
        "There is no symptom: say what happens, and what should.": kind == "bug" and not field("Symptom"),
        "There is no example: give an input and its result.": kind == "feature" and not field("Examples"),
        "There is no version: say which one to end up on.": kind == "upgrade" and not re.search(r"\d", goal),
        "There is no likely place: name a file or a function to start from.": not field("Likely place"),
        "There is no proof: put the command that must pass after `Done when:`, in backticks.": not PROOF.search(brief),
    }
    return [message for message, is_lacking in lacks.items() if is_lacking]
