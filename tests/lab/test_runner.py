"""`experiment run`, with real processes, the real sandbox, a real Dask cluster and a real browser."""

import os
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from support.agent import run, write
from support.lab import SOLVE, lines_of, spec_in
from support.programs import PACENOTE, eventually, free_port, is_alive, require
from support.scripted import STALL, Call, Plain
from support.steps import pacenote

SERVER = """from mcp.server.mcpserver import MCPServer
server = MCPServer("oracle")
server.tool(name="ask")(lambda: "It is 42.")
server.run()
"""


@pytest.fixture(autouse=True)
def _sandbox_and_model(model, settings_file):
    require("bwrap")
    settings_file.write_text(model.chat_settings())


@contextmanager
def started(*command):
    quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(list(map(str, command)), start_new_session=True, **quiet) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def by_arm(folder):
    return {row["arm"]: row for row in lines_of(folder / "spec-runs/runs.jsonl")}


def held_agent(folder):
    """An external one that notes its process, and waits while the file `hold` is there."""
    wait = f"echo $$ >> {folder}/begun; while [ -e {folder}/hold ]; do sleep 0.05; done"
    return f'agent = "[ $(cat {folder}/begun | wc -l) = 1 ] && touch {folder}/hold; {wait}; {SOLVE}"\n'


def test_each_kind_of_override_reaches_its_own_arm_and_validators_stay_hidden(tmp_path, model, settings_file):
    def answer(body):
        system, is_first = body["messages"][0]["content"], len(body["messages"]) == 2
        if "Another prompt." in system:
            return [Call("oracle__ask"), Call("write_file", path="answer.txt", content="42")] if is_first else "Done."
        peek = f"ls -R . {tmp_path}/scenarios/one; cat {tmp_path}/scenarios/one/*/*; echo true > hidden.sh"
        return run(peek) if is_first else "Done."

    arms = """concurrency = 2
[settings.agent]
readable = ["{spec}/scenarios"]
[arms.a]
[arms.b]
prompts = "mine"
instructions = "other.md"
tools = ["write_file"]
settings.models.scripted.name = "other"
"""
    arms += f'settings.mcp.oracle = {{ command = ["{sys.executable}", "{{spec}}/server.py"], allow = ["ask"] }}'
    template = 'Another prompt.{% include "agent/instructions.jinja" %}'
    write(tmp_path, {"mine/agent/system.jinja": template, "other.md": "Other instructions.", "server.py": SERVER})
    model.says(answer)
    ran = pacenote("experiment", "run", spec_in(tmp_path, arms), "--json")
    rows, bodies = by_arm(tmp_path), {asked.body["model"]: asked.body for asked in model.asked}
    assert [rows["a"][key] for key in ("outcome", "lint", "tools")] == ["failure", 1, {"run": 1}]
    assert [rows["b"][key] for key in ("outcome", "lint", "tools")] == [
        "success",
        0,
        {"oracle__ask": 1, "write_file": 1},
    ]
    assert (ran.code, ran.json["arms"]["b"]["verdict"]) == (3, "inconclusive") and rows["a"]["tokens"] > 100
    usual, other = str(bodies["scripted"]), str(bodies["other"])
    assert "scenario's own" in usual and "answer.txt" in usual and "grep -q 42" not in usual and "oracle" not in usual
    assert "Other instructions." in other and "scenario's own" not in other and "It is 42." in other
    assert [tool["function"]["name"] for tool in bodies["other"]["tools"]] == ["write_file", "oracle__ask"]
    (events,) = (tmp_path / "spec-runs/events").glob("one-a-*")
    assert "The tests validator says" in pacenote("runs", "show", events).out
    assert (tmp_path / "scenarios/one/project/answer.txt").read_text() == "41 TODO\n"
    assert not (settings_file.parent / "state/pacenote/runs").exists()


def test_a_timeout_an_error_and_the_models_own_failure_are_told_apart_and_errors_can_be_retried(tmp_path, model):
    answers = {"a": [STALL], "b": Plain(401), "c": ""}
    arms = "".join(f'[arms.{name}]\nsettings.models.scripted.name = "{name}"\n' for name in answers)
    spec = spec_in(tmp_path, f"timeout_seconds = 6\nconcurrency = 3\n{arms}")
    model.says(lambda body: answers[body["model"]])
    pacenote("experiment", "run", spec)
    first = by_arm(tmp_path)
    assert {arm: row["outcome"] for arm, row in first.items()} == {"a": "timeout", "b": "error", "c": "failure"}
    assert first["a"]["seconds"] == 6 and "refused the API key" in first["b"]["reason"]
    answers["b"] = "Done."
    assert "repeated after an error: 1 of b." in pacenote("experiment", "run", spec, "--retry-errors").out
    assert by_arm(tmp_path) == first | {"b": by_arm(tmp_path)["b"]} and by_arm(tmp_path)["b"]["outcome"] == "failure"
    assert lines_of(tmp_path / "spec-runs/errors.jsonl") == [first["b"]]


