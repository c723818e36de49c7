"""The index in the user's cache: shared, kept between starts, and never wrong."""

import asyncio
import os
import random
import stat
import subprocess
import time

import numpy as np
import platformdirs
import psutil
import pytest

from pacenote.config.schema import PrivacySettings
from pacenote.context.index import files, refresh, segment, store
from pacenote.context.index.corpus import Corpus
from pacenote.context.index.project import Project
from pacenote.context.index.tables import SHAPE_KEYS, WORD_KEYS
from pacenote.context.lexicon import number
from pacenote.workspace.exclusions import Exclusions
from pacenote.workspace.listing import Listing
from support.agent import write
from support.file_limit import no_file_beyond
from support.programs import IS_WINDOWS, PACENOTE, children_of, eventually

USES = "".join(f"def view_{name}(prices):\n    return render(total(prices), currency)\n\n\n" for name in "abc")
LINES = ["def f(x): pass", "y = f(1)", "class Cart(Base): z = 2", "from p import a", "größe = '🎉'", ""]
WORKER = "pacenote.context.index"


@pytest.fixture(autouse=True)
def no_model(settings_file):
    settings_file.write_text('[completion]\nmodel = "none"\n')


@pytest.fixture
def parsed(monkeypatch):
    """The names of the files that get parsed."""
    names, digest = [], files.digest
    monkeypatch.setattr(files, "digest", lambda name, *rest: (names.append(name), digest(name, *rest))[1])
    return names


def stored():
    return sorted((platformdirs.user_cache_path("pacenote") / "index").glob("*/*.segment"))


def stored_bytes():
    return b"".join(file.read_bytes() for file in stored())


async def refreshed(project, buffers=None, only=None):
    """Does the worker's job in this process."""
    project = project if isinstance(project, Project) else Project(project, PrivacySettings())
    updates = []
    refresh.Refresh(project.job(buffers or {}, only), Exclusions(), updates.append).run()
    for update in updates:
        await project.apply(update)
    return project


def content(corpus):
    """All that can be asked of it, without the files' numbers."""

    def rows(table):
        found = table.sample(np.zeros(1, np.uint64), np.full(1, 2**64 - 1, np.uint64), 10_000)
        live = corpus.live[found.files]
        return sorted(zip((corpus.source_at(file).name for file in found.files[live]), found.values[live], strict=True))

    def after(keys, table, *tokens):
        found = keys.sample(table, np.array([number(token) for token in tokens * 9], np.uint32), 10_000)
        live = corpus.live[found.files]
        return sorted(zip(found.ranges[live], found.values[live], strict=True))

    sources = [corpus.source_at(file) for file in corpus.live.nonzero()[0]]
    definitions = corpus.definitions("f"), corpus.derived_from("Base"), corpus.classes_ending("cart")
    tokens, uses = corpus.words_starting("gr", corpus.live.astype(float))
    return (
        sorted((each.name, each.text, each.symbols, each.imports) for each in sources),
        [rows(table) for table in (corpus.words, corpus.shapes, corpus.passages)],
        [after(WORD_KEYS, corpus.words, "f", "("), after(SHAPE_KEYS, corpus.shapes, "pass", "\n")],
        [sorted((source.name, symbol.rows.start) for source, symbol in each) for each in definitions],
        [sorted(source.name for source in each) for each in (corpus.in_folder("p"), corpus.modules_named("a"))],
        {corpus.spell(token) for token in tokens[uses > 0]} <= {"größe" for each in sources if "größe" in each.text},
    )


async def test_any_series_of_saves_edits_and_restarts_leaves_what_indexing_afresh_would(project, monkeypatch):
    for name, size in {"FIRST_SEGMENT": 300, "LARGEST_SEGMENT": 1000, "SMALL_SEGMENT": 300}.items():
        monkeypatch.setattr(refresh, name, size)
    rng, buffers, index = random.Random(1), {}, await refreshed(project)
    paths = [project / folder / f"{name}.py" for folder in ("", "p", "q") for name in ("a", "b", "__init__")]
    for step in range(120):
        changed = rng.sample(paths, rng.randint(1, 3))
        for path in changed:
            text, fate = "\n".join(rng.choices(LINES, k=4)) + " " * step, rng.random()
            if fate < 0.6:
                write(project, {path.relative_to(project): text})
            elif fate < 0.75:
                buffers[path] = text
            elif buffers.pop(path, None) is None:
                path.unlink(missing_ok=True)
        if (fate := rng.random()) < 0.5:
            await refreshed(index, {path: buffers[path] for path in changed if path in buffers}, frozenset(changed))
        else:
            index = await refreshed(index if fate < 0.9 else project, buffers)
            assert IS_WINDOWS or len(stored()) <= 4
        current = files.find_files(Listing(project, PrivacySettings(), Exclusions()), buffers).current
        digests = [file.digest() for file in current.values()]
        assert content(index.corpus("python")) == content(Corpus.of(digests) if digests else Corpus())


