"""Continues a draft over the next lines, where the file has the same block elsewhere."""

from collections.abc import Iterator

MOST_LINES, MOST_COMPARED, MOST_PLACES = 12, 8, 30
# Counted in the projects that the weights come from: where all the other places agree on the next line, the odds that
# it follows here too are about this, times the lines that match, times the square of the number of those places.
ODDS = 0.45


def next_lines(above: list[str], line: str, below: list[str]) -> Iterator[tuple[str, float]]:
    """Those that would follow `line`, each with its chance if the earlier ones are right."""
    text, written = [*above, "", *below], [*above[-MOST_COMPARED:], line]
    places = [at for at, other in enumerate(text[:-1]) if other == line][-MOST_PLACES:]
    already = next((other for other in below if other.strip()), None)
    for _ in range(MOST_LINES):
        lengths = {at: _matching(text, at, written) for at in places if at + 1 < len(text)}
        longest = max(lengths.values(), default=0)
        places = [at + 1 for at, length in lengths.items() if length >= min(longest, 2)]
        following = {text[at] for at in places}
        if len(following) != 1 or not (line := following.pop()).strip() or line == already:
            return
        odds = ODDS * longest * len(places) ** 2
        yield line, min(odds / (1 + odds), 0.98)
        written.append(line)


def _matching(text: list[str], at: int, written: list[str]) -> int:
    most = min(MOST_COMPARED, at + 1, len(written))
    return next((back for back in range(most) if text[at - back] != written[-1 - back]), most)
