"""Keeps every version of every excluded file in git's history from the sandbox."""

import os
import tempfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from pacenote.config import watched
from pacenote.workspace import git

MOST_OBJECTS = 1_000_000  # a larger repository is shown with its last commit alone
MOST_SHARED_PACKS, SMALLEST_SHARED_PACK = 50, 1_000_000
NOTICE = b"[This file is excluded.]\n"
SUBMODULE = b"160000"
EMPTY = (
    b"e69de29bb2d1d6434b8b29ae775ad8c2e48c5391",
    b"473a0f4c3be8a93681a267e3b1e9a7dcda1185436fe141f7749120a303721813",
)
BlobsByPath = defaultdict[bytes, set[bytes]]  # each path, with the ids of its versions


@dataclass(frozen=True)
class Objects:
    folder: Path
    packs: list[Path] = field(default_factory=list)  # real ones that hold nothing to hide, to be mounted in `folder`
    shallow: bytes = b""  # the commits whose parents are left out


class FilteredHistory:
    """Copies a repository's objects without those of excluded files."""

    def __init__(self, common: Path, scratch: Path) -> None:
        self._common = common
        self._scratch = scratch
        self._commits: set[bytes] = set()
        self._committed: BlobsByPath = defaultdict(set)
        self._last: tuple[object, Objects] | None = None

    def objects(self, folders: list[Path], is_excluded: Callable[[str], bool]) -> Objects:
        """Builds the filtered objects. `folders` are its work trees' git folders. Raises GitError if unreadable."""
        counts = dict(line.split(b": ") for line in self._ask("count-objects", "-v").splitlines())
        heads = self._heads(folders) if int(counts[b"count"]) + int(counts[b"in-pack"]) > MOST_OBJECTS else {}
        trees = self._read_trees(heads) if heads else self._read_commits()
        staged: BlobsByPath = defaultdict(set)
        for folder in folders:
            for (mode, blob, _), name in _listed(self._ask("ls-files", "--stage", "-z", folder=folder)):
                staged[name].update([blob] * (mode != SUBMODULE))
        hidden, named = _hidden(self._committed, staged, is_excluded)
        key = len(self._commits), heads, hidden, named, (self._common / "objects/pack").stat().st_mtime_ns
        if self._last is None or self._last[0] != key:
            present = trees | named if heads else self._present(named)
            self._last = key, self._store(present - hidden, hidden, b"".join(head + b"\n" for head in heads))
        return self._last[1]

    def _heads(self, folders: list[Path]) -> dict[bytes, bytes]:
        """Maps each work tree's HEAD commit to its tree."""
        pairs = (self._ask("rev-parse", "HEAD", "HEAD^{tree}", folder=folder).split() for folder in folders)
        return {pair[0]: pair[1] for pair in pairs}

    def _read_trees(self, heads: dict[bytes, bytes]) -> set[bytes]:
        """Notes the files of those commits, and returns the ids of the commits and their trees."""
        found = {*heads, *heads.values()}
        for tree in heads.values():
            for (_, kind, own), name in _listed(self._ask("ls-tree", "-r", "-t", "-z", tree.decode())):
                (found if kind == b"tree" else self._committed[name]).update([own] * (kind != b"commit"))
        return found

    def _read_commits(self) -> set[bytes]:
        """Notes every version of every file. Each is new in some commit, so the commits' diffs name them all."""
        commits = set(self._ask("rev-list", "--all", "--reflog").split()) - self._commits
        diff = ("diff-tree", "--stdin", "-r", "-c", "--root", "--raw", "-z", "--no-commit-id", "--no-renames")
        words = self._ask(*diff, "--no-abbrev", given=b"".join(each + b"\n" for each in commits)).split(b"\0")
        for facts, name in zip(words[::2], words[1::2], strict=False):
            *sides, _ = facts.lstrip(b":").split()
            if sides[len(sides) // 2 - 1] not in (SUBMODULE, b"000000"):
                self._committed[name].add(sides[-1])
        self._commits |= commits
        return set()

    def _present(self, named: set[bytes]) -> set[bytes]:
        """Lists all objects but unnamed blobs. Such a blob may be any file's: even an undone `git add` leaves one."""
        return {own for own, kind in _all_objects(self._ask) if kind != b"blob" or own in named}

    def _store(self, shown: set[bytes], hidden: set[bytes], shallow: bytes) -> Objects:
        folder, packs, rest = Path(tempfile.mkdtemp(dir=self._scratch)), list[Path](), set(shown)
        for name in ("pack", "info"):
            (folder / name).mkdir()
        every_pack = self._common.glob("objects/pack/*.pack")
        large = [pack for pack in every_pack if pack.stat().st_size >= SMALLEST_SHARED_PACK]
        for pack in [] if shallow else large[:MOST_SHARED_PACKS]:
            index = pack.with_suffix(".idx")
            if (own := set(self._ask("show-index", given=index.read_bytes()).split()[1::3])) <= shown:
                packs, rest = [*packs, pack, index], rest - own
        (folder / "info/alternates").write_bytes(os.fsencode(self._common / "objects"))
        # With its own folder of objects, git puts no temporary file in the real one.
        packing = ("pack-objects", "--quiet", "--window=0", "--delta-base-offset", f"{folder}/pack/pack")
        self._ask(*packing, given=b"".join(each + b"\n" for each in rest), GIT_OBJECT_DIRECTORY=str(folder))
        (folder / "info/alternates").unlink()
        for pack in packs:
            (folder / "pack" / pack.name).touch()
        for blob in map(bytes.decode, hidden):  # or `git log -p` would stop at the first that is missing
            (folder / blob[:2]).mkdir(exist_ok=True)
            (folder / blob[:2] / blob[2:]).write_bytes(zlib.compress(b"blob %d\0%b" % (len(NOTICE), NOTICE)))
        return Objects(folder, packs, shallow)

    def _ask(self, *question: str, folder: Path | None = None, given: bytes = b"", **more: str) -> bytes:
        """Runs git so that a partial clone fetches nothing, and replacement objects are ignored."""
        env = git.clean_environment() | more
        env |= {"GIT_DIR": str(folder or self._common), "GIT_ALLOW_PROTOCOL": "none", "GIT_NO_REPLACE_OBJECTS": "1"}
        return git.run(self._scratch, *question, given=given, env=env | {"GIT_WORK_TREE": str(self._scratch)})


class BareRepositories:
    """Git folders under another name than .git, such as a bare clone or a backup. They hold a history too.

    A command can write to one, so it gets no mirror, and git never reads its settings: they could name a program.
    """

    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch
        self._names: dict[Path, tuple[object, set[str]]] = {}

    def holds(self, folder: Path, is_excluded: Callable[[str], bool]) -> bool:
        """Whether any commit has an excluded file. Raises GitError or OSError if that cannot be found out."""
        stamp = watched.stamp(sorted((folder / "objects").iterdir()))
        if folder not in self._names or self._names[folder][0] != stamp:
            self._names[folder] = stamp, self._committed(folder)
        return any(map(is_excluded, self._names[folder][1]))

    def _committed(self, folder: Path) -> set[str]:
        is_sha256 = (folder / "config").is_file() and b"sha256" in (folder / "config").read_bytes()
        with tempfile.TemporaryDirectory(dir=self._scratch) as empty:
            git.plain(Path(empty), "init", "--quiet", "--bare", *["--object-format=sha256"] * is_sha256)
            env = git.clean_environment() | {"GIT_DIR": empty, "GIT_OBJECT_DIRECTORY": str(folder / "objects")}
            ask = partial(git.run, Path(empty), env=env)
            commits = [own + b"\n" for own, kind in _all_objects(ask) if kind == b"commit"]
            diff = ("diff-tree", "--stdin", "-r", "-c", "--root", "--name-only", "-z", "--no-commit-id", "--no-renames")
            return set(map(os.fsdecode, ask(*diff, given=b"".join(commits)).split(b"\0")[:-1]))


def _all_objects(ask: Callable[..., bytes]) -> Iterator[list[bytes]]:
    """The id and the kind of every object, whether or not anything refers to it."""
    listing = ask("cat-file", "--batch-all-objects", "--unordered", "--batch-check=%(objectname) %(objecttype)")
    return map(bytes.split, listing.splitlines())


def _listed(listing: bytes) -> Iterator[tuple[list[bytes], bytes]]:
    for line in listing.split(b"\0")[:-1]:
        facts, _, name = line.partition(b"\t")
        yield facts.split(), name


def _hidden(
    committed: BlobsByPath, staged: BlobsByPath, is_excluded: Callable[[str], bool]
) -> tuple[set[bytes], set[bytes]]:
    """Returns the blobs to hide, and all named ones. A file that was moved under an exclusion is hidden throughout."""
    versions = {name: committed.get(name, set()) | staged.get(name, set()) for name in {*committed, *staged}}
    excluded = {name for name in versions if is_excluded(os.fsdecode(name))}
    readable = {blob for name, blobs in staged.items() if name not in excluded for blob in blobs}.union(EMPTY)
    hidden, gone = set[bytes](), versions.keys() - staged.keys() - excluded
    while excluded:
        hidden |= {blob for name in excluded for blob in versions[name]} - readable
        excluded = {name for name in gone if not hidden.isdisjoint(versions[name])}
        gone -= excluded
    return hidden, set().union(*versions.values())
