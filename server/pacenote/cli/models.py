"""`pacenote models`: lists and downloads models."""

import json
import os
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from pacenote.cli.output import BAD_USAGE, JsonFlag, fail, show_progress, tell
from pacenote.config.projects import project_here
from pacenote.errors import ModelError
from pacenote.status import Status

if TYPE_CHECKING:
    from pacenote.config.schema import Settings

app = typer.Typer(help="List and download models.", no_args_is_help=True, rich_markup_mode=None)


@app.command("list")
def list_models(as_json: JsonFlag = False) -> None:
    """List your own models and the presets. A star marks the one in use."""
    from pacenote.models.catalogue import catalogue

    entries = catalogue(_settings())
    if as_json:
        print(json.dumps({"models": [asdict(entry) for entry in entries]}))
        return
    width = max(len(entry.name) for entry in entries)
    for entry in entries:
        print(f"{'*' if entry.current else ' '} {entry.name:{width}}  {entry.provider:9}  {entry.detail}".rstrip())


@app.command()
def pull(
    name: Annotated[
        str | None, typer.Argument(help="A preset, a hub name or a [models.*] table; the one in use by default.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Download a model for the embedded engine. It resumes an interrupted download, and replaces a damaged file."""
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    from pacenote.config.schema import DEFAULT_PRESET
    from pacenote.models.embedded import store

    settings = _settings()
    name = name or settings.completion.model
    model = settings.model_named(name) or fail(f"There is no model {name}; see `pacenote models list`.", BAD_USAGE)
    if model.provider != "embedded":
        remedy = f" Run `ollama pull {model.name}`." if model.provider == "ollama" else ""
        fail(f"{name} is served by {model.provider}, so Pacenote has nothing to download.{remedy}", BAD_USAGE)
    try:
        file = store.pull(model.name or DEFAULT_PRESET, _report, thorough=True)
    except KeyboardInterrupt:
        raise ModelError("Interrupted. The same command goes on from here.") from None
    finally:
        show_progress(Status())
    print(json.dumps({"name": name, "file": str(file)}) if as_json else file)


def _report(kind: str, text: str, percent: int | None = None) -> None:
    if kind == "notice":
        tell(text)
    else:
        show_progress(Status("downloading", text))


def _settings() -> "Settings":
    from pacenote.config.layers import Configuration

    return Configuration().load(project_here()).settings
