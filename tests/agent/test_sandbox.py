"""Real commands in real bubblewrap. Whatever they try to reach is set up here."""

import asyncio
import os
import socket
import sys
from pathlib import Path

import pytest

from pacenote.agent.report import report
from pacenote.agent.trajectory import Trajectory
from pacenote.agent.undo import undo
from support.agent import YES, commit_all, git, is_running, run, write
from support.programs import eventually, require
from support.scripted import Call


@pytest.fixture(autouse=True)
def sandbox(monkeypatch):
    require("bwrap")
    monkeypatch.setattr("pacenote.agent.tools.run.GLANCE_SECONDS", 0.1)


async def outputs(agent, *commands, **settings):
    return [step.output for step in await agent.tries(*map(run, commands), **YES | settings)]


async def test_only_the_workspace_and_a_private_temporary_folder_can_be_written(agent, project, tmp_path):
    write(tmp_path, {"beside": "the outside"})
    name = f"/tmp/pacenote-test-{os.getpid()}"
    said = await outputs(
        agent, f"echo a > made; echo b > {name}; echo c > ../up; cat ../beside", f"cat {name}; test -w /usr"
    )
    assert "No such file" in said[0] and said[1] == "b\n[exit 1]"
    assert (project / "made").read_text() == "a\n" and not (tmp_path / "up").exists() and not Path(name).exists()
    assert sorted(path.name for path in project.iterdir()) == [".git", "made"]


async def test_the_home_folder_is_hidden_but_for_its_toolchains(agent, tmp_path, monkeypatch):
    home = tmp_path / "user"
    tool = '#!/bin/sh\ncat "$HOME/kit/lib/data" "$HOME/extra/data"'
    files = {"kit/bin/tool": tool, "kit/lib/data": "library\n", "extra/data": "extra\n", ".cargo/registry/a": ""}
    write(home, files | dict.fromkeys(["diary", "kit/notes", ".cargo/credentials.toml"], "swordfish"))
    (home / "kit/bin/tool").chmod(0o755)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("PATH", f"{home}/kit/bin:{home}:{os.environ['PATH']}")
    said = await outputs(agent, "tool", "grep -r swordfish ~", "touch ~/kit/bin/new", readable=["~/extra"])
    assert said[:2] == ["library\nextra\n[exit 0]", "[exit 1]"] and "Read-only" in said[2]


async def test_excluded_files_cannot_be_read_linked_moved_or_deleted(agent, project):
    hidden = dict.fromkeys([".env", "build/id_rsa", "vault/a/b", "docs/plans/secret.txt"], "sword")
    write(project, hidden | {".gitignore": "build/\n", ".pacenoteignore": "vault/\n/docs/plans/secret.txt\n"})
    await outputs(
        agent,
        f"cat {' '.join(hidden)}; ln .env hard; ln -s .env soft; chmod 700 vault; umount .env; cp -r vault copy",
        "mv docs moved; mv docs/plans docs/other; mv .env plain; : > .pacenoteignore; rm -rf vault .pacenoteignore",
        "mv build renamed; cat hard soft plain; grep -rs . . /proc/1/cwd/",
    )
    assert "sword" not in agent.sent
    assert [(project / name).read_text() for name in (".env", "vault/a/b", "docs/plans/secret.txt")] == ["sword"] * 3


async def test_a_file_that_becomes_excluded_in_mid_run_is_hidden_from_the_next_command(agent, project):
    write(project, {"deep/plan": "sword"})
    later = lambda _: write(project, {".pacenoteignore": "plan"}) or run("cat deep/plan")  # noqa: E731
    assert "Permission denied" in (await agent.tries(run("true"), later, **YES))[1].output


async def test_git_ignore_files_and_settings_cannot_be_changed_or_made(agent, project):
    write(project, {".gitignore": "out\n", "sub/.vscode/settings.json": "{}", "real.lua": ""})
    (project / ".nvim.lua").symlink_to("real.lua")
    commit_all(project)
    said = await outputs(
        agent,
        "echo x > .git/hooks/pre-commit; echo x >> .gitignore; mv .git gone; echo x > sub/.vscode/settings.json",
        "sh -c 'git commit --allow-empty -m sneaked'; echo x > real.lua; mkdir -p .vscode; echo x > .vscode/tasks.json",
        "echo x > .pacenote.toml; mkdir -p new/.git; echo '*' > sub/.gitignore; rm .nvim.lua; echo x > .nvim.lua",
    )
    assert "may not make .nvim.lua, .pacenote.toml, new/.git, sub/.gitignore" in said[2]
    assert git(project, "status", "--short", "--ignored") == "" and git(project, "rev-list", "--count", "HEAD") == "1\n"
    assert not (project / ".git/hooks/pre-commit").exists() and not (project / ".vscode").exists()


