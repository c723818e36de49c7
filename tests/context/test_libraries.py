"""The signature of the call at the cursor, from the project or from a library that is installed for it."""

import json
import os
import sys

import pytest

from pacenote.context.calls import callee_at
from pacenote.context.languages import identify

SITE = ".venv/lib/python3.12/site-packages"
VENV = {".venv/pyvenv.cfg": f"home = {sys.base_prefix}\n"}
FETCH = VENV | {
    f"{SITE}/fetch/__init__.py": "from ._transports import *\nfrom ._client import Client as Client\nfrom . import util\n",
    f"{SITE}/fetch/_transports/__init__.py": "from .mock import *\n",
    f"{SITE}/fetch/_transports/mock.py": "class Mock:\n    def __init__(self, handler):\n        hidden_body()\n",
    f"{SITE}/fetch/_base.py": "class Base:\n    def __init__(self, timeout, retries=3): ...\n",
    f"{SITE}/fetch/_client.py": "from ._base import Base\nclass Client(Base):\n    def get(self, url, params=None): ...\n",
    f"{SITE}/fetch/util.py": "def quote(text, safe): ...\n",
}
NODE = "node_modules"


@pytest.fixture
def prompt(model, typist):
    async def asking(files, name, text):
        await (await typist.write(files).open(name, text).indexed()).ask()
        return model.prompt

    return asking


@pytest.mark.parametrize(
    ("name", "before", "callee"),
    [
        ("a.py", "x = client.get(url, [1, (2, ", "client.get"),
        ("a.py", "send(\n    make(1),\n    'a (b', ", "send"),
        ("a.py", '    text.\n    """\n    send(', "send"),
        ("a.py", "send(1)  # see other(", ""),
        ("a.py", "def send(to, ", ""),
        ("a.js", "if (", ""),
        ("a.ts", "const a = useState<string[]>(", "useState"),
        ("a.tsx", "return (\n  <Avatar onClick={() => go()} ", "Avatar"),
        ("a.tsx", "<Avatar size={pick(", "pick"),
        ("a.tsx", "<Avatar /> ", ""),
        ("a.ts", "let a: Map<Key ", ""),
    ],
)
def test_the_callee_is_the_innermost_open_one(name, before, callee):
    assert callee_at(before, identify(name)) == callee


@pytest.mark.parametrize(
    ("text", "signature"),
    [
        ("import fetch\nfetch.Mock(‸)", "class Mock:\n    def __init__(self, handler):"),
        ("from fetch import Client as C\nC(‸)", "class Client(Base):\n    def __init__(self, timeout, retries=3):"),
        ("import fetch\nweb = fetch.Client()\nweb.get(‸)", "class Client(Base):\n    def get(self, url, params=None):"),
        ("import fetch\nfetch.util.quote(1, ‸)", "def quote(text, safe):"),
        ("import fetch\nweb = fetch.Client()\nweb.‸", "def get(self, url, params=None):"),
        ("import os\nos.path.relpath(‸)", "def relpath(path, start=None):"),
    ],
)
async def test_python_follows_re_exports_bases_and_the_standard_library(text, signature, prompt, typist):
    found = await prompt(FETCH, "src/a.py", text)
    assert signature in found
    assert "hidden_body" not in found and str(typist.root) not in found and "site-packages" not in found


async def test_stubs_are_preferred_and_nothing_is_run(prompt, typist):
    files = VENV | {
        f"{SITE}/fast/__init__.py": f"open({str(typist.root / 'ran')!r}, 'w')\ndef go(*args): ...",
        f"{SITE}/fast-stubs/__init__.pyi": b"\xef\xbb\xbfdef go(speed: int) -> None: ...\r\n",
    }
    assert "def go(speed: int) -> None:" in await prompt(files, "a.py", "import fast\nfast.go(‸")
    assert not (typist.root / "ran").exists()


async def test_a_long_signature_keeps_every_parameters_name(prompt):
    parameters = "".join(f'    p{n}: Annotated[int, Doc("""{"word " * 99}""")] = 1,\n' for n in range(9))
    files = VENV | {f"{SITE}/api.py": f"def route(\n{parameters}) -> Route: ..."}
    expected = "def route(p0, p1, p2, p3, p4, p5, p6, p7, p8) -> Route:"
    assert expected in await prompt(files, "a.py", "from api import route\nroute(‸")


