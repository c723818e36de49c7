import random
import subprocess

import pytest

from pacenote.config import patterns
from pacenote.config.layers import Configuration
from pacenote.workspace.files import Files
from support.agent import commit_all, git, write

DIFF = "diff --git {0} {1}\nindex 1..2 100644\n--- {0}\n+++ {1}\n@@ -1 +1,2 @@ {2}\n {2}\n+{2}\n"
SCISSORS = "# ------------------------ >8 ------------------------\n"


def is_excluded(root, name):
    return Files(root, Configuration().privacy).is_excluded(name)


@pytest.mark.parametrize(
    "name",
    [".dev.vars", ".dev.vars.staging", "a.auto.tfvars.json", "prod.env.bak", "server.key~", "credentials.json.orig",
     ".ssh/cacert.pem", ".git/modules/a/config", ".git/lfs/objects/ab/cd"],
)  # fmt: skip
def test_files_of_credentials_and_their_copies_are_excluded(name, project):
    assert is_excluded(project, name)


@pytest.mark.parametrize(
    "name", [".env.example", ".env.local.sample", ".env.template", ".env.dist", "example.env", ".dev.vars.example"]
)
async def test_a_template_is_readable_and_masked(name, project):
    write(project, {name: "REGION=north\nDB_PASS=plumtree\n"})
    assert await Files(project, Configuration().privacy).text_of(name) == "REGION=north\nDB_PASS=REDACTED_SECRET\n"


def test_an_ignore_file_excludes_just_what_git_would_ignore(tmp_path):
    chance, words = random.Random(1), ["app", "lib", "core.py", "note.txt"]
    names = [f"{a}/{b}/{c}" for a in words[:2] for b in words[:2] for c in words[2:]]
    names += [f"{a}/{c}" for a in words[:2] for c in words[2:]] + words[2:]
    write(tmp_path, dict.fromkeys(names, ""))
    git(tmp_path, "init", "--quiet")

    def pattern():
        parts = chance.choices([*words, "*", "**", "*.py", "l?b", "[a-c]pp", "co*"], k=chance.randint(1, 3))
        return chance.choice(["", "", "!"]) + chance.choice(["", "/"]) + "/".join(parts) + chance.choice(["", "", "/"])

    for _ in range(80):
        rules = "\n".join(pattern() for _ in range(chance.randint(1, 5)))
        write(tmp_path, {".gitignore": rules, ".pacenoteignore": rules})
        ignored = subprocess.run(["git", "check-ignore", *names], cwd=tmp_path, capture_output=True, text=True).stdout
        files = Files(tmp_path, Configuration().privacy)
        assert list(filter(files.is_excluded, names)) == ignored.split(), rules


@pytest.mark.parametrize("source", [".pacenoteignore", ".pacenote.toml"])
async def test_of_many_rules_only_the_few_that_could_match_are_compiled(source, model, typist, monkeypatch):
    compiled, compile_one = [], patterns._compiled
    monkeypatch.setattr(patterns, "_compiled", lambda line: compiled.append(line) or compile_one(line))
    rules = [f"gen{n}/*.[a-z]{n}" for n in range(5000)]
    typist.write({source: "\n".join(rules) if source == ".pacenoteignore" else f"privacy.exclude = {rules}"})
    for name in ("gen4321/a.o4321", "src/a.py"):
        await typist.open(name, "a = ‸").ask()
    assert len(model.asked) == 1 and len(compiled) < 200


@pytest.mark.parametrize("marker", ["inner/.git", "inner/.pacenote.toml", "inner/deep/.pacenote.toml"])
@pytest.mark.parametrize("source", ["project", "user", "user, with no repository"])
async def test_an_outer_exclusion_holds_in_an_inner_project(source, marker, model, typist, project, settings_file):
    rule = "[privacy]\nexclude = ['/inner/deep/']\n"
    if source == "user, with no repository":
        (project / ".git").rmdir()
    settings_file.write_text(model.settings() + rule * (source != "project"))
    typist.write({marker: ""} | ({".pacenote.toml": rule} if source == "project" else {}))
    for name in ("inner/deep/a.py", "inner/b.py"):
        await typist.open(name, "a = ‸").ask()
    assert ["b.py" in asked.body["prompt"] for asked in model.asked] == [True]


