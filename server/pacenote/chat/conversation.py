"""One conversation: each message goes out with what surrounds it, and comes back as words, an edit or a brief."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from pacenote.agent import instructions
from pacenote.agent.history import shortened
from pacenote.agent.model_caller import MARGIN, too_long
from pacenote.agent.untrusted import marked, sendable, spoken
from pacenote.chat import brief, reading, slash, surroundings
from pacenote.chat.fitting import fitted, refuse_syntax_errors
from pacenote.chat.fragments import refuse_fragment
from pacenote.chat.proposal import EditProposal, FileProposal, Proposal
from pacenote.chat.selection import Selection
from pacenote.chat.slash import Command, UserMessage
from pacenote.chat.stored import StoredTurn, new_key
from pacenote.chat.surroundings import ChatContext
from pacenote.chat.task_kind import kind_of
from pacenote.config.schema import Settings
from pacenote.context.index.corpus import Corpus
from pacenote.errors import ActionError, PromptTooLongError
from pacenote.inert import fenced
from pacenote.models.base import ChatRequest, Message
from pacenote.models.chat_model import ChatModel, Reply, Spent, size_of
from pacenote.models.tokens import count_tokens
from pacenote.templates import Templates
from pacenote.workspace.document import ANY_BREAK
from pacenote.workspace.files import Files, Problem
from pacenote.workspace.secrets import PROSE, mask

LONGEST_MESSAGE = 1_000_000
FRAME_TOKENS = 150  # for the headings and fences of the context
RECALLED_TURNS, LONGEST_RECALLED = 6, 600


@dataclass
class Turn:
    message: UserMessage
    asked: str  # the message as the model got it
    context: str
    answer: str = ""  # as the model wrote it
    words: str = ""  # without the code that became the proposal
    proposal: Proposal | None = None
    hand_off: str | None = None  # the goal, if the model proposes that
    notices: list[str] = field(default_factory=list)
    spent: Spent = field(default_factory=Spent)
    sources: list[str] = field(default_factory=list)  # the files in its context, or in that of an earlier turn
    accepted_earlier: list[str] = field(default_factory=list)  # before the chat was reopened
    key: str = field(default_factory=new_key)

    @property
    def accepted(self) -> list[str]:
        """The diffs of the hunks that the user has taken."""
        if self.proposal is None:
            return self.accepted_earlier
        return [self.proposal.diff_of(hunk) for hunk in self.proposal.hunks if hunk.state == "accepted"]

    def stored(self) -> StoredTurn:
        command, words = self.message.command.name, self.message.words
        return StoredTurn(command, words, self.asked, self.answer, self.words, self.sources, self.accepted)

    @classmethod
    def restored(cls, key: str, stored: StoredTurn) -> "Turn":
        message = UserMessage(replace(slash.PLAIN, name=stored.command), stored.words)
        turn = cls(message, stored.asked, "", stored.answer, stored.prose, key=key)
        turn.sources, turn.accepted_earlier = stored.sources, stored.accepted
        return turn


class Conversation:
    def __init__(self, files: Files, selection: Selection | None, steps: Sequence[Command] = ()) -> None:
        self.files = files
        self._steps = steps
        self.selection = selection
        self.problems: Sequence[Problem] = ()
        self.templates = Templates()
        self._turns: list[Turn] = []
        self._unfinished: Turn | None = None
        self._noticed: set[str] = set()

    def stored_turns(self) -> dict[str, StoredTurn]:
        return {turn.key: turn.stored() for turn in self._turns}

    def restore(self, turns: dict[str, StoredTurn]) -> None:
        self._turns = [Turn.restored(key, turn) for key, turn in turns.items()]

    def commands(self) -> list[Command]:
        return slash.available(self.templates, self._steps)

    def parse(self, text: str) -> UserMessage:
        """Parses and checks a message. Raises ActionError for one that should not even start a model."""
        if len(text) > LONGEST_MESSAGE:
            raise ActionError(f"The message is longer than the limit of {LONGEST_MESSAGE:,} characters.")
        message = slash.parse(ANY_BREAK.sub("\n", text), self.templates, self._steps)
        if self.selection is None and message.command.kind in ("edit", "file"):
            raise ActionError(f"/{message.command.name} needs some code. Name a file, or select lines.")
        if message.command.kind not in ("agent", "plan", "step") and not self._rendered(message):
            raise ActionError(f"The template of /{message.command.name} gives no text.")
        path = self.selection.document().path if self.selection else None
        if path and (reason := self.files.why_excluded(path)):
            raise ActionError(f"{path.name} is never sent to a model: {reason}.")
        return message

    async def say(
        self, message: UserMessage, model: ChatModel, settings: Settings, corpus: Corpus, on_text: Callable[[str], None]
    ) -> Turn:
        """Asks the model. A turn that fails leaves no trace; for one that is cancelled, call `keep_stopped`."""

        def show(text: str) -> None:
            turn.answer = spoken(text)
            on_text(turn.answer)

        while True:
            turn, found, sent = await self._prepare(message, model, settings, corpus)
            self._unfinished = turn
            try:
                reply = await model.reply(sent, show)
                break
            except PromptTooLongError:
                if not model.shrink_below(sent):
                    raise too_long(model) from None
        turn.answer, turn.spent = ANY_BREAK.sub("\n", spoken(reply.text)), reply.spent
        turn.words, turn.hand_off = reading.without_hand_off(turn.answer)
        turn.notices = [notice for notice in turn.notices if notice not in self._noticed]
        once_only = list(turn.notices)
        try:
            await asyncio.to_thread(self._propose, turn, found, reply)  # it parses the whole file
        except ActionError as error:
            turn.notices.append(f"No edit is offered. {error.for_user}")
        self._noticed.update(once_only)
        self._turns += [turn] if turn.answer.strip() else []  # providers refuse an empty message
        self._unfinished = None
        return turn

    def keep_stopped(self, message: UserMessage) -> None:
        """Keeps the question and what there is of its answer, so that "go on" means something."""
        turn, self._unfinished = self._unfinished, None
        if turn is None or turn.message is not message:  # the model had yet to be asked
            turn = Turn(message, self._asked(message), "")
        answer = self.templates.render("chat/stopped", answer=ANY_BREAK.sub("\n", turn.answer)).strip()
        self._turns.append(replace(turn, answer=answer, words=answer, proposal=None))

    def brief(self, message: UserMessage) -> str:
        turns = self._sendable_turns()
        said = [turn.message.words for turn in turns]
        goal = self._rendered(message) or next(filter(None, reversed(said)), "")
        selection, rows = self.selection, self.selection.rows if self.selection else range(0)
        kind = kind_of(goal, (str(turn.message) for turn in reversed(turns)))
        near = [f"line {each.row + 1}: {each.message}" for each in self.problems if each.row in rows]
        selected = [f"{selection.name}, lines {rows.start + 1}-{rows.stop}"] if selection else []
        recalled = [(str(turn.message), turn.words) for turn in turns[-RECALLED_TURNS:]]
        text = self.templates.render(
            "chat/brief",
            goal=goal,
            kind=kind,
            symptoms=[*near, *(brief.symptoms([*said, goal]) if kind == "bug" else ())],
            places=[*selected, *(name for name in _mentions(turns, message) if "." in name or "/" in name)],
            examples=[fenced(diff, "diff") for turn in turns for diff in turn.accepted],
            proof=brief.proof([*said, goal], self.files.root),
            turns=[[shortened(" ".join(part.split()), LONGEST_RECALLED) for part in pair] for pair in recalled],
        )
        return mask(text, PROSE).strip()

    def hand_off(self, goal: str) -> str:
        return self.brief(slash.parse(f"/{slash.AGENT} {goal}", self.templates))

    async def _prepare(
        self, message: UserMessage, model: ChatModel, settings: Settings, corpus: Corpus
    ) -> tuple[Turn, ChatContext, ChatRequest]:
        selection, name = self.selection, self.selection.name if self.selection else ""
        known = await instructions.load(self.files, (self.files.root / name).parents)
        system = sendable(self.templates.render("chat/system", pages=known.pages, has_selection=bool(selection)))
        asked, turns = self._asked(message), self._sendable_turns()
        answer_tokens = model.answer_tokens(settings.chat.max_tokens)
        limit = int(MARGIN * model.window) - answer_tokens
        room = limit - count_tokens(system + asked) - FRAME_TOKENS
        if room <= 0:
            raise too_long(model)
        mentions = _mentions(turns, message)
        found = await surroundings.gather(self.files, selection, self.problems, mentions, corpus, room)
        language = selection.language.name if selection else ""
        helpers = {"fenced": fenced, "untrusted": partial(marked, templates=self.templates)}
        context = self.templates.render("chat/context", name=name, language=language, **helpers, **vars(found))
        turn = Turn(message, asked, sendable(context).strip(), notices=[*known.warnings(model.window), *found.notices])
        shown = [name, *(each.path for each in (*found.definitions, *found.mentioned))]
        turn.sources = sorted({*shown, *(source for earlier in turns for source in earlier.sources)} - {""})
        if len(turns) < len(self._turns):
            turn.notices.append("Earlier turns that drew on a file which is now excluded are no longer sent.")
        for first in range(len(turns) + 1):  # the oldest turns make way
            sent = ChatRequest(system, _messages([*turns[first:], turn]), answer_tokens)
            if size_of(sent) <= limit:
                break
        return turn, found, sent

    def _rendered(self, message: UserMessage) -> str:
        selection = self.selection
        name, language = (selection.name, selection.language.name) if selection else ("", "")
        text = self.templates.render(message.command.template, words=message.words, path=name, language=language)
        return text.strip()

    def _asked(self, message: UserMessage) -> str:
        return sendable(mask(self._rendered(message), PROSE))

    def _sendable_turns(self) -> list[Turn]:
        """Leaves out those that saw a file which has been excluded since. Even their answers may quote it."""
        names = {name for turn in self._turns for name in turn.sources}
        excluded = {name for name in names if self.files.why_excluded(self.files.root / name)}
        return [turn for turn in self._turns if excluded.isdisjoint(turn.sources)]

    def _propose(self, turn: Turn, found: ChatContext, reply: Reply) -> None:
        snapshot, kind = found.snapshot, turn.message.command.kind
        if reply.truncated:
            turn.notices.append("The answer was cut off. Ask for less, or raise chat.max_tokens and context_tokens.")
        elif not turn.answer.strip():
            turn.notices.append("The model gave an empty answer.")
        if not (self.selection and snapshot):
            return
        block = reading.offered(turn.words, snapshot.selected, self.selection.language, kind)
        if block is None:
            return
        if not block.is_closed:
            raise ActionError("The code is unfinished.")
        path = reading.path_of(block, or_in_a_comment=kind == "file")
        if kind == "file" and not path:
            raise ActionError("The model did not name a file for it.")
        if kind == "file" or (path and not f"/{self.selection.name}".endswith(f"/{path}")):
            proposal: Proposal = FileProposal(self.files, path, block.text.split("\n"))
        else:
            written = fitted(block.text, snapshot, self.selection.language)
            proposal = EditProposal.of(self.selection, snapshot, written)
            refuse_fragment(written, snapshot, self.selection.language, turn.message.words)
            refuse_syntax_errors(written, snapshot, self.selection.language)
        if proposal.hunks:
            turn.proposal, turn.words = proposal, reading.without(turn.words, block)


def _mentions(turns: list[Turn], message: UserMessage) -> list[str]:
    messages = [*(turn.message for turn in turns), message]
    return list(dict.fromkeys(name for each in messages for name in surroundings.mentions(each.words)))


def _messages(turns: list[Turn]) -> tuple[Message, ...]:
    """Lays out the turns. The context is repeated only when it has changed, so an engine can reuse its cache."""
    messages, context = [], ""
    for turn in turns:
        parts = [turn.context * (turn.context != context), turn.asked]
        messages += [Message("user", "\n\n".join(filter(None, parts))), Message("assistant", sendable(turn.answer))]
        context = turn.context
    return tuple(messages[:-1])
