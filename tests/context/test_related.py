"""What other files put into the prompt."""

import random

import pytest

from pacenote.models.tokens import count_tokens

CART = '''class Cart(Base):
    """Holds what is bought."""

    def __init__(self, owner):
        self.lines = []

    def add(self, item, count=1):
        self.lines.append(item)
'''
LOOP = "for order in pending_orders:\n    invoice = issue_invoice(order.customer)\n    ledger.record(invoice)\n"


@pytest.fixture
def ask(model, typist):
    async def asking(files, name, text):
        await (await typist.write(files).open(name, text).indexed()).ask()
        return dict(typist.session.latest.explanation.sources)

    return asking


@pytest.mark.parametrize(
    ("files", "name", "text"),
    [
        ({"p/x/it.py": "def pay(sum):\n  1"}, "p/y/a.py", "from ..x.it import pay\n‸"),
        ({"src/p/__init__.py": "from .it import pay", "src/p/it.py": "def pay(sum):\n  1"}, "t/a.py", "from p import pay\n‸"),
        ({"p/__init__.py": "from .it import *", "p/it.py": "def pay(sum):\n  1"}, "a.py", "from p import pay as settle\n‸"),
        ({"p/it.py": "def pay(sum):\n  1"}, "a.py", "from p import it\n‸"),
        ({"p/index.ts": "export * from './it';", "p/it.ts": "export function pay(sum) {}"}, "q/a.ts", "import { pay } from '../p';\n‸"),
        ({"p/it.ts": "export default function pay(sum) {}"}, "q/a.tsx", "import settle from '../p/it.js';\n‸"),
        ({"go.mod": "module example.com/m", "p/it.go": "package p\nfunc pay(sum int) {}"}, "q/a.go", 'package q\nimport "example.com/m/p"\n‸'),
        ({"src/p/it.java": "class it { void pay(sum s) {} }"}, "src/q/A.java", "import p.it;\nclass A {\n‸}"),
        ({"src/p/it.rs": "pub fn pay(sum: u8) {}"}, "src/q/a.rs", "use crate::p::it::pay;\n‸"),
        ({"p/it.h": "void pay(sum s);"}, "q/a.c", '#include "p/it.h"\n‸'),
        ({"lua/p/it.lua": "function M.pay(sum) end"}, "a.lua", "local it = require('p.it')\n‸"),
    ],
)  # fmt: skip
async def test_an_import_is_followed_to_its_signature(files, name, text, ask, model):
    (home,) = (file for file in files if "/it." in file)
    decoy = {f"elsewhere/other.{home.rpartition('.')[2]}": files[home].replace("(sum", "(decoy")}
    assert await ask(files | decoy, name, text.replace("‸", "\n" * 20 + "‸")) == {home: "imported"}
    assert "pay(sum" in model.prompt.partition(f"<|file_sep|>{home}\n")[2].partition("<|file_sep|>")[0]


async def test_a_class_comes_with_its_doc_line_and_constructor_but_no_bodies(ask, model):
    await ask({"shop/cart.py": CART}, "main.py", "from shop.cart import Cart\n‸")
    signatures = (
        "# Holds what is bought.\nclass Cart(Base):\n    def __init__(self, owner):\n    def add(self, item, count=1):"
    )
    assert f"<|file_sep|>shop/cart.py\n{signatures}\n<|file_sep|>main.py\n" in model.prompt


async def test_a_module_of_the_standard_library_is_not_taken_for_the_projects(ask):
    assert await ask({"app/__init__.py": "x = 1", "app/json.py": "def dumps(x): pass"}, "a.py", "import json\n‸") == {}


@pytest.mark.parametrize(
    "text",
    [
        "def f(basket: 'Cart | None'):\n    basket.‸",
        "basket = Cart(me)\nbasket.a‸",
        "basket = fetch()\nbasket.‸",
        "class Till:\n    def __init__(self, first: Cart):\n        self.basket = first\n    def f(self):\n        self.basket.‸",
        "class Big(Cart):\n    def f(self):\n        super().‸",
        "def f(cart):\n    cart.‸",
    ],
)
async def test_the_members_of_the_receiver_and_its_bases_come_first(text, ask, model, settings_file):
    settings_file.write_text(model.settings(completion="drafts = false\nprompt_tokens = 400"))
    files = {
        "shop/cart.py": f"from .base import Base\n{CART}\ndef fetch() -> Cart: pass\n",
        "shop/base.py": "class Base:\n    def audit(self): pass\n",
        "main/noise.py": "".join(f"def noise{n}(argument): pass\n" for n in range(200)),
    }
    await ask(files, "main/a.py", "from shop.cart import Cart, fetch\nfrom .noise import *\n" + "x = 1\n" * 200 + text)
    assert "def add(self, item, count=1):" in model.prompt
    assert "class Base:\n    def audit(self):" in model.prompt


@pytest.mark.parametrize(
    ("files", "name", "signature"),
    [
        ({"p/b.go": "package p\nfunc total(n int) int { return n }", "q/b.go": "package q\nfunc far() {}"}, "p/a.go", "func total(n int) int"),
        ({"p/B.java": "class B extends C {}", "q/Far.java": "class Far {}"}, "p/A.java", "class B extends C"),
    ],
)  # fmt: skip
async def test_the_same_package_needs_no_import(files, name, signature, ask, model):
    assert list((await ask(files, name, "‸")).values()) == ["in the same package"]
    assert signature in model.prompt


