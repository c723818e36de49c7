"""What is held back from an automatic request, and what must not be."""

from itertools import pairwise

import pytest

from support.scripted import Plain, rated
from support.typist import soon

SHOP = {
    "shop/__init__.py": "from .cart import Cart\n",
    "shop/tax.py": "RATE = 2\ndef gross(net): pass\n",
    "shop/cart.py": """
class Base:
    def audit(self): pass

class Cart(Base):
    def __init__(self):
        self.lines = []

class BigCart(Cart):
    def tow(self): pass

class Order:
    def ship(self): pass

class Lazy:
    def __getattr__(self, name): pass

class Row(dict):
    pass
""",
    "cart.ts": "export class Cart {\n  constructor(public owner: string) {}\n  add(): void {}\n}\n",
}
HEAD = "import shop\nfrom shop import Cart, tax\nfrom shop.cart import Lazy, Row\ncart = Cart()\n"


@pytest.mark.parametrize(
    ("typed", "says", "shown"),
    [
        ("", "cart.ship()", "cart"),
        ("cart.", "empty()", ""),
        ("cart.au", "thorise()", ""),
        ("x = ", "cart.audit() + tax.refund(1)", "cart.audit() + tax"),
        ("def f(other: Cart):\n    return ", "other.total", "other"),
        ("class Mine(Cart):\n    def f(self):\n        ", "self.audit(); self.nope()", "self.audit(); self"),
    ],
)
async def test_a_member_that_is_not_there_is_cut(typed, says, shown, model, typist):
    model.says(says)
    await typist.write(SHOP).open("a.py", f"{HEAD}{typed}‸\n").indexed()
    assert (await typist.ghost()).rstrip(".") == shown
    assert await typist.ghost(invoked=True) == says


@pytest.mark.parametrize(
    ("typed", "says"),
    [
        ("", "cart.audit(cart.lines.pop(), cart.tow(), cart.__class__)"),
        ("", "cart.fresh = 1"),
        ("cart.extra = 1\n", "print(cart.extra)"),
        ("", "print(tax.RATE, shop.tax.gross, shop.Cart, shop.cart)"),
        ("", 'print("cart.py")  # see cart.md'),
        ("lazy = Lazy()\n", "lazy.anything()"),
        ("row = Row()\n", "row.keys()"),
        ("cart = load()\n", "cart.anything()"),
        ("carts: list[Cart] = []\n", "carts.append(cart)"),
        ("def f(tax):\n    ", "tax.anything()"),
        ("for cart in others:\n    ", "cart.anything()"),
        ("", "print(lambda cart: cart.anything)"),
        ("", "[cart.anything for cart in others]"),
        ("cart, other = pair\n", "cart.anything()"),
        ("send(cart=Cart())\n", "cart.anything()"),
        ("def f(item: Cart): pass\ndef g():\n    ", "item.anything()"),
        (
            "class Mine(Cart):\n    def f(self):\n        class Local(dict):\n            def g(self):\n                ",
            "self.keys()",
        ),
        ("from shop.cart import Base\ndef f(base: Base):\n    ", "base.lines"),
    ],
)
async def test_a_member_that_may_be_there_is_left(typed, says, model, typist):
    model.says(says)
    assert await (await typist.write(SHOP).open("a.py", f"{HEAD}{typed}‸\n").indexed()).ghost() == says


GO = {"go.mod": "module example.com/app\n", "main.go": "package main\n", "http/a.go": "package http\nfunc Mine() {}\n"}
JAVA = "class A {\n    void f(User user) {\n        ‸\n    }\n}\n"


@pytest.mark.parametrize(
    ("files", "name", "text", "says", "shown"),
    [
        (GO, "b/a.go", 'package b\nimport "example.com/app/http"\nvar x = ‸\n', "http.Theirs", "http"),
        (GO, "b/a.go", 'package b\nimport "net/http"\nvar x = ‸\n', "http.StatusOK", None),
        (GO, "b/a.go", 'package b\nimport "example.org/web"\nvar x = ‸\n', "web.Default", None),
        ({"t.go": "package a\ntype Link url.URL\n"}, "a.go", "package a\nfunc f(l *Link) {\n\tg(‸)\n}\n", "l.Host", None),
        ({"User.java": "class User { int age; }"}, "A.java", JAVA, "g(user.age, user.email);", ""),
        ({"User.java": "@Data class User { int age; }"}, "A.java", JAVA, "user.getAge();", None),
        ({"app/cache/redis.py": "def get(): pass"}, "app/a.py", "import redis\nx = ‸\n", "redis.Redis()", None),
        ({"db.js": "module.exports = new Pool();"}, "a.js", "const db = require('./db');\n‸\n", "db.query();", None),
        ({"db.ts": "export function open() {}"}, "a.ts", "import * as db from './db';\ng(‸);\n", "db.close", "db"),
    ],
)  # fmt: skip
async def test_members_in_other_languages(files, name, text, says, shown, model, typist):
    model.says(says)
    ghost = await (await typist.write(files).open(name, text).indexed()).ghost()
    assert ghost.rstrip(".") == (says if shown is None else shown)


async def test_a_faulty_line_is_never_shown_while_the_answer_streams(model, typist):
    model.says(["if a:\n", "    g(x)\n", "    h(x y z)\n", "    k()\n"])
    grown = []
    await typist.open("a.py", "‸\n").ask(on_change=grown.append)
    await soon(lambda: grown and grown[-1].suggestion.final)
    texts = [answer.suggestion.text for answer in grown]
    assert all(later.startswith(earlier) for earlier, later in pairwise(texts))
    assert texts[-1].startswith("if a:\n    g(x)") and "y z" not in texts[-1]


async def test_members_in_typescript(model, typist):
    model.says("cart.add(), cart.owner, cart.remove()")
    await (
        typist.write(SHOP).open("a.ts", "import { Cart } from './cart';\nconst cart = new Cart();\nlog(‸);\n").indexed()
    )
    assert await typist.ghost() == "cart.add(), cart.owner, cart"


async def test_a_server_that_refuses_probabilities_is_asked_without(model, typist):
    model.says(Plain(400, {"error": {"message": "logprobs is not supported"}}), "1")
    assert await typist.open("a.py", "x = ‸\n").ghost() == "1"
    assert "logprobs" not in model.asked[1].body


@pytest.mark.parametrize(
    ("name", "text", "says", "shown"),
    [
        ("a.py", "‸\n", "x = f(1) for for", "x = f(1)"),
        ("a.py", "x = 1‸\n", " = = 2", ""),
        ("a.py", "x = ‸\n", "[1, 2]", "[1, 2]"),
        ("a.js", "function f() {\n  ‸\n}\n", "if (a) {", "if (a) {"),
        ("a.js", "let a = = 1;\n‸\n", "g(a);", "g(a);"),
        ("a.py", "def f():\n    ‸\n    g()\n", '"""Adds them.', '"""Adds them.'),
        ("a.txt", "‸\n", "x = = (", "x = = ("),
    ],
)
async def test_a_syntax_error_is_trimmed_off_or_withheld(name, text, says, shown, model, typist):
    model.says(says)
    assert await typist.open(name, text).ghost() == shown


async def test_each_gate_can_be_turned_off(model, settings_file, typist):
    off = "drafts = false\nmin_confidence = 0\ncheck_syntax = false\ncheck_members = false"
    settings_file.write_text(model.settings(completion=off))
    model.says(rated(("cart.ship() for for", 0.01)))
    assert await (await typist.write(SHOP).open("a.py", f"{HEAD}‸\n").indexed()).ghost() == "cart.ship() for for"
