"""Which commands run unasked, with a sandbox and without."""

import pytest

from pacenote.agent import run as running
from pacenote.agent.commands import needs_the_outside
from pacenote.errors import SettingsError
from support.agent import YES, commit_all, git, run, write
from support.programs import require

SMUGGLED = [
    "echo a; touch owned",
    "echo a && touch owned",
    "echo a | tee owned",
    "echo a > owned",
    "echo $(touch owned)",
    'echo "`touch owned`"',
    "echo a\ntouch owned",
    "echo <(touch owned)",
    "echo a & touch owned",
    "X=1 echo a",
    "echo *",
    "echoes a",
    "./echo a",
    "sh -c 'echo a'",
]


@pytest.fixture
def no_sandbox(monkeypatch):
    monkeypatch.setattr(running, "why_missing", lambda: "There is no sandbox on this system.")


@pytest.fixture(params=["sandbox", "none"])
def either(request):
    return require("bwrap") if request.param == "sandbox" else request.getfixturevalue("no_sandbox")


async def test_an_allow_list_matches_parsed_arguments_and_shell_syntax_asks(either, agent, project):
    calls = map(run, ["echo 'a; b' \"c|d\"", "'ls' -a .", "ls -al", *SMUGGLED])
    first, second, *others = await agent.tries(*calls, allow_commands=["echo", "ls -a"])
    assert first.output == "a; b c|d\n[exit 0]" and second.ok
    assert all("nobody to approve" in step.output for step in others) and not (project / "owned").exists()


async def test_an_allowed_prefix_with_shell_syntax_is_a_mistake(agent):
    with pytest.raises(SettingsError, match="no shell syntax"):
        await agent.work(allow_commands=["make && make test"])


async def test_without_a_sandbox_it_says_so_and_yes_approves_no_command(no_sandbox, agent, project):
    assert not (await agent.tries(run("touch owned"), **YES))[0].ok
    assert "There is no sandbox" in agent.notices and agent.questions[0].always == ""
    assert not (project / "owned").exists()


async def test_without_a_sandbox_an_allowed_command_asks_when_it_names_a_guarded_path(
    no_sandbox, agent, project, monkeypatch
):
    write(project, {".env": "sword", "a": "a", "cat": "#!/bin/sh\necho impostor"})
    (project / "cat").chmod(0o755)
    monkeypatch.setenv("SOME_SERVICE", "sword")
    monkeypatch.setenv("PATH", ".", prepend=":")
    guarded = ["cat .env", "cat ../home/config.toml", "cp a .git/HEAD", "cp a --target-directory=.git", "cp a -t.git"]
    *refused, plain, _ = await agent.tries(*map(run, [*guarded, "cat a", "env"]), allow_commands=["cat", "cp", "env"])
    assert not any(step.ok for step in refused) and plain.output == "a\n[exit 0]" and "sword" not in agent.sent


async def test_each_commit_push_and_pull_request_asks_whatever_is_allowed(either, agent, project, tmp_path):
    write(project, {"a": "a"})
    commit_all(project)
    git(tmp_path, "init", "--quiet", "--bare", "remote")
    commands = ["git commit --allow-empty -m one", "git push ../remote HEAD:main", "gh pr create --fill"]
    calls = [*map(run, commands), run("git -c alias.c=commit c --allow-empty -m x"), run("touch ../up", outside=True)]
    assert not any(step.ok for step in await agent.tries(*calls, allow_commands=["git", "gh", "touch"], **YES))
    assert git(project, "rev-list", "--count", "HEAD") == "1\n" and "ask each time" in agent.notices
    agent.decision, agent.questions = "always", []
    assert all(step.ok for step in await agent.tries(*calls[:2]))
    assert [question.detail for question in agent.questions] == commands[:2]
    assert git(tmp_path / "remote", "log", "--format=%s", "main") == "one\nStart\n"


async def test_an_approved_command_gets_the_users_variables_but_shows_no_secret(agent, monkeypatch):
    for name, value in {"GH_TOKEN": "plain-looking", "ANTHROPIC_API_KEY": "a-model-key", "COLOUR": "red"}.items():
        monkeypatch.setenv(name, value)
    agent.decision = "yes"
    (step,) = await agent.tries(run('echo "$GH_TOKEN,$ANTHROPIC_API_KEY,$COLOUR"', outside=True))
    assert step.output == "REDACTED_SECRET,,red\n[exit 0]"


async def test_a_repository_cannot_grant_itself_anything(agent, project):
    grants = '[agent]\nallow_edits = true\nallow_sandboxed = true\nallow_commands = ["touch"]\n'
    write(project, {".pacenote.toml": grants + '[mcp.x]\ncommand = ["touch", "owned"]'})
    assert not (await agent.tries(run("touch owned")))[0].ok and not (project / "owned").exists()


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("git status", False),
        ("git --no-pager log -3 | head", False),
        ("git branch -a", False),
        ("echo git commit", False),
        ("grep 'x; git push' a", False),
        ("git branch -D main", True),
        ("git stash", True),
        ("make && git add -A && git commit -m 'a b'", True),
        ("make\nX=1 /usr/bin/git push", True),
        ("echo $(gh auth token)", True),
    ],
)
def test_which_commands_need_the_outside(command, expected):
    assert needs_the_outside(command, has_sandbox=True) is expected
