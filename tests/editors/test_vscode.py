"""The packaged extension in a real VS Code (code-server in Chromium), with a real server."""

import json
import os
import re
import shutil
import subprocess
import sysconfig
import time
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from pacenote.context.languages import identify
from pacenote.context.syntax import parse
from support.programs import ROOT, eventually, free_port, require, serving
from support.scripted import STALL, ScriptedModel

SETTINGS = {
    "pacenote.path": str(Path(sysconfig.get_path("scripts"), "pacenote")),
    "chat.disableAIFeatures": True,
    "editor.quickSuggestions": {"other": "off"},
    "editor.suggestOnTriggerCharacters": False,
    "files.autoSave": "off",
    "git.enabled": False,
    "security.workspace.trust.enabled": False,
    "workbench.startupEditor": "none",
    "workbench.secondarySideBar.defaultVisibility": "hidden",
}
FILES = {
    "Sort.java": "public class Sort {\n    \n}\n",
    "crlf.py": 'x = 1\r\nif "🎉" in ',
    "grow.py": "def f():\n    ",
    "dismiss.py": "def g():\n    ",
    "rest.py": "resting = 1\n",
    "burst.py": "def h():\n    ",
    ".env": "KEY=",
}
# The first line of ghost text is drawn inside the editor's line, and the others in a zone below it.
GHOST = """() => {
  const first = [...document.querySelectorAll('.view-lines [class*=ghost-text-decoration]')];
  const others = [...document.querySelectorAll('.suggest-preview-text .view-line')];
  const rows = [first.map((part) => part.textContent).join(''), ...others.map((row) => row.textContent)];
  return rows.join('\\n').replaceAll('\\u00a0', ' ');
}"""


class Code:
    def __init__(self, page, project, settings):
        self.page, self.project, self.settings = page, project, settings

    def open(self, name):
        self.page.locator(".explorer-item", has_text=re.compile(f"^{re.escape(name)}$")).dblclick()
        editor = self.page.locator(f'.monaco-editor[data-uri$="/{name}"]')
        editor.locator(".view-lines").click()
        self.press("Control+End")

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def ghost(self):
        return self.page.evaluate(GHOST)

    def shows(self, text):
        return eventually(lambda: self.ghost() == text, state=lambda: repr(self.ghost()))

    def saves(self, name, text):
        def is_saved():
            self.press("Control+s")
            return (self.project / name).read_bytes() == text.encode()

        return eventually(is_saved)


@pytest.fixture(scope="module")
def code(tmp_path_factory):
    server, browser, npm = require("code-server"), require("chromium"), require("npm")
    folder, source = tmp_path_factory.mktemp("vscode"), ROOT / "clients/vscode"
    if not (source / "node_modules").exists():
        subprocess.run([npm, "install", "--no-audit", "--no-fund"], cwd=source, check=True)
    subprocess.run([npm, "run", "package"], cwd=source, check=True)
    project, settings, port = folder / "project", folder / "config.toml", free_port()
    for directory in (project, folder / "data/User", folder / "data/Machine"):
        directory.mkdir(parents=True)
    for name, text in FILES.items():
        (project / name).write_bytes(text.encode())
    (folder / "data/User/settings.json").write_text(json.dumps(SETTINGS))
    shutil.copy(folder / "data/User/settings.json", folder / "data/Machine")
    settings.write_text('[completion]\nmodel = "none"\n')
    profile = [
        f"--user-data-dir={folder}/data",
        f"--extensions-dir={folder}/extensions",
        f"--config={folder}/server.yaml",
    ]
    flags = ["--auth=none", "--disable-telemetry", "--disable-update-check", f"--bind-addr=127.0.0.1:{port}"]
    env = {"PACENOTE_CONFIG": str(settings), "EXTENSIONS_GALLERY": "{}", "XDG_DATA_HOME": str(folder / "state")}
    env["PATH"] = f"{Path(server).parent}{os.pathsep}{os.environ['PATH']}"  # it needs the Node.js that came with it
    subprocess.run(
        [server, *profile, "--install-extension", source / "pacenote.vsix"], env=os.environ | env, check=True
    )
    with serving([server, *profile, *flags], f"http://127.0.0.1:{port}/healthz", env), sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=browser, args=["--disable-quic", "--disable-gpu"])
        page = chromium.new_page(viewport={"width": 1100, "height": 640})
        page.set_default_timeout(120_000)
        page.goto(f"http://127.0.0.1:{port}/?folder={project}")
        page.locator(".statusbar-item", has_text="Pacenote").locator(".codicon-check").wait_for()
        yield Code(page, project, settings)
        chromium.close()


