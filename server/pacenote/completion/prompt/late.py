"""What is learnt after the anchor was made: what the call being typed takes, the members of `name` after `name.`, and
what the editor's language server says.

Each stays until another comes, since removing it would cost a read.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from pacenote.completion.cursor import Cursor
from pacenote.completion.prompt.anchor import Anchor
from pacenote.context.calls import called, callee_at
from pacenote.context.hints import Hint, excerpt_of
from pacenote.context.receivers import access_at_end
from pacenote.context.related import Excerpt, call_signature, late_members

FEWEST_CALL_TOKENS, FEWEST_MEMBER_TOKENS = 15, 30


class Rooms(NamedTuple):
    """The most tokens for each."""

    call: int
    members: int
    all: int


@dataclass(frozen=True)
class Late:
    callee: str = ""  # these two are the last that were looked up
    receiver: str = ""
    knows_callee: bool = True  # otherwise the editor is asked
    knows_receiver: bool = True
    hints: tuple[Hint, ...] = ()  # its latest replies
    call: tuple[Excerpt, ...] = ()
    members: tuple[Excerpt, ...] = ()
    hinted: tuple[Excerpt, ...] = ()

    @property
    def excerpts(self) -> tuple[Excerpt, ...]:
        return self.call + self.members + self.hinted

    def at(self, cursor: Cursor) -> Self:
        """With the names that are to be looked up there."""
        callee, receiver = callee_at(cursor.before, cursor.language), access_at_end(cursor.line_before)
        return replace(self, callee=callee or self.callee, receiver=receiver or self.receiver)

    def showing(self, other: "Late") -> Self:
        return replace(self, call=other.call, members=other.members, hinted=other.hinted)

    def looked_up(self, earlier: "Late", anchor: Anchor, cursor: Cursor, rooms: Rooms) -> Self:
        """It may read files. New excerpts push out those after them, which would have to be read again."""
        late = self
        if self.callee != earlier.callee:
            late = late._with_call(anchor, cursor, min(rooms.call, rooms.all))
        if self.receiver != earlier.receiver:
            late = late._with_members(anchor, cursor, min(rooms.members, rooms.all - _tokens(late.call)))
        if self.hints != earlier.hints:
            late = late._with_hints(anchor, cursor, min(rooms.call, rooms.all - _tokens(late.call + late.members)))
        return late

    def _with_call(self, anchor: Anchor, cursor: Cursor, room: int) -> Self:
        if room < FEWEST_CALL_TOKENS:
            return replace(self, knows_callee=True)
        scope = anchor.view.scope_with_libraries(cursor.row, cursor.before)
        if found := call_signature(anchor.view, scope, self.callee, room, (*anchor.related, *self.excerpts)):
            return replace(self, knows_callee=True, call=tuple(found), members=(), hinted=())
        return replace(self, knows_callee=bool(called(scope, self.callee)))

    def _with_members(self, anchor: Anchor, cursor: Cursor, room: int) -> Self:
        before = cursor.before[: cursor.before.rindex(self.receiver)] + f"{self.receiver}."
        scope, shown = anchor.view.scope_with_libraries(cursor.row, before), (*anchor.related, *self.call)
        if room >= FEWEST_MEMBER_TOKENS and (found := late_members(anchor.view, scope, room, shown)):
            return replace(self, knows_receiver=True, members=tuple(found), hinted=())
        receiver = scope.likely_receiver(self.receiver)
        return replace(self, knows_receiver=bool(receiver.classes or receiver.modules))

    def _with_hints(self, anchor: Anchor, cursor: Cursor, room: int) -> Self:
        hinted: tuple[Excerpt, ...] = ()
        shown = anchor.prefix + anchor.masked(anchor.since(cursor)[0], cursor) + "\n" + anchor.suffix
        for hint in sorted(self.hints, key=lambda hint: hint.kind != "signature"):
            found = excerpt_of(hint, anchor.view, shown, room - _tokens(hinted))
            hinted += (found,) if found else ()
        return replace(self, hinted=hinted or self.hinted)


def _tokens(excerpts: tuple[Excerpt, ...]) -> int:
    return sum(excerpt.tokens for excerpt in excerpts)
