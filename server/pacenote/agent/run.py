"""One run of the agent: sets up the loop, enforces the time limit, and always records how it ended."""

import asyncio
import sys
import time
from collections.abc import Awaitable, Callable, Collection, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Literal, get_args

from pacenote.agent import commands, instructions, orientation
from pacenote.agent.events import (
    AgentOutcome,
    Answered,
    Decision,
    Ended,
    Noticed,
    Prompted,
    Question,
    Record,
    Steered,
    Superseded,
    Waiting,
    Watcher,
)
from pacenote.agent.history import MessageHistory
from pacenote.agent.instructions import Instructions
from pacenote.agent.journal import Journal
from pacenote.agent.loop import Loop
from pacenote.agent.model_caller import ModelCaller
from pacenote.agent.permissions import Permissions
from pacenote.agent.sandbox.bubblewrap import WorkspaceMount, why_missing
from pacenote.agent.shell import Shell
from pacenote.agent.tools import mcp, search, todo
from pacenote.agent.tools.base import ToolContext
from pacenote.agent.tools.files import FileTools
from pacenote.agent.tools.run import CommandTools
from pacenote.agent.tools.web import WebTools
from pacenote.agent.trajectory import Trajectory
from pacenote.agent.web import Web
from pacenote.config.schema import Settings
from pacenote.context.index.project import Project
from pacenote.errors import ActionError, PacenoteError, SettingsError
from pacenote.models import providers
from pacenote.models.chat_model import ChatModel
from pacenote.templates import Templates
from pacenote.workspace.files import Files
from pacenote.workspace.secrets import PROSE, mask

MOST_ROOM = 40_000  # characters in one tool's result; a small window gets less
LONGEST_TASK = 200_000
ToolName = Literal[
    "read_file", "list_files", "search", "find_symbol", "edit_file", "write_file", "run", "fetch", "web_search", "todo"
]
FILE_TOOLS: tuple[ToolName, ...] = ("read_file", "list_files", "search", "find_symbol", "edit_file", "write_file")
PLANNING_TOOLS = ("read_file", "list_files", "search", "find_symbol", "fetch", "web_search", "todo")


def room_of(model: ChatModel) -> int:
    return min(model.window, MOST_ROOM)


def is_unfinished(records: list[Record]) -> bool:
    said = [each for each in records if isinstance(each, Answered | Prompted | Steered)]
    return bool(said) and not (isinstance(said[-1], Answered) and not said[-1].calls)


def check_workspace(root: Path) -> None:
    if Path.home().resolve().is_relative_to(root) or root == root.parent:
        raise ActionError(f"{root} holds your home folder, so the agent does not work there. Open a project's folder.")


@dataclass
class RunMemory:
    """What lasts from one message to the next while the process does. It is not stored."""

    approved: set[str] = field(default_factory=set)
    orientation: str | None = None  # made once, so that a provider's cache of the prompt stays good
    project: Project | None = None
    history: MessageHistory = field(default_factory=lambda: MessageHistory(Templates()))
    usd: float = 0  # that count towards the next message's budget


