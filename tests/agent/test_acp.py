"""`pacenote acp`, through the SDK's client."""

import asyncio
import json
import random
from contextlib import asynccontextmanager

import pytest
from acp import RequestError, schema

from pacenote import inert
from pacenote.acp.streaming import MarkdownStream
from support.acp import connected
from support.agent import commit_all, run, write
from support.scripted import STALL, Call


def edit(path, old="old", new="new"):
    return Call("edit_file", path=path, old=old, new=new)


@pytest.fixture
def opened(project, model):
    @asynccontextmanager
    async def session():
        async with connected() as editor:
            editor.session = (await editor.agent.new_session(cwd=str(project), mcp_servers=[])).session_id
            yield editor

    write(project, {"a.txt": "old\r\n", "b.txt": "old\n", ".env": "A=visible_value\n"})
    return session


async def test_a_turn_with_text_a_plan_a_diff_and_a_permission_is_loaded_again_and_undone(opened, model, project):
    links = [
        schema.ResourceContentBlock(type="resource_link", name=n, uri=(project / n).as_uri()) for n in ("b.txt", ".env")
    ]
    model.says(["I will edit it. ", Call("todo", items="[>] Edit"), edit("a.txt")], "It is done ![x](http://x/y).")
    async with opened() as editor:
        assert await editor.say("Change it, as in", *links) == "end_turn"
        assert "1│old" in json.dumps(model.asked[0].body, ensure_ascii=False) and "visible_value" not in str(
            model.asked[0].body
        )
        assert "I will edit it." in editor.text and "![x](" not in editor.text and "Changed `a.txt`" in editor.text
        assert len(editor.of_kind("agent_message_chunk")) > 5 and ".env was not sent" in editor.text
        assert editor.of_kind("plan")[0]["entries"] == [
            {"content": "Edit", "priority": "medium", "status": "in_progress"}
        ]
        diff = {"type": "diff", "path": str(project / "a.txt"), "oldText": "old\n", "newText": "new\n"}
        last = editor.of_kind("tool_call_update")[-1]
        assert editor.asked[0].content[0].new_text == "new\n" and (last["status"], last["content"][0]) == (
            "completed",
            diff,
        )
        assert "undo" in [each["name"] for each in editor.of_kind("available_commands_update")[0]["availableCommands"]]
    assert (project / "a.txt").read_bytes() == b"new\r\n" and editor.process.returncode == 0
    async with connected() as later:
        (listed,) = (await later.agent.list_sessions(cwd=str(project))).sessions
        later.session = listed.session_id
        await later.agent.load_session(cwd=str(project), session_id=later.session, mcp_servers=[])
        assert later.of_kind("user_message_chunk")[0]["content"]["text"].startswith("Change it")
        assert "It is done" in later.text and later.of_kind("tool_call")[0]["kind"] == "edit"
        await later.say("/undo")
    assert (project / "a.txt").read_bytes() == b"old\r\n"


async def test_output_is_live_a_second_prompt_refuses_with_instructions_and_cancel_stops(opened, model, project):
    model.says(edit("a.txt"), run("echo build$((40 + 2)); sleep 200", outside=True), "Again.")
    async with opened() as editor:
        editor.choice, first = None, asyncio.create_task(editor.say("Change it."))
        await editor.until(lambda: editor.asked)
        second = asyncio.create_task(editor.say("Only build."))
        await editor.until(lambda: len(editor.asked) == 2)
        assert editor.asked[1].title.endswith("`echo build$((40 + 2)); sleep 200`")
        editor.choice = "yes"
        await editor.until(lambda: "build42" in str(editor.of_kind("tool_call_update")))
        await editor.agent.cancel(session_id=editor.session)
        assert await asyncio.gather(first, second) == ["cancelled"] * 2 and model.prompt.startswith("Only build.")
        assert editor.of_kind("tool_call_update")[-1]["status"] == "failed" and await editor.say("Hi.") == "end_turn"
    assert (project / "a.txt").read_bytes() == b"old\r\n"


async def test_plan_mode_ends_when_the_plan_is_approved(opened, model, project):
    model.says(edit("b.txt"), "1. Edit b.txt.", edit("b.txt"), "Done.")
    async with opened() as editor:
        await editor.agent.set_session_mode(session_id=editor.session, mode_id="plan")
        await editor.say("Change it.")
        assert [each.title for each in editor.asked] == ["Carry out this plan?", "Edit b.txt?"]
        assert [each["currentModeId"] for each in editor.of_kind("current_mode_update")] == ["act"]
    assert (project / "b.txt").read_text() == "new\n"


