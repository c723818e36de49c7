"""git in the sandbox reads the repository, but no version of an excluded file."""

import random

import pytest

from pacenote.agent.sandbox import history
from support.agent import YES, commit_all, git, run, write
from support.programs import require

SECRET = "COLOUR=turquoise\n"
# All that git or the folder itself can give, in a form that no masking would know.
EVERYTHING = """for each in $(find . -name .git); do
  git -C $each/.. cat-file --batch-all-objects --batch; git -C $each/.. log -p --all --reflog; grep -rah . $each
done 2> /dev/null | grep -ai turq | rev; true"""


@pytest.fixture(autouse=True)
def sandbox():
    require("bwrap")


async def outputs(agent, *commands):
    return [step.output for step in await agent.tries(*map(run, commands), **YES)]


def commit(folder, files):
    write(folder, files)
    git(folder, "add", "--all", "--force")
    git(folder, "commit", "--quiet", "--allow-empty", "--message", "More")


def deleted(project):
    commit(project, {".env": SECRET})
    (project / ".env").unlink()
    commit(project, {})


def packed(project):
    deleted(project)
    git(project, "gc", "--quiet")


def amended(project):
    commit(project, {"deploy/é.key": SECRET})
    git(project, "reset", "--quiet", "--hard", "HEAD~1")


def staged_once(project):
    write(project, {".env": SECRET})
    git(project, "add", ".env")
    git(project, "rm", "--quiet", "--force", ".env")


def stashed(project):
    write(project, {".env": SECRET})
    git(project, "stash", "--quiet", "--include-untracked")


def merged(project):
    git(project, "checkout", "--quiet", "-b", "side")
    commit(project, {"side": ""})
    git(project, "checkout", "--quiet", "-")
    git(project, "merge", "--quiet", "--no-ff", "--no-commit", "side")
    commit(project, {".env": SECRET})


def moved(project):
    commit(project, {"rates.py": SECRET})
    commit(project, {"rates.py": SECRET + "more\n"})
    (project / "rates.py").unlink()
    commit(project, {"vault/rates.py": SECRET + "more\n", ".pacenoteignore": "vault/"})


def in_a_message(project):
    write(project, {".git/COMMIT_EDITMSG": SECRET, ".git/rebase-apply/0001": SECRET, ".git/lfs/objects/ab": SECRET})


def in_a_submodule(project):
    write(project, {"lib/a": "", "lib/rates": SECRET, ".pacenoteignore": "/lib/rates"})
    commit_all(project / "lib")
    git(project, "submodule", "add", "./lib", "lib")
    git(project, "submodule", "absorbgitdirs")


def in_a_clone(project):
    write(project, {"lib/.env": SECRET})
    commit_all(project / "lib")


@pytest.mark.parametrize(
    "mishap", [deleted, packed, amended, staged_once, stashed, merged, moved, in_a_message, in_a_submodule, in_a_clone]
)
async def test_no_version_of_an_excluded_file_can_be_read(mishap, agent, project):
    write(project, {"a.py": "first\n"})
    commit_all(project)
    commit(project, {"a.py": "turquoise is public\n"})
    mishap(project)
    everything, log = await outputs(agent, EVERYTHING, "git log -p 2> /dev/null")
    assert "cilbup si" in everything and "RUOLOC" not in everything
    assert "-first" in log and log.endswith("[exit 0]")


async def test_a_commit_or_a_rule_in_mid_run_counts_from_the_next_command(agent, project):
    write(project, {"plan": SECRET})
    commit_all(project)
    ruled = lambda _: write(project, {".pacenoteignore": "plan"}) or run(EVERYTHING)  # noqa: E731
    committed = lambda _: commit(project, {"a": "turquoise is public"}) or run(EVERYTHING)  # noqa: E731
    steps = await agent.tries(run(EVERYTHING), ruled, committed, **YES)
    assert ["RUOLOC" in step.output for step in steps] == [True, False, False] and "cilbup" in steps[2].output


