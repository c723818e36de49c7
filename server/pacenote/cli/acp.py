"""`pacenote acp`."""

from pacenote.cli.command import async_command


@async_command
async def acp() -> None:
    """Run the agent for an editor that speaks the Agent Client Protocol, on standard input and output."""
    from pacenote import extras

    extras.require("acp", "acp")
    from pacenote.acp.server import serve

    await serve()
