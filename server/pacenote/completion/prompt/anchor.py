"""A prompt frozen where typing started.

What is typed afterwards goes after the middle marker, as though the model had written it, so an engine that
caches its prompt computes only the newest token. The anchor sits at the start of the line, which lets the user
delete within the line, and it leaves out closers after the cursor, which come and go as brackets are typed.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

from pacenote.completion.cursor import CLOSERS, Cursor
from pacenote.completion.prompt.window import LONGEST_LINE, Window, choose_window, suffix_of
from pacenote.context.index.corpus import EMPTY, Corpus
from pacenote.context.outline import outline
from pacenote.context.related import Excerpt, related
from pacenote.context.view import View
from pacenote.models.tokens import count_tokens
from pacenote.workspace.secrets import CODE, Origin, context_at, mask_parts

SUFFIX_SHARE = 0.15
RELATED_SHARE, RELATED_SHARE_OF_LITTLE, LITTLE = 0.5, 0.3, 800  # other files also get what a short file leaves
FRAME_TOKENS = 32  # markers and the file's name
MOST_TYPED = 1500  # characters
SECRET_ROWS, SECRET_REACH = 30, 2000  # around the typed text, in which a secret that includes it may start or end


@dataclass(frozen=True)
class PromptBudget:
    tokens: int
    suffix_tokens: int  # the most
    has_related: bool


@dataclass(frozen=True)
class Anchor:
    start: Cursor
    tokens: int  # the budget it was made for
    view: View
    revision: int  # of the index
    related: tuple[Excerpt, ...]
    related_at: Cursor  # where they were chosen
    window: Window
    prefix: str  # masked, as is the suffix
    suffix: str
    skeleton_before: str  # these two are the enclosing statements, which parse without the rest of the file
    skeleton_after: str
    origin: Origin
    secret_context: tuple[str, str]  # before and after the typed text

    def reaches(self, cursor: Cursor) -> bool:
        """Whether the cursor got there from the anchor by typing alone."""
        typed = cursor.typed_since(self.start)
        return typed is not None and len(typed) <= MOST_TYPED and cursor.closers_ahead_of(self.start.after) is not None

    def since(self, cursor: Cursor) -> tuple[str, str]:
        """What has been typed, and what the editor has closed, by a cursor that this anchor reaches."""
        return cursor.typed_since(self.start) or "", cursor.closers_ahead_of(self.start.after) or ""

    def masked(self, typed: str, cursor: Cursor) -> str:
        before, after = self.secret_context
        return mask_parts(before, typed, f"{cursor.after[:SECRET_REACH]}\n{after}", origin=self.origin)[1]

    def parsed_text(self, cursor: Cursor) -> tuple[str, str]:
        """Enough of the file before and after the cursor for the filters to parse."""
        typed, closers = self.since(cursor)
        return self.skeleton_before + typed, closers + self.skeleton_after


@dataclass(frozen=True)
class LeftAnchor:
    """The last one in a file that the user has left. It lets go of the index, whose segments may have to be deleted."""

    anchor: Anchor
    quoted: dict[str, int | None]  # a hash of each other file that it shows parts of

    @classmethod
    def of(cls, anchor: Anchor) -> Self:
        files = (file for excerpt in anchor.related for file in excerpt.files)
        names = {file for file in files if isinstance(file, str)} - {anchor.start.name}
        return cls(replace(anchor, view=anchor.view.with_corpus(EMPTY)), _hashes(anchor.view.corpus, names))

    def resumed(self, corpus: Corpus) -> Anchor | None:
        """None if one of those files has changed."""
        is_true = _hashes(corpus, self.quoted) == self.quoted
        return replace(self.anchor, view=self.anchor.view.with_corpus(corpus)) if is_true else None


def _hashes(corpus: Corpus, names: Iterable[str]) -> dict[str, int | None]:
    return {name: hash(source.text) if (source := corpus.source(name)) else None for name in names}


def make_anchor(
    cursor: Cursor, view: View, revision: int, budget: PromptBudget, like: Anchor | None = None, origin: Origin = CODE
) -> Anchor:
    """Chooses and masks what a prompt holds of this file and others.

    `like` is an earlier anchor in this file whose start should be kept, since the engine has read it.
    """
    lines, row, line = view.lines, cursor.row, cursor.line_before
    typed = line[-LONGEST_LINE // 2 :] if len(line) > LONGEST_LINE else line
    fixed = line[: len(line) - len(typed)]
    closers = cursor.line_after if not cursor.line_after.strip(CLOSERS + " ") else ""
    start = replace(
        cursor,
        column=len(fixed),
        before=cursor.before[: len(cursor.before) - len(typed)],
        after=cursor.after[len(closers) :],
    )
    _ = view.here  # parsed now, in this thread, rather than when a filter first needs it
    shape = outline(lines, row, cursor.language)
    room = budget.tokens - FRAME_TOKENS - count_tokens(line[-LONGEST_LINE:])
    most_suffix = min(int(room * SUFFIX_SHARE), budget.suffix_tokens)
    suffix = suffix_of(start.line_after, lines, row, most_suffix) if most_suffix else ""
    others = like.related if like else _related(view, room, count_tokens(suffix)) if budget.has_related else ()
    room -= count_tokens(suffix) + sum(excerpt.tokens for excerpt in others)
    window = like.window if like and like.window.serves(lines, row, room) else choose_window(lines, row, shape, room)
    prefix, suffix = _masked(lines, row, window, (fixed[-LONGEST_LINE // 2 :], typed + closers, suffix), origin)
    near = max(row - SECRET_ROWS, 0)
    above = context_at(lines, near, origin) + Window(near, ()).text(lines, row) + fixed[-SECRET_REACH:]
    return Anchor(
        start,
        like.tokens if like else budget.tokens,
        view,
        revision,
        others,
        like.related_at if like else cursor,
        window,
        prefix.removeprefix("\ufeff"),
        suffix,
        skeleton_before="".join(lines[at][:LONGEST_LINE] + "\n" for at in shape.skeleton if at < row) + fixed,
        skeleton_after=start.line_after + "".join("\n" + lines[at][:LONGEST_LINE] for at in shape.skeleton if at > row),
        origin=origin,
        secret_context=(above, context_at(lines, row, origin)),
    )


def _masked(lines: list[str], row: int, window: Window, rest: tuple[str, str, str], origin: Origin) -> tuple[str, str]:
    """The prefix and the suffix. `rest` is the line before the anchor, what was typed after it, and the suffix."""
    head, tail = (context_at(lines, at, origin) for at in (window.top, row + rest[2].count("\n")))
    kept, body = window.text(lines, window.top), Window(window.top, ()).text(lines, row) + rest[0]
    _, kept, _, body, _, suffix, _ = mask_parts(head, kept, head, body, *rest[1:], f"\n{tail}", origin=origin)
    return kept + body, suffix


def _related(view: View, room: int, suffix_tokens: int) -> tuple[Excerpt, ...]:
    above = count_tokens("\n".join(view.lines[max(view.row - room, 0) : view.row])[-4 * room :]) + view.row
    share = RELATED_SHARE_OF_LITTLE if room < LITTLE else RELATED_SHARE
    return tuple(related(view, max(int(room * share), room - suffix_tokens - above)))
