"""The embedded engine's speed, idle and with half the cores busy, against the limit that memory sets."""

import argparse
import asyncio
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx
import numpy as np

from pacenote.config.schema import ModelSettings
from pacenote.models.base import TextRequest
from pacenote.models.embedded.cores import thread_count, usable_cpus
from pacenote.models.embedded.engine import Embedded
from pacenote.models.embedded.runtime import WAITING
from wire import Json

TURNS = 7
TEXT = Path(argparse.__file__).read_text("utf-8")[5000:]
SERVE = """import sys
from pacenote.models.embedded import options, wheel
model, threads, batch = sys.argv[1], *map(int, sys.argv[2:])
server = wheel.serve(options.ServerOptions(model, "key", 1, 4096, threads, 0, False), len, batch)
print(server.listening_address, flush=True)
input()"""


@contextmanager
def serving(model: Path, threads: int, batch: int, env: dict[str, str]) -> Iterator[str]:
    """Yields its address. A `batch` of 0 is the usual one."""
    command = [sys.executable, "-c", SERVE, str(model), str(threads), str(batch)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, env=os.environ | env, start_new_session=True, text=True, **pipes) as process:  # type: ignore[call-overload]
        try:
            yield process.stdout.readline().strip()
        finally:
            process.kill()


def complete(address: str, prompt: str, tokens: int, **more: object) -> Json:
    body = {"prompt": prompt, "n_predict": tokens, "temperature": 0, **more}
    headers = {"Authorization": "Bearer key"}
    return dict(httpx.post(f"{address}/completion", json=body, headers=headers, timeout=600, trust_env=False).json())


@contextmanager
def busy(cores: int) -> Iterator[None]:
    with ExitStack() as stack:
        for _ in range(cores):
            stack.callback(stack.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"])).kill)
        yield


def bandwidth() -> float:
    """Bytes a second that the engine's threads can read, from far more memory than any cache holds."""
    blocks, times = [np.ones(2**26, np.uint64) for _ in range(thread_count())], []
    with ThreadPoolExecutor(len(blocks)) as threads:
        for _ in range(5):
            started = time.perf_counter()
            list(threads.map(np.bitwise_or.reduce, blocks))
            times.append(time.perf_counter() - started)
    return sum(block.nbytes for block in blocks) / min(times)


def speeds(model: Path, others: list[Path]) -> None:
    threads = thread_count()
    setups = {
        "As shipped": (model, threads, 0, WAITING),
        "Spinning threads": (model, threads, 0, {}),
        "One thread": (model, 1, 0, WAITING),
        **{f"Batches of {batch}": (model, threads, batch, WAITING) for batch in (8, 32, 128)},
        **{other.name: (other, threads, 0, WAITING) for other in others},
    }
    timings: dict[tuple[str, int], list[Json]] = {}
    with ExitStack() as stack:
        addresses = {name: stack.enter_context(serving(*setup)) for name, setup in setups.items()}
        for turn in range(TURNS):  # in turns, so that all share the machine's moods
            for name, address in random.sample(list(addresses.items()), len(addresses)):
                is_tried_busy = "Batches" not in name and (setups[name][3] or not turn)  # spinning takes minutes
                for cores in (0, max(len(usable_cpus()) // 2, 1))[: 1 + bool(is_tried_busy)]:
                    with busy(cores):
                        reply = complete(address, TEXT[1000 * turn :][:400], 8, ignore_eos=True, cache_prompt=False)
                    timings.setdefault((name, cores), []).append(reply["timings"])
    most = bandwidth()
    print(f"Memory gives {most / 1e9:.1f} GB/s.\n| Set-up | Busy cores | Read | Written | Memory's limit |")
    for (name, cores), own in sorted(timings.items()):
        rates = (statistics.median(each[f"{kind}_per_second"] for each in own) for kind in ("prompt", "predicted"))
        print(
            "| {} | {} | {:.0f} | {:.1f} | {:.0f} |".format(name, cores, *rates, most / setups[name][0].stat().st_size)
        )


async def interruptions(model: Path) -> None:
    """How long one editor's keystroke takes to its first token, alone and while another's prompt is being read."""
    settings = ModelSettings(provider="embedded", name=str(model), idle_minutes=0.2)
    typing, other = (Embedded(settings, lambda *_: None) for _ in range(2))

    async def seconds(engine: Embedded, request: TextRequest) -> float:
        started = time.perf_counter()
        async for _ in engine.stream(request):
            pass
        return time.perf_counter() - started

    alone, beside = [], []
    await asyncio.gather(other.traits(), seconds(typing, TextRequest(TEXT[:600], 1, slot=0)))
    for turn in range(15):
        alone.append(await seconds(typing, TextRequest(TEXT[: 600 + 4 * turn], 1, slot=0)))
        reading = asyncio.create_task(seconds(other, TextRequest(f"{turn}{TEXT[:8000]}", 0, slot=1, in_advance=True)))
        await asyncio.sleep(1 + random.random())
        beside.append(await seconds(typing, TextRequest(TEXT[: 602 + 4 * turn], 1, slot=0)))
        await asyncio.gather(reading, return_exceptions=True)
    for name, times in (("alone", alone), ("beside work in advance", beside)):
        print(f"A keystroke {name}: median {1000 * statistics.median(times):.0f} ms, most {1000 * max(times):.0f} ms")
    await asyncio.gather(typing.close(), other.close())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="a GGUF file")
    parser.add_argument("others", type=Path, nargs="*", help="other quantisations of it")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["XDG_STATE_HOME"] = folder
        speeds(options.model, options.others)
        asyncio.run(interruptions(options.model))


if __name__ == "__main__":
    main()
