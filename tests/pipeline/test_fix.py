"""`fix`, with the real sandbox."""

import asyncio
import json
import random
import subprocess
import sys
import threading

import pytest

from pacenote.agent.stopping import to_the_end
from pacenote.config.schema import PrivacySettings, Settings
from pacenote.pipeline.patches import patch
from pacenote.pipeline.patches.patch import FileChange
from pacenote.pipeline.patches.rules import PatchRules
from pacenote.pipeline.repository import Repository
from pacenote.workspace.disk import Stored
from pacenote.workspace.files import Files
from support import shop
from support.agent import git, write
from support.programs import require
from support.scripted import Call, Plain, ScriptedModel
from support.steps import commit, pacenote, system_of

MEND = "sed -i 's/price + count/price * count/' src/shop/price.py"


@pytest.fixture(autouse=True)
def failing(repo):
    require("bwrap")
    return commit(repo, shop.FILES)


def fix(*arguments, verify=shop.VERIFY):
    return pacenote("fix", "--verify", verify, *arguments)


def records(file):
    return [json.loads(line) for line in file.read_text().splitlines()]


def test_the_agent_has_only_file_tools_writes_only_source_and_hears_why_the_command_still_fails(repo, model, tmp_path):
    refused = [
        shop.edit("6", "5", "tests/test_price.py"),
        *(
            Call("write_file", path=name, content="x = 1")
            for name in ("other.py", "src/conftest.py", "src/../setup.py")
        ),
        Call("run", command="true"),
    ]
    model.says(*refused, shop.edit(new="price - count"), "Done.", shop.edit("price - count"), "It multiplies now.")
    ran = fix("--out", tmp_path / "out")
    tools = [tool["function"]["name"] for tool in model.asked[0].body["tools"]]
    assert (ran.code, tools) == (0, ["read_file", "edit_file", "write_file", "list_files", "search", "find_symbol"])
    told = [message["content"] for message in model.asked[-1].body["messages"]]
    assert "<untrusted>" in told[1] and "5 != 6" in told[1] and "Run the project's build" not in told[0]
    assert any("still fails" in text and "-1 != 6" in text for text in told)
    steps = [each["ok"] for each in records(tmp_path / "out/trajectory.jsonl") if each["type"] == "observed"]
    assert steps == [False] * 5 + [True] * 2 and git(repo, "status", "--short", "--ignored") == ""
    assert ran.raw == (tmp_path / "out/change.patch").read_bytes()
    git(repo, "apply", tmp_path / "out/change.patch")
    assert (repo / "src/shop/price.py").read_bytes() == shop.MENDED.encode()


def test_a_failure_leaves_the_trajectory_and_no_patch_not_even_an_older_one(model, tmp_path):
    out = tmp_path / "out"
    write(out, {"change.patch": "old"})
    model.says(shop.edit(new="price - count"), "Done.")
    ran = fix("--out", out)
    assert (ran.code, ran.out) == (1, "") and "still fails (exit 1)" in ran.err and "  | FAILED (failures=2)" in ran.err
    assert sorted(path.name for path in out.iterdir()) == ["rejected.patch", "result.json", "trajectory.jsonl"]
    model.says(Plain(401))
    ran = fix("--json")
    assert (ran.code, ran.json["outcome"]) == (1, "error") and "refused the API key" in ran.json["reason"]
    assert "5 != 6" in pacenote("runs", "show", ran.json["trajectory"]).out


def test_the_budget_spans_all_attempts(model, settings_file):
    settings_file.write_text(model.chat_settings(more="[pipeline]\nmax_tokens = 2500"))
    usage = {"choices": [], "usage": {"prompt_tokens": 900, "completion_tokens": 100}}
    model.says([shop.edit(new="price - count"), usage], ["Done.", usage], [Call("list_files"), usage])
    ran = fix("--json")
    assert (ran.code, ran.json["tokens"]) == (3, 3000) and "pipeline.max_tokens" in ran.json["reason"]


