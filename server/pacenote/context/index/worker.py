"""The process that reads and parses a project, so that it never holds the language server's GIL.

It reads pickled jobs, and answers each with pickled updates. It exits when its standard input closes.
"""

import os
import pickle
import signal
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import filterfalse
from pathlib import Path

from pacenote.config import watched
from pacenote.config.schema import PrivacySettings
from pacenote.context.index.digest import Digest, digest
from pacenote.context.languages import UNKNOWN, Language, identify
from pacenote.errors import SettingsError
from pacenote.workspace.exclusions import Exclusions
from pacenote.workspace.listing import DEEPEST, MOST_FOLDERS, Listing

LARGEST_FILE, LARGEST_DATA_FILE, LARGEST_PROJECT = 1_000_000, 50_000, 80_000_000  # bytes
MOST_FILES = 200_000
DATA_SUFFIXES = (".json", ".jsonc", ".xml", ".svg", ".yaml", ".yml", ".toml", ".txt", ".md", ".rst", ".html", ".htm")
LONGEST_MEAN_LINE = 200  # beyond it, a file is minified or generated
UPDATE_CHARACTERS = 200_000
HEADER_BYTES = 8
IndexedVersion = watched.Stamp | int  # of a file on disk, or of a buffer


@dataclass(frozen=True)
class IndexJob:
    root: Path
    privacy: PrivacySettings
    buffers: dict[Path, str]  # they count instead of what is on disk
    known: dict[str, IndexedVersion]
    only: frozenset[Path] | None  # None looks at the whole project
    after_crash: bool = False  # then each file is reported before it is parsed, so that it cannot crash twice


@dataclass
class IndexUpdate:
    digests: list[Digest] = field(default_factory=list)
    versions: dict[str, IndexedVersion | None] = field(default_factory=dict)  # whatever was known of these is void
    is_last: bool = False
    notice: str = ""


def batches(job: IndexJob, exclusions: Exclusions) -> Iterator[IndexUpdate]:
    listing, update, gathered, total, count = Listing(job.root, job.privacy, exclusions), IndexUpdate(), 0, 0, 0
    paths = [*job.buffers, *(_candidates(listing) if job.only is None else job.only)]
    names = {path: path.relative_to(job.root).as_posix() for path in paths}
    gone = set(job.known if job.only is None else job.known.keys() & names.values())
    for path, name in names.items():
        language, buffer = identify(path.name), job.buffers.get(path)
        is_plain = language is not UNKNOWN and not os.path.islink(path)  # noqa: PTH114 - pathlib's raises if unreadable
        stamp = watched.stamp([path] if is_plain else [])
        size = len(buffer) if buffer is not None else stamp[0][1] if stamp and stamp[0] else 0
        if not stamp or not 0 < size <= (LARGEST_FILE if language.grammar else LARGEST_DATA_FILE):
            continue
        if not _admits(listing, path):
            continue
        if (total := total + size) > LARGEST_PROJECT or (count := count + 1) > MOST_FILES:
            break
        gone.discard(name)
        version = stamp if buffer is None else hash(buffer)
        if version != job.known.get(name):
            if job.after_crash:
                yield IndexUpdate(update.digests, update.versions | {name: version})
                update = IndexUpdate()
            update.versions[name] = version
            update.digests += _digests(path, name, buffer, language)
            gathered += size
        if gathered > UPDATE_CHARACTERS:
            yield update
            update, gathered = IndexUpdate(), 0
    update.versions |= dict.fromkeys(gone)
    update.is_last = True
    if total > LARGEST_PROJECT or count > MOST_FILES or not listing.is_whole:
        source = f"{LARGEST_PROJECT // 10**6} MB or {MOST_FILES:,} files of source"
        limit = f"{source}, {MOST_FOLDERS:,} folders or {DEEPEST} levels of folders"
        update.notice = f"{job.root} has over {limit}, so only part is indexed. Name what to skip in .pacenoteignore."
    yield update


def _candidates(listing: Listing) -> list[Path]:
    """Lists the files to index. Code comes first, so that data and prose cannot use up the limits."""
    known = listing.candidates(lambda name: identify(name) is not UNKNOWN)
    return sorted(filterfalse(listing.ignores, known), key=lambda path: path.suffix.lower() in DATA_SUFFIXES)


def _admits(listing: Listing, path: Path) -> bool:
    try:
        return listing.admits(path)
    except SettingsError:  # the fault may be in the very line that keeps this file private
        return False


def _digests(path: Path, name: str, buffer: str | None, language: Language) -> list[Digest]:
    try:
        text = path.read_text("utf-8-sig") if buffer is None else buffer.removeprefix("\ufeff")
    except (OSError, UnicodeDecodeError):
        return []
    is_source = "\0" not in text and len(text) <= LONGEST_MEAN_LINE * (text.count("\n") + 10)
    return [digest(name, text, language)] if is_source else []


def framed(message: IndexJob | IndexUpdate) -> bytes:
    body = pickle.dumps(message)
    return len(body).to_bytes(HEADER_BYTES) + body


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    if sys.platform != "win32":
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        os.nice(10)  # the engine and the editor come first
    exclusions = Exclusions()
    while header := sys.stdin.buffer.read(HEADER_BYTES):
        for update in batches(pickle.loads(sys.stdin.buffer.read(int.from_bytes(header))), exclusions):
            sys.stdout.buffer.write(framed(update))
            sys.stdout.buffer.flush()
