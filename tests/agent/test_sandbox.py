"""Real commands in real bubblewrap. Whatever they try to reach is set up here."""

import asyncio
import os
import socket
import sys
from pathlib import Path

import pytest

from pacenote.agent.report import report
from pacenote.agent.undo import undo
from support.agent import YES, commit_all, git, is_running, run, write, written_by_a_command, yes_to_all
from support.programs import eventually, require
from support.scripted import Call


@pytest.fixture(autouse=True)
def sandbox(monkeypatch):
    require("bwrap")
    monkeypatch.setattr("pacenote.agent.tools.run.JOB_WAIT_SECONDS", 0.1)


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
    assert "may not make or change .nvim.lua, .pacenote.toml, new/.git, sub/.gitignore" in said[2]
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
    assert {"go", "late"} <= {file.path for file in report(agent.trajectory).files if file.uncertain}
    await undo(agent.trajectory, agent.files, yes_to_all)
    assert not (project / ".nvim.lua").exists()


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
    await asyncio.to_thread(eventually, lambda: written_by_a_command("made"))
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


@pytest.mark.parametrize(
    ("command", "result"),
    [
        ("(echo crashed; exit 3) | tail -1", "exit 3"),
        ("false | cat && echo well", "exit 1"),
        ("yes | head -1", "exit 0"),
        ("yes | head -1 && exit 7", "exit 7"),
        ("if yes | grep -q y; then true; else exit 7; fi", "exit 0"),
        ("yes | grep -q y || exit 7", "exit 0"),
        ("(exit 3) | head -1 && echo well", "exit 3"),
        ("true | head -1 && (exit 3) | tail -1", "exit 3"),
        ("yes | head -1 && mkdir made && cd $_ && test ${PWD##*/} = made", "exit 0"),
    ],
)
async def test_a_pipe_hides_no_failure_and_makes_none(command, result, agent):
    await outputs(agent, command)
    (check,) = report(agent.trajectory).checks
    assert (check.result, check.ok) == (result, result == "exit 0")


@pytest.mark.parametrize(
    ("limit", "command", "said"),
    [
        ({"max_memory_gb": 0.05}, "a=$(head -c 80M /dev/zero | tr '\\0' a); sleep 99", "0.05 GB of memory"),
        ({"max_memory_gb": 0.05}, "head -c 80M /dev/zero > /dev/shm/a; sleep 99", "0.05 GB of memory"),
        ({"max_processes": 20}, "for n in {1..30}; do setsid sleep 99 & done; sleep 99", "20 processes"),
        ({"max_file_gb": 0.001}, "head -c 2M /dev/zero > large", "agent.max_file_gb"),
    ],
)
async def test_memory_processes_and_file_size_are_limited(limit, command, said, agent):
    (step,) = await agent.tries(run(command), **YES | limit)
    assert said in step.output and not step.ok


async def test_a_settings_files_secrets_stay_out_of_a_commands_output(agent, project):
    write(project, {"app.yml": "host: db\npassword: plumtree\n"})
    said = await outputs(agent, "cat *.yml", "grep -rn pass .", "cut -d: -f2 app.yml", "cut -d: -f2 *.yml")
    assert "plumtree" not in agent.sent and said[0] == "host: db\npassword: REDACTED_SECRET\n[exit 0]"
