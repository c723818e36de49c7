"""`pacenote chats`: the stored chats."""

import json
from dataclasses import asdict
from datetime import datetime
from typing import Annotated

import typer

from pacenote import inert
from pacenote.cli.output import BAD_USAGE, JsonFlag, fail, tell
from pacenote.config.projects import project_here
from pacenote.errors import ActionError

app = typer.Typer(
    help="List this project's stored chats, read one, and delete one.", no_args_is_help=True, rich_markup_mode=None
)
ChatArgument = Annotated[str, typer.Argument(help="A chat's id, from `pacenote chats list`.")]


@app.command("list")
def list_chats(as_json: JsonFlag = False) -> None:
    """The newest first."""
    from pacenote.chat import store

    chats, problems = store.listed(project_here())
    for problem in problems:
        tell(problem)
    if as_json:
        print(json.dumps({"chats": [chat.summary() for chat in chats]}))
        return
    for chat in chats:
        place = f"{at.name}:{at.start + 1}-{at.stop}" if (at := chat.selection) else ""
        when = f"{datetime.fromisoformat(chat.updated).astimezone():%Y-%m-%d %H:%M}"
        print(inert.plain("  ".join(filter(None, [chat.id, when, place, chat.title]))))
    if not chats:
        tell("No chats are stored for this project.")


@app.command()
def show(chat: ChatArgument, as_json: JsonFlag = False) -> None:
    """All that was said in a chat."""
    from pacenote.chat import store
    from pacenote.chat.stored import ASSISTANT, USER
    from pacenote.cli.terminal import draw

    try:
        found = store.load(chat)
    except ActionError as error:
        fail(error, BAD_USAGE)
    entries = found.entries.values()
    if as_json:
        print(json.dumps(found.summary() | {"entries": list(map(asdict, entries))}))
        return
    parts = (f"## {USER}\n\n{it.markdown}\n\n## {ASSISTANT}" if it.author == USER else it.markdown for it in entries)
    draw(inert.plain("\n\n".join(parts)))


@app.command()
def delete(chat: ChatArgument, as_json: JsonFlag = False) -> None:
    """Delete a chat for good. The agent's runs in it stay."""
    from pacenote.chat import store

    if not store.delete(chat):
        fail("There is no such chat. `pacenote chats list` shows those that there are.", BAD_USAGE)
    print(json.dumps({"deleted": chat}) if as_json else f"Deleted {chat}.")
