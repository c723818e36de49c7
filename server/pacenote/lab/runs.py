"""One run's result, and the file of them: a JSON object a line. This is a stored format."""

import json
import re
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from pacenote.errors import ActionError, trying_to
from pacenote.lab.metrics import Metric
from pacenote.pipeline.answers import AnyCase, Text

VERSION = 1
MOST_LINES, MOST_BYTES = 200_000, 100_000_000
RunOutcome = Literal["success", "failure", "timeout", "error"]
# Other programs write NaN for a figure that they lack.
Figure = Annotated[
    Annotated[float, Field(ge=0, le=1e15)] | None, BeforeValidator(lambda value: None if value != value else value)
]
RunKey = tuple[str, str, int]


class RunResult(BaseModel):
    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)

    version: int = VERSION
    scenario: Annotated[Text, Field(min_length=1)]
    arm: Annotated[Text, Field(min_length=1)]
    repetition: int
    outcome: Annotated[RunOutcome, AnyCase]
    seconds: Figure = None
    tokens: Figure = None
    usd: Figure = None
    lint: Figure = None
    similarity: Annotated[float, Field(ge=0, le=1)] | None = None
    tools: dict[Text, Annotated[int, Field(ge=0, le=1e9)]] | None = None  # how often each was called
    reason: Text = ""

    @property
    def key(self) -> RunKey:
        return self.scenario, self.arm, self.repetition

    @property
    def is_complete(self) -> bool:
        return self.outcome in ("success", "failure")

    def value(self, metric: Metric) -> float | None:
        return float(self.outcome == "success") if metric == "success" else getattr(self, metric)


def read(file: Path) -> tuple[list[RunResult], list[str]]:
    """Reads the runs, and gives notices about them. A last line that a kill cut short is passed over."""
    with trying_to(f"read {file}"), file.open("rb") as stream:
        content = stream.read(MOST_BYTES + 1)
    if len(content) > MOST_BYTES or content.count(b"\n") > MOST_LINES:
        raise ActionError(f"{file} is over the limit of {MOST_LINES:,} lines or {MOST_BYTES:,} bytes.")
    try:
        lines = re.split(r"\r\n?|\n", content.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise ActionError(f"{file} is not UTF-8 text. Save it as UTF-8.") from None
    runs, notices = [], []
    for number, line in enumerate(lines, 1):
        place = f"Line {number} of {file}"
        try:
            runs += [_parsed(line, place)] if line.strip() else []
        except RecursionError:
            raise ActionError(f"{place} is nested too deeply. Each line should be one run.") from None
        except ValueError:
            if number < len(lines) or not runs:
                raise ActionError(f"{place} is not JSON. Each line should be one run.") from None
            notices.append(f"The last line of {file.name} is cut short, and was passed over.")
    if repeats := len(runs) - len({run.key for run in runs}):
        notices.append(f"{repeats} runs have the scenario, arm and repetition of another. Each was counted.")
    return runs, notices


def _parsed(line: str, place: str) -> RunResult:
    fields = json.loads(line)
    if isinstance(fields, dict):
        fields = {key.lower(): value for key, value in fields.items()}
        if str(fields.get("version", VERSION)) != str(VERSION):
            raise ActionError(f"{place} has version {fields['version']}, which needs a later Pacenote.")
    try:
        return RunResult.model_validate(fields)
    except ValidationError as failure:
        error = failure.errors()[0]
        raise ActionError(f"{place}: {'.'.join(map(str, error['loc'][:1])) or 'a run'}: {error['msg']}.") from None
