"""Drives a real VS Code (code-server in Chromium), with the packaged extension and a real server."""

import json
import os
import re
import subprocess
import sys
import sysconfig
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from urllib.parse import quote

from playwright.sync_api import expect, sync_playwright

from support.programs import ROOT, children_of, end_engines, eventually, free_port, require, serving

expect.set_options(timeout=60_000)
# Nothing here is a setting of the editor itself: its completion menu and its keys are as a new user has them.
SETTINGS = {
    "pacenote.path": str(Path(sysconfig.get_path("scripts"), "pacenote")),
    "chat.disableAIFeatures": True,  # its own chat wants a sign-in
    "files.autoSave": "off",  # as on the desktop; only the browser's default differs
    "security.workspace.trust.enabled": False,
    "workbench.startupEditor": "none",
}
# The first line of ghost text is drawn inside the editor's line, and the others in a zone below it.
GHOST = """() => {
  const first = [...document.querySelectorAll('.view-lines [class*=ghost-text-decoration]')];
  const others = [...document.querySelectorAll('.suggest-preview-text .view-line')];
  const rows = [first.map((part) => part.textContent).join(''), ...others.map((row) => row.textContent)];
  return rows.join('\\n').replaceAll('\\u00a0', ' ');
}"""
# Decorations draw their text through the style sheet.
HINTS = """() => [...document.querySelectorAll('.view-lines [class*=TextEditorDecorationType]')]
  .map((part) => getComputedStyle(part, '::after').content)
  .filter((text) => text.length > 2 && text !== 'none')
  .map((text) => text.slice(1, -1).replaceAll('\\u00a0', ' '))"""

# Whether each line of the element can be seen, and nothing lies over it.
IS_IN_SIGHT = """(element) => [...element.getClientRects()].every((box) =>
  [[box.left + 4, box.top + 4], [box.right - 4, box.bottom - 4]]
    .every(([x, y]) => element.contains(document.elementFromPoint(x, y))))"""


def in_sight(*elements):
    return eventually(lambda: all(element.evaluate(IS_IN_SIGHT) for element in elements))


class Code:
    def __init__(self, page, folder, process):
        self.page, self.folder, self.process = page, folder, process
        self.chat = page.frame_locator("iframe.webview.ready").frame_locator("#active-frame")
        self.project, self.settings = folder / "project", folder / "config.toml"
        self.status = page.locator('[id="pacenote.pacenote.status"]')

    def server(self):
        """The id of its `pacenote lsp`."""
        family = [self.process.pid]
        for pid in family:
            family += children_of(pid, running="")
        return next(child for pid in family for child in children_of(pid, running="pacenote lsp"))

    def edit(self, name, content):
        """With the cursor at its end."""
        (self.project / name).write_bytes(content.encode())
        self.page.locator(".explorer-item", has_text=re.compile(f"^{re.escape(name)}$")).dblclick()
        self.page.locator(f'.monaco-editor[data-uri$="/{quote(name)}"] .view-lines').click()
        self.press("Control+End")

    def focus_editor(self):
        """By a click. After a command from the palette, the chat's page may take the focus back a moment later."""
        editor = self.page.locator(".editor-group-container.active .editor-instance > .monaco-editor")
        editor.locator(".view-lines").first.click()
        expect(editor).to_contain_class("focused")

    def open_menu(self, last_key, entry):
        """One key opens the menu. If keys overtook it, VS Code would list the half-typed word as well."""
        self.type(last_key)
        expect(self.page.locator(".suggest-widget.visible")).to_contain_text(entry)

    def close_editors(self):
        tabs = self.page.locator(".tabs-container .tab")
        while count := tabs.count():
            self.run("View: Revert and Close Editor")
            eventually(lambda count=count: tabs.count() < count)

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def type(self, text, delay=0):
        self.page.keyboard.type(text, delay=delay)

    def pick(self, *labels):
        for label in labels:
            self.page.locator(".quick-input-list .monaco-list-row", has_text=label).first.click()

    def menu(self, *labels):
        self.status.click()
        self.pick(*labels)

    def run(self, title):
        self.press("F1")
        self.page.locator(".quick-input-box input").fill(f">{title}")
        self.pick(title)
        expect(self.page.locator(".quick-input-list .monaco-list-row:visible", has_text=title)).to_have_count(0)

    def click(self, title):
        """Presses the chat's button."""
        self.chat.get_by_role("button", name=title, exact=True).click()

    def chat_is_idle(self, text):
        expect(self.chat.locator("#entries")).to_contain_text(text)
        expect(self.chat.locator("#activity")).to_be_hidden()

    def ghost(self):
        return self.page.evaluate(GHOST)

    def shows(self, text):
        return eventually(lambda: self.ghost() == text, state=lambda: repr(self.ghost()))

    def hints(self, *texts):
        drawn = partial(self.page.evaluate, HINTS)
        return eventually(lambda: sorted(drawn()) == sorted(texts), state=drawn)

    def reports(self, text):
        summary = partial(self.status.get_attribute, "aria-label")
        return eventually(lambda: text in summary(), state=summary)

    def saved(self, name):
        self.press("Control+s")
        return (self.project / name).read_bytes().decode()

    def saves(self, name, text):
        return eventually(lambda: self.saved(name) == text, state=lambda: repr(self.saved(name)))


@cache
def package():
    require("npm")
    subprocess.run([sys.executable, ROOT / "scripts/package.py"], check=True)
    return ROOT / "clients/vscode/pacenote.vsix"


@contextmanager
def launch(folder, preferences=SETTINGS, **variables):
    server, browser, port = require("code-server"), require("chromium"), free_port()
    (folder / "project").mkdir(exist_ok=True)
    for level in ("User", "Machine"):
        (folder / "data" / level).mkdir(parents=True)
        (folder / "data" / level / "settings.json").write_text(json.dumps(preferences))
    (folder / "config.toml").write_text('[completion]\nmodel = "none"\n')
    profile = [f"--user-data-dir={folder}/data", f"--extensions-dir={folder}/extensions", f"--config={folder}/a.yaml"]
    flags = ["--auth=none", "--disable-telemetry", "--disable-update-check", f"--bind-addr=127.0.0.1:{port}"]
    env = {
        "PACENOTE_CONFIG": str(folder / "config.toml"),
        "EXTENSIONS_GALLERY": "{}",
        "VSCODE_CLI": "1",  # or it takes PATH from a login shell
        "HF_ENDPOINT": f"http://127.0.0.1:{free_port()}",
        "XDG_DATA_HOME": str(folder / "state"),
        "XDG_STATE_HOME": str(folder / "state"),
        "PATH": f"{Path(server).parent}{os.pathsep}{os.environ['PATH']}",  # it needs the Node.js that came with it
    } | variables
    subprocess.run([server, *profile, "--install-extension", package()], env=os.environ | env, check=True)
    started = serving([server, *profile, *flags], f"http://127.0.0.1:{port}/healthz", env)
    with started as process, sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=browser, args=["--disable-quic", "--disable-gpu"])
        page = chromium.new_page(viewport={"width": 1440, "height": 900})
        page.set_default_timeout(60_000)
        page.goto(f"http://127.0.0.1:{port}/?folder={folder}/project")
        code = Code(page, folder, process)
        code.status.wait_for(timeout=120_000)
        yield code
        end_engines(folder)
        chromium.close()
