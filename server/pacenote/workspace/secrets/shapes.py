"""Secrets that their shape gives away, in any kind of text."""

import re
from collections.abc import Iterator

Span = tuple[int, int]

# Short tails, so that a key is caught while it is still being typed.
TOKEN = re.compile(
    r"""(?<![\w-])(?=[A-Za-z][A-Za-z0-9]{1,11}[-_.~]|A[KSIB]|eyJ|dapi|LTAI)(?:
        (?:AKIA|ASIA)[0-9A-Z]{4,} | gh[pousr]_[A-Za-z0-9]{6,} | github_pat_\w{6,} | glpat-[\w.-]{6,}
      | xox[abeprs]-[\w-]{6,} | xapp-\d[\w-]{6,} | sk-(?:ant|proj|or|svcacct|admin)-[\w-]{4,} | sk-[A-Za-z0-9]{16,}
      | [sr]k_(?:live|test|prod)_\w{4,} | whsec_\w{6,} | AIza[\w-]{6,} | ya29\.[\w.-]{6,} | GOCSPX-[\w-]{6,}
      | (?:hf|npm|gsk|ntn|pnu|rubygems|sntryu|lin_api|shp(?:at|ca|pa|ss))_[A-Za-z0-9]{20,}
      | (?:pplx|xai|pul|xkeysib|PMAK|HRKU|sq0atp|gl(?:dt|rt|oas|ptt|cbt|agent))-(?=[a-z_-]*[A-Z0-9])[\w-]{20,}
      | (?:glc|glsa|sntrys|ops)_(?=[a-z]*[A-Z0-9])[\w+/=]{32,} | pscale_(?:pw|tkn|oauth)_[\w.=-]{6,}
      | (?:hv[sb]\.|dp\.[ps]t\.|sha256~)[\w.-]{30,} | dapi[0-9a-f]{32} | (?:AKCp|ABSK|LTAI)[A-Za-z0-9+/]{16,}
      | pypi-AgE[\w-]{6,} | SG\.[\w-]{16,}\.[\w-]* | do[opr]_v1_\w{6,} | AGE-SECRET-KEY-\w+ | eyJ[\w-]{8,}\.eyJ[\w.-]*
    )""",
    re.VERBOSE,
)
# The password runs to the last @, since people escape neither that nor a slash. A port and a path are no password.
IN_ADDRESS = re.compile(
    r"""://[^\s:/"']{0,200}:(?!\$[{(A-Z]|\$[a-z_]+[@/]|[{<]|%[sd(]|\#\{)
        ([^\s/"'`]{1,200}|(?!\d*/|\d+[?\#])[^\s"'`@]{1,200})@""",
    re.VERBOSE,
)
AS_USER = re.compile(r"://([0-9a-f]{32,64})@")
IN_DRIVER_ADDRESS = re.compile(r":(?![$%{])([^\s:/\"'`]{1,200})@(?:tcp|unix)\(|:(?:thin|oci):\w+/([^\s@\"']{1,200})@")
IN_HOOK = re.compile(r"(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/([\w/-]+)")
IN_HEADER = re.compile(r"B(?:earer|asic) ((?=[a-zA-Z]{0,80}[\d=])[\w.+/=~-]{12,})")
IN_COMMAND = re.compile(
    r"curl [^\n]{0,200}?(?:-u|--user) [\"']?[\w.@-]+:(?![${])([^\s\"']+)|mysql\w* [^\n]{0,200}?(?<= )-p(?![$\"'])(\S+)"
    r"|(?:redis-cli [^\n]{0,200}?(?<= )-a|sshpass -p) [\"']?(?![${])([^\s\"']+)"
)
IN_SQL = re.compile(r"(?:IDENTIFIED (?:WITH \w+ )?BY|user \S+ identified by) '(?![$%{:?])([^'\n]+)")
KEY_BLOCK = re.compile(r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----((?:(?!-----END).){0,8000})", re.DOTALL)
KEY_MATERIAL = re.compile(r"[A-Za-z0-9+/]{16,}={0,2}|^[ \t]*[A-Za-z0-9+/]+={1,2}$", re.MULTILINE)
# A key block's body, for when the window starts below its BEGIN line.
BASE64_LINE = re.compile(
    r"""^[ \t"'+]{0,40}((?=\S{0,70}[A-Z])(?=\S{0,70}[g-z])[A-Za-z0-9+/]{60,76}=*)(?![\w(])""", re.M
)


def by_shape(text: str) -> Iterator[Span]:
    for pattern in (TOKEN, IN_ADDRESS, AS_USER, IN_DRIVER_ADDRESS, IN_HOOK, IN_HEADER, IN_COMMAND, IN_SQL, BASE64_LINE):
        yield from (found.span(found.lastindex or 0) for found in pattern.finditer(text))
    for block in KEY_BLOCK.finditer(text):
        yield from (found.span() for found in KEY_MATERIAL.finditer(text, *block.span(1)))
