"""The plugin in a real Neovim, with a real server."""

import os
import signal

import pytest

from pacenote.context.languages import identify
from pacenote.context.syntax import parse
from support.programs import children_of, eventually
from support.scripted import STALL, Plain


def test_a_real_model_writes_a_sort_with_no_model_server(tiny, settings_file, start, project):
    settings_file.write_text('[completion]\nmodel = "tiny"\n')
    nvim = start()
    nvim.edit("Sort.java", "public class Sort {\n}\n")
    nvim.api.command("setlocal expandtab shiftwidth=4")
    nvim.press("ostatic void selectionSort(int[] arr) {")
    body = eventually(lambda: (ghost := nvim.ghost()).endswith("\n    }") and ghost, 180)
    nvim.press("<Tab><Esc>:write<CR>")
    expected = f"public class Sort {{\n    static void selectionSort(int[] arr) {{{body}\n}}\n"
    eventually(lambda: (project / "Sort.java").read_text() == expected)
    assert "for (" in body
    assert not parse(expected, identify("Sort.java")).has_error


def test_accepting_after_an_emoji_in_a_crlf_file(model, start, project):
    model.says(lambda body: "name):\n    pass\n" if body["prompt"].endswith("f(") else "")
    nvim = start()
    nvim.edit("a.py", 'x = "🎉"\r\nif "🎉" in f()\r\n')
    nvim.press("j$i")
    nvim.shows("name):\n    pass")
    nvim.press("<Tab><Esc>:write<CR>")
    expected = 'x = "🎉"\r\nif "🎉" in f(name):\r\n    pass\r\n'
    eventually(lambda: (project / "a.py").read_bytes() == expected.encode())


def test_typing_ahead_of_the_server_then_accepting_doubles_nothing(model, start):
    model.says("hello_world", "")
    nvim = start()
    nvim.edit("a.py", "x = \n")
    nvim.press("A")
    nvim.shows("hello_world")
    nvim.press("he<Tab>")
    assert nvim.holds("x = hello_world")
    nvim.press("<Esc>u")
    assert nvim.holds("x = he")


def test_tab_keeps_its_own_mapping_when_the_ghost_no_longer_fits(model, start):
    model.says("hello", "")
    nvim = start("""vim.cmd([[inoremap <expr> <Tab> "mine"]])""")
    nvim.edit("a.py", "x = \n")
    nvim.press("A")
    nvim.shows("hello")
    nvim.press("z<Tab>")
    assert nvim.holds("x = zmine")


def test_ghost_text_grows_and_dismissing_stops_the_model(model, start):
    model.says(["a = 1\n", "    b = 2\n", STALL, "    c = 3\n"])
    nvim = start()
    nvim.edit("a.py", "def f():\n    \n")
    nvim.press("jA")
    nvim.shows("a = 1\n    b = 2")
    nvim.press("<C-]>")
    nvim.shows("")
    assert model.asked[-1].hung_up.wait(30)
    assert nvim.holds("def f():", "    ")


@pytest.mark.parametrize("key", ["<Esc>", "<C-c>"])
def test_leaving_insert_mode_clears_the_ghost(model, start, key):
    model.says("1")
    nvim = start()
    nvim.edit("a.py", "x = \n")
    nvim.press("A")
    nvim.shows("1")
    nvim.press(key)
    assert nvim.shows("")


def test_each_unnamed_buffer_is_its_own_document(model, start):
    model.says(lambda body: " two" if "first" in body["prompt"] else " four")
    nvim = start()
    nvim.press("ifirst")
    nvim.shows(" two")
    nvim.press("<Esc>:new<CR>ithird")
    nvim.shows(" four")
    nvim.press("<Esc><C-w>wA!")
    assert nvim.shows(" two")


def test_renaming_a_buffer_to_an_excluded_name_excludes_it(model, start):
    model.says("1")
    nvim = start()
    nvim.edit("a.txt", "KEY=\n")
    nvim.press("A")
    nvim.shows("1")
    nvim.press("<Esc>:file .env<CR>Aprivate")
    eventually(lambda: nvim.state() == "excluded")
    assert not any("private" in asked.body["prompt"] for asked in model.asked)


