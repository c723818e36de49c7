"""Reads a failed CI run's log, and keeps the part that shows the failure."""

import re
from typing import BinaryIO

from pacenote.agent.leaks import ESCAPE
from pacenote.errors import ActionError
from pacenote.pipeline.github.client import GitHub
from pacenote.workspace.secrets import PROSE, mask

TIMESTAMP = re.compile(r"^\d{4}-\d\d-\d\dT[\d:.]+Z ", re.MULTILINE)
LAST_ERROR = "##[error]"
MOST_JOBS, LONGEST = 3, 200_000
MOST_BYTES = 100_000_000


def of_stream(stream: BinaryIO) -> str:
    if len(log := stream.read(MOST_BYTES + 1)) > MOST_BYTES:
        raise ActionError(f"The log is larger than the limit of {MOST_BYTES:,} bytes. Give its end.")
    return cleaned(log)


def cleaned(log: bytes) -> str:
    """The log up to its last error, masked and without timestamps. What follows is the runner clearing up."""
    text = log.decode("utf-8-sig", "replace").replace("\r\n", "\n")
    if LAST_ERROR in text:
        end = text.find("\n", text.rindex(LAST_ERROR))
        text = text[:end] if end > 0 else text
    return mask(TIMESTAMP.sub("", ESCAPE.sub("", text[-LONGEST:])), PROSE).strip()


async def of_run(github: GitHub, run: int) -> str:
    jobs = [job async for job in github.each(f"/actions/runs/{run}/jobs", "jobs") if job["conclusion"] == "failure"]
    logs = [(job["name"], await github.download(f"/actions/jobs/{job['id']}/logs")) for job in jobs[:MOST_JOBS]]
    return "\n\n".join(f"The job {name}:\n{cleaned(log)}" for name, log in reversed(logs))
