"""Finds the key that a line or an argument sets. One block or list cannot have the same key twice."""

import re

from pacenote.context.languages import Language
from pacenote.context.lexicon import KEYWORDS

KEY = r"""(?:["'](?P<quoted>[^"'\n]+)["']|\[?(?P<bare>[-:@$.]{0,2}\w[\w.$-]*+)\]?\??)\s*+(?P<sign>:(?![:=])|=(?!=))"""
LEADING_KEY = re.compile(r"(?:- |(?:export|ENV|ARG|readonly|public|private|protected) )*" + KEY)
CASE = re.compile(r"((?:case|when)\b.*?|default)\s*(?::(?!:)|->|\bthen\b|$)|(.+?)\s=>")
IMPORT = re.compile(
    r"(?:pub )?(?:import|using|use|require|require_relative|#\s*include)\b(?! *[.=(])|from \S+ import\b"
)
DECLARATION = re.compile(
    r"(?:\w+ ){0,3}?(?:def|class|function|func|fun|fn|struct|enum|interface|trait|type|const|let|var|val)"
    r" (?:mut )?([$\w]+)"
)
DECORATOR = re.compile(r"(?:@|#\[|\[(?=[A-Z]))([\w.:]+)")
FIELD = re.compile(r"(\w+) +[\w*\[]")  # the name comes before its type


def plain(code: str) -> str:
    """The code without spaces or a last separator, and with one kind of quotes."""
    return re.sub(r"\s", "", code).replace("'", '"').rstrip(",;")


def key_of(code: str, signs: str = ":=") -> str:
    found = LEADING_KEY.match(code)
    if not found or found["sign"] not in signs or (found["bare"] in KEYWORDS and found.end() == len(code)):
        return ""
    return found["quoted"] or found["bare"]


def declared_name(code: str) -> str:
    found = DECLARATION.match(code)
    return found[1] if found else ""


def defined_name(line: str) -> str:
    """By a declaration or an assignment."""
    code = re.sub(r"^func \(.*?\)", "func", line.strip()).replace(":=", "=")
    return declared_name(code) or key_of(code, "=")


def entry_of(code: str, language: Language, header: str) -> str:
    """Empty for a statement, which may well be repeated. `header` opens the line's block."""
    is_data = not language.suffixes or language.name in ("toml", "terraform") or language.kind == "markup"
    if IMPORT.match(code):
        return plain(code)
    if (case := CASE.match(code)) and (case[1] or language.name == "rust"):
        return plain(case[1] or case[2])
    is_field = re.search(r"(?i)\bcreate table\b" if language.name == "sql" else r"^type \w+ struct\b", header)
    if is_field and (field := FIELD.match(code)):
        return field[1]
    if language.name == "toml" and re.fullmatch(r"\[[^\[\]]+\]", code):
        return code
    if language.name == "css" and code.endswith("{"):
        return plain(code)
    is_listed = code.endswith(",") or header.endswith("(") or "=>" in code
    return key_of(code, ":=" if is_data or is_listed else ":")


def imported_names(code: str) -> set[tuple[str, str]]:
    """Each name that an import takes, with its module."""
    found = re.match(r"from (?P<module>\S+) import (?P<names>.*)", code) or re.match(
        r"""import (?P<names>.*) from ["'](?P<module>.*)["']|import (?P<modules>[\w., ]+)$""", code
    )
    names = (found["names"] or found["modules"]).split(",") if found else []
    return {(found["module"] or "", name.strip(" (){}")) for name in names if found and name.strip(" (){}")}
