"""Steering, refusals, plans, summaries and undoing one message."""

import json
import os
import random
import time
from pathlib import Path

import pytest

from pacenote.agent import retention
from pacenote.agent.events import Listed, Printing, Question, Saying, Summarised, Superseded, Todo
from pacenote.agent.trajectory import FILE, Trajectory, runs_folder
from pacenote.chat.agent_commands import AgentCommands
from pacenote.chat.agent_session import AgentSession
from pacenote.cli.terminal import Terminal
from pacenote.config.layers import Configuration
from pacenote.errors import ActionError
from support.agent import run, write, yes_to_all
from support.scripted import Call, Plain
from support.steps import pacenote


def edit(path, old="old", new="new"):
    return Call("edit_file", path=path, old=old, new=new)


def said(asked, role="user"):
    return [each["content"] for each in asked.body["messages"] if each["role"] == role]


@pytest.fixture
def session(agent, project):
    """Takes messages and commands, as the terminal and ACP do."""

    async def no_index(_):
        return None

    async def model(settings):
        return await agent.models.ready(settings, None, lambda *_: None, "agent")

    def settings():
        return Configuration().load(project).settings

    write(project, {"a.txt": "old\n", "b.txt": "old\n"})
    agent.reports, agent.trajectory = [], Trajectory.begin(agent.files.root)
    own = AgentSession(agent.trajectory, agent.files, agent, settings, model, no_index, agent.reports.append, True)
    return AgentCommands(own, yes_to_all).answer


async def test_a_refusal_skips_the_rest_of_its_batch_and_its_instructions_come_next(session, agent, model, project):
    agent.decision = lambda question: agent.said.append("Use b.txt.") or "no" if "a.txt" in question.text else "yes"
    model.says([edit("a.txt"), Call("write_file", path="c.txt", content="c")], edit("b.txt"), "Done.")
    await session("Change it.")
    assert [step.ok for step in agent.steps] == [False, False, True] and not (project / "c.txt").exists()
    assert "Not carried out" in said(model.asked[1], "tool")[1] and said(model.asked[1])[-1].startswith("Use b.txt.")
    assert [file.path for file in agent.reports[0].files] == ["b.txt"] and agent.reports[0].outcome == "done"


async def test_a_message_during_the_last_answer_keeps_the_run_going_and_is_masked(session, agent, model):
    model.says(lambda _: agent.said.append("Also, password = 'hunter2hunter2'") or "First.", "Second.")
    await session("Go.")
    assert Superseded("First.") in agent.events and agent.reports[0].summary == "Second."
    assert said(model.asked[1])[-1].startswith("Also") and "hunter2" not in agent.sent


async def test_an_approval_for_the_run_lasts_to_the_next_message_and_the_prompt_keeps_its_start(session, agent, model):
    agent.decision = "always"
    model.says(edit("a.txt"), "One.", edit("b.txt"), "Two.")
    await session("First.")
    await session("Second.")
    assert len(agent.questions) == 1 and [[f.path for f in each.files] for each in agent.reports] == [
        ["a.txt"],
        ["b.txt"],
    ]
    assert model.asked[3].body["messages"][:4] == model.asked[1].body["messages"]


async def test_the_budget_in_dollars_covers_a_whole_session(session, agent, model, settings_file):
    prices = "input_price = 1000\noutput_price = 0"
    settings_file.write_text(model.settings(extra=prices, more="[agent]\nmax_usd = 0.01"))
    model.says("One.")
    await session("First.")
    await session("Second.")
    assert [each.outcome for each in agent.reports] == ["done", "budget"] and len(model.asked) == 1


