"""Finds the value that follows a secret's key, in the many ways in which one is given."""

import re
import string
from collections.abc import Iterator
from typing import NamedTuple

from pacenote.workspace.secrets import values
from pacenote.workspace.secrets.blocks import BLOCK_START, nested_values
from pacenote.workspace.secrets.names import STEM, Secrecy, Syntax, secrecy_of
from pacenote.workspace.secrets.shapes import Span

KEY_CHARACTERS = string.ascii_letters + string.digits + "_.-"
LONGEST_KEY, LONGEST_LEAD, SHORTEST_ARGUMENT = 80, 200, 5

SIGN = r"""(?:\\?["'\]]){0,2}[ \t]*(?P<sign>:[ \t]*[&\w]{1,10}[ \t]+=|[:?]=|=>|:-(?=\S)|:(?!:)|=(?![=~]))[ \t]*"""
# The key is itself a value, as in `- name: DB_PASS` or key="Password", and the secret is the `value` beside it.
VALUE = r"""["']?(?:\w+:)?(?i:(?:parameter)?value)["']?"""
ASIDE = r"""(?: +#.{0,200})?(?:[\s,]{1,100}["']?(?i:type|description)["']?[:=] ?(?:"[^"\n]{0,200}"|\w+)){0,2}"""
PAIR = rf"""["']?(?:\s*\{{[^{{}}]{{0,300}}?\sdefault|{ASIDE}[\s,]{{1,100}}{VALUE})[ \t]*[:=][ \t]*"""
SIBLING = r"</[\w-]+>\s{0,100}(?:<[\w-]*type>[\w.]*</[\w-]+>\s{0,100})?<(?:[\w-]*value|string)"
ELEMENT = rf"""(?:{SIBLING}|["']?(?:\s[^<>]{{0,200}})?(?<!/))>\s{{0,100}}(?:<value>|<!\[CDATA\[)?"""
SPACE = r"""[ \t]+|["']?\r?\n[ \t]*- +"""  # or the next item in a list of arguments
ARGUMENT = r"""(?:["'],[ \t]*(?:default=)?|["'][)\]] *(?:\|\||\?\?|or) *|\(| +(?:\|\| |\?\? )?)(?=["'])"""
FOLLOWS = re.compile(rf"(?P<pair>{PAIR})|{SIGN}|(?P<argument>{ARGUMENT})|(?P<space>{SPACE})(?=[^\s<>=|&-])")
IN_ELEMENT = re.compile(rf"{ELEMENT}(?P<value>(?<=CDATA\[)(?:(?!\]\]>).)*|[^<\n]*)")

# What stands before the key.
OPENS_ELEMENT = re.compile(r"""<(?:\w+:)?$|<[\w-]*(?:name|key)>(?:[\w/]*/)?$|<[^<>]* (?:name|key)=["']$""")
STARTS_LINE = re.compile(
    r"""(?:\S+:\d*:? ?| *\d+\t)??[\s+#;>-]*:?(?:(?:export|set|ENV|ARG) +)?["']?(?:/?\w[\w./-]*/)?"""
)
VALUE_FIRST = re.compile(
    rf"""(?<![\w-]){VALUE}[:=]\ ?(?:"([^"\n]*)"|'([^'\n]*)'|([^\s"'][^\r\n]*?))
      [\s,]++["']?(?i:name|key)["']?[:=]\ ?["']?\Z""",
    re.VERBOSE,
)
KIND_OF_KEY = re.compile(r"(?i)\b(?:api|access|secret|private) $")
IN_A_LIST = ("{", "{ ", ", ")
TAKES_DEFAULT = re.compile(r"""(?i:define|env|\bget|fetch|\bput|\bset\w*|property)[(\[]["']$""")

