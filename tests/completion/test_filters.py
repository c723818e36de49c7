"""The filters as users meet them: a model streams an answer, and Tab is pressed."""

import random
import tomllib
from pathlib import Path

import pytest

from pacenote.completion.filters.context import FilterContext
from pacenote.completion.filters.pipeline import run_filters
from pacenote.completion.suggestion import Suggestion, is_subsequence
from pacenote.context.languages import LANGUAGES, UNKNOWN, identify
from support.scripted import BREAK, STALL
from support.typist import CURSOR


def cases_in(name):
    cases = tomllib.loads(Path(__file__).with_name(name).read_text("utf-8"))
    return [pytest.param(case, id=f"{kind}-{n}") for kind in cases for n, case in enumerate(cases[kind])]


def after_tab(language, text, says, chat=False):
    """With no session, which is many times quicker."""
    before, after = text.split(CURSOR)
    *_, result = run_filters(
        Suggestion(says), FilterContext(before, after, language, "chat" if chat else "qwen")
    ).values()
    return before + result.text + after[result.replaces :]


@pytest.mark.parametrize("case", cases_in("filter_cases.toml"))
async def test_the_file_after_tab(case, model, settings_file, typist):
    settings_file.write_text(model.settings("chat" if case.get("chat") else "qwen"))
    expected = case.get("after", case["text"].replace(CURSOR, case["says"]))
    for pieces in ([case["says"]], list(case["says"])):  # however the stream is divided
        model.says(pieces)
        typist.open(case["file"], case["text"])
        assert await typist.accept(invoked=not case.get("automatic")) == expected
        typist.session.services.scheduler.reset()


@pytest.mark.parametrize("case", cases_in("filter_language_cases.toml"))
def test_each_language(case):
    expected = case.get("after", case["text"].replace(CURSOR, case.get("inserts", case["says"])))
    assert after_tab(identify(case["file"]), case["text"], case["says"], case.get("chat")) == expected


@pytest.mark.parametrize("language", [*LANGUAGES, UNKNOWN], ids=lambda language: language.name)
def test_nested_brackets_are_closed_once_however_many_closers_the_model_repeats(language):
    rng = random.Random(1)
    for _ in range(30):
        pairs = rng.choices(["()", "[]", "{}"], k=rng.randint(1, 4))
        typed = rng.randint(1, len(pairs))  # the user has opened these, and the editor has closed them
        openers, closers = [f"f{pair[0]}" for pair in pairs], "".join(pair[1] for pair in reversed(pairs))
        own = len(pairs) - typed
        text = f'a = "{"".join(openers[:typed])}‸{closers[own:]}"\n'
        says = "".join(openers[typed:]) + "x" + closers[: rng.randint(own, len(pairs))]
        assert after_tab(language, text, says) == f'a = "{"".join(openers)}x{closers}"\n', (text, says)


@pytest.mark.parametrize("name", ["a.md", "a.txt", "a.tex", "a.yaml", "a.html", "a.mk", "a.pl", "a.unknown"])
def test_a_bracket_with_no_partner_is_text(name):
    rng = random.Random(1)
    bits = ["a)", "2)", ":)", ":(", "(0, 1]", "]", "}", "[", "it's", "word", "(so)", "->"]
    for _ in range(60):
        typed, says, rest = (" ".join(rng.choices(bits, k=rng.randint(1, 4))) for _ in range(3))
        text = f"first (line)\nnote {typed.replace('[', '')} ‸\nlast {rest}\n"
        assert after_tab(identify(name), text, f"so {says} ends") == text.replace(CURSOR, f"so {says} ends")


async def test_the_model_is_stopped_as_soon_as_the_block_is_closed(model, typist):
    model.says(["\n        if (a) {\n", "            b();\n", "        }\n", "    }\n", STALL])
    ghost = await typist.open("A.java", "class A {\n    void f() {‸\n}\n").ghost()
    assert ghost == "\n        if (a) {\n            b();\n        }\n    }"
    assert model.asked[0].hung_up.wait(30)


async def test_the_model_is_stopped_once_it_has_left_the_brackets_with_nothing_that_fits(model, typist):
    model.says([" b)\n", "d = i(c, b)\n", STALL])
    assert await typist.open("a.py", "c = h(len,‸ n)\n").ghost() == ""
    assert model.asked[0].hung_up.wait(30)


async def test_a_line_that_the_token_limit_cut_off_is_dropped(model, typist):
    model.says(["a = 1\n    b = cal", {"choices": [{"text": "l(", "finish_reason": "length"}]}, BREAK])
    assert await typist.open("a.py", "def f():\n    ‸\n").ghost() == "a = 1"


def test_no_answer_makes_a_filter_fail_or_remove_the_users_text():
    rng = random.Random(1)
    bits = [
        *"(){}[]\"'`;:,.\t \n\n\n",
        "    ",
        "a",
        "if x",
        "end",
        "```",
        "```py\n",
        "<think>",
        "</think>",
        "<b>",
        "</b>",
    ]
    bits += ["<|endoftext|>", "#", "//", "/*", '"""', "é🎉", "\r", "Here is the code:\n", "def f():", "\\"]
    bits += ["<CURSOR>", "</file>", "<completion>", "${", "<!--", "-->", "*", "$", "计算", "。"]

    def noise():
        return "".join(rng.choices(bits, k=rng.randrange(12)))

    for _ in range(4000):
        before, after = noise().replace("\r", ""), noise().replace("\r", "")
        context = FilterContext(before, after, rng.choice(LANGUAGES), rng.choice(["chat", "qwen", "prefix"]))
        said = Suggestion(noise(), final=rng.random() < 0.7, truncated=rng.random() < 0.2)
        *_, result = run_filters(said, context).values()
        replaced = after[: result.replaces]
        assert "\r" not in result.text and "\n" not in replaced, (context, said)
        assert is_subsequence("".join(replaced.split()), result.text), (context, said)
