"""One choice among the pieces of the model's answer and of the drafts, and where the whole answer is wanted instead."""

import random
from itertools import pairwise

import pytest

from pacenote.completion.candidate import Candidate
from pacenote.completion.choose import best_piece
from pacenote.completion.probabilities import TokenProbabilities
from pacenote.completion.suggestion import Suggestion
from support.scripted import rated
from support.typist import soon

CALL = "audit_log.record(request.user, strict=True)"
HABIT = "".join(f"def view{n}(request):\n    {CALL}\n    return page{n}(request)\n\n" for n in range(8))
SUMS = "def due(total, surcharge):\n    print(total, surcharge)\n    return ‸\n"
SURE = 0.999
STEPS = ["data = read(path)", "rows = parse(data)", "check(rows)", "return rows"]


@pytest.fixture
def both(model, settings_file, typist):
    settings_file.write_text(model.settings(completion=""))
    return typist


@pytest.mark.parametrize(
    ("tokens", "shown"),
    [
        ([("total", SURE), (" +", SURE), (" surcharge", SURE), ("\n", SURE)], "total + surcharge"),
        ([("total", SURE), (" +", 0.1), (" surcharge", SURE), ("\n", SURE)], "total"),
        ([("amount", 0.1), (" + surcharge", SURE), ("\n", SURE)], ""),
    ],
)
async def test_only_the_likely_start_is_shown_unless_it_is_asked_for(tokens, shown, both, model):
    model.says(rated(*tokens))
    answer = await both.open("a.py", SUMS).ask()
    assert answer.suggestion.text == shown
    assert "likely" in answer.explanation.reason
    assert answer.explanation.confidence >= 0.7 if shown else "min_confidence" in answer.explanation.reason
    assert await both.ghost(invoked=True) == "".join(text for text, _ in tokens).rstrip()


async def test_a_doubtful_answer_does_not_displace_a_sure_draft(both, model):
    model.says(rated(("set", 0.5), ("()", 0.9), ("\n", 0.9)))
    answer = await both.open("a.py", f"{HABIT}def other(request):\n    audit_log.re‸\n").ask()
    assert (answer.source, answer.suggestion.text) == ("draft", CALL.removeprefix("audit_log.re"))


async def test_a_name_that_exists_is_trusted_more_than_an_invented_one(both, model, settings_file):
    settings_file.write_text(model.settings(completion="min_confidence = 0.05"))
    chances = []
    for name in ("surcharge", "supplement"):
        model.says(rated((name, 0.6), ("\n", SURE)))
        chances.append((await both.open(f"{name}.py", SUMS).ask()).answer.confidence)
    assert chances[0] > chances[1] + 0.1


async def test_the_rest_of_a_doubtful_answer_appears_once_its_start_is_typed(both, model):
    model.says(rated(("round", 0.2), ("(total", SURE), (" +", SURE), (" surcharge", SURE), (")", SURE), ("\n", SURE)))
    assert await both.open("a.py", SUMS).ghost() == ""
    assert await both.type("round(").ghost() == "total + surcharge)"
    assert not any(asked.body["prompt"].endswith("round(") for asked in model.asked)


async def test_later_lines_count_although_a_filter_has_moved_them(both, model):
    lines = [("if", SURE), (" total", SURE), (":", SURE), ("\n\t\t", SURE), ("pay(total)", SURE), ("\n\t\t", SURE)]
    model.says(rated(*lines, ("log()", 0.2), ("\n", SURE)))
    both.open("a.py", "def f(total):\n    if total:\n        go()\n    ‸\n")
    assert await both.ghost() == "if total:\n        pay(total)"


async def test_a_hopeless_answer_is_stopped(both, model):
    def endless():
        while True:
            yield from rated((" + other", 0.1))

    model.says(lambda _: endless())
    assert await both.open("a.py", SUMS).ghost() == ""
    await soon(model.asked[0].hung_up.is_set)


def piece(text, chance):
    return Candidate(Suggestion(text), confidence=chance)


def test_the_best_piece_has_the_largest_expected_saving_and_what_is_shown_only_grows():
    short, long, other = piece("item", 0.95), piece("item.price", 0.75), piece("count_of_items", 0.9)
    assert best_piece([short, long, piece("item.price * 2", 0.6)], None, 0.7) is long
    assert best_piece([short, piece("item.price", 0.5)], long, 0.7) is long
    assert best_piece([piece("item.price", 0.2), other], long, 0.7) is other
    assert best_piece([piece("i", 0.9)], None, 0.7) is None


def test_tokens_cover_the_filtered_text_in_order():
    rng = random.Random(1)
    for _ in range(500):
        tokens = ["a", *rng.choices(["a", " b", "cd", "\n", "\n\t", "  ", "(", "é", ""], k=rng.randrange(12))]
        said = "".join(tokens)
        text = said[: rng.randint(1, len(said))].replace("\t", "    ").rstrip()
        along = TokenProbabilities(tuple((token, 0.5) for token in tokens)).along(text)
        assert along.text.startswith(text)
        assert (along.tokens[0].start, along.tokens[-1].end) == (0, len(along.text))
        assert all(one.start <= one.end == other.start for one, other in pairwise(along.tokens))


@pytest.mark.parametrize(
    ("above", "invoked", "count"),
    [
        ("    log(path)\n", True, 4),
        ("    log(path)\n    # Read the file, parse the rows, and return them\n", False, 4),
        ("    log(path)\n    # 1. Read it\n    # 2. Check it\n", False, 4),
        ("", False, 4),
        ("    log(path)\n    # Read the file\n", False, 1),
        ("    log(path)\n    # If it is there, then read it\n", False, 1),
        ("    log(path)\n", False, 1),
    ],
)
async def test_several_statements_come_when_they_are_asked_for(above, invoked, count, model, typist):
    model.says("\n    ".join(STEPS) + "\n\ndef other():\n    pass\n")
    typist.open("a.py", f"def load(path):\n{above}    ‸\n")
    assert await typist.ghost(invoked) == "\n    ".join(STEPS[:count])


@pytest.mark.parametrize(
    ("name", "text", "is_whole"),
    [
        ("a.py", "def load(path):\n    ‸\n\ndef other(): ...\n", True),
        ("a.go", "func (s *Store) Load(path string) error {\n\t‸\n}\n", True),
        ("A.java", "class A {\n    static int load(String path) {\n        ‸\n    }\n}\n", True),
        ("a.py", "def load(path):\n    ‸\n    return 1\n", False),
        ("a.js", "if (ready(path)) {\n  ‸\n}\n", False),
    ],
)
async def test_an_empty_function_gets_its_body_however_doubtful(name, text, is_whole, model, typist):
    model.says(rated(("return", 0.1), (" fetch(path)", 0.1), (";" * name.endswith(("java", "js")) + "\n", 0.9)))
    assert (await typist.open(name, text).ghost()).startswith("return fetch(path)") == is_whole