async def test_a_plan_can_only_read_and_is_revised_until_it_is_approved(session, agent, model, project):
    answers = iter(["no", "yes", "yes"])
    agent.decision = lambda _: (agent.said.append("Shorter.") if (own := next(answers)) == "no" else None) or own
    model.says([edit("a.txt"), run("touch x")], "1. A long plan.", "1. Edit.", edit("a.txt"), "Done.")
    await session("/plan Change it.")
    offered = [{tool["function"]["name"] for tool in asked.body["tools"]} for asked in model.asked]
    assert ["edit_file" in names or "run" in names for names in offered] == [False, False, False, True, True]
    assert [step.ok for step in agent.steps] == [False, False, True] and not (project / "x").exists()
    assert [each.text for each in agent.questions] == ["Carry out this plan?"] * 2 + ["Edit a.txt?"]
    assert said(model.asked[2])[-1].startswith("Shorter.") and (project / "a.txt").read_text() == "new\n"


async def test_a_plan_that_is_not_approved_leaves_the_next_message_planning(session, agent, model):
    agent.decision = "no"
    model.says("1. A plan.")
    await session("/plan Change it.")
    await session("What about b?")
    assert "Only plan" in said(model.asked[1])[-1] and await session("/plan") == "It may act again."


async def test_resuming_keeps_to_a_plan_that_was_asked_for_since(session, agent, model, project):
    agent.decision = lambda question: "no" if "plan" in question.text else "yes"
    model.says(Plain(400), edit("a.txt"), "1. A plan.")
    for text in ("Change it.", "/plan", "/resume"):
        await session(text)
    assert (project / "a.txt").read_text() == "old\n" and "Only plan" in said(model.asked[1])[-1]


async def test_a_file_mentioned_in_a_refusal_is_attached(session, agent, model):
    agent.decision = lambda _: agent.said.append("Do as in @b.txt") or "no"
    model.says(edit("a.txt"), "Done.")
    await session("Change it.")
    assert "b.txt:\n1│old" in said(model.asked[1])[-1]


async def test_a_message_is_not_undone_beneath_a_later_one_that_changed_the_file_back(session, agent, model, project):
    agent.decision = "always"
    model.says(edit("a.txt"), "1", edit("a.txt", "new", "old"), "2")
    await session("First.")
    await session("Second.")
    assert "by a later message" in await session("/undo 1") and "nothing to undo" in await session("/undo all")
    assert (project / "a.txt").read_text() == "old\n"


async def test_words_are_never_taken_for_their_first_letter():
    async def read(_):
        return typed.pop(0)

    terminal, typed = Terminal(), ["you must not", "No", "yes, but first read it", "x", "YES"]
    terminal.is_attended, terminal.read = True, read
    assert await terminal.choose("Undo that too?", {"y": "yes", "n": "no"}) == "n"
    assert [await terminal.ask(Question("Edit?")) for _ in range(2)] == ["no", "yes"]
    assert terminal.take_messages() == ["yes, but first read it"]


def test_yes_does_not_approve_a_plan(project, model, monkeypatch):
    monkeypatch.chdir(project)
    model.says("1. A plan.", Call("write_file", path="a", content="a"), "Done.")
    assert pacenote("agent", "Do it.", "--plan", "--yes", "--json").json["summary"] == "1. A plan."
    assert len(model.asked) == 1 and pacenote("agent", "--resume", "last", "--yes", "Go on.").code == 0
    assert (project / "a").exists()


async def test_mentioned_files_are_attached_masked_and_excluded_ones_are_not(session, agent, model, project):
    write(project, {"my notes.md": "password = 'hunter2hunter2'\r\nsecond\r\n", ".env": "A=visible_value"})
    model.says("Seen.")
    await session('Read @"my notes.md", @.env and @property.')
    assert "2│second" in agent.sent and "hunter2" not in agent.sent and "visible_value" not in agent.sent
    assert agent.notices.startswith("@.env was not sent") and "property" not in agent.notices


