"""The parts that take long to import, wired together."""

from pacenote.completion.feedback.acceptance import AcceptanceTracker
from pacenote.completion.services import Services
from pacenote.completion.session import EditorSession
from pacenote.config.layers import Configuration
from pacenote.status import StatusBoard
from pacenote.usage.recorder import Recorder
from pacenote.usage.records import Spending
from pacenote.workspace.workspace import Workspace


class Core:
    def __init__(self, files: Workspace, board: StatusBoard, *, restricted: bool) -> None:
        self.configuration = Configuration(restricted=restricted, folders=lambda: files.folders)
        self.uptake = AcceptanceTracker(Recorder(board.notice))
        self.services = Services(files, self.configuration, board, self._spent)
        self.session = EditorSession(self.services)

    def _spent(self, spending: Spending) -> None:
        self.uptake.spent(self.session.request, spending)

    async def close(self) -> None:
        await self.session.close()
        await self.uptake.close()
