"""/review where there is no plugin: through code actions, and in a terminal."""

from support.agent import write
from support.client import position
from support.programs import eventually
from support.scripted import STALL, Plain
from support.steps import commit, finding, findings, pacenote


def review(client, uri):
    span = {"start": position(0, 0), "end": position(1, 0)}
    offered = client.request(
        "textDocument/codeAction", {"textDocument": {"uri": uri}, "range": span, "context": {"diagnostics": []}}
    )
    (command,) = (each["command"] for each in offered if each["title"] == "Pacenote: Review my changes")
    client.request("workspace/executeCommand", command)


def rows(client, uri):
    published = [each for each in client.heard("textDocument/publishDiagnostics") if each["uri"] == uri]
    return [each["range"]["start"]["line"] for each in published[-1]["diagnostics"]] if published else None


def test_findings_find_their_lines_after_typing_and_in_files_opened_later_until_the_next_review(repo, model, connect):
    write(repo, {"a.py": "a = 1\n", "b é.py": "b = 1\nc = 2\n"})
    model.says([STALL, *findings(finding(), finding("b é.py", 1), finding("b é.py", 2))], findings())
    client = connect()
    first, second = client.open("a.py", "a = 1\n"), (repo / "b é.py").as_uri()
    review(client, first)
    eventually(lambda: model.asked)
    client.insert(first, 0, 0, "import os\n")
    client.request("pacenote/status")
    model.resume.set()
    eventually(lambda: (rows(client, first), rows(client, second)) == ([1], [0, 1]))
    client.open(second, "\n\nb = 5\nc = 2\n")
    eventually(lambda: rows(client, second) == [3])
    review(client, first)
    assert eventually(lambda: rows(client, first) == rows(client, second) == [])


def test_a_removal_is_marked_where_it_was_and_a_failed_review_on_what_it_did_not_read(repo, model, connect):
    def marks():
        published = client.heard("textDocument/publishDiagnostics")[-1:]
        return [(each["range"]["start"]["line"], each["code"]) for last in published for each in last["diagnostics"]]

    commit(repo, {"a.py": "a = 1\nb = 2\nc = 3\nd = 4\n"})
    write(repo, {"a.py": "a = 1\nb = 2\n"})
    down = Plain(503, "", {"x-should-retry": "false"})
    model.says(findings(finding(line=4)), down, findings())
    client = connect()
    uri = client.open("a.py", "a = 1\nb = 2\n")
    for wanted in ([(1, "bug")], [(1, "bug"), (1, "not-reviewed")], []):
        review(client, uri)
        assert eventually(lambda wanted=wanted: marks() == wanted)


def test_an_editor_that_does_not_trust_the_workspace_runs_no_step(repo, model, connect):
    client = connect(
        capabilities={"experimental": {"pacenote": {"chat": True}}},
        initializationOptions={"workspace": {"trusted": False}},
    )
    client.request("pacenote/chatSay", client.request("pacenote/chatOpen", {}) | {"text": "/test --mutation"})
    assert eventually(
        lambda: "/test --mutation works only in a workspace that" in str(client.heard("pacenote/chatChanged"))
    )


def test_with_no_change_the_selection_is_reviewed(repo, model):
    commit(repo, {"a.py": "a = 1\nb = 2\nc = 3\n"})
    model.says(findings(finding(line=1, severity="minor"), finding(line=2)))
    ran = pacenote("chat", "/review", "--file", "a.py:2")
    assert ran.out.startswith("1 finding in lines 2-2 of a.py.\n\n`a.py:2`") and "2 +b = 2\n3  c = 3" in model.prompt


def test_a_users_own_review_template_still_wins(repo, model, settings_file):
    write(settings_file.parent, {"prompts/chat/commands/review.jinja": "{# answer: Mine #}My own review."})
    model.says("Fine.")
    assert pacenote("chat", "/review").out == "Fine.\n" and model.prompt == "My own review."


def test_a_project_within_a_repository(repo, model, monkeypatch):
    commit(repo, {"svc/.pacenote.toml": "", "svc/a.py": "a = 1\n", "other.py": ""})
    write(repo, {"svc/a.py": "a = 2\n", "svc/b.py": "b = 1\n", "other.py": "o = 1\n"})
    monkeypatch.chdir(repo / "svc")
    model.says(findings(finding(), finding("b.py")))
    assert pacenote("chat", "/review").out.startswith("2 findings") and "other.py" not in model.prompt
