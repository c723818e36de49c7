"""The terminal's front end for a chat: prints each answer, or its JSON, and asks its questions."""

import asyncio
import json
import os
import re
import subprocess
import tempfile
from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import Any

from pacenote import inert
from pacenote.agent.report import RunReport
from pacenote.agent.stopping import to_the_end
from pacenote.chat.brief import gaps
from pacenote.chat.controller import ChatController
from pacenote.chat.conversation import Conversation, Turn
from pacenote.chat.frontend import StepResult, WriteAnswer
from pacenote.chat.keeper import ChatKeeper
from pacenote.chat.proposal import Proposal
from pacenote.chat.selection import FileBuffer, Selection
from pacenote.chat.slash import UserMessage
from pacenote.chat.stored import ASSISTANT, BRIEF, USER, StoredChat, StoredEntry, new_key
from pacenote.cli.complete import INDEXING_SECONDS
from pacenote.cli.context import CommandContext
from pacenote.cli.output import tell
from pacenote.cli.terminal import draw, exit_code, print_report, streaming, unless_interrupted
from pacenote.config.schema import Settings
from pacenote.context.index.indexer import index_once
from pacenote.context.index.project import Project
from pacenote.errors import ActionError, PacenoteError, trying_to
from pacenote.pipeline.commands import COMMANDS
from pacenote.pipeline.slash import run_step
from pacenote.workspace.files import Files
from pacenote.workspace.workspace import Workspace

LOCATION = re.compile(r"(?P<file>.+?)(?::(?P<first>\d+)(?:-(?P<last>\d+))?)?", re.DOTALL)


async def converse(text: str, location: str | None, model: str | None, *, apply: bool, as_json: bool) -> int:
    """Answers `text`, and then follow-ups until an empty line or the agent's report. Returns the exit code."""
    place = LOCATION.fullmatch(location or "")
    path = Path(os.path.abspath(place["file"])) if place else None  # noqa: PTH100 - resolve() would hide a link's name
    root = Workspace([Path.cwd()]).root_of(path) or (path or Path()).parent
    flags = {"chat": {"model": model}, "pipeline": {"model": model}} if model else {}
    async with CommandContext(root, flags) as context:
        selection = _select(context.files, path.relative_to(root).as_posix(), place) if path and place else None
        frontend = TerminalFrontend(context, selection, apply=apply, as_json=as_json)
        await frontend.say(text)
        while frontend.is_attended and not frontend.report and (text := await context.terminal.read("> ")):
            try:
                await frontend.say(text)
            except PacenoteError as error:
                context.terminal.write(error.for_user, "red")
        return exit_code(frontend.report) if frontend.report else 0


