import os

import pytest

from pacenote.completion.prompt.builder import last_token
from pacenote.models.tokens import count_tokens

# For each language: the file's name, its imports, the headers around the cursor, a filler line and the file's end.
FILES = {
    "python": (
        "a.py",
        "import os\nfrom typing import (\n    Any,\n)\n",
        '# Holds stock.\n@final\nclass Store:\n    """By name."""\n    def refill(\n        self, amount,\n    ):\n',
        "        v{} = 1",
        "",
    ),
    "javascript": (
        "a.js",
        "import fs from 'fs';\nconst os = require('os');\n",
        "/** Holds stock. */\nexport class Store {\n  // Adds to it.\n  refill(amount) {\n",
        "    f({});",
        "  }\n}\n",
    ),
    "typescript": (
        "a.ts",
        "import type { A } from './a';\n",
        "// Adds stock.\nexport function refill(\n  amount: number,\n): void {\n",
        "  f({});",
        "}\n",
    ),
    "tsx": (
        "a.tsx",
        "import React from 'react';\n",
        "// A row.\nconst Row = (props: Props) => {\n",
        "  f(<b>{}</b>);",
        "};\n",
    ),
    "java": (
        "A.java",
        "package shop;\nimport java.util.List;\n",
        "/** Holds stock. */\nclass Store {\n    @Override\n    void refill(int amount,\n            int limit) {\n",
        "        f({});",
        "    }\n}\n",
    ),
    "go": (
        "a.go",
        'package shop\nimport (\n\t"fmt"\n)\n',
        "// Refill adds stock.\nfunc (s *Store) Refill(amount int) {\n",
        "\tf({})",
        "}\n",
    ),
    "rust": (
        "a.rs",
        "use std::fmt;\n",
        "impl Store {\n    /// Adds stock.\n    fn refill(&mut self, amount: u32) {\n",
        "        f({});",
        "    }\n}\n",
    ),
    "c": (
        "a.c",
        "#include <stdio.h>\n",
        "/* Adds stock. */\nstatic void\nrefill(int amount)\n{\n",
        "    f({});",
        "}\n",
    ),
    "cpp": (
        "a.cpp",
        "#include <vector>\nusing std::vector;\n",
        "namespace shop {\n// Adds stock.\nvoid Store::refill(int amount) {\n",
        "    f({});",
        "}\n}\n",
    ),
    "csharp": (
        "a.cs",
        "using System;\n",
        "class Store\n{\n    /// <summary>Adds stock.</summary>\n    void Refill(int amount)\n    {\n",
        "        F({});",
        "    }\n}\n",
    ),
    "ruby": (
        "a.rb",
        "require 'json'\n",
        "# Holds stock.\nclass Store\n  # Adds to it.\n  def refill(amount)\n",
        "    f({})",
        "  end\nend\n",
    ),
    "php": (
        "a.php",
        "<?php\nnamespace Shop;\nuse Shop\\Item;\n",
        "class Store {\n    /** Adds stock. */\n    function refill($amount) {\n",
        "        f({});",
        "    }\n}\n",
    ),
    "lua": (
        "a.lua",
        "local json = require('json')\n",
        "-- Adds stock.\nfunction M.refill(amount)\n",
        "  f({})",
        "end\n",
    ),
    "bash": ("a.sh", "source ./common.sh\n", "# Adds stock.\nrefill() {\n", "  echo {}", "}\n"),
}


@pytest.mark.parametrize("blank_rows", [3, 5000])
@pytest.mark.parametrize("language", FILES)
async def test_imports_signatures_and_comments_far_above_are_in_the_prompt(
    language, blank_rows, model, settings_file, typist
):
    settings_file.write_text(model.settings(completion="drafts = false\nprompt_tokens = 512"))
    name, imports, headers, filler, end = FILES[language]
    body = "".join(filler.format(n) + "\n" for n in range(600))
    indent = filler[: len(filler) - len(filler.lstrip())]
    await typist.open(f"src/{name}", imports + "\n" * blank_rows + headers + body + indent + "‸\n" + end).ask()
    assert f"<|file_sep|>src/{name}\n<|fim_prefix|>{imports}{headers}" in model.prompt
    assert model.prompt.endswith(f"{filler.format(599)}\n<|fim_suffix|>\n{end}<|fim_middle|>{indent}")
    assert filler.format(300) not in model.prompt
    assert 350 < count_tokens(model.prompt) <= 512


async def test_a_signature_is_found_although_its_block_is_not_closed_yet(model, typist):
    body = "".join(f"        f({n});\n" for n in range(900))
    await typist.open("A.java", f"class Store {{\n    void refill(int amount) {{\n{body}        if (‸").ask()
    assert "class Store {\n    void refill(int amount) {\n" in model.prompt


async def test_a_file_of_no_known_language_is_completed(model, typist):
    model.says("blue")
    assert await typist.open("theme.xyz", "colour = ‸\nsize = 3\n").accept() == "colour = blue\nsize = 3\n"


