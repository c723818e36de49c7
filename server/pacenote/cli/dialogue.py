"""The conversation behind `pacenote chat`."""

import json
import os
import re
import subprocess
import tempfile
from contextlib import nullcontext
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from pacenote import inert
from pacenote.agent.trajectory import Trajectory
from pacenote.chat.brief import gaps
from pacenote.chat.conversation import Conversation
from pacenote.chat.proposal import Proposal
from pacenote.chat.selection import FileBuffer, Selection
from pacenote.chat.slash import UserMessage
from pacenote.cli.agent import work
from pacenote.cli.complete import INDEXING_SECONDS
from pacenote.cli.context import CommandContext
from pacenote.cli.output import tell
from pacenote.cli.terminal import draw, streaming, unless_interrupted
from pacenote.context.index.corpus import Corpus
from pacenote.context.index.indexer import Indexer
from pacenote.context.index.project import EMPTY
from pacenote.errors import ActionError, PacenoteError, trying_to
from pacenote.pipeline import slash
from pacenote.pipeline.commands import COMMANDS
from pacenote.status import StatusBoard
from pacenote.workspace.files import Files
from pacenote.workspace.workspace import Workspace

LOCATION = re.compile(r"(?P<file>.+?)(?::(?P<first>\d+)(?:-(?P<last>\d+))?)?", re.DOTALL)


async def converse(message: str, location: str | None, model: str | None, *, apply: bool, as_json: bool) -> int:
    place = LOCATION.fullmatch(location or "")
    path = Path(os.path.abspath(place["file"])) if place else None  # noqa: PTH100 - resolve() would hide a link's name
    workspace = Workspace([Path.cwd()])
    root = workspace.root_of(path) or (path or Path()).parent
    async with CommandContext(root, {"chat": {"model": model}, "pipeline": {"model": model}} if model else {}) as desk:
        selection = _select(desk.files, path.relative_to(root).as_posix(), place) if path and place else None
        dialogue = Dialogue(desk, Conversation(desk.files, selection, COMMANDS), apply, as_json)
        code = await dialogue.answer(message)
        while dialogue.is_attended and code is None and (message := await desk.terminal.read("> ")):
            try:
                code = await dialogue.answer(message)
            except PacenoteError as error:
                desk.terminal.write(str(error), "red")
        return code or 0


@dataclass
class Dialogue:
    desk: CommandContext
    conversation: Conversation
    apply: bool
    as_json: bool
    corpus: Corpus | None = None

    @property
    def is_attended(self) -> bool:
        return self.desk.terminal.is_attended and not self.as_json

    async def answer(self, message: str) -> int | None:
        """An exit code, once the agent has taken over."""
        request = self.conversation.parse(message)
        result: dict[str, Any] = {"answer": "", "diff": "", "applied": False, "notices": []}
        if request.command.yields == "agent":
            brief = self.conversation.brief(request)
        elif request.command.yields == "step":
            brief, result = "", result | await self._step(request)
        else:
            model, corpus = await self.desk.model("chat"), await self._indexed()
            with nullcontext(lambda _: None) if self.as_json else streaming() as on_text:
                saying = self.conversation.say(request, model, self.desk.settings, corpus, on_text)
                turn = await (unless_interrupted(saying) if self.is_attended else saying)
            if turn is None:
                self.desk.terminal.write("Stopped.")
                return None
            for notice in turn.notices:
                self.desk.terminal.write(notice, "yellow")
            result |= {"answer": turn.answer, "notices": turn.notices, **asdict(turn.spent)}
            if turn.proposal:
                result |= {"diff": turn.proposal.diff(), "applied": await self._review(turn.proposal)}
            if not self.as_json:
                self.desk.terminal.write(str(turn.spent), "dim")
            brief = "" if turn.hand_off is None else self.conversation.hand_off(turn.hand_off)
        if self.as_json:
            print(json.dumps(result | {"brief": brief, "gaps": gaps(brief) if brief else []}))
        return await self._hand_off(brief) if brief and not self.as_json else None

    async def _step(self, request: UserMessage) -> dict[str, Any]:
        step = self.desk.step()
        reply = await slash.carry_out(request, self.conversation, step)
        result = {"answer": reply.markdown.replace(inert.JOINER, ""), **step.as_json()}
        if not self.as_json:
            draw(reply.markdown)
        self.desk.account_for(step)
        if reply.proposal:
            result |= {"diff": reply.proposal.diff(), "applied": await self._review(reply.proposal)}
        return result

    async def _review(self, proposal: Proposal) -> bool:
        terminal, chosen = self.desk.terminal, proposal.open if self.apply else []
        if self.is_attended:
            terminal.write(proposal.diff(), language="diff")
        elif not self.as_json:
            print(f"\n{inert.plain(proposal.diff())}", end="", flush=True)
        if self.is_attended and not self.apply:
            by_hunk = {"h": "hunk by hunk"} if len(proposal.hunks) > 1 else {}
            choice = await terminal.choose(f"Apply it to {proposal.name}?", {"y": "yes", **by_hunk, "n": "no"})
            chosen = proposal.open if choice == "y" else []
            for hunk in proposal.open if choice == "h" else []:
                terminal.write(proposal.diff_of(hunk), language="diff")
                chosen += [hunk] * (await terminal.choose("This one?", {"y": "yes", "n": "no"}) == "y")
        if chosen:
            await proposal.accept(chosen)
        hint = "" if self.is_attended else " --apply would apply it."
        terminal.write(f"Changed {proposal.name}." if chosen else f"{proposal.name} is unchanged.{hint}")
        return bool(chosen)

    async def _hand_off(self, brief: str) -> int | None:
        terminal = self.desk.terminal
        while True:
            print(f"\n{inert.plain(brief)}\n", flush=True)
            for gap in gaps(brief):
                terminal.write(gap, "yellow")
            if not self.is_attended:
                tell("To start the agent, give this brief to `pacenote agent -`.")
                return None
            choice = await terminal.choose("Start the agent?", {"y": "yes", "e": "edit the brief", "n": "no"})
            if choice != "e":
                return await work(self.desk, Trajectory.begin(self.desk.files.root), brief) if choice == "y" else None
            brief = _edited(brief)

    async def _indexed(self) -> Corpus:
        selection, settings = self.conversation.selection, self.desk.settings
        if self.corpus is None and selection and settings.completion.related_files:
            indexer = Indexer(Workspace(), StatusBoard(lambda _: None, tell))
            try:
                project = indexer.project(self.desk.files.root, settings.privacy)
                await indexer.settle(INDEXING_SECONDS)
                self.corpus = project.corpus(selection.language.family) if project else EMPTY
            finally:
                await indexer.close()
        return self.corpus or EMPTY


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
