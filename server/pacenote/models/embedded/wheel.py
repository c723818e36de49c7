"""The process that runs llama.cpp from the xllamacpp wheel, on loopback. It exits when its standard input closes."""

import json
import os
import sys
from collections.abc import Callable
from typing import Any

from pacenote import children
from pacenote.errors import ModelError
from pacenote.models.embedded.options import HOST, ServerOptions

# A keystroke that interrupts the reading of a prompt waits for up to two batches, so each must be brief.
BATCH_A_THREAD, GPU_BATCH = 8, 512
CACHE_REUSE = 256  # tokens; a run this long is moved within the prompt instead of being read again
# What the wheel needs of the system, by words of the loader's error.
MISSING = {
    "libgomp": "GCC's OpenMP library. Install it: `sudo apt install libgomp1`, or `sudo dnf install libgomp`",
    "DLL load failed": "Microsoft's Visual C++ runtime. Install it: `winget install Microsoft.VCRedist.2015+.x64`",
}


def main() -> None:
    options, reports = ServerOptions(**json.loads(sys.stdin.buffer.readline())), children.pipe_to_parent()

    def report(kind: str, text: str) -> None:
        print(json.dumps([kind, text]), file=reports, flush=True)

    watcher = children.when_parent_ends(lambda: os._exit(0))
    try:
        server = serve(options, lambda gpu: report("device", gpu))
        report("listening", server.listening_address.rpartition(":")[2])
    except ModelError as error:
        report("error", str(error))
    except Exception as error:  # nobody reads this process's stderr
        report("error", why_not_started(error))
    watcher.join()


def why_not_started(error: Exception) -> str:
    for words, library in MISSING.items():
        if isinstance(error, ImportError) and words in str(error):
            return f"The embedded engine needs {library}."
    return f"The embedded engine could not start ({error!r}). Reinstall Pacenote, or use a model server."


def serve(options: ServerOptions, on_gpu: Callable[[str], None], cpu_batch: int = 0) -> Any:
    import xllamacpp

    devices = xllamacpp.get_device_info() if options.gpu else []
    gpu = next((device["description"] for device in devices if "GPU" in device["type"].name), "")
    on_gpu(gpu)
    params = xllamacpp.CommonParams()
    params.model.path = options.model
    params.hostnames, params.port, params.api_keys = [HOST], 0, [options.key]
    params.cors_origins, params.cors_credentials, params.cors_origins_explicit = "localhost", False, True
    params.ui = params.endpoint_slots = False
    params.cache_ram_mib, params.n_cache_reuse = options.remembered_megabytes, CACHE_REUSE
    params.n_parallel, params.n_ctx = options.slots, options.slots * options.context_tokens
    params.n_batch = params.n_ubatch = GPU_BATCH if gpu else cpu_batch or BATCH_A_THREAD * max(options.threads, 2)
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = options.threads
    params.cpuparams.poll = params.cpuparams_batch.poll = 0  # in a build without OpenMP, as on macOS
    if not gpu:
        params.n_gpu_layers, params.no_op_offload = 0, True
        params.flash_attn_type = xllamacpp.llama_flash_attn_type(0)  # off: it writes slower after a long prompt
    params.verbosity = 0
    try:
        return xllamacpp.Server(params)
    except RuntimeError:
        remedy = "If it is damaged, run `pacenote models pull`, or replace it."
        raise ModelError(f"The embedded engine cannot load {options.model}. {remedy}") from None
