"""Names that mean something else to Windows than they seem to. On other systems, each name means itself."""

import os
import stat
import sys
from contextlib import suppress
from pathlib import Path


def plain(path: Path) -> Path:
    """Returns the file that is meant: `a.pem.`, `a.pem ` and `a.pem::$DATA` all open `a.pem`."""
    if sys.platform != "win32":
        return path
    names = path.parts[1:] if path.anchor else path.parts
    return Path(path.anchor, *(name if name == ".." else name.partition(":")[0].rstrip(". ") for name in names))


def names_a_stream(path: Path) -> bool:
    return sys.platform == "win32" and ":" in str(path).removeprefix(path.anchor)


def is_device_or_remote(path: Path, root: Path) -> bool:
    """Whether it is like `NUL` or `//host/share`. Merely looking at a share sends that host the user's login."""
    if sys.platform != "win32":
        return False
    full = os.path.abspath(path)  # noqa: PTH100 - only spells it out, and opens nothing
    return full.startswith(("\\\\", "\\??\\")) and not Path(full).is_relative_to(root.anchor)


def is_junction(folder: Path) -> bool:
    """Whether it is Windows' other kind of link, which Python takes for an ordinary folder."""
    if sys.platform == "win32":
        with suppress(OSError):
            return os.lstat(folder).st_reparse_tag == stat.IO_REPARSE_TAG_MOUNT_POINT
    return False
