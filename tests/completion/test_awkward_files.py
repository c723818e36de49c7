"""Files on which a parser, or a walk through its tree, would hang or crash. Each must still get its suggestion."""

import textwrap

import pytest


def wrapped(text):
    return "\n".join(textwrap.wrap(text, 90))


FILES = {
    "templates.cpp": "int x = " + wrapped("a<" * 8000),
    "casts.cs": "class A { void f() { var x = " + wrapped("(a)" * 6000),
    "braces.c": "void f()\n" + wrapped("{" * 20_000) + "\n" + "}" * 900,
    "comments.go": "package a\n" + "// x\n" * 40_000 + "func f() {",
    "unclosed_heredoc.rb": 'x = <<~"EOS\n' + ("puts 1\n" * 200)[:1010] + 'puts "a"\nfoo',
    "heredocs.rb": "x = " + "<<AAAAAAA + " * 80 + "\nfoo",
    "blocks.py": "".join(" " * level + "if a:\n" for level in range(515)) + " " * 515 + 'f"{a}"',
    "maps.yaml": "".join(" " * level + "a:\n" for level in range(300)),
    "bundle.js": "é;" + "function a(b){return b+1};" * 40_000,
}


@pytest.mark.parametrize("name", FILES)
async def test_it_is_indexed_and_completed(name, typist, model):
    model.says("value")
    await typist.open(name, FILES[name] + "\ny = ‸\n").indexed()
    assert await typist.ghost(invoked=True) == "value"
    assert not typist.notices


async def test_an_answer_that_would_crash_the_yaml_grammar(typist, model):
    answer = "- " * 300 + "x"
    model.says(answer)
    assert (await typist.open("a.yaml", "‸\n").ask(invoked=True)).explanation.raw == answer


async def test_a_file_past_the_limit_is_refused(typist, model):
    answer = await typist.open("a.txt", "‸" + "\n" * 2_000_000).ask(invoked=True)
    assert (answer.explanation.reason, model.asked) == ("This file is longer than the limit of 2,000,000 lines.", [])
