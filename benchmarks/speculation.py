"""Does llama.cpp's n-gram speculation, or asking for probabilities, change how fast tiny finishes a line?"""

import argparse
import statistics
from pathlib import Path
from typing import Any

import httpx
import xllamacpp

from pacenote.lab.scenarios.holes import Hole, cut_holes
from pacenote.models.embedded.store import fetch

# The tokens that must match, and the most that are guessed. 12 and 48 are llama.cpp's defaults.
SETUPS = {
    "plain": None,
    "with probabilities": None,
    "n-gram 12, 48": (12, 48),
    "n-gram 4, 8": (4, 8),
    "n-gram 3, 4": (3, 4),
}


def serve(model: Path, sizes: tuple[int, int] | None) -> Any:
    params = xllamacpp.CommonParams()
    params.model.path, params.n_ctx, params.verbosity, params.port = str(model), 2048, 0, 0
    if sizes:
        params.speculative.types = [xllamacpp.common_speculative_type.COMMON_SPECULATIVE_TYPE_NGRAM_SIMPLE]
        params.speculative.ngram_simple.size_n, params.speculative.ngram_simple.size_m = sizes
    return xllamacpp.Server(params)


def milliseconds(address: str, hole: Hole, row: int, *, rated: bool) -> float:
    prompt = "\n".join([*hole.above[-30:], *hole.lines[:row], hole.lines[row][: len(hole.lines[row]) // 2]])
    body = {"prompt": prompt, "n_predict": 32, "stop": ["\n"], "temperature": 0, "n_probs": 8 * rated}
    reply = httpx.post(f"{address}/completion", json=body, timeout=120, trust_env=False)
    return float(reply.json()["timings"]["predicted_ms"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", type=Path)
    holes, model = cut_holes(parser.parse_args().project, 10, seed=1), fetch("tiny", lambda *_: None)
    servers = {name: serve(model, sizes) for name, sizes in SETUPS.items()}
    times: dict[str, list[float]] = {name: [] for name in SETUPS}
    for hole in holes:
        for row in range(len(hole.lines)):
            for name, server in servers.items():  # in turns, so that all share the machine's moods
                times[name].append(milliseconds(server.listening_address, hole, row, rated="prob" in name))
    for name, own in times.items():
        print(f"{name}: mean {statistics.mean(own):.0f} ms for {len(own)} half lines")


if __name__ == "__main__":
    main()
