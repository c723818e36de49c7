"""Ghost text and next edit, wired together. It is slow to import, so `loader.py` does that in a thread."""

from pacenote.completion.feedback.acceptance import AcceptanceTracker
from pacenote.completion.next_edit.history import EditHistory
from pacenote.completion.next_edit.predictor import Predictor
from pacenote.completion.prompt.lookups import LookUp
from pacenote.completion.services import Services
from pacenote.completion.session import EditorSession
from pacenote.config.layers import Configuration
from pacenote.status import StatusBoard
from pacenote.usage.recorder import Recorder
from pacenote.usage.records import Spending
from pacenote.workspace.workspace import Workspace


class Backend:
    def __init__(
        self,
        workspace: Workspace,
        history: EditHistory,
        status: StatusBoard,
        look_up: LookUp | None,
        *,
        restricted: bool,
    ) -> None:
        configuration = Configuration(restricted=restricted, folders=lambda: workspace.folders)
        recorder = Recorder(status.notice)
        self.acceptance = AcceptanceTracker(recorder)
        self.services = Services(workspace, configuration, status, self._spent, look_up=look_up)
        self.session = EditorSession(self.services)
        self.next_edit = Predictor(self.services, history, recorder)

    def _spent(self, spending: Spending) -> None:
        self.acceptance.spent(self.session.request, spending)

    async def close(self) -> None:
        await self.next_edit.close()
        await self.session.close()
        await self.acceptance.close()
