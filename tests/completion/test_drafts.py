"""Suggestions with no model, and how they share the screen with one."""

import asyncio
import random

import pytest

from pacenote.completion.drafts.drafter import LEAST_CONFIDENCE
from pacenote.completion.services import Services
from pacenote.completion.session import EditorSession
from pacenote.config.layers import Configuration
from support.scripted import STALL, Plain, rated
from support.typist import soon

CALL = "audit_log.record(request.user, strict=True)"
HABIT = "".join(f"def view{n}(request):\n    {CALL}\n    return page{n}(request)\n\n" for n in range(8))
BEGUN = HABIT + "def other(request):\n    audit_log.re‸\n"
REST = CALL.removeprefix("audit_log.re")


@pytest.fixture
def offline(settings_file, typist):
    settings_file.write_text('[completion]\nmodel = "none"\n')
    return typist


@pytest.fixture
def both(model, settings_file, typist):
    settings_file.write_text(model.settings(completion=""))
    return typist


async def test_a_line_that_this_file_repeats(offline):
    answer = await offline.open("a.py", BEGUN).ask()
    assert (answer.source, answer.suggestion.text) == ("draft", REST)
    assert LEAST_CONFIDENCE <= answer.explanation.confidence <= 1
    assert answer.explanation.reason.startswith("Drafted")


async def test_a_line_that_other_files_repeat_until_they_are_excluded(offline):
    offline.write({"p/b.py": HABIT, "p/c.py": HABIT}).open("a.py", "def other(request):\n    audit_log.re‸\n")
    assert await (await offline.indexed()).ghost() == REST
    await offline.write({".pacenoteignore": "p/"}).ask()
    assert "cord" not in await (await offline.indexed()).type("", deleting=1).ghost()


async def test_a_neighbouring_lines_shape_with_another_name(offline):
    names = ["width", "height", "depth", "colour"]
    body = "".join(f"        self.{name} = {name}\n" for name in names[:-1])
    text = f"class Box:\n    def __init__(self, {', '.join(names)}):\n{body}        self.colour ‸\n"
    assert await offline.open("a.py", text).ghost() == "= colour"


@pytest.mark.parametrize(
    ("name", "text", "start"),
    [
        ("a.py", "class Auth:\n    def __init__(self, user, realm):\n        self._realm = ‸\n", "realm"),
        ("a.ts", "class A {\n  constructor(user, realm?: string) {\n    this.#realm = r‸\n", "ealm"),
        ("a.go", "func New(address string, timeout int) *Server {\n\treturn &Server{\n\t\tTimeout: t‸\n", "imeout"),
    ],
)  # fmt: skip
async def test_a_parameter_that_waits_to_be_used(name, text, start, offline):
    assert (await offline.open(name, text).ghost()).startswith(start)


@pytest.mark.parametrize("typed", ["from ._utils import sc", "from ._utils import (\n    to_bytes,\n    sc"])
async def test_a_new_function_leads_a_common_word_in_an_import(typed, offline):
    uses = "".join(f"def get{n}(url):\n    scheme = url.scheme\n    return scheme\n" for n in range(9))
    utils = "def to_bytes(value): ...\n\ndef scalar_to_str(value): ...\n"
    offline.write({"p/__init__.py": "", "p/_utils.py": utils, "p/b.py": uses, "p/c.py": uses})
    await offline.open("p/a.py", f"import os\n{typed}‸\n\n{uses}").indexed()
    assert await offline.ghost() == "alar_to_str"


async def test_a_parameter_that_has_been_used_does_not_lead(offline):
    text = "class Auth:\n    def __init__(self, realm):\n        print(realm)\n        self._realm = ‸\n"
    assert await offline.open("a.py", text).ghost() == ""


BLOCK = ["    lock.acquire(timeout=5)", "    journal.append(entry)", "    journal.flush(force=True)"]
WRITERS = "".join("\n".join([f"def write{n}(entry):", *BLOCK, f"    return {n}", "", ""]) for n in range(5))


@pytest.mark.parametrize(("below", "lines"), [("", 3), (BLOCK[2], 2), (BLOCK[1], 1)])
async def test_a_repeated_block_runs_until_its_copies_differ_or_it_meets_the_text_below(below, lines, offline):
    offline.open("a.py", f"{WRITERS}def last(entry):\n    lock.ac‸\n{below}\n")
    assert await offline.ghost() == "\n".join(BLOCK[:lines]).removeprefix("    lock.ac")


async def test_a_block_that_stands_only_once_gives_one_line(offline):
    offline.open("a.py", "\n".join(["def first(entry):", *BLOCK, "", "def last(entry):", "    lock.acquire(ti‸", ""]))
    assert "\n" not in await offline.ghost()


async def test_a_block_stays_when_the_model_agrees_with_its_first_line(both, model):
    model.says(rated(("quire", 0.9), ("(timeout=5)", 0.9), ("\n", 0.9)))
    both.open("a.py", f"{WRITERS}def last(entry):\n    lock.ac‸\n")
    assert await both.ghost() == "\n".join(BLOCK).removeprefix("    lock.ac")


