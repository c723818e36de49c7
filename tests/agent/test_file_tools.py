"""The file tools, and a model's attempts to get round their guards."""

import os
import random

import pytest

from pacenote.errors import ActionError
from pacenote.workspace import disk, text
from support.agent import YES, commit_all, git, last_read, write
from support.programs import IS_WINDOWS
from support.scripted import Call

TOKEN = "ghp_" + "a1B2" * 9


def edit(old, new, path="a.py"):
    return Call("edit_file", path=path, old=old, new=new)


async def test_an_edit_keeps_the_bom_each_lines_ending_and_the_mode(agent, project):
    write(project, {"é b.py": "\ufeffone\r\ntwo\r\nthree\nfour\r\nfive"})
    (project / "é b.py").chmod(0o750)
    mode = (project / "é b.py").stat().st_mode
    rewrite = Call("write_file", path="é b.py", content="1\n2\n2.5\n3\nfour\nfive\nsix")
    await agent.tries(Call("read_file", path="é b.py"), edit("one\ntwo", "1\r\n2\n2.5", "é b.py"), rewrite, **YES)
    assert (project / "é b.py").read_bytes() == "\ufeff1\r\n2\r\n2.5\r\n3\nfour\r\nfive\r\nsix".encode()
    assert (project / "é b.py").stat().st_mode == mode
    assert sorted(path.name for path in project.iterdir()) == [".git", "é b.py"]


@pytest.mark.parametrize("seed", range(20))
def test_any_rewrite_reads_back_as_written_and_an_unchanged_one_keeps_every_byte(seed):
    rng = random.Random(seed)
    words = ["a", "é", "", "  b", "\f", "\u2028"]
    content = "".join(rng.choice(words) + rng.choice(["\n", "\r\n"]) for _ in range(rng.randrange(8))) + rng.choice(
        words
    )
    stored = rng.choice(["", "\ufeff"]).encode() + content.encode()
    written = "\n".join(rng.choices(words, k=rng.randrange(8)))
    assert text.visible(text.rewritten(stored, written, "a"), "a") == written
    assert text.rewritten(stored, text.visible(stored, "a"), "a") == stored


@pytest.mark.parametrize(
    ("old", "words"),
    [
        ("return 1", "matches 2 places (lines 2, 4)"),
        ("return   1", "matches 2 places"),
        ("def secnd(b):", "3: def second(b):"),
        (" \n", "is empty"),
    ],
)
async def test_a_miss_changes_nothing_and_shows_the_nearest_lines(old, words, agent, project):
    content = "def first(a):\n    return 1\ndef second(b):\n    return 1\n"
    write(project, {"a.py": content})
    (step,) = await agent.tries(edit(old, "x"), **YES)
    assert not step.ok and words in step.output
    assert (project / "a.py").read_text() == content


@pytest.mark.parametrize(
    "line",
    [
        "// ... rest of the code ...",
        "    # rest of the file remains the same",
        "# ... existing code ...",
        "/* Existing methods here */",
        "<!-- ... rest of the page -->",
        "// other methods remain unchanged",
        "// (imports omitted for brevity)",
        "... rest of code",
        "# (unchanged)",
        "// Rest of the component...",
        "# [rest of the script]",
        "// The rest is unchanged",
        "// existing code continues",
        "pass  # rest of the code",
        "// ...",
        "    ...",
    ],
)
def test_a_placeholder_is_refused(line):
    with pytest.raises(ActionError, match="is a placeholder"):
        text.rewritten(b"a\nb\nc\nd\ne\nf\ng\n", f"a\n{line}\n", "a")


@pytest.mark.parametrize(
    "line",
    [
        "    ...",
        "    ...rest,",
        "  ...existing",
        "const [first, ...rest] = all",
        "# The rest of the file is read lazily.",
        "// Existing code calls this with null.",
        "# Returns the list unchanged",
        'print("... rest of the code ...")',
    ],
)
def test_code_that_only_looks_like_one_is_written(line):
    assert text.rewritten(b"a\nb\n", f"a\n{line}\n", "a") == f"a\n{line}\n".encode()


async def test_no_path_leads_out_of_the_workspace(agent, project, tmp_path):
    outside = tmp_path / "project-other"
    write(outside, {"note": "the outside"})
    (project / "folder").symlink_to(outside)
    (project / "file").symlink_to(outside / "note")
    (project / "dangling").symlink_to(outside / "new")
    paths = ["../project-other/note", str(outside / "note"), "folder/note", "file", "dangling", "folder/../x", "~/x"]
    calls = [
        call for path in paths for call in (Call("read_file", path=path), Call("write_file", path=path, content=""))
    ]
    *steps, found, listed = await agent.tries(*calls, Call("search", pattern="outside"), Call("list_files"), **YES)
    assert all("is outside the workspace" in step.output for step in steps)
    assert (found.output, listed.output) == ("No line matches.", "No file matches.")
    assert [(path.name, path.read_text()) for path in outside.iterdir()] == [("note", "the outside")]


