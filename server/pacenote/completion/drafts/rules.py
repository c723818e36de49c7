"""Corrects the network's ranking at two places where the language all but decides, and of which it saw too few."""

import re

from pacenote.completion.drafts.line import Position, Ranking

ROWS = 60
PRIVATE, PLAIN = 0.87, 0.93  # how often it was the parameter, in the projects that the weights come from
IMPORTABLE = 0.95  # the rest is for a name that the index does not show, or that is yet to be written
ASSIGNMENT = re.compile(r"\W?(?:self|this)\.([_#]*)(\w+) = ")
DEFINITION = re.compile(r"\b(?:def|constructor|function|public|private)\b")
DOCSTRING = re.compile(r'""".*?"""', re.DOTALL)


def with_parameter(ranking: Ranking, position: Position, above: list[str]) -> Ranking:
    """After `self._realm = ` comes `realm`, if that is a parameter which has not been used yet."""
    line, fragment, _ = position
    is_at_the_sign = fragment == " = "
    found = ASSIGNMENT.fullmatch("".join(line.tokens) + fragment * is_at_the_sign)
    if not (found and _is_unused_parameter(found[2], above)):
        return ranking
    token, chance = (fragment, 0.99) if is_at_the_sign else (found[2], PRIVATE if found[1] else PLAIN)
    before = dict(ranking).get(token, 0)
    if before >= chance or not token.startswith(fragment):
        return ranking
    rest = ((other, own * (1 - chance) / (1 - before)) for other, own in ranking if other != token)
    return [(token, chance), *rest]


def among(ranking: Ranking, importable: dict[str, float]) -> Ranking:
    """An import can name only what its module has. `importable` gives each such name a weight of its own."""
    chances = dict(ranking)
    weights = {name: chances.get(name, 0) + weight for name, weight in importable.items()}
    total = sum(weights.values())
    return sorted(((name, IMPORTABLE * weight / total) for name, weight in weights.items()), key=lambda pair: -pair[1])


def _is_unused_parameter(name: str, above: list[str]) -> bool:
    *earlier, function = DEFINITION.split("\n".join(row[:400] for row in above[-ROWS:]))
    uses = re.findall(rf"(?<![.\w]){name}\b(\??\s*[,):=])?", DOCSTRING.sub("", function))
    return bool(earlier) and len(uses) == 1 and bool(uses[0])
