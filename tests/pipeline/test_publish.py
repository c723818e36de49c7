import json

import pytest

from support import shop
from support.agent import git, write
from support.github import NAME, refusal
from support.programs import require
from support.steps import commit, pacenote

# As version 1 wrote it.
RESULT = {
    **{"version": 1, "kind": "fix", "commit": "", "outcome": "accepted", "reason": "It passes.", "command": "pytest"},
    **{"summary": "", "attempts": 1, "mutants": None, "killed_before": None, "killed_after": None, "trajectory": ""},
    **{
        "notices": [],
        "model": "m",
        "prompt_tokens": 9,
        "answer_tokens": 1,
        "usd": 0.25,
        "estimated": False,
        "tokens": 10,
    },
}


@pytest.fixture
def failed(repo, github, event):
    """The run of a commit on the branch `work`."""
    git(repo, "switch", "--quiet", "--create", "work")
    sha = commit(repo, shop.FILES)
    git(repo, "push", "--quiet", "--all")
    run = {"id": 7, "head_sha": sha, "head_branch": "work", "head_repository": {"full_name": NAME}}
    event(workflow_run=run)
    return run


@pytest.fixture
def saved(repo, failed, tmp_path):
    def save(files, folder="out", **fields):
        commit(repo, files)
        git(repo, "diff", "--binary", f"--output={tmp_path / 'patch'}", failed["head_sha"], "HEAD")
        git(repo, "reset", "--quiet", "--hard", failed["head_sha"])
        result = json.dumps(RESULT | {"commit": failed["head_sha"]} | fields)
        write(tmp_path / folder, {"change.patch": (tmp_path / "patch").read_bytes(), "result.json": result})
        return tmp_path / folder

    return save


def test_from_a_failed_run_to_one_draft_pull_request(repo, model, github, failed, tmp_path):
    require("bwrap")
    model.says(shop.edit(), "Fixes #3, @octocat. ![a](https://a.test/b.png)")
    assert pacenote("fix", "--verify", shop.VERIFY, "--out", tmp_path / "out").code == 0
    git(repo, "switch", "--quiet", "main")
    outcomes = [pacenote("publish", tmp_path / "out", "--only", "fix", "--json").json["outcome"] for _ in range(2)]
    (pull,), branch = github.pulls, f"ai-fix/{failed['head_sha'][:8]}"
    assert (outcomes, pull["draft"], pull["head"]["ref"], pull["base"]["ref"]) == (
        ["opened", "exists"],
        True,
        branch,
        "work",
    )
    assert github.git("show", f"{branch}:src/shop/price.py") + "\n" == shop.MENDED and len(github.writes) == 5
    assert github.git("rev-parse", f"{branch}^") == failed["head_sha"] and git(repo, "status", "--short") == ""
    assert "Fixes" in pull["body"] and not any(live in pull["body"] for live in ("#3", "@octocat", "![", "https://"))
    pull["state"] = "closed"
    assert pacenote("publish", tmp_path / "out", "--json").json["outcome"] == "exists"


@pytest.mark.parametrize(
    ("files", "fields", "words"),
    [
        ({"tests/test_price.py": None}, {}, "is a test"),
        ({"tests/test_price.py": None, "src/kept.py": shop.TEST}, {}, "is a test"),
        ({".github/workflows/a.yml": "on: push"}, {}, "is protected"),
        ({"setup.py": "x = 1"}, {}, "decides what is built"),
        ({"src/a.py": b"\0\1"}, {}, "not UTF-8 text"),
        ({"src/.env": "A=1"}, {}, "is excluded"),
        ({"src/a.py": "x = 1\n" * 2001}, {}, "the limit is 2,000"),
        ({"src/a.py": "x = 1"}, {"commit": "0" * 40}, "not fix at 00000000"),
        ({"tests/test_new.py": "x = 1"}, {"kind": "tests"}, "not tests at"),
    ],
)
def test_a_forged_result_is_checked_again(saved, github, files, fields, words):
    ran = pacenote("publish", saved(files, **fields), "--only", "fix")
    assert (ran.code, github.writes) == (1, []) and words in ran.out


