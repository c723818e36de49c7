"""Chat and the agent in a real Neovim."""

import json

import pytest

from pacenote.chat import store
from support import java
from support.agent import commit_all, run, write
from support.programs import eventually, require
from support.scripted import STALL, Call
from support.steps import finding, findings

FLOATS = """
local shown = {}
for _, window in ipairs(vim.api.nvim_list_wins()) do
  local config = vim.api.nvim_win_get_config(window)
  if config.relative ~= '' then
    table.insert(shown, config.title and config.title[1][1] or '')
    vim.list_extend(shown, vim.api.nvim_buf_get_lines(vim.api.nvim_win_get_buf(window), 0, -1, true))
  end
end
return table.concat(shown, '\\n')
"""
COMPLAIN = """
local buffer, space = vim.api.nvim_get_current_buf(), vim.api.nvim_create_namespace('other')
vim.api.nvim_create_autocmd('BufReadPost', { buffer = buffer, callback = function()
  vim.diagnostic.set(space, buffer, { { lnum = 0, col = 0, message = 'two was unknown hunter2' } })
end })
"""
CONFIGS = "return vim.tbl_map(vim.api.nvim_win_get_config, vim.api.nvim_list_wins())"
CHOOSE = """
local labels = ...
vim.ui.select = function(items, options, on_choice)
  local label = table.remove(labels, 1)
  on_choice(vim.iter(items):find(function(item) return vim.startswith(options.format_item(item), label) end))
end
vim.cmd('Pacenote chats')
"""
SCREEN = """
vim.cmd.redraw()
local cells = {}
for row = 1, vim.o.lines do
  for column = 1, vim.o.columns do table.insert(cells, vim.fn.screenstring(row, column)) end
end
return table.concat(cells)
"""


@pytest.fixture
def nvim(start, model, settings_file):
    settings_file.write_text(model.chat_settings())
    return start()


def reads(nvim, text):
    return eventually(lambda: text in nvim.api.exec_lua(FLOATS), state=lambda: nvim.api.exec_lua(FLOATS))


def is_idle(nvim, text):
    reads(nvim, text)
    return reads(nvim, " Pacenote \n")


def edit(nvim, name, content):
    nvim.edit(name, content)
    nvim.reaches("off")
    eventually(lambda: nvim.api.exec_lua("return require('pacenote').status().model") == "none")
    return nvim.api.current.buffer


def test_from_a_question_to_a_commit_and_back(nvim, model, project):
    java.set_up(project)
    model.says(*java.script())
    buffer = edit(nvim, "Cart.java", java.CART)
    nvim.press("4GV4j<M-i>")
    reads(nvim, "/explain")
    nvim.press("Why Vector?<CR>")
    is_idle(nvim, "**synchronised**")
    nvim.press(f"i/agent {java.TASK}<CR>")
    is_idle(nvim, "Likely place: Cart.java, lines 4-8")
    nvim.press("ggA. Keep it short<Esc><CR>")
    for question, key in [("A: Allow all edits", "A"), ("A: Allow all sandboxed", "A"), ("with your files", "y")]:
        reads(nvim, question)
        nvim.press(key)
    is_idle(nvim, "U: Undo its changes")
    assert reads(nvim, "Cart now uses ArrayList.") and java.is_committed(project)
    assert buffer[:] == java.MIGRATED.splitlines()
    nvim.press("U")
    is_idle(nvim, "Restored Cart.java.")
    assert (project / "Cart.java").read_bytes() == java.CART.encode() and buffer[:] == java.CART.splitlines()
    nvim.press("U")
    eventually(lambda: buffer[:] == java.MIGRATED.splitlines())


