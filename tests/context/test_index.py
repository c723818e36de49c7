"""What the index holds, as files and buffers come and go."""

import os
import random
import subprocess

import psutil
import pytest

from pacenote.config.schema import PrivacySettings
from pacenote.context.index import files
from pacenote.workspace.exclusions import Exclusions
from pacenote.workspace.listing import Listing
from support.programs import children_of, require


@pytest.fixture(autouse=True)
def no_model(settings_file):
    settings_file.write_text('[completion]\nmodel = "none"\n')


@pytest.fixture
def git(project):
    def run(*arguments):
        command = [require("git"), "-c", "user.name=t", "-c", "user.email=t@example.com", *arguments]
        return subprocess.run(command, cwd=project, check=True, capture_output=True, text=True).stdout

    run("init", "-b", "main")
    return run


async def defined(typist):
    """Each function in the index, with its file, once a request has come from a file of its own."""
    await typist.open("asking.txt", "‸").ask()
    await typist.indexed()
    corpus = typist.session.services.indexer.project(typist.root, PrivacySettings()).corpus("python")
    sources = map(corpus.source_at, corpus.live.nonzero()[0])
    return {symbol.name: source.name for source in sources for symbol in source.symbols}


def found_in(project, buffers=None, only=None):
    found = files.find_files(Listing(project, PrivacySettings(), Exclusions()), buffers or {}, only)
    return list(found.current), found.notice


def test_ignore_rules_mean_what_they_mean_to_git(project, git, typist):
    rng, parts = random.Random(1), ["a", "b", "gen", "é x"]
    patterns = [
        "a",
        "b/",
        "/gen",
        "*.js",
        "!b.js",
        "gen/*",
        "!gen/a.py",
        "**/a/b.py",
        "!a",
        "é*",
        "# a",
        "[z-a]",
        "\\",
        "a/**/*.py",
    ]
    folders = ["", *(f"{one}/" for one in parts), *(f"{one}/{two}/" for one in parts for two in parts)]
    typist.write({f"{folder}{name}.{kind}": "x" for folder in folders for name in parts for kind in ("py", "js")})
    for _ in range(25):
        rules = (".gitignore", "a/.gitignore", "gen/b/.gitignore", ".git/info/exclude")
        typist.write({file: "\ufeff" + "\r\n".join(rng.sample(patterns, 3)) for file in rules})
        listing = Listing(project, PrivacySettings(), Exclusions())
        ours = {path.relative_to(project).as_posix() for path in listing.candidates() if listing.admits(path)}
        assert ours == set(git("ls-files", "-z", "--others", "--exclude-standard").split("\0")[:-1])


async def test_what_is_private_foreign_or_unreadable_is_left_out_and_stops_nothing(typist, tmp_path):
    code = "def {}(): pass\n".format
    (tmp_path / "outside.py").write_text(code("linked"))
    typist.write(
        {
            ".gitignore": "build/\n",
            ".pacenoteignore": "Private.py\n",
            "build/a.py": code("ignored"),
            "private.py": code("excluded"),
            "node_modules/a.py": code("foreign"),
            "env/pyvenv.cfg": "",
            "env/a.py": code("installed"),
            "inner/.pacenote.toml": "",
            "inner/a.py": code("of_another_project"),
            "latin.py": code("café").encode("latin-1"),
            "binary.py": code("binary") + "\0",
            "minified.py": code("minified") + "x;" * 5000,
            "huge.py": code("huge") + "\n" * files.LARGEST_FILE,
            "my größe/windows.PY": "\ufeffdef kept():\r\n    pass\r\n",
        }
    )
    (typist.root / "link.py").symlink_to(tmp_path / "outside.py")
    (typist.root / "loop").symlink_to(typist.root)
    (typist.root / "away").symlink_to(tmp_path)
    typist.open("away/outside.py", code("through_a_link"))
    if hasattr(os, "mkfifo"):
        os.mkfifo(typist.root / "pipe.py")
    typist.open("build/open.py", code("ignored_buffer")).open("private.py", code("excluded_buffer"))
    assert await defined(typist) == {"kept": "my größe/windows.PY"}


def test_a_worktree_and_a_chosen_excludes_file(project, git, typist, tmp_path):
    git("commit", "--allow-empty", "-m", "first")
    git("worktree", "add", tmp_path / "tree")
    git("config", "core.excludesFile", str(project / "mine"))
    typist.write({".git/info/exclude": "a.py", "mine": "b.py"})
    listing = Listing(tmp_path / "tree", PrivacySettings(), Exclusions())
    assert [listing.admits(tmp_path / "tree" / name) for name in ("a.py", "b.py", "c.py")] == [False, False, True]


async def test_a_builds_and_gits_own_files_set_off_no_scan(typist, project):
    await defined(typist.write({"a.py": "x = 1"}))
    for name in (".git/index.lock", "build/tmp.o"):
        typist.session.services.indexer.changed(project / name)
    indexed = typist.session.services.indexer.project(project, PrivacySettings())
    assert not indexed.wants_scan and not indexed.stale


async def test_a_buffer_counts_until_it_is_closed_unsaved(typist):
    typist.write({"a.py": "def saved(): pass\n"}).open("a.py", "def ‸(): pass\n").type("typed")
    edited = typist.document
    assert await defined(typist) == {"typed": "a.py"}
    typist.document = edited
    assert await defined(typist.close()) == {"saved": "a.py"}


