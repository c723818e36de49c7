"""Which function, class or section a name belongs to, by patterns that hold across the common languages."""

import re
from collections.abc import Iterator
from functools import cache

from pacenote.completion.next_edit.blocks import Blocks
from pacenote.completion.next_edit.entries import IMPORT, declared_name
from pacenote.context import lexer
from pacenote.context.languages import PLAIN

FILE = -1  # the scope around all others, which are known by the rows that open them
STATEMENT = (
    r"(?:\} ?)?(?:if|else|elif|for|foreach|while|try|except|catch|with|switch|case|match|return|await|new|throw|yield"
    r"|assert|raise|print|echo|del|not|go|defer)\b"
)
DEFINES = r"\b(?:def|defp|defmodule|class|module|function|func|fun|fn|sub|struct|enum|interface|trait|impl)\b"
SCOPE = re.compile(
    rf"\[.*\]$|(?:[\w()]+ ){{0,4}}{DEFINES}(?![.=])|.*(?:\b(?:function|func|lambda)\b|=>|\bdo \|)"
    rf"|(?!{STATEMENT})(?:[\w<>\[\],.*&:?~@ ]+ [*&]*[\w:~]+ ?\([^;=]*$|[\w<>\[\],.*&:?~@ ]+\(.*\)[^;()]*\{{)"
)
# Each is matched against a line's start, with NAME for the name.
DEFINITIONS = (
    rf"(?:[\w()]+ ){{0,4}}?{DEFINES}[ *]*(?:\(.*?\) *|self\.)?NAME",
    rf"(?!{STATEMENT}|\w+: )(?:[\w<>\[\],.*&:?~@]+ +)+[*&]*NAME *(?:[(;,\[]|=(?!=))",  # after its type
    r"NAME *\(.*\)[^;()]*\{|# *define +NAME",
    rf"(?!{STATEMENT})(?:[\w$*]+, *|(?:const|let|var|val|local|my|auto) +(?:mut )?[(\[{{ ]*|[(\[])*"
    r"NAME(?:, *[\w$*]+)*[)\]} ]*(?::[^=]*)?(?:=(?![=>])|<-)(?!.*,$)",
    r"(?:for|foreach)\b(?:(?! in | of |:).)*NAME.*(?: in | of |[:=])|.*\bas NAME",
    r"\(def[\w-]* +\(?NAME",
)
# A target, and an equation as in Haskell. In other languages these would be a key, and a variable's type.
OWN_DEFINITIONS = {"make": (r"NAME *:",), PLAIN.name: (r"NAME[\w ]*(?:::|=(?!=))",)}


class Scopes:
    def __init__(self, blocks: Blocks) -> None:
        self._blocks = blocks
        self._is_scope = cache(lambda row: bool(SCOPE.match(blocks.code(row))))
        self._homes = cache(lambda name: set(self._scopes_that_bind(name)))

    def around(self, row: int) -> list[int]:
        """Innermost first. A row that opens one is inside it."""
        return [*filter(self._is_scope, (row, *self._blocks.ancestors(row))), FILE]

    def owner(self, row: int) -> int:
        """The scope in which a definition on that row is made."""
        return self.around(row)[self._is_scope(row)]

    def home(self, name: str, row: int) -> int:
        """The scope that the name belongs to, as seen from the row."""
        if self.defines(name, row):
            return self.owner(row)
        return next((scope for scope in self.around(row) if scope in self._homes(name)), FILE)

    def rows_with(self, name: str) -> Iterator[int]:
        """Those in which it is a name of its own: no member, no word in a string and no argument's keyword."""
        blocks = self._blocks
        return (row for row in blocks.rows if name in blocks.lines[row] and self.stands_in(name, row))

    def stands_in(self, name: str, row: int) -> bool:
        code = self._blocks.code(row)
        for found in re.finditer(rf"(?<!\.)(?<!->){whole(name)}(?P<sign> ?[:=](?![=:]))?", code):
            scan = lexer.scan(code[: found.start()], self._blocks.language)
            is_keyword = found["sign"] and (scan.unclosed or code.endswith(",")) and not self.binds(name, row)
            is_interpolated = scan.region == "string" and code[: found.start()].endswith(("{", "$"))
            if is_interpolated or (scan.region == "code" and not is_keyword):
                return True
        return False

    def binds(self, name: str, row: int) -> bool:
        return self.defines(name, row) or self._is_parameter(name, row)

    def defines(self, name: str, row: int) -> bool:
        code = self._blocks.code(row)
        if IMPORT.match(code) or IMPORT.match(self._blocks.header(row)):
            return bool(re.search(whole(name), code))
        own = OWN_DEFINITIONS.get(self._blocks.language.name, ())
        patterns = (pattern.replace("NAME", whole(name)) for pattern in DEFINITIONS + own)
        return name in code and (declared_name(code) == name or any(re.match(each, code) for each in patterns))

    def _is_parameter(self, name: str, row: int) -> bool:
        """It stands in a signature, which may have a line for each parameter."""
        header = self._blocks.header(row)
        in_signature = self._is_scope(row) or (header.endswith(("(", ",")) and SCOPE.match(header))
        return bool(in_signature and re.search(rf"(?<!\.){whole(name)}(?!\()", self._blocks.code(row)))

    def _scopes_that_bind(self, name: str) -> Iterator[int]:
        for row in self.rows_with(name):
            if self.defines(name, row):
                yield self.owner(row)
            elif self._is_parameter(name, row):
                yield self.around(row)[0]


def whole(name: str) -> str:
    return rf"(?<![\w$]){re.escape(name)}(?![\w$])"
