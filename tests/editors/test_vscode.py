"""The packaged extension in a real VS Code, with a real server."""

import json
import os
import random
import re
import signal
import time

import pytest
from playwright.sync_api import expect

from pacenote.context.languages import identify
from pacenote.context.syntax import parse
from pacenote.usage import store
from support.agent import write
from support.next_edit import renaming
from support.programs import eventually
from support.scripted import STALL, Plain, ScriptedModel
from support.vscode import HINTS, launch


@pytest.fixture(scope="module")
def code(tmp_path_factory):
    with launch(tmp_path_factory.mktemp("vscode")) as editor:
        editor.reports("ready")
        yield editor


@pytest.fixture
def model(code):
    code.close_editors()  # or a late request from the last test's file would reach this test's model
    with ScriptedModel() as server:
        code.settings.write_text(server.settings())
        yield server


def test_a_real_model_writes_a_sort_with_no_model_server(tiny, code):
    code.settings.write_text('[completion]\nmodel = "tiny"\n')
    code.edit("Sort.java", "public class Sort {\n    \n}\n")
    code.press("Control+Home", "ArrowDown", "End")
    code.type("static void selectionSort(int[] arr) {", delay=30)
    body = eventually(lambda: re.search(r"\n    }?$", ghost := code.ghost()) and ghost, 180).removesuffix("}")
    code.press("Tab")
    expected = f"public class Sort {{\n    static void selectionSort(int[] arr) {{{body}}}\n}}\n"
    assert code.saves("Sort.java", expected)
    assert "for (" in body
    assert not parse(expected, identify("Sort.java")).has_error


def test_accepting_over_an_auto_closed_bracket_after_an_emoji_in_a_crlf_file(code, model):
    model.says(lambda body: "name):\n    pass\n" if body["prompt"].endswith("f(") else "")
    code.edit("crlf.py", 'x = 1\r\nif "🎉" in ')
    code.type("f(")
    eventually(lambda: code.ghost().endswith("pass"))
    code.press("Tab")
    assert code.saves("crlf.py", 'x = 1\r\nif "🎉" in f(name):\r\n    pass')


def test_ghost_text_grows_and_typing_along_it_asks_nothing_more(code, model):
    model.says(lambda body: ["f ready:\n", STALL, "        go()\n"] if body["prompt"].endswith(" i") else "")
    code.edit("grow.py", "def f():\n    ")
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
    code.edit("burst.py", "def h():\n    ")
    code.press("i")
    eventually(lambda: "step1" in code.ghost())
    code.press("Tab")
    assert eventually(lambda: code.saved("burst.py").startswith(f"def h():\n    if ready:\n{lines[0]}"))


def test_growing_ghost_text_leaves_the_focus_in_the_find_box(code, model):
    model.says(lambda body: ["f found:\n", STALL, "        go()\n"] if body["prompt"].endswith(" i") else "")
    code.edit("find.py", "def search():\n    ")
    code.press("i")
    code.shows("f found:")
    code.press("Control+f")
    box = code.page.locator(".find-widget .find-part textarea")
    expect(box).to_be_focused()
    model.resume.set()
    code.shows("f found:\n        go()")
    code.type("word")
    expect(box).to_have_value("word")
    code.page.locator(".find-widget .codicon-widget-close").click()  # Escape would close the ghost text instead
    expect(code.page.locator(".find-widget.visible")).to_have_count(0)
    assert code.saves("find.py", "def search():\n    i")


def test_the_prompt_is_read_while_the_cursor_rests_and_a_new_file_reaches_it(code, model):
    code.settings.write_text(model.settings(provider="llamacpp"))
    (code.project / "made.py").write_text("def made_outside(x): pass\n")
    code.edit("rest.py", "resting = 1\n")
    eventually(lambda: model.asked and "resting = 1" in model.prompt and "def made_outside(x):" in model.prompt)
    here = [asked.body for asked in model.asked if "rest.py\n<|fim_prefix|>" in asked.body["prompt"]]
    assert {body["n_predict"] for body in here} == {0}


def test_escape_dismisses_and_stops_the_model(code, model):
    model.says(["f ready:\n", STALL])
    code.edit("dismiss.py", "def g():\n    ")
    code.press("i")
    code.shows("f ready:")
    code.press("Escape")
    code.shows("")
    assert model.asked[-1].hung_up.wait(30)
    assert code.saves("dismiss.py", "def g():\n    i")


def test_an_excluded_file_says_so_and_is_not_sent(code, model):
    code.edit(".env", "KEY=")
    code.type("private")
    code.reports("excluded")
    assert not any("KEY=" in asked.body["prompt"] for asked in model.asked)


