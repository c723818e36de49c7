"""The checks behind `pacenote doctor`. The model is sent only a made-up file."""

import secrets
import time
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing, suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

from pacenote.agent.sandbox.bubblewrap import why_missing
from pacenote.agent.untrusted import spoken
from pacenote.agent.written_calls import written_calls
from pacenote.completion.cursor import cursor_at
from pacenote.completion.prompt.anchor import PromptBudget, make_anchor
from pacenote.completion.prompt.builder import PromptContext, build_prompt
from pacenote.completion.prompt.sizing import FEWEST_SUFFIX_TOKENS, FIRST_TOKENS
from pacenote.config.layers import Configuration, user_file
from pacenote.config.projects import project_here
from pacenote.config.schema import DEFAULT_PRESET, Settings
from pacenote.context.index.corpus import EMPTY
from pacenote.context.languages import LANGUAGES
from pacenote.context.syntax import errors_in
from pacenote.context.view import View
from pacenote.errors import FormatChangedError, ModelError, PacenoteError, SettingsError
from pacenote.inert import plain
from pacenote.models import advice, formats, providers
from pacenote.models.base import ChatRequest, Device, Message, ModelRequest, Piece, ToolSpec, Traits
from pacenote.models.chat_choice import ChatModels
from pacenote.models.completion_model import CompletionModel
from pacenote.models.embedded import gpus
from pacenote.models.embedded.engine import ProgressKind
from pacenote.status import Status, StatusBoard
from pacenote.templates import Templates
from pacenote.usage.recorder import Recorder
from pacenote.workspace.document import Dialect, Document, Point
from pacenote.workspace.workspace import Workspace