async def test_a_restart_parses_only_what_has_changed(project, parsed):
    write(project, {"a.py": "a = 1\n", "b.py": "b = 1\n", "c.js": "c = 1\n"})
    await refreshed(project)
    old = (project / "b.py").stat()
    write(project, {"b.py": "b = 2\n"})
    if not IS_WINDOWS:  # as `cp -p` would leave it
        await asyncio.sleep(0.02)
        os.utime(project / "b.py", ns=(old.st_atime_ns, old.st_mtime_ns))
    parsed.clear()
    assert (await refreshed(project)).corpus("python").source("b.py").text == "b = 2\n"
    assert parsed == ["b.py"]


@pytest.mark.parametrize("damage", ["a bit", "the end", "all"])
async def test_a_damaged_one_is_rebuilt(damage, project, parsed):
    write(project, {"views.py": USES})
    right = content((await refreshed(project)).corpus("python"))
    (file,) = stored()
    whole = file.read_bytes()
    file.write_bytes({"a bit": whole.replace(b"render", b"rendes", 1), "the end": whole[:-8], "all": b""}[damage])
    assert content((await refreshed(project)).corpus("python")) == right
    assert parsed == ["views.py"] * 2 and len(stored()) == 1 and not file.exists()


@pytest.mark.parametrize("rules", [".pacenoteignore", ".gitignore", "a move"])
async def test_a_newly_excluded_file_leaves_the_disk(rules, project, parsed):
    write(project, {"views.py": USES * 20, "plans.py": "acquisition_target = 1\n"})
    index = await refreshed(project)
    assert b"acquisition_target" in stored_bytes()
    (project / "plans.py").rename(project / ".env") if rules == "a move" else write(project, {rules: "plans.py"})
    parsed.clear()
    for _ in range(1 + IS_WINDOWS):  # which deletes it only once it is no longer mapped
        await refreshed(index)
    assert b"acquisition" not in stored_bytes() and b"plans" not in stored_bytes() and "views.py" not in parsed
    assert index.corpus("python").source("views.py") and not index.corpus("python").source("plans.py")


async def test_two_builds_keep_their_own_and_an_exclusion_reaches_both(project, parsed, monkeypatch):
    write(project, {"plans.py": "acquisition_target = 1\n"})
    for build in ("old", "new", "old", "new"):
        monkeypatch.setattr(store, "fingerprint", lambda *_, build=build: build)
        await refreshed(project)
    assert parsed == ["plans.py"] * 2
    write(project, {".pacenoteignore": "plans.py"})
    await refreshed(project)
    assert b"acquisition" not in stored_bytes()


async def test_a_file_that_could_not_be_read_is_tried_again(project, monkeypatch):
    def refusing(*_):
        raise PermissionError

    write(project, {"a.py": "a = 1\n"})
    with monkeypatch.context() as patch:
        patch.setattr(files.Path, "read_text", refusing)
        assert (await refreshed(project)).corpus("python").source("a.py") is None
    assert (await refreshed(project)).corpus("python").source("a.py").text == "a = 1\n"


async def test_a_large_save_is_stored_by_the_next_scan(project):
    index = await refreshed(project)
    write(project, {"large.py": USES * 1500})
    await refreshed(await refreshed(index, only=frozenset([project / "large.py"])))
    assert b"view_a" in stored_bytes()


async def test_unsaved_buffers_do_not_keep_their_older_versions_in_memory(project, monkeypatch):
    monkeypatch.setattr(refresh, "SMALL_SEGMENT", 1000)
    buffers = {project / f"{number}.py": "" for number in range(20)}
    index = project
    for turn in range(20):  # each turn leaves one more buffer alone
        buffers |= dict.fromkeys(list(buffers)[turn:], f"x = {turn}\n" * 50)
        index = await refreshed(index, buffers)
    held = sum(len(layer.live) for layer in index.corpus("python").layers)
    assert held <= 2 * len(buffers)


async def test_a_small_change_does_not_wait_for_a_stuck_editor(project, monkeypatch):
    monkeypatch.setattr(refresh, "PATIENCE_SECONDS", float("inf"))
    write(project, {"a.py": "a = 1\n"})
    with store.Store(project).turn(0) as is_alone:
        assert is_alone and (await refreshed(project)).corpus("python").source("a.py")


