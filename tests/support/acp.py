"""An editor, as the protocol's own SDK has one. Every message that it gets is checked against the published schema."""

import asyncio
import os
from contextlib import asynccontextmanager
from functools import cache
from pathlib import Path

import acp
import jsonschema
from acp import schema

from support.npm import json_in
from support.programs import PACENOTE


@cache
def validator(method, kind):
    definitions = json_in("@agentclientprotocol/sdk@2.14.0", "schema/v1/schema.json")["$defs"]
    names = [name for name, own in definitions.items() if own.get("x-method") == method and name.endswith(kind)]
    return jsonschema.Draft202012Validator({"$defs": definitions, "$ref": f"#/$defs/{names[0]}"})


class Editor:
    def __init__(self):
        self.messages, self.asked, self.buffers = [], [], {}
        self.choice = "yes"  # or None, to leave the question open
        self.saves_what_it_is_given = False

    @property
    def updates(self):
        return [each["params"]["update"] for each in self.received if each.get("method") == "session/update"]

    @property
    def received(self):
        return [event.message for event in self.messages if event.direction == "incoming"]

    def of_kind(self, kind):
        return [each for each in self.updates if each["sessionUpdate"] == kind]

    @property
    def text(self):
        return "".join(each["content"]["text"] for each in self.of_kind("agent_message_chunk"))

    async def until(self, condition):
        async with asyncio.timeout(60):
            while not condition():  # noqa: ASYNC110
                await asyncio.sleep(0.01)

    async def say(self, *blocks):
        prompt = [schema.TextContentBlock(type="text", text=each) if isinstance(each, str) else each for each in blocks]
        return (await self.agent.prompt(session_id=self.session, prompt=prompt)).stop_reason

    async def session_update(self, **_):
        pass

    async def request_permission(self, tool_call, options, **_):
        self.asked.append(tool_call)
        await self.until(lambda: self.choice)
        assert self.choice in [option.option_id for option in options]
        return schema.RequestPermissionResponse(
            outcome=schema.AllowedOutcome(outcome="selected", option_id=self.choice)
        )

    async def read_text_file(self, path, **_):
        if Path(path) not in self.buffers and not Path(path).exists():
            raise acp.RequestError.resource_not_found(path)
        return schema.ReadTextFileResponse(content=self.buffers.get(Path(path)) or Path(path).read_text())

    async def write_text_file(self, path, content, **_):
        self.buffers[Path(path)] = content
        if self.saves_what_it_is_given:
            Path(path).write_text(content)
        return schema.WriteTextFileResponse()

    def check(self):
        sent = (event.message for event in self.messages if event.direction == "outgoing")
        methods = {each["id"]: each["method"] for each in sent if {"id", "method"} <= each.keys()}
        for message in self.received:
            if "method" in message:
                validator(message["method"], "Request" if "id" in message else "Notification").validate(
                    message["params"]
                )
            elif "result" in message:
                validator(methods[message["id"]], "Response").validate(message["result"])


@asynccontextmanager
async def connected():
    editor = Editor()
    spawning = acp.spawn_agent_process(editor, *PACENOTE, "acp", env=os.environ, observers=[editor.messages.append])
    async with spawning as (editor.agent, editor.process):
        files = schema.FileSystemCapabilities(read_text_file=True, write_text_file=True)
        await editor.agent.initialize(protocol_version=1, client_capabilities=schema.ClientCapabilities(fs=files))
        yield editor
    editor.check()