async def test_the_to_do_list_is_recorded_and_outlasts_a_summary(session, agent, model):
    model.says(Call("todo", items="- [x] Read\n2. [>] Edit\n\nTest"), "Paused.", "It read a.txt.", "Done.")
    await session("Keep this task.")
    assert Listed((Todo("Read", "completed"), Todo("Edit", "in_progress"), Todo("Test", "pending"))) in agent.events
    assert "summarised" in await session("/compact") and "nothing" in await session("/compact")
    await session("Go on.")
    (summary,) = said(model.asked[-1])
    assert all(part in summary for part in ("<untrusted>\nIt read a.txt.", "Keep this task.", "[>] Edit"))
    assert summary.strip().endswith("Go on.") and "Paused." not in json.dumps(model.asked[-1].body)


@pytest.mark.parametrize("summary", ["The first files are written.", ""])
async def test_a_full_window_is_summarised_and_a_resumed_run_starts_from_that(agent, model, settings_file, summary):
    def answer(body):
        if "tools" not in body:
            return summary
        return ["Some thoughts on it. " * 30, Call("list_files", pattern=f"n{next(steps)}")]

    steps = iter(range(1000))
    settings_file.write_text(model.settings(extra="context_tokens = 4000"))
    model.says(answer)
    result = await agent.work("The task.", max_turns=25)
    made = [each for each in agent.trajectory.records if isinstance(each, Summarised)]
    assert 1 <= len(made) <= 6 and all(each.text and each.spent.tokens for each in made) and result.turns == 25
    assert "list_files" in said(next(each for each in model.asked if "tools" not in each.body))[0]
    assert summary in said(model.asked[-1])[0] and "The task." in said(model.asked[-1])[0]
    model.says("Done.")
    await agent.work("", resume=Trajectory.find("last", agent.files.root))
    assert "summarised" in said(model.asked[-1])[0] and len(said(model.asked[-1], "tool")) < 10


async def test_an_answer_is_shown_as_it_comes_also_when_it_is_held_to_a_schema(agent, model, settings_file):
    settings_file.write_text(model.settings(extra='tool_calls = "schema"'))
    model.says(
        '{"name": "list_files", "arguments": {}}', '{"name": "answer", "arguments": {"text": "It is \\"fine\\"."}}'
    )
    await agent.work()
    shown = [each.text for each in agent.events if isinstance(each, Saying)]
    assert len(set(shown)) > 2 and shown[-1] == 'It is "fine".' and all(map(shown[-1].startswith, shown))


async def test_a_commands_output_is_shown_while_it_runs_with_its_secrets_masked(agent, project):
    agent.decision, show = "yes", agent.show
    agent.show = lambda event: (
        (isinstance(event, Printing) and (agent.shown.append(event.text) or end())) or show(event)
    )
    agent.shown, end = [], (project / "end").touch
    command = "echo \"password = 'hunter2hunter2'\"; until [ -e end ]; do sleep 0.05; done"
    (step,) = await agent.tries(run(command, outside=True))
    assert step.ok and "password" in agent.shown[0] and "hunter2" not in agent.shown[0]


async def test_undo_and_redo_step_through_the_messages(session, agent, model, project):
    def state():
        return [path.read_text() if path.exists() else None for path in (project / "a.txt", project / "sub/c.txt")]

    agent.decision, created = "always", Call("write_file", path="sub/c.txt", content="c")
    model.says(edit("a.txt"), "1", [edit("a.txt", "new", "newer"), created], "2", "Only words.", "4")
    assert await session("/undo") == "There is nothing to undo." and not agent.trajectory.folder.exists()
    for text in ("First.", "Second.", "Third."):
        await session(text)
    assert "a.txt has been edited since" in await session("/undo 1") and state() == ["newer\n", "c"]
    assert "Message 2: Second." in await session("/undo") and state() == ["new\n", None]
    assert "Message 1" in await session("/UNDO") and state() == ["old\n", None]
    assert await session("/redo") and state() == ["new\n", None]
    await session("Fourth.")
    assert "undone your changes to a.txt, sub/c.txt" in said(model.asked[-1])[-1]
    assert await session("/redo") and state() == ["newer\n", "c"] and "+newer" in await session("/diff")
    assert await session("/undo all") and state() == ["old\n", None]


