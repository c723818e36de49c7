"""Chat on files, through `pacenote chat` and the conversation behind it."""

import json
import random
import re
import textwrap

import pytest
from typer.testing import CliRunner

from pacenote.chat import brief, store
from pacenote.chat.conversation import Conversation
from pacenote.chat.selection import FileBuffer, Selection
from pacenote.chat.surroundings import Problem
from pacenote.cli.main import app
from pacenote.config.layers import Configuration
from pacenote.context.index.corpus import EMPTY
from pacenote.errors import ActionError
from support.agent import write
from support.scripted import Plain

SOURCE = "from shop import price_of\n\n\nclass Cart:\n    def total(self, xs):\n        t = 0\n        for x in xs:\n            t += price_of(x)\n        return t\n\n\nEND = 1\n"  # noqa: E501
METHOD = "def total(self, xs):\n    t = 0\n    for x in xs:\n        t += price_of(x)\n    return t"
TOKEN = "ghp_" + "a1B2" * 9


@pytest.fixture
def chat(project, model, monkeypatch):
    def run(message, *arguments, lines="a.py:5-9"):
        result = CliRunner().invoke(app, ["chat", message, *(["--file", lines] if lines else []), *arguments])
        return json.loads(result.stdout) if "--json" in arguments else result

    monkeypatch.chdir(project)
    write(project, {"a.py": SOURCE})
    return run


@pytest.fixture
def talk(agent):
    """Says each message about those rows of a.py, and gives the conversation and its last turn."""

    async def say(*messages, rows=range(4, 9), conversation=None):
        files, settings = agent.files, Configuration().load(agent.project).settings
        conversation = conversation or Conversation(files, Selection(FileBuffer(files, "a.py"), rows, "a.py"))
        model, turn = await agent.models.ready(settings, None, print, "chat"), None
        for message in messages:
            turn = await conversation.say(conversation.parse(message), model, settings, EMPTY, len)
        return conversation, turn

    write(agent.project, {"a.py": SOURCE})
    return say


def test_it_sees_the_selection_its_surroundings_definitions_mentions_and_instructions(chat, model, project):
    shop = f'def price_of(item):\n    token = "{TOKEN}"\n    return item.cents\n'
    write(project, {"shop.py": shop, "docs/my notes.md": "A note.", "deep/Other.csv": "OTHER = 2", ".env": "A=sword"})
    write(project, {"AGENTS.md": "A rule."})
    model.says("It *sums*.")
    result = chat(f'Why @Override @"docs/my notes.md", @other.csv:1 and @.env? @gone.py {TOKEN}')
    assert result.stdout == "It *sums*.\n" and "A rule." in model.asked[0].body["messages"][0]["content"]
    for part in ("lines 5-9 of a.py", "class Cart:", "END = 1", "return item.cents", "A note.", "OTHER = 2"):
        assert part in model.prompt
    assert "sword" not in model.prompt and TOKEN not in model.prompt and str(project) not in model.prompt
    assert (
        "@.env was not sent" in result.stderr and "no file gone.py" in result.stderr and "Override" not in result.stderr
    )


def test_an_edit_is_shown_and_applied_only_when_asked_keeping_the_files_form(chat, model, project):
    saved = ("\ufeff" + SOURCE).replace("\n", "\r\n")
    write(project, {"a.py": saved})
    model.says(f"Clearer.\n```python\n{METHOD.replace('xs', 'items')}\n```")
    assert "-    def total(self, xs):\n+    def total(self, items):" in chat("/REFACTOR").stdout
    assert (project / "a.py").read_bytes() == saved.encode() and "Make it easier to read" in model.prompt
    assert chat("rename xs", "--apply", "--json")["applied"]
    assert (project / "a.py").read_bytes() == saved.replace("xs", "items").encode()


@pytest.mark.parametrize("encoding", ["latin-1", "utf-16", "shift_jis"])
def test_a_file_in_another_encoding_is_left_alone(encoding, chat, model, project):
    saved = f"{SOURCE}# §\n".encode(encoding)
    write(project, {"a.py": saved})
    assert "a.py is not UTF-8 text" in chat("/fix", "--apply").stderr
    assert (project / "a.py").read_bytes() == saved and not model.asked


