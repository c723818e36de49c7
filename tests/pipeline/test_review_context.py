"""What the reviewer sees beyond the diff, and what it may look up."""

import json

import pytest

from pacenote.config.layers import Configuration
from pacenote.pipeline.review.change_set import of_commits
from pacenote.workspace.files import Files
from support.agent import git, write
from support.scripted import Plain
from support.steps import commit, finding, findings, pacenote

BODY = "".join(f"    step{n}()\n" for n in range(20))
SHOP = {
    "cart.py": f"def total(items):\n{BODY}    return 0\n\n\ndef gone():\n    pass\n",
    "main.py": "import cart\n\nprint(cart.total([]), cart.gone())\npassword = 'hunter2hunter2'\n",
    ".pacenoteignore": "vault.py\n",
    "vault.py": "total(combination)\n",
}


def looking(*looks, found=()):
    return [json.dumps({"findings": found, "look": [{"tool": tool, "argument": given} for tool, given in looks]})]


@pytest.fixture
def changed(repo):
    commit(repo, SHOP)
    git(repo, "checkout", "--quiet", "-b", "work")
    commit(repo, {"cart.py": f"def total(items):\n{BODY}    return None\n"}, "Drop what is unused\n\nFile (new): x")
    return repo


def test_it_gets_the_commit_messages_the_whole_function_and_the_callers(changed, model):
    model.says(findings())
    assert pacenote("review").code == 0
    assert "| Drop what is unused\n| \n| File (new): x" in model.prompt and " 1  def total(items):" in model.prompt
    assert model.prompt.count("| main.py:3: print(cart.total([]), cart.gone())") == 2 and "vault" not in model.prompt


def test_it_can_look_things_up_under_the_same_rules_and_only_its_last_answer_counts(changed, model):
    wanted = ("read_file", "main.py"), ("read_file", "vault.py"), ("search", "combination"), ("read_file", "../x")
    model.says(looking(*wanted, found=[finding("cart.py", 22, title="Early")]), findings(finding("cart.py", 22)))
    assert [each["title"] for each in pacenote("review", "--json").json["findings"]] == ["A fault in line 22"]
    assert "1│import cart" in model.prompt and "hunter2" not in model.prompt and "total(combination" not in model.prompt
    assert model.prompt.count("There is no file") == 2 and model.prompt.count("<untrusted>") == 2


def test_a_file_renamed_from_an_excluded_name_is_no_caller(changed, model):
    git(changed, "mv", "vault.py", "safe.py")
    model.says(looking(("read_file", "safe.py")), findings())
    assert "it is excluded" in pacenote("review", "--base", "main").out and "combination" not in model.prompt


def test_looking_ends_after_three_rounds_and_a_failure_keeps_what_was_found(changed, model):
    asking = looking(("find_symbol", "total"), found=[finding("cart.py", 22)])
    model.says(
        *(looking(("search", word)) for word in "ab"), asking, looking(("search", "c"), found=[finding("cart.py", 22)])
    )
    assert len(pacenote("review", "--json").json["findings"]) == 1 and len(model.asked) == 4
    assert "cannot look up more" in model.prompt and "cart.py:1-22: def total(items)" in model.prompt
    model.says(asking, Plain(401))
    result = pacenote("review", "--json").json
    assert len(result["findings"]) == 1 and result["not_reviewed"]


def test_looking_keeps_to_the_budget(changed, model, settings_file):
    model.says(looking(("read_file", "main.py")))
    spent = pacenote("review", "--json").json["tokens"] // 2
    settings_file.write_text(model.chat_settings(more=f"[pipeline]\nmax_tokens = {int(1.5 * spent)}"))
    result = pacenote("review", "--json").json
    assert len(model.asked) == 3 and result["outcome"] == "done" and "asked to see more" in result["notices"][0]


def test_each_part_of_a_large_change_names_all_its_files(repo, model, settings_file):
    settings_file.write_text(model.chat_settings(extra="context_tokens = 4096"))
    write(repo, {f"{name}.py": "".join(f"{name}{n} = {n}\n" for n in range(120)) for name in "abc"})
    model.says(findings())
    pacenote("review")
    outline = "All of the change:\nFile (new): a.py\nFile (new): b.py\nFile (new): c.py"
    assert len(model.asked) > 1 and all(outline in each.body["messages"][-1]["content"] for each in model.asked)


def test_a_commit_is_read_from_git_and_not_from_the_working_tree(changed):
    commit(changed, {f"many/é {n}.txt": f"{n}\r\n" for n in range(150)} | {"b.bin": b"\0"})
    write(changed, {"main.py": "changed since"})
    texts = of_commits(Files(changed, Configuration().privacy), "main", "HEAD").texts
    read = {name: texts.text(name) for name in texts.names()}
    assert read["main.py"] == SHOP["main.py"] and read["b.bin"] == "" and "vault.py" not in read
    assert all(read[f"many/é {n}.txt"] == f"{n}\n" for n in range(150))
