"""Text on its way to GitHub. A model's words notify nobody, load nothing, close no issue and forge no marker."""

import json
import re
from contextlib import suppress
from dataclasses import asdict

from pydantic import TypeAdapter

from pacenote import inert
from pacenote.agent.history import shortened
from pacenote.models.base import Json
from pacenote.models.chat_model import Spent
from pacenote.workspace.secrets import mask

VERSION = 1
MARKER = re.compile(r"<!-- pacenote:(\w+) (\{.*?\}) -->")
LOOKS_LIKE_A_MARKER = re.compile(r"(?<=<)(?=!--\W*pacenote)", re.IGNORECASE)
# Between the characters that start a mention, a reference, an address, an entity or any HTML.
LIVE = re.compile(
    r"(?<=@)|(?<=#)(?=\\?\d)|(?<=gh-)(?=\d)|(?<=:)(?=\\?/)|(?<=www)(?=\\?\.)|(?<=&)(?=\w+;)|(?<=<)(?=[a-z/])",
    re.IGNORECASE,
)
# An escape, inline code, or a stray backtick. A bar could end a table's cell, and the code with it.
CODE = re.compile(r"(\\[\\`]|(?<!`)`[^`|\n]+`(?!`)|`)")
LONGEST_PROSE, LONGEST_LINE = 3000, 300


def prose(text: str, most: int = LONGEST_PROSE) -> str:
    """Disarms prose. A fence loses its language: GitHub would run `mermaid`, and offer to commit a `suggestion`."""
    drawn = (
        _disarmed(block.text).strip() if block.info is None else code(block.text)
        for block in inert.blocks(inert.plain(shortened(mask(text), most)))
    )
    return "\n\n".join(filter(None, drawn))


def line(text: str) -> str:
    """Disarms text for a heading or an item of a list."""
    text = " ".join(inert.plain(mask(text)).split())
    return _disarmed(text if len(text) <= LONGEST_LINE else f"{text[: LONGEST_LINE - 1]}…")


def literal(text: str) -> str:
    """Disarms a name, which may be a model's invention, and makes it inline code."""
    return inert.literal(_broken(mask(text)))


def code(text: str, language: str = "") -> str:
    return inert.code(LOOKS_LIKE_A_MARKER.sub(inert.JOINER, text), language)


def with_marker(kind: str, facts: Json, body: str) -> str:
    """Puts a hidden marker with `facts` before the body, where no model's text ever is. It is a stored format."""
    return f"<!-- pacenote:{kind} {json.dumps({'version': VERSION, **facts})} -->\n{body}"


def facts_of(comment: Json, kind: str, author: str) -> Json | None:
    """The facts in a comment's marker, if it is ours. Anyone can write a marker, so the author is what counts."""
    found = MARKER.match(comment.get("body") or "")
    if found and found[1] == kind and (comment.get("user") or {}).get("login", "").lower() == author.lower():
        with suppress(ValueError):
            return dict(json.loads(found[2]))
    return None


def facts_of_spending(spent: Spent) -> Json:
    return {"spent": asdict(spent) | {"usd": None if spent.usd is None else round(float(spent.usd), 6)}}


def spending_in(facts: Json) -> Spent:
    """The spending in a marker's facts. Unknown if they are damaged, since a maintainer can edit any comment."""
    with suppress(ValueError):
        return TypeAdapter(Spent).validate_python(facts.get("spent"))
    return Spent(usd=None)


def cost(model: str, spent: Spent) -> str:
    return f"{line(model) or 'No model'}: {spent}."


def _disarmed(text: str) -> str:
    """Disarms all but inline code, which stays fit to copy. Stray backticks are escaped, or they could end it."""

    def code_part(part: str) -> str:
        return "\\`" if part == "`" else LOOKS_LIKE_A_MARKER.sub(inert.JOINER, part)

    return "".join(code_part(part) if index % 2 else _broken(part) for index, part in enumerate(CODE.split(text)))


def _broken(text: str) -> str:
    return LIVE.sub(inert.JOINER, inert.LIVE.sub(inert.JOINER, text))