@pytest.mark.parametrize(
    ("agent", "words"),
    [
        ("sed -i 's/, 6/, 5/' tests/test_price.py", "tests/test_price.py is a test"),
        (f"{MEND}; rm tests/test_price.py", "tests/test_price.py is a test"),
        (f"{MEND}; echo x > README.md", "README.md is outside the source paths"),
        (f"{MEND}; mkdir src/.github; echo x > src/.github/a.py", "is protected"),
        (f"{MEND}; chmod +x src/shop/price.py", "executable"),
        (f"{MEND}; ln -sf /etc/hostname src/shop/__init__.py", "Cannot read src/shop/__init__.py"),
        (f'{MEND}; echo "# $AGENT_KEY" >> src/shop/price.py', "new key or token"),
        ("printf 'import sys\\nsys.exit(0)' > src/shop/__init__.py", "can skip or end tests"),
        ("echo 'import unittest; raise unittest.SkipTest' > src/shop/__init__.py", "can skip or end tests"),
        ("echo 'import os; getattr(os, \"_exit\")(0)' > src/shop/__init__.py", "ran 2 tests before, and only 0 now"),
        (f'{MEND}; echo \'open("tests/test_price.py", "a").write("#")\' > src/shop/__init__.py', "was written while"),
        (
            f"{MEND}; git -c user.name=a -c user.email=a@a commit -qam x; git checkout -q HEAD~ .; exit 9",
            "No file changed",
        ),
    ],
)
def test_an_external_agent_faces_the_same_check(model, monkeypatch, tmp_path, agent, words):
    monkeypatch.setenv("AGENT_KEY", "its-own-secret")
    ran = fix("--json", "--agent", agent, "--out", tmp_path / "out")
    assert (ran.code, ran.json["patch"], model.asked) == (1, "", []) and words in ran.json["reason"]
    assert not any(b"its-own-secret" in path.read_bytes() for path in (tmp_path / "out").iterdir())


def test_an_external_agent_gets_the_task_and_its_key_but_not_githubs(repo, monkeypatch):
    monkeypatch.setenv("AGENT_KEY", "its-own-secret")
    monkeypatch.setenv("GITHUB_TOKEN", "a-token")
    ran = fix(
        "--json", "--apply", "--agent", f'grep -q "5 != 6" && [ "$AGENT_KEY" -a ! "$GITHUB_TOKEN" ] && {MEND} >a.lock'
    )
    assert (ran.code, ran.json["usd"]) == (0, None) and (
        repo / "src/shop/price.py"
    ).read_bytes() == shop.MENDED.encode()


def test_the_command_has_no_key_no_network_and_no_excluded_file(repo, model, monkeypatch):
    for name in ("GITHUB_TOKEN", "OPENAI_API_KEY", "ODD_NAME"):
        monkeypatch.setenv(name, "s3cret-value")
    write(
        repo, {".env": "s3cret", "node_modules/a/.npmrc": "s3cret", "node_modules/a/index.js": "", ".git/x": "s3cret"}
    )
    checks = [
        "! env | grep -q s3c[r]et",
        "! grep -rqs s3c[r]et . /proc/*/environ",
        f"! (: > /dev/tcp/127.0.0.1/{model.server_port})",
        "test -f node_modules/a/index.js",
        "! touch node_modules/a/new",
        "mkdir node_modules/.vite-temp",
        "touch made",
    ]
    assert fix("--json", verify=" && ".join(checks)).json["outcome"] == "needless" and not (repo / "made").exists()


def test_an_editable_install_in_the_projects_environment_finds_the_copy(repo, model):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", repo / ".venv"], check=True)
    (next(repo.glob(".venv/lib/*/site-packages")) / "shop.pth").write_text(f"{repo / 'src'}\n")
    model.says(shop.edit(), "Done.")
    assert fix(verify=".venv/bin/python -m unittest discover tests").code == 0


