"""Finds the user's running engine, or starts one, and stays attached to it.

Its address is in a file that only the user can read. The file may be stale, so the engine has to prove itself before
any prompt is sent. The lock is the system's, which a crash releases, and is held only while an engine is looked for.
"""

import asyncio
import hashlib
import json
import os
import socket
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path

import platformdirs
from filelock import FileLock, Timeout

from pacenote import children
from pacenote.build import fingerprint
from pacenote.config import watched
from pacenote.errors import ModelError
from pacenote.models.embedded.options import ATTACH, HOST, EngineOptions, Report

PATH_VARIABLES = ("HF_HOME", "HF_HUB_CACHE", "HF_TOKEN_PATH", "SSL_CERT_FILE", "SSL_CERT_DIR", "PYTHONPATH")
ANSWER_SECONDS, LOCK_SECONDS = 10, 30  # after which an engine, or whoever holds the lock, counts as stuck


@dataclass(frozen=True)
class Link:
    url: str
    key: str
    _reader: asyncio.StreamReader
    _writer: asyncio.StreamWriter

    async def next_report(self) -> Report | None:
        """None once the engine has gone."""
        with suppress(OSError, EOFError):
            return Report(*json.loads(await self._reader.readuntil()))
        return None

    def close(self) -> None:
        self._writer.close()


async def attach(options: EngineOptions, idle_seconds: float) -> Link:
    """Raises ModelError or OSError. If the address cannot be stored, as on a full disk, the engine is not shared."""
    file = _address_file(options)
    async with _turn(file.parent):
        with suppress(OSError):
            if link := await _attached(file.read_bytes(), idle_seconds):
                return link
        command = children.python("pacenote.models.embedded.daemon", json.dumps(asdict(options)), str(file))
        address = await children.start_detached(command, _environment())
        with suppress(OSError), open(file, "wb", opener=lambda path, flags: os.open(path, flags, 0o600)) as stream:  # noqa: ASYNC230 - it is small
            stream.write(address)
        if link := await _attached(address, idle_seconds):
            return link
    raise ModelError("The embedded engine could not start. Reinstall Pacenote, or use a model server.")


def _environment() -> dict[str, str]:
    """The engine works in another folder, so these paths are made whole."""

    def whole(paths: str) -> str:
        return os.pathsep.join(
            str(Path(os.path.expandvars(each)).expanduser().absolute()) for each in paths.split(os.pathsep)
        )

    return {name: whole(value) if value and name in PATH_VARIABLES else value for name, value in os.environ.items()}


def _address_file(options: EngineOptions) -> Path:
    """Another build, a replaced model file, or another machine with the same home folder, has an engine of its own."""
    identity = [asdict(options), watched.stamp([options.name]), fingerprint("models/embedded"), socket.gethostname()]
    name = hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:32]
    return platformdirs.user_state_path("pacenote") / "engines" / f"{name}.json"


@asynccontextmanager
async def _turn(folder: Path) -> AsyncIterator[None]:
    lock, deadline = FileLock(folder / "lock"), time.monotonic() + LOCK_SECONDS
    with suppress(OSError):
        folder.mkdir(0o700, parents=True, exist_ok=True)
        while not lock.is_locked and time.monotonic() < deadline:
            try:
                lock.acquire(blocking=False)
            except Timeout:
                await asyncio.sleep(0.02)
    try:
        yield
    finally:
        lock.release()


async def _attached(address: bytes, idle_seconds: float) -> Link | None:
    link = writer = None
    try:
        with suppress(OSError, EOFError, ValueError, LookupError, TypeError, asyncio.LimitOverrunError):
            port, key, proof = (json.loads(address)[name] for name in ("port", "key", "proof"))
            async with asyncio.timeout(ANSWER_SECONDS):
                reader, writer = await asyncio.open_connection(HOST, port)
                head = f"GET {ATTACH} HTTP/1.1\r\nAuthorization: Bearer {key}\r\nIdle-Seconds: {idle_seconds}\r\n\r\n"
                writer.write(head.encode())
                if await reader.readuntil() == f"{proof}\n".encode():
                    link = Link(f"http://{HOST}:{port}", key, reader, writer)
        return link
    finally:
        if writer and not link:
            writer.close()
