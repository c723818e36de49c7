"""Turns what the editor's other language server says into an excerpt.

That server reads excluded files and secrets too, and may repeat them: a constant's value can be a parameter's type. So
a word is kept only if it stands in something that may be sent.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pacenote.config import watched
from pacenote.context.index.corpus import Corpus
from pacenote.context.lexicon import KEYWORDS, number
from pacenote.context.related import Excerpt
from pacenote.context.view import View
from pacenote.errors import SettingsError
from pacenote.workspace.secrets import Origin, mask

Kind = Literal["signature", "members", "diagnostics"]
MOST_ITEMS: dict[Kind, int] = {"signature": 3, "members": 40, "diagnostics": 2}
LONGEST_ITEM = 600
REASON = "the editor's language server"
QUOTED_OR_WORD = re.compile(r"""(?<!\w)(["'`]).*?(?:\1(?!\w)|$)|\w+""")
# A diagnostic's own English. Any other word in it may be a name from an excluded file.
MESSAGE_WORDS = frozenset(
    """a an are argument arguments assign assignable assigned at attribute be because been but by call callable can
    cannot declared defined does exist expected expression field find found got has have imported incompatible invalid
    it known many may member method mismatched missing module must name never no on overload parameter possibly property
    read required resolve resolved symbol syntax the to too type types unexpected unknown unresolved unused used value
    variable was""".split()  # noqa: SIM905 - a list would take 70 lines
)


@dataclass(frozen=True)
class Hint:
    kind: Kind
    name: str  # of what is called, or of the receiver
    items: tuple[str, ...]
    defined_in: tuple[Path, ...]  # none of them is excluded


def excerpt_of(hint: Hint, view: View, shown: str, tokens: int) -> Excerpt | None:
    """As many of its items as fit. `shown` is masked text that the prompt holds anyway. It reads files."""
    own = set(re.findall(r"\w+", shown)) | KEYWORDS
    defined = {word for file in hint.defined_in for word in _words_in(file)}

    def is_public(word: str) -> bool:
        return word in own or view.corpus.spell(number(word)) == word

    def is_safe(word: str) -> bool:
        if is_public(word) or (word in defined and word.isidentifier()):
            return True
        return hint.kind == "diagnostics" and _is_prose(word, view.here.text)

    items = [" ".join(item.split())[:LONGEST_ITEM] for item in hint.items]
    if hint.kind == "members":
        names = (name for name in dict.fromkeys(items) if name.isidentifier() and name[0] != "_")
        items = sorted(filter(is_safe, names), key=lambda name: -shown.count(f".{name}"))
    elif hint.kind == "diagnostics":
        items = [item[:1].lower() + item[1:] for item in items]
    items = [_redacted(item, is_safe, is_public) for item in items[: MOST_ITEMS[hint.kind]]]
    path = hint.defined_in[0].name if hint.defined_in else view.name
    for count in range(len(items), 0, -1):
        text = mask(_text(hint, items[:count], view), Origin(path))
        if (excerpt := Excerpt(path, text, (REASON,), origins=hint.defined_in)).tokens <= tokens:
            return excerpt
    return None


def safe_message(message: str, shown: str, whole: str, corpus: Corpus) -> str:
    """A diagnostic of a file whose text is `whole`, and `shown` once it is masked."""
    own = set(re.findall(r"\w+", shown)) | KEYWORDS

    def is_public(word: str) -> bool:
        return word in own or corpus.spell(number(word)) == word

    def is_safe(word: str) -> bool:
        return is_public(word) or _is_prose(word.lower(), whole)

    return _redacted(" ".join(message.split())[:LONGEST_ITEM], is_safe, is_public)


def _is_prose(word: str, text: str) -> bool:
    """A message's own English, unless the file has that word: then it is masked there."""
    return word in MESSAGE_WORDS and not re.search(rf"(?i)\b{word}\b", text)


def _text(hint: Hint, items: list[str], view: View) -> str:
    if hint.kind == "signature":
        return "\n".join(items)
    heading = "Members" if hint.kind == "members" else "Problem on the line being written"
    return view.language.as_comment(f"{heading}: {', '.join(items)}")


def _redacted(item: str, is_safe: Callable[[str], bool], is_public: Callable[[str], bool]) -> str:
    """Quoted text is a value, which a library's file may hold unmasked, so it must be in the project's own text."""

    def replacement(found: re.Match[str]) -> str:
        is_known = is_public if found[1] else is_safe
        return re.sub(r"\w+", lambda word: word[0] if is_known(word[0]) else "_", found[0])

    return QUOTED_OR_WORD.sub(replacement, item)


def _words_in(file: Path) -> list[str]:
    with suppress(SettingsError):
        return re.findall(r"\w+", watched.decode(file, watched.read_bytes(file)))
    return []
