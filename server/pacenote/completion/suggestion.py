"""Text proposed at a cursor, and what is left of it as the user types along."""

from dataclasses import dataclass, replace
from typing import Self

from pacenote.completion.cursor import Cursor


@dataclass(frozen=True)
class Suggestion:
    text: str = ""
    replaces: int = 0  # characters after the cursor, on its line, that `text` takes the place of
    final: bool = True  # nothing more will be added, so the model can stop
    truncated: bool = False  # the model was stopped in mid-thought

    def cut(self, length: int) -> Self:
        """Its first `length` characters, as final. A filter that cuts thereby stops the model."""
        return replace(self, text=self.text[:length], final=True, truncated=False)

    def with_text(self, text: str) -> Self:
        return replace(self, text=text)

    def simplified(self, after: str) -> Self:
        """The same edit, leaving in place the replaced characters that it would write again at its end."""
        text, replaces = self.text, self.replaces
        while replaces and text.endswith(after[replaces - 1]):
            text, replaces = text[:-1], replaces - 1
        return replace(self, text=text, replaces=replaces)

    def followed(self, origin: Cursor, cursor: Cursor) -> Self | None:
        """The rest of this suggestion, made at `origin`, if `cursor` got where it is by typing along it."""
        typed = cursor.typed_since(origin)
        if typed is None or not self.text.startswith(typed):
            return None
        closers = cursor.closers_ahead_of(origin.after[self.replaces :])
        if closers is None or not is_subsequence(closers, self.text[len(typed) :]):
            return None
        rest = replace(self, text=self.text[len(typed) :], replaces=len(closers)).simplified(closers)
        return None if "\n" in closers[: rest.replaces] else rest


def is_subsequence(few: str, many: str) -> bool:
    remaining = iter(many)
    return all(character in remaining for character in few)
