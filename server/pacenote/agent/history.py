"""Turns a run's records into the messages that a model gets, cut to fit its window."""

import json
from dataclasses import replace

from pacenote.agent.events import Answered, Observed, Prompted, Record, Redone, Undone
from pacenote.agent.untrusted import marked, sendable
from pacenote.models.base import Message, ToolCall
from pacenote.models.tokens import count_tokens
from pacenote.templates import Templates

AFTER_PRUNING = 0.7  # of the room: pruning spoils the provider's cache, so it is done seldom and deeply
LONGEST_OLD_ARGUMENT = 200
TurnMessages = list[Message]


def shortened(text: str, most: int) -> str:
    """Cuts out the middle. More of the end is kept, since that is where a command says how it went."""
    if len(text) <= most:
        return text
    return f"{text[: most // 3]}\n[… {len(text) - most:,} characters left out …]\n{text[-(2 * most // 3) :]}"


class MessageHistory:
    def __init__(self, templates: Templates) -> None:
        self.templates = templates
        self._cuts = {"pruned": 0, "dropped": 0}  # how many of the first turns
        self.latest: list[Message] = []  # what `messages` last gave, before it was marked as untrusted

    def messages(self, records: list[Record], tokens: int) -> tuple[Message, ...]:
        """Builds messages that fit `tokens`. Old tool output goes first, then old turns; the user's words stay."""
        turns = self._turns(records)
        last = max((index for index, turn in enumerate(turns) if turn[0].role == "assistant"), default=0)
        kept = [self._reduced(turn, index) for index, turn in enumerate(turns)]
        sizes = list(map(_size, kept))
        for cut in self._cuts:
            is_over = sum(sizes) > tokens
            while is_over and sum(sizes) > AFTER_PRUNING * tokens and self._cuts[cut] < last:
                index = self._cuts[cut]
                self._cuts[cut] += 1
                kept[index] = self._reduced(turns[index], index)
                sizes[index] = _size(kept[index])
        if sum(sizes) > tokens and len(kept[last]) > 1:
            said, *results = kept[last]
            share = 2 * max(tokens - sum(sizes) + _size(results), 100) // len(results)
            kept[last] = [said, *(replace(result, content=shortened(result.content, share)) for result in results)]
        self.latest = [message for turn in kept for message in turn]
        return tuple(map(self._marked, self.latest))

    def _turns(self, records: list[Record]) -> list[TurnMessages]:
        turns: list[TurnMessages] = []
        waiting: list[int] = []  # the places in the last turn that have no result yet
        undone: list[str] = []
        for record in records:
            if isinstance(record, Undone):
                undone.append(record.path)
            elif isinstance(record, Redone):
                undone = [path for path in undone if path != record.path]
            elif isinstance(record, Prompted) and (record.text or undone):
                if turns and turns[-1][-1].role == "tool":  # Mistral refuses a user's message straight after a tool's
                    turns[-1].append(Message("assistant", self.templates.render("agent/paused")))
                said = self.templates.render("agent/prompt", text=record.text, undone=undone)
                turns.append([Message("user", said)])
                undone = []
            elif isinstance(record, Answered) and (record.text or record.calls):
                lost = self.templates.render("agent/interrupted")
                results = [Message("tool", lost, (call,)) for call in record.calls]
                turns.append([Message("assistant", record.text, record.calls, record.thoughts), *results])
                waiting = list(range(1, len(turns[-1])))
            elif isinstance(record, Observed) and waiting:
                place = waiting.pop(0)
                turns[-1][place] = replace(turns[-1][place], content=record.output)
        return turns

    def _reduced(self, turn: TurnMessages, index: int) -> TurnMessages:
        if index >= self._cuts["pruned"] or turn[0].role == "user":
            return turn
        if index < self._cuts["dropped"]:
            return []
        stub = self.templates.render("agent/pruned")
        results = [replace(result, content=min(result.content, stub, key=len)) for result in turn[1:]]
        return [replace(turn[0], calls=tuple(map(_abridged, turn[0].calls))), *results]

    def _marked(self, message: Message) -> Message:
        content = marked(message.content, self.templates) if message.role == "tool" else message.content
        return replace(message, content=sendable(content))


def _abridged(call: ToolCall) -> ToolCall:
    given = call.sendable_arguments
    texts = {key: shortened(each, LONGEST_OLD_ARGUMENT) for key, each in given.items() if isinstance(each, str)}
    return replace(call, arguments=given | texts)


def _size(turn: TurnMessages) -> int:
    calls = [call.arguments for message in turn if message.role == "assistant" for call in message.calls]
    return sum(count_tokens(message.content) + 25 for message in turn) + count_tokens(json.dumps(calls))
