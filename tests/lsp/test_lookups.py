"""What the editor's other language server says, on its way into a prompt."""

import pytest

from support.client import position
from support.programs import eventually

SIGNATURE = "fn open(path: &Path, mode: Mode) -> File"


class Editor:
    def __init__(self, client, model, text):
        self.client, self.model, self.rows = client, model, text.split("\n")
        self.uri = client.open("a.rs", text + "\n")
        self.row, self.column = len(self.rows) - 1, len(self.rows[-1].encode("utf-16-le")) // 2

    def prompt(self):
        """After another key, so that no cached answer fits."""
        self.client.insert(self.uri, self.row, self.column, "x")
        self.column += 1
        self.client.items(self.uri, self.row, self.column)
        return self.model.prompt

    def asked(self, kind):
        questions = (each for each in self.client.received if each.get("method") == "pacenote/lookUp")
        return [each for each in questions if each["params"]["kind"] == kind]

    def answer(self, kind, items, *files):
        question = eventually(lambda: self.asked(kind))[0]
        self.client.write({"id": question["id"], "result": {"items": items, "definedIn": [f.as_uri() for f in files]}})
        self.client.request("pacenote/status")
        return question["params"]


@pytest.fixture
def edit(connect, model):
    def start(text, looks_up=True):
        return Editor(connect(capabilities={"experimental": {"pacenote": {"lookUp": looks_up}}}), model, text)

    return start


@pytest.fixture
def library(tmp_path):
    file = tmp_path / "crates" / "disk.rs"
    file.parent.mkdir()
    file.write_text(f'pub {SIGNATURE} {{ todo!() }}\nfn read() {{}}\nfn close() {{}}\nconst KEY = "hunter2hunter2";\n')
    return file


def test_a_signature_joins_the_next_prompt_and_no_suggestion_waits_for_it(edit, model, library):
    model.says("1")
    editor = edit('fn main() {\n    let (é, f) = ("🎉", disk::open(')
    assert SIGNATURE not in editor.prompt() + editor.prompt()
    question = editor.answer("signature", [SIGNATURE], library)
    assert (question["position"], question["namePosition"]) == (position(1, 35), position(1, 33))
    assert f"From disk.rs:\n// {SIGNATURE}" in editor.prompt()
    assert str(library.parent) not in model.prompt
    assert len(editor.asked("signature")) == 1


def test_members_come_by_their_use_and_only_if_their_names_may_be_sent(edit, library):
    editor = edit("fn main() {\n    other.read();\n    handle.")
    editor.prompt()
    editor.answer("members", ["close", "from_an_excluded_file", "read", "_inner"], library)
    assert "Members: read, close\n" in editor.prompt()


def test_nothing_comes_from_an_excluded_file(edit, project):
    (project / ".pacenoteignore").write_text("vault.rs\n")
    (project / "vault.rs").write_text(SIGNATURE)
    editor = edit("fn main() {\n    open(")
    editor.prompt()
    editor.answer("signature", [SIGNATURE], project / "vault.rs")
    assert "File" not in editor.prompt()


def test_values_and_names_from_unknown_files_are_left_out(edit, library):
    editor = edit("fn main() {\n    open(")
    editor.prompt()
    editor.answer("signature", ['fn open(path: "hunter2hunter2", mode: VaultMode = 4711) -> File'], library)
    assert 'fn open(path: "_", mode: _ = _) -> File' in editor.prompt()


def test_a_problem_on_the_line_comes_once_the_cursor_rests_and_repeats_no_secret(edit):
    editor = edit('const PASSWORD: &str = "correcthorse";\nlet password = "batterystaple";\nlet count: u8 = ')
    place = {"textDocument": {"uri": editor.uri}, "position": position(editor.row, editor.column)}
    editor.client.request("pacenote/status")
    editor.client.notify("pacenote/cursorMoved", place)
    editor.answer("diagnostics", ["Expected `u8`, found `Vault` or batterystaple in payroll"])
    assert "expected `u8`, found `_` or _ in _\n" in editor.prompt()


@pytest.mark.parametrize(
    "reply",
    [
        {"result": None},
        {"result": {"items": [1]}},
        {"result": {"items": ["open()"], "definedIn": [f"file:///{'a' * 5000}/b.rs", "http://[", "jar:a!b"]}},
        {"result": {"items": ["()"], "definedIn": [f"file:///{'a' * 5000}/b.rs", "jar:a!b"]}},
        {"error": {"code": 1, "message": ""}},
    ],
)
def test_a_faulty_reply_changes_nothing(reply, edit, model):
    model.says("1")
    editor = edit("fn main() {\n    open(")
    editor.prompt()
    editor.client.write({"id": eventually(lambda: editor.asked("signature"))[0]["id"], **reply})
    editor.client.request("pacenote/status")
    assert editor.prompt().endswith("open(xx") and model.prompt.count("open") == 1
    assert editor.client.request("pacenote/status")["state"] == "ready"


@pytest.mark.parametrize(
    ("text", "looks_up"), [("fn open(path: u8) {}\nfn main() {\n    open(", True), ("open(", False)]
)
def test_it_asks_only_a_client_that_offers_and_only_what_it_cannot_find(text, looks_up, edit):
    editor = edit(text, looks_up)
    assert "open(xx" in [editor.prompt(), editor.prompt()][1]
    assert not editor.asked("signature")
