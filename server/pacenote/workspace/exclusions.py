"""The one list of files that no model, index or draft may read."""

import os
import re
import unicodedata
from pathlib import Path
from typing import NamedTuple

from cachetools import LRUCache
from pathspec import GitIgnoreSpec

from pacenote.config import watched
from pacenote.config.schema import PrivacySettings
from pacenote.errors import SettingsError

IGNORE_FILE = ".pacenoteignore"
BUILT_IN = (
    *(".env*", "*.env", "!.env*/", "!*.env/"),  # a folder named .env is a virtual environment, or a project's home
    *("*.pem", "*.key", "*.p8", "*.p12", "*.pfx", "*.ppk", "*.jks", "*.keystore", "*.kdbx", "*.gpg", "*.ovpn"),
    *("id_rsa*", "id_dsa*", "id_ecdsa*", "id_ed25519*", ".ssh/", ".gnupg/", ".aws/", ".azure/", ".kube/"),
    *(".netrc", "_netrc", ".npmrc", ".pypirc", ".pgpass", ".my.cnf", ".htpasswd", ".git-credentials", ".vault-token"),
    *("**/.docker/config.json", "**/.git/config", "**/gh/hosts.yml", "kubeconfig", "*.tfvars", "*.tfstate*"),
    *(f"{name}.{kind}" for name in ("*credentials", "secrets", "secret") for kind in ("json", "yaml", "yml", "toml")),
    *("credentials", "!credentials/", "credentials.ini", "client_secret*.json", "service-account*.json"),
)


class Verdict(NamedTuple):
    """With all that it rests on, since it is wanted at every keystroke and must never be out of date."""

    reason: str
    target: str
    privacy: PrivacySettings
    ignore_files: tuple[str, ...]
    stamp: watched.Stamp


class Exclusions:
    """Each source of patterns is judged alone, so a `!` in one never lifts what another excludes."""

    def __init__(self) -> None:
        self._specs: LRUCache[tuple[str, ...], GitIgnoreSpec] = LRUCache(256)
        self._files: LRUCache[Path, tuple[watched.Stamp, tuple[str, ...]]] = LRUCache(4096)
        self._verdicts: LRUCache[tuple[Path, Path | None], Verdict] = LRUCache(4096)

    def reason(self, path: Path, root: Path | None, privacy: PrivacySettings) -> str:
        """Why `path` is excluded, or "". A link is excluded if its target is."""
        target, last = os.path.realpath(path), self._verdicts.get((path, root))
        if last and (last.target, last.privacy, last.stamp) == (target, privacy, watched.stamp(last.ignore_files)):
            return last.reason
        ignore_files = tuple(f"{folder}/{IGNORE_FILE}" for folder in {*path.parents, *Path(target).parents})
        stamp, found = watched.stamp(ignore_files), self._reason(path, root, privacy)
        if not found and Path(target) != path:
            found = self._reason(Path(target), root and Path(os.path.realpath(root)), privacy)
        self._verdicts[path, root] = Verdict(found, target, privacy, ignore_files, stamp)
        return found

    def _reason(self, path: Path, root: Path | None, privacy: PrivacySettings) -> str:
        base = root if root and path.is_relative_to(root) else Path(path.anchor)
        inside = path.relative_to(base).as_posix()
        if self._matches(BUILT_IN, path.as_posix()) and not self._matches(tuple(privacy.allow), inside):
            return "it may hold credentials (privacy.allow lifts this)"
        if any(self._matches((pattern,), inside) for pattern in privacy.exclude):
            return "it matches privacy.exclude"
        for folder in path.parents:
            patterns = self._patterns(folder / IGNORE_FILE)
            if patterns and self._matches(patterns, path.relative_to(folder).as_posix()):
                return f"it matches {folder / IGNORE_FILE}"
        return ""

    def _patterns(self, file: Path) -> tuple[str, ...]:
        stamp = watched.stamp([file])
        if file not in self._files or self._files[file][0] != stamp:
            patterns = tuple(watched.decode(file, watched.read_bytes(file)).splitlines())
            try:
                self._spec(patterns)
            except (ValueError, re.error) as error:
                raise SettingsError(
                    f"{file}: {error}. Write patterns as in .gitignore, with / between folders."
                ) from None
            self._files[file] = stamp, patterns
        return self._files[file][1]

    def _matches(self, patterns: tuple[str, ...], name: str) -> bool:
        return self._spec(patterns).match_file(_folded(name))

    def _spec(self, patterns: tuple[str, ...]) -> GitIgnoreSpec:
        if patterns not in self._specs:
            self._specs[patterns] = GitIgnoreSpec.from_lines(map(_folded, patterns))
        return self._specs[patterns]


def _folded(name: str) -> str:
    """File systems differ on case and on how accents are composed; an exclusion should hold on all of them."""
    return unicodedata.normalize("NFC", name).lower()
