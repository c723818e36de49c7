"""`pacenote trust`: grants or revokes trust in a repository's settings."""

import json
from pathlib import Path
from typing import Annotated

import typer

from pacenote.cli.output import BAD_USAGE, JsonFlag, fail
from pacenote.errors import trying_to


def trust(
    folder: Annotated[Path, typer.Argument(help="A folder of the repository.", exists=True, file_okay=False)] = Path(),
    revoke: Annotated[bool, typer.Option("--revoke", help="Stop trusting it.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Let a repository's .pacenote.toml, as it now reads, choose models, endpoints and commands."""
    from pacenote.config import REPOSITORY_FILE, layers, watched
    from pacenote.config import trust as records
    from pacenote.config.mistakes import check_keys
    from pacenote.config.projects import find_project

    file = (find_project(folder.resolve()) or folder.resolve()) / REPOSITORY_FILE
    keys: list[str] = []
    with trying_to(f"change the trust in {file}"):
        if revoke:
            records.revoke(file)
        elif file.exists():
            content = watched.read_bytes(file)
            layer = layers.parse(file, content)
            check_keys(layer)
            keys = records.harmless_part(layer.values)[1]
            records.grant(file, content)
        else:
            fail(f"There is no {file} to trust.", BAD_USAGE)
    if as_json:
        print(json.dumps({"file": str(file), "trusted": not revoke, "keys": keys}))
    elif revoke:
        print(f"{file} is no longer trusted.")
    else:
        print(f"Trusted {file} until it changes." + (f" It now sets {', '.join(keys)}." if keys else ""))
