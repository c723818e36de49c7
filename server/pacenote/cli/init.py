"""`pacenote init`: a first settings file, for the models that the user has."""

import json
import os
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pacenote.cli.output import BAD_USAGE, FAILURE, JsonFlag, fail, has_keyboard, show_progress, tell
from pacenote.errors import ModelError, trying_to
from pacenote.inert import plain

if TYPE_CHECKING:
    from pacenote.config.schema import Settings
    from pacenote.config.starter import Choice
    from pacenote.health import Check

NAMES = "embedded, llamacpp, ollama, lmstudio, openai, anthropic, mistral, gemini, deepseek, openrouter or azure."


def init(
    provider: Annotated[str | None, typer.Option(help=NAMES, show_default=False)] = None,
    url: Annotated[str | None, typer.Option(help="The server's address.", show_default=False)] = None,
    name: Annotated[str | None, typer.Option(help="Ghost text's model there.", show_default=False)] = None,
    chat_name: Annotated[str | None, typer.Option(help="Chat's model there.", show_default=False)] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Take what it finds and proposes, without asking.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Replace the settings file if there is one.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Find the models that you have, test one each for ghost text and chat, and write a commented settings file."""
    from pacenote.config import layers
    from pacenote.config.mistakes import SettingsLayer, validate
    from pacenote.config.starter import starter_text
    from pacenote.workspace import disk

    file, can_ask = layers.user_file(), has_keyboard() and not yes
    if file.exists() and not force:
        force = can_ask and typer.confirm(f"{file} exists. Replace it?", err=True)
        if not force:
            fail(f"{file} exists, and is left as it is. Edit it, or replace it with --force.", FAILURE)
    is_open = not (provider or url or name or chat_name)
    proposal = _proposed(can_ask) if is_open and (can_ask or yes) else None
    ghost_text, chat = proposal or _named(provider, url, name, chat_name, asks=can_ask and provider is None)
    content = starter_text(ghost_text, chat).encode(errors="replace")
    values = layers.parse(file, content).values
    checks = _tested(validate(values, [SettingsLayer("Nothing was written", values)]))
    has_failed = any(check.result == "failed" for check in checks)
    # A script that names its provider may well set up before its server or key is there.
    if has_failed and (yes or (can_ask and not typer.confirm("Write the settings all the same?", err=True))):
        fail("A model has failed its test, so nothing was written.", FAILURE)
    real = Path(os.path.realpath(file))  # it is often a link into a repository of dotfiles
    with trying_to(f"write {file}"):
        real.parent.mkdir(parents=True, exist_ok=True)
    disk.write(real.parent, real, disk.Stored(content))
    result = {"file": str(file), "provider": ghost_text.service, "checks": list(map(asdict, checks))}
    print(json.dumps(result) if as_json else f"Wrote {file}. Check it with `pacenote doctor`.")


def _proposed(can_ask: bool) -> "tuple[Choice, Choice | None] | None":
    """None if there is nothing but the default to propose, or the user wants something else."""
    import asyncio

    from pacenote import discovery

    findings = asyncio.run(discovery.find_all())
    for found in findings:
        tell(plain(f"Found {found.service} at {found.url}, with {found.count} model{'s' * (found.count != 1)}."))
    ghost_text, chat = discovery.propose(findings)
    if ghost_text.service == "embedded" and chat is None:
        return None
    leaves = ". What you chat about is sent there" if chat and chat.key else ""
    tell(plain(f"Ghost text: {ghost_text}\nChat: {chat or 'none yet'}{leaves}"))
    return (ghost_text, chat) if not can_ask or typer.confirm("Use these?", default=True, err=True) else None


def _named(
    service: str | None, url: str | None, name: str | None, chat_name: str | None, *, asks: bool
) -> "tuple[Choice, Choice | None]":
    import asyncio

    from pacenote import discovery
    from pacenote.config.starter import SERVICES, Choice

    if asks:
        tell("\n".join(f"  {choice:11} {each.about}" for choice, each in SERVICES.items()))
        while (service := typer.prompt("Provider", "embedded", err=True).strip().lower()) not in SERVICES:
            tell(f"Choose one of {', '.join(SERVICES)}.")
    service = (service or "embedded").lower()
    usual = SERVICES.get(service) or fail(f"There is no provider {service}: use {', '.join(SERVICES)}.", BAD_USAGE)
    if service == "embedded":
        if url:
            fail("The embedded engine has no address. Give --provider with --url.", BAD_USAGE)
        name = name or (typer.prompt("Model", usual.name, err=True) if asks else usual.name)
        return Choice(service, "", name.strip()), Choice(service, "", chat_name.strip()) if chat_name else None
    address = discovery.usual_url(service)
    address = discovery.full_url(
        service, url or (typer.prompt("Address", address or None, err=True) if asks else address)
    )
    if not address:
        fail("Give your resource's address with --url, or in AZURE_OPENAI_ENDPOINT.", BAD_USAGE)
    is_the_vendor = address == usual.url or service != "openai"  # other servers have other models
    quick, able, trouble = usual.name * is_the_vendor, "", "It lists none that suits."
    try:
        found = asyncio.run(discovery.examine(service, address))
        able = found.chat.name if found.chat else ""
        quick = found.ghost_text.name if found.ghost_text else able or quick
    except (ModelError, ValueError) as error:  # the settings' own check words a faulty address
        trouble = str(error)
    quick = (name or (typer.prompt("Model", quick, err=True) if asks else quick)).strip()
    if not quick and usual.key and is_the_vendor:
        fail(f"No model of {service} could be chosen. {trouble} Or give one with --name.", FAILURE)
    able = (chat_name or able or quick * (service == "azure")).strip()
    return Choice(service, address, quick), Choice(service, address, able) if able else None


def _tested(settings: "Settings") -> "list[Check]":
    """An embedded model is tested only if it is there, since its download can take many minutes."""
    import asyncio

    from pacenote import health
    from pacenote.models.embedded.store import on_disk

    def is_there(name: str) -> bool:
        model = settings.model_named(name)
        return model is None or model.provider != "embedded" or bool(on_disk(model.name))

    async def run() -> list[health.Check]:
        later = "It is downloaded when it is first used."
        ghost_text = await health.model_checks(settings, show_progress) if is_there(settings.completion.model) else []
        chat = [await health.chat_check(settings, show_progress)] if is_there(settings.chat.model) else []
        return [
            *(ghost_text or health.skipped(later, (health.ENGINE,))),
            *(chat or health.skipped(later, (health.CHAT,))),
        ]

    checks = asyncio.run(run())
    for check in checks:
        tell(str(check))
    return checks
