"""Turns a run's records into the messages that a model gets, cut to fit its window."""

import json
from bisect import bisect
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import accumulate, groupby
from typing import NamedTuple

from pacenote.agent.events import Answered, Listed, Observed, Prompted, Record, Redone, Steered, Summarised, Undone
from pacenote.agent.todos import checklist
from pacenote.agent.untrusted import marked, sendable
from pacenote.models.base import Message, ToolCall
from pacenote.models.chat_model import Spent
from pacenote.models.tokens import count_tokens
from pacenote.templates import Templates

AFTER_PRUNING = 0.7  # of the room: pruning spoils the provider's cache, so it is done seldom and deeply
SUMMARY_SHARE, SAID_SHARE = 0.1, 0.25  # of the room, for a summary and for the user's own words beside it
LONGEST_OLD_ARGUMENT = 200
TurnMessages = list[Message]


def shortened(text: str, most: int) -> str:
    """Cuts out the middle. More of the end is kept, since that is where a command says how it went."""
    if len(text) <= most:
        return text
    return f"{text[: most // 3]}\n[… {len(text) - most:,} characters left out …]\n{text[-(2 * most // 3) :]}"


class Turn(NamedTuple):
    messages: TurnMessages
    said: str = ""  # the user's own words, in a turn of the user's


