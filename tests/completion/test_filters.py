"""The filters as users meet them: a model streams an answer, and Tab is pressed."""

import random
import tomllib
from pathlib import Path

import pytest

from pacenote.completion import filters
from pacenote.completion.site import Site
from pacenote.completion.suggestion import Suggestion, is_subsequence
from pacenote.context.languages import LANGUAGES
from support.scripted import BREAK, STALL
from support.typist import CURSOR

CASES = tomllib.loads(Path(__file__).with_name("filter_cases.toml").read_text("utf-8"))
PARAMETERS = [pytest.param(case, id=f"{kind}-{n}") for kind in CASES for n, case in enumerate(CASES[kind])]


@pytest.mark.parametrize("case", PARAMETERS)
async def test_the_file_after_tab(case, model, settings_file, typist):
    settings_file.write_text(model.settings("chat" if case.get("chat") else "qwen"))
    expected = case.get("after", case["text"].replace(CURSOR, case["says"]))
    for pieces in ([case["says"]], list(case["says"])):  # however the stream is divided
        model.says(pieces)
        assert await typist.open(case["file"], case["text"]).accept(invoked=True) == expected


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

    def noise():
        return "".join(rng.choices(bits, k=rng.randrange(12)))

    for _ in range(4000):
        before, after = noise().replace("\r", ""), noise().replace("\r", "")
        site = Site(before, after, rng.choice(LANGUAGES), rng.choice(["chat", "qwen", "prefix"]))
        said = Suggestion(noise(), final=rng.random() < 0.7, truncated=rng.random() < 0.2)
        result, _ = filters.run(said, site)
        replaced = after[: result.replaces]
        assert "\r" not in result.text and "\n" not in replaced, (site, said)
        assert is_subsequence("".join(replaced.split()), result.text), (site, said)
