"""Fits the network behind drafts to the given projects, and overwrites its weights.

Run it again after any change to the evidence in `completion/drafts`.
"""

import argparse
import random
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pacenote.completion.cursor import Cursor
from pacenote.completion.drafts.drafter import Drafter
from pacenote.completion.drafts.nearby import ROWS_ABOVE, ROWS_BELOW
from pacenote.completion.drafts.network import WEIGHTS, Matrix, Network
from pacenote.context.closeness import closeness
from pacenote.context.index.corpus import Corpus
from pacenote.context.index.digest import Source
from pacenote.context.languages import identify
from pacenote.context.lexicon import END, LONGEST_LINE, TOKEN
from pacenote.lab.scenarios.holes import Hole, cut_hole, read_project
from pacenote.workspace.document import indentation

HIDDEN = (96, 32)
EPOCHS, BATCH, RATE = 6, 128, 0.003
# How often a token is asked about with this many of its characters typed. Its length must not matter, or the
# probabilities would be skewed.
FRAGMENT_CHANCES = (1, 0.5, 0.25, 0.15, 0.1)
# Shares of holes with nothing below them, with no other file, and with only a few lines around them.
AT_THE_END, ALONE, NEW_FILE = 0.15, 0.1, 0.05
RARE = 0.3  # the share that are an import or a constructor's line, which random holes seldom meet
Example = tuple[NDArray[np.float16], int]  # the evidence, and which candidate was right, or -1


def cursor_in(hole: Hole, above: list[str], typed: str) -> Cursor:
    before = "\n".join([*above[-30:], typed])
    return Cursor(hole.name, None, None, identify(hole.name), len(above), len(typed), before, "")


def rare_hole(source: Source, rng: random.Random) -> tuple[Hole, int] | None:
    """One line, and the length of the start for which it was chosen. That start must not be learnt from."""
    lines, starts = source.text.split("\n"), {}
    for row, line in enumerate(lines):
        in_constructor = line.lstrip().startswith(("self.", "this.")) and any(
            word in above for above in lines[max(row - 20, 0) : row] for word in ("def __init__", "constructor(")
        )
        if in_constructor or line.startswith("from "):
            starts[row] = len(indentation(line)) + 5
    if not starts:
        return None
    row = rng.choice(list(starts))
    return Hole(source.name, lines[:row], [lines[row]], lines[row + 1 :] * rng.randrange(2)), starts[row]


def examples(root: Path, count: int, rng: random.Random) -> Iterator[Example]:
    digests = read_project(root)
    whole, drafter = Corpus.of(digests), Drafter(Network([]))
    for found in rng.choices(digests, [len(found.tokens) ** 0.5 for found in digests], k=count):
        hole = cut_hole(found.source, rng.randint(1, 7), rng, only_code=rng.random() < 0.8)
        hole, given = (rng.random() < RARE and rare_hole(found.source, rng)) or (hole, 0)
        if hole is None:
            continue
        corpus = Corpus() if rng.random() < ALONE else whole
        if rng.random() < (0.5 if corpus is not whole else NEW_FILE):
            hole = replace(hole, above=hole.above[-rng.randint(3, 40) :], below=hole.below[: rng.randint(0, 10)])
        below, weights = [] if rng.random() < AT_THE_END else hole.below, closeness(corpus, hole.name, [])
        for row, text in enumerate(hole.lines):
            above = hole.above + hole.lines[:row]
            drafter.prepare(hole.name, (above[-ROWS_ABOVE:], below[:ROWS_BELOW]), corpus, weights)
            typed = indentation(text)
            line = drafter.start(cursor_in(hole, above, typed)).line
            for token in [*TOKEN.findall(text.strip()), END] if len(text) < LONGEST_LINE else ():
                for length in range(1 if token == END else len(token) + 1):
                    if len(typed) >= given and rng.random() < FRAGMENT_CHANCES[min(length, len(FRAGMENT_CHANCES) - 1)]:
                        candidates, evidence = drafter.evidence(line, token[:length])
                        if candidates:
                            yield evidence.astype(np.float16), candidates.index(token) if token in candidates else -1
                typed += token
                line = drafter.start(cursor_in(hole, above, typed)).line.then(token) if token != END else line


def gradients(network: Network, batch: list[Example]) -> tuple[float, list[Matrix]]:
    """Of the mean log loss."""
    sizes = [len(evidence) for evidence, _ in batch]
    starts, right = np.cumsum([0, *sizes[:-1]]), np.array([right for _, right in batch])
    activations = network.activations(np.concatenate([evidence for evidence, _ in batch], dtype=np.float32))
    odds = np.exp(np.minimum(activations[-1], 30))
    totals, winners = 1 + np.add.reduceat(odds, starts), (starts + right)[right >= 0]
    loss = (np.log(totals).sum() - activations[-1][winners].sum()) / len(batch)
    error = odds / np.repeat(totals, sizes, axis=0)
    error[winners] -= 1
    found = []
    for layer, inputs in zip(network.layers[::-1], activations[-2::-1], strict=True):
        found.append(np.vstack([inputs.T @ error, error.sum(axis=0)]) / len(batch))
        error = error @ layer[:-1].T * (inputs > 0) if layer is not network.layers[0] else error
    return float(loss), found[::-1]


def fit(data: list[Example], rng: random.Random, hidden: tuple[int, ...] = HIDDEN, epochs: int = EPOCHS) -> Network:
    """Adam, with a rate that falls to nothing."""
    noise, widths = np.random.default_rng(1), [data[0][0].shape[1], *hidden, 1]
    network = Network([noise.normal(0, a**-0.5, (a + 1, b)).astype(np.float32) for a, b in pairwise(widths)])
    means, squares = ([np.zeros_like(layer) for layer in network.layers] for _ in range(2))
    for epoch in range(epochs):
        rng.shuffle(data)
        losses = []
        for start in range(0, len(data), BATCH):
            loss, slopes = gradients(network, data[start : start + BATCH])
            rate = RATE * (1 - (epoch + start / len(data)) / epochs)
            for layer, slope, mean, square in zip(network.layers, slopes, means, squares, strict=True):
                mean += 0.1 * (slope - mean)
                square += 0.01 * (slope**2 - square)
                layer -= rate * (mean / (np.sqrt(square) + 1e-6) + 0.02 * layer)
            losses.append(loss)
        print(f"epoch {epoch + 1}: log loss {np.mean(losses):.4f}")
    return network


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("projects", nargs="+", type=Path)
    parser.add_argument("--holes", type=int, default=250, help="for each project")
    arguments, rng = parser.parse_args(), random.Random(1)
    data = [example for root in arguments.projects for example in examples(root, arguments.holes, rng)]
    print(f"{len(data):,} examples")
    np.savez_compressed(WEIGHTS, *(layer.astype(np.float16) for layer in fit(data, rng).layers))


if __name__ == "__main__":
    main()