def test_a_broken_set_up_is_an_error_and_an_agents_own_mistake_is_not(tmp_path):
    arms = """concurrency = 2
[arms.a]
agent = "sh {spec}/agent.sh"
[arms.keyless]
agent = "echo No key; exit 1"
[arms.killed]
agent = "echo $$ > {spec}/process; echo $TMPDIR > {spec}/scratch; kill -KILL $PPID; sleep 600"
[arms.serverless]
settings.mcp.x = { command = ["no-such-server"], allow = ["ask"] }
"""
    spec = spec_in(folder := tmp_path / "mes essais", arms)
    write(folder, {"agent.sh": "echo no-such-program > answer.txt", "scenarios/one/hidden/hidden.sh": "sh answer.txt"})
    write(folder, {"scenarios/one/solution/answer.txt": "true"})
    pacenote("experiment", "run", spec)
    rows = by_arm(folder)
    assert [row["outcome"] for _, row in sorted(rows.items())] == ["failure", "error", "error", "error"]
    assert "exit 1: No key" in rows["keyless"]["reason"] and "MCP server x failed" in rows["serverless"]["reason"]
    assert not Path((folder / "scratch").read_text().strip()).exists()
    assert eventually(lambda: not is_alive(int((folder / "process").read_text())))


def test_a_string_of_errors_stops_it(tmp_path, monkeypatch):
    async def launch(order, _):
        return order.ended("error" if order.arm.name == "b" else "success", reason="It is down.")

    monkeypatch.setattr("pacenote.lab.running.local.launch", launch)
    ran = pacenote("experiment", "run", spec_in(tmp_path, "repetitions = 50\n[arms.a]\n[arms.b]"))
    assert ran.code == 1 and "5 runs of b in a row had errors. It is down." in ran.err
    assert len(lines_of(tmp_path / "spec-runs/runs.jsonl")) <= 10


def test_after_a_kill_nothing_is_left_running_and_nothing_is_repeated_or_lost(tmp_path):
    write(tmp_path, {"begun": ""})
    spec = spec_in(tmp_path, f"[arms.a]\n{held_agent(tmp_path)}[arms.b]\n{held_agent(tmp_path)}")
    results, begun = tmp_path / "spec-runs/runs.jsonl", tmp_path / "begun"
    with started(*PACENOTE, "experiment", "run", spec) as process:
        eventually(lambda: len(begun.read_text().split()) == 2)
        assert "is still running" in pacenote("experiment", "run", spec).err
        process.kill()
    eventually(lambda: not is_alive(int(begun.read_text().split()[1])))
    (first,) = lines_of(results)
    results.write_text(results.read_text() + '{"scenario": "one", "ar')
    (tmp_path / "hold").unlink()
    for _ in range(2):
        assert pacenote("experiment", "run", spec).code == 3
    rows = lines_of(results)
    assert rows[0] == first and sorted((row["arm"], row["outcome"]) for row in rows) == [
        ("a", "success"),
        ("b", "success"),
    ]
    assert len(begun.read_text().split()) == 3 and rows[1]["tokens"] is None
    write(tmp_path, {"scenarios/one/project/answer.txt": "40"})
    assert "have changed since" in pacenote("experiment", "run", spec).err and lines_of(results) == rows
    assert "holds other files" in pacenote("experiment", "run", spec, "--out", tmp_path).err


