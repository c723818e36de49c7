"""Downloads into the hub's own cache. The hub's client would start again from nothing after an interruption."""

import io
import re
from pathlib import Path
from typing import Any, Protocol

import huggingface_hub as hub
from filelock import FileLock, Timeout
from huggingface_hub import constants
from huggingface_hub.file_download import http_get, repo_folder_name
from huggingface_hub.utils import build_hf_headers  # type: ignore[attr-defined, unused-ignore]
from tqdm import tqdm

from pacenote.errors import ModelError
from pacenote.models.embedded import checksums

WORTH_REPORTING = 10e6  # bytes


class OnDownload(Protocol):
    def __call__(self, kind: str, text: str, percent: int | None = None, /) -> None: ...


def folder_of(repository: str) -> Path:
    return Path(constants.HF_HUB_CACHE, repo_folder_name(repo_id=repository, repo_type="model"))


def cached(repository: str, file: str) -> Path | None:
    """Finds the file in any cached revision, since the repository may have moved on between two downloads."""
    found = (snapshot / file for snapshot in folder_of(repository).glob("snapshots/*"))
    return max(filter(Path.is_file, found), key=lambda path: path.stat().st_mtime, default=None)


def download(repository: str, file: str, report: OnDownload) -> Path:
    url, folder = hub.hf_hub_url(repository, file), folder_of(repository)
    about = hub.get_hf_file_metadata(url)
    commit, etag = about.commit_hash or "", about.etag or ""
    target = folder / "snapshots" / commit / file
    if not (commit.isalnum() and re.fullmatch(r"[\w-]+", etag) and target.is_relative_to(folder)) or ".." in file:
        raise ModelError(f"The answer about {repository} is not a model hub's. Check HF_ENDPOINT and your proxy.")
    part = folder / "blobs" / f"{etag}.part"
    for needed in (part.parent, target.parent, folder / "refs"):
        needed.mkdir(parents=True, exist_ok=True)
    with _lock(folder.parent / ".locks" / folder.name / f"{etag}.lock", repository, report):
        if not target.exists():
            with part.open("ab") as stream:
                if about.size and stream.tell() > about.size:
                    stream.truncate(stream.seek(0))
                options = {"resume_size": stream.tell(), "expected_size": about.size, "headers": build_hf_headers()}
                http_get(url, stream, tqdm_class=_progress(repository, report), **options)  # type: ignore[arg-type]
            digest = checksums.digest_of(part)
            if len(etag) == len(digest) and etag != digest:  # a large file's tag is its SHA-256
                part.unlink()
                raise ModelError(f"The download of {repository} was damaged, and has been discarded. Try again.")
            checksums.put_in_place(part, target, digest)
            (folder / "refs" / "main").write_text(commit)
    return target


def _lock(path: Path, repository: str, report: OnDownload) -> Any:
    lock = FileLock(path)
    try:
        return lock.acquire(blocking=False)
    except Timeout:
        report("downloading", f"Another editor or command is downloading {repository}.")
        return lock.acquire()


def _progress(repository: str, report: OnDownload) -> type:
    class Bar(tqdm):  # type: ignore[misc]
        def __init__(self, **options: Any) -> None:
            super().__init__(**options | {"file": io.StringIO(), "disable": False, "mininterval": 0.5})

        def display(self, *_: object, **__: object) -> None:
            if self.total and self.total > WORTH_REPORTING:
                percent = round(100 * self.n / self.total)
                text = f"Downloading {repository}: {percent}% of {self.total / 1e6:.0f} MB."
                report("downloading", text, percent)

    return Bar
