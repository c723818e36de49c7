"""Where an edit lands, and how its lines are indented."""

import random

import pytest

from pacenote.errors import ActionError
from pacenote.workspace.matching import replace_once

LOOP = "def f(xs):\n    n = 0\n    for x in xs:\n        n += x\n    return n\n"
TWO = "def f():\n    a()\n    b()\n"
GO = "func f() {\n\tif a {\n\t\tb()\n\t}\n}\n"


@pytest.mark.parametrize(
    ("content", "old", "new", "expected"),
    [
        # White space differs.
        ("if a:\n    b()\n    c()\n", "b()\nc()", "b()\nif d:\n    c()", "if a:\n    b()\n    if d:\n        c()\n"),
        ("f {\n\tg {\n\t\th\n", "  g {\n    h\n", "  g {\n    i {\n      h\n", "f {\n\tg {\n\t\ti {\n\t\t\th\n"),
        ("a  \nb\nc\n", "a\nb\n", "x\n", "x\nc\n"),
        ("a\n  b  =  1\nc\n", "b = 1\n", "", "a\nc\n"),
        ("x = f(1,   2) + 3\n", "f(1, 2)", "g(1)", "x = g(1) + 3\n"),
        ("if a:\n        b\n", "    b", "    b\n    c", "if a:\n        b\n        c\n"),
        (TWO, "\ta()\n\tb()", "\tif c:\n\t\ta()\n\tb()", "def f():\n    if c:\n        a()\n    b()\n"),
        (TWO, "  a()\n  b()", "  if c:\n    a()\n  b()", "def f():\n    if c:\n        a()\n    b()\n"),
        (
            GO,
            "        b()",
            "        if c {\n            b()\n        }",
            GO.replace("b()", "if c {\n\t\t\tb()\n\t\t}"),
        ),
        (
            GO,
            "if a {\n        b()\n    }",
            "if c {\n        d()\n    }",
            GO.replace("if a", "if c").replace("b(", "d("),
        ),
        ("one two\nthree\n", "two three", "2 3", "one 2 3\n"),
        # What the model only repeats stays as it is.
        (LOOP, "n += x\nreturn n", "n += 2 * x\nreturn n", LOOP.replace("+= x", "+= 2 * x")),
        (LOOP, "n += x\nreturn n", "n += x\nreturn -n", LOOP.replace("return n", "return -n")),
        (LOOP, "for x in xs:\nn += x", "for y in xs:\nn += y", LOOP.replace("r x", "r y").replace("= x", "= y")),
        ("a\n\n\nb\n", "a\nb", "a\nc", "a\n\n\nc\n"),
        ("a\n\n\nb\n", "a\n\nb", "a\n\nc\n\nb", "a\n\nc\n\n\nb\n"),
        ("a \n\nb\n", "a\n\nb", "a\nb", "a \nb\n"),
        ('s = "a   b"\nt = 1\n', 's = "a b"\nt = 1', 's = "a b"\nt = 2', 's = "a   b"\nt = 2\n'),
        ("Break  \nhere\n", "Break\nhere", "Break\nthere", "Break  \nthere\n"),
        # `old` starts after its line's indentation.
        (TWO, "a()", "c()\na()", "def f():\n    c()\n    a()\n    b()\n"),
        (TWO, "a()", "a()\n    c()", "def f():\n    a()\n    c()\n    b()\n"),
        (TWO, "a()", "if c:\n    a()", "def f():\n    if c:\n        a()\n    b()\n"),
        (TWO, "a()", "if c:\n        a()", "def f():\n    if c:\n        a()\n    b()\n"),
        (TWO, "a()", "    c()", "def f():\n    c()\n    b()\n"),
        (TWO, "a()\n", "", "def f():\n    b()\n"),
        (TWO, "a()\n    ", "c()\n", "def f():\n    c()\n    b()\n"),
        (TWO, "    a()\n", "    c()", "def f():\n    c()\n    b()\n"),
        (TWO, "b()", "b()\n\n\ndef g():\n    pass", f"{TWO}\n\ndef g():\n    pass\n"),
        (LOOP, "n += x", "n += x\n    log(n)", LOOP.replace("+= x", "+= x\n    log(n)")),
        (GO, "b()", "b()\n\t} else {\n\t\tc()", GO.replace("b()", "b()\n\t} else {\n\t\tc()")),
        (GO, "b()", "if c {\n    b()\n}", GO.replace("b()", "if c {\n\t\t\tb()\n\t\t}")),
        ("a:\n  b:\n  - c\n", "b:", "b:\n  - d", "a:\n  b:\n  - d\n  - c\n"),
        (TWO, "a()\n    b()", "if c:\n    a()\nb()", "def f():\n    if c:\n        a()\n    b()\n"),
        # It starts in mid-line.
        ("if a:\n    b = c(1)\n", "c(1)", "c(\n  1,\n)", "if a:\n    b = c(\n      1,\n    )\n"),
        ("if a:\n    b = c(1)\n", "c(1)", "c(2)\n    d(b)", "if a:\n    b = c(2)\n    d(b)\n"),
        ("{\n    b = 1\n", "1", "`a {\n  b }`", "{\n    b = `a {\n  b }`\n"),
        # Whole lines may mix tabs and spaces.
        ("A = a \\\n  b\n", "  b", "  b\nall:\n\tcc", "A = a \\\n  b\nall:\n\tcc\n"),
        # It is meant to change.
        (LOOP, "    return n", "        return n", LOOP.replace("    return", "        return")),
        (LOOP, "        n += x\n    return n", "        return x", LOOP.replace("n += x\n    return n", "return x")),
        (TWO, "a()\nb()", "a()\nc()\nb()", "def f():\n    a()\n    c()\n    b()\n"),
        # Whole words.
        ("max_size = 8\nsize = 8\n", "size = 8", "size = 9", "max_size = 8\nsize = 9\n"),
        ("a = 10\na = 1\n", "a = 1", "a = 2", "a = 10\na = 2\n"),
        ("self.size = 8\n", "size", "length", "self.length = 8\n"),
        ('"one\\ntwo"\n', "two", "2", '"one\\n2"\n'),
        ("请先安装依赖。\n", "安装", "更新", "请先更新依赖。\n"),
    ],
)
def test_an_edit_lands_right(content, old, new, expected):
    assert replace_once(content, old, new) == expected


