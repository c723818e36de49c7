"""From a preset, a GGUF path or a hub name to a file on disk. What is already there is used without the network."""

import io
import re
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeGuard

import huggingface_hub as hub
import platformdirs
from huggingface_hub.constants import HF_HUB_CACHE
from huggingface_hub.errors import HfHubHTTPError
from tqdm import tqdm

from pacenote.config.schema import DEFAULT_PRESET, PRESETS, TINY_PRESET
from pacenote.errors import ModelError

Report = Callable[[str, str], None]
HUB_NAME = re.compile(r"(?P<repository>\w[\w.-]*/[\w.-]+)(?:/(?P<file>.+\.gguf)|:(?P<quantisation>\w+))?")
QUANTISATIONS = ("q8_0", "q4_k_m", "")  # in order of preference


class HubError(ModelError):
    def __init__(self, name: str, error: Exception) -> None:
        refusal = next((cause for cause in (error, error.__cause__) if isinstance(cause, HfHubHTTPError)), None)
        if refusal:
            self.cause = f"The model hub refused {name} ({refusal.response.status_code})"
        else:
            self.cause = f"{name} could not be downloaded ({error.strerror if _is_local(error) else 'no connection'})"
        super().__init__(f"{self.cause}. Check the name, network and disk, or set completion.model to a GGUF file.")


def _is_local(error: Exception) -> TypeGuard[OSError]:
    return isinstance(error, OSError) and bool(error.strerror)


def fetch(name: str, report: Report) -> Path:
    if name.lower() == TINY_PRESET:
        return _tiny(report)
    if name.lower() == DEFAULT_PRESET:
        try:
            return _from_hub(PRESETS[DEFAULT_PRESET], report)
        except HubError as error:
            stand_in = _tiny(report)
            report("instead", TINY_PRESET)
            report("notice", f"{error.cause}, so Pacenote is using tiny, a small general model that is weak at code.")
            return stand_in
    path = Path(name).expanduser()
    if path.is_file():
        return path.absolute()
    return _from_hub(PRESETS.get(name.lower(), name), report)


def _from_hub(name: str, report: Report) -> Path:
    parts = HUB_NAME.fullmatch(name)
    if not parts or parts["repository"].lower().endswith(".gguf"):
        raise ModelError(f"{name} is no file, preset or hub name (OWNER/REPOSITORY). Correct the model's name.")
    repository = parts["repository"]
    return _download(repository, parts["file"] or _choose_file(repository, parts["quantisation"]), report)


def _choose_file(repository: str, quantisation: str | None) -> str:
    def best(files: list[str]) -> str | None:
        models = sorted(file for file in files if file.endswith(".gguf") and "mmproj" not in file)
        wishes = [quantisation.lower()] if quantisation else QUANTISATIONS
        return next((file for wish in wishes for file in models if wish in file.lower()), None)

    snapshots = Path(HF_HUB_CACHE, f"models--{repository.replace('/', '--')}", "snapshots")
    try:
        chosen = best([path.name for path in snapshots.glob("*/*")]) or best(hub.list_repo_files(repository))
    except Exception as error:  # the hub's client lets its HTTP library's errors through
        raise HubError(repository, error) from None
    if not chosen:
        raise ModelError(f"{repository} holds no such GGUF file. Name one as {repository}/FILE.gguf.")
    return chosen


def _download(repository: str, file: str, report: Report) -> Path:
    cached = hub.try_to_load_from_cache(repository, file)
    if isinstance(cached, str):
        return Path(cached)

    class Progress(tqdm):  # type: ignore[misc]
        def __init__(self, **options: Any) -> None:
            super().__init__(**options | {"file": io.StringIO(), "disable": False, "mininterval": 0.5})

        def display(self, *_: object, **__: object) -> None:
            if self.total and self.total > 10e6:
                report(
                    "downloading", f"Downloading {repository}: {self.n / self.total:.0%} of {self.total / 1e6:.0f} MB."
                )

    try:
        return Path(hub.hf_hub_download(repository, file, tqdm_class=Progress))
    except Exception as error:  # as above
        raise HubError(repository, error) from None


def _tiny(report: Report) -> Path:
    target = platformdirs.user_cache_path("pacenote") / "models" / "smollm2-135m-instruct-q8_0.gguf"
    if not target.exists():
        from pacenote.models.embedded.convert import SOURCES, convert

        sources = {file: _download(PRESETS[TINY_PRESET], file, report) for file in SOURCES}
        report("loading", "Converting tiny to GGUF, once.")
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=target.parent) as folder:  # another editor may be converting too
                convert(sources, Path(folder, target.name))
                Path(folder, target.name).replace(target)
        except OSError as error:
            raise ModelError(f"Cannot write {target}: {error.strerror}. Make room there.") from None
    return target
