"""Keys straight after Alt+I, and approvals, in a real VS Code with its default settings on a laptop's screen."""

import re
import sys

import pytest
from playwright.sync_api import expect

from support.agent import run
from support.programs import eventually
from support.scripted import ScriptedModel
from support.vscode import SETTINGS, in_sight, launch

SOURCE = "def f():\n    return 1\n"
MESSAGE = 'Why is f("é") [so] slow? Say it in a few words, and do not change a thing.'
# The server starts only while there is no file `held` beside it.
PROGRAM = '#!/bin/sh\nwhile [ -e "${{0%/*}}/held" ]; do sleep 0.1; done\nexec {} -P -m pacenote "$@"\n'


@pytest.fixture(scope="module")
def code(tmp_path_factory):
    folder = tmp_path_factory.mktemp("vscode")
    (folder / "pacenote").write_text(PROGRAM.format(sys.executable))
    (folder / "pacenote").chmod(0o755)
    with launch(folder, SETTINGS | {"pacenote.path": str(folder / "pacenote")}) as editor:
        editor.reports("ready")
        yield editor


@pytest.fixture
def model(code, request):
    code.close_editors()
    with ScriptedModel() as server:
        code.settings.write_text(server.chat_settings())
        code.edit(f"{re.sub(r'[^a-z]', '', request.node.name)[-20:]}.py", SOURCE)
        yield server


def is_untouched(code):
    expect(code.page.locator(".tabs-container .tab")).to_have_count(1)
    expect(code.page.locator(".editor-group-container")).to_have_count(1)
    expect(code.page.locator(".tabs-container .tab.dirty")).to_have_count(0)


@pytest.mark.parametrize("message", ["Why", MESSAGE, MESSAGE * 4], ids=["short", "medium", "long"])
def test_every_key_reaches_the_chat(message, code, model):
    model.says("Because.")
    code.press("Control+a", "Alt+i")
    code.type(message)
    code.press("Enter")
    code.chat_is_idle("Because.")
    assert model.prompt.endswith(f"\n\n{message}") and SOURCE in model.prompt
    is_untouched(code)


def test_so_it_does_at_the_end_of_a_long_file_beside_another_editor(code, model):
    model.says("Because.")
    code.edit("long.py", SOURCE * 100)
    code.press("Control+Backslash")
    expect(code.page.locator(".editor-group-container")).to_have_count(2)
    code.press("Control+End", "ArrowUp", "Alt+i")
    code.type(MESSAGE)
    code.press("Enter")
    eventually(lambda: model.asked)
    assert model.prompt.endswith(f"\n\n{MESSAGE}") and "lines 199-200 of long.py" in model.prompt
    expect(code.page.locator(".editor-group-container")).to_have_count(2)
    expect(code.page.locator(".tabs-container .tab.dirty")).to_have_count(0)


def test_typing_goes_on_in_the_view_while_the_server_starts(code, model):
    model.says("Because.")
    (code.folder / "held").touch()
    try:
        code.run("Pacenote: Restart the Server")
        code.reports("Starting")
        code.press("Control+a", "Alt+i")
        code.type("Why")
        expect(code.chat.get_by_label("Message")).to_have_value("Why")
        code.type(" not?")
        code.press("Enter")
        is_untouched(code)
    finally:
        (code.folder / "held").unlink()
    code.chat_is_idle("Because.")
    assert model.prompt.endswith("\n\nWhy not?") and SOURCE in model.prompt


def test_from_the_palette_with_the_view_closed(code, model):
    model.says("Because.")
    code.run("View: Toggle Secondary Side Bar Visibility")
    expect(code.page.locator(".part.auxiliarybar")).to_be_hidden()
    code.run("Pacenote: Chat About the Selection")
    expect(code.chat.get_by_label("Message")).to_be_focused()
    code.type("Why?\n")
    code.chat_is_idle("Because.")
    is_untouched(code)


def test_with_an_edit_open_words_start_a_new_chat_and_accept_nothing(code, model):
    model.says("```edit\ndef f():\n    return 2\n```", "Because.")
    code.press("Control+a", "Alt+i")
    code.type("/fix")
    code.press("Enter")
    code.chat_is_idle("Accept")
    code.focus_editor()
    code.press("Control+Home", "Alt+i")
    code.type(MESSAGE)
    code.press("Enter")
    eventually(lambda: model.asked[1:])
    assert model.prompt.endswith(f"\n\n{MESSAGE}")
    is_untouched(code)


@pytest.mark.parametrize(
    "start",
    [f"echo {'word ' * 60}", f"echo {'a' * 300}", f"echo a{' ' * 5000}", "echo `a`\n  echo *b*" + "\n" * 300 + "true "],
    ids=["words", "unbroken", "spaces", "lines"],
)
def test_an_approval_shows_the_whole_command_and_its_buttons(start, code, model):
    model.says(run(f"{start}&& rm -f notes.txt"), "Done.")
    code.run("Pacenote: Start a New Chat")
    code.chat.get_by_text("/explain").wait_for()
    expect(code.chat.get_by_label("Message")).to_be_focused()
    code.type("/agent Do it.")
    code.press("Enter")
    code.click("Start the agent")
    code.reports("waiting for you")
    code.run("View: Toggle Secondary Side Bar Visibility")
    code.status.click()
    refuse = code.chat.get_by_role("button", name="Refuse")
    assert in_sight(code.chat.locator("pre", has_text="rm -f notes.txt").last, refuse)
    refuse.click()
    code.chat_is_idle("Done.")
