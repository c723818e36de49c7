"""Scenarios for ghost text: some code is cut out of a file, and has to be suggested."""

import gzip
import json
import random
import re
import zlib
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from pacenote.config.schema import PrivacySettings
from pacenote.errors import ActionError, trying_to
from pacenote.lab.bundle import Bundle, digest, pack
from pacenote.lab.scenarios.holes import cut_holes
from pacenote.lab.spec import HolesSpec
from pacenote.workspace.document import ANY_BREAK, indentation

APART = 10  # lines between two holes; nearer ones are too alike to count as two


@dataclass(frozen=True)
class Gap:
    name: str
    path: str
    before: str
    truth: str
    after: str
    project: Bundle
    project_digest: str = ""

    @property
    def identity(self) -> list[object]:
        return [self.name, len(self.before), self.truth, self.project_digest or self.before + self.after]


def in_project(
    root: Path, privacy: PrivacySettings, spec: HolesSpec, seed: int, leaving: Collection[Path]
) -> list[Gap]:
    """Cuts scenarios out of a project. The cursor is after the indentation, as an editor leaves it."""
    if not root.is_dir():
        raise ActionError(f"There is no folder {root}, which holes.project names. Paths start from the spec.")
    project, found = pack(root, privacy, leaving), dict[str, Gap]()
    whole, rows = digest(project), defaultdict[str, list[int]](list)
    for hole in cut_holes(root, 10 * spec.count, seed, spec.lines, privacy):
        name, margin = f"{root.name}/{hole.name}:{len(hole.above) + 1}", indentation(hole.lines[0])
        is_apart = all(abs(len(hole.above) - row) >= spec.lines + APART for row in rows[hole.name])
        if hole.name in project and is_apart and len(found) < spec.count:
            rows[hole.name].append(len(hole.above))
            truth = "\n".join(hole.lines).removeprefix(margin)
            found[name] = Gap(name, hole.name, hole.before + margin, truth, hole.after, project, whole)
    if len(found) < spec.count:
        raise ActionError(f"Only {len(found)} holes that lie apart were found in {root}. Lower holes.count.")
    return list(found.values())


def in_humaneval(file: Path, count: int, seed: int) -> list[Gap]:
    """Reads scenarios from HumanEval, one a problem, since holes in the same function would not be independent."""
    by_problem, rng = defaultdict[str, list[Gap]](list), random.Random(seed)
    opened = gzip.open if file.suffix.lower() == ".gz" else open
    try:
        with trying_to(f"read {file}"), opened(file, "rt", encoding="utf-8-sig") as lines:
            for row in (json.loads(line) for line in lines if line.strip()):
                before, truth, after = (
                    ANY_BREAK.sub("\n", row[key]) for key in ("prompt", "canonical_solution", "suffix")
                )
                margin = indentation(truth) if before.endswith("\n") else ""
                ending = truth[len(truth.rstrip("\n")) :]
                code = truth.removeprefix(margin).removesuffix(ending)
                if code.strip():
                    gap = Gap(row["task_id"], "solution.py", before + margin, code, ending + after, {})
                    by_problem[re.sub(r"(HumanEval/\d+).*", r"\1", gap.name)].append(gap)
    except (ValueError, LookupError, TypeError, EOFError, RecursionError, zlib.error):
        by_problem.clear()
    if not by_problem:
        raise ActionError(f"{file} should be JSON lines, each with task_id, prompt, suffix and canonical_solution.")
    return [rng.choice(by_problem[name]) for name in rng.sample(list(by_problem), min(count, len(by_problem)))]
