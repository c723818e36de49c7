"""The tool todo."""

from pacenote.agent.events import Listed
from pacenote.agent.todos import todos_in
from pacenote.agent.tools.base import Tool, ToolContext, ToolResult
from pacenote.workspace.secrets import PROSE, mask


def tool(context: ToolContext) -> Tool:
    async def todo(items: str) -> ToolResult:
        context.record(Listed(todos := todos_in(mask(items, PROSE))))
        return ToolResult(f"{sum(each.state == 'completed' for each in todos)} of {len(todos)} done.")

    return context.tool("todo", todo)