def test_hunks_are_rebased_or_refused_and_one_undo_takes_one_back(nvim, model):
    model.says(
        ["```python edit\n", STALL, "def f():\n    a = '🎉!'\n    b = 2\n    c = 30\n    d = 4\n    e = 50\n```"]
    )
    buffer = edit(nvim, "a.py", "x = 0\ndef f():\n    a = '🎉'\n    b = 2\n    c = 3\n    d = 4\n    e = 5")
    nvim.api.exec_lua(
        "vim.diagnostic.set(vim.api.nvim_create_namespace('t'), 0, {{lnum=2, col=0, message='unused a'}})"
    )
    nvim.api.current.window.cursor = 3, 0
    nvim.api.exec_lua("vim.lsp.buf.code_action({ apply = true, filter = function(a) return a.title:find('Fix') end })")
    eventually(lambda: model.asked)
    assert "lines 2-7 of a.py" in model.prompt and "line 3: unused a" in model.prompt
    buffer[:] = ["# new", *buffer[:4], "    c = 3  # mine", *buffer[5:]]  # in one edit, as a formatter would
    model.resume.set()
    is_idle(nvim, "3 of 3 hunks")
    nvim.press("A")
    is_idle(nvim, "Line 6 has been edited since")
    for key, left in [("y", "2 of 3"), ("n", "1 of 3"), ("y", "Accepted 2 of 3")]:
        nvim.press(key)
        is_idle(nvim, left)
    assert buffer[3:] == ["    a = '🎉!'", "    b = 2", "    c = 3  # mine", "    d = 4", "    e = 50"]
    nvim.press("qu")
    assert nvim.holds(
        "# new", "x = 0", "def f():", "    a = '🎉!'", "    b = 2", "    c = 3  # mine", "    d = 4", "    e = 5"
    )


def test_an_answer_streams_and_is_stopped_and_a_refused_message_stays_in_the_input(nvim, model):
    model.says(["It \x1b[2J![a](b) begins", STALL])
    edit(nvim, "a.py", "a = 1\n")
    nvim.press(":Pacenote chat Why?<CR>")
    reads(nvim, "It \\x1b[2J![a](b) begins")
    nvim.press("<C-c>")
    is_idle(nvim, "*Stopped.*")
    assert model.asked[0].hung_up.wait(30)
    nvim.press("i/fxi<CR>")
    eventually(lambda: "did you mean /fix" in nvim.api.command_output("messages"))
    assert "/fxi" in nvim.api.exec_lua(FLOATS).split("\n")


def test_the_agent_reads_and_edits_an_unsaved_buffer_and_asks_to_save_before_a_command(nvim, model, project):
    require("bwrap")
    change = Call("edit_file", path="a.txt", old="unsaved", new="edited")
    model.says(Call("search", pattern="unsaved"), change, change, run("cat a.txt"), "Done.")
    buffer = edit(nvim, "a.txt", "saved\r\n")
    nvim.press("ounsaved<Esc>:Pacenote agent Do it.<CR>")
    is_idle(nvim, "Goal: Do it.")
    nvim.press("<CR>")
    reads(nvim, "y: Allow")
    buffer.append("typed meanwhile")
    nvim.press("A")
    reads(nvim, "in the sandbox?")
    assert "a.txt:2: unsaved" in str(model.asked[1].body) and "changed in the meantime" in str(model.asked[2].body)
    assert buffer[:] == ["saved", "edited", "typed meanwhile"] and (project / "a.txt").read_bytes() == b"saved\r\n"
    nvim.press("y")
    reads(nvim, "Save these files")
    nvim.press("y")
    is_idle(nvim, "U: Undo")
    assert "saved\nedited\ntyped meanwhile" in model.prompt
    nvim.press("q:Pacenote undo<CR>")
    assert nvim.holds("saved", "unsaved", "typed meanwhile")
    nvim.press(":Pacenote redo<CR>")
    assert nvim.holds("saved", "edited", "typed meanwhile")


