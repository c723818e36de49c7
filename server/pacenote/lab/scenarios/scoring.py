"""How near a suggestion comes to the code that was really there."""


def trimmed(text: str, lines: int) -> str:
    """The first lines, without trailing space. A suggestion may go past the hole, as users take it line by line."""
    return "\n".join(line.rstrip() for line in text.split("\n")[:lines]).rstrip()


def is_exact(suggestion: str, truth: str) -> bool:
    lines = truth.count("\n") + 1
    return trimmed(suggestion, lines) == trimmed(truth, lines)


def similarity(suggestion: str, truth: str) -> float:
    """From 0 to 1: one less the Levenshtein distance, as a share of the longer text."""
    first, second = (trimmed(text, truth.count("\n") + 1) for text in (suggestion, truth))
    distances = list(range(len(second) + 1))
    for row, own in enumerate(first, 1):
        above, distances = distances, [row]
        for column, other in enumerate(second):
            distances.append(min(above[column] + (own != other), above[column + 1] + 1, distances[-1] + 1))
    return 1 - distances[-1] / max(len(first), len(second), 1)
