"""A map of a project for a model: its most used definitions, by file."""

import math
from collections.abc import Sequence

from pacenote.context.index.project import Project
from pacenote.context.languages import A_TEST, identify
from pacenote.models.tokens import count_tokens

MOST_FILES, MOST_OF_A_FILE = 3000, 8


def repository_map(project: Project, names: Sequence[str], tokens: int) -> str:
    """A line for each of the files among `names` that matter most, as many as fit. Tests come last."""
    ranked = []
    for name in names[:MOST_FILES]:
        corpus = project.corpus(identify(name.rpartition("/")[2]).family)
        source = corpus.source(name)
        found = (each for each in (source.symbols if source else ()) if each.kind != "value" and not each.owner)
        if own := list(dict.fromkeys(each.name for each in found if not each.name.startswith("_"))):
            uses = dict(zip(own, corpus.uses(own), strict=True))
            best = sorted(own, key=uses.__getitem__, reverse=True)[:MOST_OF_A_FILE]
            line = f"{name}: {', '.join(best)}" + ", …" * (len(own) > len(best))
            ranked.append((not A_TEST.search(name), sum(math.log1p(uses[each]) for each in best), line))
    lines = []
    for *_, line in sorted(ranked, reverse=True):
        if (tokens := tokens - count_tokens(line) - 1) < 0:
            break
        lines.append(line)
    return "\n".join(sorted(lines))