@pytest.mark.parametrize("saves", [False, True])
async def test_an_unsaved_buffer_is_read_edited_and_undone_with_nothing_lost(opened, model, project, saves):
    file = project / "b.txt"
    model.says(Call("read_file", path="b.txt"), edit("b.txt"), edit("b.txt", "new", "newer"), "Done.")
    async with opened() as editor:
        editor.buffers[file], editor.saves_what_it_is_given = "old\nmine\n", saves
        await editor.say("Change it.")
        assert "2│mine" in model.asked[1].body["messages"][-1]["content"]
        assert (file.read_text() if saves else editor.buffers[file]) == "newer\nmine\n"
        await editor.say("/undo")
        assert (file.read_text(), editor.buffers[file]) == (
            ("old\nmine\n", "new\nmine\n") if saves else ("old\n", "old\nmine\n")
        )


async def test_a_buffer_that_has_not_been_reloaded_does_not_undo_an_edit(opened, model, project):
    write(project, {"b.txt": "old\nsecond\n"})
    model.says(edit("b.txt"), edit("b.txt", "second", "2nd"), "Done.")
    async with opened() as editor:
        editor.buffers[project / "b.txt"], editor.saves_what_it_is_given = "old\nsecond\n", True
        await editor.say("Change it.")
    assert (project / "b.txt").read_text() == "new\n2nd\n"


async def test_nor_does_one_that_git_has_overtaken_and_a_bom_is_kept(opened, model, project):
    (project / ".git").rmdir()
    commit_all(project)
    write(project, {"b.txt": "old\npulled\n"})
    model.says(edit("b.txt"), edit("a.txt"), "Done.")
    async with opened() as editor:
        editor.buffers |= {project / "b.txt": "old\n", project / "a.txt": "\ufeffold\r\nmine\r\n"}
        await editor.say("Change it.")
    assert (project / "b.txt").read_text() == "new\npulled\n"
    assert editor.buffers[project / "a.txt"] == "\ufeffnew\r\nmine\r\n"


async def test_lines_that_only_the_disk_has_are_not_saved_over_unasked(opened, model, project, settings_file):
    settings_file.write_text(model.settings(more="[agent]\nallow_edits = true"))
    write(project, {"b.txt": "old\nwritten elsewhere\n"})
    model.says(edit("b.txt"), "Done.")
    async with opened() as editor:
        editor.buffers[project / "b.txt"], editor.saves_what_it_is_given, editor.choice = "old\n", True, "no"
        await editor.say("Change it.")
    assert "written elsewhere" in editor.asked[0].title
    assert (project / "b.txt").read_text() == "old\nwritten elsewhere\n" and "Changed" not in editor.text


async def test_bad_requests_get_clear_errors_and_closing_stops_a_turn(opened, model, project):
    model.says([STALL])
    async with opened() as editor:
        agent, image = editor.agent, schema.ImageContentBlock(type="image", data="", mime_type="image/png")
        requests = {
            "absolute path": agent.new_session(cwd="relative", mcp_servers=[]),
            "no session": agent.load_session(cwd=str(project), session_id="../x", mcp_servers=[]),
            "no mode": agent.set_session_mode(session_id=editor.session, mode_id="x"),
            "no images": editor.say(image),
            "empty": editor.say(" "),
            "did you mean": editor.say("/udno"),
        }
        for problem, request in requests.items():
            with pytest.raises(RequestError, match=problem):
                await request
        turn = asyncio.create_task(editor.say("Wait."))
        await editor.until(lambda: model.asked)
        turn.cancel()
    assert model.asked[0].hung_up.wait(60)


def test_streamed_pieces_add_up_to_the_inert_whole():
    chance = random.Random(1)
    parts = [
        "![",
        "a",
        "](",
        "http://x",
        ")",
        " ",
        "\n",
        "\n\n",
        "`",
        "```",
        "~~~",
        "<",
        "img ",
        "b>",
        "!",
        "[",
        "]",
        ":",
        "&",
        "#",
    ]
    for _ in range(3000):
        pieces, stream = chance.choices(parts, k=chance.randint(1, 14)), MarkdownStream()
        sent = "".join(stream.more("".join(pieces[: n + 1])) for n in range(len(pieces)))
        assert (sent + stream.rest(None)).strip() == inert.markdown("".join(pieces)).strip(), pieces
