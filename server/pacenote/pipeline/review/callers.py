"""Finds where the definitions that a change touches are used, since that is where a change breaks things."""

import re
from collections import defaultdict
from itertools import islice
from pathlib import PurePosixPath

from pacenote import inert
from pacenote.agent.lookup import Hit, Lookup
from pacenote.context.languages import A_TEST
from pacenote.context.symbols import Symbol
from pacenote.pipeline.review.diffs import FileDiff
from pacenote.workspace.texts import Texts

MOST_NAMES, MOST_HITS = 300, 20_000
MOST_NAMES_A_FILE, MOST_USES_A_NAME = 10, 5
WORD = re.compile(r"[\w$]+")
CONSTRUCTORS = ("__init__", "constructor")


def callers(diffs: list[FileDiff], texts: Texts) -> dict[FileDiff, list[str]]:
    """The lines to add to each file's section. It blocks, and raises ActionError if it takes too long."""
    touched = {diff: _touched(diff) for diff in diffs}
    names = list(dict.fromkeys(name for own in touched.values() for name in own))[:MOST_NAMES]
    hits, wanted = defaultdict[str, list[Hit]](list), set(names)
    for hit in islice(Lookup(texts).uses(names), MOST_HITS) if names else ():
        for name in wanted.intersection(WORD.findall(hit.lines[hit.row])):
            hits[name].append(hit)
    return {diff: [line for each in own.items() for line in _uses(diff, *each, hits)] for diff, own in touched.items()}


def _touched(diff: FileDiff) -> dict[str, Symbol]:
    """By the name that calls each. A new definition has no callers but those in the change."""
    found = {}
    for old, _ in diff.hunks:
        within = [each for each in diff.symbols_before if each.rows.start < old.stop and old.start < each.rows.stop]
        for each in within:
            is_innermost = each.kind != "class" or each.rows.start in old or len(within) == 1
            if is_innermost and (each.name in CONSTRUCTORS or not each.name.startswith("__")):
                found[each.owner if each.name in CONSTRUCTORS and each.owner else each.name] = each
    return dict(islice(found.items(), MOST_NAMES_A_FILE))


def _uses(diff: FileDiff, name: str, symbol: Symbol, hits: dict[str, list[Hit]]) -> list[str]:
    """Uses go by name, so those in a file that also names its class or module come first."""
    home = symbol.owner or PurePosixPath(diff.old_name).stem
    own = [hit for hit in hits.get(name, ()) if hit.name != diff.name or hit.row not in diff.shown_rows]
    files = {hit.name: hit.lines for hit in own}
    is_linked = {file: any(home in line for line in lines) for file, lines in files.items()}
    own.sort(key=lambda hit: (not is_linked[hit.name], bool(A_TEST.search(hit.name))))
    more = [f"and {len(own) - MOST_USES_A_NAME} more"] * (len(own) > MOST_USES_A_NAME)
    lines = [f"| {inert.plain(str(each))}".replace("\n", "\\n") for each in (*own[:MOST_USES_A_NAME], *more)]
    return [f"Other lines with the name {name}, after the change:", *lines] if own else []