async def test_it_holds_for_the_index_and_the_agent_of_a_project_opened_by_itself(model, typist, project):
    typist.write({".pacenote.toml": "privacy.exclude = ['inner/rates.py']", "inner/.git": ""})
    typist.write({"inner/rates.py": "def heron_margin(cost): ...\n", "inner/tax.py": "def plain_tax(cost): ...\n"})
    await typist.open("inner/a.py", "from rates import *\nfrom tax import *\n‸").indexed()
    await typist.ask(invoked=True)
    assert "plain_tax" in model.prompt and "heron" not in model.prompt
    assert is_excluded(project / "inner", "rates.py") and not is_excluded(project / "inner", "tax.py")


async def test_an_inner_projects_patterns_start_at_its_own_root_and_an_outer_switch_holds(model, typist):
    typist.write({"src/.pacenote.toml": "privacy.exclude = ['src/']"})
    await typist.open("src/a.py", "a = ‸").ask()
    await typist.write({".pacenote.toml": "completion.model = 'none'"}).open("src/b.py", "b = ‸").ask()
    assert len(model.asked) == 1


async def test_a_link_into_another_project_keeps_that_projects_exclusions(model, typist, project, tmp_path):
    write(tmp_path, {"other/.pacenote.toml": "privacy.exclude = ['/a.py']", "other/a.py": ""})
    (project / "link.py").symlink_to(tmp_path / "other/a.py")
    await typist.open("link.py", "a = ‸").ask()
    assert not model.asked


def test_an_allowed_folder_can_keep_a_file_excluded(project, settings_file):
    settings_file.write_text("privacy.allow = ['fixtures/', '!fixtures/real.pem', '.aws/config']")
    names = ["fixtures/test.pem", "fixtures/real.pem", ".aws/config", ".aws/credentials"]
    assert [is_excluded(project, name) for name in names] == [False, True, False, True]


@pytest.mark.parametrize(
    "sides",
    [("a/privé/x.py", "b/privé/x.py"), (r'"a/priv\303\251/x.py"', r'"b/priv\303\251/x.py"'), ("privé/a b", "privé/a b"),
     ("c/privé/x", "i/public/x"), ("a/.env", "b/.env")],
)  # fmt: skip
async def test_a_commit_message_gets_the_diff_but_for_excluded_files(sides, model, typist):
    diffs = DIFF.format(*sides, "HERON") + DIFF.format("a/app.yml", "b/app.yml", "password: HERON # in app")
    typist.write({".pacenoteignore": "privé/"})
    for at in (0, diffs.index("+HERON") + 4, len(diffs)):
        marked = f"Adjust ‸\n{SCISSORS}{diffs}" if not at else f"{SCISSORS}{diffs[:at]}‸{diffs[at:]}"
        await typist.open(".git/COMMIT_EDITMSG", marked).ask(invoked=True)
        assert "in app" in model.prompt and "HER" not in model.prompt


@pytest.mark.parametrize("kind", ["submodule", "worktree"])
async def test_so_does_one_that_git_keeps_outside_the_work_tree(kind, model, typist, project):
    write(project, {"lib/a": "", ".pacenoteignore": "/lib/x.py"})
    commit_all(project / "lib" if kind == "submodule" else project)
    if kind == "submodule":
        git(project, "init", "--quiet")
        git(project, "submodule", "add", "./lib", "lib")
        git(project, "submodule", "absorbgitdirs")
        name, hidden = ".git/modules/lib/COMMIT_EDITMSG", "x.py"
    else:
        git(project, "worktree", "add", "--quiet", project.with_name("linked"))
        name, hidden = ".git/worktrees/linked/COMMIT_EDITMSG", "lib/x.py"
    diffs = DIFF.format(f"a/{hidden}", f"b/{hidden}", "HERON") + DIFF.format("a/y.py", "b/y.py", "plain")
    await typist.open(name, f"{diffs}‸").ask(invoked=True)
    assert "plain" in model.prompt and "HERON" not in model.prompt
