"""Lists the files that a model may read."""

import os
import stat
from collections import defaultdict
from contextlib import suppress
from itertools import filterfalse, islice
from pathlib import Path

from pacenote.config.schema import PrivacySettings
from pacenote.errors import ActionError
from pacenote.workspace import git
from pacenote.workspace.exclusions import Rule, judge
from pacenote.workspace.listing import DEEPEST, MOST_FOLDERS, Listing
from pacenote.workspace.paths import Paths
from pacenote.workspace.protection import RULE_FILES

MOST_FILES = 200_000  # where there is no git to list them


class Inventory:
    def __init__(self, paths: Paths) -> None:
        self._paths = paths
        self._verdicts: dict[str, tuple[tuple[Rule, ...], dict[str, str]]] = {}  # by folder, and then by name

    def listed(self) -> list[Path]:
        by_folder = defaultdict[str, list[str]](list)
        for name in self._unignored(self._paths.root):
            above, _, entry = name.rpartition("/")
            by_folder[above].append(entry)
        found, known = [], dict[str, tuple[Rule, ...] | None]()
        for name, entries in sorted(by_folder.items(), key=lambda pair: (bool(pair[0]) + pair[0].count("/"), pair[0])):
            if name.count("/") < DEEPEST and (rules := self._rules_unless_foreign(name, known)):
                folder, (last, verdicts) = self._paths.root / name, self._verdicts.get(name, ((), {}))
                verdicts = verdicts if rules == last else {}
                verdicts |= {entry: judge(rules, entry) for entry in entries if entry not in verdicts}
                self._verdicts[name] = rules, verdicts
                found += [folder / entry for entry in sorted(entries) if not verdicts[entry]]
        return found

    def _rules_unless_foreign(self, name: str, known: dict[str, tuple[Rule, ...] | None]) -> tuple[Rule, ...] | None:
        """Derives a folder's rules from its parent's where it can, which is far quicker than `rules_in`."""
        if name not in known:
            folder, (above, _, own) = self._paths.root / name, name.rpartition("/")
            inherited = self._rules_unless_foreign(above, known) if name else ()
            if inherited is None or self._paths.is_foreign(folder):
                known[name] = None
            elif not name or any(os.path.lexists(f"{folder}/{file}") for file in RULE_FILES):
                known[name] = self._paths.rules_in(folder)
            else:
                known[name] = tuple(rule.below(own) for rule in inherited)
        return known[name]

    def _unignored(self, root: Path) -> list[str]:
        """Lists regular files that are not ignored. By git if it can: that is faster, and knows tracked files."""
        names = git.listed(root)
        if names is None:
            names = self._walked(root)
        found = []
        for name in names:
            with suppress(OSError):
                mode = os.lstat(f"{root}/{name}").st_mode
                if stat.S_ISDIR(mode) and os.path.lexists(f"{root}/{name}/.git"):
                    found += [f"{name.rstrip('/')}/{inner}" for inner in self._unignored(root / name)]
                elif stat.S_ISREG(mode):
                    found.append(name)
        return found

    def _walked(self, root: Path) -> list[str]:
        def skips(folder: Path) -> bool:
            is_deep = len(folder.parts) - len(root.parts) >= DEEPEST  # or the listing would not count as whole
            return folder.name == ".git" or is_deep or self._paths.is_foreign(folder)

        listing = Listing(root, PrivacySettings(), self._paths.exclusions, skips)
        unignored = filterfalse(listing.ignores, listing.candidates(lambda name: name != ".git"))
        paths = list(islice(unignored, MOST_FILES + 1))
        if len(paths) > MOST_FILES or not listing.is_whole:
            limit = f"{MOST_FILES:,} files or {MOST_FOLDERS:,} folders"
            raise ActionError(f"The workspace has more than {limit} that are not ignored. Name some in .gitignore.")
        return [path.relative_to(root).as_posix() for path in paths]
