"""What happened between two revisions: the commits, the diffstat and the new migrations."""

import os
import posixpath
import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

from pacenote.errors import ActionError
from pacenote.pipeline.parts import Section, section
from pacenote.pipeline.repository import DEEPER, Repository, lines_in, shown
from pacenote.workspace import git, text
from pacenote.workspace.files import Files
from pacenote.workspace.secrets import PROSE, Origin

MIGRATION = re.compile(
    r"(?:^|/)(?:(?:migrations|db/migrat(?:e|ion)|alembic/versions|db/changelog)/(?:.*/)?(?!__init__|env\.py|readme|\.)[^/]+"
    r"\.(?:sql|py|rb|[jt]s|go|php|cs|exs|java|kt|xml|ya?ml)|V\d[\d._]*__[^/]+\.sql)$(?<!down\.sql)",
    re.IGNORECASE,
)
TESTS = re.compile(r"(?:^|/)(?:tests?|spec|__tests__)/")
IN_SUBJECT = re.compile(r"(?<![\w/])#(\d{1,9})\b")
IN_TRAILER = re.compile(r"^(?:PR|PR-URL|Pull-Request):.*[#/](\d{1,9})\s*$", re.MULTILINE | re.IGNORECASE)
MOST_COMMITS, MOST_BODY_LINES, MOST_MIGRATION_LINES, MOST_COUNTED_FILES = 5000, 20, 60, 100


@dataclass(frozen=True)
class Commit:
    sha: str
    message: str

    @cached_property
    def pulls(self) -> set[int]:
        """The numbers of the pull requests named in its subject, where GitHub puts them, or in a trailer."""
        return set(map(int, IN_SUBJECT.findall(self.message.partition("\n")[0]) + IN_TRAILER.findall(self.message)))


@dataclass(frozen=True)
class Migration:
    name: str
    commit: Commit  # that added it
    lines: list[str]


@dataclass(frozen=True)
class CommitRange:
    start: str  # empty for the whole history
    end: str
    commits: list[Commit]
    migrations: list[Migration]
    diffstat: list[str]

    def sections(self) -> list[Section]:
        """The material for the model. A migration follows its commit, so that both are likely to be in one part."""
        sections, migrations = [], defaultdict[str, list[Migration]](list)
        for each in self.migrations:
            migrations[each.commit.sha].append(each)
        for commit in self.commits:
            lines = [shown(line) for line in commit.message.splitlines() if line.strip()]
            subject, *body = text.masked(lines or [""], PROSE)
            indented = [f"  {line}" for line in body[:MOST_BODY_LINES]]
            sections.append(section(f"Commit {commit.sha[:8]}", [subject, *indented]))
            for each in migrations[commit.sha]:
                sections.append(section(f"New migration in {commit.sha[:8]}: {shown(each.name)}", each.lines))
        return [*sections, section("Lines added and removed:", self.diffstat)]


def gather(files: Files, span: str) -> CommitRange:
    """Reads the range `span`: FROM..TO. A lone TO starts at the tag before it, and ..TO at the first commit."""
    repository = Repository(files.root)
    start, dots, end = span.strip().partition("..")
    if end.startswith("."):
        raise ActionError("Give the range with two dots, as in v1.0..v1.1.")
    end = (end if dots else start) or "HEAD"
    last = repository.commit(end)
    start = start if dots else _tag_before(repository, end)
    first = start and repository.commit(start)
    if not first and repository.is_shallow:
        raise ActionError(f"The start of the history is not here. {DEEPER}")
    shape = ("-z", "--no-show-signature", "--encoding=UTF-8", "--format=%H %B")
    log = repository.text("log", *shape, f"-{MOST_COMMITS + 1}", f"{first}..{last}" if first else last, "--")
    commits = [Commit(*entry.split(" ", 1)) for entry in reversed(log.split("\0")) if entry]
    if len(commits) > MOST_COMMITS:
        raise ActionError(f"The range has more than the limit of {MOST_COMMITS:,} commits. Give a later start.")
    base = repository.fork_point(first, last) if first else repository.empty_tree()
    if base == last != first:
        raise ActionError(f"{end} comes before {start}. Give the range as {end}..{start}.")
    return CommitRange(start, end, commits, _migrations(files, base, last, commits), _diffstat(files, base, last))


def _tag_before(repository: Repository, end: str) -> str:
    """The previous tag of the same kind: v1.1 follows v1.0, and not a nightly tag or its own release candidate."""
    version, kind = re.fullmatch(r"([\w/@-]*?)\d+(?:\.\d+)*(.*)", end), []
    if version and repository.find(f"refs/tags/{end}"):
        kind = [f"--match={version[1]}[0-9]*", *[f"--exclude={version[1]}[0-9]*[a-zA-Z-]*"] * (not version[2])]
    tag = git.ask(repository.root, "describe", "--tags", "--abbrev=0", *kind, f"{repository.commit(end)}^")
    return (tag or b"").decode(errors="replace").strip()


def _migrations(files: Files, base: str, last: str, commits: list[Commit]) -> list[Migration]:
    repository, found = Repository(files.root), []
    added = (new for old, new in repository.differences("--find-renames=100%", base, last) if not old.exists)
    entries = [each for each in added if each.is_ordinary and _is_a_migration(files, each.name)]
    adders = _adders(files, commits, posixpath.commonpath([each.name for each in entries])) if entries else {}
    for entry in entries:
        try:
            lines = text.masked(lines_in(repository.content(entry.blob, entry.name)) or [""], Origin(entry.name))
        except ActionError as error:
            lines = [str(error)]
        # Only a merge can add one that no other commit does.
        found.append(Migration(entry.name, adders.get(entry.name, commits[-1]), lines[:MOST_MIGRATION_LINES]))
    return found


def _is_a_migration(files: Files, name: str) -> bool:
    return bool(MIGRATION.search(name)) and not TESTS.search(name) and not files.why_excluded(files.root / name)


def _adders(files: Files, commits: list[Commit], under: str) -> dict[str, Commit]:
    """The first commit to add each file under that path. It is one pass, as one for each file would be quadratic."""
    by_sha, adders = {commit.sha: commit for commit in commits}, dict[str, Commit]()
    asked = ("diff-tree", "--stdin", "--root", "-r", "-z", "--name-only", "--diff-filter=A", "--", under or ".")
    told = git.run(files.root, "--literal-pathspecs", *asked, given="".join(f"{sha}\n" for sha in by_sha).encode())
    for field in map(os.fsdecode, told.split(b"\0")[:-1]):  # each commit, and then its files
        if field in by_sha:
            commit = by_sha[field]
        else:
            adders.setdefault(field, commit)
    return adders


def _diffstat(files: Files, base: str, last: str) -> list[str]:
    """The lines added and removed in the files with the largest changes."""
    rows = git.run(files.root, "diff", "--numstat", "-z", "--no-renames", "--no-textconv", base, last, "--")
    counts = [os.fsdecode(row).split("\t", 2) for row in rows.split(b"\0")[:-1]]
    counts.sort(key=lambda row: -sum(int(count) for count in row[:2] if count.isdigit()))
    largest = (row for row in counts[:MOST_COUNTED_FILES] if not files.why_excluded(files.root / row[2]))
    return [*(f"+{added} -{removed} {shown(name)}" for added, removed, name in largest), f"{len(counts)} files in all"]