class TerminalFrontend:
    def __init__(self, context: CommandContext, selection: Selection | None, *, apply: bool, as_json: bool) -> None:
        self.watcher = self._terminal = context.terminal
        self.is_attended = context.terminal.is_attended and not as_json
        self.report: RunReport | None = None
        self._apply = apply
        self._as_json = as_json
        self._result: dict[str, Any] = {}  # of the latest message, as --json prints it
        self._turn: Turn | None = None
        self._project: Project | None = None
        self._controller = ChatController(
            Conversation(context.files, selection, COMMANDS),
            self,
            settings=lambda: context.settings,
            model=lambda _, purpose: context.model(purpose),
            index=self._index,
            run_step=run_step,
        )
        self._entries: dict[str, StoredEntry] = {}
        chat, uri = StoredChat.begin(str(context.files.root)), selection.document().uri if selection else ""
        self._keeper = ChatKeeper(chat, uri, self._controller, self._terminal.warn)

    async def say(self, text: str) -> None:
        message = self._controller.parse(text)
        if self.is_attended:  # a script's chat gets no name, and so is not stored
            self._keeper.name(text)
        self._note(inert.markdown(text), USER)
        try:
            await self._answer(message)
        except PacenoteError as error:
            self._note_warnings(error.for_user)
            raise
        finally:
            self._keeper.keep(dict(self._entries))
            await to_the_end(self._keeper.flush())

    async def _answer(self, message: UserMessage) -> None:
        self._turn, self._result = None, {"answer": "", "diff": "", "applied": False, "notices": []}
        await self._controller.answer(message)
        brief = self._result.setdefault("brief", "")
        if self._as_json:
            print(json.dumps(self._result | {"gaps": gaps(brief) if brief else []}))
            return
        if self._turn:
            self._terminal.write(str(self._turn.spent), "dim")
        if brief:
            await self._hand_off(brief)

    async def stream(self, generate: WriteAnswer) -> Turn | None:
        said = ""

        def on_text(text: str) -> None:
            nonlocal said
            said = text
            show(text)

        with nullcontext(lambda _: None) if self._as_json else streaming() as show:
            turn = self._turn = await (unless_interrupted(generate(on_text)) if self.is_attended else generate(on_text))
        if turn is None:
            self._terminal.write("Stopped.")
            self._note(f"{inert.markdown(said)}\n\n*Stopped.*")
            return None
        self._note(f"{inert.markdown(turn.words)}\n\n*{turn.spent}*")
        self._note_warnings(*turn.notices)
        self._terminal.warn(*turn.notices)
        self._result |= {"answer": turn.answer, "notices": turn.notices, **asdict(turn.spent)}
        return turn

    def show_progress(self, text: str) -> None:
        self._terminal.write(text, "dim")

    def show_step(self, result: StepResult) -> None:
        self._result |= {"answer": result.markdown.replace(inert.JOINER, ""), "notices": result.notices}
        self._result |= {"model": result.model, **asdict(result.spent), "tokens": result.spent.tokens}
        if not self._as_json:
            draw(result.markdown)
        self._note(f"{result.markdown}\n\n*{result.spent}*")
        self._note_warnings(*result.notices)
        self._terminal.warn(*result.notices)
        self._terminal.write(str(result.spent), "dim")

    async def offer_proposal(self, proposal: Proposal) -> None:
        terminal, chosen = self._terminal, proposal.open if self._apply else []
        self._note(inert.code(proposal.diff(), "diff"))
        if self.is_attended:
            terminal.write(proposal.diff(), language="diff")
        elif not self._as_json:
            print(f"\n{inert.plain(proposal.diff())}", end="", flush=True)
        if self.is_attended and not self._apply:
            by_hunk = {"h": "hunk by hunk"} if len(proposal.hunks) > 1 else {}
            choice = await terminal.choose(f"Apply it to {proposal.name}?", {"y": "yes", **by_hunk, "n": "no"})
            chosen = proposal.open if choice == "y" else []
            for hunk in proposal.open if choice == "h" else []:
                terminal.write(proposal.diff_of(hunk), language="diff")
                chosen += [hunk] * (await terminal.choose("This one?", {"y": "yes", "n": "no"}) == "y")
        if chosen:
            await proposal.accept(chosen)
        self._note(f"Accepted {len(chosen)} of {len(proposal.hunks)} hunks.")
        hint = "" if self.is_attended else " --apply would apply it."
        terminal.write(f"Changed {proposal.name}." if chosen else f"{proposal.name} is unchanged.{hint}")
        self._result |= {"diff": proposal.diff(), "applied": bool(chosen)}

    def offer_brief(self, brief: str) -> None:
        self._result["brief"] = brief  # `say` asks about it, after the rest of the answer
        self._note(inert.code(brief), BRIEF)

    def show_report(self, report: RunReport) -> None:
        self.report = report
        self._note(report.markdown())
        self._result["answer"] = report.summary
        if not self._as_json:
            print_report(report)

    def withdraw_offer(self) -> None:
        """A terminal asks at once, so nothing stays on offer."""

    def _note(self, markdown: str, author: str = ASSISTANT) -> None:
        """Adds to the stored chat, which an editor can reopen."""
        self._entries[new_key()] = StoredEntry(author, markdown.strip())
        self._keeper.keep(dict(self._entries))

    def _note_warnings(self, *notices: str) -> None:
        for notice in notices:
            self._note(f"⚠ {inert.markdown(notice)}")

    async def _hand_off(self, brief: str) -> None:
        while True:
            print(f"\n{inert.plain(brief)}\n", flush=True)
            self._terminal.warn(*gaps(brief))
            if not self.is_attended:
                return tell("To start the agent, give this brief to `pacenote agent -`.")
            choice = await self._terminal.choose("Start the agent?", {"y": "yes", "e": "edit the brief", "n": "no"})
            if choice != "e":
                return await self._controller.start_agent(brief) if choice == "y" else None
            brief = await asyncio.to_thread(_edited, brief)

    async def _index(self, settings: Settings) -> Project | None:
        """Indexes the project once, and keeps that for follow-ups."""
        if self._project is None:
            root = self._controller.conversation.files.root
            self._project = await index_once(root, settings.privacy, INDEXING_SECONDS, tell)
        return self._project


def _select(files: Files, name: str, place: re.Match[str]) -> Selection:
    buffer = FileBuffer(files, name)
    lines = buffer.document().lines
    count = max(len(lines) - (not lines[-1]), 1)
    first, last = int(place["first"] or 1), int(place["last"] or place["first"] or count)
    if not 1 <= first <= last <= count:
        raise ActionError(f"{name} has no lines {first}-{last}; its lines run from 1 to {count}.")
    return Selection(buffer, range(first - 1, last), files.name_of(files.resolve(name)))


def _edited(brief: str) -> str:
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or ("notepad" if os.name == "nt" else "vi")
    with trying_to("edit the brief"), tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "brief.md")
        file.write_text(brief + "\n", "utf-8")
        subprocess.run(f"{editor} {file.name}", shell=True, cwd=folder, check=False)  # the variable may hold flags
        return file.read_text("utf-8-sig", "replace").strip()
