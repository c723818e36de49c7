"""One session over ACP: turns each prompt into a message for the agent, or a slash command."""

import asyncio
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Literal
from urllib.parse import urlparse
from urllib.request import url2pathname

from acp import Client, schema

from pacenote.acp.buffers import AcpEditor
from pacenote.acp.view import AcpView
from pacenote.agent.events import Noticed
from pacenote.agent.orientation import INDEXING_SECONDS
from pacenote.agent.report import RunReport, is_planning
from pacenote.agent.trajectory import Trajectory
from pacenote.chat.agent_commands import COMMANDS, AgentCommands, is_command
from pacenote.chat.agent_session import AgentSession
from pacenote.config.layers import Configuration
from pacenote.config.schema import McpSettings, Settings
from pacenote.context.index.indexer import index_once
from pacenote.context.index.project import Project
from pacenote.errors import ActionError
from pacenote.models.chat_choice import ChatModels
from pacenote.models.chat_model import ChatModel
from pacenote.workspace.files import Files

StopReason = Literal["end_turn", "max_turn_requests", "cancelled"]
ACT, PLAN = "act", "plan"
MODES = {ACT: "Asks before any action that you have not allowed", PLAN: "Only reads, until you approve a plan"}
ANNOUNCING_SECONDS = 0.05  # so that the reply which names the session goes out first


class AcpSession:
    def __init__(
        self,
        client: Client,
        capabilities: schema.FileSystemCapabilities,
        models: ChatModels,
        trajectory: Trajectory,
        mcp_servers: Sequence[object],
    ) -> None:
        self.name, self._root = trajectory.started.run, Path(trajectory.started.root)
        self._view, self._models = AcpView(client, self.name), models
        self._configuration = Configuration(folders=lambda: [self._root])
        self._servers = dict(_server(each) for each in mcp_servers if isinstance(each, schema.McpServerStdio))
        editor = AcpEditor(client, trajectory, bool(capabilities.write_text_file), self._view.ask)
        files = Files(self._root, self._configuration.privacy, editor if capabilities.read_text_file else None)
        self._agent = AgentSession(
            trajectory, files, self._view, self._settings, self._model, self._index, self._show_report, by_message=True
        )
        self._agent.plans = self._was_planning = is_planning(trajectory.records)
        self._turn: asyncio.Task[StopReason] | None = None
        self._is_spent = False
        self._told: set[str] = {""}

    @property
    def modes(self) -> schema.SessionModeState:
        modes = [schema.SessionMode(id=mode, name=mode.title(), description=does) for mode, does in MODES.items()]
        return schema.SessionModeState(current_mode_id=PLAN if self._agent.plans else ACT, available_modes=modes)

    def set_mode(self, mode: str) -> None:
        if self._turn:  # its tools were chosen when it began
            raise ActionError("Stop the turn first, or let it end.")
        self._agent.plans = self._was_planning = mode == PLAN

    def announce(self) -> None:
        commands = [
            schema.AvailableCommand.model_validate({"name": name, "description": does, "input": {"hint": hint}})
            if hint
            else schema.AvailableCommand(name=name, description=does)
            for name, (hint, does) in COMMANDS.items()
        ]
        update = schema.AvailableCommandsUpdate(available_commands=commands, session_update="available_commands_update")
        asyncio.get_running_loop().call_later(ANNOUNCING_SECONDS, self._view.send, update)

    async def replay(self) -> None:
        self._view.replay(self._agent.trajectory.records)
        await self._view.flush()

    async def prompt(self, blocks: Sequence[object]) -> StopReason:
        """One that comes during a turn steers it, and is answered when that ends."""
        text = " ".join(filter(None, map(self._text_of, blocks))).strip()
        if not text:
            raise ActionError("The message is empty.")
        if self._turn and is_command(text):
            raise ActionError("Commands wait until the turn has ended.")
        if self._turn:
            self._view.steer(text)
        else:
            self._turn = asyncio.create_task(self._answer(text))
            self._turn.add_done_callback(self._finished)
        await asyncio.wait([turn := self._turn])
        await self._view.flush()
        return "cancelled" if turn.cancelled() else turn.result()

    def stop(self) -> None:
        if self._turn and not self._turn.cancelling():  # a second stop would cut the clearing up short
            self._turn.cancel()

    async def close(self) -> None:
        self.stop()
        if self._turn:
            await asyncio.wait([self._turn])

    async def _answer(self, text: str) -> StopReason:
        commands, self._is_spent = AgentCommands(self._agent, self._view.choose), False
        while text:
            self._view.say(await commands.answer(text))
            text = "\n\n".join(self._view.take_messages())
        return "max_turn_requests" if self._is_spent else "end_turn"

    def _finished(self, _: object) -> None:
        self._turn = None
        self._view.finish()
        self._show_mode()

    def _show_report(self, report: RunReport) -> None:
        self._is_spent = report.outcome == "budget"
        self._view.say(report.in_brief())

    def _show_mode(self) -> None:
        if self._was_planning != self._agent.plans:
            self._was_planning, mode = self._agent.plans, self.modes.current_mode_id
            self._view.send(schema.CurrentModeUpdate(current_mode_id=mode, session_update="current_mode_update"))

    def _settings(self) -> Settings:
        loaded = self._configuration.load(self._root)
        self._tell(loaded.notice)
        self._show_mode()
        return loaded.settings.model_copy(update={"mcp": self._servers | loaded.settings.mcp})

    async def _model(self, settings: Settings) -> ChatModel:
        def report(kind: str, message: str, percent: int | None) -> None:
            self._tell(message if kind == "notice" else "Downloading the model." * (kind == "downloading"))

        return await self._models.ready(settings, self._view.confirm, report, "agent")

    async def _index(self, settings: Settings) -> Project | None:
        return await index_once(self._root, settings.privacy, INDEXING_SECONDS, self._tell)

    def _tell(self, notice: str) -> None:
        if notice not in self._told:
            self._told.add(notice)
            self._view.show(Noticed(notice))

    def _text_of(self, block: object) -> str:
        """A file becomes a mention, so that it is read under the rules on exclusions and secrets."""
        if isinstance(block, schema.TextContentBlock):
            return block.text
        link = block.resource if isinstance(block, schema.EmbeddedResourceContentBlock) else block
        if not (uri := str(getattr(link, "uri", ""))) or isinstance(block, schema.ImageContentBlock):
            raise ActionError("Pacenote takes text and files, and no images or sound.")
        if (parts := urlparse(uri)).scheme != "file":
            return uri
        path = Path(url2pathname(parts.path))
        path = Path(os.path.realpath(path.parent), path.name)
        name = path.relative_to(self._root).as_posix() if path.is_relative_to(self._root) else str(path)
        return f'@"{name}"' + f" ({parts.fragment})" * bool(parts.fragment)


def _server(server: schema.McpServerStdio) -> tuple[str, McpSettings]:
    settings = McpSettings(command=[server.command, *server.args])
    settings.given_env.update({each.name: each.value for each in server.env})
    return re.sub(r"\W", "_", server.name), settings
