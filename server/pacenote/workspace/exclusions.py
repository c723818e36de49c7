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
    *("!cacert.pem", "!roots.pem"),  # public certificates, without which Python's HTTP and gRPC clients do not start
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


class Rule(NamedTuple):
    """As it applies in one folder."""

    reason: str
    prefix: str  # that folder, as the patterns see it
    patterns: tuple[str, ...]
    unless: "Rule | None" = None

    def below(self, folder: str) -> "Rule":
        return Rule(self.reason, f"{self.prefix}{folder}/", self.patterns, self.unless and self.unless.below(folder))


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

    def rules_in(self, folder: Path, root: Path | None, privacy: PrivacySettings) -> tuple[Rule, ...]:
        def seen_from(base: Path) -> str:
            return "" if base == folder else f"{folder.relative_to(base).as_posix()}/"

        inside = seen_from(root if root and folder.is_relative_to(root) else Path(folder.anchor))
        allowed = Rule("", inside, tuple(privacy.allow))
        whole = f"{folder.as_posix().rstrip('/')}/"
        return (
            Rule("it may hold credentials (privacy.allow lifts this)", whole, BUILT_IN, allowed),
            *(Rule("it matches privacy.exclude", inside, (pattern,)) for pattern in privacy.exclude),
            *(
                Rule(f"it matches {above / IGNORE_FILE}", seen_from(above), patterns)
                for above in (folder, *folder.parents)
                if (patterns := self._patterns(above / IGNORE_FILE))
            ),
        )

    def judge(self, rules: tuple[Rule, ...], name: str) -> str:
        """Why the entry of that name is excluded, or "". A folder's name ends with a slash."""
        return next((rule.reason for rule in rules if self._matches(rule, name)), "")

    def _reason(self, path: Path, root: Path | None, privacy: PrivacySettings) -> str:
        return self.judge(self.rules_in(path.parent, root, privacy), path.name)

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

    def _matches(self, rule: Rule, name: str) -> bool:
        is_named = self._spec(rule.patterns).match_file(_folded(rule.prefix + name))
        return is_named and not (rule.unless and self._matches(rule.unless, name))

    def _spec(self, patterns: tuple[str, ...]) -> GitIgnoreSpec:
        if patterns not in self._specs:
            self._specs[patterns] = GitIgnoreSpec.from_lines(map(_folded, patterns))
        return self._specs[patterns]


def _folded(name: str) -> str:
    """File systems differ on case and on how accents are composed; an exclusion should hold on all of them."""
    return unicodedata.normalize("NFC", name).lower()