class MessageHistory:
    """When the window fills, old tool output goes first. If that is not enough, old turns give way to a summary."""

    def __init__(self, templates: Templates) -> None:
        self.templates = templates
        self._pruned = 0  # how many of the first turns
        self.latest: list[Message] = []  # what `messages` last gave, before it was marked as untrusted

    def excess(self, records: list[Record], tokens: int) -> int:
        """Prunes until the messages fit `tokens`. Gives how many of the first turns to summarise as well, or 0."""
        turns = self._turns(records)
        first, last, sizes = _summary(records).turns, _last_answer(turns), list(map(_size, self._kept(records, tokens)))
        if sum(sizes) <= tokens:
            return 0
        self._pruned = max(self._pruned, first)
        while sum(sizes) > AFTER_PRUNING * tokens and self._pruned < last:
            sizes[self._pruned] = _size(self._reduced(turns[self._pruned]))
            self._pruned += 1
        old = sum(sizes[max(first, 1) : last])  # the task stays either way
        is_worth_it = sum(sizes) > AFTER_PRUNING * tokens and old > 2 * SUMMARY_SHARE * tokens
        return last if is_worth_it or (sum(sizes) > tokens and old > SUMMARY_SHARE * tokens) else 0

    def unsummarised(self, records: list[Record]) -> int:
        """How many turns there are, or 0 if a summary stands for them all."""
        count = len(self._turns(records))
        return count if count > _summary(records).turns else 0

    def transcript(self, records: list[Record], count: int, characters: int) -> str:
        """The first `count` turns as text of about that length, for a model to summarise."""
        summary = _summary(records)
        messages = [message for turn in self._turns(records)[summary.turns : count] for message in turn.messages]
        share = max((characters - len(summary.text)) // max(len(messages), 1), LONGEST_OLD_ARGUMENT)
        lines = "\n".join(f"{message.role}: {shortened(_written(message), share)}" for message in messages)
        return f"{summary.text}\n{shortened(lines, max(characters - len(summary.text), share))}".strip()

    def messages(self, records: list[Record], tokens: int) -> tuple[Message, ...]:
        """If they are still over `tokens`, the latest results are cut."""
        kept, last = self._kept(records, tokens), _last_answer(self._turns(records))
        if (total := sum(map(_size, kept))) > tokens and len(kept[last]) > 1:
            said, *results = kept[last]
            share = 2 * max(tokens - total + _size(results), 100) // len(results)
            kept[last] = [said, *(replace(result, content=shortened(result.content, share)) for result in results)]
        self.latest = list(_joined(message for turn in kept for message in turn))
        return tuple(map(self._marked, self.latest))

    def _kept(self, records: list[Record], tokens: int) -> list[TurnMessages]:
        """One for each turn. The summary is in the first one's place."""
        turns, summary = self._turns(records), _summary(records)
        kept = [self._reduced(turn) if index < self._pruned else turn.messages for index, turn in enumerate(turns)]
        if count := min(summary.turns, len(turns)):
            said = _latest([turn.said for turn in turns[:count] if turn.said], int(SAID_SHARE * tokens))
            todos = checklist(next((each.todos for each in reversed(records) if isinstance(each, Listed)), ()))
            text = self.templates.render(
                "agent/summary",
                summary=marked(summary.text, self.templates),
                said=said,
                todos=todos and marked(todos, self.templates),
            )
            kept[:count] = [[Message("user", text.strip())], *[[]] * (count - 1)]
        return kept

    def _turns(self, records: list[Record]) -> list[Turn]:
        def say(said: str, attached: str = "") -> None:
            if turns and turns[-1].messages[-1].role == "tool":  # Mistral refuses a user's message after a tool's
                turns[-1].messages.append(Message("assistant", render("agent/paused")))
            content = f"{marked(attached, self.templates)}\n\n{said}" if attached else said
            turns.append(Turn([Message("user", content)], said))

        turns, render = list[Turn](), self.templates.render
        waiting: list[int] = []  # the places in the last turn that have no result yet
        undone = Counter[str]()  # below 0 for a file that was redone after the model was told of its undoing
        for record in records:
            if isinstance(record, Undone | Redone):
                undone[record.path] += 1 if isinstance(record, Undone) else -1
            elif isinstance(record, Prompted) and (record.text or record.plans or any(undone.values())):
                back, again = sorted(+undone), sorted(-undone)
                said = render("agent/prompt", text=record.text, undone=back, redone=again, plans=record.plans)
                say(said, record.attached)
                undone.clear()
            elif isinstance(record, Steered):
                say(render("agent/steer", text=record.text), record.attached)
            elif isinstance(record, Answered) and (record.text or record.calls):
                results = [Message("tool", render("agent/interrupted"), (call,)) for call in record.calls]
                turns.append(Turn([Message("assistant", record.text, record.calls, record.thoughts), *results]))
                waiting = list(range(1, len(results) + 1))
            elif isinstance(record, Observed) and waiting:
                place, messages = waiting.pop(0), turns[-1].messages
                messages[place] = replace(messages[place], content=record.output)
        return turns

    def _reduced(self, turn: Turn) -> TurnMessages:
        first, *results = turn.messages
        if first.role == "user":
            return [replace(first, content=turn.said)]
        stub = self.templates.render("agent/pruned")
        results = [replace(result, content=min(result.content, stub, key=len)) for result in results]
        return [replace(first, calls=tuple(map(_abridged, first.calls))), *results]

    def _marked(self, message: Message) -> Message:
        content = marked(message.content, self.templates) if message.role == "tool" else message.content
        return replace(message, content=sendable(content))


def _joined(messages: Iterable[Message]) -> Iterator[Message]:
    """Makes one of the user's messages in a row, since some chat templates demand that the roles alternate."""
    for role, own in groupby(messages, lambda message: message.role):
        if role == "user":
            yield Message(role, "\n\n".join(each.content for each in own))
        else:
            yield from own


def _summary(records: list[Record]) -> Summarised:
    return next((each for each in reversed(records) if isinstance(each, Summarised)), Summarised("", 0, Spent()))


def _last_answer(turns: list[Turn]) -> int:
    return max((index for index, turn in enumerate(turns) if turn.messages[0].role == "assistant"), default=0)


def _latest(said: list[str], tokens: int) -> list[str]:
    """The last ones that fit, and at least one."""
    fitting = bisect(list(accumulate(map(count_tokens, reversed(said)))), tokens)
    return said[-max(fitting, 1) :]


def _written(message: Message) -> str:
    calls = map(_abridged, message.calls if message.role == "assistant" else ())
    written = (f"{call.name} {json.dumps(call.arguments, ensure_ascii=False)}" for call in calls)
    return " ".join([message.content, *written]).strip()


def _abridged(call: ToolCall) -> ToolCall:
    given = call.sendable_arguments
    texts = {key: shortened(each, LONGEST_OLD_ARGUMENT) for key, each in given.items() if isinstance(each, str)}
    return replace(call, arguments=given | texts)


def _size(turn: TurnMessages) -> int:
    calls = [call.arguments for message in turn if message.role == "assistant" for call in message.calls]
    return sum(count_tokens(message.content) + 25 for message in turn) + count_tokens(json.dumps(calls))
