"""Finds or downloads the file for a preset, a GGUF path or a hub name. One on disk needs no network."""

import re
from pathlib import Path

import huggingface_hub as hub
import platformdirs
from filelock import FileLock
from huggingface_hub.errors import HfHubHTTPError

from pacenote.config.schema import DEFAULT_PRESET, PRESETS, TINY_PRESET
from pacenote.errors import ModelError, trying_to
from pacenote.models.embedded import checksums
from pacenote.models.embedded.download import OnDownload, cached, download, folder_of

HUB_NAME = re.compile(r"(?P<repository>\w[\w.-]*/[\w.-]+)(?:/(?P<file>.+\.gguf)|:(?P<quantisation>\w+))?")
SPLIT = re.compile(r"(.+)-\d{5}-of-((?!0{5})\d{5})\.gguf")
NOT_FOR_BUSINESS = re.compile(r"qwen2\.5-coder-3b", re.IGNORECASE)
QUANTISATIONS = ("q8_0", "q4_k_m", "")  # in order of preference


class HubError(ModelError):
    def __init__(self, name: str, error: Exception) -> None:
        refusal = next((cause for cause in (error, error.__cause__) if isinstance(cause, HfHubHTTPError)), None)
        if refusal:
            self.cause = f"The model hub refused {name} ({refusal.response.status_code})"
        else:
            local = error.strerror if isinstance(error, OSError) else None
            self.cause = f"{name} could not be downloaded ({local or 'no connection'})"
        super().__init__(f"{self.cause}. Check the name, network and disk, or name a GGUF file as the model.")


def fetch(name: str, report: OnDownload) -> Path:
    """Gets the model's file, falling back to tiny if the default cannot be downloaded."""
    try:
        return pull(name, report)
    except HubError as error:
        if name.lower() != DEFAULT_PRESET:
            raise
        fallback = _tiny(report)
        report("notice", f"{error.cause}, so Pacenote is using tiny, a small general model that is weak at code.")
        report("instead", TINY_PRESET)
        return fallback


def pull(name: str, report: OnDownload, *, thorough: bool = False) -> Path:
    found = on_disk(name)
    if found and all(_if_sound(found.with_name(part), report, thorough=thorough) for part in parts_of(found.name)):
        return found
    if name.lower() == TINY_PRESET:
        return _tiny(report)
    parts = _hub_name(name)
    if parts is None:
        raise ModelError(f"{name} is no file, preset or hub name (OWNER/REPOSITORY). Correct the model's name.")
    repository = parts["repository"]
    try:
        file = parts["file"] or _best(hub.list_repo_files(repository), parts["quantisation"])
    except Exception as error:  # the hub's client lets its HTTP library's errors through
        raise HubError(repository, error) from None
    if not file:
        raise ModelError(f"{repository} holds no such GGUF file. Name one as {repository}/FILE.gguf.")
    if NOT_FOR_BUSINESS.search(repository):
        report("notice", f"The licence of {repository} forbids commercial use. The 1.5B and 7B models allow it.")
    first, *_ = [_download(repository, part, report) for part in parts_of(file)]
    return first


def parts_of(file: str) -> list[str]:
    """A split model's files, any one of which names it. llama.cpp opens the first, and finds the others beside it."""
    split = SPLIT.fullmatch(file)
    return [f"{split[1]}-{n:05}-of-{split[2]}.gguf" for n in range(1, int(split[2]) + 1)] if split else [file]


def on_disk(name: str) -> Path | None:
    path = _tiny_file() if name.lower() == TINY_PRESET else Path(name).expanduser()
    if name.lower() not in PRESETS.keys() - {TINY_PRESET} and path.is_file():
        return path.absolute()
    parts = _hub_name(name)
    if parts is None:
        return None
    snapshots = folder_of(parts["repository"]).glob("snapshots/*")
    there = [path.relative_to(snapshot).as_posix() for snapshot in snapshots for path in snapshot.rglob("*.gguf")]
    file = parts["file"] or _best(there, parts["quantisation"])
    first = cached(parts["repository"], parts_of(file)[0]) if file else None
    return first if first and all(first.with_name(part).is_file() for part in parts_of(first.name)) else None


def _if_sound(file: Path | None, report: OnDownload, *, thorough: bool) -> Path | None:
    if not (file and checksums.is_broken(file, thorough=thorough)):
        return file
    with trying_to(f"delete {file}, which is damaged", ModelError):
        file.unlink(missing_ok=True)
    report("notice", f"{file.name} was damaged on disk, so it is being fetched again.")
    return None


def _hub_name(name: str) -> re.Match[str] | None:
    parts = HUB_NAME.fullmatch(PRESETS.get(name.lower(), name))
    return None if parts is None or parts["repository"].lower().endswith(".gguf") else parts


def _best(files: list[str], quantisation: str | None) -> str | None:
    models = sorted(file for file in files if file.endswith(".gguf") and "mmproj" not in file)
    wishes = [quantisation.lower()] if quantisation else QUANTISATIONS
    return next((file for wish in wishes for file in models if wish in file.lower()), None)


def _download(repository: str, file: str, report: OnDownload) -> Path:
    try:
        return _if_sound(cached(repository, file), report, thorough=True) or download(repository, file, report)
    except ModelError:
        raise
    except Exception as error:  # as above
        raise HubError(repository, error) from None


def _tiny_file() -> Path:
    return platformdirs.user_cache_path("pacenote") / "models" / "smollm2-135m-instruct-q8_0.gguf"


def _tiny(report: OnDownload) -> Path:
    target = _tiny_file()
    if _if_sound(target if target.exists() else None, report, thorough=False):
        return target
    from pacenote.models.embedded.convert import SOURCES, convert

    sources = {file: _download(PRESETS[TINY_PRESET], file, report) for file in SOURCES}
    report("loading", "Converting tiny to GGUF, once.")
    with trying_to(f"write {target}", ModelError), FileLock(target.with_suffix(".lock")):
        if not target.exists():  # or another editor has just made it
            part = target.with_suffix(".part")
            try:
                convert(sources, part)
                checksums.put_in_place(part, target, checksums.digest_of(part))
            finally:
                part.unlink(missing_ok=True)
    return target
