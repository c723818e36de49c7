"""Sends the agent's events as a session's updates, and puts its questions as requests for permission."""

import asyncio
import secrets
from contextlib import suppress
from typing import Any

from acp import Client, RequestError, schema

from pacenote import inert
from pacenote.acp.streaming import MarkdownStream
from pacenote.agent.events import (
    AgentEvent,
    Answered,
    Calling,
    Decision,
    Edited,
    Listed,
    Noticed,
    Observed,
    Printing,
    Prompted,
    ProposedEdit,
    Question,
    Record,
    Saying,
    Steered,
    Summarised,
)
from pacenote.agent.history import shortened
from pacenote.agent.steps import LONGEST_OUTPUT, SUMMARISED, is_todo, tail_of
from pacenote.models.base import Json

KINDS = {
    **dict.fromkeys(("list_files", "search", "find_symbol"), "search"),
    **dict.fromkeys(("edit_file", "write_file"), "edit"),
    **dict.fromkeys(("run", "job"), "execute"),
    **dict.fromkeys(("fetch", "web_search"), "fetch"),
    "read_file": "read",
}


class AcpView:
    def __init__(self, client: Client, session: str) -> None:
        self._client, self._session = client, session
        self._sending: asyncio.Task[None] | None = None  # the last in line
        self._stream = MarkdownStream()
        self._call = ""  # the id of the one in hand. The model's own ids may repeat.
        self._title = self._kind = ""
        self._diffs: list[Json] = []
        self._said: list[str] = []
        self._asking: asyncio.Future[Any] | None = None

    def show(self, event: AgentEvent) -> None:
        match event:
            case Saying(text):
                self._chunk(self._stream.more(text))
            case Answered(text):
                self._chunk(self._stream.rest(text))
            case Calling() if not is_todo(event):
                self._begin(event.title)
            case Edited(edit):
                self._diffs = [_diff(edit)]
            case Printing():
                self._update("in_progress", [_content(inert.code("\n".join(tail_of(event))))])
            case Observed(ok=ok) if not is_todo(event):
                if not self._call:  # it was skipped, or is being replayed
                    self._begin(event.title)
                told = inert.code(shortened(event.for_user or event.output, LONGEST_OUTPUT))
                self._update("completed" if ok else "failed", [*self._diffs, _content(told)])
                self._call, self._diffs = "", []
            case Listed(todos):
                entries = [{"content": inert.markdown(e.text), "priority": "medium", "status": e.state} for e in todos]
                self.send(schema.AgentPlanUpdate.model_validate({"sessionUpdate": "plan", "entries": entries}))
            case Summarised():
                self.say(f"*{SUMMARISED}*")
            case Noticed(text):
                self.say(f"⚠ {inert.markdown(text)}")

    def replay(self, records: list[Record]) -> None:
        for record in records:
            if isinstance(record, Prompted | Steered) and record.text:
                chunk = {"sessionUpdate": "user_message_chunk", "content": _text(inert.markdown(record.text))}
                self.send(schema.UserMessageChunk.model_validate(chunk))
            else:
                self.show(record)

    def say(self, markdown: str) -> None:
        self._chunk(self._stream.rest(None) + f"{markdown}\n\n" * bool(markdown))

    def finish(self) -> None:
        """Closes what a stop has left open."""
        self.say("")
        if self._call:
            self._update("failed", [_content("Stopped.")])
        for text in self.take_messages():
            self.say(f"⚠ This was not sent: {inert.literal(text)}")
        self._call, self._diffs = "", []

    def steer(self, text: str) -> None:
        """While a question is open, it is a refusal with instructions."""
        self._said.append(text)
        if self._asking and not self._asking.done():
            self._asking.set_result(None)

    def take_messages(self) -> list[str]:
        said, self._said = self._said, []
        return said

    async def ask(self, question: Question) -> Decision:
        options: dict[Decision, tuple[str, str]] = {"yes": ("Allow", "allow_once")}
        if question.always:
            options["always"] = f"Allow {question.always} in this session", "allow_always"
        options["no"] = "Refuse", "reject_once"
        title, detail = inert.markdown(question.text), inert.unpadded(question.detail)
        if question.edit:
            picked = await self._pick(title, [_diff(question.edit)], options)
        elif detail:  # in the title too, since some editors show nothing else
            drawn = f"{inert.code(detail, question.language)}\n\n{inert.size_note(detail)}".strip()
            picked = await self._pick(f"{title} {inert.literal(detail)}", [_content(drawn)], options)
        else:
            picked = await self._pick(title, [], options)
        return next((decision for decision in options if decision == picked), "no")

    async def confirm(self, offer: str) -> bool:
        return await self.choose(offer, {"y": "download it", "n": "not now"}) == "y"

    async def choose(self, question: str, choices: dict[str, str]) -> str:
        """The last choice is the safe one."""
        safe = list(choices)[-1]
        options = {
            key: (own.capitalize(), "reject_once" if key == safe else "allow_once") for key, own in choices.items()
        }
        picked = await self._pick(inert.markdown(question), [], options)
        return picked if picked in choices else safe

    def send(self, update: Any) -> None:
        """Updates go out in order, and none waits for the client."""

        async def after(earlier: asyncio.Task[None] | None) -> None:
            if earlier:
                await asyncio.wait([earlier])
            with suppress(OSError):  # the editor is gone, which must not cut short the clearing up
                await self._client.session_update(session_id=self._session, update=update)

        self._sending = asyncio.create_task(after(self._sending))

    async def flush(self) -> None:
        if self._sending:
            await asyncio.wait([self._sending])

    async def _pick(self, title: str, content: list[Json], options: dict[Any, tuple[str, str]]) -> str:
        """Gives the option's key, or "" for none."""
        is_its_own = not self._call
        if is_its_own:
            self._begin(title)
        offered = [{"optionId": key, "name": name, "kind": kind} for key, (name, kind) in options.items()]
        call = {"toolCallId": self._call, "status": "pending", "content": content, "kind": self._kind}
        call["title"] = title
        await self.flush()
        request = asyncio.ensure_future(
            self._client.request_permission(
                session_id=self._session,
                tool_call=schema.ToolCallUpdate.model_validate(call),
                options=list(map(schema.PermissionOption.model_validate, offered)),
            )
        )
        self._asking, picked = asyncio.Future(), ""
        try:
            await asyncio.wait([request, self._asking], return_when=asyncio.FIRST_COMPLETED)
            with suppress(RequestError, OSError, ValueError):
                picked = getattr(request.result().outcome, "option_id", "") if request.done() else ""
        finally:
            request.cancel()
            self._asking = None
        self._update("completed" if is_its_own else "in_progress", content, title=self._title)
        self._call = "" if is_its_own else self._call
        return picked

    def _begin(self, title: str) -> None:
        self._call, self._title = secrets.token_hex(8), inert.markdown(title)
        self._kind = KINDS.get(title.partition(" ")[0], "other")
        call: Json = {"toolCallId": self._call, "title": self._title, "kind": self._kind, "status": "in_progress"}
        self.send(schema.ToolCallStart.model_validate({"sessionUpdate": "tool_call", **call}))

    def _update(self, status: str, content: list[Json], **more: str) -> None:
        update = {"sessionUpdate": "tool_call_update", "toolCallId": self._call, "status": status, "content": content}
        self.send(schema.ToolCallProgress.model_validate(update | more))

    def _chunk(self, markdown: str) -> None:
        if markdown:
            chunk = {"sessionUpdate": "agent_message_chunk", "content": _text(markdown)}
            self.send(schema.AgentMessageChunk.model_validate(chunk))


def _text(markdown: str) -> Json:
    return {"type": "text", "text": markdown}


def _content(markdown: str) -> Json:
    return {"type": "content", "content": _text(markdown)}


def _diff(edit: ProposedEdit) -> Json:
    return {"type": "diff", "path": str(edit.path), "oldText": edit.before, "newText": edit.after}
