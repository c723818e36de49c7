"""Whether a class or module surely lacks a member. Any doubt, or a mere mention of the member, counts as having it."""

import re
from collections.abc import Iterator

from pacenote.context.imports import EVERYTHING
from pacenote.context.index.digest import Definition, Source, module_path
from pacenote.context.lexer import depth
from pacenote.context.modules import module_named
from pacenote.context.receivers import DOT, SELVES, Scope, declarations

# Where a type's members are all in its own declaration. Elsewhere other files can add to it.
CLOSED_FAMILIES = ("python", "javascript", "java", "go")
UNIVERSAL = re.compile(
    r"__\w+__|toString|valueOf|hasOwnProperty|constructor|prototype|name|call|apply|bind|mro"
    r"|equals|hashCode|getClass|class|this|clone|notify|notifyAll|wait"
)
DYNAMIC = re.compile(
    r"__getattr|\bsetattr\(|\bglobals\(\)|__dict__|\[\w+: string\]|Object\.assign|defineProperty|\bexports *= *[^{ ]"
)
OPEN_ENDED = re.compile(r"@(?!Override)|\benum\b|Mixin|^(?:export )?type \w+.*=")  # in a class's signature
OTHER_SELF = re.compile(r"\bclass\b|\bnew [\w.<>]+\(.*\) *\{$|\bfunction\b|[=(,:] *\{$|return *\{$")
IMPORT_LINE = re.compile(r"\s*(?:import|from)\b|.*\brequire\(|\s*(?:\w+ )?\"[\w./-]+\"$")


def lacks(scope: Scope, expression: str, member: str) -> bool:
    if scope.here.family not in CLOSED_FAMILIES or UNIVERSAL.fullmatch(member) or "(" in expression:
        return False
    if re.search(rf"{DOT}{member}\b", f"{scope.here.text}\n{scope.above}"):
        return False
    if modules := module_named(scope.corpus, scope.here, expression):
        return _last_bare_use(scope.above, expression) is None and _module_lacks(scope, modules, member)
    return expression.isidentifier() and _class_lacks(scope, _sure_class(scope, expression), member)


def _module_lacks(scope: Scope, modules: list[Source], member: str) -> bool:
    inner = [f"{module_path(module.name)}/{member}" for module in modules]
    if any(module_path(source.name) in inner for source in scope.corpus.modules_named(member)):
        return False
    if any(entry.name == EVERYTHING for module in modules for entry in module.imports):
        return False
    return not any(_may_bring(module.text, member) for module in modules)


def _class_lacks(scope: Scope, name: str, member: str) -> bool:
    receiver = scope.classes(scope.here, name)
    if not name or not receiver.is_whole or not all(_is_closed(scope, entry) for entry in receiver.classes):
        return False
    family = [*receiver.classes, *_subclasses(scope, receiver.classes[0].symbol.name)]
    if any(_may_bring(source.quote(symbol.rows), member) for source, symbol in family):
        return False
    names = {symbol.name for _, symbol in family}  # Go declares methods outside their type
    return not any(symbol.owner in names for _, symbol in scope.corpus.definitions(member))


def _may_bring(text: str, member: str) -> bool:
    return bool(DYNAMIC.search(text) or re.search(rf"\b{member}\b", text))


def _is_closed(scope: Scope, entry: Definition) -> bool:
    """Whether the class's text shows all its members. Not with a decorator, alias or mixin, or if only guessed."""
    source, symbol = entry
    above = source.quote(range(max(symbol.rows.start - 1, 0), symbol.rows.start)).strip()
    if OPEN_ENDED.search(symbol.signature) or (above.startswith("@") and "dataclass" not in above):
        return False
    if source.family == "go":
        return bool(re.search(r"\b(?:struct|interface)\b", symbol.signature))
    is_imported = any(imported.alias == symbol.name for imported in scope.here.imports)
    return source.family != "java" or is_imported or source.folder == scope.here.folder


def _subclasses(scope: Scope, name: str) -> Iterator[Definition]:
    """Yields all of the class's subclasses, since a type check may have narrowed the receiver to one of them."""
    names = [name]
    for base in names:
        own = [symbol for symbol in scope.here.symbols if any(each.rpartition(".")[2] == base for each in symbol.bases)]
        for entry in (*(Definition(scope.here, symbol) for symbol in own), *scope.corpus.derived_from(base)):
            names += [] if entry.symbol.name in names else [entry.symbol.name]
            yield entry


def _sure_class(scope: Scope, name: str) -> str:
    """The class that `name` is, or is an instance of, if nothing since its declaration may have changed that."""
    *earlier, line = scope.above.split("\n")
    if name in SELVES:
        openers = [opener for opener in _enclosing_lines(earlier, depth(line)) if OTHER_SELF.search(opener)]
        is_own = not openers or re.search(rf"\bclass {scope.enclosing_class()}\b", openers[0])
        return scope.enclosing_class() if is_own else ""
    start = _last_bare_use(scope.above, name)
    if start is None:
        return name
    head, tail = scope.above[:start].rpartition("\n")[2], scope.above[start:]
    own, *later = (head + tail).split("\n")
    declared = declarations(own, name)
    is_keyword_argument = re.match(rf"{name}=", tail) and (head.strip() or own.endswith(","))
    if len(declared) != 1 or is_keyword_argument or re.search(r"\b(?:as|if|or)\b|[?|]|&&", own):
        return ""
    # A parameter's scope starts below its line, and ends with the block that the line opens.
    least = depth(own) + ("(" in head)
    in_scope = all(depth(each) >= least for each in (*filter(str.strip, later), *later[-1:]))
    return found[1] if in_scope and (found := re.fullmatch(r"([\w.]+)[\"' ]*", declared[0])) else ""


def _last_bare_use(text: str, name: str) -> int | None:
    """The offset of the name's last use with no dot after it, outside imports. Such a use may bind it anew."""
    for use in reversed(list(re.finditer(rf"(?<![\w.]){re.escape(name)}\b(?![?!]?\.|\(|\Z)", text))):
        line = text[: use.start()].rpartition("\n")[2] + text[use.start() :].partition("\n")[0]
        if not IMPORT_LINE.match(line):
            return use.start()
    return None


def _enclosing_lines(earlier: list[str], limit: int) -> Iterator[str]:
    for line in reversed(earlier):
        if line.strip() and depth(line) < limit:
            limit = depth(line)
            yield line
