"""Completes a session's slash commands, and file names after `@`."""

import re
from collections.abc import Iterator
from heapq import nsmallest

from cachetools import TTLCache, cached
from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document

from pacenote.chat.agent_commands import COMMANDS
from pacenote.workspace.files import Files
from pacenote.workspace.paths import composed

BEGUN = re.compile(r'\A/[a-z]*\Z|(?<![^\s(])@(?:"[^"\n]*|[^\s"]*)\Z')
MOST_FILES, LISTING_SECONDS = 50, 5


class MessageCompleter(Completer):
    def __init__(self, files: Files) -> None:
        def names() -> list[str]:
            return [name for name in map(files.name_of, files.listed()) if name.isprintable() and '"' not in name]

        self._names = cached(TTLCache[object, list[str]](1, LISTING_SECONDS))(names)

    @staticmethod
    def applies(document: Document) -> bool:
        return bool(BEGUN.search(document.text_before_cursor))

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterator[Completion]:
        def rank(name: str) -> tuple[bool, int]:
            folded = composed(name).casefold()
            return not (folded.startswith(wanted) or folded.rpartition("/")[2].startswith(wanted)), len(name)

        if not (found := BEGUN.search(document.text_before_cursor)):
            return
        start, wanted = -len(found[0]), composed(found[0][1:].removeprefix('"')).casefold()
        if found[0].startswith("/"):
            commands = ((name, does) for name, (_, does) in COMMANDS.items() if name.startswith(wanted))
            yield from (Completion(f"/{name}", start, display_meta=does) for name, does in commands)
            return
        for name in nsmallest(
            MOST_FILES, (each for each in self._names() if wanted in composed(each).casefold()), rank
        ):
            yield Completion(f"@{name} " if re.fullmatch(r"\S*\w", name) else f'@"{name}" ', start, display=name)
