"""How long to wait before asking a paid model."""

import statistics
from collections.abc import Iterable
from itertools import pairwise

SHORTEST_WAIT, USUAL_GAP, LONGEST_GAP = 0.1, 0.2, 0.6  # seconds; a longer gap between keys is a pause


def debounce(keystrokes: Iterable[float]) -> float:
    """Half as long again as the typist's usual gap, so that a request goes out in a pause and not in mid-word."""
    gaps = [gap for earlier, later in pairwise(keystrokes) if (gap := later - earlier) < LONGEST_GAP]
    return max(1.5 * statistics.median(gaps or [USUAL_GAP]), SHORTEST_WAIT)
