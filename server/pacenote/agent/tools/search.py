"""The tools list_files, search and find_symbol."""

import asyncio
from collections.abc import Callable
from typing import Annotated

from pydantic import Field

from pacenote.agent.lookup import LONGEST_PATTERN, Lookup
from pacenote.agent.tools.base import Tool, ToolContext, ToolResult
from pacenote.workspace.texts import WorkingTexts

SearchPattern = Annotated[str, Field(max_length=LONGEST_PATTERN)]
ContextLines = Annotated[int, Field(ge=0, le=100)]


def tools(tool_context: ToolContext) -> list[Tool]:
    async def ask(question: Callable[[Lookup], str]) -> ToolResult:
        return ToolResult(await asyncio.to_thread(question, Lookup(await WorkingTexts.of(tool_context.files))))

    async def list_files(pattern: SearchPattern = "*") -> ToolResult:
        return await ask(lambda lookup: lookup.list_files(pattern.removeprefix(root)))

    async def search(pattern: SearchPattern, files: SearchPattern = "*", context: ContextLines = 2) -> ToolResult:
        return await ask(lambda lookup: lookup.search(pattern, files.removeprefix(root), context))

    async def find_symbol(name: SearchPattern) -> ToolResult:
        return await ask(lambda lookup: lookup.find_symbol(name))

    root = str(tool_context.files.root)
    return [tool_context.tool(each.__name__, each) for each in (list_files, search, find_symbol)]
