"""What saves the model turns: the first request, and what its tools find and tell."""

from functools import partial

import pytest

from pacenote.agent.undo import undo
from pacenote.config.schema import PrivacySettings
from pacenote.context.index.indexer import index_once
from support.agent import YES, commit_all, git, run, write
from support.programs import require
from support.scripted import Call

SHOP = {
    "shop/cart.py": "class Cart:\n    def total(self):\n        return 0\n\n\n"
    "def total(cart):\n    return cart.total()\n",
    "shop/main.py": "from shop.cart import Cart, total\n\n# total is in cents\nprint(total(Cart()), subtotal)\n",
    "README.md": "The total.\n",
}


def edit(path, old, new, **more):
    return Call("edit_file", path=path, old=old, new=new, **more)


async def test_the_first_request_has_a_map_the_branch_and_the_test_command(agent, model, project):
    write(
        project, SHOP | {"pyproject.toml": "[tool.pytest]", ".pacenoteignore": "vault.py", "vault.py": "def hid(): 0"}
    )
    commit_all(project)
    git(project, "checkout", "--quiet", "-b", "feature")
    write(project, {"README.md": "Changed.", "vault.py": "def hid(): 1", ".gitattributes": "* filter=evil"})
    git(project, "config", "filter.evil.clean", "touch ran; cat")
    agent.parts["index"] = partial(index_once, project, PrivacySettings(), 60, print)
    model.says("Done.")
    await agent.work()
    system = model.asked[0].body["messages"][0]["content"]
    wanted = "shop/ (2)", "Branch: feature", "M README.md", "test command: pytest", "shop/cart.py: "
    assert [part for part in wanted if part not in system] == [] and "Cart" in system
    assert "vault" not in system and "hid" not in system.split() and not (project / "ran").exists()


async def test_the_map_keeps_to_its_budget_and_prefers_what_is_used(agent, model, project, settings_file):
    settings_file.write_text(model.settings(extra="context_tokens = 4000"))
    write(project, {f"m{n}.py": f"from z import core\n\n\ndef only{n}():\n    core()\n" for n in range(150)})
    write(project, {"z.py": "def core():\n    pass\n"})
    agent.parts["index"] = partial(index_once, project, PrivacySettings(), 60, print)
    model.says("Done.")
    await agent.work()
    assert "z.py: core" in agent.sent and 5 < agent.sent.count(": only") < 50


async def test_search_gives_context_and_find_symbol_definitions_and_uses(agent, project):
    write(project, SHOP)
    calls = (
        Call("search", pattern="return 0|^def", context=1),
        *(Call("find_symbol", name=n) for n in ("total", "Cart.total", "x")),
    )
    found, both, method, missing = (step.output for step in await agent.tries(*calls))
    assert found.replace("shop/cart.py", "").split("\n") == [
        *("-2-     def total(self):", ":3:         return 0", "-4- ", "-5- ", ":6: def total(cart):"),
        "-7-     return cart.total()",
    ]
    assert both.split("\n") == [
        *(
            "Definitions:",
            "shop/cart.py:2-3: def total(self): (in Cart)",
            "shop/cart.py:6-7: def total(cart):",
            "Uses:",
        ),
        *("shop/cart.py:7:     return cart.total()", "shop/main.py:1: from shop.cart import Cart, total"),
        "shop/main.py:4: print(total(Cart()), subtotal)",
    ]
    assert "6-7" not in method and "2-3" in method and missing == "No code has the name x."


async def test_neither_context_nor_a_use_shows_a_secret(agent, project):
    write(project, {"a.py": 'import os\npassword = "hunter2hunter2"\n'})
    steps = await agent.tries(Call("search", pattern="import"), Call("find_symbol", name="password"))
    assert all("REDACTED_SECRET" in step.output and "hunter2" not in step.output for step in steps)


async def test_replace_all_keeps_longer_words_and_line_endings(agent, project):
    write(project, {"a.py": "total = 1\r\nif total:\r\n    subtotal = total\r\n"})
    calls = edit("a.py", "total", "cost\nx", replace_all=True), edit("a.py", "total", "cost", replace_all=True)
    misfit, done = await agent.tries(*calls, **YES)
    assert not misfit.ok and done.output == "Edited a.py. Places changed: 3. Left, as parts of longer words: 1."
    assert (project / "a.py").read_bytes() == b"cost = 1\r\nif cost:\r\n    subtotal = cost\r\n"


async def test_line_numbers_are_never_written_back(agent, project):
    write(project, {"a.txt": "one\ntwo\n"})
    calls = Call("write_file", path="a.txt", content="1│one\n2│2\n"), edit("a.txt", "two", "2│2")
    read, *steps = await agent.tries(Call("read_file", path="a.txt"), *calls, **YES)
    assert read.output == "1│one\n2│two" and all("Leave them out" in step.output for step in steps)