def test_a_word_then_a_line_then_the_rest_each_with_its_own_undo(code, model, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(code.folder / "state"))
    began, whole = int(time.time()), "größe, '🎉'):\n    alpha = 1\n    beta = 2"
    model.says(lambda body: whole + "\n" if body["prompt"].endswith("if f(") else "")
    code.edit("parts.py", "x = 1\r\nif f")
    code.type("(")
    eventually(lambda: code.ghost().endswith("beta = 2"))
    steps = ["x = 1\r\nif f()"]
    for key, text, ghost in [
        ("Control+ArrowRight", "größe)", "beta = 2"),
        ("Control+ArrowDown", "größe, '🎉')", "beta = 2"),  # VS Code stops at the bracket that is already there
        ("Control+ArrowDown", "größe, '🎉'):\n", "beta = 2"),
        ("Tab", whole, ""),
    ]:
        code.press(key)
        steps.append(f"x = 1\nif f({text}".replace("\n", "\r\n"))
        code.saves("parts.py", steps[-1])
        eventually(lambda end=ghost: code.ghost().endswith(end), state=code.ghost)
    code.type("34")
    code.saves("parts.py", steps[-1] + "34")
    for text in reversed(steps):
        code.press("Control+z")
        code.saves("parts.py", text)

    def recorded():
        return [row.accepted_characters for row in store.read(began)[0] if row.outcome == "accepted"]

    # Nothing counts twice. The two middle steps are bare punctuation, which may pass for typing.
    words = len("größe") + len("    alpha = 1\n    beta = 2")
    assert eventually(lambda: any(words <= count <= len(whole) for count in recorded()), state=recorded)


@pytest.mark.parametrize("seed", range(3))
def test_typing_fast_and_then_accepting_writes_the_suggestion_once(seed, code, model):
    whole, rng = "naive + compute_total + más + '🎉🎉'", random.Random(seed)
    model.says(lambda body: whole.removeprefix(body["prompt"].rpartition("'🎉'; x = ")[2]))
    code.edit(f"fast{seed}.py", "pass\r\n'🎉'; x =")
    code.type(" ")
    code.shows(whole)
    code.type(whole[: rng.randint(1, 20)], delay=rng.choice([0, 10, 30]))
    code.press("Tab")
    assert code.saves(f"fast{seed}.py", f"pass\r\n'🎉'; x = {whole}")


def test_cycling_and_a_dismissal_that_holds_and_says_why(code, model):
    model.says(lambda body: ("other_one" if body["temperature"] else "first_one") * body["prompt"].endswith("y = "))
    code.edit("cycle.py", "y =")
    for key, ghost in [(" ", "first_one"), ("Alt+]", "other_one"), ("Alt+[", "first_one"), ("Escape", ""), ("f", "")]:
        code.press(key)
        code.shows(ghost)

    def explanation():
        code.press("Backspace", "f")  # VS Code drops a request that it has yet to send when the menu opens
        code.saves("cycle.py", "y = f")
        code.menu("Why this suggestion")
        return code.page.locator('.monaco-editor[data-uri^="pacenote:"]', has_text="Reason").inner_text()

    eventually(lambda: "You dismissed this suggestion" in explanation().replace("\u00a0", " "))
    code.run("View: Close Editors in Other Groups")
    expect(code.page.locator(".editor-group-container")).to_have_count(1)
    code.focus_editor()
    code.press("Control+End")
    for key, ghost in [("Backspace", ""), ("Alt+\\", "first_one"), ("Alt+]", "other_one"), ("o", "ther_one")]:
        code.press(key)
        code.shows(ghost)
    code.press("Tab")
    code.saves("cycle.py", "y = other_one")
    code.press("Tab")
    assert code.saves("cycle.py", "y = other_one   ")


def test_what_is_typed_along_stays_acceptable_though_the_menu_has_another_word(code, model):
    model.says(lambda body: "second(2)".removeprefix(body["prompt"].rpartition("x = ")[2]))
    code.edit("words.py", "size = 1\n")
    code.edit("along.py", "x =")
    code.type(" ")
    for key, ghost in [("", "second(2)"), ("s", "econd(2)"), ("e", "cond(2)")]:
        code.type(key)
        code.shows(ghost)
        code.saves("along.py", f"x = {'second(2)'.removesuffix(ghost)}")  # time enough for the menu to open
    code.press("Tab")
    assert code.saves("along.py", "x = second(2)")


