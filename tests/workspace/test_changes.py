import random

import pytest

from pacenote.workspace import git
from pacenote.workspace.changes import Change

LINES = [f"line {row}" if row % 5 else "}" for row in range(1000)]


@pytest.fixture(autouse=True)
def without_git(monkeypatch):
    monkeypatch.setattr(git, "run", lambda *_, **__: pytest.fail("git would block the event loop"))


def test_a_formatters_one_large_edit_falls_into_its_small_ones():
    new = ["first", *LINES[:500], *LINES[501:-1], "last"]
    assert Change(7, LINES, new).parts() == [
        Change(1006, ["line 999"], ["last"]),
        Change(507, ["}"], []),
        Change(7, [], ["first"]),
    ]


@pytest.mark.parametrize("seed", range(20))
def test_the_parts_of_any_edit_add_up_to_it(seed):
    chance, new, lines = random.Random(seed), list(LINES), list(LINES)
    for _ in range(10):
        top = chance.randrange(len(new) + 1)
        new[top : top + chance.randrange(15 * seed + 2)] = chance.sample(LINES, chance.randrange(15 * seed + 2))
    for part in Change(0, LINES, new).parts():
        lines[part.top : part.rows.stop] = part.new
    assert lines == new
