"""What ghost text needs that lives as long as the process: settings, buffers, the index and the model."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from pacenote.completion.drafts.source import DraftSource
from pacenote.completion.estimate.estimator import Estimator
from pacenote.completion.generation.model_slot import ModelSlot
from pacenote.completion.generation.scheduler import Scheduler
from pacenote.completion.prompt.lookups import LookUp
from pacenote.completion.prompt.planner import Planner
from pacenote.config.layers import Configuration
from pacenote.config.projects import find_project
from pacenote.config.schema import Settings
from pacenote.context.index.indexer import Indexer
from pacenote.context.index.project import Project
from pacenote.errors import SettingsError
from pacenote.models import providers
from pacenote.status import StatusBoard
from pacenote.usage.records import Spending
from pacenote.workspace.exclusions import Exclusions
from pacenote.workspace.workspace import Workspace


class Services:
    def __init__(
        self,
        workspace: Workspace,
        configuration: Configuration,
        status: StatusBoard,
        on_spent: Callable[[Spending], None] = lambda _: None,
        connect: providers.Connect = providers.connect,
        look_up: LookUp | None = None,
    ) -> None:
        """`on_spent` hears what each request to the model has cost. `look_up` asks the editor."""
        self.workspace = workspace
        self.configuration = configuration
        self.status = status
        self.exclusions = Exclusions()
        self.indexer = Indexer(workspace, status)
        self.drafts = DraftSource()
        self.estimator = Estimator(self.drafts.drafter)
        self.planner = Planner(self.indexer, self.exclusions, configuration.privacy, look_up)
        self._models = ModelSlot(status, connect, on_spent)
        self.scheduler = Scheduler(self._models, self.planner)
        self._settings: Settings | None = None

    def use_settings(self, settings: Settings) -> None:
        """Other settings than the last may name another model, and make cached answers wrong."""
        if settings != self._settings:
            self._settings = settings
            self.scheduler.reset()
            self._models.use(settings)

    def project(self, root: Path | None, settings: Settings) -> Project | None:
        """The index of that project, which is started if need be. None if nothing would use it."""
        completion = settings.completion
        is_needed = completion.drafts or completion.next_edit or settings.model_named(completion.model)
        return self.indexer.project(root, settings.privacy) if is_needed else None

    def index_folders(self) -> None:
        for folder in self.workspace.folders:
            root = find_project(folder) or folder
            with suppress(SettingsError):  # it is reported when a file is opened
                self.project(root, self.configuration.load(root).settings)
        self.indexer.report()

    async def close(self) -> None:
        self.scheduler.stop()
        await asyncio.gather(self.indexer.close(), self._models.close())
