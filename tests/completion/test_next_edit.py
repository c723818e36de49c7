import random
import re
import tomllib
from pathlib import Path

import pytest

from pacenote.completion.next_edit.edit import applied
from pacenote.completion.next_edit.history import History
from pacenote.completion.next_edit.search import search
from pacenote.context.languages import identify
from pacenote.workspace.changes import shared_ends
from pacenote.workspace.document import Dialect, Document, Point

CASES = tomllib.loads(Path(__file__).with_name("next_edit_cases.toml").read_text())


class Editor:
    def __init__(self, text, name="a.py"):
        self.document, self.history = Document("", None, text, "", Dialect()), History()
        self.document.on_change = lambda document, change: self.history.note(document.lines, change)
        self.language, self.cursor = identify(name), Point(0, 0)

    def point(self, offset):
        before = self.document.text[:offset]
        return Point(before.count("\n"), len(before.rpartition("\n")[2]))

    def at_once(self, start, stop, text):
        self.cursor = self.document.replace(self.point(start), self.point(stop), text)

    def key_by_key(self, start, stop, text):
        if "\n" in self.document.text[start:stop]:
            return self.at_once(start, stop, text)
        for at in range(stop, start, -1):
            self.at_once(at - 1, at, "")
        for at, character in enumerate(text, start):
            self.at_once(at, at, character)
        return None

    def as_the_whole_text(self, start, stop, text):
        self.document.set_text(self.document.text[:start] + text + self.document.text[stop:])
        self.cursor = self.point(start + len(text))

    def change(self, old, new, manner):
        at, (head, tail) = self.document.text.index(old), shared_ends(old, new)
        manner(self, at + head, at + len(old) - tail, new[head : len(new) - tail])

    def next_edit(self):
        return search(self.history.repeats(), self.document.lines, self.cursor, self.language)


@pytest.mark.parametrize("manner", [Editor.at_once, Editor.key_by_key, Editor.as_the_whole_text])
@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_the_next_edit(case, manner):
    editor = Editor(case["text"], case.get("name", "a.py"))
    for old, new in case["changes"]:
        editor.change(old, new, manner)
    edits = editor.next_edit()
    assert (applied(edits, editor.document.lines) if edits else None) == case.get("then")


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
    for _ in range(60):
        for edit in reversed(editor.next_edit()):
            editor.cursor = editor.document.replace(*edit)
    assert editor.document.text == wanted


@pytest.mark.parametrize("seed", range(40))
def test_any_edits_leave_a_history_that_matches_the_text(seed):
    rng = random.Random(seed)
    editor = Editor("f(a, b)\n\n  g('a')\nif a:\n    a = 1\n" * 2)
    for _ in range(150):
        start = rng.randint(0, size := len(editor.document.text))
        text = rng.choice(["", "", "a", "\n", "(", ")", "'", " ", "f(a)\n"])
        editor.at_once(start, min(start + rng.choice([0, 0, 1, 1, 9]), size), text)
        lines = editor.document.lines
        for edit in editor.next_edit():
            assert edit.start <= edit.end and edit.end.column <= len(lines[edit.end.row])
        if editor.history._is_open:
            burst = editor.history._bursts[-1].change
            assert lines[burst.top : burst.top + len(burst.new)] == burst.new
