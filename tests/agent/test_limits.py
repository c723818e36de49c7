"""What is too large, too deep or too slow is refused by name, and what is merely awkward works."""

import difflib
import random
import unicodedata
from pathlib import Path

import pytest

from pacenote.agent import lookup
from pacenote.agent.report import report
from pacenote.agent.written_calls import written_calls
from pacenote.errors import ActionError
from pacenote.workspace import text
from pacenote.workspace.changes import Change
from pacenote.workspace.matching import replace_once
from support.agent import YES, write
from support.scripted import Call


def nested(depth):
    call = Call("list_files")
    call.arguments = '{"more": ' + "[" * depth + "]" * depth + "}"
    return call


async def test_a_call_past_a_limit_is_refused_by_name(agent, project, monkeypatch):
    monkeypatch.setattr(lookup, "SECONDS", 0.1)
    write(project, {"slow.txt": "a" * 60 + "!"})
    refusals = {
        Call("search", pattern="a" * 1001): "at most 1000 characters",
        Call("search", pattern="(a|aa)+$"): "took over 0.1 s",
        Call("write_file", path="a/" * 101 + "a", content=""): "limit of 100 folders",
        nested(50): "limit of 50",
        nested(100_000): "limit of 50",
    }
    for step, words in zip(await agent.tries(*refusals, **YES), refusals.values(), strict=True):
        assert not step.ok and words in step.output


async def test_a_minified_file_is_searched_edited_and_reported_in_short_and_one_too_large_is_named(agent, project):
    bundle = "".join(f"function f{number}(){{}};" for number in range(3000))
    write(project, {"min.js": bundle, "huge.js": b"a" * 2_000_001, "a.png": b"\x89\0", "d/" * 101 + "deep": "f1500("})
    edit = Call("edit_file", path="min.js", old="f1500(", new="g(")
    found, _ = await agent.tries(Call("search", pattern="f1500("), edit, **YES)
    excerpt, note = found.output.split("\n")
    assert excerpt.startswith("min.js:1: …") and "f1500(" in excerpt and len(excerpt) < 350
    assert note == "[Files not searched: 1. huge.js is larger than the limit of 2,000,000 bytes.]"
    assert (project / "min.js").read_text() == bundle.replace("f1500(", "g(")
    assert len(report(agent.trajectory).markdown()) < 3000


async def test_a_folder_that_cannot_be_entered_is_refused_and_the_run_goes_on(agent, project, monkeypatch):
    def exists(path):  # root may enter any folder
        if path.parent.name == "locked":
            raise PermissionError(13, "Permission denied")
        return usual(path)

    usual = Path.exists
    monkeypatch.setattr(Path, "exists", exists)
    (step,) = await agent.tries(Call("read_file", path="locked/a"))
    assert not step.ok and "Permission denied" in step.output


async def test_text_that_repeats_itself_does_not_hang_a_listing_a_match_or_the_search_for_calls(agent, project):
    write(project, {"a" * 60: ""})
    assert (await agent.tries(Call("list_files", pattern="*a" * 15 + "b")))[0].output == "No file matches."
    with pytest.raises(ActionError, match="matches over 20 places"):
        replace_once("a " * 100_000, "a  " * 50_000, "b")
    assert written_calls("<function=run>" * 50_000, ["run"])[1] == ()


@pytest.mark.parametrize("seed", range(3))
def test_a_diff_reads_as_difflibs_does(seed):
    rng = random.Random(seed)
    for _ in range(100):
        old, new = ([f"{row}\n" for row in range(rng.randrange(30)) if rng.random() > 0.1] for _ in range(2))
        expected = "".join(difflib.unified_diff(old, new, "a/x", "b/x"))
        assert text.diff("x", "".join(old).encode(), "".join(new).encode()) == expected


async def test_accents_match_however_the_disk_composes_them(agent, project):
    def apart(words):
        return unicodedata.normalize("NFD", words)

    write(project, {apart("mes clés/café.py"): apart("é = 1\r\n"), apart("mes clés/AGENTS.md"): "\ufeffA\r\nrule.\r\n"})
    edit = Call("edit_file", path="mes clés/café.py", old="é = 1", new="é = 2")
    found, _ = await agent.tries(Call("search", pattern="^é", files="café.*"), edit, **YES)
    assert found.output == apart("mes clés/café.py") + ":1: é = 1" and "A\nrule." in agent.sent
    assert (project / apart("mes clés/café.py")).read_bytes() == apart("é = 2\r\n").encode()


@pytest.mark.parametrize(
    ("encoding", "shown", "written", "reason"),
    [
        ("utf-8", "é = 1", "€ = 1", ""),
        ("utf-16", "é = 1", "€ = 1", ""),
        ("latin-1", "é = 1", "é = 2", ""),
        ("latin-1", "é = 1", "é = '€'", "may not add or remove €"),
        ("latin-1", "\ufffd = 1", "\ufffd = 2", "has misread it"),
        ("shift_jis", "\x93ú = 1", "ú = 1", "may not add or remove \x93"),
    ],
)
def test_an_edit_in_an_editor_cannot_damage_another_encoding(encoding, shown, written, reason):
    saved = ("日 = 1" if encoding == "shift_jis" else "é = 1").encode(encoding)
    harm = text.why_harmful(saved, [shown], [Change(0, [shown], [written])], "a")
    assert reason in harm and bool(harm) == bool(reason)
