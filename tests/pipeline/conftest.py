import json
import shutil

import pytest

from support import openapi
from support.agent import commit_all, git
from support.github import NAME, TOKEN, GitHub


@pytest.fixture(scope="session")
def _first_commit(tmp_path_factory):
    root = tmp_path_factory.mktemp("repo")
    (root / ".gitignore").write_text("")
    git(root, "init", "--quiet", "--initial-branch=main")
    commit_all(root)
    git(root, "config", "maintenance.auto", "false")  # one more process after each commit
    return root


@pytest.fixture
def repo(_first_commit, project, model, settings_file, monkeypatch):
    """With one empty commit on main, and a scripted model."""
    shutil.copytree(_first_commit, project, ignore=shutil.ignore_patterns("*.sample"), dirs_exist_ok=True)
    settings_file.write_text(model.chat_settings())
    monkeypatch.chdir(project)
    return project


@pytest.fixture
def github(repo, tmp_path, monkeypatch):
    openapi.description()
    with GitHub(tmp_path / "github.git") as server:
        git(repo, "remote", "add", "origin", str(server.bare))
        for name, value in (("API_URL", server.url), ("REPOSITORY", NAME), ("TOKEN", TOKEN)):
            monkeypatch.setenv(f"GITHUB_{name}", value)
        yield server


@pytest.fixture
def event(tmp_path, monkeypatch):
    def start(**payload):
        (tmp_path / "event.json").write_text(json.dumps({"repository": {"default_branch": "main"}, **payload}))
        monkeypatch.setenv("GITHUB_EVENT_PATH", str(tmp_path / "event.json"))

    return start
