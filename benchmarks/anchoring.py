"""How many prompt tokens does a keystroke cost on the embedded engine: anchored, and through llama.cpp's /infill?

Both sides run tiny with five of its unused special tokens renamed to Qwen's FIM markers, since /infill needs
them. That makes the prompts real FIM prompts; the answers are not judged.
"""

import asyncio
import json
import random
import statistics
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import httpx
import huggingface_hub
import xllamacpp

from editing import SimulatedBuffer
from pacenote.config.schema import PRESETS
from pacenote.lab.running.completion_run import session_for
from pacenote.models.embedded.convert import SOURCES, convert
from pacenote.workspace.document import Point

RENAMED = {
    "<issue_start>": "<|fim_prefix|>",
    "<issue_comment>": "<|fim_suffix|>",
    "<issue_closed>": "<|fim_middle|>",
    "<file_sep>": "<|file_sep|>",
    "<repo_name>": "<|repo_name|>",
}
HELPERS = [f"function step{n}(order) {{\n  return order.items.length + {n};\n}}\n" for n in range(60)]
BEFORE = "\n".join(HELPERS[:30]) + "\nfunction total(order) {\n  let sum = 0;\n  "
AFTER = "\n  return sum;\n}\n\n" + "\n".join(HELPERS[30:])
TYPED = 'for (const item of order["items"]) {\nsum += price(item.id, "EUR") * item.count;\nlog(`added`, [item.id]);'
PAIRS = {"(": ")", "[": "]", "{": "}", '"': '"', "`": "`"}
TYPO_RATE = 0.08
ANSWER_TOKENS = 4


def keystrokes(buffer: SimulatedBuffer) -> Iterator[None]:
    """Types as an editor does: closing brackets, stepping over them, indenting, and with typos to delete."""
    rng = random.Random(1)
    for key in TYPED:
        if key.isalpha() and rng.random() < TYPO_RATE:
            buffer.type("q")
            yield
            buffer.type("", deleting=1)
            yield
        line = buffer.document.lines[buffer.point.row]
        indent, ahead = line[: len(line) - len(line.lstrip())], line[buffer.point.column :][:1]
        if key == "\n" and ahead == "}":
            buffer.type(f"\n{indent}  ", closers=f"\n{indent}")
        elif key == "\n":
            buffer.type(f"\n{indent}")
        elif key == ahead:
            buffer.type(key, replacing=1)
        else:
            buffer.type(key, closers=PAIRS.get(key, ""))
        yield


def with_fim_tokens(folder: Path) -> Path:
    sources = {name: Path(huggingface_hub.hf_hub_download(PRESETS["tiny"], name)) for name in SOURCES}
    tokenizer = sources["tokenizer.json"].read_text("utf-8")
    for old, new in RENAMED.items():
        tokenizer = tokenizer.replace(json.dumps(old), json.dumps(new))
    (folder / "tokenizer.json").write_text(tokenizer, "utf-8")
    convert(sources | {"tokenizer.json": folder / "tokenizer.json"}, folder / "tiny-fim.gguf")
    return folder / "tiny-fim.gguf"


async def anchored(model: Path) -> list[tuple[float, float, float]]:
    settings = {
        "model": str(model),
        "drafts": False,
        "related_files": False,
        "max_tokens": ANSWER_TOKENS,
        "prompt_tokens": 1024,
    }
    async with session_for(model.parent, {"completion": settings}) as (session, workspace, _):
        buffer, costs = SimulatedBuffer(session, workspace, model.parent / "a.js", BEFORE, AFTER), []
        await session.suggest(buffer.document, buffer.point, invoked=True)
        for _ in keystrokes(buffer):
            told = (await session.suggest(buffer.document, buffer.point, invoked=True)).explanation
            assert "<|fim_suffix|>\n  return sum;" in told.prompt
            computed = told.timings["promptTokensComputed"]
            costs.append((computed, computed + told.timings["promptTokensReused"], told.timings["firstTokenMs"]))
        return costs


async def through_infill(model: Path) -> list[tuple[float, float, float]]:
    params = xllamacpp.CommonParams()
    params.model.path, params.n_ctx, params.n_cache_reuse, params.verbosity = str(model), 4096, 256, 0
    params.n_batch = params.n_ubatch = 1024  # /infill cuts the prompt to the batch
    server = xllamacpp.Server(params)
    async with (
        session_for(model.parent, {"completion": {"model": "none", "drafts": False}}) as (session, workspace, _),
        httpx.AsyncClient(base_url=server.listening_address, timeout=120, trust_env=False) as client,
    ):
        buffer, costs = SimulatedBuffer(session, workspace, model.parent / "a.js", BEFORE, AFTER), []

        async def ask(at: Point) -> tuple[float, float, float]:
            lines, started = buffer.document.lines, time.monotonic()
            body = {
                "input_prefix": "\n".join(lines[: at.row]) + "\n",
                "prompt": lines[at.row][: at.column],
                "input_suffix": "\n".join([lines[at.row][at.column :], *lines[at.row + 1 :]]),
                "n_predict": 1,
            }
            timings = (await client.post("/infill", json=body)).json()["timings"]
            return timings["prompt_n"], timings["prompt_n"] + timings["cache_n"], 1000 * (time.monotonic() - started)

        await ask(buffer.point)
        for _ in keystrokes(buffer):
            costs.append(await ask(buffer.point))
        return costs


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        model = with_fim_tokens(Path(folder))
        for name, typing in (("anchored", anchored), ("/infill", through_infill)):
            computed, sizes, milliseconds = zip(*asyncio.run(typing(model)), strict=True)
            print(
                f"{name}: {len(computed)} keystrokes on a prompt of {statistics.median(sizes):.0f} tokens; "
                f"computed median {statistics.median(computed):.0f}, most {max(computed):.0f}; "
                f"first token median {statistics.median(milliseconds):.0f} ms"
            )


if __name__ == "__main__":
    main()
