"""What the index keeps of one file: its masked text, symbols, imports and tokens."""

from array import array
from dataclasses import dataclass

from pacenote.context.imports import Import, imports
from pacenote.context.languages import Language
from pacenote.context.lexicon import Lexicon
from pacenote.context.symbols import Symbol, symbols
from pacenote.workspace.secrets import Origin, mask


@dataclass(frozen=True, eq=False)
class Source:
    name: str  # its path from the project's root, with slashes
    family: str
    text: str  # masked, with LF line breaks
    symbols: list[Symbol]
    imports: list[Import]

    @property
    def folder(self) -> str:
        return self.name.rpartition("/")[0]

    def quote(self, rows: range) -> str:
        return "\n".join(self.text.split("\n", rows.stop)[rows.start : rows.stop])


@dataclass(frozen=True)
class Digest:
    source: Source
    tokens: "array[int]"
    tokens_a_line: "array[int]"
    spellings: dict[int, str]


def digest(name: str, text: str, language: Language) -> Digest:
    text, lexicon = mask(text, Origin(name)), Lexicon()
    source = Source(name, language.family, text, symbols(text, language), imports(text, language))
    return Digest(source, *lexicon.encode(text.split("\n")), lexicon.spellings)
