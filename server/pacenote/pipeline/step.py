"""The one way in which a step asks a model: stable text first, JSON to a schema, one repair, within the budget."""

import json
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from dataclasses import asdict, replace
from typing import Any, Protocol, TypeVar

from pacenote.agent.history import shortened
from pacenote.agent.instructions import InstructionFile
from pacenote.agent.model_caller import MARGIN, too_long
from pacenote.agent.untrusted import marked, sendable
from pacenote.config.schema import Settings
from pacenote.errors import ModelError, PromptTooLongError
from pacenote.models import providers
from pacenote.models.base import ChatRequest, Message
from pacenote.models.chat_model import ChatModel, Reply, size_of
from pacenote.models.tokens import count_tokens
from pacenote.pipeline import answers, guidance
from pacenote.pipeline.answers import SchemaT
from pacenote.pipeline.budget import Budget
from pacenote.pipeline.parts import Section, first_part
from pacenote.templates import Templates
from pacenote.workspace.secrets import mask

LARGEST_PART = 24_000  # tokens; models overlook more in a longer one
SMALLEST_PART = 100
REPAIR_TOKENS = 400  # kept free for the second request
LONGEST_ECHO = 600
LOOKING_SHARE, OUTLINE_SHARE, MOST_LOOK_ROUNDS = 0.2, 0.1, 3
AnswerT_contra = TypeVar("AnswerT_contra", contravariant=True)


class Looks(Protocol[AnswerT_contra]):
    """Gives a model what its answer asks to see."""

    def wants_more(self, answer: AnswerT_contra) -> bool: ...

    async def more(self, answer: AnswerT_contra, characters: int) -> str: ...


