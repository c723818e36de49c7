"""Fits the network that weighs a model's tokens against the drafts', and overwrites its weights.

With --check it fits nothing, and prints how often pieces were right against the chance that they claimed. Run it again
after any change to `completion/estimate/features.py` or to the drafts' weights.
"""

import argparse
import asyncio
import random
import statistics
from collections import defaultdict
from collections.abc import AsyncIterator, Iterator
from pathlib import Path

import numpy as np

from answers import Keystroke, keystrokes
from pacenote.completion.estimate.estimator import WEIGHTS
from pacenote.completion.estimate.features import evidence, has_spoken
from pacenote.completion.probabilities import RatedText
from pacenote.context.index.corpus import EMPTY
from train_drafts import Example, fit

HIDDEN = (32,)
CUT_SHORT = 0.5  # the share of answers that are seen as they stream
LATER_TOKENS = 0.3  # the share of those after the first that are used, as each recurs at many keystrokes
NEW_PROJECT, NO_FILES = 0.25, np.ones(0)  # the share of lines for which drafts know only a few lines above
BANDS = (0.95, 0.9, 0.8, 0.7, 0.6, 0.5, 0.0)


async def all_keystrokes(arguments: argparse.Namespace) -> AsyncIterator[Keystroke]:
    for root in arguments.projects:
        async for keystroke in keystrokes(root, arguments.model, arguments.holes, arguments.recorded):
            if keystroke.answer.rated:
                keystroke.session.services.drafts.prepare(keystroke.request)
                yield keystroke


def examples(keystroke: Keystroke, rng: random.Random) -> Iterator[Example]:
    drafter, said = keystroke.session.services.drafts.drafter, keystroke.answer.rated
    assert said
    cursor = keystroke.request.cursor
    if (of_the_line := random.Random(f"{cursor.name} {cursor.row}")).random() < NEW_PROJECT:
        above = cursor.before.split("\n")[-of_the_line.randint(4, 60) : -1]
        drafter.prepare(cursor.name, (above, []), EMPTY, NO_FILES)
    if said.tokens and rng.random() < CUT_SHORT:
        tokens = said.tokens[: rng.randint(1, 4)]
        said = RatedText(said.text[: tokens[-1].end], tokens)
    for position, token in drafter.start(keystroke.request.cursor).along(keystroke.rest):
        if not has_spoken(said, position):
            return
        if not position.text or rng.random() < LATER_TOKENS:
            candidates, rows = evidence(said, position, drafter.ranked(position), drafter.familiarity)
            alike = [at for at, each in enumerate(candidates) if each.rstrip(" ") == token.rstrip(" ")]
            yield rows.astype(np.float16), candidates.index(token) if token in candidates else [*alike, -1][0]


async def train(arguments: argparse.Namespace) -> None:
    rng = random.Random(1)
    data = [example async for keystroke in all_keystrokes(arguments) for example in examples(keystroke, rng)]
    print(f"{len(data):,} examples")
    np.savez_compressed(WEIGHTS, *(layer.astype(np.float16) for layer in fit(data, rng, HIDDEN).layers))


async def check(arguments: argparse.Namespace) -> None:
    by_band = defaultdict[float, list[tuple[float, bool]]](list)
    async for session, request, answer, rest in all_keystrokes(arguments):
        for piece in session.services.estimator.pieces(request.cursor, answer, 0.4, with_drafts=True):
            text, chance = piece.suggestion.text, piece.confidence or 0
            if len(text) > 1 and "\n" not in text:
                by_band[next(band for band in BANDS if chance >= band)].append((chance, rest.startswith(text)))
    for _, pieces in sorted(by_band.items()):
        claimed, right = map(statistics.mean, zip(*pieces, strict=True))
        print(f"{len(pieces):,} pieces claimed {claimed:.0%} on average, and {right:.0%} were right")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("projects", nargs="+", type=Path)
    parser.add_argument("--model", required=True, help="a GGUF file or a preset, for the embedded engine")
    parser.add_argument("--recorded", required=True, type=Path, help="keeps the model's answers for the next run")
    parser.add_argument("--holes", type=int, default=14, help="runs of eight lines in each project")
    parser.add_argument("--check", action="store_true")
    arguments = parser.parse_args()
    asyncio.run((check if arguments.check else train)(arguments))


if __name__ == "__main__":
    main()
