"""`pacenote complete`: one suggestion, with no editor."""

import json
import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pacenote.cli.output import BAD_USAGE, JsonFlag, ModelOption, fail, show_progress, tell
from pacenote.status import StatusBoard
from pacenote.usage.records import Spending
from pacenote.workspace.document import Dialect, Document, Point
from pacenote.workspace.workspace import Workspace

if TYPE_CHECKING:
    from pacenote.completion.result import Completion

LOCATION = re.compile(r"(?P<file>.+?):(?P<line>\d+)(?::(?P<column>\d+))?")
MAX_BYTES = 20_000_000
INDEXING_SECONDS = 15  # after which the suggestion comes from what is indexed so far


def complete(
    location: Annotated[
        str, typer.Argument(metavar="FILE:LINE[:COLUMN]", help="From 1; the line's end if there is no column.")
    ],
    model: ModelOption = None,
    explain: Annotated[bool, typer.Option("--explain", help="Also show the prompt and what each filter did.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Print the suggestion for a place in a file. The file is not changed."""
    import asyncio

    answer = asyncio.run(_suggest(*_locate(location), model))
    if answer.error:
        raise answer.error
    suggestion = answer.suggestion
    if as_json:
        result = {"suggestion": suggestion.text, "source": answer.source, "replaces": suggestion.replaces}
        print(json.dumps(result | (answer.explanation.as_json() if explain else {"reason": answer.explanation.reason})))
        return
    if explain:
        print(answer.explanation)
    elif suggestion.text:
        print(suggestion.text)
    else:
        tell(f"No suggestion. {answer.explanation.reason}")


def _locate(location: str) -> tuple[Document, Point]:
    parts = LOCATION.fullmatch(location)
    if not parts:
        fail(f"{location} names no line. Give FILE:LINE or FILE:LINE:COLUMN, such as main.py:12.", BAD_USAGE)
    path = Path(os.path.abspath(parts["file"]))  # noqa: PTH100 - resolve() would hide a link's own name
    try:
        if path.stat().st_size > MAX_BYTES:
            fail(f"{parts['file']} is larger than the limit of {MAX_BYTES:,} bytes.", BAD_USAGE)
        text = path.read_bytes().decode("utf-8-sig")
    except OSError as error:
        fail(f"Cannot read {parts['file']}: {error.strerror}.", BAD_USAGE)
    except UnicodeDecodeError:
        fail(f"{parts['file']} is not UTF-8 text.", BAD_USAGE)
    document = Document(path.as_uri(), path, text, "", Dialect())
    line = int(parts["line"])
    if not 1 <= line <= len(document.lines):
        fail(f"{parts['file']} has no line {line}; its lines run from 1 to {len(document.lines)}.", BAD_USAGE)
    end = len(document.lines[line - 1]) + 1
    column = int(parts["column"] or end)
    if not 1 <= column <= end:
        fail(f"Line {line} has no column {column}; its columns run from 1 to {end}.", BAD_USAGE)
    return document, Point(line - 1, column - 1)


async def _suggest(document: Document, point: Point, model: str | None) -> "Completion":
    from pacenote.completion.services import Services
    from pacenote.completion.session import EditorSession
    from pacenote.config.layers import Configuration
    from pacenote.usage.recorder import Recorder

    def record(spent: Spending) -> None:
        if session.request and session.request.settings.usage.enabled:
            recorder.spend_on("completion", spent)

    workspace = Workspace([Path.cwd()], {document.uri: document})
    configuration = Configuration(folders=lambda: workspace.folders)
    if model:
        configuration.override("--model", {"completion": {"model": model}}, trusted=True)
    session = EditorSession(Services(workspace, configuration, StatusBoard(show_progress, tell), record))
    recorder = Recorder(tell)
    try:
        session.opened(document)
        await session.services.indexer.settle(INDEXING_SECONDS)
        return await session.suggest(document, point, invoked=True)
    finally:
        await session.close()
        await recorder.close()