@dataclass
class AgentRun:
    trajectory: Trajectory
    files: Files
    settings: Settings
    model: ChatModel
    watcher: Watcher
    web: Web = field(default_factory=Web)
    pages: Instructions | None = None  # in place of the workspace's own
    tools: Collection[ToolName] = get_args(ToolName)  # of the built-in ones
    hidden: Sequence[Path] = ()  # folders elsewhere that no command may read
    index: Callable[[], Awaitable[Project | None]] | None = None  # for a map of the project
    attach: Callable[[str, int], Awaitable[str]] | None = None  # a message's files, in so many characters
    memory: RunMemory = field(default_factory=RunMemory)
    fault: PacenoteError | None = None  # that ended it, and was not the model's own doing
    server_failures: list[str] = field(default_factory=list)  # of MCP servers
    has_started: bool = False

    async def work(self, task: str, *, plans: bool = False) -> None:
        """Works on `task`, or resumes the run if that is empty. Cancel it to stop the run."""
        self.check(task)
        with self.trajectory.held():
            attached = await self._attached(task)
            self._record(Prompted(mask(task, PROSE), self.model.name, plans, attached))
            self.has_started, started = True, time.monotonic()
            ending: tuple[AgentOutcome, str] = "error", "Pacenote itself failed."
            try:
                async with AsyncExitStack() as stack, asyncio.timeout(60 * self.settings.agent.max_minutes) as clock:
                    ending = await (await self._loop(stack, clock, plans)).run()
            except TimeoutError:
                ending = "budget", f"It has used its {self.settings.agent.max_minutes:g} minutes (agent.max_minutes)."
            except asyncio.CancelledError:
                ending = "stopped", ""
                raise
            except PacenoteError as error:
                ending, self.fault = ("error", str(error)), error
            finally:
                spent = self.model.take_spent()
                self._record(Ended(*ending, round(time.monotonic() - started, 1), spent if spent.tokens else None))

    def check(self, task: str) -> None:
        check_workspace(self.files.root)
        self.trajectory.require_root(self.files.root, "Resume")
        if len(task) > LONGEST_TASK:
            raise ActionError(f"The task is longer than the limit of {LONGEST_TASK:,} characters.")
        if not (task.strip() or is_unfinished(self.trajectory.records)):
            raise ActionError("There is nothing to go on with. Say what it should do.")
        if self.settings.agent.max_usd is not None and providers.cost(self.model.settings, 0, 0) is None:
            raise SettingsError(f"A budget in dollars needs input_price and output_price in models.{self.model.name}.")

    async def _loop(self, stack: AsyncExitStack, clock: asyncio.Timeout, plans: bool) -> Loop:
        async def ask(question: Question) -> Decision:
            """Asks the user, with the run's time limit paused."""
            now = asyncio.get_running_loop().time
            left = (clock.when() or 0) - now()
            clock.reschedule(None)
            decision = await self.watcher.ask(question)
            clock.reschedule(now() + left)
            return decision

        files, settings, trajectory, memory = self.files, self.settings, self.trajectory, self.memory
        self.watcher.show(Waiting("Starting"))
        await files.load_protected()
        listed, journal = await asyncio.to_thread(files.listed), Journal(files, trajectory, self._record)
        await journal.recover(listed)
        stack.push_async_callback(journal.scanner.close)
        pages = self.pages or await instructions.load(files, instructions.folders_above(listed))
        names = [name for name in self.tools if name in PLANNING_TOOLS or not plans]
        can_run = "run" in names
        missing = await asyncio.to_thread(why_missing) if can_run else ""
        for warning in pages.warnings(self.model.window) + (self._warnings(missing) if can_run else []):
            self._record(Noticed(warning))
        await self._orient(listed)
        permissions, room = Permissions(settings.agent, ask, self._record, memory.approved), room_of(self.model)
        context = ToolContext(
            files, settings, permissions, journal, Templates(), self._record, room, self.watcher.show, memory.project
        )
        mount = WorkspaceMount(files.root, hidden=self.hidden) if can_run and not missing else None
        shell = CommandTools(context, Shell(files, settings, trajectory.folder, mount))
        stack.push_async_callback(shell.close)
        own = [
            *FileTools(context, lambda: caller.in_view(trajectory.records)).tools(),
            *search.tools(context),
            *shell.tools(),
            *WebTools(context, self.web).tools(),
            todo.tool(context),
        ]
        tools = [tool for tool in own if tool.spec.name in names or (tool.spec.name == "job" and can_run)]
        if not plans:  # nothing says whether a server's tool only reads
            servers = mcp.connected(context, trajectory.folder / "mcp.log", self.server_failures)
            tools += await stack.enter_async_context(servers)
        by_name = {tool.spec.name: tool for tool in tools}
        facts = {"project": files.root.name, "system": sys.platform, "has_sandbox": bool(mount), "can_run": can_run}
        facts |= {"orientation": memory.orientation}
        caller = ModelCaller(self.model, by_name.values(), pages, facts, memory.history, context)
        return Loop(caller, by_name, context, trajectory.records, self._steer, memory.usd)

    async def _steer(self, answer: str) -> bool:
        """Records what the user has said meanwhile, if anything. Then the model's `answer` does not end the run."""
        if (messages := self.watcher.take_messages()) and answer:
            self.watcher.show(Superseded(answer))
        for text in messages:
            self._record(Steered(mask(text, PROSE), await self._attached(text)))
        return bool(messages)

    async def _attached(self, text: str) -> str:
        return await self.attach(text, room_of(self.model)) if self.attach else ""

    async def _orient(self, listed: list[Path]) -> None:
        memory, can_run = self.memory, "run" in self.tools
        if memory.orientation is None:
            memory.project = await self.index() if self.index else None
            describe = partial(orientation.describe, self.files, listed, memory.project, can_run=can_run)
            memory.orientation = await asyncio.to_thread(describe, self.model.window)

    def _warnings(self, missing: str) -> list[str]:
        unsandboxed = [f"{missing} Commands run only if you approve them or have allowed them."] if missing else []
        allowed = self.settings.agent.allow_commands
        asking = [prefix for prefix in allowed if commands.needs_the_outside(prefix, has_sandbox=not missing)]
        remark = "is allowed, but gh, and git unless it only reads, ask each time."
        return unsandboxed + [f"`{prefix}` {remark}" for prefix in asking]

    def _record(self, record: Record) -> None:
        self.trajectory.add(record)
        self.watcher.show(record)
