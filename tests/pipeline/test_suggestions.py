"""A suggestion replaces the line that it was written for, and never another."""

import pytest

from pacenote.pipeline.review.diffs import FileDiff
from pacenote.pipeline.review.suggestions import replacement

# The file, in which » marks the faulty line, and the right suggestion for it.
CASES = {
    "operator.py": (
        "def area(box):\n    w = box.width\n»    h = box.height + 1\n    return w * h",
        "    h = box.height",
    ),
    "bare.py": ("def area(box):\n    w = box.width\n»    h = box.height + 1\n    return w * h", "h = box.height"),
    "twins.py": ("x = p.x\n»y = p.x\nz = p.z", "y = p.y"),
    "target.py": ("self.left = left\n»self.left = right\nself.top = top", "self.right = right"),
    "new_value.py": ("total = sum(xs)\n»count = 0\nprint(total / count)", "count = len(xs)"),
    "like_above.py": ("wide = max(0, right - left)\n»tall = bottom - top", "tall = max(0, bottom - top)"),
    "returns.py": ("def f(a):\n    if a:\n»        return 0\n    return a", "        return None"),
    "whole_line.py": ("def area(width, height):\n»    return 0", "    return width * height"),
    "guard.py": ("def f(a):\n    n = len(a)\n»    return 1 / n", "    if not n:\n        return 0\n    return 1 / n"),
    "depth.py": ("def f(a):\n    for b in a:\n        print(b)\n»        return a", "    return a"),
    "handler.py": ("try:\n    run()\n»except:\n    pass", "except OSError:"),
    "named.py": ("line = build()\n»os.system(line)\nlog('done')", "subprocess.run(line, check=True)"),
    "loop.js": ("let n = 0;\n»for (let i = 0; i <= a.length; i++) {\n  n += a[i];\n}", "for (const i in a) {"),
    "declared.ts": ("const low = 0;\n»const high = items.length;\nconst step = 1;", "const high = items.length - 1;"),
    "typed.java": ("class A {\n  int a = 1;\n»  int b = a / 0;\n  int c = 3;\n}", "  long b = a / 2;"),
    "keys.yaml": ("image: shop\n»replicas: 0\nport: 80", "replicas: 2"),
    "calls.kt": ("send(user, title)\n»send(admin, bdoy)\nsend(owner, note)", "send(admin, body)"),
    "spelling.txt": ("first\n»color = 1", "colour = 1"),
    "words.md": ("Install it first.\n»Then recieve the mail.\nThat is all.", "Then receive the mail."),
}


@pytest.mark.parametrize("name", CASES)
def test_a_suggestion_is_offered_on_its_own_line_alone(name):
    text, suggestion = CASES[name]
    diff = FileDiff(name, name, None, text.replace("»", "").split("\n"))
    offered = [line for line in sorted(diff.added) if replacement(diff, line, suggestion, "It calls os.system.")]
    assert offered == [text.partition("»")[0].count("\n") + 1]


@pytest.mark.parametrize(
    ("text", "suggestion"),
    [
        ("import os\nprint(json.dumps(os.name))", "import json"),
        ("log(user)\ndelete(user)", "require_admin(user)"),
        ("self.a = a\nself.c = c", "self.b = b"),
        ("check(1)\ncheck(2)", "check(3)"),
        ("low = 1\nhigh = 0", "low = 0\nhigh = 1"),
    ],
)
def test_one_that_is_for_no_single_line_replaces_none(text, suggestion):
    diff = FileDiff("a.py", "a.py", None, text.split("\n"))
    assert [line for line in diff.added if replacement(diff, line, suggestion)] == []


def test_what_was_removed_is_put_back_without_losing_the_line_beside_it():
    diff = FileDiff("a.py", "a.py", ["check(user)", "check(item)"], ["check(item)"])
    assert replacement(diff, 1, "check(user)") is None
    assert replacement(diff, 1, "check(user)\ncheck(item)") == ["check(user)", "check(item)"]


def test_a_line_may_be_changed_back_but_not_one_that_only_took_its_place():
    diff = FileDiff("a.py", "a.py", ["check(1)", "check(3)"], ["check(1)", "check(2)"])
    assert replacement(diff, 2, "check(3)") == ["check(3)"]
    assert (
        replacement(FileDiff("a.py", "a.py", ["require_admin(user)"], ["log(user)"]), 1, "require_admin(user)") is None
    )
