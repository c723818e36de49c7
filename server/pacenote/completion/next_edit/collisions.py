"""Whether renaming one use of a name would confuse it with something else that already has the new name."""

import re
from collections.abc import Collection
from functools import cached_property

from pacenote.completion.next_edit.blocks import Blocks
from pacenote.completion.next_edit.edit import Edit, applied
from pacenote.completion.next_edit.entries import plain
from pacenote.completion.next_edit.scopes import FILE, Scopes, whole
from pacenote.context import lexer

DATA = ("yaml", "json", "css", "terraform")  # a name there is a key or a value, and no variable


class Collisions:
    """Where both names exist, the user may be moving the uses from one to the other, but never the definition."""

    def __init__(self, old: str, new: str, renamed: Collection[int], blocks: Blocks) -> None:
        """`renamed` are the rows in which the user has made this change."""
        self._old, self._new, self._blocks, self._scopes = old, new, blocks, Scopes(blocks)
        self._renamed = {row for row in renamed if row in blocks.rows}

    def at(self, edit: Edit) -> bool:
        row, language = edit.start.row, self._blocks.language
        code, before = self._blocks.code(row), self._blocks.lines[row][: edit.start.column]
        if self._repeats_an_item(edit):
            return True
        is_untouched = row not in self._renamed  # then the new name, in this line, is something else
        if language.kind != "code" or language.name in DATA or lexer.scan(before, language).region != "code":
            return is_untouched and bool(re.search(whole(self._new), code))
        if receiver := re.search(r"[\w$]*(?:\.|->)$", before):
            member = re.compile(r"(?<![\w$])" + re.escape(receiver[0]) + whole(self._new))
            return (is_untouched and bool(member.search(code))) or self._as_a_member(row, receiver[0], member)
        return (is_untouched and self._scopes.stands_in(self._new, row)) or self._as_a_variable(row)

    def _repeats_an_item(self, edit: Edit) -> bool:
        """In a list with a line for each, such as an enum."""
        row, blocks = edit.start.row, self._blocks
        item = plain(applied([edit], [blocks.lines[row]], row))
        others = blocks.beside(row) if item.strip('-"') == self._new else []
        return any(plain(blocks.code(at)) == item and at not in self._renamed for at in others)

    def _as_a_variable(self, row: int) -> bool:
        scopes, uses = self._scopes, self._uses_of_new
        if uses.keys() <= self._renamed:
            return False
        home, around = scopes.home(self._old, row), set(scopes.around(row))
        if scopes.binds(self._old, row):  # then all its uses must be able to follow
            around |= self._scopes_with_old.get(home, set())
        within = {other: theirs for other, (theirs, its_around) in uses.items() if home in its_around}
        taken = {theirs for other, theirs in within.items() if other not in self._renamed and theirs in around}
        moved_to = {theirs for other, theirs in within.items() if other in self._renamed}
        return bool(taken) and (scopes.binds(self._old, row) or self._is_inside_new(row) or not taken <= moved_to)

    def _as_a_member(self, row: int, receiver: str, member: re.Pattern[str]) -> bool:
        """Types are not known, so it goes by the receiver's name: in the class for `self`, else in the function."""
        blocks, scopes, is_own = self._blocks, self._scopes, receiver.strip("$.->") in ("self", "this")
        home = scopes.around(row)[-2:][0] if is_own else scopes.around(row)[0]
        within = {other for other, around in self._mentions_of_new.items() if home in around}
        is_taken = any(
            member.search(blocks.code(other))
            or (is_own and scopes.defines(self._new, other) and scopes.owner(other) == home)
            for other in within - self._renamed
        )
        old, code = re.escape(receiver + self._old), blocks.code(row)
        is_moved = within & self._renamed or (not is_own and re.search(rf"{old}\(", code))
        return is_taken and bool(
            re.match(rf"{old} *(?::[^=]*)?=(?!=)", code) or self._is_inside_new(row) or not is_moved
        )

    def _is_inside_new(self, row: int) -> bool:
        """The new function would call itself, which the user has not yet made it do."""
        meant = {scope for own in self._renamed for scope in (own, *self._scopes.around(own))}
        return any(self._scopes.defines(self._new, scope) for scope in {*self._scopes.around(row)} - {FILE, *meant})

    @cached_property
    def _scopes_with_old(self) -> dict[int, set[int]]:
        """For each home of the name, the scopes in which it is used."""
        found: dict[int, set[int]] = {}
        for row in self._scopes.rows_with(self._old):
            found.setdefault(self._scopes.home(self._old, row), set()).update(self._scopes.around(row))
        return found

    @cached_property
    def _uses_of_new(self) -> dict[int, tuple[int, list[int]]]:
        """Each row's home for the name, and its scopes."""
        rows = self._scopes.rows_with(self._new)
        return {row: (self._scopes.home(self._new, row), self._mentions_of_new[row]) for row in rows}

    @cached_property
    def _mentions_of_new(self) -> dict[int, list[int]]:
        blocks = self._blocks
        return {row: self._scopes.around(row) for row in blocks.rows if self._new in blocks.lines[row]}
