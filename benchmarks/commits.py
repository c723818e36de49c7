"""A repository's small commits as editing sessions: the project before each, and the changes to make in it."""

import random
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pacenote.context.bindings import FAMILIES
from pacenote.context.index.builder import build_segment
from pacenote.context.index.corpus import Corpus
from pacenote.context.index.digest import Digest, digest
from pacenote.context.index.segment import Segment
from pacenote.context.languages import identify
from pacenote.workspace.changes import Change, changes_between

HISTORY = 2500  # commits, from the newest
FEWEST_STEPS, MOST_STEPS, MOST_LINES, MOST_LAYERS = 3, 20, 45, 12


@dataclass(eq=False)
class Step:
    name: str
    change: Change  # its `top` follows the steps that are made


@dataclass
class Session:
    root: Path
    corpus: dict[str, Corpus]  # by family
    lines: dict[str, list[str]]
    steps: list[Step]


def sessions(repository: Path, count: int, seed: int) -> Iterator[Session]:
    """Files come in random order. Half of the sessions start in the middle of a file, and finish its top last."""
    chance, index = random.Random(seed), Index()
    small = list(_small_commits(repository))
    chosen = set(chance.sample(range(len(small)), min(count, len(small))))
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder).resolve()
        _git(root, "clone", "--quiet", "--shared", "--no-checkout", str(repository.resolve()), ".")
        for commit, names in (each for number, each in enumerate(small) if number in chosen):
            lines, steps = {}, list[Step]()
            for name in chance.sample(names, len(names)):
                lines[name], new = (_git(root, "show", f"{at}:{name}").splitlines() for at in (f"{commit}^", commit))
                own = [Step(name, part) for change in changes_between(lines[name], new) for part in _by_line(change)]
                first = chance.randrange(len(own)) if own and not steps and chance.random() < 0.5 else 0
                steps += own[first:] + own[:first]
            if FEWEST_STEPS <= len(steps) <= MOST_STEPS:
                _git(root, "checkout", "--quiet", "--force", f"{commit}^")
                yield Session(root, index.of(root), {name: [*own, ""] for name, own in lines.items()}, steps)


class Index:
    """Reads only the files that differ from the last commit's."""

    def __init__(self) -> None:
        self._digests: dict[str, Digest] = {}
        self._corpora: dict[str, Corpus] = {}

    def of(self, root: Path) -> dict[str, Corpus]:
        entries = (line.split(maxsplit=3) for line in _git(root, "ls-tree", "-r", "HEAD").splitlines())
        blobs = {name: blob for mode, _, blob, name in entries if mode.startswith("100") and _is_code(name)}
        stale = [name for name, known in self._digests.items() if blobs.get(name) != known.version]
        for name in stale:
            del self._digests[name]
        fresh = [
            digest(name, (root / name).read_text("utf-8-sig", "replace"), identify(name), blob)
            for name, blob in blobs.items()
            if name not in self._digests and (root / name).is_file()
        ]
        self._digests |= {each.source.name: each for each in fresh}
        for family in {each.source.family for each in self._digests.values()}:
            known = self._corpora.get(family, Corpus())
            is_full = len(known.layers) >= MOST_LAYERS
            own = [each for each in (self._digests.values() if is_full else fresh) if each.source.family == family]
            added = [Segment("", b"".join(build_segment(own)))] if own else []
            self._corpora[family] = (Corpus() if is_full else known).updated(stale, [(s, s.versions) for s in added])
        return self._corpora


def _small_commits(repository: Path) -> Iterator[tuple[str, list[str]]]:
    """Those that add and delete no source file."""
    options = "--no-merges", "--min-parents=1", "--no-renames", "--numstat", "--summary", "--format=%x00%H"
    for entry in _git(repository, "log", f"-{HISTORY}", *options).split("\0")[1:]:
        commit, *lines = filter(None, entry.splitlines())
        counts = [fields for line in lines if len(fields := line.split("\t")) == 3 and _is_code(fields[2])]
        is_whole = not any(line.startswith(" ") and _is_code(line) for line in lines)
        sizes = [int(size) if size.isdigit() else MOST_LINES for fields in counts for size in fields[:2]]
        if is_whole and FEWEST_STEPS <= sum(sizes) <= MOST_LINES:
            yield commit, [name for *_, name in counts]


def _by_line(change: Change) -> list[Change]:
    if len(change.old) != len(change.new):
        return [change]
    pairs = enumerate(zip(change.old, change.new, strict=True), change.top)
    return [Change(row, [old], [new]) for row, (old, new) in pairs]


def _is_code(name: str) -> bool:
    return identify(name.rpartition("/")[2]).family in FAMILIES and not name.endswith((".ipynb", '"'))


def _git(folder: Path, *arguments: str) -> str:
    return subprocess.run(["git", *arguments], cwd=folder, capture_output=True, check=True).stdout.decode(
        errors="replace"
    )
