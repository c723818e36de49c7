"""Inline completion, and the messages that go with it."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from lsprotocol import types

from pacenote.lsp.server import Server
from pacenote.workspace.document import Document, Point

if TYPE_CHECKING:
    from pacenote.completion.answer import Answer

ACCEPT_COMMAND = "pacenote.didAccept"


async def inline_completion(ls: Server, params: types.InlineCompletionParams) -> types.InlineCompletionList:
    uri = params.text_document.uri
    document = ls.files.documents.get(uri)
    if document is None:
        return types.InlineCompletionList([])
    version, point = document.version, document.point(params.position.line, params.position.character)
    invoked = params.context.trigger_kind == types.InlineCompletionTriggerKind.Invoked
    sent: list[types.InlineCompletionItem] = []

    def items(answer: "Answer") -> list[types.InlineCompletionItem]:
        is_current = ls.files.documents.get(uri) is document and document.version == version
        return _items(answer, document, point) if is_current else []

    def push(answer: "Answer") -> None:
        if (changed := items(answer)) != sent:
            sent[:] = changed
            target = {"textDocument": {"uri": uri, "version": version}, "position": params.position}
            ls.protocol.notify("pacenote/suggestionChanged", target | {"items": changed})

    session = await ls.loaded_session()
    if document.version == version:
        streamed = ls.streams and not invoked
        sent[:] = items(await session.suggest(document, point, invoked=invoked, on_change=push if streamed else None))
    return types.InlineCompletionList(list(sent))


def did_accept(ls: Server) -> None:
    if ls.session:
        ls.session.accepted()


async def cursor_moved(ls: Server, params: dict[str, Any]) -> None:
    document, position = ls.files.documents.get(params["textDocument"]["uri"]), params["position"]
    version = document and document.version
    session = await ls.loaded_session()
    if document and document.version == version:
        session.cursor_moved(document, document.point(position["line"], position["character"]))


def dismiss(ls: Server, params: object) -> None:
    if ls.session:
        ls.session.dismiss()


async def explain(ls: Server, params: object) -> dict[str, Any]:
    return (await ls.loaded_session()).explanation.as_json()


async def status(ls: Server, params: object) -> dict[str, Any]:
    await ls.loaded_session()
    return asdict(ls.board.status)


def _items(answer: "Answer", document: Document, point: Point) -> list[types.InlineCompletionItem]:
    suggestion = answer.suggestion
    if not suggestion.text:
        return []
    start = types.Position(point.row, document.units(point))
    end = types.Position(point.row, document.units(Point(point.row, point.column + suggestion.replaces)))
    accept = types.Command("Accept the suggestion", ACCEPT_COMMAND)
    return [types.InlineCompletionItem(suggestion.text, range=types.Range(start, end), command=accept)]
