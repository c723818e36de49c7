"""What the index keeps of one file: its masked text, symbols, imports and tokens."""

from array import array
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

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
    file: Path | None = None  # of a library's, whose name is its path from where it is installed

    def may_define(self, name: str) -> bool:
        """False if that is certain without parsing it."""
        return True

    @property
    def folder(self) -> str:
        return self.name.rpartition("/")[0]

    def quote(self, rows: range) -> str:
        return "\n".join(self.text.split("\n", rows.stop)[rows.start : rows.stop])


class Definition(NamedTuple):
    source: Source
    symbol: Symbol


@dataclass(frozen=True)
class Digest:
    source: Source
    version: str  # changes with the file's content
    tokens: "array[int]"
    tokens_a_line: "array[int]"
    spellings: dict[int, str]


def digest(name: str, text: str, language: Language, version: str = "") -> Digest:
    text, lexicon = mask(text, Origin(name)), Lexicon()
    source = Source(name, language.family, text, symbols(text, language), imports(text, language))
    return Digest(source, version, *lexicon.encode(text.split("\n")), lexicon.spellings)


def not_source(name: str, version: str) -> Digest:
    """For a file that is no source. It goes in a family of its own, so that it is not read again."""
    return Digest(Source(name, "", "", [], []), version, array("I"), array("I"), {})


def module_path(name: str) -> str:
    """The file's path as an import names it."""
    folder, _, file = name.rpartition("/")
    stem = file.removesuffix(".d.ts").rpartition(".")[0] or file.removesuffix(".d.ts")
    stands_for_its_folder = stem in ("__init__", "index", "mod", "init") or file.endswith(".go")
    return folder if stands_for_its_folder else f"{folder}/{stem}".lstrip("/")
