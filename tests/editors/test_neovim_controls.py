"""Partial accepts, alternatives, next edits and :Pacenote, in a real Neovim."""

import random
import re
import shutil
import subprocess

import pytest

from pacenote.usage import store
from support.programs import ROOT, eventually
from support.scripted import STALL, Plain


def test_a_word_then_a_line_then_the_rest_each_with_its_own_undo(model, start, project):
    model.says(lambda body: "größe, '🎉'):\n    a = 1\n    b = 2\n" if body["prompt"].endswith("f(") else "")
    nvim = start()
    nvim.edit("a.py", "if f()\r\n")
    nvim.press("$i")
    nvim.shows("größe, '🎉'):\n    a = 1\n    b = 2")
    steps = [["if f()"]]
    for key, lines, ghost in [
        ("<M-Right>", ["if f(größe)"], ", '🎉'):\n    a = 1\n    b = 2"),
        ("<M-C-Right>", ["if f(größe, '🎉'):"], "\n    a = 1\n    b = 2"),
        ("<M-C-Right>", ["if f(größe, '🎉'):", "    a = 1"], "\n    b = 2"),
        ("<Tab>", ["if f(größe, '🎉'):", "    a = 1", "    b = 2"], ""),
    ]:
        nvim.press(key)
        nvim.holds(*lines)
        nvim.api.exec_lua("require('pacenote.server').client():request_sync('pacenote/status', {})")
        assert nvim.ghost() == ghost
        steps.append(lines)
    nvim.press("34<Esc>:write<CR>")
    eventually(lambda: (project / "a.py").read_bytes() == "if f(größe, '🎉'):\r\n    a = 1\r\n    b = 234\r\n".encode())
    for lines in reversed(steps):
        nvim.press("u")
        nvim.holds(*lines)
    nvim.press(":Pacenote restart<CR>")
    eventually(lambda: [(row.outcome, row.kept_characters) for row in store.read(0)[0]] == [("accepted", len(")"))])
    assert store.read(0)[0][0].accepted_characters == len("größe, '🎉'):\n    a = 1\n    b = 2")


@pytest.mark.parametrize("seed", range(3))
def test_any_mix_of_typing_and_accepting_writes_the_suggestion_once(seed, model, start, project):
    whole, rng = "naïve + '🎉🎉' + compute_total(items, limit) + más", random.Random(seed)
    model.says(lambda body: whole.removeprefix(body["prompt"].rpartition("'🎉'; x = ")[2]))
    nvim = start()
    nvim.edit("a.py", "'🎉'; x = \r\n")
    nvim.press("A")
    nvim.shows(whole)
    while len(rest := whole[len(nvim.api.current.line) - 9 :]) > 20:
        typed = rest[: rng.randint(0, 4)]
        size = len(nvim.api.current.line + typed)
        nvim.press(typed + "<M-Right>")
        eventually(lambda size=size: len(nvim.api.current.line) > size)
    nvim.press(rest[:2] + "<Tab><Esc>:write<CR>")
    assert eventually(lambda: (project / "a.py").read_bytes() == f"'🎉'; x = {whole}\r\n".encode())


def test_cycling_and_a_dismissal_that_holds(model, start):
    model.says(
        lambda body: ("other_one" if body["temperature"] else "first_one") if body["prompt"][-2:] == "= " else ""
    )
    nvim = start()
    nvim.edit("a.py", "x = \n")
    for keys, ghost in [("A", "first_one"), ("<M-]>", "other_one"), ("<M-[>", "first_one"), ("<C-]>f", "")]:
        nvim.press(keys)
        nvim.shows(ghost)
    nvim.press("<Cmd>Pacenote why<CR>")
    eventually(lambda: "You dismissed this suggestion" in "".join(nvim.api.current.buffer[:]))
    assert (nvim.api.current.buffer.options["modifiable"], nvim.api.funcs.mode()) == (False, "n")
    nvim.press("q$xA<M-\\>")
    nvim.shows("first_one")
    nvim.press("<M-]>")
    nvim.shows("other_one")
    nvim.press("ot<Tab>")
    assert nvim.holds("x = other_one")


