"""Asks the editor's other language server about the place of the cursor. Nothing ever waits for its reply."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pacenote.completion.prompt.late import Late
from pacenote.completion.request import Request
from pacenote.config.projects import find_project
from pacenote.context.hints import Hint, Kind
from pacenote.errors import SettingsError
from pacenote.workspace.document import Document, Point
from pacenote.workspace.exclusions import Exclusions, PrivacyOf

MOST_FILES = 4


class Question(NamedTuple):
    kind: Kind
    document: Document
    point: Point  # just after the bracket or the dot
    name_point: Point  # within the name before it


LookUp = Callable[[Question], Awaitable[tuple[list[str], list[Path]]]]  # gives the items, and where they are defined


class Lookups:
    def __init__(self, look_up: LookUp | None, exclusions: Exclusions, privacy_of: PrivacyOf) -> None:
        """`look_up` is None where there is nobody to ask."""
        self._look_up = look_up
        self._exclusions = exclusions
        self._privacy_of = privacy_of
        self._latest: dict[Kind, tuple[tuple[str, int, str], asyncio.Task[Hint | None]]] = {}  # by URI, row and name

    def ask_about_names(self, request: Request, late: Late) -> None:
        """About those that Pacenote could not find by itself."""
        if late.callee and not late.knows_callee:
            self._ask("signature", request, late.callee, "(")
        if late.receiver and not late.knows_receiver:
            self._ask("members", request, late.receiver, ".")

    def ask_about_line(self, request: Request) -> None:
        """Not while it is being typed: then the only problem is that it is unfinished."""
        if request.cursor.row not in request.document.edited_rows:
            self._ask("diagnostics", request, "", "")

    def replies(self, request: Request, late: Late) -> tuple[Hint, ...]:
        """Those that have come, and still apply."""
        hints, cursor = [], request.cursor
        for (uri, row, name), task in self._latest.values():
            applies = name in (late.callee, late.receiver) if name else row == cursor.row
            if uri == cursor.uri and applies and task.done() and not task.cancelled() and (hint := task.result()):
                hints.append(hint)
        return tuple(hints)

    def _ask(self, kind: Kind, request: Request, name: str, sign: str) -> None:
        cursor, document = request.cursor, request.document
        is_in_the_buffer = request.row_in_buffer is None and document.is_a_file
        if not (self._look_up and is_in_the_buffer and request.settings.completion.related_files):
            return
        signs = (sign, "?.", "->", "::") if sign == "." else (sign,)
        start, sign = max((cursor.before.rfind(name + each), each) for each in signs)
        if start < 0:
            return
        end = start + len(name)
        row, column = cursor.row - cursor.before.count("\n", end), end - cursor.before.rfind("\n", 0, end) - 1
        key, (last, task) = (cursor.uri, row, name), self._latest.get(kind, (None, None))
        if key != last and (task is None or task.done()):  # a slow server gets no queue
            question = Question(kind, document, Point(row, column + len(sign)), Point(row, max(column - 1, 0)))
            self._latest[kind] = key, asyncio.create_task(self._hint(self._look_up(question), kind, name, request))

    async def _hint(
        self, reply: Awaitable[tuple[list[str], list[Path]]], kind: Kind, name: str, request: Request
    ) -> Hint | None:
        items, files = await reply
        if not items or len(files := list(dict.fromkeys(files))) > MOST_FILES:
            return None
        with suppress(SettingsError, OSError, ValueError):  # its URIs may name what no path can
            if not any(self._is_excluded(file, request) for file in files):
                return Hint(kind, name, tuple(items), tuple(file for file in files if file != request.cursor.path))
        return None

    def _is_excluded(self, file: Path, request: Request) -> bool:
        """By this project, or by the one that it belongs to."""
        root = find_project(file.parent)
        return bool(
            self._exclusions.reason(file, request.cursor.root, request.settings.privacy)
            or (root and self._exclusions.reason(file, root, self._privacy_of(root)))
            or self._exclusions.reason_at_target(file, self._privacy_of)
        )