@pytest.mark.parametrize(
    ("files", "text"),
    [
        ({"p/package.json": '{"types": "lib/main.d.ts"}', "p/lib/main.d.ts": "export * from './pay.js';", "p/lib/pay.d.ts": "export declare function pay(sum: number): void;"}, "import { pay } from 'p';\npay(‸)"),
        ({"p/index.js": "function pay(s) {}", "@types/p/index.d.ts": "declare function pay(sum: number): void;\nexport = pay;"}, "import settle from 'p';\nsettle(‸)"),
        ({"@s/p/package.json": json.dumps({"exports": {"./*": {"import": "./dist/*.mjs"}}}), "@s/p/dist/till.d.mts": "declare function pay(sum: number): void;\nexport { pay as give };"}, "import { give } from '@s/p/till';\ngive(‸)"),
        ({"p/index.d.ts": "export = P;\ndeclare namespace P {\n  function pay(sum: number): void;\n}"}, "import P from 'p';\nP.pay(‸)"),
        ({"p/index.d.ts": "interface Till {\n  pay(sum: number): void;\n}\ndeclare const till: Till;\nexport default till;"}, "import p from 'p';\np.pay(‸)"),
        ({"@types/node/fs.d.ts": "declare module 'fs' {\n  export function pay(sum: number): void;\n}"}, "import * as fs from 'node:fs';\nfs.pay(‸)"),
    ],
)  # fmt: skip
async def test_javascript_finds_a_packages_declarations(files, text, prompt):
    assert "pay(sum: number)" in await prompt({f"{NODE}/{name}": own for name, own in files.items()}, "src/a.ts", text)


@pytest.mark.parametrize(
    ("call", "signature"),
    [
        ("till.Open(", "func Open(name string) *Till"),
        ("t := till.Open(n)\n\tt.Pay(", "func (t *Till) Pay(sum int)"),
        ("strings.Cut(", "func Cut(s, sep string)"),
    ],
)
async def test_go_reads_the_module_cache_at_the_required_version(call, signature, prompt, monkeypatch, typist):
    monkeypatch.setenv("GOMODCACHE", str(typist.root.parent / "modules"))
    monkeypatch.setenv("GOROOT", str(typist.root.parent / "go"))
    home = "../modules/example.com/!shop/till/v2@v2.1"
    files = {
        "go.mod": "module example.com/app\n\nrequire (\n\texample.com/Shop/till/v2 v2.1.0\n)\n",
        f"{home}.0/open.go": "package till\nfunc Open(name string) *Till {}",
        f"{home}.0/till.go": "package till\ntype Till struct{}\nfunc (t *Till) Pay(sum int) {}",
        f"{home}.1/open.go": "package till\nfunc Open(newer bool) *Till {}",
        "../go/src/strings/strings.go": "package strings\nfunc Cut(s, sep string) {}",
    }
    text = f'package a\nimport (\n\t"strings"\n\t"example.com/Shop/till/v2"\n)\nfunc f() {{\n\t{call}‸)\n}}\n'
    assert signature in await prompt(files, "a.go", text)


UI = {
    "lib/utils.ts": "export function formatDate(when: Date, style: Style) {}",
    "parts/avatar.tsx": "interface AvatarProps {\n  user: User;\n}\nexport function UserAvatar(props: AvatarProps) {}",
    "old/avatar.tsx": "export function Badge(decoy) {}",
    "older/avatar.tsx": "export function Badge(decoy) {}",
    "parts/badge.tsx": "export function Badge(count: number) {}",
    "tsconfig.json": '{"references": [{"path": "./tsconfig.app.json"}]}',
    "tsconfig.app.json": '\ufeff{\r\n// aliases\r\n"compilerOptions": {"paths": {"#ui/*": ["./parts/*"],},},}',
}


