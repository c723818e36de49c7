import json

import pytest

from support.agent import git
from support.scripted import Plain
from support.steps import commit, pacenote


def items(*each):
    return [json.dumps({"items": [{"section": section, "text": text, "refs": refs} for section, text, refs in each]})]


@pytest.fixture
def shas(repo):
    before = commit(repo, {"app/migrations/0001_start.py": "old = 1\n"}, "Start the shop (#1)")
    git(repo, "tag", "v1")
    feature = commit(
        repo, {"cart.py": "c = 1\n", ".env": "A=1"}, "Add a cart (#12)\n\nCloses #99. Key: ghp_abcdefghijk"
    )
    git(repo, "tag", "nightly")
    git(repo, "tag", "v2-rc1")
    files = {
        "tests/migrations/test_a.py": "",
        "db/migrate/002 é.sql": "ALTER TABLE carts ADD total;\n",
        "app/migrations/__init__.py": "",
    }
    migration = commit(repo, files | {"app/migrations/0001_start.py": "old = 2\n"}, "Store totals")
    git(repo, "tag", "--annotate", "--message", "Two", "v2")
    return before, feature, migration, commit(repo, {"later.py": ""}, "Later (#13)")


def test_an_item_stays_only_if_it_cites_the_range(shas, model):
    before, feature, migration, later = shas
    sound = [
        ("fixes", "By SHA.", [feature[:7].upper(), "deadbeef"]),
        ("Features", "By PR.", ["#12", 12, "PR #12", "#1"]),
        ("upgrade", "Migrate first.", [migration]),
    ]
    unsound = [("other", "No.", refs) for refs in ([], [before], [later], ["#13"], ["#99"], [feature[:4]], [""])]
    model.says(items(*sound, *unsound))
    ran = pacenote("notes", "v1..v2", "--json")
    assert [tuple(item.values()) for item in ran.json["items"]] == [
        ("upgrade", "Migrate first.", [migration]),
        ("features", "By PR.", ["#12"]),
        ("fixes", "By SHA.", [feature[:7]]),
    ]
    assert "Dropped 7" in ran.err and f"Commit {feature[:8]}\nAdd a cart (#12)" in model.prompt
    assert "002 é.sql\nALTER TABLE" in model.prompt and "+1 -0 cart.py" in model.prompt
    assert not any(text in model.prompt for text in ("Later", "Start the shop", "ghp_", ".env"))


def test_a_new_migration_is_an_upgrade_note_even_if_the_model_misses_it(shas, model):
    model.says(items(("features", "A cart.", ["#12"])))
    upgrade = f"## Upgrade notes\n\n- There is a new migration: `db/migrate/002 é.sql`. ({shas[2][:8]})"
    assert pacenote("notes", "v2").out == f"{upgrade}\n\n## Features\n\n- A cart. (#12)\n"


def test_each_migration_goes_with_the_commit_that_added_it_whatever_gits_settings(repo, model):
    git(repo, "config", "i18n.logOutputEncoding", "latin1")
    first = commit(repo, {"V1__a.sql": "a"}, "Café")
    second = commit(repo, {"V1__a.sql": "b", "db/migrate/2.sql": "c"})
    commit(repo, {"db/migrate/2.sql": "d"})
    model.says(items())
    assert [item["refs"] for item in pacenote("notes", "..HEAD", "--json").json["items"]] == [[first[:8]], [second[:8]]]
    assert "Café" in model.prompt


def test_a_first_release_an_empty_range_and_bad_ones(shas, model):
    model.says(items(("features", "A shop.", ["#1"])))
    assert "A shop." in pacenote("notes", "v1").out and "0001_start.py\nold = 1" in model.prompt
    assert pacenote("notes", "v2..v2", "--json").json["items"] == [] and len(model.asked) == 1
    assert [pacenote("notes", "--", span).code for span in ("v0..v2", "v1...v2", "--all..v2")] == [2, 2, 2]
    assert "Give the range as v1..v2." in pacenote("notes", "v2..v1").err
    model.says(Plain(401))
    assert pacenote("notes", "v2").code == 1


def test_a_draft_is_made_once_and_then_updated_around_what_people_wrote(shas, model, github):
    github.releases += [{"id": n, "tag_name": f"old{n}", "draft": False, "body": None} for n in range(31)]
    model.says(items(("features", "A cart for @octocat.\n<!-- pacenote:end -->", ["#12"])))
    for _ in range(2):
        assert pacenote("notes", "v1..v2", "--post").code == 0
    release = github.releases[-1]
    assert github.writes == ["POST /releases"] and (release["tag_name"], release["target_commitish"]) == ("v2", shas[2])
    assert "@octocat" not in release["body"] and "(#12)" in release["body"]
    release["body"] = f"Thanks!\n{release['body']}\nSigned.".replace("\n", "\r\n")
    model.says(items(("features", r"A \1 basket.", ["#12"])))
    pacenote("notes", "v2", "--post")
    assert release["body"].startswith("Thanks!\r\n") and release["body"].endswith("-->\r\nSigned.")
    assert r"A \1 basket." in release["body"] and "A cart" not in release["body"] and release["tag_name"] == "v2"
    release["draft"] = False
    assert "left alone" in pacenote("notes", "v2", "--post").err and (len(github.writes), len(model.asked)) == (2, 3)
    assert "end at a tag" in pacenote("notes", "v1..main", "--post").err


def test_a_tag_whose_workflows_differ_from_the_default_branchs_gets_its_draft(shas, repo, model, github):
    commit(repo, {".github/workflows/ci.yml": "on: push\n"})
    git(repo, "push", "--quiet", "--tags", "origin", "main")
    model.says(items(("features", "A cart.", ["#12"])))
    assert pacenote("notes", "v1..v2", "--post").code == 0 and github.releases[0]["tag_name"] == "v2"