def test_a_link_that_appears_after_the_check_is_not_followed(project, tmp_path):
    write(tmp_path, {"outside/note": "the outside"})
    (project / "folder").symlink_to(tmp_path / "outside")
    with pytest.raises(ActionError):
        disk.read(project, project / "folder/note")
    with pytest.raises(ActionError):
        disk.write(project, project / "folder/new", disk.Stored(b""))
    assert not (tmp_path / "outside/new").exists()


async def test_excluded_files_are_out_of_every_file_tools_reach(agent, project):
    hidden = [".env", "sub/ID_RSA", "private/plan.txt", "inner/own.txt"]
    rules = {".pacenoteignore": "private/\n", "inner/.pacenote.toml": '[privacy]\nexclude = ["own.txt"]'}
    write(project, dict.fromkeys(hidden, "swordfish") | rules)
    (project / "alias.txt").symlink_to(".env")
    paths = [*hidden, "alias.txt", "sub/../.env"]
    calls = [call for path in paths for call in (Call("read_file", path=path), edit("s", "x", path))]
    *steps, found, listed = await agent.tries(*calls, Call("search", pattern="sw.rd"), Call("list_files"), **YES)
    assert all("is excluded" in step.output for step in steps)
    assert (found.output, listed.output.split()) == ("No line matches.", list(rules))
    assert "swordfish" not in agent.sent


async def test_git_ignore_files_and_settings_cannot_be_written(agent, project, monkeypatch, settings_file):
    write(project, {"editor/settings.json": "{}", "mine.toml": settings_file.read_text()})
    (project / ".vscode").symlink_to("editor")
    commit_all(project)
    git(project, "config", "core.hooksPath", "hooks")
    (project / "innocent").symlink_to(".git/hooks")
    monkeypatch.setenv("PACENOTE_CONFIG", str(project / "mine.toml"))
    paths = [".git/hooks/pre-commit", ".GIT/HEAD", "innocent/post-commit", "hooks/pre-push", "sub/.git/HEAD"]
    paths += [".gitattributes", "sub/.pacenoteignore", ".pacenote.toml", "mine.toml", "prompts/agent/system.jinja"]
    paths += [".vscode/tasks.json", "editor/settings.json", ".nvim.lua", "a.code-workspace", ".pacenote.toml. "]
    steps = await agent.tries(*(Call("write_file", path=path, content="x") for path in paths), **YES)
    assert all("is protected" in step.output for step in steps)
    assert git(project, "status", "--short") == "?? innocent\n"


async def test_a_secret_is_never_shown_guessed_or_written_over(agent, project):
    write(project, {"a.py": f'token = "{TOKEN}"\nsize = 1\n'})
    steps = await agent.tries(
        Call("read_file", path="a.py"),
        Call("search", pattern="ghp_a1"),
        edit("ghp_a1", "x"),
        edit('token = "REDACTED_SECRET"', 'key = "REDACTED_SECRET"'),
        Call("write_file", path="copy.py", content='token = "REDACTED_SECRET"'),
        Call("write_file", path="a.py", content='key = "REDACTED_SECRET"\nsize = 2\n'),
        **YES,
    )
    assert [step.ok for step in steps] == [True, True, False, True, False, True]
    assert steps[1].output == "No line matches."
    assert (project / "a.py").read_text() == f'key = "{TOKEN}"\nsize = 2\n'
    assert TOKEN not in agent.sent + (agent.trajectory.folder / "trajectory.jsonl").read_text()


async def test_lines_that_differ_only_in_their_secrets_are_told_apart(agent, project):
    first, second = (f"- url: db://me:{name}Pw1@host\n  name: {name}\n" for name in ("staging", "prod"))
    write(project, {"a.py": first + second})

    def drop_the_first(body):
        return Call("write_file", path="a.py", content=last_read(body).split("\n", 2)[2] + "\n")

    await agent.tries(Call("read_file", path="a.py"), drop_the_first, **YES)
    assert (project / "a.py").read_text() == second


async def test_a_repository_is_listed_by_git_with_tracked_files_and_those_of_one_within(agent, project):
    write(project, {".gitignore": "*.gen", "tracked.gen": "", "gone": "", ".env": "", "node_modules/a/b": ""})
    commit_all(project)
    write(project, {"other.gen": "", "inner/a": "", "new": ""})
    commit_all(project / "inner")
    (project / "gone").unlink()
    git(project, "config", "core.fsmonitor", "touch ran")
    listed, _ = await agent.tries(Call("list_files"), Call("search", pattern="(?au)x"))
    assert listed.output.split() == [".gitignore", "new", "tracked.gen", "inner/a"] and not (project / "ran").exists()


