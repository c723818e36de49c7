"""Gets the model, and runs it on the best device that works: through a llama-server that has a GPU, or the wheel."""

import asyncio
import json
import os
import sys
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing, closing, suppress
from dataclasses import asdict, replace
from pathlib import Path

import psutil

from pacenote import children
from pacenote.children import Child
from pacenote.errors import ModelError
from pacenote.models.base import Device
from pacenote.models.embedded import gpus
from pacenote.models.embedded.options import HOST, REMEMBERED_MEGABYTES, EngineOptions, Report, ServerOptions
from pacenote.models.embedded.wheel import CACHE_REUSE, GPU_BATCH

OnReport = Callable[[Report], None]
# Threads that spin while they wait for one that has lost its core make the engine up to 60 times slower. These sleep
# after a few microseconds. The names are for GCC's, Microsoft's and LLVM's OpenMP, and the user's own values win.
WAITING = {"OMP_WAIT_POLICY": "passive", "GOMP_SPINCOUNT": "300", "KMP_BLOCKTIME": "0"}
LOADING_SECONDS = 300


class GpuError(Exception):
    """A run on a GPU has ended, so the next device gets its turn."""


async def run(options: EngineOptions, key: str, threads: int, report: OnReport) -> None:
    """Returns when the model has stopped running, or another should be used instead. Raises ModelError."""
    model = await _fetch(options.name, report)
    if model is None:
        return
    # For ghost text, one slot answers from a short prompt while the other reads a longer one.
    slots = 1 if options.for_chat else 2
    server = ServerOptions(model, key, slots, options.context_tokens, threads, REMEMBERED_MEGABYTES, options.gpu)
    program = await gpus.gpu_build() if options.gpu and sys.platform != "darwin" else None  # the wheel has Metal
    ways = [_wheel(each, options) for each in dict.fromkeys([server, replace(server, gpu=False)])]
    failure = ""
    for way in [_llama_server(*program, server), *ways] if program else ways:
        report(Report("loading", f"Loading {Path(model).name}."))
        try:
            await _serve(way, server, failure, report)
            return
        except GpuError as error:
            failure = f"The model stopped on {error}. Update its driver or llama.cpp, or choose a smaller model."


async def is_healthy(port: int) -> bool:
    with suppress(OSError):
        reader, writer = await asyncio.open_connection(HOST, port)
        with closing(writer):
            writer.write(f"GET /health HTTP/1.1\r\nHost: {HOST}\r\nConnection: close\r\n\r\n".encode())
            return b" 200 " in await reader.readline()
    return False


async def _fetch(name: str, report: OnReport) -> str | None:
    child = await Child.start(children.python("pacenote.models.embedded.fetcher"))
    async with aclosing(_reports(child, name)) as reports:
        async for each in reports:
            if each.kind == "file":
                return each.text
            report(each)
            if each.kind in ("instead", "error"):
                return None
    raise ModelError(f"The embedded engine exited with {child.exit_code} while fetching {name}. Try again.")


async def _serve(way: AsyncGenerator[Report, None], server: ServerOptions, failure: str, report: OnReport) -> None:
    gpu, is_ready, cause = "", False, ""
    async with aclosing(way):
        async for each in way:
            if each.kind == "device":
                gpu = each.text
            elif each.kind == "listening":
                is_ready = True
                report(each)
                device = Device(gpu, server.threads, Path(server.model).stat().st_size, failure)
                report(Report("ready", json.dumps(asdict(device))))
            else:
                cause = each.text
                break
    if gpu:
        raise GpuError(gpu)
    if not is_ready:
        raise ModelError(cause)


async def _wheel(server: ServerOptions, options: EngineOptions) -> AsyncGenerator[Report, None]:
    child = await Child.start(children.python("pacenote.models.embedded.wheel"), env=_environment())
    # It fills every core that it has. A keystroke must not queue behind it, nor ghost text behind chat.
    with suppress(psutil.Error):
        if sys.platform == "win32":
            psutil.Process(child.pid).nice(psutil.BELOW_NORMAL_PRIORITY_CLASS)
        else:
            psutil.Process(child.pid).nice(15 if options.for_chat else 5)
    async with aclosing(_reports(child, asdict(server))) as reports:
        async for each in reports:
            yield each
    yield Report(
        "error",
        f"The embedded engine exited with {child.exit_code} while loading {options.name}. "
        "Check that it is a whole GGUF file that fits in memory, or choose another model.",
    )


async def _llama_server(program: str, gpu: str, server: ServerOptions) -> AsyncGenerator[Report, None]:
    yield Report("device", gpu)
    flags = {
        "model": server.model,
        "host": HOST,
        "port": 0,
        "parallel": server.slots,
        "ctx-size": server.slots * server.context_tokens,
        "batch-size": GPU_BATCH,
        "cache-reuse": CACHE_REUSE,
        "cache-ram": server.remembered_megabytes,
        "threads": server.threads,
    }
    command = [
        program,
        "--no-webui",
        "--no-slots",
        *(word for name in flags for word in (f"--{name}", f"{flags[name]}")),
    ]
    env = _environment() | {"LLAMA_API_KEY": server.key}  # other users can read a command line
    child = await Child.start(children.with_watchdog(command), env=env, own_group=True)
    try:
        with suppress(TimeoutError):
            if port := await asyncio.wait_for(_port_once_ready(child), LOADING_SECONDS):
                yield Report("listening", str(port))
                while await child.output.read(2**16):
                    pass
    finally:
        await child.end()


async def _port_once_ready(child: Child) -> int | None:
    while child.is_running:
        with suppress(psutil.Error, OSError):
            own = psutil.Process(child.pid)
            sockets = (each for process in (own, *own.children(recursive=True)) for each in process.net_connections())
            for port in (each.laddr.port for each in sockets if each.status == psutil.CONN_LISTEN and each.laddr):
                if await is_healthy(port):
                    return port
        await child.wait(0.1)
    return None


async def _reports(child: Child, options: object) -> AsyncGenerator[Report, None]:
    try:
        child.send(json.dumps(options).encode() + b"\n")
        async for line in child.output:
            yield Report(*json.loads(line))
        await child.wait()
    finally:
        await child.end()  # with no grace: in prefill it would not notice


def _environment() -> dict[str, str]:
    """Without llama.cpp's own settings, which are meant for the user's own server."""
    waiting = {} if "OMP_WAIT_POLICY" in os.environ else WAITING
    return waiting | {name: value for name, value in os.environ.items() if not name.startswith("LLAMA_ARG_")}
