"""One conversation: each message goes out with what surrounds it, and comes back as words, an edit or a brief."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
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
from pacenote.chat.surroundings import ChatContext, Problem
from pacenote.config.schema import Settings
from pacenote.context.index.corpus import Corpus
from pacenote.errors import ActionError, PromptTooLongError
from pacenote.inert import fenced
from pacenote.models.base import ChatRequest, Message
from pacenote.models.chat_model import ChatModel, Reply, Spent, size_of
from pacenote.models.tokens import count_tokens
from pacenote.templates import Templates
from pacenote.workspace.document import ANY_BREAK
from pacenote.workspace.files import Files
from pacenote.workspace.secrets import PROSE, mask

LONGEST_MESSAGE = 1_000_000
FRAME_TOKENS = 150  # for the headings and fences of the context
RECALLED_TURNS, LONGEST_RECALLED = 6, 600


@dataclass
class Turn:
    request: UserMessage
    asked: str  # the request as the model got it
    context: str
    answer: str = ""  # as the model wrote it
    words: str = ""  # without the code that became the proposal
    proposal: Proposal | None = None
    hand_off: str | None = None  # the goal, if the model proposes that
    notices: list[str] = field(default_factory=list)
    spent: Spent = field(default_factory=Spent)


class Conversation:
    def __init__(self, files: Files, selection: Selection | None, steps: Sequence[Command] = ()) -> None:
        self.files = files
        self.steps = steps
        self.selection = selection
        self.problems: Sequence[Problem] = ()
        self.templates = Templates()
        self._turns: list[Turn] = []
        self._noticed: set[str] = set()

    def parse(self, message: str) -> UserMessage:
        """Raises ActionError for anything that should not even start a model."""
        if len(message) > LONGEST_MESSAGE:
            raise ActionError(f"The message is longer than the limit of {LONGEST_MESSAGE:,} characters.")
        request = slash.parse(ANY_BREAK.sub("\n", message), self.templates, self.steps)
        if self.selection is None and request.command.yields in ("edit", "file"):
            raise ActionError(f"/{request.command.name} needs some code. Name a file, or select lines.")
        if request.command.yields not in ("agent", "step") and not self._rendered(request):
            raise ActionError(f"The template of /{request.command.name} gives no text.")
        path = self.selection.document().path if self.selection else None
        if path and (reason := self.files.why_excluded(path)):
            raise ActionError(f"{path.name} is never sent to a model: {reason}.")
        return request

    async def say(
        self, request: UserMessage, model: ChatModel, settings: Settings, corpus: Corpus, on_text: Callable[[str], None]
    ) -> Turn:
        """One that fails or is cancelled leaves no trace in the conversation."""
        while True:
            turn, found, sent = await self._prepare(request, model, settings, corpus)
            try:
                reply = await model.reply(sent, lambda text: on_text(spoken(text)))
                break
            except PromptTooLongError:
                if not model.shrink_below(sent):
                    raise too_long(model) from None
        turn.answer, turn.spent = ANY_BREAK.sub("\n", spoken(reply.text)), reply.spent
        turn.words, turn.hand_off = reading.without_hand_off(turn.answer)
        turn.notices = [notice for notice in turn.notices if notice not in self._noticed]
        self._noticed.update(turn.notices)
        try:
            self._propose(turn, found, reply)
        except ActionError as error:
            turn.notices.append(f"No edit is offered. {error}")
        self._turns += [turn] if turn.answer.strip() else []  # providers refuse an empty message
        return turn

    def brief(self, request: UserMessage) -> str:
        said = [turn.request.words for turn in self._turns]
        goal = self._rendered(request) or next(filter(None, reversed(said)), "")
        selection, rows = self.selection, self.selection.rows if self.selection else range(0)
        kind = brief.kind_of(goal, (str(turn.request) for turn in reversed(self._turns)))
        near = [f"line {each.row + 1}: {each.message}" for each in self.problems if each.row in rows]
        proposals = [turn.proposal for turn in self._turns if turn.proposal]
        accepted = [each.diff_of(hunk) for each in proposals for hunk in each.hunks if hunk.state == "accepted"]
        selected = [f"{selection.name}, lines {rows.start + 1}-{rows.stop}"] if selection else []
        recalled = [(str(turn.request), turn.words) for turn in self._turns[-RECALLED_TURNS:]]
        text = self.templates.render(
            "chat/brief",
            goal=goal,
            kind=kind,
            symptoms=[*near, *(brief.symptoms([*said, goal]) if kind == "bug" else ())],
            places=[*selected, *(name for name in self._mentions(request) if "." in name or "/" in name)],
            examples=[fenced(diff, "diff") for diff in accepted],
            proof=brief.proof([*said, goal], self.files.root),
            turns=[[shortened(" ".join(part.split()), LONGEST_RECALLED) for part in pair] for pair in recalled],
        )
        return mask(text, PROSE).strip()

    def hand_off(self, goal: str) -> str:
        return self.brief(slash.parse(f"/{slash.AGENT} {goal}", self.templates))

    async def _prepare(
        self, request: UserMessage, model: ChatModel, settings: Settings, corpus: Corpus
    ) -> tuple[Turn, ChatContext, ChatRequest]:
        selection, name = self.selection, self.selection.name if self.selection else ""
        known = await instructions.load(self.files, (self.files.root / name).parents)
        system = sendable(self.templates.render("chat/system", pages=known.pages, has_selection=bool(selection)))
        asked, answer_tokens = (
            sendable(mask(self._rendered(request), PROSE)),
            model.answer_tokens(settings.chat.max_tokens),
        )
        limit = int(MARGIN * model.window) - answer_tokens
        room = limit - count_tokens(system + asked) - FRAME_TOKENS
        if room <= 0:
            raise too_long(model)
        found = await surroundings.gather(self.files, selection, self.problems, self._mentions(request), corpus, room)
        language = selection.language.name if selection else ""
        helpers = {"fenced": fenced, "untrusted": partial(marked, templates=self.templates)}
        context = self.templates.render("chat/context", name=name, language=language, **helpers, **vars(found))
        turn = Turn(request, asked, sendable(context).strip(), notices=[*known.warnings(model.window), *found.notices])
        for first in range(len(self._turns) + 1):  # the oldest turns make way
            sent = ChatRequest(system, _messages([*self._turns[first:], turn]), answer_tokens)
            if size_of(sent) <= limit:
                break
        return turn, found, sent

    def _rendered(self, request: UserMessage) -> str:
        selection = self.selection
        name, language = (selection.name, selection.language.name) if selection else ("", "")
        return self.templates.render(
            request.command.template, words=request.words, path=name, language=language
        ).strip()

    def _mentions(self, request: UserMessage) -> list[str]:
        requests = [*(turn.request for turn in self._turns), request]
        return list(dict.fromkeys(name for each in requests for name in surroundings.mentions(each.words)))

    def _propose(self, turn: Turn, found: ChatContext, reply: Reply) -> None:
        snapshot, yields = found.snapshot, turn.request.command.yields
        if reply.truncated:
            turn.notices.append("The answer was cut off. Ask for less, or raise chat.max_tokens and context_tokens.")
        elif not turn.answer.strip():
            turn.notices.append("The model gave an empty answer.")
        if not (self.selection and snapshot):
            return
        block = reading.offered(turn.words, snapshot.selected, self.selection.language, yields)
        if block is None:
            return
        if not block.is_closed:
            raise ActionError("The code is unfinished.")
        path = reading.path_of(block, or_in_a_comment=yields == "file")
        if yields == "file" and not path:
            raise ActionError("The model did not name a file for it.")
        if yields == "file" or (path and not f"/{self.selection.name}".endswith(f"/{path}")):
            proposal: Proposal = FileProposal(self.files, path, block.text.split("\n"))
        else:
            written = fitted(block.text, snapshot, self.selection.language)
            proposal = EditProposal(self.selection, snapshot, written)
            refuse_fragment(written, snapshot, self.selection.language, turn.request.words)
            refuse_syntax_errors(written, snapshot, self.selection.language)
        if proposal.hunks:
            turn.proposal, turn.words = proposal, reading.without(turn.words, block)


def _messages(turns: list[Turn]) -> tuple[Message, ...]:
    """The context is repeated only when it has changed, so that an engine need not read the rest again."""
    messages, context = [], ""
    for turn in turns:
        parts = [turn.context * (turn.context != context), turn.asked]
        messages += [Message("user", "\n\n".join(filter(None, parts))), Message("assistant", sendable(turn.answer))]
        context = turn.context
    return tuple(messages[:-1])
