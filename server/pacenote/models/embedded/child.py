"""The engine's process: fetches the model, serves it on loopback, and exits when its standard input closes.

It reads its options as JSON and writes JSON lines of [kind, text, percent]. Downloading here keeps heavy imports and
long conversions out of the language server, and lets one signal stop them.
"""

import json
import os
import sys
from pathlib import Path
from typing import Any

from pacenote import children
from pacenote.errors import ModelError

# Prefill notices a closed connection only between batches, so a small one lets a keystroke interrupt it.
CPU_BATCH, GPU_BATCH = 64, 512
MOST_THREADS = 8


def main() -> None:
    options = json.loads(sys.stdin.buffer.readline())
    if hasattr(os, "nice"):
        # It fills every core that it has. A keystroke must not queue behind it, nor ghost text behind chat.
        os.nice(15 if options["for_chat"] else 5)
    reports = children.pipe_to_parent()

    def report(kind: str, text: str, percent: int | None = None) -> None:
        print(json.dumps([kind, text, percent]), file=reports, flush=True)

    watcher = children.when_parent_ends(lambda: os._exit(0))
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    from pacenote.models.embedded.store import fetch  # after the line above, which its imports read

    try:
        model = fetch(options["name"], report)
        report("loading", f"Loading {model.name}.")
        server = _serve(model, options)
        report("listening", server.listening_address)
    except ModelError as error:
        report("error", str(error))
    except Exception as error:  # nobody reads this process's stderr
        report("error", f"The embedded engine could not start ({error!r}). Reinstall Pacenote, or use a model server.")
    watcher.join()


def _serve(model: Path, options: dict[str, Any]) -> Any:
    import xllamacpp

    has_gpu = any("GPU" in device["type"].name for device in xllamacpp.get_device_info())
    params = xllamacpp.CommonParams()
    params.model.path = str(model)
    params.hostnames, params.port, params.api_keys = ["127.0.0.1"], 0, [options["key"]]
    params.cors_origins, params.cors_credentials, params.cors_origins_explicit = "localhost", False, True
    params.ui = params.endpoint_slots = False
    params.cache_ram_mib = 0
    # For ghost text, one slot answers from a short prompt while the other reads a longer one.
    params.n_parallel = 1 if options["for_chat"] else 2
    params.n_ctx = params.n_parallel * options["context_tokens"]
    params.n_batch = params.n_ubatch = GPU_BATCH if has_gpu else CPU_BATCH
    params.n_cache_reuse = 256
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = options["threads"] or _threads()
    params.verbosity = 0
    try:
        return xllamacpp.Server(params)
    except RuntimeError:
        raise ModelError(
            f"The embedded engine cannot load {model}. If it is damaged, run `pacenote models pull`, or replace it."
        ) from None


def _threads() -> int:
    """Chooses a thread count. More than the free cores is far slower, so larger machines use only half."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, max(cores // 2, 2), MOST_THREADS)