async def test_taking_permissions_away_does_not_keep_a_protected_file(agent, project):
    await outputs(agent, "mkdir a b; touch .nvim.lua a/.envrc b/.envrc; chmod 311 a; chmod 600 b; chmod 555 .")
    assert not any((project / name).exists() for name in (".nvim.lua", "a/.envrc", "b/.envrc"))


async def test_a_cache_may_ignore_itself_but_a_folder_cannot_pass_for_one(agent, project):
    write(project, {"src/a.py": "a\n"})
    marking = "mkdir .cache; touch {.cache,src}/CACHEDIR.TAG; echo '*' > .cache/.gitignore"
    await outputs(agent, marking, "echo b > src/b.py; touch src/.gitignore .cache/.nvim.lua")
    assert [(project / name).exists() for name in (".cache/.gitignore", "src/.gitignore", ".cache/.nvim.lua")] == [
        1,
        0,
        0,
    ]
    assert [file.path for file in report(agent.trajectory).files] == ["src/CACHEDIR.TAG", "src/b.py"]


async def test_a_move_or_a_link_does_not_lift_an_exclusion_and_public_certificates_stay_readable(agent, project):
    rules = {".pacenoteignore": "*.csv\n!public/*.csv", "lib/cacert.pem": "public"}
    write(project, rules | {"data/a.csv": "sword", "envs/dev": "sword"})
    (project / ".env").symlink_to("envs/dev")
    said = await outputs(agent, "mv data public; cat public/a.csv .env", "cat lib/cacert.pem")
    assert "sword" not in agent.sent and said[1] == "public\n[exit 0]"


async def test_a_job_leaves_no_protected_file_no_unnamed_change_and_no_replaced_secret(agent, model, project):
    def later(_):
        eventually((project / "begun").exists)
        write(project, {"go": "", "saved": "A=sword"})
        (project / "saved").replace(project / ".env")
        eventually((project / "late").exists)
        return Call("job", id=2)

    write(project, {".env": "A=1"})
    remaking = run("while sleep .01; do [ -e .nvim.lua ] || touch .nvim.lua; done", background=True)
    waiting = run(
        "touch begun; until cut -c3- .env 2>/dev/null; do sleep .1; done; touch late; sleep 99", background=True
    )
    await agent.tries(remaking, waiting, later, **YES)
    assert not (project / ".nvim.lua").exists() and "sword" not in agent.sent
    assert " go, late." in report(agent.trajectory).markdown()
    await undo(agent.trajectory, agent.files)
    assert not (project / ".nvim.lua").exists()


async def test_undo_does_not_delete_a_file_that_was_only_ignored_before(agent, project):
    write(project, {".gitignore": "*.local", "notes.local": "mine", "a": "a"})
    for name in ("notes.local", "a"):
        os.utime(project / name, (0, 0))
    agent.trajectory = Trajectory.begin(agent.files.root, project / "run.local")
    await outputs(agent, "mv notes.local notes.md; mv a b; rm run.local; mkdir run.local", resume=agent.trajectory)
    undoing = await undo(agent.trajectory, agent.files)
    assert (undoing.restored, undoing.removed, list(undoing.refused)) == (["a"], ["b"], ["notes.md"])
    assert (project / "notes.md").read_text() == "mine"


async def test_a_deleted_excluded_file_does_not_come_back_through_git(agent, project):
    write(project, {".env": "COLOUR=turquoise\n"})
    commit_all(project)
    git(project, "rm", "--quiet", ".env")
    git(project, "commit", "--quiet", "--message", "Oops")
    said = await outputs(agent, "git grep COLOUR HEAD~1", "git log -p --no-prefix")
    assert all(output.endswith("[exit 0]") for output in said) and "turquoise" not in agent.sent


async def test_git_reads_the_repository_without_its_secrets(agent, project):
    token = "ghp_" + "a1B2" * 9
    write(
        project,
        {".env": "COLOUR=turquoise\n", "a.py": f"print('{token}')\n", "vault/b": "b", ".pacenoteignore": "vault"},
    )
    commit_all(project)
    git(project, "remote", "add", "origin", "https://example.com/hunter2")
    write(project, {"a.py": "print()\n"})
    said = await outputs(
        agent,
        "git status --short 2>/dev/null",
        "git diff",
        "git log -p --color",
        "git show HEAD:.env",
        "git grep COL HEAD; git archive HEAD | tar xO; cat .git/config",
    )
    assert said[0] == " M a.py\n[exit 0]" and "+print()\n[exit 0]" in said[1]
    assert "[the diff of .env, which is excluded]" in said[2] and ".env is excluded" in said[3]
    assert not any(secret in agent.sent for secret in (token, "turquoise", "hunter2"))


