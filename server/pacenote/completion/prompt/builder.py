"""Builds a prompt from its context and the cursor, in the model's own format."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from pacenote.completion.cursor import Cursor
from pacenote.completion.prompt.anchor import Anchor
from pacenote.context.related import Excerpt
from pacenote.models import formats
from pacenote.models.base import ChatRequest, Message, ModelRequest, TextRequest, Traits
from pacenote.templates import Templates

# Where byte-pair vocabularies start a token: at a word with the one space or sign before it, at a capital,
# at a run of signs, or at the last blank of an indentation.
LAST_TOKEN = re.compile(r"(?:(?:[ \t]|(?<![^\w])[^\w\s]|_)?(?:[A-Z]?[a-z]+|[A-Z]+)| ?[!-/:-@\[-`{-~]+|[ \t])\Z")
LONGEST_FRAGMENT = 16


@dataclass(frozen=True)
class PromptContext:
    """All that goes into a prompt, apart from what has been typed since the anchor."""

    anchor: Anchor  # with this file's part
    templates: Templates
    related: tuple[Excerpt, ...] = ()  # parts of other files
    late: tuple[Excerpt, ...] = ()  # learnt after the anchor was made, so they go as near the end as they can
    slot: int = 0  # for an engine that keeps two prompts

    @property
    def excerpts(self) -> tuple[Excerpt, ...]:
        return self.related + self.late


def build_prompt(context: PromptContext, cursor: Cursor, traits: Traits, max_tokens: int) -> ModelRequest:
    def named(name: str) -> str:
        return sendable(" ".join(name.split()))

    def listed(excerpts: Sequence[Excerpt]) -> list[dict[str, str]]:
        return [{"path": named(excerpt.path), "text": sendable(excerpt.text)} for excerpt in excerpts]

    def sendable(text: str) -> str:
        return formats.defuse(text.encode(errors="replace").decode(), traits.format)

    anchor, templates, late = context.anchor, context.templates, context.late
    typed, closers = anchor.since(cursor)
    prefix, typed, suffix = map(sendable, (anchor.prefix, anchor.masked(typed, cursor), anchor.suffix))
    layout, project = formats.format_named(traits.format), named(cursor.root.name if cursor.root else "") or "project"
    if late and layout.ends_with_suffix:
        note = cursor.language.as_comment(templates.render("completion/members", files=listed(late)).strip())
        suffix, late = f"{suffix}\n{note}\n", ()
    files = listed([*context.related, *late])
    values = {"path": named(cursor.name), "project": project, "files": files, "language": cursor.language.name}
    if traits.format == "chat":
        question = templates.render("completion/chat_user", prefix=prefix + typed, suffix=closers + suffix, **values)
        system = templates.render("completion/chat_system")
        return ChatRequest(system, (Message("user", question),), max_tokens, thinks=False)
    if not layout.lists_files:
        prefix = cursor.language.as_comment(templates.render("completion/heading", **values)) + "\n" + prefix
    if traits.format == "suffix-field":
        return TextRequest(prefix + typed, max_tokens, suffix=closers + suffix)
    if traits.format != "prefix":
        prefix = templates.render(f"completion/formats/{traits.format}", prefix=prefix, suffix=suffix, **values)
    fragment = last_token(typed) if traits.heals else ""
    # A marker that the file itself uses may be part of the answer; the filters tell which.
    stops = tuple(marker for marker in layout.markers if marker not in cursor.before and marker not in cursor.after)
    slot = context.slot if traits.spare_slot else None
    return TextRequest(prefix + typed.removesuffix(fragment), max_tokens, stops=stops, forced=fragment, slot=slot)


def last_token(typed: str) -> str:
    """The end of the text, which the model might rather have written as the start of a longer token."""
    found = LAST_TOKEN.search(typed, max(len(typed) - LONGEST_FRAGMENT, 0))
    return found[0] if found else ""
