"""Starts runs on a Dask cluster. If a worker is lost, the scheduler starts its runs afresh on another."""

import asyncio
import pickle
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from pacenote import extras
from pacenote.errors import PacenoteError
from pacenote.lab.running import local
from pacenote.lab.running.local import Launch
from pacenote.lab.running.run_spec import OnEvent, RunSpec
from pacenote.lab.runs import RunResult
from pacenote.models.base import Json

CONNECT_SECONDS = 10


@asynccontextmanager
async def connected(address: str) -> AsyncIterator[Launch]:
    extras.require("distributed", "cluster")
    from distributed import Client, KilledWorker

    def pass_on(event: tuple[float, Any]) -> None:
        key, message = event[1]
        if key in listeners:
            listeners[key](message)

    async def launch(spec: RunSpec, on_event: OnEvent) -> RunResult:
        """Runs it on the cluster. Events come live, and again with the result in case some were late or lost."""
        key = f"pacenote-{secrets.token_hex(8)}"
        listeners[key] = on_event
        try:
            run, events = await client.submit(_work, pickle.dumps(spec), topic, key, key=key)
        except KilledWorker:
            return spec.ended("error", reason="Each worker that took it was lost.")
        except Exception as error:  # whatever a worker, or the connection, has raised
            raise PacenoteError(f"The cluster failed: {error!r}. Each worker needs this version of Pacenote.") from None
        finally:
            del listeners[key]
        for event in events:
            on_event(event)
        return RunResult.model_validate(run)

    listeners, topic = dict[str, OnEvent](), f"pacenote-{secrets.token_hex(8)}"
    try:
        client = await Client(address, asynchronous=True, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise PacenoteError(f"Cannot reach a Dask scheduler at {address}: {error}.") from None
    async with client:
        client.subscribe_topic(topic, pass_on)
        yield launch


def _work(pickled: bytes, topic: str, key: str) -> tuple[Json, list[Json]]:
    """Runs on a worker. The spec comes pickled, since Dask takes a dataclass apart to look for tasks in it."""
    from distributed import get_worker

    def note(event: Json) -> None:
        events.append(event)
        worker.log_event(topic, (key, event))

    worker, events = get_worker(), list[Json]()
    return asyncio.run(local.launch(pickle.loads(pickled), note)).model_dump(), events