@pytest.mark.parametrize(
    ("keys", "result"),
    [("Tab", "second(2)"), ("Enter", "size"), ("ArrowDown Tab", "sxxe"), ("Escape Control+Space", None)],
)
def test_ghost_text_that_comes_after_the_menu_gets_tab_until_the_menu_is_used(keys, result, code, model):
    menu, name = code.page.locator(".suggest-widget.visible"), f"late{len(keys)}.py"
    model.says(lambda body: [STALL, "second(2)".removeprefix(body["prompt"].rpartition("x = ")[2])])
    code.edit(name, "size = sxxe = 1\nx = s")
    code.open_menu("e", "size")
    model.resume.set()
    code.shows("cond(2)")
    code.press(*keys.split())
    if result is None:
        expect(menu).to_contain_text("size")
        code.press("Tab")
    assert code.saves(name, f"size = sxxe = 1\nx = {result or 'size'}")
    expect(menu).to_be_hidden()


def test_an_entry_that_is_picked_from_the_menu_is_continued(code, model):
    model.says(lambda body: ".bake()" if body["prompt"].endswith("x = apricot_pie") else "")
    code.edit("picked.py", "apricot_jam = apricot_pie = 1\nx = apr")
    code.open_menu("i", "apricot_pie")
    code.press("ArrowDown", "Tab")
    code.shows(".bake()")
    code.press("Tab")
    assert code.saves("picked.py", "apricot_jam = apricot_pie = 1\nx = apricot_pie.bake()")


def test_for_a_user_whose_menu_always_opens_the_selected_entry_is_continued(code, model, request):
    def prefer(**settings):
        """The status bar goes with them, which shows when they have been read."""
        hidden = {"workbench.statusBar.visible": not settings}
        (code.project / ".vscode").mkdir(exist_ok=True)
        (code.project / ".vscode/settings.json").write_text(json.dumps(settings | hidden))
        expect(code.status).to_be_visible(visible=not settings)

    request.addfinalizer(prefer)
    prefer(**{"editor.quickSuggestions": {"other": "on"}})
    endings = {"apricot_jam": ".spread()", "apricot_pie": ".bake()"}
    model.says(lambda body: endings.get(body["prompt"].rpartition("x = ")[2], ""))
    code.edit("menu.py", "apricot_jam = apricot_pie = 1\nx = apr")
    code.open_menu("i", "apricot_pie")
    code.shows("cot_jam.spread()")
    code.press("ArrowDown")
    code.shows("cot_pie.bake()")
    code.press("Tab")
    code.saves("menu.py", "apricot_jam = apricot_pie = 1\nx = apricot_pie")
    code.shows(".bake()")
    code.press("Tab")
    assert code.saves("menu.py", "apricot_jam = apricot_pie = 1\nx = apricot_pie.bake()")


def test_after_a_kill_the_server_comes_back_and_the_status_asks_for_nothing(code, model):
    model.says("1")
    code.edit("killed.py", "x =")
    code.status.evaluate("""(item) => new MutationObserver(() => (window.told += item.ariaLabel))
        .observe(item, { attributes: true })""")
    os.kill(code.server(), signal.SIGKILL)
    eventually(lambda: "Starting the server again" in code.page.evaluate("String(window.told)"))
    code.reports("ready")
    code.type(" ")
    assert code.shows("1") and "Restart" not in code.page.evaluate("window.told")


def test_the_next_edit_near_and_far(code):
    code.settings.write_text('[completion]\nmodel = "none"\ndrafts = false\n')
    lines = ["f(n)", "g(n)", "h('🎉', nn, n)", *["pass"] * 80, "i(n)", "j(n)"]
    code.edit("next.py", "\r\n".join(lines))
    code.press("Control+Home")
    for _ in range(2):
        code.press("End", "ArrowLeft", "Backspace")
        code.type("size")
        code.press("ArrowDown")
    code.hints("size", "Tab · Shift+Alt+J all 3")
    code.press("Alt+j")
    code.hints("Tab ↓ line 84: i(size) · Shift+Alt+J all 2")
    code.press("Alt+j")
    code.hints("size", "Tab")
    code.press("Escape")
    code.hints()
    code.type("!")
    done = ["f(size)", "g(size)", "h('🎉', nn, size)", *lines[3:-2]]
    code.saves("next.py", "\r\n".join([*done, "i(size!)", "j(n)"]))
    code.press("Control+z", "Control+z")
    assert code.saves("next.py", "\r\n".join([*done, "i(n)", "j(n)"]))


def renamed_by_hand(code, stem):
    """Gives the files as the whole rename would leave them."""
    code.settings.write_text('[completion]\nmodel = "none"\n')
    files = renaming(stem)
    (first, text), *others = files.items()
    write(code.project, dict(others))
    code.edit(first, text)
    code.press("Control+Home", "Control+ArrowRight", "Control+ArrowRight")
    code.type("_due")

    def are_indexed():  # nothing shows when the new files have been read, so the last key is typed until they count
        code.press("Backspace", "e")
        code.page.wait_for_timeout(1500)
        return "Tab · Shift+Alt+J all 5" in code.page.evaluate(HINTS)

    eventually(are_indexed)
    return {name: text.replace("total", "total_due").encode() for name, text in files.items()}