def test_the_server_follows_real_edits_around_odd_characters(model, start):
    model.says("ok")
    nvim = start()
    nvim.edit("a.txt", "one\rstill one\n\fé🎉\u2028two\nthree\r\nfour\n")
    nvim.press("A")
    nvim.shows("ok")
    nvim.press("!<Esc>jf2x$xojoined<Esc>kJjA?<Esc>yyGpA.")
    eventually(lambda: "?.<" in model.prompt + "<")
    assert "\n".join(nvim.api.current.buffer[:]) in model.prompt.replace("<|fim_suffix|>\n<|fim_middle|>", "")


def test_a_failing_model_warns_once_and_swallows_no_typing(model, start):
    model.says(Plain(500, {"error": {"message": "broken " * 40}}))
    nvim = start()
    nvim.api.ui_attach(60, 20)
    nvim.edit("a.py", "")
    nvim.press("ia")
    eventually(lambda: nvim.state() == "error")
    assert not nvim.api.api.get_mode()["blocking"]
    model.says("d")
    nvim.press("bc")
    nvim.shows("d")
    assert nvim.holds("abc")
    assert nvim.api.command_output("messages").count("answered 500") == 1


def test_the_prompt_is_read_while_the_cursor_rests_in_normal_mode(model, settings_file, start):
    settings_file.write_text(model.settings(provider="llamacpp"))
    nvim = start()
    nvim.edit("a.py", "one = 1\ntwo = 2\n")
    eventually(lambda: model.asked)
    nvim.press("j")
    eventually(lambda: "<|fim_prefix|>one = 1\n<|fim_suffix|>two" in model.prompt)
    assert {asked.body["n_predict"] for asked in model.asked} == {0}


def test_a_draft_from_another_file_with_no_model(settings_file, start, project):
    settings_file.write_text('[completion]\nmodel = "none"\n')
    (project / "b.py").write_text("def f(user):\n    audit_log.record(user, strict=True)\n" * 8)
    nvim = start()
    nvim.edit("a.py", "def g(user):\n    audit_log.r\n")
    eventually(
        lambda: nvim.api.exec_lua("local s = require('pacenote').status() return s.model ~= '' and not s.indexing")
    )
    nvim.press("jAe")
    nvim.shows("cord(user, strict=True)")
    nvim.press("<Tab>")
    assert nvim.holds("def g(user):", "    audit_log.record(user, strict=True)")


def test_a_killed_server_comes_back_and_the_status_asks_for_nothing(model, start):
    model.says("1")
    nvim = start("""SEEN = {}
        vim.api.nvim_create_autocmd('User', { pattern = 'PacenoteStatus', callback = function()
          table.insert(SEEN, require('pacenote').status().state .. ': ' .. require('pacenote').status().message)
        end })""")
    nvim.edit("a.py", "x = \n")
    nvim.press("A")
    nvim.shows("1")
    os.kill(*children_of(nvim.api.funcs.getpid(), "pacenote lsp"), signal.SIGKILL)
    model.says("2")
    nvim.press("y + ")
    nvim.shows("2")
    seen = "\n".join(nvim.api.exec_lua("return SEEN"))
    assert "starts again by itself" in seen
    assert "error" not in seen and "restart" not in seen
    assert nvim.api.command_output("messages") == ""


def test_a_server_that_keeps_dying_is_left_dead(start):
    nvim = start("CMD = { 'false' }")
    nvim.reaches("error")
    assert nvim.api.exec_lua("return require('pacenote').statusline()") == "Pacenote: error. Run :Pacenote restart."


def test_on_macos_it_watches_no_files_and_asks_for_versioned_edits(model, start):
    nvim = start("vim.uv.os_uname = function() return { sysname = 'Darwin', version = '', release = '' } end")
    nvim.reaches("ready")
    usual = nvim.api.exec_lua("return vim.lsp.protocol.make_client_capabilities().workspace")
    ours = nvim.api.exec_lua("return require('pacenote.server').client().capabilities.workspace")
    assert usual["didChangeWatchedFiles"]["dynamicRegistration"]
    assert not ours["didChangeWatchedFiles"]["dynamicRegistration"]
    assert ours["workspaceEdit"]["documentChanges"]