def test_the_completion_menu_keeps_its_keys_beside_ghost_text(model, start):
    model.says(lambda body: "pple_pie()" if body["prompt"].endswith("= a") else "")
    nvim = start("""
        vim.o.completeopt = 'menuone,noselect'
        vim.cmd([[inoremap <expr> <Tab> pumvisible() ? "<C-n>" : "<Tab>"]])
        vim.keymap.set('i', '<C-l>', '<Plug>(pacenote-accept)')""")
    nvim.edit("a.py", "apricot = 1\nx = a\ny = a\n")
    for keys, lines in [("<Tab><C-y>", ["x = apricot", "y = a"]), ("<C-l>!", ["x = apricot", "y = apple_pie()!"])]:
        nvim.press("<Esc>jA<C-n>")
        eventually(nvim.api.funcs.pumvisible)
        nvim.shows("pple_pie()")
        nvim.press(keys)
        nvim.holds("apricot = 1", *lines)
    nvim.press("<Tab>")
    assert eventually(lambda: re.search(r"!\s+$", nvim.api.current.line))


def test_the_next_edit_near_and_far(settings_file, start):
    settings_file.write_text('[completion]\nmodel = "none"\n')
    nvim, filler = start(), ["pass"] * 80
    nvim.edit("a.py", "\r\n".join(["f(n)", "g(n)", "h('🎉', nn, n)", *filler, "i(n)", "j(n)", ""]))
    nvim.reaches("ready")
    nvim.press("fnciwsize<Esc>j0fn.")
    eventually(lambda: sorted(nvim.hint()) == [(2, " <Tab> · <M-J> all 3"), (2, "size")], state=nvim.hint)
    nvim.press("<M-j>")
    eventually(lambda: (2, " <Tab> ↓ line 84: i(size) · <M-J> all 2") in nvim.hint(), state=nvim.hint)
    nvim.press("<M-j>")
    eventually(lambda: (84, "size") in nvim.hint())
    assert nvim.api.current.window.cursor[0] == 84
    nvim.press("<Esc>")
    eventually(lambda: not nvim.hint())
    assert nvim.holds("f(size)", "g(size)", "h('🎉', nn, size)", *filler, "i(size)", "j(n)")
    assert nvim.api.funcs.maparg("<Esc>", "n") == ""
    nvim.press("u")
    assert nvim.holds("f(size)", "g(size)", "h('🎉', nn, size)", *filler, "i(n)", "j(n)")


def test_a_repeated_deletion_reaches_the_last_line(settings_file, start):
    settings_file.write_text('[completion]\nmodel = "none"\n')
    nvim = start()
    nvim.edit("a.py", "log()\na()\nlog()\nb()\nlog()\n")
    nvim.reaches("ready")
    nvim.press("ddjdd")
    eventually(nvim.hint)
    nvim.press("<M-j>")
    assert nvim.holds("a()", "b()")


@pytest.mark.parametrize(
    ("off", "state", "on"),
    [
        ("pause", "paused", "resume"),
        ("snooze 5", "paused", "resume"),
        ("automatic off", "manual", "automatic on"),
        ("language off", "off", "language on"),
        ("comments off", "ready", "comments on"),
    ],
)
def test_each_switch_holds_through_a_restart_until_it_is_undone(off, state, on, model, start):
    model.says("rest")
    nvim = start()
    nvim.edit("a.py", "# the \n")
    nvim.reaches("ready")
    nvim.api.command(f"Pacenote {off}")
    eventually(lambda: re.search(f"Pacenote: ({state}|indexing)", nvim.api.command_output("messages")))
    nvim.api.command("Pacenote restart")
    eventually(lambda: nvim.api.exec_lua("return (require('pacenote.server').client(0) or {}).id") == 2)
    nvim.reaches(state)
    nvim.press("Aa")
    nvim.holds("# the a")
    nvim.api.exec_lua("require('pacenote.server').client():request_sync('pacenote/status', {})")
    assert (nvim.ghost(), model.asked) == ("", [])
    nvim.press(f"<Cmd>Pacenote {on}<CR>b")
    assert nvim.shows("rest")


