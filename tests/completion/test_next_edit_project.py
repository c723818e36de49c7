"""Next edit by scope and across files."""

import ast
import random
import re
import tomllib
from pathlib import Path

import pytest

from pacenote.completion.next_edit.file import File
from pacenote.context.languages import identify
from pacenote.context.syntax import parse, parse_again
from support.next_edit import Editor

CASES = tomllib.loads(Path(__file__).with_name("next_edit_project_cases.toml").read_text("utf-8"))
BY_HAND, PROPOSED = re.compile("«(.*?)→(.*?)»", re.DOTALL), re.compile("⟦(.*?)→(.*?)⟧", re.DOTALL)


def edited(case, manner=Editor.at_once, ending="\n"):
    texts = {name: BY_HAND.sub(r"\1", PROPOSED.sub(r"\1", text)).replace("\n", ending) for name, text in case.items()}
    first = next(name for name, text in case.items() if "«" in text)
    editor = Editor(texts[first], first, texts)
    for name, marked in case.items():
        marked = PROPOSED.sub(r"\1", marked).replace("\n", ending)
        while found := BY_HAND.search(marked):
            editor.open(name)
            manner(editor, found.start(), found.start() + len(found[1]), found[2])
            marked = BY_HAND.sub(r"\2", marked, count=1)
    return editor


def finished(case):
    return {name: BY_HAND.sub(r"\2", PROPOSED.sub(r"\2", text)) for name, text in case.items()}


@pytest.mark.parametrize(
    ("manner", "ending"), [(Editor.at_once, "\n"), (Editor.key_by_key, "\n"), (Editor.at_once, "\r\n")]
)
@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_taking_each_next_edit(case, manner, ending):
    editor = edited(case, manner, ending)
    editor.take_all()
    assert {name: text.replace("\r\n", "\n") for name, text in editor.texts().items()} == finished(case)


@pytest.mark.parametrize("name", ["a_function_through_imports", "a_parameter_removed", "go", "an_import_path"])
def test_all_at_once_comes_to_the_same(name):
    editor = edited(CASES[name])
    for proposal in reversed(editor.search().all_like(editor.next_edit())):
        editor.take(proposal)
    assert editor.texts() == finished(CASES[name])


@pytest.mark.parametrize(
    "line", ['a: Literal["Cart"]', 'a: Annotated[str, "a Cart"]', 'a: "legacy.Cart"', 'a: str = "Cart"', 'f("Cart")']
)
def test_a_string_that_is_only_text_holds_no_name(line):
    assert File("a.py", "a.py", identify("a.py"), [line]).occurrences("Cart") == []


def test_a_line_is_finished_in_one_step():
    editor = edited(CASES["two_renames_in_one_line"])
    assert editor.proposed() == "def f(x, y):\n    return x + y\n"


def test_a_dismissed_change_needs_two_more_examples():
    editor = Editor("def f(n):\n    a = n\n    b = n\n    c = n\n")
    editor.change("(n", "(size")
    assert editor.next_edit()
    editor.offers.dismiss()
    assert not editor.next_edit()
    editor.change("a = n", "a = size")
    assert not editor.next_edit()
    editor.change("b = n", "b = size")
    assert editor.proposed().endswith("c = size\n")


def test_a_place_that_is_passed_by_is_dropped():
    editor = Editor("def f(n):\n    return n\n\n\n\na = 1\nb = 2\n")
    editor.change("(n", "(size")
    offered = []
    for old, new in (("a = 1", "a = 3"), ("b = 2", "b = 4")):
        assert editor.next_edit()
        editor.change(old, new)
        offered.append(bool(editor.next_edit()))
    assert offered == [True, False]


def test_tab_is_left_to_indent_a_new_line():
    editor = Editor("def f(n):\n    return n\n")
    editor.change("(n", "(size")
    editor.change("):\n", "):\n\n")
    editor.cursor = editor.cursor._replace(row=1, column=0)
    assert not editor.next_edit()


def test_a_change_that_was_not_saved_leads_nowhere():
    editor = Editor("def total(): ...\n", others={"b.py": "from a import total\n"})
    editor.change("total", "price_of")
    editor.document.lines[0] = "def total(): ...\n"
    editor.open("b.py")
    assert not editor.next_edit()


def function(rng, depth):
    names, pad = ["n", "k", "m"], "    " * depth
    lines = [f"{pad}def f{depth}({', '.join(rng.sample(names, rng.randint(0, 2)))}):"]
    for _ in range(rng.randint(1, 4)):
        a, b, c = rng.choices(names, k=3)
        forms = [f"{a} = g({b}, {c}=1)", f"g([{a} for {b} in {c}])", f"g(lambda {a}={b}: {c}.{a})", f"g('{a}', {b})"]
        lines += function(rng, depth + 1) if depth < 2 and rng.random() < 0.3 else [f"{pad}    {rng.choice(forms)}"]
    return lines


def instructions(code):
    """What a function does, whatever its locals are called."""
    inner = [instructions(each) if hasattr(each, "co_code") else each for each in code.co_consts]
    return code.co_code[::2], code.co_names, len(code.co_varnames), len(code.co_freevars), inner


@pytest.mark.parametrize("seed", range(60))
def test_a_renamed_parameter_leaves_a_program_that_compiles_to_the_same(seed):
    text = "\n".join(["def outer(n):", *function(random.Random(seed), 1), "    return n", ""])
    editor = Editor(text)
    editor.change("(n)", "(size)")
    renamed = editor.take_all()
    assert instructions(compile(ast.parse(renamed), "", "exec")) == instructions(compile(text, "", "exec"))
    assert "return size" in renamed


@pytest.mark.parametrize("seed", range(10))
def test_parsing_again_gives_the_tree_that_parsing_afresh_does(seed):
    rng, language = random.Random(seed), identify("a.py")
    lines, earlier = function(rng, 0), None
    for _ in range(20):
        at = rng.randint(1, len(lines))
        lines[at : at + rng.randint(0, 1)] = rng.choices(["    é = '🎉'", "    g(n)", ""], k=rng.randint(0, 2))
        text = "\n".join(lines)
        tree, fresh = parse_again(text, language, earlier), parse(text, language)
        if not fresh.has_error:
            assert (str(tree.root_node), tree.root_node.range) == (str(fresh), fresh.range)
        earlier = tree, text