class Step:
    def __init__(
        self, settings: Settings, connect: Callable[[], Awaitable[ChatModel]], tell: Callable[[str], None]
    ) -> None:
        """`connect` is called only once a model is needed. `tell` shows progress."""
        self.settings = settings
        self.tell = tell
        self.budget = Budget(settings.pipeline)
        self.templates = Templates()
        self.pages: list[InstructionFile] = []
        self.notices: list[str] = []
        self._connect = connect
        self._model: ChatModel | None = None

    @property
    def model_name(self) -> str:
        return self._model.name if self._model else ""

    def as_json(self) -> dict[str, Any]:
        spent = self.budget.spent
        return {"notices": self.notices, "model": self.model_name, **asdict(spent), "tokens": spent.tokens}

    def notice(self, text: str) -> None:
        self.notices += [text] * (text not in self.notices)

    def untrusted(self, text: str) -> str:
        return marked(mask(text), self.templates)

    async def model(self) -> ChatModel:
        self._model = self._model or await self._connect()
        return self._model

    async def room(self, task: str, shape: type[SchemaT], most: int = LARGEST_PART) -> int:
        """How many tokens of material fit in one request."""
        model = await self.model()
        empty = self._request(model, task, shape, "")
        room = int(MARGIN * model.window) - empty.max_tokens - size_of(empty) - REPAIR_TOKENS
        if room < SMALLEST_PART:
            raise too_long(model)
        return min(room, most)

    async def ask(self, task: str, shape: type[SchemaT], material: str) -> SchemaT:
        """Asks with the instructions in the template `task`. The caller has marked what is untrusted in `material`."""
        model = await self.model()
        request = self._request(model, task, shape, material)
        reply = await self._reply(model, request)
        try:
            return answers.parse(reply.text, shape)
        except ValueError as problem:
            asked = self.templates.render("pipeline/repair", problem=problem, was_cut_off=reply.truncated)
        said = Message("assistant", sendable(shortened(reply.text, LONGEST_ECHO)).strip() or "…")
        messages = (*request.messages, said, Message("user", sendable(asked)))
        reply = await self._reply(model, replace(request, messages=messages))
        try:
            return answers.parse(reply.text, shape)
        except ValueError as problem:
            cause = "it was cut off. Raise chat.max_tokens or context_tokens" if reply.truncated else problem
            raise ModelError(f"The answer of {model.name} was unusable twice: {cause}.") from None

    async def ask_in_parts(
        self,
        task: str,
        shape: type[SchemaT],
        sections: Sequence[Section],
        outline: Section | None = None,
        looks: Looks[SchemaT] | None = None,
    ) -> AsyncIterator[tuple[SchemaT, list[Section]]]:
        """Asks once for each part that fits the window. Yields each answer, with the sections still unread.

        If there are several parts, each starts with as much of the `outline` as a small share of it holds.
        """
        number = 1
        while sections:
            model, room = await self.model(), await self.room(task, shape, most=2 * LARGEST_PART)
            size = min(int(room * (1 - LOOKING_SHARE * bool(looks))), LARGEST_PART)
            part, rest = first_part(sections, size)
            if not (is_whole := number == 1 and not rest) and outline:
                part, rest = first_part(sections, size - int(OUTLINE_SHARE * size))
                part = [*first_part([outline], int(OUTLINE_SHARE * size))[0], *part]
            text = self.untrusted("\n\n".join(map(str, part)))
            material = self.templates.render("pipeline/part", text=text, number=number, is_whole=is_whole)
            self.tell(f"Asking {model.name}" + f", part {number}" * (not is_whole))
            try:
                answer = await self.ask(task, shape, material)
                if looks:
                    answer = await self._look(task, answer, material, looks, rest)
            except PromptTooLongError:
                if not model.shrink_below(self._request(model, task, shape, material)):
                    raise too_long(model) from None
            else:
                if providers.runs_locally(model.settings) and answers.is_full(answer):
                    self.notice(f"{model.name} gave as many items as one answer can hold, so there may be more.")
                sections, number = rest, number + 1
                yield answer, rest

    async def _look(
        self, task: str, answer: SchemaT, material: str, looks: Looks[SchemaT], unread: list[Section]
    ) -> SchemaT:
        """Asks again with what the model wants to see, as long as that leaves the budget for the `unread` parts."""
        for rounds_left in reversed(range(MOST_LOOK_ROUNDS)):
            if not looks.wants_more(answer):
                break
            model, shape = await self.model(), type(answer)
            room = min(await self.room(task, shape, most=model.window) - count_tokens(material), LARGEST_PART)
            needed = size_of(self._request(model, task, shape, material)) + sum(count_tokens(str(e)) for e in unread)
            if (room := min(room, self.budget.tokens_left - needed - REPAIR_TOKENS)) < SMALLEST_PART:
                self.notice(f"{model.name} asked to see more, for which the window or the budget had no room.")
                break
            self.tell(f"Looking up what {model.name} asked for")
            found = self.untrusted(await looks.more(answer, 2 * room))
            material += self.templates.render("pipeline/looked", text=found, is_last=not rounds_left)
            answer = await self.ask(task, shape, material)
        return answer

    def _request(self, model: ChatModel, task: str, shape: type[SchemaT], material: str) -> ChatRequest:
        pages = guidance.fitting(self.pages, model.window)
        if left_out := [page.path for page in self.pages if page not in pages]:
            self.notice(f"The model's window has no room for {', '.join(left_out)}.")
        described = json.dumps(answers.schema_of(shape, bounded=False))
        return ChatRequest(
            sendable(self.templates.render(f"pipeline/{task}", pages=pages, schema=described)),
            (Message("user", sendable(material)),),
            model.answer_tokens(self.settings.chat.max_tokens),
            schema=answers.schema_of(shape, bounded=providers.runs_locally(model.settings)),
            shares_system=True,
        )

    async def _reply(self, model: ChatModel, request: ChatRequest) -> Reply:
        self.budget.admit(model, size_of(request))
        try:
            async with self.budget.timed():
                reply = await model.reply(request)
        finally:
            self.budget.spent += model.take_spent()
        self.budget.spent += reply.spent
        return reply