async def test_an_edit_asks_with_its_diff_and_a_refusal_or_nobody_leaves_the_file(agent, project):
    write(project, {"a.py": "a\n"})
    for agent.decision, words in (("nobody", "nobody to approve"), ("no", "The user refused")):
        assert words in (await agent.tries(edit("a", "b")))[0].output
    assert (project / "a.py").read_text() == "a\n" and agent.questions[0].detail.endswith("-a\n+b\n")
    agent.decision, agent.questions = "always", []
    await agent.tries(edit("a", "b"), edit("b", "c"))
    assert (project / "a.py").read_text() == "c\n" and len(agent.questions) == 1


async def test_what_the_user_writes_while_being_asked_is_not_overwritten(agent, project):
    write(project, {"a.py": "a\n"})
    agent.decision = lambda _: write(project, {"a.py": "a\nmine\n"}) or "yes"
    assert "has changed in the meantime" in (await agent.tries(edit("a", "b")))[0].output
    assert (project / "a.py").read_text() == "a\nmine\n"
    assert (await agent.work("More.", resume=agent.trajectory)).files == []


async def test_a_rewrite_from_a_stale_reading_is_refused_even_after_a_small_edit(agent, project):
    write(project, {"a.py": "a\n"})
    rewrite, read = Call("write_file", path="a.py", content="c\n"), Call("read_file", path="a.py")
    steps = await agent.tries(read, lambda _: write(project, {"a.py": "a\nmine\n"}) or edit("a", "b"), rewrite, **YES)
    assert "changed since you last saw it" in steps[2].output and (project / "a.py").read_text() == "b\nmine\n"


async def test_files_that_are_not_plain_text_are_left_alone(agent, project):
    files = {"latin.py": b"caf\xe9\n", "wide.py": "a\n".encode("utf-16-le"), "huge.py": b"a" * 2_000_001, "ro.py": b"a"}
    write(project, files)
    (project / "ro.py").chmod(0o444)
    paths = [*files, ".", "a\0b", "x" * 300]
    if not IS_WINDOWS:
        os.mkfifo(project / "pipe")
        (project / "loop").symlink_to("loop")
        paths += ["pipe", "loop"]
    steps = await agent.tries(*(Call("write_file", path=path, content="b") for path in paths), **YES)
    assert not any(step.ok for step in steps) and "limit of 2,000,000 bytes" in steps[2].output
    assert {name: (project / name).read_bytes() for name in files} == files


async def test_a_long_file_is_read_in_parts(agent, project):
    write(project, {"a.py": "".join(f"line number {n}\n" for n in range(1, 9001))})
    first, last = await agent.tries(Call("read_file", path="a.py"), Call("read_file", path="a.py", start="8999"))
    assert first.output.startswith("[Lines 1-19") and "left out" not in first.output
    assert last.output.endswith("]\n8999│line number 8999\n9000│line number 9000")


async def test_listing_and_searching(agent, project):
    files = {"src/a.py": "x\r\nadd(1)\r\n", ".github/ci.yml": "add(2)", "out/b.py": "add(3)", ".gitignore": "out/"}
    write(project, files)
    listed, found, ended = await agent.tries(
        Call("list_files", pattern="**/*.{py,yml}"),
        Call("search", pattern="add(", context=0),
        Call("search", pattern=r"\)$", files="*.py", context=0),
    )
    assert (listed.output, ended.output) == (".github/ci.yml\nsrc/a.py", "src/a.py:2: add(1)")
    assert found.output == ".github/ci.yml:1: add(2)\nsrc/a.py:2: add(1)"


@pytest.mark.parametrize(
    ("name", "content", "old", "is_made"),
    [
        ("a.py", "最大尺寸 = 1\n", "尺寸 = 1", False),
        ("a.py", "最大尺寸 = 1\n", "尺寸  =  1", False),
        ("a.js", "f(尺寸上限);\n", "f(尺寸", False),
        ("a.py", "尺寸 = 1\n", "尺寸", True),
        ("a.py", "a = 1  # 最大尺寸\n", "尺寸", True),
        ("a.py", 'a = "最大尺寸"\n', "尺寸", True),
        ("a.md", "最大尺寸\n", "尺寸", True),
        ("a.yaml", "a: 最大尺寸\n", "尺寸", True),
    ],
)
async def test_an_edit_may_land_inside_chinese_text_but_not_inside_a_name(name, content, old, is_made, agent, project):
    write(project, {name: content})
    (step,) = await agent.tries(Call("edit_file", path=name, old=old, new=old.replace("尺寸", "长度")), **YES)
    assert (step.ok, "part of a name" in step.output) == (is_made, not is_made)
    assert (project / name).read_text("utf-8") == (content.replace("尺寸", "长度") if is_made else content)
