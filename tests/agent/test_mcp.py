"""With real MCP servers, made with the official SDK."""

import json
import os
import sys

import pytest
from acp import schema

from pacenote.errors import SettingsError
from support.acp import connected
from support.agent import YES, write
from support.programs import children_of, eventually, free_port, serving
from support.scripted import Call

SERVER = '''
import os, sys
from mcp.server.mcpserver import MCPServer
from starlette.responses import Response
server = MCPServer("notes")

@server.tool()
def add(a: int, b: int) -> str:
    """Adds two numbers."""
    return f"{a + b} {os.environ.get('GIVEN')} {os.environ.get('WITHHELD')}"

@server.tool()
def read(path: str) -> str:
    return open(path).read()

@server.tool()
def die() -> str:
    os._exit(1)

@server.custom_route("/up", ["GET"])
async def up(request):
    return Response()

server.run("streamable-http", port=int(sys.argv[1])) if sys.argv[1:] else server.run()
'''


@pytest.fixture
def command(tmp_path):
    write(tmp_path, {"notes_server.py": SERVER})
    return [sys.executable, str(tmp_path / "notes_server.py")]


async def test_a_servers_tools_are_offered_guarded_and_survive_its_death(
    agent, model, command, settings_file, monkeypatch
):
    tables = f'[mcp."my notes"]\ncommand = {json.dumps(command)}\nenv = ["GIVEN"]\nallow = ["add", "die"]\n'
    settings_file.write_text(model.settings(more=tables + '[mcp.broken]\ncommand = ["no-such-program"]'))
    write(agent.project, {".env": "sword", "a.txt": "a"})
    monkeypatch.setenv("GIVEN", "given")
    monkeypatch.setenv("WITHHELD", "withheld")
    reads = [Call("my_notes__read", path=path) for path in (".env", "a.txt")]
    added, excluded, unasked, died = await agent.tries(
        Call("my_notes__add", a=1, b=2), *reads, Call("my_notes__die"), **YES
    )
    offered = {tool["function"]["name"]: tool["function"] for tool in model.asked[0].body["tools"]}
    assert offered["my_notes__add"]["description"] == "Adds two numbers."
    assert added.output == "3 given None" and "is excluded" in excluded.output and "nobody to approve" in unasked.output
    assert "my notes failed" in died.output and "The MCP server broken failed" in agent.notices


async def test_a_server_over_http_and_one_that_ends_with_the_run(agent, model, command, settings_file, monkeypatch):
    monkeypatch.setattr("pacenote.agent.tools.mcp.LONGEST_REPLY", 1000)
    port = free_port()
    tables = f'[mcp.web]\nurl = "http://127.0.0.1:{port}/mcp"\n[mcp.own]\ncommand = {json.dumps(command)}'
    settings_file.write_text(model.settings(more=tables))
    agent.decision = "yes"
    with serving([*command, str(port)], f"http://127.0.0.1:{port}/up"):
        good, bad, long = await agent.tries(
            Call("web__add", a=2, b=2), Call("own__add", a="x"), Call("web__read", path=__file__)
        )
    assert good.output.startswith("4 ") and not bad.ok and "limit of 1,000 characters" in long.output
    eventually(lambda: not children_of(os.getpid(), "notes_server"))


async def test_loopback_skips_the_proxy_and_a_large_event_comes_whole(
    agent, model, command, settings_file, monkeypatch, tmp_path
):
    port, large = free_port(), tmp_path / "large.txt"
    large.write_text("a line\n" * 300_000 + "the end")
    settings_file.write_text(model.settings(more=f'[mcp.web]\nurl = "http://127.0.0.1:{port}/mcp"'))
    agent.decision = "yes"
    with serving([*command, str(port)], f"http://127.0.0.1:{port}/up"):
        for name in ("NO_PROXY", "no_proxy"):
            monkeypatch.delenv(name, raising=False)
        for name in ("HTTP_PROXY", "http_proxy"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{free_port()}")
        (step,) = await agent.tries(Call("web__read", path=str(large)))
    assert step.ok and step.output.endswith("the end")


async def test_without_the_extra_it_names_the_install_command(agent, model, settings_file, monkeypatch):
    settings_file.write_text(model.settings(more='[mcp.x]\ncommand = ["true"]'))
    monkeypatch.setitem(sys.modules, "mcp", None)
    assert "needs the mcp extra. Install it with" in (await agent.work()).reason


async def test_a_server_needs_a_command_or_an_address(agent, model, settings_file):
    settings_file.write_text(model.settings(more="[mcp.x]"))
    with pytest.raises(SettingsError, match="either command"):
        await agent.work()


async def test_a_server_that_an_editor_names_over_acp_gets_its_variables_and_asks(model, command, project):
    given = [schema.EnvVariable(name="GIVEN", value="given")]
    server = schema.McpServerStdio(name="my notes", command=command[0], args=command[1:], env=given)
    model.says(Call("my_notes__add", a=1, b=2), "Done.")
    async with connected() as editor:
        editor.session = (await editor.agent.new_session(cwd=str(project), mcp_servers=[server])).session_id
        await editor.say("Add them.")
    assert "3 given None" in model.prompt and len(editor.asked) == 1
