"""Slash commands. Each is a template whose first comment says what comes of it: `{# edit: Add a comment #}`."""

import re
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Literal, get_args

from pacenote.errors import ActionError
from pacenote.templates import Templates

FOLDER = "chat/commands"
AGENT = "agent"
Yield = Literal["answer", "edit", "file", "agent", "either"]  # "either" is an answer or an edit


@dataclass(frozen=True)
class Command:
    name: str
    template: str
    yields: Yield
    description: str


PLAIN = Command("", "chat/plain", "either", "")


@dataclass(frozen=True)
class Request:
    command: Command
    words: str

    def __str__(self) -> str:
        return f"/{self.command.name} {self.words}".strip() if self.command.name else self.words


def available(templates: Templates) -> list[Command]:
    found = {}
    for stem in templates.names(FOLDER):
        name, heading = "-".join(stem.lower().split()), templates.heading(f"{FOLDER}/{stem}")
        first, _, rest = heading.partition(":")
        yields = next((kind for kind in get_args(Yield) if kind == first.strip().lower()), None)
        found[name] = Command(name, f"{FOLDER}/{stem}", yields or "either", rest.strip() if yields else heading)
    return list(found.values())


def parse(message: str, templates: Templates) -> Request:
    """A plain message may also start with a path, such as /etc/hosts."""
    if not message.strip():
        raise ActionError("The message is empty.")
    slashed = re.fullmatch(r"/([\w-]+)(?:\s+(.*))?", message.strip(), re.DOTALL)
    if slashed is None:
        return Request(PLAIN, message.strip())
    commands = {command.name: command for command in available(templates)}
    if slashed[1].lower() not in commands:
        nearest = get_close_matches(slashed[1].lower(), commands, n=1, cutoff=0)[0]
        raise ActionError(f"There is no /{slashed[1]}; did you mean /{nearest}? There are /{', /'.join(commands)}.")
    return Request(commands[slashed[1].lower()], slashed[2] or "")