QUOTED = re.compile(
    r"""(?:!!str\ |&\w+\ )?[rbu@]?(?:(?P<triple>\"\"\"|''')(?P<long>(?:(?!(?P=triple))[\s\S]){0,8000})
      | \\"(?P<escaped>[^\\\n]*) | (?P<quote>["'`])(?P<short>(?:(?!(?P=quote))[^\\\n]|\\.?|'')*))""",
    re.VERBOSE,
)
TO_COMMENT = re.compile(r"(?:\\\r?\n|(?![ \t]+[#;] )[^\r\n])*(?<![ \t])")
ONE_WORD = re.compile(r"\S+[ \t]*(?:#|\r?$)", re.MULTILINE)
TO_SEMICOLON = re.compile(r"""(?:&\w{2,4};|[^;"'<\r\n])*(?<![ \t\\])""")
TO_SPACE = re.compile(r"""[^\s;"'`<]*""")
IN_QUERY = re.compile(r"""[^\s;&"'`<]*""")
IN_BRACES = re.compile(r"""[^\s,}\]"']*""")
IN_CODE = re.compile(r"""[^\s"'`,;()\[\]{}<>]{1,500}+(?![^\s;"'])|""")
FALLBACK = re.compile(r"""(?:<%|\{\{).{0,200}?(?:\|\||\bdefault|fetch\([^,()]*,)[ (]*["']([^"'\n]+)["']""")


class KeyMatch(NamedTuple):
    name: str
    secrecy: Secrecy
    lead: str  # what stands before it on its line
    start: int
    end: int

    @property
    def starts_line(self) -> bool:
        return bool(STARTS_LINE.fullmatch(self.lead))


def by_key(text: str, syntax: Syntax) -> Iterator[Span]:
    covered = 0  # so that no text is read twice
    for key in _keys(text):
        if key.start >= covered:
            for span in _values(text, key, syntax):
                covered = span[1]
                yield span


def _keys(text: str) -> Iterator[KeyMatch]:
    for stem in STEM.finditer(text.encode("ascii", "replace").decode().lower()):  # which keeps every offset
        before = text[max(stem.start() - LONGEST_KEY - LONGEST_LEAD, 0) : stem.start()].rpartition("\n")[2]
        lead = before.rstrip(KEY_CHARACTERS)
        start = stem.start() - len(before) + len(lead)
        name = text[start : stem.end()]
        kind = KIND_OF_KEY.search(lead[-10:]) if name == "Key" else None  # INI allows a space in a name
        if secrecy := secrecy_of(kind[0] + name if kind else name):
            yield KeyMatch(name, secrecy, lead, start, stem.end())


def _values(text: str, key: KeyMatch, syntax: Syntax) -> Iterator[Span]:
    follows = FOLLOWS.match(text, key.end)
    if syntax != "code" and not (follows and follows["pair"]):
        yield from _value_before(text, key)
    if "<" in key.lead and not (follows and follows["pair"]) and OPENS_ELEMENT.search(key.lead):
        element = IN_ELEMENT.match(text, key.end)
        is_closed = element and (syntax == "settings" or text.startswith(("</", "]]>"), element.end()))
        if element and is_closed and values.is_secret_setting(element["value"].strip(), key.secrecy):
            yield element.start("value"), element.start("value") + len(element["value"].rstrip())
    elif follows and _can_give_a_value(key, follows, syntax):
        if syntax != "code" and follows["sign"] in (":", "=") and BLOCK_START.match(text, follows.end()):
            yield from nested_values(text, key.start, follows.end(), key.name)
        elif syntax != "code" and follows["pair"] and text.startswith(("|", ">"), follows.end()):
            yield from nested_values(text, follows.end(), follows.end(), key.name)
        elif span := _value(text, key, follows, syntax):
            yield span


def _value_before(text: str, key: KeyMatch) -> Iterator[Span]:
    """Yields a value that comes before its key, since a pair's two halves come in either order."""
    if key.lead.rstrip("\"':= ").lower().endswith(("name", "key")):
        found = VALUE_FIRST.search(text, max(key.start - LONGEST_LEAD, 0), key.start)
        if found and values.is_secret_setting(found[found.lastindex or 0], key.secrecy):
            yield found.span(found.lastindex or 0)


