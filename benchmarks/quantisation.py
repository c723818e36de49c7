"""What a quantisation costs in right answers: two models finish the same half lines of real code."""

import argparse
from collections import Counter
from os.path import commonprefix
from pathlib import Path

from scipy.stats import binomtest

from engine import complete, serving
from pacenote.context.lexicon import TOKEN
from pacenote.lab.scenarios.holes import Hole, cut_holes
from pacenote.models.embedded.cores import thread_count
from pacenote.models.embedded.runtime import WAITING


def attempts(address: str, hole: Hole) -> list[tuple[bool, int]]:
    """For each line, whether its second half is exactly right, and how many of its characters are."""
    found = []
    for row, line in enumerate(hole.lines):
        starts = [token.start() for token in TOKEN.finditer(line) if token.start() >= len(line) - len(line.lstrip())]
        typed = line[: starts[len(starts) // 2] if starts else 0].rstrip() or line[:-1]
        prompt, rest = "\n".join([*hole.above[-20:], *hole.lines[:row], typed]), line[len(typed) :]
        answer = complete(address, prompt, 24, stop=["\n"])["content"].rstrip()
        found.append((answer == rest, len(commonprefix([answer, rest]))))  # noqa: RUF071 - these are not paths
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", type=Path)
    parser.add_argument("models", type=Path, nargs=2, help="GGUF files")
    parser.add_argument("--holes", type=int, default=70, help="of six lines each")
    options = parser.parse_args()
    holes, results = cut_holes(options.project, options.holes, seed=1), []
    for model in options.models:
        with serving(model, thread_count(), 0, WAITING) as address:
            exact, characters = zip(*(each for hole in holes for each in attempts(address, hole)), strict=True)
        results.append(exact)
        print(f"{model.name}: {sum(exact)} of {len(exact)} exactly right, {sum(characters):,} right characters")
    pairs = Counter(zip(*results, strict=True))
    first, second = pairs[True, False], pairs[False, True]
    print(f"Only the first: {first}. Only the second: {second}. p = {binomtest(first, first + second or 1).pvalue:.3f}")


if __name__ == "__main__":
    main()