async def test_git_works_in_a_linked_worktree(agent, project, tmp_path):
    write(project, {"a": "a"})
    commit_all(project)
    git(project, "worktree", "add", "--quiet", tmp_path / "linked")
    agent.project = tmp_path / "linked"
    assert await outputs(agent, "git log --format=%s") == ["Start\n[exit 0]"]


async def test_there_is_no_network_no_socket_and_no_key(agent, model, project, monkeypatch):
    monkeypatch.setenv("SOME_SERVICE", "swordfish")
    monkeypatch.chdir(project)  # a socket's path must be short
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind("door")
        listener.listen()
        said = await outputs(
            agent,
            f"echo > /dev/tcp/127.0.0.1/{model.server_port}",
            f"{sys.executable} -c \"import socket; socket.socket(socket.AF_UNIX).connect('door')\"",
            "env; cat /proc/*/environ",
            readable=[sys.prefix, sys.base_prefix],
        )
    assert "Connection refused" in said[0] and "Error: [Errno" in said[1]
    assert "PATH=" in said[2] and "swordfish" not in agent.sent


@pytest.mark.parametrize("outside", [False, True])
async def test_a_command_that_takes_too_long_dies_with_all_its_children(outside, agent):
    agent.decision, marker = "yes", f"sleep 9{os.getpid()}"
    command = f"echo begun; {marker} & {'' if outside else 'setsid'} {marker}1 & {marker}2"
    (step,) = await agent.tries(run(command, outside=outside), command_seconds=1.0)
    assert step.output.endswith("[killed after 1 s]") and not step.ok
    eventually(lambda: not is_running(marker))


async def test_a_child_left_behind_outside_the_sandbox_dies_too(agent):
    agent.decision, marker = "yes", f"sleep 8{os.getpid()}"
    assert (await agent.tries(run(f"{marker} & echo done", outside=True)))[0].output == "done\n[exit 0]"
    eventually(lambda: not is_running(marker))


async def test_a_stop_kills_the_command_and_keeps_what_it_changed_on_record(agent, model, project):
    marker = f"sleep 7{os.getpid()}"
    model.says(run(f"touch made; {marker}"))
    working = asyncio.create_task(agent.work(**YES))
    await asyncio.to_thread(eventually, (project / "made").exists)
    working.cancel()
    await asyncio.wait([working])
    result = report(agent.trajectory)
    assert (result.outcome, result.checks[0].result, result.files[0].path) == ("stopped", "stopped", "made")
    eventually(lambda: not is_running(marker))


async def test_output_is_limited_and_keeps_both_ends(agent):
    long, endless, unbroken = await outputs(agent, "seq 1000000", "yes", "seq -s, 100000")
    assert "first and last 100,000 bytes" in unbroken
    assert long.startswith("1\n2\n") and long.endswith("1000000\n[exit 0]") and len(long) < 41_000
    assert endless.endswith("[killed after 20,000,000 bytes of output]")


async def test_a_server_runs_in_the_background_can_be_reached_and_ends_with_the_run(agent, model, project):
    write(project, {"page": "hello"})
    serve, marker = f"{sys.executable} -m http.server --bind 127.0.0.1 8123", f"sleep 6{os.getpid()}"
    get = "until exec 3<>/dev/tcp/127.0.0.1/8123; do sleep .1; done; printf 'GET /page\\n\\n' >&3; cat <&3"
    steps = await agent.tries(
        run(serve, background=True),
        run(marker, background=True),
        run(get),
        run(f"echo > /dev/tcp/127.0.0.1/{model.server_port}"),
        Call("job", id=1, stop=True),
        readable=[sys.prefix, sys.base_prefix],
        **YES,
    )
    assert "It goes on as job 1" in steps[0].output and "hello" in steps[2].output
    assert "Connection refused" in steps[3].output and "GET /page" in steps[4].output
    eventually(lambda: not is_running(marker))


async def test_what_a_command_changes_is_reported_and_undone(agent, project):
    files = {"a.txt": b"a\xe9\r\n", "old/b.bin": "é".encode("utf-16"), "run.sh": b"x", ".gitignore": b"*.log"}
    write(project, files)
    (project / "run.sh").chmod(0o755)
    await outputs(agent, "true", "sed -i s/a/z/ a.txt; rm -r old run.sh; echo n > old; touch build.log")
    result = report(agent.trajectory)
    changes = [("a.txt", "changed"), ("old", "added"), ("old/b.bin", "deleted"), ("run.sh", "deleted")]
    assert [(file.path, file.change) for file in result.files] == changes
    assert [check.stale for check in result.checks] == [True, False]
    assert (await undo(agent.trajectory, agent.files)).refused == {}
    assert {name: (project / name).read_bytes() for name in files} == files
    assert (project / "run.sh").stat().st_mode & 0o777 == 0o755