def test_a_message_past_the_limit_is_refused(chat, model):
    assert "limit of 1,000,000 characters" in chat("a" * 1_000_001).stderr and not model.asked


@pytest.mark.parametrize(
    ("message", "answer", "notice"),
    [
        ("/explain", f"```python edit\n{METHOD} + 1\n```", None),
        ("How is it called?", "```python\nCart().total([1])\n```", None),
        ("/fix", f"Nothing is wrong.\n```python\n{METHOD}\n```", None),
        ("/fix", "```python\ndef total(self, xs):\n    # ... existing code ...\n```", "is a placeholder"),
        ("/fix", "```python\ndef total(self, xs):\n    t =", "unfinished"),
        ("/fix", "```python\nkey = 'REDACTED_SECRET'\n```", "garble a masked secret"),
        ("/fix", "Nothing is wrong. Run:\n```sh\npip install shop\n```", None),
        ("Change it.", "```diff edit\n-        t = 0\n+        t = 1\n```", "gave a diff"),
        ("/fix", f"```python\nimport math\n{SOURCE}```", "from outside the selection"),
        (
            "/fix",
            "```\ndef total(self, xs):\n    t = 1\n```\n```\nfor x in xs:\n    t += 1\nreturn t\n```",
            "several parts",
        ),
        ("/test", "```python path=a.py\nx\n```", "exists already"),
        ("/test", "```python path=../up.py\nx\n```", "outside the workspace"),
        ("/test", "```python path=.git/hooks/pre-commit\nx\n```", "protected"),
    ],
)
async def test_no_edit_comes_of(message, answer, notice, talk, model):
    model.says(answer)
    _, turn = await talk(message)
    assert turn.proposal is None and [notice in each for each in turn.notices] == [True] * bool(notice)


@pytest.mark.parametrize(
    "answer",
    [
        f"```python\n{METHOD} + 1\n```",
        f"Before:\n```python\n{METHOD}\n```\nAfter:\n```python\n{METHOD} + 1\n```\nUse:\n```python\ntotal([])\n```",
        f"Here:\n```python\n{METHOD}  # wrong\n```\nMended:\n```py\n{METHOD} + 1\n```",
        f"```python path=./a.py\nclass Cart:\n{textwrap.indent(METHOD, '    ')} + 1\n```",
        f"```python\n{textwrap.indent(METHOD, '    ').lstrip()} + 1\n```",
        f"<think>```\nno\n```</think>~~~~ python edit\r\n\r\n{METHOD} + 1\r\n~~~~",
        f"```python\n{SOURCE.replace('return t', 'return t + 1')}```",
    ],
)
async def test_the_edit_is_found_and_fitted_to_the_selection(answer, talk, model, project):
    model.says(answer)
    _, turn = await talk("/fix")
    await turn.proposal.accept(turn.proposal.open)
    assert (project / "a.py").read_text() == SOURCE.replace("return t", "return t + 1")


@pytest.mark.parametrize(
    ("name", "marked", "code", "expected"),
    [
        ("a.js", "f = () => {\n«  g();»\n}\n", "if (a) {\n  g();\n}", "  if (a) {\n    g();\n  }"),
        ("a.js", "f = () => {\n«  g();»\n}\n", "  h();\n}", "  h();"),
        ("a.rb", "def f\n«  g»\nend\n", "if a\n  g\nend", "  if a\n    g\n  end"),
        ("A.java", "class A {\n  int a;\n«  void f() {}»\n  int b;\n}", "class A {\n  void g() {}\n}", "  void g() {}"),
        ("b.py", "def f():\n«    return 1»\n", '    return """\nSELECT\n"""', '    return """\nSELECT\n"""'),
        ("b.py", 'if a:\n«    f("""\n  A\n""")»\n', 'g("""\n  A\n""")', '    g("""\n  A\n""")'),
        ("Makefile", "all:\n«\techo a»\n", "    echo a\n    echo b", "\techo a\n\techo b"),
        (
            "a.md",
            "«Instal:\n```sh\nx\n```\nDone.»\n",
            "Install:\n```sh\nx\n```\nDone.",
            "Install:\n```sh\nx\n```\nDone.",
        ),
    ],
)
def test_closers_strings_tabs_and_fences_come_out_right(name, marked, code, expected, chat, model, project):
    above, selected, below = re.split("[«»]", marked)
    write(project, {name: above + selected + below})
    model.says(f"```edit\n{code}\n```")
    chat("Change it.", "--apply", lines=f"{name}:{above.count(chr(10)) + 1}-{(above + selected).count(chr(10)) + 1}")
    assert (project / name).read_text() == above + expected + below