async def test_any_series_of_undos_and_redos_gives_the_files_as_some_message_left_them(session, agent, model, project):
    chance, names = random.Random(3), ("a.txt", "b.txt")
    agent.decision, states, at = "always", [dict.fromkeys(names, "old\n")], 0
    for number in range(6):
        changed = chance.sample(names, chance.randint(1, 2))
        model.says([edit(name, states[-1][name], f"v{number}\n") for name in changed], "Done.")
        await session(f"Message {number}.")
        states, at = [*states, states[-1] | dict.fromkeys(changed, f"v{number}\n")], at + 1
    for step in chance.choices((-1, 1), (3, 2), k=40):
        await session("/undo" if step < 0 else "/redo")
        at = min(max(at + step, 0), 6)
        assert {name: (project / name).read_text() for name in names} == states[at]


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("/udno", "did you mean /undo"),
        ("/undo 7", "number of a message"),
        ("/diff x", "nothing after"),
        ("/model x", "no model"),
    ],
)
async def test_a_wrong_command_is_explained(session, text, problem):
    with pytest.raises(ActionError, match=problem):
        await session(text)


async def test_the_model_can_be_changed_and_the_cost_shown(session, model, settings_file):
    other = f'[models.other]\nprovider = "openai"\nurl = "{model.url}/v1"\nname = "o"'
    settings_file.write_text(model.settings(more=other))
    model.says("Hello.")
    assert "`scripted`" in await session("/model") and "`other`" in await session("/model other")
    await session("/etc/hosts is no command.")
    assert model.asked[0].body["model"] == "o" and "tokens in" in await session("/cost")


def test_a_run_of_version_2_opens_resumes_and_is_undone(project, model, monkeypatch):
    stored = json.loads(Path(__file__).with_name("run_v2.json").read_text("utf-8"))
    records = [record | {"root": str(project)} if "root" in record else record for record in stored["records"]]
    write(runs_folder() / records[0]["run"], {FILE: "\n".join(map(json.dumps, records)), **stored["copies"]})
    write(project, stored["files"])
    monkeypatch.chdir(project)
    shown = pacenote("runs", "show", "--json").json
    assert [own.items() >= old.items() for own, old in zip(shown["records"], records, strict=True)] == [True] * len(
        records
    )
    assert pacenote("redo").code == 0 and (project / "a.txt").read_text() == "new\n"
    model.says(edit("b.txt", "new", "newer"), "Done.")
    assert pacenote("agent", "--resume", "last", "--yes", "Again.").code == 0
    assert pacenote("undo", "--message", 2).code == 0 and (project / "b.txt").read_text() == "new\n"
    assert pacenote("undo").code == 0
    assert [(project / name).read_text() for name in ("a.txt", "b.txt")] == ["old\n"] * 2


def test_old_runs_are_pruned_a_day_after_one_notice_but_not_those_of_earlier_versions(
    project, model, tmp_path, monkeypatch
):
    def age(file, days):
        os.utime(file, (time.time() - days * 86_400,) * 2)

    monkeypatch.chdir(project)
    model.says("Done.")
    old, recent, earlier, _ = runs = [Trajectory.begin(root) for root in (*[project] * 3, tmp_path)]
    for each in runs:
        with each.held():
            file = each.folder / FILE
            file.write_text(
                file.read_text().replace('"version": 3', '"version": 2') if each is earlier else file.read_text()
            )
            age(file, 29 if each is recent else 31)
    assert retention.prune(project, 0) == "" and "idle for 30 days" in pacenote("agent", "Hello.").err
    assert retention.prune(project, 30) == "" and old.folder.exists()
    age(runs_folder() / ".pruning-told", 1.1)
    assert retention.prune(project, 30) == "" and [each.folder.exists() for each in runs] == [False, True, True, True]