async def test_a_project_can_keep_its_index_and_those_within_it_off_the_disk(project, typist):
    async def drafted():
        await typist.open("inner/new.py", "def view_d(prices):\n    return render(to‸\n").indexed()
        return (await typist.ghost()).startswith("tal(prices)")

    write(project, {"inner/views.py": USES, "inner/.pacenote.toml": ""})
    assert await drafted() and stored()
    write(project, {".pacenote.toml": "privacy.store_index = false"})
    assert await drafted() and (IS_WINDOWS or not stored())


async def test_it_is_private_and_holds_no_secret_and_nothing_unsaved(project):
    write(project, {"a.py": 'password = "hunter2-Xk29fjQ"\nsaved = 1\n'})
    index = await refreshed(project, {project / "a.py": "unsaved = 1\n"})
    assert index.corpus("python").source("a.py").text == "unsaved = 1\n"
    assert [word in stored_bytes() for word in (b"saved", b"unsaved", b"hunter2")] == [True, False, False]
    assert IS_WINDOWS or {stat.S_IMODE(folder.stat().st_mode) for folder in stored()[0].parents[:2]} == {0o700}


async def test_other_projects_go_when_they_are_deleted_idle_or_over_the_limit(tmp_path, monkeypatch):
    async def kept_after(name):
        write(tmp_path / name, {"a.py": f"project_{name} = 1\n{USES}"})
        await refreshed(tmp_path / name)
        return "".join(name for name in "abcde" if f"project_{name}".encode() in stored_bytes())

    await kept_after("a")
    os.utime(stored()[0].parent, (0, time.time() - 31 * 86_400))
    assert await kept_after("b") == "b"
    (tmp_path / "b").rename(tmp_path / "elsewhere")
    assert (await kept_after("c"), await kept_after("d")) == ("c", "cd")
    monkeypatch.setattr(store, "MOST_BYTES", 2.5 * stored()[0].stat().st_size)
    assert await kept_after("e") == "de"


def drafts(client):
    eventually(lambda: not client.request("pacenote/status")["indexing"])
    return client.texts(client.open("new.py", "def view_d(prices):\n    return render(to\n"), 1, 20)[0]


def fill(project):
    """Enough for two segments, and for a moment to pass between them."""
    write(project, {f"m{n}.py": f"# {n}\n{USES * 200}" for n in range(60)})


def test_editors_that_start_together_index_once_and_a_later_one_needs_no_worker(project, connect):
    fill(project)
    together = [connect(), connect()]
    assert all(drafts(client).startswith("tal(prices)") for client in together)
    made = stored()
    names = [name for file in made for name in segment.Segment("", file.read_bytes()).versions]
    assert sorted(names) == sorted(file.name for file in project.glob("*.py"))
    assert drafts(later := connect()).startswith("tal(prices)")
    assert (children_of(later.process.pid, WORKER), stored()) == ([], made)


def test_the_terminal_uses_it(project):
    write(project, {"views.py": USES, "new.py": "def view_d(prices):\n    return render(to\n"})
    for _ in range(2):
        before = stored()
        printed = subprocess.check_output([*PACENOTE, "complete", "new.py:2"], cwd=project, text=True)
        assert printed.startswith("tal(prices)")
    assert before and stored() == before


@pytest.mark.parametrize("victim", ["server", "worker"])
def test_after_a_kill_the_next_start_goes_on_from_what_was_stored(victim, project, connect):
    fill(project)
    client = connect()
    first = eventually(stored)[0]
    victims = [client.process.pid] if victim == "server" else children_of(client.process.pid, WORKER)
    for pid in victims:
        psutil.Process(pid).kill()
    first.with_name("half.part").write_bytes(first.read_bytes()[:1000])
    write(project, {"last.py": "last = 1\n"})
    assert drafts(connect()).startswith("tal(prices)")
    names = {name for file in stored() for name in segment.Segment("", file.read_bytes()).versions}
    assert len(names) == 61 and not first.with_name("half.part").exists()


def test_with_a_full_disk_it_is_kept_in_memory_and_nothing_is_left_half_written(project, connect):
    write(project, {"views.py": USES * 20})
    with no_file_beyond(4000):
        client = connect()
    assert drafts(client).startswith("tal(prices)")
    assert "the index is kept in memory" in client.heard("window/showMessage")[0]["message"]
    assert not stored() and not list(platformdirs.user_cache_path("pacenote").rglob("*.part"))
