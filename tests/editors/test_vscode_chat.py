"""Chat and the agent in a real VS Code."""

import re

import pytest
from playwright.sync_api import expect

from support import java
from support.agent import commit_all, run
from support.programs import eventually
from support.scripted import STALL, Call, ScriptedModel
from support.steps import finding, findings
from support.vscode import launch

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def code(tmp_path_factory):
    with launch(tmp_path_factory.mktemp("vscode")) as editor:
        editor.page.set_viewport_size({"width": 1100, "height": 2400})  # a thread scrolls with its editor
        editor.reports("ready")
        yield editor


@pytest.fixture
def model(code):
    code.close_editors()
    with ScriptedModel() as server:
        code.settings.write_text(server.chat_settings())
        yield server


@pytest.fixture
def thread(code):
    return code.page.locator(".review-widget")


def click(thread, title):
    thread.locator("a", has_text=re.compile(f"^{title}$")).click()


def is_idle(thread, text):
    expect(thread).to_contain_text(text)
    expect(thread.locator("a", has_text=re.compile("^Stop$"))).to_have_count(0)


def say(code, thread, text):
    """With the keyboard alone, if the chat is new."""
    if thread.count():
        thread.locator(".review-thread-reply-button").click()
    else:
        code.press("Alt+i")
    expect(thread.locator(".comment-form .monaco-editor.focused")).to_be_visible()
    code.type(text)
    code.press("Enter")


def test_from_a_question_to_a_commit_and_back(code, model, thread):
    java.set_up(code.project)
    model.says(*java.script())
    code.edit("Cart.java", java.CART)
    code.press("Control+Home", *["ArrowDown"] * 3, *["Shift+ArrowDown"] * 5)
    say(code, thread, "Why Vector?")
    is_idle(thread, "tokens in")
    expect(thread.locator("strong", has_text="synchronised")).to_be_visible()
    say(code, thread, f"/agent {java.TASK}")
    thread.locator(".edit-container .view-line", has_text="lines").click()
    code.press("Control+Home", "End")
    code.type(". Keep it short")
    thread.get_by_role("button", name="Start the Agent").click()
    for title in ("Allow all edits in this run", "Allow all sandboxed commands in this run"):
        click(thread, title)
    expect(thread).to_contain_text("with your files")
    click(thread, "Allow")
    is_idle(thread, "Undo its changes")
    assert "Cart now uses ArrayList." in thread.inner_text() and java.is_committed(code.project)
    assert "Likely place: Cart.java, lines 4-8" in model.asked[1].body["messages"][1]["content"]
    lines = code.page.locator('.monaco-editor[data-uri$="/Cart.java"] .view-lines').first
    expect(lines).to_contain_text("prices.add(price)")
    click(thread, "Undo its changes")
    expect(lines).to_contain_text("prices.addElement(price)")
    assert (code.project / "Cart.java").read_bytes() == java.CART.encode()
    click(thread, "Redo its changes")
    expect(lines).to_contain_text("prices.add(price)")


def test_a_code_action_fixes_a_diagnostic_hunk_by_hunk_around_what_the_user_types(code, model, thread):
    model.says('```json\n{\n  "a": "🎉",\n  "b": 2,\n  "c": 30\n}\n```')
    code.edit("a.json", '{\r\n  "a": "🎉"\r\n  "b": 2,\r\n  "c": 3\r\n}')
    expect(code.page.locator(".squiggly-error")).to_be_attached()
    code.press("Control+a", "Control+.")
    expect(code.page.locator(".action-widget .focused")).to_contain_text("Pacenote: Fix this code")
    code.press("Enter")
    is_idle(thread, "2 of 2 hunks")
    assert "line 3: Expected comma" in model.prompt
    click(thread, "Compare")
    expect(code.page.locator(".monaco-diff-editor")).to_contain_text("30")
    code.run("View: Close Editor")
    code.press("Control+Home", "Enter", "Control+End", "ArrowUp", "End", "7")
    click(thread, "Accept hunk 2")
    is_idle(thread, "Line 5 has been edited since")
    code.run("Pacenote: Chat About the Selection")
    code.pick("Accept hunk 1")
    is_idle(thread, "1 of 2 hunks")
    code.run("View: Focus Active Editor Group")
    assert code.saves("a.json", '\r\n{\r\n  "a": "🎉",\r\n  "b": 2,\r\n  "c": 37\r\n}')