def on_disk(code, files):
    def are_saved():  # an edited file gets its tab a moment later, and only then is it saved
        code.run("File: Save All")
        return {name: (code.project / name).read_bytes() for name in files} == files

    eventually(are_saved)


def test_tab_alone_carries_a_rename_through_three_files(code):
    files = renamed_by_hand(code, "tab")
    for hints in (
        ("total_due", "Tab · Shift+Alt+J all 5"),
        ("Tab → tab_a.py:1: from tab import total_due · Shift+Alt+J all 4",),
        ("total_due", "Tab · Shift+Alt+J all 4"),
        ("total_due", "total_due", "Tab · Shift+Alt+J all 3"),
        ("Tab → tab_b.py:1: from tab import total_due · Shift+Alt+J all 2",),
        ("total_due", "Tab · Shift+Alt+J all 2"),
        ("total_due", "Tab"),
    ):
        code.hints(*hints)
        code.press("Tab")
    code.hints()
    on_disk(code, files)


def test_all_next_edits_are_previewed_and_undone_in_one_step(code):
    files = renamed_by_hand(code, "all")
    code.hints("total_due", "Tab · Shift+Alt+J all 5")
    code.press("Shift+Alt+j")
    expect(code.page.locator(".quick-input-list")).to_contain_text("print('🎉', total_due([1]), total_due([2]))")
    code.press("Enter")
    code.hints()
    on_disk(code, files)
    code.focus_editor()
    code.press("Control+z")
    before = {name: text.replace("def total", "def total_due").encode() for name, text in renaming("all").items()}
    on_disk(code, before)


@pytest.mark.parametrize(
    ("off", "state", "on"),
    [
        (["Pause"], "paused", "Resume"),
        (["Snooze", "15 minutes"], "Paused until", "Resume"),
        (["Suggest only when asked"], "manual", "Suggest while typing"),
        (["Turn off for python"], "Off for python", "Turn on for python"),
    ],
)
def test_each_switch_holds_through_a_restart_until_it_is_undone(off, state, on, code, model):
    model.says("rest")
    code.edit(f"{off[-1]}.py", "# the ")
    code.menu(*off)
    code.reports(state)
    code.menu("Restart the server")
    code.reports("loading")
    code.reports(state)
    code.type("a")
    code.saves(f"{off[-1]}.py", "# the a")
    assert (code.ghost(), model.asked) == ("", [])
    code.menu(on)
    code.reports("ready")
    code.type("b")
    assert code.shows("rest")


def test_a_workspaces_settings_can_silence_comments_but_not_choose_the_model(code, model):
    model.says("rest")
    (code.project / ".vscode").mkdir(exist_ok=True)
    file = code.project / ".vscode/settings.json"
    file.write_text(json.dumps({"pacenote.automatic": False, "pacenote.inComments": False, "pacenote.model": "none"}))
    code.edit("quiet.py", "# the ")
    code.reports("manual (scripted)")
    code.menu("Suggest while typing")
    code.reports("ready (scripted)")
    code.type("a")
    code.saves("quiet.py", "# the a")
    assert (code.ghost(), model.asked) == ("", [])
    code.type("\nx = ")
    code.shows("rest")
    code.menu("Suggest in comments")
    assert eventually(lambda: '"pacenote.inComments": true' in file.read_text())


def test_the_status_item_and_the_model_picker(code, model):
    model.says([STALL, "1"], Plain(401))
    code.edit("status.py", "z =")
    code.type(" ")
    code.reports("thinking (scripted)")
    model.resume.set()
    code.reports("ready")
    code.type("z")
    code.reports("api_key_env")
    code.menu("Switch model", "no model, only drafts")
    code.reports("Pacenote: off")
    code.menu("Switch model", "Let the settings file decide")
    assert code.reports("(scripted)")


def test_the_signature_from_the_editors_own_typescript_server_reaches_the_prompt(code, model):
    code.edit("lookup.ts", "const n = ")
    code.type("Math.atan2(")

    def is_shown():
        code.press("1")
        return model.asked and "atan2(y: number, x: number): number" in model.prompt

    def on_a_new_line():  # a line is asked about once, and that server may still have been starting
        code.press("End", "Enter")
        code.type("Math.atan2(")
        return any(is_shown() or time.sleep(0.3) for _ in range(5))

    eventually(on_a_new_line, 120)