def test_links_paths_that_escape_and_damaged_files_are_refused(repo, saved, github):
    (repo / "src/link.py").symlink_to("/etc/hostname")
    out = saved({})
    assert "is a link" in pacenote("publish", out).out
    for name in ("../escape.py", ".git/hooks/pre-commit"):
        (out / "change.patch").write_text(f"--- /dev/null\n+++ b/{name}\n@@ -0,0 +1 @@\n+x\n")
        assert "does not apply" in pacenote("publish", out).out
    for content, words in (("[", "is damaged"), ('{"version": 2}', "needs a later Pacenote")):
        (out / "result.json").write_text(content)
        assert words in pacenote("publish", out).err
    assert not github.writes and pacenote("publish", out / "none").code == 2


@pytest.mark.parametrize(
    "change",
    [
        {"head_branch": "ai-fix/12345678"},
        {"head_branch": "ai-tests/12345678"},
        {"head_repository": {"full_name": "fork/cart"}},
        {"head_repository": None},
    ],
)
def test_never_in_reaction_to_its_own_branch_or_a_fork(saved, github, event, failed, change):
    event(workflow_run=failed | change)
    ran = pacenote("publish", saved({"src/a.py": "x = 1"}), "--json")
    assert (ran.code, ran.json["outcome"], github.requests) == (0, "skipped", [])


def test_a_second_try_finishes_the_first_but_takes_over_no_other_branch(saved, github):
    github.refusals["POST", "pulls"].append(refusal(403, "GitHub Actions is not permitted to create pull requests"))
    out = saved({"src/a.py": "x = 1", "src/shop/__init__.py": None})
    assert "not permitted to create" in pacenote("publish", out).err
    assert "holds something else" in pacenote("publish", saved({"src/b.py": "y = 1"}, "other")).out
    assert pacenote("publish", out).code == 0 and github.writes.count("POST /git/commits") == len(github.pulls) == 1
    assert (
        github.git("diff", "--name-status", "work", github.pulls[0]["head"]["ref"])
        == "A\tsrc/a.py\nD\tsrc/shop/__init__.py"
    )


def test_several_files_of_tests_go_into_one_pull_request_and_nothing_else_does(saved, github, event):
    event(pull_request=github.open_pull("work"))
    for files in ({"tests/test_price.py": "x = 1"}, {"src/a.py": "x = 1"}, {"tests/conftest.py": "x = 1"}):
        assert "not a new file of tests" in pacenote("publish", saved(files, kind="tests")).out
    folders = [
        saved({f"tests/test_{name}.py": "x = 1"}, name, kind="tests", notices=["Bugs included."]) for name in "ab"
    ]
    folders.append(saved({"tests/test_c.py": "x = 1"}, "c", kind="tests", outcome="rejected"))
    assert pacenote("publish", folders[2], "--json").json["outcome"] == "skipped"
    assert pacenote("publish", *folders, "--only", "tests").code == 0
    pull = github.pulls[1]
    assert github.git("diff", "--name-only", "work", pull["head"]["ref"]) == "tests/test_a.py\ntests/test_b.py"
    assert (
        pull["head"]["ref"].startswith("ai-tests/") and "$0.5000" in pull["body"] and "Bugs included." in pull["body"]
    )


def test_two_patches_of_one_file_and_a_branch_that_is_gone_make_nothing(saved, github, event, failed):
    folders = [saved({"tests/test_a.py": f"x = {n}"}, str(n), kind="tests") for n in (1, 2)]
    assert "write the same file" in pacenote("publish", *folders).out
    event(workflow_run=failed | {"head_branch": "merged#1"})
    assert "no branch merged#1" in pacenote("publish", folders[0]).out and not github.writes