async def test_similar_code_is_quoted_and_a_near_copy_is_not(ask, model):
    here = "def close_month(pending_orders, ledger):\n    total = 0\n    print(total, today())\n    for order in pending_orders:\n        "
    files = {"x/alike.py": LOOP, "y/copy.py": here + "parrot()\n", "z/unlike.py": "print(colour, size)\n"}
    assert await ask(files, "a.py", here + "‸") == {"x/alike.py": "similar code"}
    assert LOOP in model.prompt


async def test_open_tabs_and_recent_edits(ask, model, typist):
    typist.open("x/tab.py", "def in_a_tab(): pass\n")
    typist.open("y/edited.py", "print(1)\n" * 40 + "print(‸)\n").type("unsaved_words")
    assert await ask({}, "a.py", "‸") == {"x/tab.py": "in an open tab", "y/edited.py": "recently edited"}
    assert "print(unsaved_words)" in model.prompt


async def test_an_edit_far_up_in_this_file_is_quoted_and_masked(model, typist):
    typist.open("a.py", "password = ‸\n" + "x = 1\n" * 3000).type('"hunter2hunter2"  # just changed')
    typist.point = typist.document.point(3001, 0)
    await typist.ask()
    assert 'password = "REDACTED_SECRET"  # just changed' in model.prompt


async def test_members_learnt_after_the_anchor_go_at_the_end_and_move_nothing_else(ask, model, typist):
    await ask({"shop/cart.py": CART}, "main/a.py", "def f(cart):\n    ‸\nrest = 1\n")
    frozen = model.prompt.partition("<|fim_middle|>")[0]
    assert "def add" not in frozen
    await typist.type("cart.").ask()
    late, typed = model.prompt.removeprefix(frozen).split("<|fim_middle|>")
    assert late.startswith("\n# From shop/cart.py:\n") and "#     def add(self, item, count=1):\n" in late
    assert typed == "    cart."


async def test_secrets_and_markers_in_other_files_do_not_reach_the_model(ask, model):
    await ask({"b.py": 'API_KEY = "a1b2c3d4e5f6"\ndef f(x="<|fim_middle|>"): pass\n'}, "a.py", "from b import *\n‸")
    assert 'API_KEY = "REDACTED_SECRET"' in model.prompt
    assert "def f(x=" in model.prompt and model.prompt.count("<|fim_middle|>") == 1


async def test_a_file_leaves_the_prompt_the_moment_it_is_excluded(ask, model, typist):
    assert await ask({"p/b.py": "def hidden_plan(): pass\n"}, "a.py", "from p.b import *\n‸")
    await typist.write({"p/.pacenoteignore": "b.py"}).type("x").ask()
    assert "hidden_plan" not in model.prompt


async def test_a_repository_may_turn_other_files_off(ask, typist):
    files = {"b.py": "def f(): pass\n", ".pacenote.toml": "[completion]\nrelated_files = false\n"}
    assert await ask(files, "a.py", "from b import f\n‸") == {}


@pytest.mark.parametrize("name", ["qwen", "deepseek", "chat"])
async def test_the_prompt_keeps_to_its_budget_and_is_the_same_each_time(name, ask, model, settings_file, typist):
    rng = random.Random(1)
    files = {f"m{n}.py": "".join(f'def f{n}_{k}(a):\n    "Does."\n    {LOOP}' for k in range(30)) for n in range(9)}
    for _ in range(6):
        budget, rows = rng.choice([128, 300, 2048]), rng.choice([0, 30, 900])
        text, prompts = "".join(f"from m{n} import *\n" for n in range(9)) + "ledger(order)\n" * rows + "‸", []
        for most in (8, 9):  # new settings drop the anchor
            settings_file.write_text(
                model.settings(name, completion=f"prompt_tokens = {budget}\nmax_tokens = {most}" + " " * most)
            )
            await ask(files, "a.py", text)
            prompts.append(model.prompt)
            files = {}
        assert prompts[0] == prompts[1] and count_tokens(model.prompt) <= budget


async def test_a_file_leaves_the_prompt_once_git_ignores_it(ask, model, settings_file, typist):
    settings_file.write_text(model.settings(provider="llamacpp"))  # which keeps its anchor
    assert await ask({"b.py": "def hidden_plan(): pass\n"}, "a.py", "from b import *\n‸")
    await typist.write({".gitignore": "b.py"}).type("x").ask()
    await (await typist.indexed()).type("y").ask()
    assert "hidden_plan" not in model.prompt


async def test_an_untitled_buffer_in_a_subfolder_obeys_the_repositorys_exclusions(model, typist):
    typist.write(
        {
            ".pacenote.toml": "[privacy]\nexclude = ['b.py']",
            "p/b.py": "def hidden(): pass",
            "p/c.py": "def shown(): pass",
        }
    )
    typist.workspace.folders = [typist.root / "p"]
    typist.open("p/a.py", "hidden(), shown()\n‸").document.path = None
    typist.document.language_id = "python"
    await typist.ask()
    await (await typist.indexed()).ask(invoked=True)
    assert "def shown" in model.prompt and "def hidden" not in model.prompt
