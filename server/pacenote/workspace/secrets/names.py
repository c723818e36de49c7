"""What a name says about its value: a file's name about its syntax, and a key about whether it holds a secret."""

import re
from enum import IntEnum
from typing import Literal

# In settings and shell scripts a bare word is a value, and in code it is a variable. Text may hold either.
Syntax = Literal["settings", "shell", "code", "text"]

TEMPLATE = re.compile(r"(?:\.(?:example|sample|template|tmpl|tpl|dist|default|in|j2|jinja2?|erb|bak|old|orig))+$")
SHELL = re.compile(r"\.(?:sh|bash|zsh|ksh|fish|bat|cmd|mk)$|(?:docker|container|make|just|proc)file|(?:ba|z)shrc$")
TEXT = re.compile(r"\.(?:md|markdown|mdx|qmd|rst|adoc|org|txt|log|tex|http|diff|patch)$|msg$|^(?:readme|untitled)$")
CODE = re.compile(
    r"""\.(?:py[iw]?|ipynb|[cm]?[jt]sx?|java|go|rs|[ch]|[ch](?:pp|xx)|cc|hh|cs|rb|rake|gemspec|php|lua|html?|vue|svelte
      |r|p[lm]|exs?|erl|jl|ps1|tf|hcl|bicep|nix|s?css|less|sql|kts?|swift|scala|dart|zig|groovy|gradle|proto|mm?|hs|mli?
      |cljs?|el|vim|fsx?|vb|nim|sol|graphql|astro|twig|cshtml|razor|cuh?|coffee|prisma|pyx|pxd|pas|tcl|elm|gd)$
      |(?:gem|rake|vagrant|jenkins)file$
      # Manifests, whose keys are the names of packages, scripts and a model's tokens.
      |^(?:package|composer|tokenizer\w*|special_tokens_map)\.json$|^cargo\.toml$|[.-]lock(?:\.json|\.yaml)?$""",
    re.VERBOSE,
)
# Their keys name what a form asks for, and their values are its labels.
TRANSLATIONS = re.compile(r"(?:^|/)(?:locales?|i18n|l10n|langs?|translations?)/|(?:^|/)(?:messages\w*|strings)\.|\.po$")
LABEL = re.compile(r"(?![a-z]+$)[^\W\d_]{,14}:?|password|.* .*")

STEM = re.compile(r"(?:pass|pw|secret|token|key|cred|auth|salt|psk)[\w.-]{0,60}+")  # for text in lower case
WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
PASSWORD = re.compile(
    r"""\w*(?:passw(?:or)?ds?|passphrase|passcode|secret) | (?:db|pg|root|admin|user|bind|my?sql)?(?:pass|pwd?)
      | (?:require|store|key|ssh|smtp|mail|ftp)pass | masterauth | psk""",
    re.VERBOSE,
)
KEY_OF = """api access account private priv secret signing encryption encrypt crypto cipher master license licence app
    application auth client shared preshared admin hmac jwt aes subscription deploy service role consumer unseal
    validation decryption secure
    openai anthropic gemini mistral stripe sendgrid mailgun twilio datadog azure"""
KEY = re.compile(rf"(?:{'|'.join(KEY_OF.split())})_?keys?")
TOKEN = re.compile(r"\w*token|credentials?|creds|salt|auth|authorization|secrets|tokens")
TOKEN_OF = frozenset(["access", "api", "auth", "bearer", "bot", "refresh", "secret"])
QUALIFIERS = frozenset(["prod", "production", "staging", "dev", "test", "local", "old", "new", "base", "value"])
# A last word that makes the value something about a secret: password_file, token_url, secretName.
ABOUT = re.compile(
    r"""(?:file|path|dir|name|ref|url|uri|endpoint|host|port|id|arn|env|var|variable|command|cmd|length|len|size|min|max
      |count|limit|policy|pattern|regex|field|param|parameter|attribute|column|header|prefix|label|prompt|hint|message
      |text|title|description|placeholder|error|type|kind|format|encoding|encoder|algorithm|method|mode|class|provider
      |source|store|backend|manager|engine|version|namespace|scope|issuer|audience|template|enabled|disabled|required
      |optional|external|authentication|ttl|timeout|expiry|expires|expiration|lifetime|age|second|minute|hour|day|in|at
      |round|strength|reset|user|username|region|location|driver|environment|target|serializer|validator)s?""",
    re.VERBOSE,
)
LOOKUP_KEY_OF = re.compile(r"cache|primary|foreign|sort|partition|pub|public|publishable|hash|range|routing|restore|s")


class Secrecy(IntEnum):
    NONE = 0
    POSSIBLE = 1  # only a value that looks random is one: `key`, `stripe.key`
    LIKELY = 2  # in settings any value is one, and in code a long or random one: `token`, `password_prod`
    CERTAIN = 3  # people choose these, so any text may be one: `password`, `DB_PASS`, `apiKey`


def syntax_of(name: str) -> Syntax:
    """Tells a file's syntax from its name. A text with no name counts as code."""
    path = TEMPLATE.sub("", name.lower().replace("\\", "/"))
    own = path.rpartition("/")[2]
    if not name or CODE.search(own):
        return "code"
    return "shell" if SHELL.search(own) else "text" if TEXT.search(own) else "settings"


def words_of(key: str) -> list[str]:
    return [word.lower() for word in WORD.findall(key)]


def is_about_a_secret(key: str) -> bool:
    return any(ABOUT.fullmatch(word) or word == "key" for word in words_of(key)[-1:])


def secrecy_of(key: str) -> Secrecy:
    words = words_of(key)
    while words[1:] and words[-1] in QUALIFIERS:
        words.pop()
    if not words or ABOUT.fullmatch(words[-1]) or words[:2] == ["existing", "secret"]:  # Helm's name for a reference
        return Secrecy.NONE
    *_, before, last = "", *words
    if PASSWORD.fullmatch(last) or KEY.fullmatch(last) or KEY.fullmatch(before + last):
        return Secrecy.LIKELY if last == "pass" and before and not _is_a_login(key, before) else Secrecy.CERTAIN
    if TOKEN.fullmatch(last):
        return Secrecy.CERTAIN if last == "token" and before in TOKEN_OF else Secrecy.LIKELY
    pairs = map(str.__add__, words, words[1:])
    if any(map(KEY.fullmatch, pairs)) or any(len(w) > 4 and (PASSWORD.fullmatch(w) or w == "token") for w in words):
        return Secrecy.LIKELY
    if key.isupper() and ("PASS" in key.split("_") or (last == "key" and before)):
        return Secrecy.NONE if LOOKUP_KEY_OF.fullmatch(before) else Secrecy.LIKELY
    return Secrecy.POSSIBLE if last == "key" and not LOOKUP_KEY_OF.fullmatch(before) else Secrecy.NONE


def _is_a_login(key: str, before: str) -> bool:
    """Whether "pass" in that key means a password, and not a compiler's or a renderer's pass."""
    return key.isupper() or bool(re.fullmatch(r"db|\w*(?:sql|mail)|pg|root|admin|user|smtp|ftp|ssh|redis|auth", before))
