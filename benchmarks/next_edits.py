"""Makes real commits one change at a time, and counts how many of the later changes next edit proposes, with no model.

A proposal is right only if it leaves its lines exactly as the commit did. With --fit it fits the weights of
`completion/next_edit/evidence.py` instead, and overwrites them.
"""

import argparse
import random
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from commits import Session, Step, sessions
from pacenote.completion.drafts.network import Matrix
from pacenote.completion.next_edit import evidence
from pacenote.completion.next_edit.edit import Edit, change_of
from pacenote.completion.next_edit.file import File
from pacenote.completion.next_edit.files import Files
from pacenote.completion.next_edit.history import EditHistory
from pacenote.completion.next_edit.search import ONE, Search
from pacenote.context.index.corpus import EMPTY
from pacenote.context.languages import identify
from pacenote.workspace.changes import Change
from pacenote.workspace.document import Dialect, Document, Point
from train_drafts import Example, fit

NETWORKS, HIDDEN, EPOCHS = 10, (32,), 4
BANDS = (0.9, 0.8, 0.65, 0.5, 0)


class Replay:
    def __init__(self, session: Session) -> None:
        self.session, self.left, self.history = session, list(session.steps), EditHistory()
        self._buffers: dict[str, Document] = {}
        self._known: dict[str, File] = {}

    def make(self, step: Step) -> tuple[Search, Point]:
        """Gives the search that follows it, and the cursor."""
        change, lines, path = step.change, self.session.lines[step.name], self.session.root / step.name
        lines[change.top : change.rows.stop] = change.new
        self.left.remove(step)
        for other in self.left:
            if other.name == step.name and other.change.top >= change.rows.stop:
                other.change = Change(other.change.top + change.added_rows, other.change.old, other.change.new)
        self._buffers[str(path)] = Document(path.as_uri(), path, "\n".join(lines), "", Dialect())
        self.history.note(str(path), lines, change)
        file = File(str(path), step.name, identify(path.name), list(lines))
        corpus = self.session.corpus.get(file.family, EMPTY)
        files = Files(file, self.session.root, corpus, self._buffers, known=self._known)
        row = min(change.top + max(len(change.new) - 1, 0), len(lines) - 1)
        return Search(self.history.past, files), Point(row, len(lines[row]))

    def fulfilled(self, file: File, edits: list[Edit]) -> list[Step]:
        """The steps that those edits make, if they make nothing else."""
        own = sorted((step for step in self.left if step.name == file.name), key=lambda step: step.change.top)
        change = change_of(edits, file.lines)
        near = [step for step in own if abs(step.change.top - change.top) < 12]
        wanted = _with(file.lines, [change]) if near else []
        runs = (near[start:stop] for start in range(len(near)) for stop in range(start + 1, len(near) + 1))
        return next((run for run in runs if _with(file.lines, [step.change for step in run]) == wanted), [])


def _with(lines: list[str], changes: list[Change]) -> list[str]:
    lines = list(lines)
    for change in reversed(changes):
        lines[change.top : change.rows.stop] = change.new
    return lines


def examples(session: Session) -> Iterator[Example]:
    """Each place that the rules find, and whether it was right, alone or with another for the same line."""
    replay = Replay(session)
    for step in session.steps:
        search, _ = replay.make(step)
        found = [place for place in search.places(ONE) if not search.is_ruled_out(place)]
        for place in found:
            start = place.edits[0].start
            beside = (each.edits for each in found if each.file is place.file and each.edits[0].start.row == start.row)
            together = (sorted({*place.edits, *edits}) for edits in (place.edits, *beside))
            is_right = any(replay.fulfilled(place.file, edits) for edits in together)
            yield np.array([place.evidence], np.float32), 0 if is_right else -1


def bagged(by_commit: list[list[Example]]) -> list[Matrix]:
    """The mean of several networks, as one wide one. Each sees half of the commits, which curbs overfitting."""
    chance = random.Random(1)
    halves = ([each for own in by_commit if chance.random() < 0.5 for each in own] for _ in range(NETWORKS))
    inner, outer = zip(*(fit(half, chance, HIDDEN, EPOCHS).layers for half in halves), strict=True)
    weights = [*(layer[:-1] for layer in outer), np.sum([layer[-1] for layer in outer], axis=0)]
    return [np.hstack(inner), np.vstack(weights) / NETWORKS]


def measure(session: Session, counts: Counter[object], *, verbose: bool) -> None:
    replay, taken = Replay(session), list[Step]()
    counts["later"] += len(session.steps) - 1
    proposal = None
    while replay.left:
        for step in taken or replay.left[:1]:
            search, cursor = replay.make(step)
        if taken and proposal:
            change = proposal.change
            replay.history.took(proposal.origin, range(change.top, change.top + len(change.new)), proposal.file.key)
        elif proposal:
            replay.history.pass_by(proposal.place)
        proposal = Search(replay.history.past, search.leads.files).best(cursor)
        taken = replay.fulfilled(proposal.file, proposal.edits) if proposal else []
        if proposal:
            band = next(band for band in BANDS if proposal.chance >= band)
            for group in ("all", proposal.rule, f"from {band:.0%}"):
                counts.update({(group, "made"): 1, (group, "right"): int(bool(taken))})
                counts[group, "claimed"] += round(1000 * proposal.chance)
            counts["found"] += len(taken)
            if verbose and not taken:
                print(proposal.rule, proposal.reason, proposal.file.name, proposal.change)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repositories", nargs="+", type=Path, help="git repositories with their history")
    parser.add_argument("--commits", type=int, default=200, help="the most from each")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--fit", action="store_true")
    parser.add_argument("--verbose", action="store_true", help="print each wrong proposal")
    options, counts = parser.parse_args(), Counter[object]()
    every = (
        each for repository in options.repositories for each in sessions(repository, options.commits, options.seed)
    )
    if options.fit:
        layers = bagged([list(examples(session)) for session in every])
        np.savez_compressed(evidence.WEIGHTS, *(layer.astype(np.float16) for layer in layers))
        return
    for session in every:
        measure(session, counts, verbose=options.verbose)
    print(f"{counts['found'] / counts['later']:.1%} of {counts['later']:,} later changes were proposed")
    for group in sorted({key[0] for key in counts if isinstance(key, tuple)}):
        made, right, claimed = (counts[group, name] for name in ("made", "right", "claimed"))
        print(f"{group}: {made:,} proposals claimed {claimed / made / 1000:.0%}, and {right / made:.0%} were right")


if __name__ == "__main__":
    main()
