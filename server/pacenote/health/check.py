"""The result of one of `pacenote doctor`'s checks."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Check:
    name: str
    result: Literal["ok", "warning", "failed", "skipped"]  # with a warning, suggestions still work
    message: str  # unless all is well, it ends with the remedy