@pytest.mark.parametrize("seed", range(10))
async def test_hunks_follow_their_lines_in_any_order_and_never_take_what_the_user_typed(seed, talk, model, project):
    rng, lines = random.Random(seed), [f"line_{n}" for n in range(20)]
    write(project, {"a.py": "\n".join(lines)})
    model.says("```edit\n" + "\n".join(["first", *lines[:3], "four", *lines[4:9], *lines[11:], "last"]) + "\n```")
    _, turn = await talk("Change it.", rows=range(20))
    typed = rng.choice([3, 6, 10, 15])
    lines[typed] += " mine"
    lines.insert(rng.choice([5, 13]), "also mine")
    write(project, {"a.py": "\n".join(lines)})
    for hunk in rng.sample(turn.proposal.hunks, 4):
        if typed in hunk.change.rows:
            with pytest.raises(ActionError, match="has been edited since"):
                await turn.proposal.accept(turn.proposal.open)
        else:
            await turn.proposal.accept([hunk])
    gone = () if typed == 10 else ("line_9", "line_10")
    expected = ["first", *("four" if line == "line_3" else line for line in lines if line not in gone), "last"]
    assert (project / "a.py").read_text().split("\n") == expected


async def test_follow_ups_keep_the_history_and_get_the_context_again_only_once_it_has_changed(talk, model):
    model.says("One.", f"```python edit\n# Sums.\n{METHOD}\n```", "Three.")
    conversation, turn = await talk("Why?", "/doc")
    assert [each["content"][-4:] for each in model.asked[1].body["messages"][1:3]] == ["Why?", "One."]
    assert "def total" not in model.prompt
    await turn.proposal.accept(turn.proposal.open)
    conversation.problems = [Problem(6, "t is unused"), Problem(0, "far away")]
    await talk("And now?", conversation=conversation)
    assert "lines 5-10 of a.py" in model.prompt and "line 7: t is unused" in model.prompt and "far" not in model.prompt


async def test_old_turns_make_way_and_a_selection_that_cannot_fit_is_refused(talk, model, project, settings_file):
    settings_file.write_text(model.settings(extra="context_tokens = 2000"))
    model.says("word " * 400)
    await talk(*(f"Question {n}" for n in range(6)))
    sent = json.dumps(model.asked[-1].body["messages"])
    assert "Question 0" not in sent and "Question 4" in sent and "def total" in sent
    write(project, {"a.py": "x = 1\n" * 2000})
    with pytest.raises(ActionError, match="Select less"):
        await talk("Why?", rows=range(2000))


@pytest.mark.parametrize("opening", [" path=tests/test_a.py", "\n# tests/test_a.py"])
def test_tests_go_in_a_new_file(opening, chat, model, project):
    model.says(f"```python{opening}\ndef test_it():\n    pass\n```")
    chat("/test", "--apply")
    assert (project / "tests/test_a.py").read_text().endswith("def test_it():\n    pass\n")


def test_a_user_adds_a_command_by_adding_a_file(chat, model, settings_file):
    template = "\ufeff{# Edit: Add types #}\r\nType {{ path }} in {{ language }}, é. {{ words }}\r\n \r\n"
    write(settings_file.parent, {"prompts/chat/commands/Types.jinja": template})
    model.says(f"```\n{METHOD.replace('xs)', 'xs: list)')}\n```")
    assert "+    def total(self, xs: list):" in chat("/types {{ 1 + 1 }}", "--json")["diff"]
    assert model.prompt.endswith("\n\nType a.py in python, é. {{ 1 + 1 }}")
    write(settings_file.parent, {"prompts/chat/commands/Types.jinja": ""})
    assert "gives no text" in chat("/types").stderr


