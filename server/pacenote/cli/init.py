"""`pacenote init`: a first settings file."""

import json
import os
from pathlib import Path
from typing import Annotated

import typer

from pacenote.cli.output import BAD_USAGE, FAILURE, JsonFlag, fail, has_keyboard, tell
from pacenote.errors import trying_to


def init(
    provider: Annotated[
        str | None, typer.Option(help="embedded, llamacpp, ollama, openai, anthropic or mistral.", show_default=False)
    ] = None,
    url: Annotated[str | None, typer.Option(help="The server's address.", show_default=False)] = None,
    name: Annotated[str | None, typer.Option(help="The model's name there.", show_default=False)] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace the settings file if there is one.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Write a commented settings file. In a terminal, with no --provider, it asks what to use."""
    from pacenote.config import layers
    from pacenote.config.mistakes import SettingsLayer, validate
    from pacenote.config.starter import STARTERS, starter_text
    from pacenote.workspace import disk

    file, can_ask = layers.user_file(), has_keyboard()
    if file.exists() and not force:
        force = can_ask and typer.confirm(f"{file} exists. Replace it?", err=True)
        if not force:
            fail(f"{file} exists, and is left as it is. Edit it, or replace it with --force.", FAILURE)
    asks = can_ask and provider is None
    if asks:
        tell("\n".join(f"  {choice:10} {defaults.about}" for choice, defaults in STARTERS.items()))
        while (provider := typer.prompt("Provider", "embedded", err=True).strip().lower()) not in STARTERS:
            tell(f"Choose one of {', '.join(STARTERS)}.")
    provider = (provider or "embedded").lower()
    usual = STARTERS.get(provider) or fail(f"There is no provider {provider}: use {', '.join(STARTERS)}.", BAD_USAGE)
    if url and not usual.url:
        fail("The embedded engine has no address. Give --provider with --url.", BAD_USAGE)
    url = url or (typer.prompt("Address", usual.url, err=True) if asks and usual.url else usual.url)
    usual_name = usual.name if url == usual.url or provider != "openai" else ""  # other servers have other models
    name = name or (typer.prompt("Model", usual_name, err=True) if asks else usual_name)
    content = starter_text(provider, url.strip().rstrip("/"), name.strip()).encode(errors="replace")
    values = layers.parse(file, content).values
    validate(values, [SettingsLayer("Nothing was written", values)])
    real = Path(os.path.realpath(file))  # it is often a link into a repository of dotfiles
    with trying_to(f"write {file}"):
        real.parent.mkdir(parents=True, exist_ok=True)
    disk.write(real.parent, real, disk.Stored(content))
    done = f"Wrote {file}. Check it with `pacenote doctor`."
    print(json.dumps({"file": str(file), "provider": provider}) if as_json else done)