@pytest.mark.parametrize(
    ("name", "prompt"),
    [
        ("qwen", "<|repo_name|>project\n<|file_sep|>a.py\n<|fim_prefix|>P\n<|fim_suffix|>\nS<|fim_middle|>T"),
        ("starcoder", "<repo_name>project<file_sep><fim_prefix>a.py\nP\n<fim_suffix>\nS<fim_middle>T"),
        ("deepseek", "<｜fim▁begin｜># a.py\nP\n<｜fim▁hole｜>\nS<｜fim▁end｜>T"),
        ("codellama", "<PRE> # a.py\nP\n <SUF>\nS <MID>T"),
        ("codegemma", "<|fim_prefix|># a.py\nP\n<|fim_suffix|>\nS<|fim_middle|>T"),
        ("codestral", "[SUFFIX]\nS[PREFIX]+++++ a.py\nP\nT"),
        ("mellum", "<filename>a.py\n<fim_suffix>\nS<fim_prefix>P\n<fim_middle>T"),
        ("seed-coder", "<[fim-suffix]>\nS<[fim-prefix]># a.py\nP\n<[fim-middle]>T"),
        ("prefix", "# a.py\nP\nT"),
        ("suffix-field", "# a.py\nP\nT"),
        ("chat", '<file path="a.py" language="python">\nP\nT<CURSOR>\nS\n</file>'),
    ],
)
async def test_each_format(name, prompt, model, settings_file, typist):
    settings_file.write_text(model.settings(name))
    await typist.open("a.py", "P\r\nT‸\r\nS").ask()
    assert model.prompt == prompt
    assert model.asked[0].body.get("suffix") == ("\nS" if name == "suffix-field" else None)


async def test_typing_only_ever_changes_the_end_of_the_prompt(model, typist):
    await typist.open("a.js", "function f() {\n  g();\n  ‸\n}\n").ask()
    frozen = model.prompt.removesuffix("  ")
    await typist.type("if (", closers=")").ask()
    await typist.type("ok)", replacing=1).ask()
    await typist.type(" {\n    ", closers="\n  }").ask()
    await typist.type('log("x', closers='")').ask()
    await typist.type("", deleting=1).ask()
    typed = ["  if (", "  if (ok)", "  if (ok) {\n    ", '  if (ok) {\n    log("x', '  if (ok) {\n    log("']
    assert [asked.body["prompt"] for asked in model.asked[1:]] == [frozen + text for text in typed]


async def test_an_edit_elsewhere_moves_the_anchor(model, typist):
    await typist.open("a.py", "a = 1\nb = ‸\nc = 3\n").ask()
    for row, text in ((0, "above"), (2, "below")):
        typist.document.replace((row, 0), (row, 1), text)
        await typist.ask()
        assert text in model.prompt


@pytest.mark.parametrize(
    ("typed", "fragment"),
    [("x = ret", " ret"), ("self.na", ".na"), ("getUserNa", "Na"), ("max_le", "_le"), ('f("he', "he"), ("    ", " "),
     ("\t\t", "\t"), ("f(x) {", " {"), ("f())", "())"), ("n = 12", ""), ("", ""), ("é", ""), ("a\n", "")],
)  # fmt: skip
def test_the_last_token(typed, fragment):
    assert last_token(typed) == fragment


async def test_llama_cpp_is_made_to_write_the_last_token_again(model, settings_file, typist):
    settings_file.write_text(model.settings(provider="llamacpp"))
    model.says(['(', '"hel', 'lo")'])  # fmt: skip
    assert await typist.open("a.py", 'print("‸').ghost() == 'hello")'
    assert model.prompt.endswith("<|fim_middle|>print")
    assert model.asked[0].body["grammar"] == r'root ::= "(\"" .*'


async def test_markers_and_template_syntax_in_the_file_stay_text(model, typist):
    await typist.open("a.py", 'a = "<|fim_middle|>{{ path }}"\nb = "<|im_end|>"‸\nc = "<|fim_suffix|>"').ask()
    assert model.prompt.count("<|fim_middle|>") == model.prompt.count("<|fim_suffix|>") == 1
    assert "<|im_end|>" not in model.prompt
    assert "{{ path }}" in model.prompt


async def test_a_users_template_wins_but_cannot_leave_the_sandbox(model, settings_file, typist):
    template = settings_file.parent / "prompts/completion/formats/qwen.jinja"
    template.parent.mkdir(parents=True)
    template.write_bytes("\ufeffmine\r\n{{ prefix }}\r\n".encode())
    await typist.open("a.py", "a\nb‸").ask()
    assert model.prompt == "mine\na\nb"
    template.write_text("{{ prefix.__class__.__mro__ }}")
    os.utime(template, (1, 1))
    answer = await typist.ask(invoked=True)
    assert f"{template} cannot be rendered" in str(answer.error)


async def test_a_long_line_is_cut_to_the_budget_and_an_endless_one_is_refused(model, typist):
    await typist.open("a.js", "f(1);" * 1000 + "‸" + "g(2);" * 900).ask()
    assert count_tokens(model.prompt) < 2048
    answer = await typist.open("b.js", "f(1);" * 3000 + "‸").ask(invoked=True)
    assert "limit of 10,000 characters" in answer.explanation.reason
    assert len(model.asked) == 1