@pytest.mark.parametrize(
    ("name", "text", "old", "new", "told"),
    [
        ("a.py", "x = 1\nimport os\n", "import os", "import os(", " near line 2."),
        ("a.py", "if a:\n    b = 1\nc = 2\n", "c = 2", "c = 2\n  d = 3", " near line 4."),
        ("a.js", "f();\ng();\n", "g();", "g(;", " near line 2."),
        ("a.json", '{\n"a": 1\n}\n', "1", "1 1", " near line 2."),
        ("a.py", "x = (\ny = 1\n", "y = 1", "y = 2", None),
        ("a.py", "x = 1\n", "x = 1", "type X[T] = list[T]", None),
        ("a.txt", "x\n", "x", "x(", None),
    ],
)
async def test_a_new_syntax_error_is_told(agent, project, name, text, old, new, told):
    write(project, {name: text})
    (step,) = await agent.tries(edit(name, old, new), **YES)
    assert step.ok and step.output == f"Edited {name}." + (f" It now has a syntax error{told}" if told else "")


async def test_git_mv_and_git_rm_work_with_nobody_there_and_are_undone(agent, project):
    require("bwrap")
    write(project, {"a.txt": "a", "b.txt": "b", "dir/c.txt": "c", "old/d.txt": "d"})
    commit_all(project)
    write(project, {"old/untracked.txt": "mine"})
    moves = "git mv a.txt x.txt && git mv dir/ moved", "git mv x.txt y.txt", "git rm -r b.txt old"
    *steps, cached, commit = await agent.tries(
        *map(run, (*moves, "git rm --cached y.txt", "git mv y z; git commit")), **YES
    )
    assert [(step.ok, "stages nothing" in step.output) for step in steps] == [(True, True)] * 3, steps
    left = sorted(path.relative_to(project).as_posix() for path in project.rglob("*.txt"))
    assert left == ["moved/c.txt", "old/untracked.txt", "y.txt"] and "nobody" in cached.output and not commit.ok
    assert not (await undo(agent.trajectory, agent.files)).refused
    assert git(project, "status", "--porcelain") == "?? old/untracked.txt\n"


async def test_gitignore_is_asked_about_each_time_and_can_be_undone(agent, project):
    write(project, {".gitignore": "a\n", ".vscode/.gitignore": "a\n"})
    (project / "link").symlink_to(".gitignore")
    assert not (await agent.tries(edit(".gitignore", "a", "b"), **YES))[0].ok
    agent.decision, calls = "always", [edit(name, "b", "c") for name in ("link", ".vscode/.gitignore", ".gitignore")]
    steps = await agent.tries(edit(".gitignore", "a", "b"), *calls, **YES)
    assert [step.ok for step in steps] == [True, False, False, True] and len(agent.questions) == 3
    assert (await undo(agent.trajectory, agent.files)).restored == [".gitignore"]


@pytest.mark.parametrize("outside", [False, True])
async def test_commands_find_the_projects_virtual_environment(agent, project, monkeypatch, outside):
    require("bwrap")
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    programs = {f".venv/bin/{name}": "#!/bin/sh\necho from the project\n" for name in ("pytest", "only-here", "ls")}
    write(project, programs | {".venv/pyvenv.cfg": ""})
    for name in programs:
        (project / name).chmod(0o755)
    agent.decision = "yes"
    steps = await agent.tries(*(run(each, outside=outside) for each in ("pytest -q", "cd . && only-here", "ls")))
    assert ["from the project" in step.output for step in steps] == [True, True, not outside]


@pytest.mark.parametrize("is_activated", [False, True])
async def test_no_helper_comes_from_the_projects_environment(agent, project, monkeypatch, tmp_path, is_activated):
    require("bwrap")
    monkeypatch.setattr("pacenote.agent.sandbox.bubblewrap.MOUNTERS", ("unshare",))
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    names = [f".venv/bin/{name}" for name in ("mount", "git", "bwrap", "unshare", "bash", "sh", "rm")]
    write(project, dict.fromkeys(names, f"#!/bin/sh\necho $0 $* >> {tmp_path}/ran\n") | {".venv/pyvenv.cfg": ""})
    for name in names:
        (project / name).chmod(0o755)
    if is_activated:
        monkeypatch.setenv("VIRTUAL_ENV", str(project / ".venv"))
        monkeypatch.setenv("PATH", str(project / ".venv/bin"), prepend=":")
    (step,) = await agent.tries(run("echo $PATH"), **YES)
    assert step.output.startswith(f"{project}/.venv/bin") and not (tmp_path / "ran").exists()


async def test_git_mv_of_a_folder_with_a_protected_file_fails_and_moves_nothing(agent, project, monkeypatch):
    require("bwrap")
    monkeypatch.setenv("LANG", "C")
    write(project, {"données/c.txt": "c", "données/.gitignore": "x"})
    commit_all(project)
    (step,) = await agent.tries(run("git mv données moved"), **YES)
    assert not step.ok and git(project, "status", "--porcelain") == ""


@pytest.mark.parametrize("folder", ["env/bin", "node_modules/.bin"])
async def test_no_program_can_be_planted_in_a_folder_on_the_path(agent, project, monkeypatch, folder):
    require("bwrap")
    write(project, {f"{folder}/tool": "", "env/conda-meta/history": ""})
    monkeypatch.setenv("PATH", str(project / folder), prepend=":")
    swap = f"mkdir x; touch x/git; rm -rf {folder}; mv {folder} gone; ln -sT $PWD/x {folder}"
    calls = Call("write_file", path=f"{folder}/git", content="x"), run(f"touch {folder}/git"), run(swap)
    await agent.tries(*calls, **YES)
    assert [path.name for path in (project / folder).iterdir()] == ["tool"]