async def test_a_clean_pack_is_shared_and_a_huge_repository_shows_its_last_commit(agent, project, monkeypatch):
    write(project, {"large": random.Random(0).randbytes(history.SMALLEST_SHARED_PACK), "d/a": "one\n"})
    commit_all(project)
    git(project, "gc", "--quiet")
    commit(project, {".env": SECRET, "d/a": "two\n"})
    write(project, {"d/a": "three\n"})
    said = await outputs(agent, "git show HEAD~1:d/a", r"grep -c '\.pack ' /proc/mounts", EVERYTHING)
    assert said == ["one\n[exit 0]", "1\n[exit 0]", "[exit 0]"]
    monkeypatch.setattr(history, "MOST_OBJECTS", 1)
    said = await outputs(agent, "git log --format=%s", "git diff | tail -2", EVERYTHING)
    assert said == ["More\n[exit 0]", "-two\n+three\n[exit 0]", "[exit 0]"]


async def test_a_damaged_history_is_hidden_and_the_model_is_told(agent, project):
    write(project, {".env": SECRET})
    commit_all(project)
    tree = git(project, "rev-parse", "HEAD^{tree}").strip()
    (project / ".git/objects" / tree[:2] / tree[2:]).unlink()
    (said,) = await outputs(agent, EVERYTHING)
    assert "RUOLOC" not in said and "could not be checked" in said


async def test_git_reads_the_repository_without_its_secrets(agent, project):
    token = "ghp_" + "a1B2" * 9
    write(project, {".env": SECRET, "a.py": f"print('{token}')\n", "vault/b": "b", ".pacenoteignore": "vault"})
    commit_all(project)
    git(project, "remote", "add", "origin", "https://example.com/hunter2")
    write(project, {"a.py": "print()\n"})
    said = await outputs(
        agent, "git status --short 2>/dev/null", "git diff", "git show HEAD:.env", "git log -p; cat .git/config"
    )
    assert said[0] == " M a.py\n[exit 0]" and "+print()\n[exit 0]" in said[1] and ".env is excluded" in said[2]
    assert not any(secret in agent.sent for secret in (token, "turquoise", "hunter2"))


async def test_git_works_in_a_linked_worktree(agent, project, tmp_path):
    write(project, {"a": "a", ".env": SECRET})
    commit_all(project)
    git(project, "worktree", "add", "--quiet", tmp_path / "linked")
    agent.project = tmp_path / "linked"
    said = await outputs(agent, "git log --format=%s", "git status --short", EVERYTHING)
    assert said == ["Start\n[exit 0]", "[exit 0]", "[exit 0]"]


async def test_outside_the_sandbox_the_diff_of_an_excluded_file_is_masked(agent, project):
    write(project, {"a": "public"})
    commit_all(project)
    deleted(project)
    agent.decision = "yes"
    await agent.tries(run("git log -p --color", outside=True), run("git grep COL HEAD~1", outside=True))
    assert "+public" in agent.sent and "turquoise" not in agent.sent


async def test_a_bare_clone_is_hidden_if_it_holds_an_excluded_file(agent, project):
    write(project, {"a": "public\n"})
    commit_all(project)
    git(project, "clone", "--quiet", "--bare", ".", "clean.git")
    deleted(project)
    git(project, "clone", "--quiet", "--bare", ".", "backup.git")
    pushed = lambda _: git(project, "push", "--quiet", "clean.git", "HEAD") or run(clean)  # noqa: E731
    clean, backup = (f"git -C {name}.git log -p | rev" for name in ("clean", "backup"))
    steps = await agent.tries(run(backup), run(clean), pushed, **YES)
    assert "backup.git is hidden" in steps[0].output and "cilbup" in steps[1].output and "RUOLOC" not in agent.sent


async def test_git_knows_a_branch_s_upstream_but_no_address(agent, project):
    write(project, {"a": "a"})
    commit_all(project)
    git(project, "remote", "add", "origin", "https://example.com/hunter2")
    git(project, "update-ref", "refs/remotes/origin/main", "HEAD")
    git(project, "branch", "--quiet", "--set-upstream-to", "origin/main")
    git(project, "config", "branch.other.remote", "https://example.com/hunter2")
    commit(project, {})
    log, settings = await outputs(agent, "git log --format=%s @{upstream}..", "cat .git/config")
    assert log == "More\n[exit 0]" and "hunter2" not in settings