NAMES = ENGINE, FIM, FIRST_TOKEN = "engine", "fim", "first token"
CHAT = "chat"
DEVICE = "device"  # for the embedded engine only
SLOW_SECONDS, TOO_SLOW_SECONDS = 1, 5
TYPED, ANSWER_TOKENS = ("total", "total +="), 16
CALL_TOKENS = 2048  # a reasoning model thinks first
PATH = {"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]}
READ_FILE = ToolSpec("read_file", "Reads a file.", PATH)
WRITTEN_CALL = {
    "type": "object",
    "properties": {"name": {"const": READ_FILE.name}, "arguments": PATH},
    "required": ["name", "arguments"],
}


@dataclass(frozen=True)
class Check:
    name: str
    result: Literal["ok", "warning", "failed", "skipped"]  # with a warning, suggestions still work
    message: str  # unless all is well, it ends with the remedy

    def __str__(self) -> str:
        return plain(f"{self.result:8}{self.name:13}{self.message}")


async def examine(on_status: Callable[[Status], None]) -> AsyncIterator[Check]:
    try:
        loaded = Configuration().load(project_here())
    except SettingsError as error:
        yield Check("settings", "failed", f"{error} Mend it, or start afresh with `pacenote init --force`.")
        for check in skipped("The settings come first.", (*NAMES, CHAT)):
            yield check
    else:
        source = f"{user_file()} is valid." if user_file().exists() else "The defaults; `pacenote init` writes a file."
        yield Check("settings", "warning", loaded.notice) if loaded.notice else Check("settings", "ok", source)
        for check in await model_checks(loaded.settings, on_status):
            yield check
        yield await chat_check(loaded.settings, on_status)
    yield grammars()
    yield sandbox()


def skipped(reason: str, names: tuple[str, ...] = NAMES) -> list[Check]:
    return [Check(name, "skipped", reason) for name in names]


async def model_checks(settings: Settings, on_status: Callable[[Status], None]) -> list[Check]:
    """Whether the configured model answers, fills in the middle, and is quick enough."""
    name, notices = settings.completion.model, list[str]()
    model = settings.model_named(name)
    if model is None:
        return skipped('completion.model is "none".')
    recorder = Recorder(lambda _: None)  # `pacenote stats` names a file that cannot be used
    on_spent = partial(recorder.spend_on, "doctor") if settings.usage.enabled else lambda _: None
    engine = CompletionModel(name, model, StatusBoard(on_status, notices.append), providers.connect, on_spent)
    try:
        traits = await engine.traits()
        file = secrets.token_hex(3)  # one that an engine which is running already cannot have read
        try:
            cold, warm = [await _first_token_seconds(engine, _request(file, typed, traits)) for typed in TYPED]
        except FormatChangedError:
            traits = await engine.traits()
            cold, warm = [await _first_token_seconds(engine, _request(file, typed, traits)) for typed in TYPED]
        served = Check(ENGINE, "ok", f"{traits.name or name} answers, through {model.provider}.")
        if notices and not (traits.device and notices[0] == traits.device.failure):
            served = Check(ENGINE, "warning", f"{notices[0]} Try `pacenote models pull`.")
        checks = [served, await _fim(engine, traits), _speed(cold, warm)]
        return [*checks, await _device(engine, traits.device)] if traits.device else checks
    except PacenoteError as error:
        return [Check(ENGINE, "failed", str(error)), *skipped("The engine comes first.", NAMES[1:])]
    finally:
        on_status(Status())
        await engine.close()
        await recorder.close()


async def chat_check(settings: Settings, on_status: Callable[[Status], None]) -> Check:
    """Whether the chat model makes a tool call when it is told to. Nothing is run."""
    if not settings.model_named(settings.chat.model):
        return Check(CHAT, "skipped", 'chat.model is "none".' if settings.chat.model else "No chat.model is set.")

    async def refuse(_: str) -> bool:
        return False

    models = ChatModels(feature="doctor")
    try:
        model = await models.ready(settings, refuse, lambda kind, text, _: on_status(_status(kind, text)), "chat")
        tools = (READ_FILE,) if model.takes_tools else ()
        system, _, task = Templates().render("doctor/call").partition("\n\n")
        asked = ChatRequest(system, (Message("user", task),), model.answer_tokens(CALL_TOKENS), tools=tools)
        reply = await model.reply(asked if tools else replace(asked, schema=WRITTEN_CALL))
    except PacenoteError as error:
        return Check(CHAT, "failed", str(error))
    finally:
        on_status(Status())
        await models.close()
    calls = reply.calls or written_calls(spoken(reply.text), [READ_FILE.name])[1]
    if not any(call.name == READ_FILE.name and "hello.py" in str(call.arguments) for call in calls):
        return Check(
            CHAT, "warning", f"{model.name} answers, but did not call a tool. The agent needs a stronger model."
        )
    return Check(CHAT, "ok", f"{model.name} calls a tool{'' if tools else ', held to a schema'}.")


def _status(kind: ProgressKind, message: str) -> Status:
    return Status() if kind == "notice" else Status(kind, message)


def _request(name: str, typed: str, traits: Traits) -> ModelRequest:
    templates = Templates()
    before, _, after = templates.render("doctor/sample", typed=f"{typed}\0").partition("\0")
    document = Document(f"untitled:{name}", None, before + after, "python", Dialect())
    cursor = cursor_at(Workspace(), document, Point(before.count("\n"), len(before.rpartition("\n")[2])))
    view = View(EMPTY, cursor.name, cursor.language, document.lines, cursor.row, cursor.before)
    budget = PromptBudget(FIRST_TOKENS, 0 if traits.format == "prefix" else FEWEST_SUFFIX_TOKENS, has_related=False)
    return build_prompt(PromptContext(make_anchor(cursor, view, 0, budget), templates), cursor, traits, ANSWER_TOKENS)


async def _first_token_seconds(engine: CompletionModel, request: ModelRequest) -> float | None:
    started = time.monotonic()
    async with aclosing(engine.stream(request)) as events:
        async for event in events:
            if isinstance(event, Piece):
                return time.monotonic() - started
    return None


async def _fim(engine: CompletionModel, traits: Traits) -> Check:
    better = f"A code model, such as {DEFAULT_PRESET}, does better. If this is one, set its format."
    if traits.format == "prefix":
        return Check(FIM, "warning", f"This model sees only the text before the cursor. {better}")
    if traits.format == "chat":
        return Check(FIM, "warning", f"This model is asked through chat, which is slower and less exact. {better}")
    if traits.format == "suffix-field":
        return Check(FIM, "ok", "The server fills in the middle from a suffix field.")
    marker = next((token for token, name in formats.FORMAT_BY_MARKER.items() if name == traits.format), None)
    with suppress(ModelError):  # a proxy may not pass the question on
        if marker and await engine.knows(marker) is False:
            remedy = 'Set format = "auto", or serve a model of that family.'
            return Check(FIM, "failed", f"The format is {traits.format}, but the model has no token {marker}. {remedy}")
    return Check(FIM, "ok", f"It fills in the middle, in the {traits.format} format.")


async def _device(engine: CompletionModel, device: Device) -> Check:
    sample = Templates().render("doctor/sample", typed="total += item.price * item.quantity")
    text = advice.describe(device, await advice.measure(engine, sample * 2 + "\n\ndef"))
    if device.failure:
        return Check(DEVICE, "warning", f"{text} {device.failure}")
    if engine.settings.gpu and not device.gpu and (maker := gpus.installed_gpu()):
        return Check(DEVICE, "warning", f"{text} Your {maker} GPU is idle. {await gpus.remedy()}")
    return Check(DEVICE, "ok", text)


def _speed(cold: float | None, warm: float | None) -> Check:
    if warm is None:
        remedy = "Check its name and format."
        return Check(FIRST_TOKEN, "failed", f"The model wrote nothing for an unfinished line. {remedy}")
    times = f"{1000 * warm:,.0f} ms while typing" + (f", {1000 * cold:,.0f} ms in a new place." if cold else ".")
    if warm < SLOW_SECONDS:
        return Check(FIRST_TOKEN, "ok", times)
    remedy = "That is too slow for typing. Choose a smaller model."
    return Check(FIRST_TOKEN, "warning" if warm < TOO_SLOW_SECONDS else "failed", f"{times} {remedy}")


def grammars() -> Check:
    parsed, broken = [language for language in LANGUAGES if language.grammar or language.check_grammar], []
    for language in parsed:
        try:
            errors_in("", language)
        except (ImportError, AttributeError, ValueError):  # missing, or built for another tree-sitter
            broken.append(language.name)
    if broken:
        return Check("grammars", "failed", f"Cannot load those of {', '.join(broken)}. Reinstall Pacenote.")
    return Check("grammars", "ok", f"All {len(parsed)} load.")


def sandbox() -> Check:
    if missing := why_missing():
        return Check("sandbox", "warning", f"{missing} Until then the agent runs only what you approve or allow.")
    return Check("sandbox", "ok", "bubblewrap runs a command with no network.")
