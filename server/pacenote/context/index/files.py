"""Which of a project's files are indexed, in which version, and how each is read."""

import hashlib
import os
import stat
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import filterfalse
from pathlib import Path
from typing import NamedTuple

from pacenote.context.index.digest import Digest, digest, not_source
from pacenote.context.languages import UNKNOWN, identify
from pacenote.errors import SettingsError
from pacenote.workspace.listing import DEEPEST, MOST_FOLDERS, Listing

LARGEST_FILE, LARGEST_DATA_FILE, LARGEST_PROJECT = 1_000_000, 50_000, 80_000_000  # bytes
MOST_FILES = 200_000
LONGEST_MEAN_LINE = 200  # beyond it, a file is minified or generated
DATA_SUFFIXES = (".json", ".jsonc", ".xml", ".svg", ".yaml", ".yml", ".toml", ".txt", ".md", ".rst", ".html", ".htm")


class File(NamedTuple):
    name: str
    path: Path
    version: str
    size: int
    buffer: str | None = None  # its unsaved text

    def digest(self) -> Digest | None:
        """None if it cannot be read just now, which says nothing about this version of it."""
        text = _text_of(self.path) if self.buffer is None else self.buffer
        if text is None:
            return None
        if not text or "\0" in text or len(text) > LONGEST_MEAN_LINE * (text.count("\n") + 10):
            return not_source(self.name, self.version)
        return digest(self.name, text, identify(self.path.name), self.version)


@dataclass
class Found:
    saved: dict[str, File] = field(default_factory=dict)  # as they are on disk; only these are ever stored
    current: dict[str, File] = field(default_factory=dict)  # as the user sees them
    notice: str = ""


def find_files(listing: Listing, buffers: Mapping[Path, str], only: Iterable[Path] | None = None) -> Found:
    """Looks at the whole project, unless it is `only` to look at some paths."""
    found, total = Found(), 0
    named = [
        path for path in (*buffers, *(only or ())) if identify(path.name) is not UNKNOWN and _admits(listing, path)
    ]
    for path in dict.fromkeys([*named, *(_listed(listing) if only is None else ())]):
        language, name = identify(path.name), path.relative_to(listing.root).as_posix()
        largest, (version, size) = LARGEST_FILE if language.grammar else LARGEST_DATA_FILE, _on_disk(path)
        saved = current = File(name, path, version, size) if 0 < size <= largest else None
        if path in buffers and (text := buffers[path].removeprefix("\ufeff")) != (saved and _text_of(path)):
            version, size = hashlib.sha256(text.encode(errors="replace")).hexdigest(), len(text)
            current = File(name, path, version, size, text) if 0 < size <= largest else None
        total += size if current else 0
        if total > LARGEST_PROJECT or (current and len(found.current) == MOST_FILES):
            found.notice = _too_large(listing.root)
            break
        for files, file in ((found.saved, saved), (found.current, current)):
            if file:
                files[name] = file
    found.notice = found.notice if listing.is_whole else _too_large(listing.root)
    return found


def _admits(listing: Listing, path: Path) -> bool:
    try:
        return not os.path.islink(path) and listing.admits(path)  # noqa: PTH114 - pathlib's raises if unreadable
    except SettingsError:  # the fault may be in the very line that keeps this file private
        return False


def _listed(listing: Listing) -> list[Path]:
    """Code comes first, so that data and prose cannot use up the limits."""
    admitted = []
    for path in filterfalse(listing.ignores, listing.candidates(lambda name: identify(name) is not UNKNOWN)):
        with suppress(SettingsError):  # as in `_admits`
            admitted += [] if listing.excludes_candidate(path) else [path]
    return sorted(admitted, key=lambda path: path.suffix.lower() in DATA_SUFFIXES)


def _on_disk(path: Path) -> tuple[str, int]:
    """Its version and size. The time of the inode's change shows a copy that kept the old time and size."""
    with suppress(OSError):
        if stat.S_ISREG((status := path.stat()).st_mode):
            return f"{status.st_mtime_ns} {status.st_ctime_ns} {status.st_size} {status.st_ino}", status.st_size
    return "", 0


def _text_of(path: Path) -> str | None:
    try:
        return path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        return ""
    except OSError:
        return None


def _too_large(root: Path) -> str:
    source = f"{LARGEST_PROJECT // 10**6} MB or {MOST_FILES:,} files of source"
    limit = f"{source}, {MOST_FOLDERS:,} folders or {DEEPEST} levels of folders"
    return f"{root} has over {limit}, so only part is indexed. Name what to skip in .pacenoteignore."
