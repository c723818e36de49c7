"""A spec with all its files read, and the order of its runs."""

import glob
import hashlib
import json
import random
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from pacenote.config.documents import load_table
from pacenote.config.layers import Configuration
from pacenote.errors import ActionError
from pacenote.lab import arms
from pacenote.lab.arms import Arm
from pacenote.lab.runs import RunKey
from pacenote.lab.scenarios import gaps, tasks
from pacenote.lab.scenarios.gaps import Gap
from pacenote.lab.scenarios.tasks import Task
from pacenote.lab.spec import Spec

MOST_RUNS = 20_000
Scenario = Task | Gap


@dataclass(frozen=True)
class Design:
    spec: Spec
    arms: dict[str, Arm]  # the control first
    scenarios: dict[str, Scenario]

    @property
    def fingerprint(self) -> str:
        """A hash of all that could change a result, so that runs of two experiments are never mixed."""
        settled = self.spec.model_dump(include={"control", "primary", "repetitions", "timeout_seconds", "seed"})
        parts = [settled, *(each.identity for group in (self.arms, self.scenarios) for each in group.values())]
        return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()

    def schedule(self) -> Iterator[RunKey]:
        """Yields the runs in order. A scenario's arms run one after another, shuffled, so that drift favours none."""
        rng = random.Random(self.spec.seed)
        for repetition in range(1, self.spec.repetitions + 1):
            for scenario in rng.sample(list(self.scenarios), len(self.scenarios)):
                yield from ((scenario, arm, repetition) for arm in rng.sample(list(self.arms), len(self.arms)))


def load(file: Path, leaving: Collection[Path] = ()) -> Design:
    """Reads a spec and its scenarios. `leaving` are paths that no scenario takes in, such as the folder of results."""
    spec, folder, configuration = load_table(file, Spec), file.parent, Configuration()
    found: list[Scenario] = []
    for pattern in spec.scenarios:
        matches = sorted(folder / match for match in glob.glob(pattern, root_dir=folder))  # noqa: PTH207 - may be absolute
        if not any(path.is_dir() for path in matches):
            raise ActionError(f'{file}: "{pattern}" in scenarios matches no folder. Paths start from the spec.')
        found += [tasks.load(path.resolve(), configuration) for path in matches if path.is_dir()]
    for holes in spec.holes:
        root = (folder / Path(holes.project).expanduser()).resolve()
        found += gaps.in_project(root, configuration.privacy(root), holes, spec.seed, [file.resolve(), *leaving])
    if dataset := spec.humaneval:
        found += gaps.in_humaneval(folder / Path(dataset.file).expanduser(), dataset.count, spec.seed)
    if twice := [name for name, count in Counter(each.name for each in found).items() if count > 1]:
        raise ActionError(f"{file} has two scenarios named {twice[0]}.")
    if (planned := len(found) * len(spec.arms) * spec.repetitions) > MOST_RUNS:
        raise ActionError(f"{file} plans {planned:,} runs, which is over the limit of {MOST_RUNS:,}.")
    if spec.primary == "lint" and not all(isinstance(each, Task) and each.checks.lint for each in found):
        raise ActionError(f"{file}: the primary metric is lint, so every scenario needs a lint command.")
    names = dict.fromkeys([spec.control, *spec.arms])
    return Design(spec, {name: arms.resolve(spec, name, file) for name in names}, {each.name: each for each in found})