def test_the_status_line(model, start):
    model.says([STALL, "1"], Plain(401))
    nvim = start()

    def reads(text):
        line = "%{v:lua.require'pacenote'.statusline()}"
        return eventually(lambda: nvim.api.api.eval_statusline(line, {"maxwidth": 200})["str"].startswith(text))

    nvim.edit("a.py", "x = \n")
    nvim.press("A")
    reads("Pacenote: thinking")
    model.resume.set()
    reads("Pacenote: ready")
    nvim.press("<Esc>:split .env<CR>")
    reads("Pacenote: excluded")
    nvim.press("<C-w>w")
    reads("Pacenote: ready")
    nvim.press("Az")
    assert reads("Pacenote: error. ")
    assert "api_key_env" in nvim.api.exec_lua("return require('pacenote').statusline()")


def test_the_model_picker_and_the_commands_completion(model, start):
    nvim = start("vim.ui.select = function(models, _, choose) choose(models[#models]) end")
    nvim.edit("a.py")
    nvim.reaches("ready")
    assert nvim.api.funcs.getcompletion("Pacenote s", "cmdline") == ["snooze", "status"]
    assert nvim.api.funcs.getcompletion("Pacenote comments ", "cmdline") == ["on", "off"]
    eventually(lambda: nvim.api.funcs.getcompletion("Pacenote model s", "cmdline") == ["scripted"])
    nvim.api.command("Pacenote model")
    nvim.reaches("off")
    nvim.api.command("Pacenote model scripted")
    nvim.reaches("ready")
    nvim.api.command("Pacenote snooze soon")
    assert eventually(lambda: "number of minutes" in nvim.api.command_output("messages"))


def test_a_missing_program_is_explained(start):
    nvim = start("CMD = { 'no-such-pacenote', 'lsp' }")
    nvim.reaches("error")
    nvim.api.command("checkhealth pacenote")
    assert eventually(lambda: "no program no-such-pacenote. Correct cmd" in "".join(nvim.api.current.buffer[:]))


def test_installed_with_vim_pack_it_suggests_and_has_its_help_and_health(model, start, tmp_path):
    source = tmp_path / "source" / "pacenote"
    for folder in ("lua", "clients/nvim"):
        shutil.copytree(ROOT / folder, source / folder)
    for command in ("init", "add .", "-c user.name=test -c user.email=test@example.invalid commit -m plugin"):
        subprocess.run(["git", *command.split()], cwd=source, check=True, capture_output=True)
    model.says("1")
    prelude = f"""vim.opt.packpath:append(vim.fn.stdpath('data') .. '/site')
        vim.pack.add({{ '{source.as_uri()}' }}, {{ confirm = false }})
        require('pacenote').setup({{ cmd = CMD }})"""
    nvim = start(prelude, with_plugin=False)
    nvim.edit("a.py", "x = \n")
    nvim.press("A")
    nvim.shows("1")
    nvim.press("<Esc>")
    for topic in [":Pacenote", *(m["lhs"] for m in nvim.api.api.get_keymap("i") if "(pacenote" in m["lhs"])]:
        nvim.api.command(f"help {topic}")
        assert f"*{topic}*" in nvim.api.current.line
    nvim.api.command("checkhealth pacenote")
    assert eventually(lambda: "OK engine: scripted answers" in "".join(nvim.api.current.buffer[:]))


def test_the_manuals_set_up_with_no_plugin(model, start):
    manual = (ROOT / "docs/editors.md").read_text()
    recipe = re.search(r"(?s)## Neovim without the plugin.*?```lua\n(.*?)```", manual)[1]
    model.says("hello")
    nvim = start(recipe.replace('{ "pacenote", "lsp" }', "CMD"), with_plugin=False)
    nvim.edit("a.py", "x =\n")
    eventually(lambda: nvim.api.exec_lua("return #vim.lsp.get_clients({ bufnr = 0 }) > 0"))
    nvim.press("A ")
    eventually(lambda: "hello" in str(nvim.api.api.buf_get_extmarks(0, -1, 0, -1, {"details": True})))
    nvim.press("<Tab>")
    assert nvim.holds("x = hello")