async def test_the_brief_carries_the_conversation_over(talk, model, project):
    write(project, {"pytest.ini": ""})
    model.says(f"```python edit\n{METHOD} or 0\n```\nThe cause is in shop.py.\nHANDOFF: fix the rounding of prices")
    conversation, turn = await talk("I expected 3 but it gives 2, see @shop.py")
    await turn.proposal.accept(turn.proposal.open)
    text = conversation.hand_off(turn.hand_off)
    head = "Goal: fix the rounding of prices\nKind: bug\nSymptom: I expected 3 but it gives 2, see @shop.py\n"
    assert text.startswith(f"{head}Likely place: a.py, lines 5-9; shop.py\nExamples:\n```diff\n")
    for part in (
        "+        return t or 0",
        "\nDone when: `pytest` passes\n",
        "Reproduce it",
        "The cause is in shop.py.",
    ):
        assert part in text
    assert brief.gaps(text) == []


@pytest.mark.parametrize(
    ("goal", "kind", "lacks"),
    [
        ("fix it", "bug", ["vague", "no symptom", "no likely place", "no proof"]),
        ("replace Vector with ArrayList in @a.py; run `sh test.sh`", "refactoring", []),
        ("raise the tax to 25%", "change", ["no likely place", "no proof"]),
        ("add a discount code", "feature", ["no example", "no likely place", "no proof"]),
        ("upgrade Python to the latest, and `tox` must pass", "upgrade", ["no version", "no likely place"]),
    ],
)
def test_a_brief_suits_its_kind_and_says_what_it_lacks_with_no_model(goal, kind, lacks, chat, model):
    result = chat(f"/agent {goal}", "--json", lines="")
    assert f"Kind: {kind}\n" in result["brief"] and not model.asked
    assert all(words in gap for words, gap in zip(lacks, result["gaps"], strict=True))


@pytest.mark.parametrize(
    ("message", "lines", "words"),
    [
        ("/fixx", "a.py", "did you mean /fix?"),
        ("/fix", "", "needs some code"),
        (" ", "a.py", "is empty"),
        ("Why?", "a.py:9-5", "has no lines 9-5"),
        ("Why?", "a.py:13", "run from 1 to 12"),
        ("Why?", "absent.py", "no file absent.py"),
        ("Why?", ".env", "is excluded"),
        ("Why?", "latin.py", "not UTF-8"),
    ],
)
def test_bad_usage(message, lines, words, chat, model, project):
    write(project, {".env": "A=1", "latin.py": b"\xe9"})
    result = chat(message, lines=lines)
    assert (result.exit_code, result.stdout, model.asked) == (2, "", []) and words in result.stderr


def test_a_scripts_chat_is_not_stored(chat, model):
    model.says("Because.")
    assert chat("Why?", lines="").exit_code == 0 and not store.chats_folder().exists()


async def test_turns_that_saw_a_file_are_not_sent_once_it_is_excluded(talk, model, project):
    write(project, {"b.py": "HIDDEN = 1\n"})
    model.says("Plain.", "It has HIDDEN.", "Fine.")
    conversation, _ = await talk("First?", "What is in @b.py?")
    write(project, {".pacenoteignore": "b.py"})
    _, turn = await talk("And?", conversation=conversation)
    sent = str(model.asked[-1].body)
    assert "Plain." in sent and "HIDDEN" not in sent and "now excluded" in turn.notices[0]


def test_a_failing_model(chat, model):
    model.says(Plain(401))
    result = chat("Why?", lines="")
    assert (result.exit_code, result.stdout) == (1, "") and "refused the API key" in result.stderr


def test_with_no_model_set_the_embedded_one_is_offered_with_its_size_and_not_downloaded(chat, settings_file):
    settings_file.write_text("")
    result = chat("Why?")
    assert (
        result.exit_code == 2
        and "about 1.6 GB. Run `pacenote models pull qwen2.5-coder-1.5b-instruct`" in result.stderr
    )
