"""What chat, the agent and the pipeline need in a terminal, wired together."""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, Self

from pacenote.agent.orientation import INDEXING_SECONDS
from pacenote.agent.report import RunReport
from pacenote.agent.trajectory import Trajectory
from pacenote.chat.agent_session import AgentSession
from pacenote.cli.output import tell
from pacenote.cli.terminal import Terminal
from pacenote.config.layers import Configuration
from pacenote.config.schema import Purpose, Settings
from pacenote.context.index.indexer import index_once
from pacenote.context.index.project import Project
from pacenote.models.chat_choice import ChatModels
from pacenote.models.chat_model import ChatModel
from pacenote.pipeline.step import Step
from pacenote.workspace.files import Files


class CommandContext:
    def __init__(self, root: Path, flags: dict[str, Any], terminal: Terminal | None = None) -> None:
        configuration = Configuration(folders=lambda: [Path.cwd()])
        configuration.override("The command line", flags, trusted=True)
        loaded = configuration.load(root)
        if loaded.notice:
            tell(loaded.notice)
        self.settings = loaded.settings
        self.files = Files(root, configuration.privacy)
        self.terminal = terminal or Terminal()
        self._models = ChatModels(cache(tell))  # which tells each notice once

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._models.close()

    def step(self) -> Step:
        return Step(self.settings, partial(self.model, "pipeline"), partial(self.terminal.write, style="dim"))

    def account_for(self, step: Step) -> None:
        self.terminal.warn(*step.notices)
        self.terminal.write(str(step.budget.spent), "dim")

    def agent(self, trajectory: Trajectory, show_report: Callable[[RunReport], None]) -> AgentSession:
        async def index(settings: Settings) -> Project | None:
            return await index_once(self.files.root, settings.privacy, INDEXING_SECONDS, tell)

        model = partial(self.model, "agent")
        return AgentSession(trajectory, self.files, self.terminal, lambda: self.settings, model, index, show_report)

    async def model(self, purpose: Purpose, settings: Settings | None = None) -> ChatModel:
        terminal = self.terminal
        return await self._models.ready(settings or self.settings, terminal.confirm_download, terminal.report, purpose)
