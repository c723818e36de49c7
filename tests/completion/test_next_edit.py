import json
import random
import re
import tomllib
from pathlib import Path

import pytest

from support.next_edit import Editor

CASES = tomllib.loads(Path(__file__).with_name("next_edit_cases.toml").read_text("utf-8"))
DUPLICATES = tomllib.loads(Path(__file__).with_name("next_edit_duplicate_cases.toml").read_text("utf-8"))


@pytest.mark.parametrize("manner", [Editor.at_once, Editor.key_by_key, Editor.as_the_whole_text])
@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_the_next_edit(case, manner):
    editor = Editor(case["text"], case.get("name", "a.py"))
    for old, new in case["changes"]:
        editor.change(old, new, manner)
    assert editor.proposed() == case.get("then")


@pytest.mark.parametrize("seed", range(40))
def test_taking_every_next_edit_is_a_whole_word_rename(seed):
    rng = random.Random(seed)
    names = ["n", "n", "n", "nn", "n_2", "an", "N", "né"]
    lines = [f"{rng.choice(names)} = f({', '.join(rng.choices(names, k=rng.randint(0, 3)))})" for _ in range(12)]
    editor = Editor("\n".join([*lines, "g(n)", "h(n)", ""]))
    wanted = re.sub(r"\bn\b", "size", editor.document.text)
    for _ in range(2):
        place = rng.choice(list(re.finditer(r"\bn\b", editor.document.text)))
        rng.choice([editor.at_once, editor.key_by_key])(*place.span(), "size")
    assert editor.take_all() == wanted


@pytest.mark.parametrize("case", DUPLICATES.values(), ids=DUPLICATES)
def test_no_duplicate_is_offered(case):
    editor = Editor(case["text"], case.get("name", "a.py"))
    for old, new in case["changes"]:
        editor.change(old, new, Editor.at_once)
    if (proposal := editor.next_edit()) and proposal.rule == "import":
        editor.take(proposal)
    assert editor.proposed() == (editor.document.text.replace(*case["next"], 1) if "next" in case else None)


@pytest.mark.parametrize("seed", range(20))
def test_a_rename_reaches_just_the_functions_that_lack_the_new_name(seed):
    rng = random.Random(seed)

    def function(number, names):
        rng.shuffle(names)
        count = rng.randint(0, len(names))
        body = [f"{name} = 1" for name in names[count:]] + [f"g({name})" for name in names]
        return f"def f{number}({', '.join(names[:count])}):\n" + "".join(f"    {line}\n" for line in body)

    functions = [function(number, ["n", *rng.sample(["size", "k", "j"], rng.randint(0, 2))]) for number in range(8)]
    editor = Editor("def first(n): ...\ndef second(n): ...\n" + "".join(functions))
    for _ in range(2):
        editor.change("(n", "(size", Editor.key_by_key)
    wanted = (each if "size" in each else re.sub(r"\bn\b", "size", each) for each in functions)
    assert editor.take_all() == "def first(size): ...\ndef second(size): ...\n" + "".join(wanted)


def test_a_long_rename_is_not_stopped_by_its_own_early_edits():
    editor = Editor("def f(n):\n" + "    n = g(n, 1)\n    h()\n" * 30)
    editor.change("(n)", "(size)", Editor.at_once)
    editor.change("n = ", "size = ", Editor.at_once)
    assert editor.take_all() == "def f(size):\n" + "    size = g(size, 1)\n    h()\n" * 30


@pytest.mark.parametrize("seed", range(20))
def test_each_object_ends_up_with_the_added_key_once(seed):
    rng = random.Random(seed)
    objects = [{"id": 0, "z": 0}, {"id": 1, "z": 0}]
    for number in range(2, 10):
        others = [(key, 2) for key in rng.sample(["on", "a", "b"], rng.randint(0, 3))]
        at = rng.randint(0, len(others))
        objects.append(dict([*others[:at], ("id", number), *others[at:], ("z", {"on": 3})]))
    editor = Editor(json.dumps(objects, indent=2), "a.json")
    for number in range(2):
        editor.change(f'"id": {number},', f'"id": {number},\n    "on": 1,', Editor.at_once)
    for pairs in json.loads(editor.take_all(), object_pairs_hook=list):
        assert [key for key, _ in pairs].count("on") == 1


@pytest.mark.parametrize("seed", range(40))
def test_any_edits_leave_a_history_that_matches_the_text(seed):
    rng = random.Random(seed)
    editor = Editor("f(a, b)\n\n  g('a')\nif a:\n    a = 1\n" * 2)
    for _ in range(150):
        start = rng.randint(0, size := len(editor.document.text))
        text = rng.choice(["", "", "a", "\n", "(", ")", "'", " ", "f(a)\n"])
        editor.at_once(start, min(start + rng.choice([0, 0, 1, 1, 9]), size), text)
        lines = editor.document.lines
        proposal = editor.next_edit()
        for edit in proposal.edits if proposal else ():
            assert edit.start <= edit.end and edit.end.column <= len(lines[edit.end.row])
        if editor.history._is_open:
            burst = editor.history._made[-1].burst.change
            assert lines[burst.top : burst.top + len(burst.new)] == burst.new
