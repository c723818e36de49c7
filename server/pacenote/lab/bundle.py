"""Files in memory. A run carries all that it needs, so a cluster's workers need not share a disk."""

import hashlib
import os
import time
from collections.abc import Collection
from pathlib import Path

from pacenote.config.schema import PrivacySettings
from pacenote.errors import ActionError, PacenoteError, trying_to
from pacenote.workspace import disk
from pacenote.workspace.disk import Stored
from pacenote.workspace.files import Files

MOST_BYTES = 100_000_000
Bundle = dict[str, Stored]


def pack(folder: Path, privacy: PrivacySettings, leaving: Collection[Path] = ()) -> Bundle:
    """Reads a folder's ordinary files that are neither ignored nor excluded. Empty if there is no such folder."""
    if not folder.is_dir():
        return {}
    files = Files(folder, lambda _: privacy)
    return _read(files.root, [path for path in files.listed() if not any(map(path.is_relative_to, leaving))])


def pack_whole(folder: Path) -> Bundle:
    """Reads all of a folder that no model sees, where an ignored log or a test's key may be just what is needed."""
    paths = (path for path in folder.resolve().rglob("*") if "__pycache__" not in path.parts)
    return _read(folder.resolve(), [path for path in paths if path.is_file() and not path.is_symlink()])


def _read(root: Path, paths: list[Path]) -> Bundle:
    if sum(os.lstat(path).st_size for path in paths) > MOST_BYTES:
        raise ActionError(f"{root} is larger than the limit of {MOST_BYTES:,} bytes. Exclude what a run does not need.")
    return {
        path.relative_to(root).as_posix(): stored for path in paths if (stored := disk.read(root, path, MOST_BYTES))
    }


def unpack(bundle: Bundle, root: Path) -> None:
    """Writes the files into a fresh folder. They are backdated, or the agent would take them for fresh edits."""
    earlier = time.time() - 3600
    for name, stored in bundle.items():
        with trying_to(f"write {root / name}", PacenoteError):
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes(stored.content)
            (root / name).chmod((stored.mode or 0o644) | 0o600)
            os.utime(root / name, (earlier, earlier))


def digest(bundle: Bundle) -> str:
    hashed = hashlib.sha256()
    for name, stored in sorted(bundle.items()):
        hashed.update(ascii((name, len(stored.content))).encode() + stored.content)
    return hashed.hexdigest()
