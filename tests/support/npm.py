"""Published schemas, from the npm packages of those who own them."""

import json
import re
import subprocess
import tarfile
import tempfile
from pathlib import Path

import platformdirs
from filelock import FileLock

from support.programs import require

KEPT = platformdirs.user_cache_path("pacenote-tests")


def json_in(package, name):
    file = KEPT / (re.sub(r"\W", "-", package) + ".json")
    KEPT.mkdir(parents=True, exist_ok=True)
    with FileLock(file.with_suffix(".lock")), tempfile.TemporaryDirectory(dir=KEPT) as scratch:
        if not file.exists():
            subprocess.run([require("npm"), "pack", package], cwd=scratch, check=True, capture_output=True)
            with tarfile.open(next(Path(scratch).glob("*.tgz"))) as archive:
                (whole := Path(scratch, "whole")).write_bytes(archive.extractfile(f"package/{name}").read())
            whole.rename(file)
    return json.loads(file.read_bytes())
