"""Whether the value under a secret's key is the secret itself, or only says where to find it."""

import re

from pacenote.workspace.secrets.names import Secrecy, words_of

REFERENCE = re.compile(
    r"""\$[{(] | \$[A-Z_][A-Z0-9_]*$ | \{[{%] | \#\{ | <%[=-] | %\(\w+\)s | %[\w():]+%$ | @[\w.]+@$ | <[^<>]*>$
      | \{\d*\}$ | \{(?=[\w:.]*\}$).*(?i:pass|pw|secret|token|key)
      | \*[A-Za-z_][\w-]*$ | !(?:Ref|Sub|GetAtt|ImportValue|env|ENV|secret|vault|include)\b""",
    re.VERBOSE,
)
SWITCH = re.compile(r"true|false|yes|no|on|off|null|none|nil|~|\d|read|write|inherit|required|optional", re.IGNORECASE)
VERSION = re.compile(r"[\^~<>=]+ ?\d[\w.*|^ <>=-]*|\d+\.\d+\.[\dx*]+|workspace:.*|latest|\*")
ADDRESS = re.compile(r"https?://[^?@]*$|[.~]{0,2}/[\w.-]+/[\w./-]*$")
REFERENCE_IN_CODE = re.compile(r"[$%{<*/?]|:\w+$|#\{|[A-Z][A-Z_0-9]*_[A-Z_0-9]+$|https?://")
EXPRESSION = re.compile(r"[A-Za-z_]+\d?(?:(?:\.|::|->)[A-Za-z_]\w*)*[:?!]?$")
# What follows `password:` or `password =` in code that has been pasted into text.
CODE_LIKE = re.compile(
    r"(?:str|string|bytes|int|any|text|undefined|\w*_(?:pass|pwd|secret|token|key)[a-z_]*|\w*Str)(?:$| [|=])"
    r"|[\w.]+[(\[]|[a-z_]+\.[a-z_.]+$|.*[,;{(]$",
    re.IGNORECASE,
)
SENTENCE = re.compile(r"[A-Z].* |.* .*(?:pass|secret|token|key)|.*(?:pass|secret|token|key).* ")


def is_secret_setting(value: str, secrecy: Secrecy) -> bool:
    """Whether a setting's value is a secret. The key decides, unless the value is a reference or a switch."""
    if not value.strip() or REFERENCE.match(value) or SWITCH.fullmatch(value) or VERSION.fullmatch(value):
        return False
    if secrecy == Secrecy.POSSIBLE:
        return looks_random(value)
    return secrecy == Secrecy.CERTAIN or not (ADDRESS.match(value) or re.fullmatch(r"\d{1,6}|.*\$[{(].*", value))


def is_secret_literal(key: str, value: str, secrecy: Secrecy, *, quoted: bool) -> bool:
    """Whether a value in code is a secret. There it is as often a label, a header's name or a kind of token."""
    if len(value) < (4 if quoted else 6) or (REFERENCE_IN_CODE.match(value) and not _is_odd(value, quoted)):
        return False
    if not quoted and EXPRESSION.match(value) and not _mixes_in_digits(value):
        return False
    if SWITCH.fullmatch(value) or VERSION.fullmatch(value):
        return False
    if secrecy == Secrecy.POSSIBLE:
        return looks_random(value)
    if secrecy == Secrecy.CERTAIN:
        is_own_name = "".join(words_of(key)).endswith(re.sub(r"^x-|[_.-]", "", value.lower()))
        return not (is_own_name or (SENTENCE.match(value) and "phrase" not in key.lower()))
    if set(words_of(key)) & set(words_of(value)) and not looks_random(value):  # TOKEN_EXPIRED = "token_expired"
        return False
    is_one_word = len(value) >= 12 and key.isupper() and value.isalnum()
    return " " not in value and (is_one_word or len(value) >= 20 or (len(value) >= 8 and _mixes_in_digits(value)))


def looks_random(value: str) -> bool:
    return bool(re.fullmatch(r"[\w+/=:-]{16,}", value)) and len(re.findall(r"\d[A-Za-z]|[a-z][A-Z]\d", value)) >= 3


def _is_odd(value: str, quoted: bool) -> bool:
    """Whether it is a password that only starts like a reference, as $ecr3t! does."""
    return quoted and bool(re.fullmatch(r"[$%*?](?=.*\d)(?=.*[a-z])[^\s{}()\[\]]{6,}", value))


def _mixes_in_digits(value: str) -> bool:
    return (bool(re.search(r"\d", value)) and not re.search(r"[._]|::|->", value)) or len(re.findall(r"\d", value)) > 2
