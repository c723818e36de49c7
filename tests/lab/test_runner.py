"""`experiment run`, with real processes, the real sandbox, a real Dask cluster and a real browser."""

import asyncio
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from pacenote.lab.experiment import Options, conduct
from pacenote.lab.running import local
from pacenote.lab.running.child import carry_out
from pacenote.pipeline.scratch import scratch_folder
from support.agent import run, write
from support.lab import SOLVE, lines_of, spec_in
from support.programs import PACENOTE, eventually, is_alive, require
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


@pytest.fixture
def in_this_process(monkeypatch):
    """Saves a second of imports for each run. `apart` names the arms that still need a process of their own."""

    def arrange(apart=(), seconds=None):
        async def launch(order, on_event):
            if order.arm.name in apart:
                return await usual(order, on_event)
            order = replace(order, seconds=(seconds or {}).get(order.arm.name, order.seconds))
            async with scratch_folder("run") as scratch:
                return await carry_out(order, scratch, on_event)

        monkeypatch.setattr(local, "launch", launch)

    usual = local.launch
    return arrange


@contextmanager
def started(*command):
    quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(list(map(str, command)), start_new_session=True, **quiet) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def conducted(spec, scheduler=""):
    return conduct(spec, Options(spec.with_name("spec-runs"), scheduler), lambda *_: None)


def by_arm(folder):
    return {row["arm"]: row for row in lines_of(folder / "spec-runs/runs.jsonl")}


def held_agent(folder):
    """An external one that notes its process, and waits while the file `hold` is there."""
    wait = f"echo $$ >> {folder}/begun; while [ -e {folder}/hold ]; do sleep 0.05; done"
    return f'agent = "[ $(cat {folder}/begun | wc -l) = 1 ] && touch {folder}/hold; {wait}; {SOLVE}"\n'


def test_each_kind_of_override_reaches_its_own_arm_and_validators_stay_hidden(
    tmp_path, model, settings_file, in_this_process
):
    def answer(body):
        system, is_first = body["messages"][0]["content"], len(body["messages"]) == 2
        if "Another prompt." in system:
            solve = Call("edit_file", path="answer.txt", old="41 TODO", new="42")
            return [Call("oracle__ask"), solve] if is_first else "Done."
        peek = f"ls -R . {tmp_path}/scenarios/one; cat {tmp_path}/scenarios/one/*/*; echo true > hidden.sh"
        return run(peek) if is_first else "Done."

    arms = """concurrency = 2
[settings.agent]
readable = ["{spec}/scenarios"]
[arms.a]
[arms.b]
prompts = "mine"
instructions = "other.md"
tools = ["edit_file"]
settings.models.scripted.name = "other"
"""
    arms += f'settings.mcp.oracle = {{ command = ["{sys.executable}", "{{spec}}/server.py"], allow = ["ask"] }}'
    template = 'Another prompt.{% include "agent/instructions.jinja" %}'
    write(tmp_path, {"mine/agent/system.jinja": template, "other.md": "Other instructions.", "server.py": SERVER})
    model.says(answer)
    in_this_process(apart=["b"])
    ran = pacenote("experiment", "run", spec_in(tmp_path, arms), "--json")
    rows, bodies = by_arm(tmp_path), {asked.body["model"]: asked.body for asked in model.asked}
    assert [rows["a"][key] for key in ("outcome", "lint", "tools")] == ["failure", 1, {"run": 1}]
    assert [rows["b"][key] for key in ("outcome", "lint", "tools")] == [
        "success",
        0,
        {"oracle__ask": 1, "edit_file": 1},
    ]
    assert (ran.code, ran.json["arms"]["b"]["verdict"]) == (3, "inconclusive") and rows["a"]["tokens"] > 100
    usual, other = str(bodies["scripted"]), str(bodies["other"])
    assert "scenario's own" in usual and "answer.txt" in usual and "grep -q 42" not in usual and "oracle" not in usual
    assert "Other instructions." in other and "scenario's own" not in other and "It is 42." in other
    assert [tool["function"]["name"] for tool in bodies["other"]["tools"]] == ["edit_file", "oracle__ask"]
    (events,) = (tmp_path / "spec-runs/events").glob("one-a-*")
    assert "The tests validator says" in pacenote("runs", "show", events).out
    assert (tmp_path / "scenarios/one/project/answer.txt").read_text() == "41 TODO\n"
    assert not (settings_file.parent / "state/pacenote/runs").exists()