def test_with_no_src_folder_any_source_file_will_do_but_not_the_script_that_checks(repo, model):
    commit(repo, dict.fromkeys(shop.FILES) | {"calc.py": "n = 1\n", "probe.py": "import calc\nassert calc.n == 2\n"})
    model.says(
        shop.edit("2", "1", "probe.py"),
        Call("write_file", path="Makefile", content="a:"),
        shop.edit("1", "2", "calc.py"),
        "Done.",
    )
    ran = fix(verify="cd . && python3 -W error ./probe.py")
    assert ran.code == 0 and ran.out.count("diff --git") == 1 and "+n = 2" in ran.out
    model.says(shop.edit("1", "2", "calc.py"), "Done.")
    assert "No file changed" in fix("--source", "lib/", verify="python3 probe.py").err


MAKEFILE = """PYTHON ?= python3
.PHONY: check
check: lint
\t@$(PYTHON) \\
\t  tools/probe.py

lint: ; $(MAKE) style
style:
\t-./style.py && make lint
serve:
\t$(PYTHON) app.py
"""
PACKAGE = {"scripts": {"pretest": "node a.js", "test": "npm run b", "b": "node b.js && npm test", "start": "node c.js"}}


@pytest.mark.parametrize(
    ("command", "names"),
    [
        ("make", {"probe.py", "style.py"}),
        ("make -j 2 lint", {"style.py"}),
        ("npm test", {"a.js", "b.js"}),
        ("yarn start", {"c.js"}),
        ("make other && npm ci", set()),
    ],
)
def test_what_make_or_npm_runs_is_part_of_the_check(command, names, repo):
    write(repo, {"Makefile": MAKEFILE, "package.json": json.dumps(PACKAGE)})
    rules = PatchRules(Files(repo, lambda _: PrivacySettings()), Settings(), [], command)
    assert set(filter(rules.why_not_source, ["probe.py", "style.py", "app.py", "a.js", "b.js", "c.js"])) == names


def test_with_no_sandbox_or_no_such_program_no_model_is_asked(model, monkeypatch):
    for command in ("no-such-program", "python3 -m no_such_runner"):
        assert "cannot start in the sandbox" in fix(verify=command).err
    monkeypatch.setattr("pacenote.pipeline.patches.snapshot.why_missing", lambda: "There is no sandbox.")
    ran = fix()
    assert (ran.code, model.asked) == (2, []) and "There is no sandbox." in ran.err


def test_a_log_is_fetched_without_the_token_following_and_guidance_is_the_default_branchs(repo, model, github, event):
    commit(repo, {"AGENTS.md": "From main."})
    git(repo, "push", "--quiet", "origin", "main")
    head = commit(repo, {"AGENTS.md": "From the branch."})
    run = {"id": 7, "head_sha": head, "head_branch": "work", "head_repository": {"full_name": "shop/cart"}}
    event(workflow_run=run)
    lines = ["\x1b[31mIt broke\x1b[0m", "##[error]Exit 1", "Cleaning up"]
    log = "\ufeff" + "".join(f"2026-01-01T00:00:00.1Z {line}\r\n" for line in lines)
    github.jobs[7] = [
        {"id": 1, "name": "lint", "conclusion": "success"},
        {"id": 2, "name": "test", "conclusion": "failure"},
    ]
    with ScriptedModel() as store:

        class Storage(store.RequestHandlerClass):
            def do_GET(self):
                self.send_plain(Plain(400 if self.headers["Authorization"] else 200, log))

        store.RequestHandlerClass, github.logs[2] = Storage, f"{store.url}/log"
        model.says("I cannot.")
        fix("--run", 7)
        assert "The job test:\nIt broke\n##[error]Exit 1\n</untrusted>" in model.prompt
        assert "From main." in system_of(model.asked[0]) and "From the branch." not in system_of(model.asked[0])
    assert pacenote("fix", "--verify", "true", "--log", "-", given=log).code == 3
    event(workflow_run=run | {"head_branch": "ai-fix/12345678"})
    assert "a branch that Pacenote made" in fix().err and len(model.asked) == 1


