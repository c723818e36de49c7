"""The process that finds or downloads a model. Its heavy imports end with it, and one signal stops a download."""

import json
import os
import sys

from pacenote import children
from pacenote.errors import ModelError


def main() -> None:
    name, reports = json.loads(sys.stdin.buffer.readline()), children.pipe_to_parent()

    def report(kind: str, text: str, percent: int | None = None) -> None:
        print(json.dumps([kind, text, percent]), file=reports, flush=True)

    children.when_parent_ends(lambda: os._exit(0))
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    try:
        from pacenote.models.embedded.store import fetch  # after the line above, which its imports read

        report("file", str(fetch(name, report)))
    except ModelError as error:
        report("error", str(error))
    except Exception as error:  # nobody reads this process's stderr
        report("error", f"{name} could not be fetched ({error!r}). Reinstall Pacenote, or use a model server.")