@pytest.mark.parametrize(
    ("text", "last"),
    [
        ("const day = formatDate(‸)", "export function formatDate(when: Date, style: Style)"),
        ("const a = <UserAvatar ‸", "export function UserAvatar(props: AvatarProps)\ninterface AvatarProps\n    user: User"),
        ("import { Badge } from '#ui/badge';\nBadge(‸)", "export function Badge(count: number)"),
    ],
)  # fmt: skip
async def test_the_projects_own_callee_stands_nearest_to_the_cursor(text, last, prompt):
    assert f"{last}\n<|file_sep|>app/page.tsx" in await prompt(UI, "app/page.tsx", text)


async def test_a_function_far_below_in_the_same_file_is_shown_masked(prompt):
    below = "\n" + "x = 1\n" * 500 + 'def connect(\n    host,\n    password="s3cr3t-Hunter2-value",\n):\n    body()\n'
    found = await prompt({}, "a.py", f"connect(‸){below}")
    assert "def connect(\n    host," in found and "Hunter2" not in found and "body()" not in found


async def test_a_call_typed_after_the_anchor_moves_only_the_prompts_end(prompt, model, typist):
    first = await prompt(FETCH, "a.py", "‸")
    await typist.type("import fetch\nfetch.Mock(").ask()
    with_call = model.prompt
    assert "def __init__(self, handler):" in with_call
    await typist.type("lambda r").ask()
    assert model.prompt.startswith(with_call) and "handler" not in first


async def test_a_new_files_prompt_follows_its_imports(prompt, model, typist):
    await prompt({"far/away.py": "def pay(sum): ..."}, "a.py", "‸")
    await typist.type("from far.away import pay\n\nx = ").ask()
    assert "def pay(sum)" in model.prompt


async def test_members_are_ranked_by_their_use_after_that_name(prompt, settings_file, model):
    settings_file.write_text(model.settings(completion="prompt_tokens = 256"))
    methods = "".join(f"    def {name}(self, url, params, headers, cookies): ...\n" for name in "abcdefghijkl")
    files = {
        "lib/web.py": f"class Client:\n{methods}    def post(self, url, data): ...\n",
        "b.py": "client.post(1)\n" * 3,
    }
    filler = "import lib.web\n" + "value = 1\n" * 200
    assert "def post(" in await prompt(files, "a.py", f"{filler}client = lib.web.Client()\nclient.‸")


async def test_secrets_are_masked_and_exclusions_hold_at_once(prompt, model, typist):
    files = VENV | {f"{SITE}/corp.py": 'def login(user, password="s3cr3t-Hunter2-value"): ...'}
    found = await prompt(files, "a.py", "import corp\ncorp.login(‸")
    assert "def login(user" in found and "Hunter2" not in found
    await typist.write({".pacenoteignore": "corp.py\n"}).type("na").ask()
    assert "def login" not in model.prompt


@pytest.mark.skipif(os.name == "nt", reason="links need a privilege")
@pytest.mark.parametrize("way", ["link", "import", "manifest", "excluded"])
async def test_a_package_cannot_lead_to_the_users_other_files(way, prompt, typist):
    private = "export declare function pay(private_matter: number): void;"
    typist.write({"../other/index.d.ts": private, "closed/index.d.ts": private, ".pacenoteignore": "closed/\n"})
    typist.write({f"{NODE}/q/index.d.ts": ""})
    if way in ("link", "excluded"):
        (typist.root / NODE / "p").symlink_to(typist.root / ("../other" if way == "link" else "closed"))
    elif way == "import":
        typist.write({f"{NODE}/p/index.d.ts": "export * from '../../../other';"})
    else:
        typist.write({f"{NODE}/p/package.json": json.dumps({"types": str(typist.root.parent / "other/index.d.ts")})})
    assert "private_matter" not in await prompt({}, "a.ts", "import { pay } from 'p';\npay(‸)")


@pytest.mark.parametrize(
    "manifest", ["{", "[]", '{"types": 1, "exports": [null]}', '{"types": "a\\u0000b"}', "[" * 9999]
)
async def test_a_faulty_manifest_or_tsconfig_costs_only_the_signature(manifest, prompt, typist):
    files = {f"{NODE}/p/package.json": manifest, "tsconfig.json": manifest}
    assert "pay(" in await prompt(files, "a.ts", "import { pay } from 'p';\npay(‸)")
    assert not typist.session.latest.error