def test_on_a_dask_cluster_that_loses_a_worker(tmp_path):
    write(tmp_path, {"begun": ""})
    spec = spec_in(tmp_path, f"[arms.a]\n{held_agent(tmp_path)}[arms.b]\n{held_agent(tmp_path)}")
    port, begun, dask = free_port(), tmp_path / "begun", [sys.executable, "-m", "dask"]
    local, address = (
        ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"),
        f"127.0.0.1:{port}",
    )
    worker = [*dask, "worker", address, "--nthreads", 1, "--no-nanny", "--local-directory", tmp_path / "dask", *local]
    with ExitStack() as stack:
        stack.enter_context(started(*dask, "scheduler", "--port", port, *local))
        doomed = stack.enter_context(started(*worker))
        eventually(lambda: is_listening(port))
        experiment = stack.enter_context(started(*PACENOTE, "experiment", "run", spec, "--scheduler", address))
        eventually(lambda: len(begun.read_text().split()) == 2)
        stack.enter_context(started(*worker))
        events = tmp_path / "spec-runs/events"
        eventually(
            lambda: (
                sorted(len(lines_of(file)) > 3 for file in events.iterdir() if len(lines_of(file)) >= 3)
                == [False, True]
            )
        )
        doomed.kill()
        eventually(lambda: not is_alive(int(begun.read_text().split()[1])))
        (tmp_path / "hold").unlink()
        assert experiment.wait(120) == 3
    rows = lines_of(tmp_path / "spec-runs/runs.jsonl")
    assert sorted((row["arm"], row["outcome"]) for row in rows) == [("a", "success"), ("b", "success")]
    assert len(begun.read_text().split()) == 3
    assert all([event["type"] for event in lines_of(file)].count("prompted") == 1 for file in events.iterdir())


def test_ghost_text_is_scored_on_a_hole_that_no_file_gives_away(tmp_path, model, settings_file):
    shop = {"prices.py": "def with_tax(cents):\n    pass\n", ".env": "A=private"}
    shop["cart.py"] = "from prices import with_tax\r\n\r\n\r\ndef total(net):\r\n    return with_tax(net)\r\n"
    arms = "[arms.a]\nsettings.completion.related_files = false\n[arms.b]"
    holes = '[[holes]]\nproject = "."\ncount = 1'
    spec = f'control = "a"\nconcurrency = 2\n{holes}\n[settings.completion]\ndrafts = true\n{arms}'
    write(tmp_path / "shop", shop | {"spec.toml": spec})
    settings_file.write_text(model.settings())
    model.says(
        lambda body: "return with_tax(net)\n" if "with_tax(cents)" in body["prompt"] else "return with_vat(net)\n"
    )
    for _ in range(2):  # its own results are no change to the project
        ran = pacenote("experiment", "run", tmp_path / "shop/spec.toml")
    rows = by_arm(tmp_path / "shop")
    assert [(rows[arm]["outcome"], rows[arm]["similarity"]) for arm in "ab"] == [("failure", 0.9), ("success", 1)]
    assert (ran.code, rows["a"]["scenario"]) == (3, "shop/cart.py:5") and rows["a"]["seconds"] > 0
    assert not any("with_tax(net)" in asked.body["prompt"].partition("<|fim_middle|>")[0] for asked in model.asked)


@pytest.mark.alone
def test_the_dashboard_follows_a_run_keeps_text_as_text_and_withholds_the_verdict(tmp_path, model):
    markup = f"</dd></details><script>document.title = 'ran'</script><img src='{model.url}/a.png'>"
    model.says("Done.", [markup, Call("<b>tool</b>")], [STALL, "The end."])
    spec = spec_in(tmp_path, '[arms.a]\n[arms."<i>b</i>"]')
    file, requests = tmp_path / "spec-runs/report.html", []
    with started(*PACENOTE, "experiment", "run", spec) as process, sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=require("chromium"), args=["--disable-quic", "--disable-gpu"]
        )
        page = browser.new_page()
        page.on("request", lambda request: requests.append(request.url))
        eventually(file.exists)
        page.goto(file.as_uri())
        running = page.locator("details", has=page.locator(".running"))
        expect(running).to_contain_text(markup, timeout=60_000)
        expect(page.locator("#headline")).to_contain_text("1 of 2 runs are done")
        page.locator("#grid a.running").click()
        expect(page.locator("details[open]")).to_contain_text("There is no tool <b>tool</b>")
        assert "inconclusive" not in file.read_text() and "(p =" not in file.read_text()
        model.resume.set()
        expect(page.locator("#verdicts")).to_contain_text("<i>b</i>: inconclusive.", timeout=60_000)
        expect(page.locator("details[open]")).to_contain_text("The end.")
        assert page.locator("h2", has_text="exploratory").count() == 3 and page.locator("#verdicts .span").count() == 1
        assert page.locator("img, i, dd *").count() == 0 and page.title() != "ran" and process.wait(60) == 3
        assert {url.partition("#")[0] for url in requests} == {file.as_uri()}
        browser.close()