async def test_saves_renames_and_deletions(typist, project):
    assert await defined(typist.write({"old/a.py": "def one(): pass\n"})) == {"one": "old/a.py"}
    typist.write({"old/a.py": "def other(): pass\n"}).session.services.indexer.changed(project / "old/a.py")
    assert await defined(typist) == {"other": "old/a.py"}
    (project / "old").rename(project / "new")
    typist.session.services.indexer.changed(project / "old")
    assert await defined(typist) == {"other": "new/a.py"}
    (project / "new/a.py").unlink()
    typist.session.services.indexer.changed(project / "new/a.py")
    assert await defined(typist) == {}


async def test_a_branch_switch_and_a_new_exclusion_are_noticed_with_no_word_from_the_editor(typist, git):
    for branch in ("one", "two"):
        git("switch", "--orphan", branch)
        typist.write({f"{branch}.py": f"def on_{branch}(): pass\n"})
        git("add", ".")
        git("commit", "-m", branch)
    assert await defined(typist) == {"on_two": "two.py"}
    git("switch", "one")
    assert await defined(typist) == {"on_one": "one.py"}
    assert await defined(typist.write({".pacenoteignore": "one.py"})) == {}


async def test_other_changes_on_disk_are_found_by_a_later_keystroke(typist, monkeypatch):
    monkeypatch.setattr("pacenote.context.index.indexer.RESCAN_SECONDS", 0)
    assert await defined(typist) == {}
    assert await defined(typist.write({"a.py": "def made(): pass\n"})) == {"made": "a.py"}


async def test_a_killed_indexer_says_so_and_starts_again(typist, monkeypatch):
    monkeypatch.setattr("pacenote.context.index.indexer.RESCAN_SHARE", float("inf"))
    monkeypatch.setattr("pacenote.context.index.indexer.RESCAN_SECONDS", 0)
    await defined(typist)
    (indexer,) = children_of(os.getpid(), "pacenote.context.index")
    psutil.Process(indexer).kill()
    await defined(typist.write({"a.py": "def made(): pass\n"}))
    assert await defined(typist) == {"made": "a.py"}
    assert "indexer stopped" in typist.notices[0]


async def test_a_file_that_kills_the_indexer_is_left_out_the_next_time(typist, monkeypatch, tmp_path):
    monkeypatch.setattr("pacenote.context.index.indexer.RESCAN_SHARE", float("inf"))
    monkeypatch.setattr("pacenote.context.index.indexer.RESCAN_SECONDS", 0)
    (tmp_path / "tree_sitter_lua.py").write_text("import os; os._exit(1)")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    typist.write({"a.py": "def before(): pass\n", "b.lua": "x = 1\n", "c.py": "def after(): pass\n"})
    for _ in range(2):
        await defined(typist)
    assert await defined(typist) == {"before": "a.py", "after": "c.py"}


def test_what_is_too_deep_too_large_or_a_loop_stops_nothing_else(typist, project):
    deep = {f"{'d/' * levels}a.py": "a = 1\n" for levels in (100, 101)}
    typist.write(deep | {"vast/.gitignore": "#" * 2_000_000, "vast/b.py": "b = 1\n"})
    (project / "loop").symlink_to(project)
    (project / "self.py").symlink_to("self.py")
    reported = frozenset([project / f"{'d/' * 1500}a.py", project / "self.py", project / "loop/a.py"])
    for only, expected in ((None, list(deep)[:1]), (reported, [])):
        names, notice = found_in(project, dict.fromkeys(only or (), "a = 1\n"), only)
        assert (names, "100 levels of folders" in notice) == (expected, True)


async def test_a_home_folder_is_not_indexed(typist, monkeypatch, tmp_path):
    (tmp_path / "linked home").symlink_to(typist.root)
    monkeypatch.setenv("HOME", str(tmp_path / "linked home"))
    typist.write({"a.py": "def f(): pass\n"}).session.services.index_folders()
    assert typist.session.services.indexer.project(typist.root, PrivacySettings()) is None
    assert not typist.board.status.indexing
    assert "holds your home folder" in typist.board.status.message


def test_a_project_past_the_limit_is_indexed_in_part_and_says_so(typist, project, monkeypatch):
    monkeypatch.setattr(files, "LARGEST_PROJECT", 10)
    typist.write({"a.py": "a = 1\n", "b.py": "b = 2\n"})
    names, notice = found_in(project)
    assert names == ["a.py"] and "only part is indexed" in notice


def test_only_code_counts_towards_the_limit_and_it_comes_before_data(typist, project, monkeypatch):
    monkeypatch.setattr(files, "MOST_FILES", 2)
    litter = {f"{n}.{kind}": "x" for n in range(5) for kind in ("jpg", "log", "gen.py")}
    typist.write(litter | {".gitignore": "*.gen.py", "z/deep/a.py": "a = 1\n"})
    assert found_in(project) == (["z/deep/a.py"], "")
    typist.write({f"{n}.json": "{}" for n in range(5)})
    names, notice = found_in(project)
    assert names == ["z/deep/a.py", "0.json"] and "only part is indexed" in notice