def test_a_plan_a_refusal_with_instructions_live_output_a_steer_and_new_diagnostics(nvim, model, project):
    wait = run("echo build$((40 + 2)); until [ -e end ]; do sleep 0.05; done", outside=True)
    change = [Call("todo", items="[>] Edit it"), Call("edit_file", path="a.txt", old="one", new="two")]
    model.says("1. Edit it.", Call("write_file", path="b.txt", content="b"), change, wait, "Done.")
    edit(nvim, "a.txt", "one\n")
    nvim.api.exec_lua(COMPLAIN)
    nvim.press(":Pacenote chat /plan Do it.<CR>")
    reads(nvim, "Carry out this plan?")
    nvim.press("y")
    reads(nvim, "Create b.txt?")
    nvim.press("iUse a.txt.<CR>")
    reads(nvim, "Edit a.txt?")
    assert model.prompt.startswith("Use a.txt.")
    nvim.press("<Esc>y")
    reads(nvim, "Run this outside")
    assert "line 1: two was unknown _" in model.prompt
    nvim.press("y")
    reads(nvim, "build42")
    nvim.press("iBe brief.<CR>")
    reads(nvim, "Be brief.")
    (project / "end").touch()
    is_idle(nvim, "Done.")
    reads(nvim, "[>] Edit it")
    assert model.prompt.startswith("Be brief.") and not (project / "b.txt").exists()


def test_undo_asks_about_each_change_that_may_have_been_the_users(nvim, model, project):
    model.says(Call("run", command="touch b.txt c.txt", outside=True), "Done.")
    edit(nvim, "a.txt", "a\n")
    nvim.press(":Pacenote agent Do it.<CR>")
    is_idle(nvim, "Goal: Do it.")
    steps = [("", "<CR>"), ("y: Allow", "y"), ("U: Undo", "U"), ("e: Ask for each", "e")]
    for question, key in [*steps, ("Undo b.txt?", "y"), ("Undo c.txt?", "n")]:
        (is_idle if key == "U" else reads)(nvim, question)
        nvim.press(key)
    is_idle(nvim, "Kept c.txt.")
    assert not (project / "b.txt").exists() and (project / "c.txt").exists()


def test_ghost_text_outlasts_a_chat_that_streams_beside_it(nvim, model, settings_file):
    settings_file.write_text(model.settings())
    model.says(lambda body: ["One", STALL, " two"] if "messages" in body else "value")
    nvim.edit("a.py", "a = 1\n")
    nvim.reaches("ready")
    nvim.press(":Pacenote chat Why?<CR>")
    reads(nvim, "One")
    nvim.press("<C-w>tob = ")
    nvim.shows("value")
    model.resume.set()
    is_idle(nvim, "One two")
    nvim.press("<Tab>")
    assert nvim.holds("a = 1", "b = value")


def test_unfinished_chats_outlast_new_ones_and_typed_text_outlasts_the_server(nvim, model):
    model.says("About g.")
    edit(nvim, "a.py", "def f():\n    pass\ndef g():\n    pass\n")
    nvim.press(":Pacenote agent Do it.<CR>")
    is_idle(nvim, "Goal: Do it.")
    nvim.press("ggA Mine.<Esc>qG:Pacenote chat Why?<CR>")
    is_idle(nvim, "About g.")
    reads(nvim, "a.py:3-4")
    nvim.press("qgg<M-i>")
    reads(nvim, "Goal: Do it. Mine.")
    nvim.press("q:Pacenote restart<CR>")
    eventually(lambda: "will be in the next one" in nvim.api.command_output("messages"))
    eventually(lambda: nvim.api.exec_lua("return require('pacenote.server').client(0) ~= nil"))
    nvim.press("<M-i>")
    assert reads(nvim, "Ask, or use") and reads(nvim, "Goal: Do it. Mine.")