def _can_give_a_value(key: KeyMatch, follows: re.Match[str], syntax: Syntax) -> bool:
    """Whether what follows the key is its value. With no sign between them, that holds only for some keys."""
    is_option = key.name.startswith("--") and key.secrecy == Secrecy.CERTAIN
    if follows["argument"] and follows["argument"][0] in "\"'":
        return is_option or bool(TAKES_DEFAULT.search(key.lead))
    if follows["argument"]:  # setPassword("…"), storePassword "…", or PASSWORD '…' in SQL
        is_call, is_in_string = follows["argument"] == "(", key.lead.count(follows.string[follows.end()]) % 2
        takes_one = re.search(r"(?:^|\.)(?:set|with|password$)", key.name) if is_call else not is_in_string
        return key.secrecy == Secrecy.CERTAIN and key.name.lower() != "pass" and bool(takes_one)
    if follows["space"]:  # requirepass in redis.conf, or ENV in a Dockerfile
        lead, word = key.lead.strip(), ONE_WORD.match(follows.string, follows.end())
        is_directive = lead in ("ENV", "set") or (syntax == "settings" and (not lead or lead.endswith("_header")))
        is_alone = word is not None and not (key.name.endswith("_pass") and ";" in word[0])  # nginx's proxy_pass
        return syntax != "code" and (is_option or (is_directive and is_alone and key.secrecy > Secrecy.POSSIBLE))
    if follows["sign"] == ":" and key.lead.endswith(("/", "$")):  # a mount, as in ./auth:/auth, or a route in OpenAPI
        return follows[0].endswith(" ") and not BLOCK_START.match(follows.string, follows.end())
    return not (follows["sign"] == ":" and key.lead.endswith(('? "', "? '")))  # hidden ? "password" : "text"


def _value(text: str, key: KeyMatch, follows: re.Match[str], syntax: Syntax) -> Span | None:
    quoted = QUOTED.match(text, follows.end())
    if quoted and quoted["quote"] and follows[0].strip() in ("=", ":") and key.lead.count(quoted["quote"]) % 2:
        return None  # that quote closes the string, as in "password=" + password
    is_in_string = follows[0] == "=" and any(key.lead.count(quote) % 2 for quote in "\"'`")
    if syntax != "code" and (fallback := FALLBACK.match(text, follows.end() + bool(quoted))):
        return fallback.span(1) if values.is_secret_setting(fallback[1], key.secrecy) else None
    if quoted:
        start, end = quoted.span(next(group for group in ("long", "escaped", "short") if quoted[group] is not None))
    else:
        bare = _extent(key, follows, syntax, is_in_string).match(text, follows.end())
        start, end = bare.span() if bare else (0, 0)
    value = text[start:end]
    if syntax == "shell" and "$" in value and not (quoted and quoted["quote"] == "'"):
        return None
    if _is_setting(key, follows, syntax, "" if quoted else value):
        meant = value.removeprefix("*") if quoted else value  # in quotes it is no YAML alias
        return (start, end) if values.is_secret_setting(meant, key.secrecy) else None
    is_literal = bool(quoted) or is_in_string or (follows[0] == "=" and key.lead.endswith((";", "?", "&")))
    return (start, end) if values.is_secret_literal(key.name, value, key.secrecy, quoted=is_literal) else None


def _is_setting(key: KeyMatch, follows: re.Match[str], syntax: Syntax, bare: str) -> bool:
    """Whether the key is a setting, and not in code or a sentence, where the next word is seldom its value."""
    if syntax == "text":
        if bare and follows[0] != "=" and (key.name == "PASS" or values.CODE_LIKE.match(bare)):  # PASS: a test's name
            return False
        is_argument = follows["space"] or (follows[0] == "=" and key.name.isupper() and key.lead.endswith(" "))
        return key.starts_line or bool(follows["pair"]) or (bool(is_argument) and len(bare) >= SHORTEST_ARGUMENT)
    is_mid_sentence = bare and follows[0].startswith(": ") and not (key.starts_line or key.lead.endswith(IN_A_LIST))
    return syntax != "code" and not is_mid_sentence


def _extent(key: KeyMatch, follows: re.Match[str], syntax: Syntax, is_in_string: bool) -> re.Pattern[str]:
    """How far a value with no quotes reaches."""
    if key.lead.endswith(IN_A_LIST) and not is_in_string and syntax != "code":
        return IN_BRACES
    if follows[0] == "=" and key.lead.rstrip().endswith(";"):
        return TO_SEMICOLON
    if follows[0] == "=" and key.lead.endswith(("?", "&", "&amp;")):
        return IN_QUERY
    if syntax == "code":
        return TO_SPACE if is_in_string else IN_CODE
    if follows[0].startswith('"') or key.lead.endswith("${"):
        return IN_BRACES
    if syntax != "shell" and (key.starts_line or follows["pair"]) and not key.name.startswith("--"):
        return TO_SEMICOLON if is_in_string else TO_COMMENT
    return TO_SPACE if syntax != "text" or is_in_string or follows["space"] else IN_CODE
