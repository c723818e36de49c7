"""What each language's files are found to define and import."""

import pytest

from pacenote.context.imports import imports
from pacenote.context.languages import identify
from pacenote.context.symbols import symbols

# A file in which `add`, of `Cart`, has the doc line "Adds it.", and the signature to be found.
CARTS = {
    "a.py": (
        "class Cart(Base):\n    @cached\n    def add(\n        self,  # me\n        item,\n    ) -> int:\n"
        '        """Adds it.\n\n        More."""\n        def inner(): pass\n',
        "def add(self, item) -> int:",
    ),
    "a.js": ("export class Cart extends Base {\n  // Adds it.\n  add(item) { const inner = 1; }\n}\n", "add(item)"),
    "a.ts": (
        "export interface Cart<T> extends Base<T> {\n  /**\n   * Adds it.\n   */\n  add(item: T): void;\n}\n",
        "add(item: T): void",
    ),
    "A.java": (
        "class Cart extends Base {\n  /** Adds it. */\n  public int add(Item item) { int inner; }\n}\n",
        "public int add(Item item)",
    ),
    "a.go": (
        "package a\ntype Cart struct {\n\t*Base\n}\n// Adds it.\nfunc (c *Cart) add(item Item) error { inner := 1 }\n",
        "func (c *Cart) add(item Item) error",
    ),
    "a.rs": (
        "trait Cart: Base {}\nimpl<T> Cart<T> {\n    /// Adds it.\n    pub fn add(&mut self, item: T) { let inner = 1; }\n}\n",
        "pub fn add(&mut self, item: T)",
    ),
    "a.cpp": (
        "class Cart : public Base {};\n// Adds it.\nItem *Cart::add(Item &item) { int inner; }\n",
        "Item *Cart::add(Item &item)",
    ),
    "a.cs": (
        "class Cart : Base {\n  /// <summary>Adds it.</summary>\n  public void add(Item item) { var inner = 1; }\n}\n",
        "public void add(Item item)",
    ),
    "a.rb": ("class Cart < Base\n  X = 1\n  # Adds it.\n  def add(item)\n    inner = 1\n  end\nend\n", "def add(item)"),
    "a.php": (
        "<?php\nclass Cart extends Base {\n  /** Adds it. */\n  function add($item) { $inner = 1; }\n}\n",
        "function add($item)",
    ),
    "a.lua": ("-- Adds it.\nfunction Cart:add(item)\n  local inner = 1\nend\n", "function Cart:add(item)"),
}


@pytest.mark.parametrize("name", CARTS)
def test_a_method_has_its_class_signature_and_first_doc_line(name):
    text, signature = CARTS[name]
    found = {symbol.name: symbol for symbol in symbols(text, identify(name))}
    add = found["add"]
    assert (add.kind, add.owner, add.signature, add.doc) == ("function", "Cart", signature, "Adds it.")
    assert "inner" not in found
    assert name == "a.lua" or found["Cart"].bases == ("Base",)


@pytest.mark.parametrize(
    ("name", "text", "signature"),
    [
        ("a.ts", "export const größe = async (a: A): Promise<B> => {\n  f();\n};", "export const größe = async (a: A): Promise<B> =>"),
        ("a.c", "static char *größe(int n);", "static char *größe(int n);"),
        ("a.sh", "größe() {\n  ls\n}", "größe()"),
    ],
)  # fmt: skip
def test_other_ways_to_define_a_function(name, text, signature):
    assert [(each.name, each.kind, each.signature) for each in symbols(text, identify(name))] == [
        ("größe", "function", signature)
    ]


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("a.py", "from ..a.b import (\n  c,  # d, e\n  f as g,\n)", [("./../a/b", "c", "c"), ("./../a/b", "f", "g")]),
        ("a.py", "import a.b, c as d\nfrom . import *", [("./", "*", "*"), ("a/b", "", "a.b"), ("c", "", "d")]),
        ("a.ts", "import A, { type B,\n c as d } from './x'", [("./x", "default", "A"), ("./x", "B", "B"), ("./x", "c", "d")]),
        ("a.ts", "import * as x from 'x';\nexport * from \"./y\";", [("x", "", "x"), ("./y", "*", "*")]),
        ("a.js", "const x = require('./x'), y = 1;\nconst { a: b } = require('./y')", [("./x", "", "x"), ("./y", "a", "b")]),
        ("a.go", 'import (\n\t"a/b"\n\tc "a/d"\n)', [("a/b", "", "b"), ("a/d", "", "c")]),
        ("A.java", "import a.b.C;\nimport static a.D.e;", [("a/b", "C", "C"), ("a/D", "e", "e")]),
        ("a.rs", "use crate::a::{B, c::D as E};", [("./a", "B", "B"), ("./a", "D", "E")]),
        ("a.php", "use A\\B\\C;", [("A/B", "C", "C")]),
        ("a.c", '#include "a/b.h"', [("a/b.h", "*", "*")]),
        ("a.lua", 'local b = require("a.b")', [("a/b", "", "b")]),
        ("a.rb", "require_relative '../a'", [("../a", "*", "*")]),
    ],
)  # fmt: skip
def test_imports(name, text, expected):
    assert imports(text, identify(name)) == expected
