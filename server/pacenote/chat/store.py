"""The stored chats: a folder for each project, and in it a JSON file for each chat. All of this blocks."""

import hashlib
import json
import os
import re
from contextlib import suppress
from dataclasses import asdict
from datetime import datetime
from functools import cache
from pathlib import Path

import platformdirs
from filelock import FileLock
from pydantic import TypeAdapter

from pacenote.chat.stored import VERSION, StoredChat
from pacenote.errors import ActionError, trying_to
from pacenote.workspace import disk

CHAT_ID = re.compile(r"[0-9]{8}-[0-9]{6}-[0-9a-f]{6}")
MOST_CHATS, MOST_BYTES = 100, 10_000_000  # in a project; in a chat
LOCK_SECONDS = 10


class LaterVersionError(ActionError):
    pass


def chats_folder() -> Path:
    return platformdirs.user_state_path("pacenote") / "chats"


def folder_of(root: Path) -> Path:
    return chats_folder() / hashlib.sha256(os.fsencode(os.path.realpath(root))).hexdigest()[:32]


def load(chat_id: str) -> StoredChat:
    if file := _file_of(chat_id):
        return _read(file)
    raise ActionError("There is no such chat. It may have been deleted.")


def listed(root: Path) -> tuple[list[StoredChat], list[str]]:
    """The project's chats, newest first, and why any others cannot be read."""
    chats, problems = [], []
    for file in _files_in(folder_of(root)):
        try:
            chats.append(_read(file))
        except ActionError as error:
            problems.append(str(error))
    return sorted(chats, key=lambda chat: chat.updated, reverse=True), problems


def save(chat: StoredChat, base: StoredChat) -> None:
    """Stores what has changed since `base`."""
    folder = folder_of(Path(chat.root))
    file = folder / f"{chat.id}.json"
    with trying_to(f"write {folder}"):
        chats_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.mkdir(mode=0o700, exist_ok=True)
        with _lock(folder):
            is_new = not file.exists()
            content = json.dumps(asdict(chat if is_new else chat.merged_into(_read(file), base))).encode()
            if len(content) > MOST_BYTES:
                raise ActionError(f"It is larger than the limit of {MOST_BYTES:,} bytes. Start another.")
            disk.write(folder, file, disk.Stored(content, 0o600))
            if is_new:
                _prune(folder)


def delete(chat_id: str) -> bool:
    """Returns whether there was such a chat. A damaged one goes too, but not one of a later version."""
    file = _file_of(chat_id)
    if file is None:
        return False
    with trying_to(f"delete {file}"), _lock(file.parent):
        try:
            _read(file)
        except LaterVersionError:
            raise
        except ActionError:
            pass
        file.unlink(missing_ok=True)
    return True


def _file_of(chat_id: str) -> Path | None:
    return next(chats_folder().glob(f"*/{chat_id}.json"), None) if CHAT_ID.fullmatch(chat_id) else None


def _files_in(folder: Path) -> list[Path]:
    return [file for file in folder.glob("*.json") if CHAT_ID.fullmatch(file.stem)]


def _lock(folder: Path) -> FileLock:
    return FileLock(folder / "lock", timeout=LOCK_SECONDS, mode=0o600)


def _prune(folder: Path) -> None:
    for file in sorted(_files_in(folder), key=lambda file: file.stat().st_mtime_ns)[:-MOST_CHATS]:
        with suppress(ActionError):
            _read(file)  # what cannot be read is left alone
            file.unlink()


def _read(file: Path) -> StoredChat:
    found = disk.read(file.parent, file, MOST_BYTES)
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        fields = json.loads(found.content if found else b"")
        if fields["version"] > VERSION:
            raise LaterVersionError(f"{file} has version {fields['version']}, which needs a later Pacenote.")
        chat = _adapter().validate_python(fields)
        datetime.fromisoformat(chat.updated)
        if chat.id == file.stem:  # the id names the file at the next save
            return chat
    raise ActionError(f"{file} is damaged.")


@cache
def _adapter() -> TypeAdapter[StoredChat]:
    return TypeAdapter(StoredChat)
