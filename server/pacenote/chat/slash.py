"""Slash commands. Each is a template whose first comment says what comes of it: `{# edit: Add a comment #}`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Literal, get_args

from pacenote.errors import ActionError
from pacenote.templates import Templates

FOLDER = "chat/commands"
AGENT = "agent"
SLASHED = re.compile(r"/([\w-]+)(?:\s+(.*))?", re.DOTALL)
TemplateKind = Literal["answer", "edit", "file", "agent", "plan", "either"]  # "either" is an answer or an edit
CommandKind = TemplateKind | Literal["step"]  # a pipeline step, which has no template


@dataclass(frozen=True)
class Command:
    name: str
    template: str
    kind: CommandKind
    description: str
    flag: str = ""  # that has to follow the name

    def __str__(self) -> str:
        return f"/{self.name} {self.flag}".strip()


PLAIN = Command("", "chat/plain", "either", "")
FOLLOW_UP = Command("", "", "agent", "")  # a plain message after the agent has run, which continues that run


@dataclass(frozen=True)
class UserMessage:
    command: Command
    words: str

    def __str__(self) -> str:
        return f"{self.command} {self.words}".strip() if self.command.name else self.words


def available(templates: Templates, steps: Sequence[Command] = ()) -> list[Command]:
    """Lists every command. A user's template takes the place of a step with its name."""
    found = {}
    for stem in templates.names(FOLDER):
        name, heading = "-".join(stem.lower().split()), templates.heading(f"{FOLDER}/{stem}")
        first, _, rest = heading.partition(":")
        kind = next((each for each in get_args(TemplateKind) if each == first.strip().lower()), None)
        found[name] = Command(name, f"{FOLDER}/{stem}", kind or "either", rest.strip() if kind else heading)
    return [*found.values(), *(step for step in steps if step.flag or step.name not in found)]


def parse(message: str, templates: Templates, steps: Sequence[Command] = ()) -> UserMessage:
    """Splits off the command, if there is one. A path such as /etc/hosts is not a command."""
    if not message.strip():
        raise ActionError("The message is empty.")
    slashed = SLASHED.fullmatch(message.strip())
    if slashed is None:
        return UserMessage(PLAIN, message.strip())
    offered, (flag, *rest) = available(templates, steps), (slashed[2] or "").split(None, 1) or [""]
    if flagged := next((each for each in offered if each.flag and str(each) == f"/{slashed[1]} {flag}".lower()), None):
        return UserMessage(flagged, "".join(rest))
    commands = {command.name: command for command in offered if not command.flag}
    if slashed[1].lower() not in commands:
        nearest = get_close_matches(slashed[1].lower(), commands, n=1, cutoff=0)[0]
        raise ActionError(f"There is no /{slashed[1]}; did you mean /{nearest}? There are /{', /'.join(commands)}.")
    return UserMessage(commands[slashed[1].lower()], slashed[2] or "")