def test_a_reviews_findings_follow_their_lines_and_have_quick_fixes(nvim, model, project):
    def shows(*rows):
        marks = "return vim.tbl_map(function(each) return each.lnum end, vim.diagnostic.get(vim.fn.bufnr('a.py')))"
        eventually(lambda: sorted(nvim.api.exec_lua(marks)) == list(rows), state=lambda: nvim.api.exec_lua(marks))

    def choose(line, title):
        nvim.api.current.window.cursor = line, 0
        wanted = "filter = function(action) return action.title:find(title, 1, true) end"
        nvim.api.exec_lua(f"local title = ...; vim.lsp.buf.code_action({{ apply = true, {wanted} }})", title)

    buffer = edit(nvim, "a.py", "a = 1\r\n")
    commit_all(project)
    buffer.append(["b = '🎉' - 1", "c = 3", "d = 4"])  # not saved
    model.says(findings(finding(line=2, suggestion="b = '🎉' * 1"), finding(line=3), finding(line=4)))
    nvim.press("<M-i>")
    reads(nvim, "/review")
    nvim.press("/review<CR>")
    is_idle(nvim, "3 findings in the uncommitted changes")
    nvim.press("q")
    eventually(lambda: nvim.api.current.buffer == buffer)
    shows(1, 2, 3)
    buffer.append("import os", 0)
    buffer[3] = "c = 30"
    shows(2, 4)
    choose(3, "Apply the suggestion")
    nvim.holds("import os", "a = 1", "b = '🎉' * 1", "c = 30", "d = 4")
    shows(4)
    choose(5, "Dismiss")
    shows()


def test_tests_that_catch_mutants_are_offered_as_a_new_file(nvim, model, project, settings_file):
    require("bwrap")
    settings_file.write_text(model.chat_settings(more='[pipeline]\ntest_command = "python3 -S run.py"'))
    write(project, {"run.py": "import runpy, sys\nfor file in sys.argv[1:]: runpy.run_path(file)"})
    edit(nvim, "flag.py", "ON = None\n")[0] = "ON = True"  # not saved
    tests = "import flag\nassert flag.ON\n"
    model.says([json.dumps({"code": tests})])
    nvim.press("<M-i>")
    reads(nvim, "/explain")
    nvim.press("/test --mutation Keep it short<CR>")
    is_idle(nvim, "y: Accept")
    assert reads(nvim, "(1 of 1 mutants)") and reads(nvim, "bugs included") and "Keep it short" in model.prompt
    assert not (project / "tests").exists()
    nvim.press("y")
    is_idle(nvim, "accepted")
    assert (project / "tests/test_flag.py").read_text() == tests


@pytest.mark.parametrize("keys", ["", "Vj", "Why?<Esc>"], ids=["normal", "visual", "after an answer"])
def test_keys_straight_after_the_chat_key_reach_the_chat(keys, nvim, model):
    model.says("Because.")
    buffer = edit(nvim, "a.py", "def f():\n    pass\n")
    if "?" in keys:
        nvim.press(":Pacenote chat Why?<CR>")
        is_idle(nvim, "Because.")
        keys = "q"
    nvim.press(f"{keys}<M-i>dd does what, é?<CR>")
    eventually(lambda: model.asked and model.prompt.endswith("dd does what, é?"))
    assert buffer[:] == ["def f():", "    pass"] and "def f():" in str(model.asked[-1].body)


def test_they_do_so_while_the_server_is_starting(start, model, settings_file, project):
    settings_file.write_text(model.chat_settings())
    model.says("Because.")
    write(project, {"a.py": "a = 1\n", "held": ""})
    nvim = start("""CMD = { "sh", "-c", 'while [ -e held ]; do sleep 0.1; done; exec "$@"', "sh", unpack(CMD) }""")
    nvim.press(":edit a.py<CR>V<M-i>dd does what?<CR>")
    reads(nvim, "dd does what?")
    (project / "held").unlink()
    is_idle(nvim, "Because.")
    assert "a = 1" in model.prompt and not nvim.api.eval("getbufvar('a.py', '&modified')")


def test_they_do_so_with_no_server(start):
    nvim = start("CMD = { 'no-such-program' }")
    nvim.edit("a.py", "a = 1\n")
    buffer = nvim.api.current.buffer
    nvim.press("<M-i>dd does what?")
    assert reads(nvim, "dd does what?") and buffer[:] == ["a = 1"]


