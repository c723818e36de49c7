"""Types into a completion session directly, with no editor and no protocol. `‸` marks the cursor in a text."""

import asyncio

from pacenote.completion.services import Services
from pacenote.completion.session import EditorSession
from pacenote.config.layers import Configuration
from pacenote.status import StatusBoard
from pacenote.workspace.document import Dialect, Document, Point
from pacenote.workspace.workspace import Workspace

CURSOR = "‸"


async def soon(condition, seconds=60):
    async with asyncio.timeout(seconds):
        while not (result := condition()):  # noqa: ASYNC110 - what it waits for happens in other threads
            await asyncio.sleep(0.005)
    return result


class Typist:
    def __init__(self, root):
        self.root = root
        self.statuses, self.notices = [], []
        self.board = StatusBoard(self.statuses.append, self.notices.append)
        self.workspace = Workspace([root])
        configuration = Configuration(folders=lambda: self.workspace.folders)
        self.session = EditorSession(Services(self.workspace, configuration, self.board))

    def open(self, name, marked):
        before, _, after = marked.partition(CURSOR)
        path = self.root / name
        self.document = Document(path.as_uri(), path, before + after, "", Dialect())
        self.workspace.documents[self.document.uri] = self.document
        self.point = Point(before.count("\n"), len(before.rpartition("\n")[2]))
        self.session.opened(self.document)
        return self

    def write(self, files):
        for name, content in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return self

    async def indexed(self):
        await self.session.services.indexer.settle()
        return self

    def close(self):
        self.session.closed(self.workspace.documents.pop(self.document.uri))
        return self

    def rest(self):
        self.session.cursor_moved(self.document, self.point)

    def type(self, text, closers="", deleting=0, replacing=0):
        row, column = self.point
        self.point = self.document.replace((row, column - deleting), (row, column + replacing), text)
        self.document.replace(self.point, self.point, closers)
        self.document.version += 1
        self.session.edited(self.document)
        return self

    async def ask(self, invoked=False, on_change=None):
        return await self.session.suggest(self.document, self.point, invoked=invoked, on_change=on_change)

    async def ghost(self, invoked=False):
        return (await self.ask(invoked)).suggestion.text

    async def accept(self, invoked=False):
        suggestion = (await self.ask(invoked)).suggestion
        return self.type(suggestion.text, replacing=suggestion.replaces).document.text