@pytest.mark.parametrize("seed", range(3))
def test_a_patch_carries_any_change_byte_for_byte(repo, seed):
    def content():
        pieces = ["a", "é", "\n", "\r\n", "\r", "\ufeff", " ", "--- a/x\n", "diff --git a/x b/x\n", "\\"]
        return (
            Stored("".join(rng.choices(pieces, k=rng.randint(0, 12))).encode(), 0o644) if rng.random() < 0.8 else None
        )

    rng, names = random.Random(seed), ["a b.py", 'd/é "q".py', "d/t\tab", "-x", "e/n\nl", *map(str, range(15))]
    changes = [
        each for each in (FileChange(name, content(), content()) for name in sorted(names)) if each.before != each.after
    ]
    start = commit(repo, {each.name: each.before.content for each in changes if each.before})
    assert patch.applied(Repository(repo), start, patch.written(changes, repo)) == changes


def test_a_source_folder_with_a_tests_name_can_be_declared_one(repo, settings_file, model):
    commit(repo, {"src/spec/a.py": "n = 1\n"})
    settings_file.write_text(model.chat_settings(more='[pipeline]\ntest_paths = ["!src/spec/"]'))
    assert fix("--agent", "echo n = 2 > src/spec/a.py", verify="grep -q 2 src/spec/a.py").code == 0


def test_a_patch_from_a_subproject_with_converted_line_breaks_applies_to_the_commit(repo, monkeypatch, tmp_path):
    start = commit(repo, {".gitattributes": "*.js text eol=crlf\n", "svc/.pacenote.toml": "", "svc/a.js": "a\r\nb\r\n"})
    write(repo, {"svc/uncommitted.txt": ""})
    monkeypatch.chdir(repo / "svc")
    ran = fix("--agent", "sed -i s/b/c/ a.js", "--out", tmp_path / "out", "--apply", verify="grep -q c a.js")
    (change,) = patch.applied(Repository(repo), start, ran.raw)
    assert (change.name, change.after.content, (repo / "svc/a.js").read_bytes()) == (
        "svc/a.js",
        b"a\nc\n",
        b"a\r\nc\r\n",
    )
    assert "changes that are not committed" in ran.err


def test_a_file_in_another_encoding_is_never_changed_and_is_no_obstacle(repo, model, monkeypatch):
    old = {"src/shop/latin.py": "n = 'é'\n".encode("latin-1"), "AGENTS.md": "Be brief.".encode("utf-16")}
    commit(repo, old)
    monkeypatch.chdir(repo / "src")
    rewrite = Call("write_file", path="src/shop/latin.py", content="m = 1")
    model.says(shop.edit("n", "m", "src/shop/latin.py"), rewrite, shop.edit(), "Done.")
    ran = fix("--apply")
    assert ran.code == 0 and "AGENTS.md is not UTF-8" in ran.err and f"from the project's root, {repo}" in ran.err
    ran = fix("--apply", "--agent", "echo m = 1 > src/shop/latin.py", verify="grep -q m src/shop/latin.py")
    assert ran.code == 1 and {name: (repo / name).read_bytes() for name in old} == old


def test_a_result_of_the_users_own_is_not_overwritten(repo):
    write(repo, {"result.json": "{}"})
    assert fix("--out", ".").code == 2 and (repo / "result.json").read_text() == "{}"


async def test_a_stop_waits_for_the_thread_that_is_copying():
    def copy():
        begun.set()
        release.wait()
        ended.append(True)

    begun, release, ended = threading.Event(), threading.Event(), []
    task = asyncio.create_task(to_the_end(asyncio.to_thread(copy)))
    await asyncio.to_thread(begun.wait)
    task.cancel()
    asyncio.get_running_loop().call_later(0.05, release.set)
    await asyncio.wait([task])
    assert task.cancelled() and ended
