"""What happened between two revisions: the commits, the diffstat and the new migrations."""

import os
import re
from dataclasses import dataclass

from pacenote.errors import ActionError
from pacenote.pipeline.parts import Section, section
from pacenote.pipeline.repository import DEEPER, Repository
from pacenote.pipeline.review.diffs import lines_in, shown
from pacenote.workspace import git, text
from pacenote.workspace.files import Files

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

    @property
    def pulls(self) -> set[int]:
        """Those in its subject, where GitHub puts them, and in a trailer."""
        return set(map(int, IN_SUBJECT.findall(self.message.partition("\n")[0]) + IN_TRAILER.findall(self.message)))


@dataclass(frozen=True)
class Migration:
    name: str
    sha: str  # of the commit that added it
    lines: list[str]


@dataclass(frozen=True)
class History:
    start: str  # empty for the whole history
    end: str
    commits: list[Commit]
    migrations: list[Migration]
    diffstat: list[str]

    def sections(self) -> list[Section]:
        """A migration follows its commit, so that both are likely to be in one part."""
        sections = []
        for commit in self.commits:
            subject, *body = text.masked([shown(line) for line in commit.message.splitlines() if line.strip()] or [""])
            sections.append(
                section(f"Commit {commit.sha[:8]}", [subject, *(f"  {each}" for each in body[:MOST_BODY_LINES])])
            )
            for each in (each for each in self.migrations if each.sha == commit.sha):
                sections.append(section(f"New migration in {each.sha[:8]}: {shown(each.name)}", each.lines))
        return [*sections, section("Lines added and removed:", self.diffstat)]


def gather(files: Files, span: str) -> History:
    """`span` is FROM..TO. A lone TO starts at the tag before it, and ..TO at the first commit."""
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
    revisions = [last, *[f"^{first}"] * bool(first)]
    log = repository.text(
        "log", "-z", "--no-show-signature", "--format=%H %B", f"-{MOST_COMMITS + 1}", *revisions, "--"
    )
    commits = [Commit(*entry.split(" ", 1)) for entry in reversed(log.split("\0")) if entry]
    if len(commits) > MOST_COMMITS:
        raise ActionError(f"The range has more than the limit of {MOST_COMMITS:,} commits.")
    base = repository.fork_point(first, last) if first else repository.empty_tree()
    return History(start, end, commits, _migrations(files, base, revisions), _diffstat(files, base, last))


def _tag_before(repository: Repository, end: str) -> str:
    """Of the same kind: v1.1 follows v1.0, and not a nightly tag or its own release candidate."""
    version, kind = re.fullmatch(r"([\w/@-]*?)\d+(?:\.\d+)*(.*)", end), []
    if version and repository.find(f"refs/tags/{end}"):
        kind = [f"--match={version[1]}[0-9]*", *[f"--exclude={version[1]}[0-9]*[a-zA-Z-]*"] * (not version[2])]
    tag = git.ask(repository.root, "describe", "--tags", "--abbrev=0", *kind, f"{repository.commit(end)}^")
    return (tag or b"").decode(errors="replace").strip()


def _migrations(files: Files, base: str, revisions: list[str]) -> list[Migration]:
    repository, found = Repository(files.root), []
    for old, new in repository.differences("--find-renames=100%", base, revisions[0]):
        if (
            MIGRATION.search(new.name)
            and not TESTS.search(new.name)
            and new.is_ordinary
            and not old.exists
            and not _is_hidden(files, new.name)
        ):
            adding = repository.text("--literal-pathspecs", "rev-list", *revisions, "--", new.name).split()
            try:
                lines = text.masked(lines_in(repository.content(new.blob, new.name)) or [""])
            except ActionError as error:
                lines = [str(error)]
            found.append(Migration(new.name, (adding or revisions[:1])[-1], lines[:MOST_MIGRATION_LINES]))
    return found


def _diffstat(files: Files, base: str, last: str) -> list[str]:
    """The largest changes."""
    rows = git.run(files.root, "diff", "--numstat", "-z", "--no-renames", "--no-textconv", base, last, "--")
    counts = [os.fsdecode(row).split("\t", 2) for row in rows.split(b"\0")[:-1]]
    counts.sort(key=lambda row: -sum(int(count) for count in row[:2] if count.isdigit()))
    largest = (row for row in counts[:MOST_COUNTED_FILES] if not _is_hidden(files, row[2]))
    return [*(f"+{added} -{removed} {shown(name)}" for added, removed, name in largest), f"{len(counts)} files in all"]


def _is_hidden(files: Files, name: str) -> bool:
    return bool(files.why_excluded(files.root / name))
