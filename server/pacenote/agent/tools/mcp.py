"""The tools of the user's MCP servers, through the official SDK."""

import asyncio
import json
import os
import re
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pacenote import extras, programs
from pacenote.agent import commands
from pacenote.agent.events import Noticed, Question
from pacenote.agent.tools.base import Tool, ToolContext, ToolResult
from pacenote.children import with_watchdog
from pacenote.config.schema import McpSettings
from pacenote.errors import ActionError
from pacenote.models.base import Json, ToolSpec
from pacenote.models.http import is_loopback
from pacenote.workspace.secrets import PROSE, mask

if TYPE_CHECKING:
    from mcp import Client
    from mcp_types import Tool as Offered

START_SECONDS, MOST_PAGES, LONGEST_NAME, LONGEST_REPLY = 60, 20, 64, 5_000_000
LARGEST_EVENT = 8 * LONGEST_REPLY  # bytes; a reply is escaped, and may come twice in one event


@asynccontextmanager
async def connected(context: ToolContext, log: Path, failures: list[str]) -> AsyncIterator[list[Tool]]:
    """Yields the servers' tools. Each runs in its own task, so one that fails only adds to `failures`."""
    if context.settings.mcp:
        extras.require("mcp", "mcp")
        await asyncio.to_thread(import_module, "mcp")
    servers, closing = [_Server(context, *each, log) for each in context.settings.mcp.items()], asyncio.Event()
    lives = [asyncio.create_task(server.live(closing, failures)) for server in servers]
    try:
        await asyncio.gather(*(server.started.wait() for server in servers))
        yield [tool for server in servers for tool in server.tools]
    finally:
        closing.set()
        for server, life in zip(servers, lives, strict=True):
            if not server.started.is_set():
                life.cancel()
        await asyncio.gather(*lives, return_exceptions=True)


@dataclass
class _Server:
    context: ToolContext
    name: str
    settings: McpSettings
    log: Path
    tools: list[Tool] = field(default_factory=list)
    started: asyncio.Event = field(default_factory=asyncio.Event)

    async def live(self, closing: asyncio.Event, failures: list[str]) -> None:
        try:
            async with asyncio.timeout(START_SECONDS) as clock, AsyncExitStack() as stack:
                client, cursor = await self._connect(stack), None
                for _ in range(MOST_PAGES):
                    page = await client.list_tools(cursor=cursor)
                    self.tools += [self._tool(client, offered) for offered in page.tools]
                    if not (cursor := page.next_cursor):
                        break
                clock.reschedule(None)
                self.started.set()
                await closing.wait()
        except Exception as error:  # the SDK lets those of its transports through
            failures.append(self._failure(error))
            self.context.record(Noticed(f"{failures[-1]} See {self.log}."))
        finally:
            self.started.set()

    async def _connect(self, stack: AsyncExitStack) -> "Client":
        import httpx2
        from mcp import Client, StdioServerParameters, stdio_client
        from mcp.client.streamable_http import streamable_http_client

        settings = self.settings
        if settings.url:
            key = os.environ[settings.api_key_env].strip() if settings.api_key_env else ""
            headers = {"Authorization": f"Bearer {key}"} if key else {}
            http = httpx2.AsyncClient(headers=headers, timeout=None, trust_env=not is_loopback(settings.url))
            await stack.enter_async_context(http)
            transport = streamable_http_client(settings.url, http_client=http, max_sse_event_size=LARGEST_EVENT)
            return await stack.enter_async_context(Client(transport))
        env = {name: os.environ[name] for name in settings.env} | settings.given_env
        env |= programs.NOT_FROM_THE_CURRENT_FOLDER
        if not (found := programs.find(settings.command[0], self.context.files.root)):
            raise ActionError(f"there is no program {settings.command[0]}")
        program, *arguments = with_watchdog([found, *settings.command[1:]])
        parameters = StdioServerParameters(command=program, args=arguments, env=env, cwd=self.context.files.root)
        log = stack.enter_context(self.log.open("a", encoding="utf-8"))
        return await stack.enter_async_context(Client(stdio_client(parameters, log)))

    def _failure(self, error: Exception) -> str:
        return f"The MCP server {self.name} failed: {_cause(error)}."

    def _tool(self, client: "Client", offered: "Offered") -> Tool:
        name = re.sub(r"[^A-Za-z0-9_-]", "_", f"{self.name}__{offered.name}")[:LONGEST_NAME]

        async def use(arguments: Json) -> ToolResult:
            commands.refuse_excluded(_strings(arguments), self.context.files)
            if offered.name not in self.settings.allow:
                detail = json.dumps(arguments, indent=2, ensure_ascii=False)
                question = Question(f"Call {offered.name} of {self.name}?", detail, "json", f"all calls of {name}")
                await self.context.permissions.require(question)
            async with self.context.journal.watching():
                try:
                    async with asyncio.timeout(self.context.settings.agent.command_seconds):
                        result = await client.call_tool(offered.name, arguments)
                except Exception as error:  # as above
                    raise ActionError(self._failure(error)) from None
            parts = [getattr(getattr(part, "resource", part), "text", f"[{part.type}]") for part in result.content]
            reply = "\n".join(parts) or json.dumps(result.structured_content)
            if len(reply) > LONGEST_REPLY:
                raise ActionError(
                    f"The call was made, but its reply is over the limit of {LONGEST_REPLY:,} characters."
                )
            return ToolResult(await asyncio.to_thread(mask, reply, PROSE), not result.is_error)

        return Tool(ToolSpec(name, offered.description or "", offered.input_schema), use)


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value.removeprefix("file://")
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _strings(inner)


def _cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, KeyError):
        return f"${error.args[0]} is not set"
    return "it took too long" if isinstance(error, TimeoutError) else str(error).rstrip(".") or type(error).__name__