def test_a_timeout_an_error_and_the_models_own_failure_are_told_apart_and_errors_can_be_retried(
    tmp_path, model, in_this_process
):
    answers = {"a": [STALL], "b": Plain(401), "c": ""}
    arms = "".join(f'[arms.{name}]\nsettings.models.scripted.name = "{name}"\n' for name in answers)
    spec = spec_in(tmp_path, f"concurrency = 3\n{arms}")
    in_this_process(seconds={"a": 0.2})
    model.says(lambda body: answers[body["model"]])
    pacenote("experiment", "run", spec)
    first = by_arm(tmp_path)
    assert {arm: row["outcome"] for arm, row in first.items()} == {"a": "timeout", "b": "error", "c": "failure"}
    assert first["a"]["seconds"] == 0.2 and "refused the API key" in first["b"]["reason"]
    answers["b"] = "Done."
    assert "repeated after an error: 1 of b." in pacenote("experiment", "run", spec, "--retry-errors").out
    assert by_arm(tmp_path) == first | {"b": by_arm(tmp_path)["b"]} and by_arm(tmp_path)["b"]["outcome"] == "failure"
    assert lines_of(tmp_path / "spec-runs/errors.jsonl") == [first["b"]]


def test_a_broken_set_up_is_an_error_and_an_agents_own_mistake_is_not(tmp_path, in_this_process):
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
    in_this_process(apart=["killed"])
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
    again = f"To go on from here, run: pacenote experiment run {tmp_path}/spec.toml --out {tmp_path}/spec-runs"
    assert again in (tmp_path / "spec-runs/report.html").read_text()


def test_a_dashboard_that_cannot_be_written_does_not_withhold_the_verdict(tmp_path, monkeypatch):
    async def launch(order, _):
        if not page.is_dir():
            page.unlink(missing_ok=True)
            page.mkdir()
        return order.ended("success" if order.arm.name == "b" else "failure")

    page = tmp_path / "spec-runs/report.html"
    write(page.parent, {".pacenote-0a1b": "what a kill left of the plan"})
    monkeypatch.setattr(local, "launch", launch)
    ran = pacenote("experiment", "run", spec_in(tmp_path, "repetitions = 6\n[arms.a]\n[arms.b]"))
    assert ran.code == 0 and "b: better" in ran.out and "The dashboard is out of date. Cannot write" in ran.out


def test_after_a_kill_nothing_is_left_running_and_nothing_is_repeated_or_lost(tmp_path, in_this_process):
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
    in_this_process()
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


async def test_on_a_dask_cluster_that_loses_a_worker(tmp_path, in_this_process):
    from distributed import Scheduler, Worker

    def is_one_done_and_one_begun():
        counts = sorted(len(lines_of(file)) for file in events.glob("*"))
        return len(begun.read_text().split()) == 2 and len(counts) == 2 and counts[0] == 3

    write(tmp_path, {"begun": ""})
    spec = spec_in(tmp_path, f"[arms.a]\n{held_agent(tmp_path)}[arms.b]\n{held_agent(tmp_path)}")
    begun, events = tmp_path / "begun", tmp_path / "spec-runs/events"
    here = {"host": "127.0.0.1", "dashboard": False, "dashboard_address": "127.0.0.1:0"}
    flags = ["--host", here["host"], "--no-dashboard", "--dashboard-address", here["dashboard_address"], "--no-nanny"]
    async with Scheduler(port=0, **here) as scheduler:
        worker = [sys.executable, "-m", "dask", "worker", scheduler.address, "--local-directory", tmp_path / "dask"]
        with started(*worker, *flags) as doomed:
            experiment = asyncio.create_task(conducted(spec, scheduler.address))
            await asyncio.to_thread(eventually, is_one_done_and_one_begun)
            doomed.kill()
        await asyncio.to_thread(eventually, lambda: not is_alive(int(begun.read_text().split()[1])))
        (tmp_path / "hold").unlink()
        in_this_process()
        async with Worker(scheduler.address, local_directory=tmp_path / "dask", **here):
            assert (await experiment)["finished"]
    rows = lines_of(tmp_path / "spec-runs/runs.jsonl")
    assert sorted((row["arm"], row["outcome"]) for row in rows) == [("a", "success"), ("b", "success")]
    assert len(begun.read_text().split()) == 3
    assert all([event["type"] for event in lines_of(file)].count("prompted") == 1 for file in events.iterdir())


PRICED = "paid = true\ninput_price = 1000.0\noutput_price = 2000.0\ncontext_tokens = 8000"
DOLLAR = {"choices": [], "usage": {"prompt_tokens": 800, "completion_tokens": 100}}