def test_a_models_text_loads_and_runs_nothing_and_can_be_stopped(code, model, thread):
    forged = "[Allow](command:pacenote.chatAct) <command:pacenote.pause> <a href='command:pacenote.pause'>b</a>"
    model.says([f"![a]({model.url}/a.png) <img src='{model.url}/a.png'> {forged} The end", STALL])
    code.edit("b.txt", "b")
    say(code, thread, "Why?")
    expect(thread).to_contain_text("The end")
    assert thread.locator(".comment-body img").count() == 0
    assert thread.locator('.comment-body a[data-href^="command"]').all_inner_texts() == ["Stop"]
    click(thread, "Stop")
    is_idle(thread, "Stopped.")
    assert model.asked[0].hung_up.wait(30)


def test_the_agent_edits_an_unsaved_buffer_and_asks_to_save_before_a_command(code, model, thread):
    model.says(Call("edit_file", path="c.txt", old="unsaved", new="edited"), run("cat c.txt"), "Done.")
    code.edit("c.txt", "saved\r\n")
    code.type("unsaved")
    say(code, thread, "/agent Do it.")
    thread.get_by_role("button", name="Start the Agent").click()
    for question in ("Edit c.txt?", "Run this", "Save these files"):
        expect(thread).to_contain_text(question)
        assert (code.project / "c.txt").read_bytes() == b"saved\r\n"
        click(thread, "Allow")
    is_idle(thread, "Undo its changes")
    assert "saved\nedited" in model.prompt
    code.run("Pacenote: Undo the Agent's Last Run")
    assert eventually(lambda: (code.project / "c.txt").read_bytes() == b"saved\r\nunsaved")
    code.run("Pacenote: Redo the Agent's Undone Run")
    assert eventually(lambda: (code.project / "c.txt").read_bytes() == b"saved\r\nedited")


def test_undo_asks_about_a_change_that_may_have_been_the_users(code, model, thread):
    model.says(Call("run", command="touch made.txt", outside=True), "Done.")
    code.edit("e.txt", "e")
    say(code, thread, "/agent Do it.")
    thread.get_by_role("button", name="Start the Agent").click()
    click(thread, "Allow")
    is_idle(thread, "Undo its changes")
    code.run("Pacenote: Undo the Agent's Last Run")
    question = code.page.locator(".notification-list-item", has_text="by that command or by you")
    expect(question).to_be_visible()
    assert (code.project / "made.txt").exists()
    question.get_by_role("button", name="Yes").click()
    assert eventually(lambda: not (code.project / "made.txt").exists())


def test_a_reviews_finding_is_a_diagnostic_with_a_quick_fix(code, model, thread):
    (code.project / "d.txt").write_text("first\n")
    commit_all(code.project)
    model.says(findings(finding("d.txt", 2, severity="critical", title="A misspelling", suggestion="colour = 🎉")))
    code.edit("d.txt", "first\r\ncolor = 🎉\r\n")
    say(code, thread, "/review")
    is_idle(thread, "1 finding in the uncommitted changes")
    expect(code.page.locator(".squiggly-error")).to_be_attached()
    code.run("View: Focus Active Editor Group")
    code.press("Control+Home", "Enter", "Control+End", "ArrowUp", "Control+.")
    expect(code.page.locator(".action-widget .focused")).to_contain_text("Apply the suggestion: A misspelling")
    code.press("Enter")
    assert code.saves("d.txt", "\r\nfirst\r\ncolour = 🎉\r\n")
    expect(code.page.locator(".squiggly-error")).to_have_count(0)
