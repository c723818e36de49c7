"""Handles the messages of the Agent Client Protocol. A session is a run, and has that run's name."""

import asyncio
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import Any, cast

from acp import PROTOCOL_VERSION, Agent, Client, RequestError, run_agent, schema

from pacenote import __version__, inert
from pacenote.acp.session import MODES, AcpSession
from pacenote.agent.run import check_workspace
from pacenote.agent.trajectory import FILE, RUN_NAME, Trajectory
from pacenote.config.projects import find_project
from pacenote.errors import ActionError, PacenoteError
from pacenote.models.chat_choice import ChatModels

MOST_LISTED, LONGEST_TITLE = 100, 80
INVALID_PARAMS, INTERNAL_ERROR = -32602, -32603


async def serve() -> None:
    server = AcpServer()
    try:
        await run_agent(cast(Agent, server))  # which answers for the methods that it lacks
    finally:
        await server.close()


class AcpServer:
    _client: Client

    def __init__(self) -> None:
        self._files = schema.FileSystemCapabilities()
        self._models = ChatModels()
        self._sessions: dict[str, AcpSession] = {}

    def on_connect(self, conn: Client) -> None:
        self._client = conn

    async def initialize(
        self, protocol_version: int, client_capabilities: schema.ClientCapabilities | None = None, **_: Any
    ) -> schema.InitializeResponse:
        self._files = (client_capabilities and client_capabilities.fs) or self._files
        sessions = schema.SessionCapabilities(list=schema.SessionListCapabilities())
        return schema.InitializeResponse(
            protocol_version=PROTOCOL_VERSION,
            agent_capabilities=schema.AgentCapabilities(load_session=True, session_capabilities=sessions),
            agent_info=schema.Implementation(name="pacenote", title="Pacenote", version=__version__),
            auth_methods=[],
        )

    async def new_session(
        self, cwd: str, mcp_servers: Sequence[object] | None = None, **_: Any
    ) -> schema.NewSessionResponse:
        with _failing_the_request():
            session = self._open(Trajectory.begin(_root_of(cwd)), mcp_servers)
        session.announce()
        return schema.NewSessionResponse(session_id=session.name, modes=session.modes)

    async def load_session(
        self, cwd: str, session_id: str, mcp_servers: Sequence[object] | None = None, **_: Any
    ) -> schema.LoadSessionResponse:
        with _failing_the_request():
            if not RUN_NAME.fullmatch(session_id):  # which would be taken for a path
                raise ActionError("That is no session of Pacenote's.")
            if known := self._sessions.get(session_id):
                await known.close()
            trajectory = await asyncio.to_thread(Trajectory.find, session_id, _root_of(cwd))
            trajectory.require_root(_root_of(cwd), "Load")
            session = self._open(trajectory, mcp_servers)
        await session.replay()
        session.announce()
        return schema.LoadSessionResponse(modes=session.modes)

    async def list_sessions(self, cwd: str | None = None, **_: Any) -> schema.ListSessionsResponse:
        def listed(root: Path | None) -> list[schema.SessionInfo]:
            runs = islice(Trajectory.all_in(root), MOST_LISTED)
            return [_described(run) for run in runs if isinstance(run, Trajectory) and Path(run.started.root).is_dir()]

        with _failing_the_request():
            return schema.ListSessionsResponse(sessions=await asyncio.to_thread(listed, _root_of(cwd) if cwd else None))

    async def set_session_mode(self, session_id: str, mode_id: str, **_: Any) -> schema.SetSessionModeResponse:
        with _failing_the_request():
            if mode_id not in MODES:
                raise ActionError(f"There is no mode {mode_id}. There are: {', '.join(MODES)}.")
            self._named(session_id).set_mode(mode_id)
        return schema.SetSessionModeResponse()

    async def prompt(self, session_id: str, prompt: Sequence[object], **_: Any) -> schema.PromptResponse:
        with _failing_the_request():
            return schema.PromptResponse(stop_reason=await self._named(session_id).prompt(prompt))

    async def cancel(self, session_id: str, **_: Any) -> None:
        if session := self._sessions.get(session_id):
            session.stop()

    async def close(self) -> None:
        await asyncio.gather(*(session.close() for session in self._sessions.values()))
        await self._models.close()

    def _open(self, trajectory: Trajectory, mcp_servers: Sequence[object] | None) -> AcpSession:
        check_workspace(Path(trajectory.started.root))
        session = AcpSession(self._client, self._files, self._models, trajectory, mcp_servers or ())
        self._sessions[session.name] = session
        return session

    def _named(self, session_id: str) -> AcpSession:
        if session_id not in self._sessions:
            raise ActionError("That session is not open. Load it, or start another.")
        return self._sessions[session_id]


@contextmanager
def _failing_the_request() -> Iterator[None]:
    try:
        yield
    except PacenoteError as error:
        code = INVALID_PARAMS if isinstance(error, ActionError) else INTERNAL_ERROR
        raise RequestError(code, inert.plain(error.for_user)) from None


def _root_of(cwd: str) -> Path:
    if not (os.path.isabs(cwd) and os.path.isdir(cwd)):  # noqa: PTH112, PTH117 - these never raise
        raise ActionError(f"{cwd} is not the absolute path of a folder.")
    return Path(os.path.realpath(find_project(Path(cwd)) or cwd))


def _described(run: Trajectory) -> schema.SessionInfo:
    updated = datetime.fromtimestamp((run.folder / FILE).stat().st_mtime, UTC).isoformat()
    title = inert.plain(" ".join(run.task.split())[:LONGEST_TITLE])
    return schema.SessionInfo(session_id=run.started.run, cwd=run.started.root, title=title, updated_at=updated)
