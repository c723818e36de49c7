"""`pacenote doctor`: the health checks, one a line."""

import json
from dataclasses import asdict

import typer

from pacenote.cli.output import FAILURE, JsonFlag, show_progress


def doctor(as_json: JsonFlag = False) -> None:
    """Check the settings, the engine, both models, grammars and the sandbox. Exits with 1 if any check fails."""
    import asyncio

    from pacenote.health import Check, examine

    async def run() -> list[Check]:
        checks = []
        async for check in examine(show_progress):
            checks.append(check)
            if not as_json:
                print(check, flush=True)
        return checks

    checks = asyncio.run(run())
    is_well = all(check.result != "failed" for check in checks)
    if as_json:
        print(json.dumps({"ok": is_well, "checks": [asdict(check) for check in checks]}))
    raise typer.Exit(0 if is_well else FAILURE)
