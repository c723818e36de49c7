"""Real code to retype: a project's files, and runs of lines cut out of them."""

import random
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from pacenote.config.schema import PrivacySettings
from pacenote.context.index.digest import Digest, Source
from pacenote.context.index.files import find_files
from pacenote.context.languages import identify
from pacenote.context.lexer import code_of
from pacenote.errors import ActionError
from pacenote.workspace.exclusions import Exclusions
from pacenote.workspace.listing import Listing


@dataclass(frozen=True)
class Hole:
    name: str
    above: list[str]
    lines: list[str]
    below: list[str]

    @property
    def before(self) -> str:
        return "".join(f"{line}\n" for line in self.above)

    @property
    def after(self) -> str:
        return "".join(f"\n{line}" for line in self.below)


def read_project(root: Path, privacy: PrivacySettings | None = None) -> list[Digest]:
    """Indexes the project's files in the language that it has most of."""
    files = find_files(Listing(root.resolve(), privacy or PrivacySettings(), Exclusions()), {}).saved.values()
    code = [found for file in files if (found := file.digest()) and found.source.symbols]
    if not code:
        raise ActionError(f"{root} has no code in a language that Pacenote parses.")
    families = [found.source.family for found in code]
    main = max(sorted(set(families)), key=families.count)
    return [found for found in code if found.source.family == main]


def cut_hole(source: Source, length: int, rng: random.Random, *, only_code: bool = True) -> Hole | None:
    lines, language = source.text.split("\n"), identify(source.name)
    inside = [row for symbol in source.symbols if symbol.kind == "function" for row in symbol.rows[1:]]
    for _ in range(20):
        row = rng.choice(inside) if inside and only_code else rng.randrange(len(lines))
        cut = [line.rstrip() for line in lines[row : row + length]]
        code = [
            line for line in cut if any(sign in code_of(line, language) for sign in "(=") and line.lstrip()[0] != "*"
        ]
        if len(cut) == length and all(cut) and (2 * len(code) > length or not only_code):
            return Hole(source.name, lines[:row], cut, lines[row + length :])
    return None


def cut_holes(root: Path, count: int, seed: int, length: int = 6, privacy: PrivacySettings | None = None) -> list[Hole]:
    rng, sources = random.Random(seed), [found.source for found in read_project(root, privacy)]
    holes = (cut_hole(rng.choice(sources), length, rng) for _ in range(20 * count))
    return list(islice(filter(None, holes), count))