async def test_a_name_that_was_imported(offline):
    text = "import { formatCurrency } from './money';\n\nconst label = formatC‸\n"
    assert (await offline.open("a.ts", text).ghost()).startswith("urrency")


@pytest.mark.parametrize("text", ["‸", "total = ‸\n", HABIT + "zq‸\n", BEGUN.replace("‸", "‸view")])
async def test_it_is_silent_when_unsure_or_within_a_word(text, offline):
    assert (await offline.open("a.py", text).ask()).source == "none"


async def test_it_stays_within_a_bracket_that_the_editor_has_closed(offline):
    text = BEGUN.replace("re‸", "record(req‸)")
    assert await offline.open("a.py", text).accept() == BEGUN.replace("audit_log.re‸", CALL)


@pytest.mark.parametrize("closers", [")", "):"])
async def test_it_opens_nothing_that_the_editors_closer_would_end_up_in(closers, offline):
    text = "".join(f'print(compute_total("{name}"))\n' for name in ("a", "bc", "d e", "f", "gh", "i"))
    assert await offline.open("a.py", f"{text}print(c‸{closers}\n").ghost() == "ompute_total"


async def test_words_that_start_with_different_accented_letters_are_told_apart(offline):
    text = "print(données, état_civil)\n" * 9 + "print(données, "
    assert (await offline.open("a.py", text + "é‸").ghost()).startswith("tat_civil")
    assert await offline.open("a.py", text + "à‸").ghost() == ""


async def test_a_mask_is_never_drafted(offline):
    login = 'def connect():\n    login(password="hunter2hunter2")\n' * 8
    offline.write({"b.py": login, "c.py": login}).open("a.py", "def connect():\n    login(passw‸\n")
    assert await (await offline.indexed()).ghost() == 'ord="'


async def test_drafts_can_be_turned_off(offline, settings_file):
    settings_file.write_text('[completion]\nmodel = "none"\ndrafts = false\n')
    assert await offline.open("a.py", BEGUN).ghost() == ""


async def test_any_text_gets_a_draft_of_its_own_characters_or_none(offline):
    rng = random.Random(1)
    bits = [*"(){}[]\"'`#:,.=\t \n\n\x0e\f", "a", "self", "größe", "🎉", "\ud83c", "if ", "0", "    ", "//", "\u2028"]
    drafted = 0
    for number in range(300):
        line = "".join(rng.choices(bits, k=rng.randrange(12)))
        text = f"{line}\n" * rng.choice([0, 9]) + line[: rng.randint(0, len(line))]
        at = rng.choice([len(text), rng.randint(0, len(text))])
        answer = await offline.open(
            f"{number % 3}.{rng.choice(['py', 'ts', 'md', 'x'])}", f"{text[:at]}‸{text[at:]}"
        ).ask()
        assert not answer.suggestion.replaces
        assert set(answer.suggestion.text) <= set("".join(bits))
        drafted += answer.source == "draft"
    assert drafted > 10


async def test_a_draft_shows_while_the_model_thinks_and_the_model_carries_it_on(both, model):
    model.says([STALL, REST + ".commit()"])
    grown = []
    assert (await both.open("a.py", BEGUN).ask(on_change=grown.append)).suggestion.text == REST
    model.resume.set()
    await soon(lambda: grown)
    assert [(answer.source, answer.suggestion.text) for answer in grown] == [("model", REST + ".commit()")]


@pytest.mark.parametrize(("says", "shown"), [("set()", REST), ("cord", REST), ("", REST)])
async def test_a_model_with_no_probabilities_leaves_a_sure_draft_alone(says, shown, both, model):
    model.says(says)
    assert await both.open("a.py", BEGUN).ghost() == shown


async def test_a_draft_stays_while_it_is_typed_along(both, model):
    model.says(rated(("set()", 0.4)))
    both.open("a.py", BEGUN)
    shown = [await both.ghost(), await both.type("c").ghost(), await both.type("o").ghost()]
    assert shown == [REST, REST[1:], REST[2:]]


async def test_asking_by_hand_gets_the_models_answer(both, model):
    model.says(rated(("set()", 0.1)))
    assert await both.open("a.py", BEGUN).ghost(invoked=True) == "set()"


async def test_a_draft_stands_in_for_a_failing_model(both, model):
    model.says(Plain(429))
    assert [await both.open("a.py", BEGUN).ghost(), await both.type("", deleting=1).ghost()] == [REST, "e" + REST]
    assert both.board.status.state == "error"


async def test_a_draft_stands_in_for_a_model_that_is_downloading(both):
    class Downloading:
        def __init__(self, settings, report):
            self.report = report

        async def traits(self):
            self.report("downloading", "1%")
            await asyncio.Event().wait()

        async def close(self):
            pass

    both.session = EditorSession(Services(both.workspace, Configuration(), both.board, connect=Downloading))
    assert [await both.open("a.py", BEGUN).ghost(), await both.type("c").ghost()] == [REST, REST[1:]]
