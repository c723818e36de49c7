"""The parts that take long to import, wired together."""

from pacenote.completion.session import Session
from pacenote.completion.uptake import Uptake
from pacenote.config.layers import Configuration
from pacenote.status import StatusBoard
from pacenote.usage.recorder import Recorder
from pacenote.workspace.workspace import Workspace


class Core:
    def __init__(self, files: Workspace, board: StatusBoard, *, restricted: bool) -> None:
        self.configuration = Configuration(restricted=restricted, folders=lambda: files.folders)
        self.session = Session(files, self.configuration, board)
        self.uptake = Uptake(Recorder(board.notice))
        self.session.on_spent = lambda spending: self.uptake.spent(self.session.place, spending)

    async def close(self) -> None:
        await self.session.close()
        await self.uptake.close()
