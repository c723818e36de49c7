"""One request for ghost text at a gap, through the same session that an editor has."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from pacenote.agent.events import Answered, Noticed, Prompted, Record
from pacenote.completion.services import Services
from pacenote.completion.session import EditorSession
from pacenote.config.layers import Configuration
from pacenote.errors import PacenoteError
from pacenote.lab.bundle import unpack
from pacenote.lab.running.run_spec import RunSpec
from pacenote.lab.runs import RunOutcome, RunResult
from pacenote.lab.scenarios import scoring
from pacenote.lab.scenarios.gaps import Gap
from pacenote.models import providers
from pacenote.models.base import Model
from pacenote.models.chat_model import Spent
from pacenote.models.tokens import count_tokens
from pacenote.status import StatusBoard
from pacenote.usage.recorder import Recorder
from pacenote.usage.records import Spending
from pacenote.workspace.disk import Stored
from pacenote.workspace.document import Dialect, Document, Point
from pacenote.workspace.secrets import mask
from pacenote.workspace.workspace import Workspace


@asynccontextmanager
async def session_for(
    root: Path,
    settings: dict[str, Any],
    connect: providers.Connect = providers.connect,
    on_spent: Callable[[Spending], None] = lambda _: None,
) -> AsyncIterator[tuple[EditorSession, Workspace, Configuration]]:
    """Opens a session with `settings` laid over the user's own, and with the project indexed."""
    configuration, workspace = Configuration(), Workspace([root.resolve()])
    configuration.override("the benchmark", settings, trusted=True)
    session = EditorSession(Services(workspace, configuration, StatusBoard(lambda _: None, print), on_spent, connect))
    try:
        session.services.index_folders()
        await session.services.indexer.settle()
        yield session, workspace, configuration
    finally:
        await session.close()


async def run(spec: RunSpec, gap: Gap, root: Path, record: Callable[[Record], None]) -> RunResult:
    """Scores one suggestion. The gap is cut on disk too, or the index would know it. Loading is not timed."""

    def report(kind: str, text: str, percent: int | None) -> None:
        notices.extend([text] * (kind == "notice"))

    def connect(*_: object) -> Model:
        assert model
        return model

    def spend(spending: Spending) -> None:
        costs.append(spending.dollars or 0)
        if settings.usage.enabled:
            recorder.spend_on("experiments", spending)

    project = gap.project | {gap.path: Stored((gap.before + gap.after).encode(errors="replace"))}
    await asyncio.to_thread(unpack, project, root)
    settings, notices = spec.arm.settings, list[str]()
    recorder, costs = Recorder(lambda _: None), list[float]()
    wanted = settings.model_named(settings.completion.model)
    model = wanted and providers.connect(wanted, report)
    try:
        loading = asyncio.ensure_future(model.traits() if model else asyncio.sleep(0))
        async with session_for(root, spec.arm.values, connect, spend) as (session, workspace, _):
            await loading
            if notices:  # such as that another model stands in, which would make the arm a different one
                raise PacenoteError(notices[0])
            path, point = root / gap.path, Point(gap.before.count("\n"), len(gap.before.rpartition("\n")[2]))
            document = Document(path.as_uri(), path, gap.before + gap.after, "", Dialect())
            workspace.documents[document.uri] = document
            session.opened(document)
            await session.services.indexer.settle()
            started = time.monotonic()
            answer = await asyncio.wait_for(session.suggest(document, point, invoked=True), spec.seconds)
            seconds = time.monotonic() - started
    except TimeoutError:
        return spec.ended("timeout", seconds=spec.seconds, usd=sum(costs) or None)
    finally:
        if model:
            await model.close()
        await recorder.close()
    if answer.error:
        raise answer.error
    told, rest = answer.explanation, gap.after.partition("\n")[0]
    read, written = count_tokens(told.prompt + (told.suffix or "")), count_tokens(told.raw)
    spent = Spent(read, written, providers.cost(wanted, read, written) if wanted else 0, estimated=True)
    suggested, truth = answer.suggestion.text + rest[answer.suggestion.replaces :], gap.truth + rest
    record(Prompted(told.prompt, settings.completion.model))
    record(Answered(mask(answer.suggestion.text), (), spent))
    record(Noticed(f"{told.reason} The file has:\n{mask(gap.truth)}".strip()))
    figures = {"seconds": seconds, "tokens": spent.tokens, "usd": spent.usd}
    outcome: RunOutcome = "success" if scoring.is_exact(suggested, truth) else "failure"
    return spec.ended(outcome, similarity=scoring.similarity(suggested, truth), **figures)