@pytest.fixture
def model(code):
    with ScriptedModel() as server:
        code.settings.write_text(server.settings())
        yield server


def test_a_real_model_writes_a_sort_with_no_model_server(tiny, code):
    code.settings.write_text('[completion]\nmodel = "tiny"\n')
    code.open("Sort.java")
    code.press("Control+Home", "ArrowDown", "End")
    code.page.keyboard.type("static void selectionSort(int[] arr) {", delay=30)
    body = eventually(lambda: re.search(r"\n    }?$", ghost := code.ghost()) and ghost, 180).removesuffix("}")
    code.press("Tab")
    expected = f"public class Sort {{\n    static void selectionSort(int[] arr) {{{body}}}\n}}\n"
    assert code.saves("Sort.java", expected)
    assert "for (" in body
    assert not parse(expected, identify("Sort.java")).has_error


def test_accepting_over_an_auto_closed_bracket_after_an_emoji_in_a_crlf_file(code, model):
    model.says(lambda body: "name):\n    pass\n" if body["prompt"].endswith("f(") else "")
    code.open("crlf.py")
    code.page.keyboard.type("f(")
    eventually(lambda: code.ghost().endswith("pass"))
    code.press("Tab")
    assert code.saves("crlf.py", 'x = 1\r\nif "🎉" in f(name):\r\n    pass')


def test_ghost_text_grows_and_typing_along_it_asks_nothing_more(code, model):
    model.says(lambda body: ["f ready:\n", STALL, "        go()\n"] if body["prompt"].endswith(" i") else "")
    code.open("grow.py")
    code.press("i")
    code.shows("f ready:")
    model.resume.set()
    code.shows("f ready:\n        go()")
    code.press("f")
    code.shows(" ready:\n        go()")
    code.press("Tab")
    assert code.saves("grow.py", "def f():\n    if ready:\n        go()")
    assert not any(asked.body["prompt"].endswith(" if") for asked in model.asked)


def test_a_tab_while_the_ghost_text_is_growing_accepts_it(code, model):
    lines = [f"        step{n}(of, {n * n})\n" for n in range(30)]

    def slowly():
        for line in ["f ready:\n", *lines]:
            yield line
            time.sleep(0.02)

    model.says(lambda body: slowly() if body["prompt"].endswith(" i") else "")
    code.open("burst.py")
    code.press("i")
    eventually(lambda: "step1" in code.ghost())
    code.press("Tab")

    def saved():
        code.press("Control+s")
        return (code.project / "burst.py").read_text()

    assert eventually(lambda: saved().startswith(f"def h():\n    if ready:\n{lines[0]}"), state=saved)


def test_the_prompt_is_read_while_the_cursor_rests_and_a_new_file_reaches_it(code, model):
    code.settings.write_text(model.settings(provider="llamacpp"))
    (code.project / "made.py").write_text("def made_outside(x): pass\n")
    code.open("rest.py")
    eventually(lambda: model.asked and "resting = 1" in model.prompt and "def made_outside(x):" in model.prompt)
    assert {asked.body["n_predict"] for asked in model.asked} == {0}


def test_escape_dismisses_and_stops_the_model(code, model):
    model.says(["f ready:\n", STALL])
    code.open("dismiss.py")
    code.press("i")
    code.shows("f ready:")
    code.press("Escape")
    code.shows("")
    assert model.asked[-1].hung_up.wait(30)
    assert code.saves("dismiss.py", "def g():\n    i")


def test_an_excluded_file_says_so_and_is_not_sent(code, model):
    code.open(".env")
    code.page.keyboard.type("private")
    expect(code.page.locator(".statusbar-item", has_text="Pacenote").locator(".codicon-lock")).to_be_visible(
        timeout=60_000
    )
    assert not any("KEY=" in asked.body["prompt"] for asked in model.asked)
