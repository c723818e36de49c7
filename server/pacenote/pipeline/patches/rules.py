"""What a model's patch may touch. The step that makes a patch and the job that publishes it both check it here."""

import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import PurePosixPath

from pathspec import GitIgnoreSpec

from pacenote.agent.sandbox import environment
from pacenote.config.schema import Settings
from pacenote.context.languages import identify
from pacenote.errors import ActionError
from pacenote.pipeline.patches import scripts, tests_in
from pacenote.pipeline.patches.patch import FileChange, git_mode
from pacenote.workspace import text
from pacenote.workspace.changes import changes_between
from pacenote.workspace.files import Files
from pacenote.workspace.protection import is_protected_name
from pacenote.workspace.secrets.shapes import TOKEN

MOST_FILES, MOST_LINES = 30, 2000
CI = (".github", ".gitlab-ci.yml", ".circleci", "codeowners", "agents.md", "claude.md", "conventions.md")
# These decide what gets built or tested, so a change to one could turn any command green.
BUILDING = """setup.py setup.cfg pyproject.toml pytest.ini tox.ini noxfile.py *.pth *customize.py pytest.py unittest.py
    doctest.py /pytest/ /unittest/ /check.* /verify.* run_tests.* runtests.* package.json tsconfig*.json *.config.[jt]s
    *.config.[cm][jt]s *.setup.[jt]s setupTests.* .mocharc.* pom.xml *.gradle *.gradle.kts Cargo.toml build.rs go.mod
    Makefile CMakeLists.txt Rakefile *.csproj"""
SHORTEST_KEY = 12  # a shorter value, such as a test database's password, may be an ordinary word
NOT_PROGRAMS = ("bash", "make", "yaml", "toml", "json", "gomod", "unknown")


class PatchRules:
    def __init__(self, files: Files, settings: Settings, names: Collection[str], command: str = "") -> None:
        """`names` are the project's files, and `command` is the one that has to turn green."""
        self._files = files
        self._secrets = [value for value in environment.secret_values(settings) if len(value) >= SHORTEST_KEY]
        has_src = any(name.startswith("src/") for name in names)
        self._sources = [re.sub(r"^\./", "/", each) for each in settings.pipeline.source_paths] or ["/src/"] * has_src
        self._is_source = GitIgnoreSpec.from_lines(self._sources).match_file
        self._is_building = GitIgnoreSpec.from_lines(BUILDING.split()).match_file
        self.is_test = GitIgnoreSpec.from_lines([*tests_in.PATHS.split(), *settings.pipeline.test_paths]).match_file
        self._scripts = scripts.run_by(command, files.root)

    @property
    def sources(self) -> str:
        """Where a fix may write, in words."""
        return f"under {', '.join(self._sources)}" if self._sources else "the program's source files"

    def is_part_of_the_check(self, name: str) -> bool:
        return self.is_test(name) or self._is_building(name) or PurePosixPath(name).name in self._scripts

    def can_be_shown(self, change: FileChange) -> bool:
        """Whether the change is safe to keep in a rejected patch, which may be uploaded for all to read."""
        with suppress(ActionError):
            self._count_lines(change)
            return True
        return False

    def why_not_source(self, name: str) -> str:
        """Why a fix may not write that file, or "" if it may."""
        language, is_named = identify(name), name in (source.removeprefix("/") for source in self._sources)
        is_program = language.kind == "code" and bool(language.suffixes) and language.name not in NOT_PROGRAMS
        if self.is_test(name):
            return f"{name} is a test, and a fix may change no test (pipeline.test_paths says what is one)."
        if self.is_part_of_the_check(name) and not is_named:
            return f"{name} decides what is built or tested, so a fix may change it only if --source names it."
        if not (self._is_source(name) if self._sources else is_program):
            return f"{name} is outside the source paths: a fix may write only {self.sources}."
        return self._why_off_limits(name)

    def against_a_fix(self, changes: list[FileChange]) -> list[str]:
        problems = self._against_any(changes)
        problems += filter(None, (self.why_not_source(change.name) for change in changes))
        for change in changes if not problems else ():
            before, after = _sides(change)
            if tests_in.inline(before) != tests_in.inline(after):
                problems.append(f"A test within {change.name} was added, edited or removed.")
            if len(tests_in.SKIPPING.findall("\n".join(after))) > len(tests_in.SKIPPING.findall("\n".join(before))):
                problems.append(f"{change.name} has new code that can skip or end tests.")
        return list(dict.fromkeys(problems))

    def against_new_tests(self, changes: list[FileChange]) -> list[str]:
        others = (each for each in changes if each.before or not self.is_test(each.name) or "conftest" in each.name)
        return self._against_any(changes) + [f"{change.name} is not a new file of tests." for change in others]

    def _why_off_limits(self, name: str) -> str:
        if any(is_protected_name(part) or part.lower() in CI for part in PurePosixPath(name).parts):
            return f"{name} is protected: it belongs to git, CI, settings or the project's instructions."
        return f"{name} is excluded." if self._files.why_excluded(self._files.root / name) else ""

    def _against_any(self, changes: list[FileChange]) -> list[str]:
        if not 0 < len(changes) <= MOST_FILES:
            return [f"{len(changes)} files changed, and the limit is {MOST_FILES}." if changes else "No file changed."]
        problems, count = [], 0
        for change in changes:
            try:
                count += self._count_lines(change)
            except ActionError as error:
                problems.append(str(error))
        return problems + [f"{count:,} lines changed, and the limit is {MOST_LINES:,}."] * (count > MOST_LINES)

    def _count_lines(self, change: FileChange) -> int:
        """Counts the changed lines. Raises ActionError for a change that no patch may hold."""
        if reason := change.fault or self._why_off_limits(change.name):
            raise ActionError(reason)
        if change.after and git_mode(change.after) != git_mode(change.before or change.after._replace(mode=None)):
            raise ActionError(f"{change.name} has become executable, or stopped being so.")
        hunks = changes_between(*_sides(change))
        old, new = ("\n".join(line for hunk in hunks for line in getattr(hunk, side)) for side in ("old", "new"))
        if any(secret in new and secret not in old for secret in (*TOKEN.findall(new), *self._secrets)):
            raise ActionError(f"{change.name} has a new key or token in it.")
        return sum(len(hunk.old) + len(hunk.new) for hunk in hunks)


def _sides(change: FileChange) -> tuple[list[str], list[str]]:
    before, after = (text.lines_of(each.content, change.name) if each else [] for each in (change.before, change.after))
    return before, after