def test_a_lone_hunk_takes_the_keys_for_all_and_follows_undo_and_redo(nvim, model):
    model.says(
        "```python edit\na = 1\nb = 20\nc = 3\n```", "```python edit\na = 10\nb = 20\nc = 30\n```", "```\nb\n```"
    )
    buffer = edit(nvim, "a.py", "# top\n\na = 1\nb = 2\nc = 3\n")
    nvim.press("3GVG<M-i>/fix<CR>")
    is_idle(nvim, "y: Accept")
    nvim.press("A")
    is_idle(nvim, "*accepted*")
    nvim.press("<C-w>tu")
    is_idle(nvim, "y: Accept")
    nvim.press("<C-r>")
    is_idle(nvim, "*accepted*")
    nvim.press("uggOtyped<Esc>")
    is_idle(nvim, "a.py:4-6")
    nvim.press("4GVG<M-i>A")  # the same selection, which has moved
    is_idle(nvim, "*accepted*")
    assert buffer[3:] == ["a = 1", "b = 20", "c = 3"]
    nvim.press("i/fix<CR>")
    for key, then in [("", "2 of 2 hunks are open"), ("A", "Accepted 2 of 2"), ("<C-w>tu", "2 of 2 hunks are open")]:
        nvim.press(key)
        is_idle(nvim, then)
    nvim.press("<M-i>A")
    is_idle(nvim, "Accepted 2 of 2")
    assert buffer[3:] == ["a = 10", "b = 20", "c = 30"]
    nvim.press("q5GV<M-i>/fix<CR>")
    is_idle(nvim, "y: Accept")
    nvim.press("R")
    is_idle(nvim, "*rejected*")
    nvim.press("q4GVG<M-i>")  # a chat about other lines has not taken its place
    reads(nvim, "Accepted 2 of 2")


def test_a_chat_is_listed_reopened_with_its_run_and_deleted(nvim, model, project):
    def choose(*labels):
        nvim.api.exec_lua(CHOOSE, labels)

    change = Call("edit_file", path="a.txt", old="a", new="b")
    model.says([STALL, change], "Queued answer.", "Same run.")
    edit(nvim, "a.txt", "a\n")
    nvim.press(":Pacenote agent Do it.<CR>")
    is_idle(nvim, "Goal: Do it.")
    nvim.press("<CR>")
    eventually(lambda: model.asked and "Enter sends" in str(nvim.api.exec_lua(CONFIGS)))
    nvim.press("iUse List<lt>T><CR>")
    reads(nvim, "Queued: Use List<T>")
    model.resume.set()
    reads(nvim, "y: Allow")
    nvim.press("n")
    is_idle(nvim, "Queued answer.")
    shown = nvim.api.exec_lua(FLOATS)
    assert "You refused it." in shown and "another way" not in shown and shown.count("Use List<T>") == 1
    assert "Do not try it in another way" in str(model.asked[1].body)
    nvim.press("q:Pacenote restart<CR>:enew<CR>")
    eventually(lambda: nvim.api.exec_lua("return #vim.lsp.get_clients() == 1 and vim.lsp.get_clients()[1].id > 1"))
    choose("/agent Do it. (a.txt:1-1")
    is_idle(nvim, "Queued answer.")
    nvim.press("iMore<CR>")
    is_idle(nvim, "Same run.")
    assert "Do not try it in another way" in str(model.asked[-1].body) and nvim.api.eval("bufwinid('a.txt')") != -1
    choose("Delete", "/agent")
    eventually(lambda: nvim.api.exec_lua(FLOATS) == "")
    assert store.listed(project) == ([], [])


def test_the_end_of_a_long_answer_and_the_input_stay_in_view(nvim, model):
    def screen():
        return nvim.api.exec_lua(SCREEN)

    model.says(["line\n" * 40, "word " * 600, "newest", STALL])
    edit(nvim, "a.py", "a = 1\n" * 120)
    nvim.press("ggVG<M-i>Why?<CR>")
    reads(nvim, "newest")
    nvim.press("iunsent")
    eventually(lambda: "newest" in screen() and "unsent" in screen(), state=screen)
