"""Accepted text is part of the insert, for the . command, counts and macros."""

import pytest

BODY = "größe, '\"\\\\<CR>🎉'):\n    # one two three four five six\n    return 1"
FIRST, *REST = f"if f({BODY}".split("\n")
# What would mangle the text if it were fed as keys, and a closer as auto-pair plugins add it.
HABITS = """setlocal textwidth=20 formatoptions=tcroq autoindent
inoremap ( ()<C-g>U<Left>
inoreabbrev one wrong"""
CASES = {
    "a line": (["ob = ", "<Tab> + 2"], ["b = total(1) + 2"]),
    "typed along": (["ob = ", "to<Tab>"], ["b = total(1)"]),
    "a word": (["ob = ", "<M-Right>!"], ["b = total!"]),
    "two words at once": (["ob = ", "<M-Right><M-Right>"], ["b = total("]),
    "a count": (["2ob = ", "<Tab>"], ["b = total(1)"] * 2),
    "lines over a closer": (["oif f(", "<Tab>"], [FIRST, *REST]),
    "line by line": (["oif f(", "<M-C-Right><M-C-Right>"], [FIRST, REST[0]]),
    "dismissed": (["ob = ", "<C-]>2"], ["b = 2"]),
    "another": (["ob = ", "<M-[>2"], ["b = 2"]),
}


@pytest.mark.parametrize("repeat", [".", "@q"])
def test_repeating_an_insert_writes_the_same_text(repeat, model, start):
    model.says(lambda body: {"b = ": "total(1)", "f f(": BODY}.get(body["prompt"][-4:], ""))
    nvim = start()
    for number, ((opening, accepting), lines) in enumerate(CASES.values()):
        nvim.edit(f"{number}.py", "a = 1\n")
        nvim.api.api.exec2(HABITS, {})
        nvim.press(("qq" if repeat == "@q" else "") + opening)
        nvim.shows("total(1)" if "b = " in opening else BODY)
        nvim.press(accepting + "<Esc>" + ("q" if repeat == "@q" else "") + "gg" + repeat)
        assert nvim.holds("a = 1", *lines, *lines)
        nvim.press("u")
        assert nvim.holds("a = 1", *lines)


def test_a_macro_keeps_the_tabs_that_were_tabs_and_can_be_added_to(model, start):
    model.says(lambda body: "total(1)" if body["prompt"].endswith("= ") else "")
    nvim = start()
    nvim.edit("a.txt", "a\n")
    for opening in ("qqo<Tab>b = ", "qQA; c = "):
        nvim.press(opening)
        nvim.shows("total(1)")
        nvim.press("<Tab><Tab>!<Esc>q")
        nvim.shows("")
    nvim.press("gg@q")
    assert nvim.holds("a", *["\tb = total(1)\t!; c = total(1)\t!"] * 2)