@pytest.mark.parametrize(
    ("content", "old"),
    [
        ("max_size = 8\n", "size = 8"),
        (".col-2 { top: 0 }\n", ".col"),
        ("maxSize  = 8\n", "Size = 8"),
        ("retries = 30\n", "retries = 3"),
        ("retries  = 30\n", "retries = 3"),
        ("rate = 1.5\n", "rate = 1"),
        ("rate = 1.5\n", "5"),
        ("p { font-size: 8px }\n", "size: 8px"),
        ("cafe\u0301 = 1\n", "cafe"),
        ("कीमत = 8\n", "मत = 8"),
        ("размер = 8\n", "мер = 8"),
        ("    self.size = 8\n", "    size = 8"),
        ("    # size = 8\n", "    size = 8\n"),
        ("    return n + 1\n", "    return n\n"),
    ],
)
def test_a_part_of_a_word_a_number_or_a_line_is_no_match(content, old):
    with pytest.raises(ActionError, match="Copy whole lines"):
        replace_once(content, old, "x")


@pytest.mark.parametrize(
    ("content", "old", "new"),
    [
        (LOOP, "n += x\nreturn n", "n += x\nlog(n)\nreturn n"),
        (LOOP, "n += x\nreturn n", "n += x\n    return n"),
        (LOOP, "n += x return n", "n += y return n"),
        (LOOP, "n += x", "n += x\nlog(n)"),
        (LOOP, "n += x", "  n += y"),
        (TWO, "a()", "a()\n\ndef g():\n    pass"),
        (TWO, "b()", "c()\nd()"),
        ("a:\n  b:\n    - c: 1\n    - d: 2\n", "- c: 1", "- c: 1\n  e: 3"),
        ("a:\n  - c: 1\n", "- c: 1", "- c: 1\n  e: 3"),
        (LOOP, "= 0", "= 1\nlog(n)"),
        (TWO, "a()\n    b()", "a()\nc()\nb()"),
        (TWO, "a()", "a()\n\tc()"),
        (GO, "if a {", "c()\n    if a {"),
        ("all:\n\tcc\n", "all:", "all:\n    date"),
    ],
)
def test_unclear_indentation_is_refused(content, old, new):
    with pytest.raises(ActionError, match=r"whole lines|other lines"):
        replace_once(content, old, new)


@pytest.mark.parametrize("seed", range(5))
def test_however_the_model_indents_a_changed_line_stays_in_its_place_and_no_other_changes(seed):
    rng = random.Random(seed)
    for _ in range(200):
        step, depths = rng.choice(["\t", "  ", "    "]), [0]
        while len(depths) < 9:
            depths.append(rng.randint(0, depths[-1] + 1))
        texts = [f"line{row}" + ":" * (depths[row + 1] > depths[row]) for row in range(8)]
        top, row, last = sorted(rng.choices(range(8), k=3))
        own, lost = rng.choice(["", "\t", "  ", "    "]), rng.randint(0, min(depths[top : last + 1]))
        old = "\n".join(own * (depths[each] - lost) + texts[each] for each in range(top, last + 1))
        old = rng.choice([old, old.lstrip(), f"{old}\n"])
        content = "".join(
            step * depth + text + rng.choice(["\n", "\n\n"]) for depth, text in zip(depths, texts, strict=False)
        )
        change = f"line{row}", "changed"
        assert replace_once(content, old, old.replace(*change)) == content.replace(*change), old
