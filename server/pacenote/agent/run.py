"""One run of the agent: sets up the loop, enforces the time limit, and always records how it ended."""

import asyncio
import sys
import time
from collections.abc import Collection, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, get_args

from pacenote.agent import commands, instructions
from pacenote.agent.events import AgentOutcome, Answered, Decision, Ended, Noticed, Prompted, Question, Record, Watcher
from pacenote.agent.history import MessageHistory
from pacenote.agent.instructions import Instructions
from pacenote.agent.journal import Journal
from pacenote.agent.loop import Loop
from pacenote.agent.model_caller import ModelCaller
from pacenote.agent.permissions import Permissions
from pacenote.agent.sandbox.bubblewrap import WorkspaceMount, why_missing
from pacenote.agent.shell import Shell
from pacenote.agent.tools import mcp, search
from pacenote.agent.tools.base import ToolContext
from pacenote.agent.tools.files import FileTools
from pacenote.agent.tools.run import CommandTools
from pacenote.agent.tools.web import WebTools
from pacenote.agent.trajectory import Trajectory
from pacenote.agent.web import Web
from pacenote.config.schema import Settings
from pacenote.errors import ActionError, PacenoteError, SettingsError
from pacenote.models import providers
from pacenote.models.chat_model import ChatModel
from pacenote.templates import Templates
from pacenote.workspace.files import Files
from pacenote.workspace.secrets import PROSE, mask

MOST_ROOM = 40_000  # characters in one tool's result; a small window gets less
LONGEST_TASK = 200_000
ToolName = Literal["read_file", "list_files", "search", "edit_file", "write_file", "run", "fetch", "web_search"]
FILE_TOOLS: tuple[ToolName, ...] = ("read_file", "list_files", "search", "edit_file", "write_file")


def check_workspace(root: Path) -> None:
    if Path.home().resolve().is_relative_to(root) or root == root.parent:
        raise ActionError(f"{root} holds your home folder, so the agent does not work there. Open a project's folder.")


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
    fault: PacenoteError | None = None  # that ended it, and was not the model's own doing
    server_failures: list[str] = field(default_factory=list)  # of MCP servers
    has_started: bool = False

    async def work(self, task: str) -> None:
        """Works on `task`, or resumes the run if that is empty. Cancel it to stop the run."""
        self.check(task)
        with self.trajectory.held():
            self._record(Prompted(mask(task, PROSE), self.model.name))
            self.has_started, started = True, time.monotonic()
            ending: tuple[AgentOutcome, str] = "error", "Pacenote itself failed."
            try:
                async with AsyncExitStack() as stack, asyncio.timeout(60 * self.settings.agent.max_minutes) as clock:
                    ending = await (await self._loop(stack, clock)).run()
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
        if self.trajectory.started.root != str(self.files.root):
            raise ActionError(f"That run was in {self.trajectory.started.root}. Resume it from there.")
        if len(task) > LONGEST_TASK:
            raise ActionError(f"The task is longer than the limit of {LONGEST_TASK:,} characters.")
        said = [each for each in self.trajectory.records if isinstance(each, Answered | Prompted)]
        if not task.strip() and (not said or (isinstance(said[-1], Answered) and not said[-1].calls)):
            raise ActionError("There is nothing to go on with. Say what it should do.")
        if self.settings.agent.max_usd is not None and providers.cost(self.model.settings, 0, 0) is None:
            raise SettingsError(f"A budget in dollars needs input_price and output_price in models.{self.model.name}.")

    async def _loop(self, stack: AsyncExitStack, clock: asyncio.Timeout) -> Loop:
        async def ask(question: Question) -> Decision:
            """Asks the user, with the run's time limit paused."""
            now = asyncio.get_running_loop().time
            left = (clock.when() or 0) - now()
            clock.reschedule(None)
            decision = await self.watcher.ask(question)
            clock.reschedule(now() + left)
            return decision

        files, settings, trajectory = self.files, self.settings, self.trajectory
        permissions, journal = Permissions(settings.agent, ask, self._record), Journal(files, trajectory, self._record)
        room = min(self.model.window, MOST_ROOM)
        context = ToolContext(files, settings, permissions, journal, Templates(), self._record, room)
        await files.load_protected()
        listed = await asyncio.to_thread(files.listed)
        await journal.recover(listed)
        stack.push_async_callback(journal.scanner.close)
        pages = self.pages or await instructions.load(files, instructions.folders_above(listed))
        can_run = "run" in self.tools
        missing = await asyncio.to_thread(why_missing) if can_run else ""
        for warning in pages.warnings(self.model.window) + (self._warnings(missing) if can_run else []):
            self._record(Noticed(warning))
        mount = WorkspaceMount(files.root, hidden=self.hidden) if can_run and not missing else None
        shell = CommandTools(context, Shell(files, settings, trajectory.folder, mount))
        stack.push_async_callback(shell.close)
        own = [
            *FileTools(context, lambda: caller.in_view(trajectory.records)).tools(),
            *search.tools(context),
            *shell.tools(),
            *WebTools(context, self.web).tools(),
        ]
        tools = [tool for tool in own if tool.spec.name in self.tools or (tool.spec.name == "job" and can_run)]
        servers = mcp.connected(context, trajectory.folder / "mcp.log", self.server_failures)
        tools += await stack.enter_async_context(servers)
        by_name = {tool.spec.name: tool for tool in tools}
        facts = {"project": files.root.name, "system": sys.platform, "has_sandbox": bool(mount), "can_run": can_run}
        history = MessageHistory(context.templates)
        caller = ModelCaller(
            self.model,
            by_name.values(),
            pages,
            facts,
            settings.chat.max_tokens,
            history,
            lambda text: context.record(Noticed(text)),
        )
        return Loop(caller, by_name, context, trajectory.records, self.watcher.show)

    def _warnings(self, missing: str) -> list[str]:
        unsandboxed = [f"{missing} Commands run only if you approve them or have allowed them."] if missing else []
        asking = [prefix for prefix in self.settings.agent.allow_commands if commands.needs_the_outside(prefix)]
        remark = "is allowed, but gh, and git unless it only reads, ask each time."
        return unsandboxed + [f"`{prefix}` {remark}" for prefix in asking]

    def _record(self, record: Record) -> None:
        self.trajectory.add(record)
        self.watcher.show(record)
