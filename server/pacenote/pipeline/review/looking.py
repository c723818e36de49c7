"""Answers what the reviewer asks to see before it gives its findings."""

import asyncio
from dataclasses import dataclass, field
from typing import Annotated, Literal

from pacenote.agent.history import shortened
from pacenote.agent.lookup import LONGEST_PATTERN, Lookup
from pacenote.errors import ActionError
from pacenote.pipeline.answers import AnswerSchema, AnyCase, Text, at_most
from pacenote.pipeline.review.findings import Finding, Findings
from pacenote.workspace.texts import Texts

MOST_LOOKS, LONGEST_RESULT = 4, 12_000  # in one answer; characters


class Look(AnswerSchema):
    tool: Annotated[Literal["read_file", "search", "find_symbol", "list_files"], AnyCase]
    argument: Annotated[Text, at_most(200)]
    start: int = 1


class ReviewAnswer(Findings):
    look: Annotated[list[Look], at_most(MOST_LOOKS)] = []  # noqa: RUF012 - pydantic copies it


@dataclass
class Looker:
    texts: Texts
    pending: list[Finding] = field(default_factory=list)  # of the answer that asked, should no other follow
    _given: set[Look] = field(default_factory=set)

    def next_part(self) -> None:
        self.pending, self._given = [], set()

    def wants_more(self, answer: ReviewAnswer) -> bool:
        """Not what it has already, which a small model asks for again and again."""
        return not self._given.issuperset(answer.look)

    async def more(self, answer: ReviewAnswer, characters: int) -> str:
        looks = [look for look in dict.fromkeys(answer.look) if look not in self._given][:MOST_LOOKS]
        self.pending, self._given = answer.findings, self._given | set(looks)
        share = min(characters // len(looks), LONGEST_RESULT)
        return "\n\n".join([await asyncio.to_thread(self._result, look, share) for look in looks])

    def _result(self, look: Look, characters: int) -> str:
        lookup, argument = Lookup(self.texts), look.argument[:LONGEST_PATTERN]
        try:
            if look.tool == "read_file":
                found = lookup.read_file(argument, look.start, 0, characters)
            else:
                found = getattr(lookup, look.tool)(argument)
        except ActionError as error:
            found = str(error)
        return shortened(f"{look.tool} {argument}:\n{found}", characters)
