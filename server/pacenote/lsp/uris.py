"""Turns a URI into the path of the file that it names."""

import re
from pathlib import Path, PurePath, PureWindowsPath
from urllib.parse import unquote, urlsplit


def path_of(uri: str) -> Path | None:
    """Takes any scheme, since a notebook cell, or a file's older version, is as private as the file itself."""
    parts = urlsplit(uri)
    if parts.scheme == "untitled" and "." not in parts.path:
        return None
    path = unquote(parts.path).replace("\0", "")
    if parts.scheme == "file" and parts.netloc not in ("", "localhost"):
        path = f"//{parts.netloc}{path}"
    if re.match(r"/[A-Za-z]:", path):  # VS Code writes c%3A where others write C:
        path = PureWindowsPath(path[1].upper() + path[2:]).as_posix()
    return Path(path) if PurePath(path).name else None