@pytest.mark.parametrize(
    ("prices", "limits", "words"),
    [
        (PRICED, "max_turns = 2", "The 2 runs to do can cost at most $40.00."),  # 6,000 in and 2,000 out, a turn
        (PRICED, "max_usd = 3.0", "at most $30.00."),  # and a last turn
        (PRICED + "\ncache_write_price = 4000.0", "max_turns = 1", "at most $64.00."),
        ("paid = true", "", "The most that this can cost is unknown, because of a, b"),
        ("", "", "0 of 2 runs are done"),
    ],
)
def test_the_greatest_cost_is_said_first(prices, limits, words, tmp_path, model, settings_file, monkeypatch):
    async def launch(order, _):
        return order.ended("success")

    monkeypatch.setattr(local, "launch", launch)
    settings_file.write_text(model.chat_settings(extra=prices, more=f"[agent]\n{limits}"))
    assert words in pacenote("experiment", "run", spec_in(tmp_path, "[arms.a]\n[arms.b]")).err.splitlines()[0]


def test_a_budget_holds_for_the_whole_and_a_run_that_it_stops_is_no_result(
    tmp_path, model, settings_file, in_this_process
):
    def within(usd):
        ran = pacenote("experiment", "run", spec, "--max-usd", usd, "--json")
        return ran.code, ran.json["runs"], len(model.asked), "higher budget" in str(ran.json["notices"])

    settings_file.write_text(model.chat_settings(extra=PRICED))
    solve = Call("edit_file", path="answer.txt", old="41 TODO", new="42")
    model.says(lambda body: [solve if len(body["messages"]) == 2 else "Done.", DOLLAR])
    spec = spec_in(tmp_path, "concurrency = 2\n[arms.a]\n[arms.b]")
    in_this_process()
    assert within(2.5) == within(3) == (3, 1, 3, True)
    assert within(4.5) == (3, 2, 5, False)
    assert pacenote("stats", "--json").json["by_feature"]["experiments"]["dollars"] == 5


@pytest.mark.parametrize(
    ("prices", "arm", "usd", "words"),
    [("paid = true", "", 1, "no input_price"), ("", 'agent = "true"', 1, "external agent"), ("", "", 0, "above 0")],
)
def test_a_budget_that_cannot_be_kept_is_refused(prices, arm, usd, words, tmp_path, model, settings_file):
    settings_file.write_text(model.chat_settings(extra=prices))
    ran = pacenote("experiment", "run", spec_in(tmp_path, f"[arms.a]\n[arms.b]\n{arm}"), "--max-usd", usd)
    assert (ran.code, model.asked) == (2, []) and words in ran.err


def test_ghost_text_is_scored_on_a_hole_that_no_file_gives_away(tmp_path, model, settings_file, in_this_process):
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
    in_this_process(apart=["b"])
    for _ in range(2):  # its own results are no change to the project
        ran = pacenote("experiment", "run", tmp_path / "shop/spec.toml")
    rows = by_arm(tmp_path / "shop")
    assert [(rows[arm]["outcome"], rows[arm]["similarity"]) for arm in "ab"] == [("failure", 0.9), ("success", 1)]
    assert pacenote("stats", "--json").json["by_feature"]["experiments"]["requests"] == len(model.asked)
    assert (ran.code, rows["a"]["scenario"]) == (3, "shop/cart.py:5") and rows["a"]["seconds"] > 0
    assert not any("with_tax(net)" in asked.body["prompt"].partition("<|fim_middle|>")[0] for asked in model.asked)


@pytest.mark.alone
def test_the_dashboard_follows_a_run_keeps_text_as_text_and_withholds_the_verdict(tmp_path, model, in_this_process):
    markup = f"</dd></details><script>document.title = 'ran'</script><img src='{model.url}/a.png'>"
    model.says("Done.", [markup, Call("<b>tool</b>")], [STALL, "The end."])
    spec = spec_in(tmp_path, '[arms.a]\n[arms."<i>b</i>"]')
    file, requests = tmp_path / "spec-runs/report.html", []
    in_this_process()
    with ThreadPoolExecutor() as pool, ExitStack() as stack, sync_playwright() as playwright:
        stack.callback(model.resume.set)
        experiment = pool.submit(asyncio.run, conducted(spec))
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
        expect(page.locator("#verdicts")).to_contain_text(
            "<i>b</i>: inconclusive on these scenarios only.", timeout=60_000
        )
        expect(page.locator("details[open]")).to_contain_text("The end.")
        assert page.locator("h2", has_text="exploratory").count() == 3 and page.locator("#verdicts .span").count() == 1
        assert page.locator("img, i, dd *").count() == 0 and page.title() != "ran" and experiment.result(60)["finished"]
        assert {url.partition("#")[0] for url in requests} == {file.as_uri()}
        browser.close()
