"""Ghost text beside a completion menu.

The plugins are stand-ins, unless PACENOTE_NVIM_PLUGINS names a folder that holds blink.cmp, nvim-cmp and cmp-buffer.
"""

import os
from dataclasses import dataclass

import pytest

from support.programs import ROOT, eventually

FOLDER = os.environ.get("PACENOTE_NVIM_PLUGINS")
REAL = f"""for _, name in ipairs({{ 'blink.cmp', 'nvim-cmp', 'cmp-buffer' }}) do
  vim.opt.rtp:append([[{FOLDER}/]] .. name)
end
package.preload.cmp = function()
  package.loaded.cmp = dofile([[{FOLDER}/nvim-cmp/lua/cmp/init.lua]])
  vim.cmd('runtime! plugin/cmp.lua after/plugin/cmp_buffer.lua')
  return package.loaded.cmp
end
"""
PLUGINS = REAL if FOLDER else f"dofile([[{ROOT}/tests/support/menu_plugins.lua]])\n"
BLINK = "require('blink.cmp').setup({ fuzzy = { implementation = 'lua' }, %s })"  # its binary would be downloaded
CMP = """local cmp = require('cmp')
cmp.setup({
  sources = { { name = 'buffer' } },
  mapping = cmp.mapping.preset.insert({ ['<CR>'] = cmp.mapping.confirm({ select = true }), %s }),
  %s
})"""
SUPER_TAB = """['<Tab>'] = function(fallback)
  if cmp.visible() then
    cmp.select_next_item()
  elseif vim.snippet.active({ direction = 1 }) then
    vim.snippet.jump(1)
  else
    fallback()
  end
end"""
IS_OPEN = """local blink, cmp = package.loaded['blink.cmp'], package.loaded.cmp
return vim.fn.pumvisible() == 1 or (blink and blink.is_menu_visible()) or (cmp and cmp.visible())"""


@dataclass
class Menu:
    setup: str
    pick: str  # the keys that take its first entry


MENUS = {
    "blink": Menu(BLINK % "", "<C-y>"),
    "blink enter": Menu(BLINK % "keymap = { preset = 'enter' }", "<CR>"),
    "blink super-tab": Menu(BLINK % "keymap = { preset = 'super-tab' }", "<Tab>"),
    "blink ghost": Menu(BLINK % "completion = { ghost_text = { enabled = true } }", "<C-y>"),
    "cmp": Menu(CMP % ("", ""), "<CR>"),
    "cmp super-tab": Menu(CMP % (SUPER_TAB, ""), "<Tab>"),
    "cmp ghost": Menu(CMP % ("", "experimental = { ghost_text = true }"), "<CR>"),
    "autocomplete": Menu("vim.o.autocomplete = true", "<C-n><C-y>"),
}
ALIKE = ("blink", "blink enter", "cmp")  # in a stand-in, these do nothing that the others do not
WORDS = ["console = 1", "blockade = 2", "blocking = 3", "quietly = 4", *[""] * 10]
BLOCK = "ocked():\n    the_second_line_is_long()\n    the_third_line_is_longer()"
ANSWERS = {"x = co": "nnect(1)", "console": ".print()", "if bl": BLOCK, "f(": "1 + 2", "y = ": "3", "g(bl": "ur) + 1"}


@pytest.fixture
def launch(model, start):
    def answer(body):
        return next((text for ending, text in ANSWERS.items() if body["prompt"].endswith(ending)), "")

    def launch(setup):
        model.says(answer)
        nvim = start(PLUGINS + setup)
        nvim.api.ui_attach(80, 24)
        nvim.edit("a.py", "\n".join(WORDS) + "\n")
        nvim.reaches("ready")
        return nvim

    return launch


def is_open(nvim):
    return nvim.api.exec_lua(IS_OPEN)


def type_line(nvim, text):
    """In place of the last one, a key at a time, since a menu takes no notice of keys that come together."""
    nvim.press("<Esc>")
    eventually(lambda: nvim.api.funcs.mode() == "n" and not is_open(nvim))
    nvim.api.current.buffer[:] = [*WORDS, ""]
    nvim.press("Gi")
    for count, key in enumerate(text, 1):
        nvim.press(key)
        nvim.holds(*WORDS, text[:count])


def open_menu(nvim, text, ghost):
    type_line(nvim, text)
    nvim.shows(ghost)
    eventually(lambda: is_open(nvim), state=nvim.screen)


def check_tab(nvim, menu):
    open_menu(nvim, "x = co", "nnect(1)")
    nvim.displays("\nx = connect(1)\n")
    if menu.pick != "<Tab>":
        nvim.press("<Tab>")
        nvim.holds(*WORDS, "x = connect(1)")
        eventually(lambda: not is_open(nvim), state=nvim.screen)
        open_menu(nvim, "x = co", "nnect(1)")
    nvim.press(menu.pick)
    nvim.shows(".print()")
    if menu.pick == "<Tab>" and is_open(nvim):  # Tab goes on through the entries
        nvim.press("<M-C-Right>")
    else:
        nvim.press("<Tab>")
    nvim.holds(*WORDS, "x = console.print()")
    eventually(lambda: not is_open(nvim), state=nvim.screen)


@pytest.mark.parametrize("name", [name for name in MENUS if FOLDER or name not in ALIKE])
def test_ghost_text_and_the_menu_share_tab_and_the_screen(name, launch):
    menu = MENUS[name]
    nvim = launch(menu.setup)
    check_tab(nvim, menu)

    type_line(nvim, "if bl")
    eventually(lambda: is_open(nvim))
    for line in f"if bl{BLOCK}".split("\n"):
        nvim.displays(f"\n{line}\n")
    assert nvim.screen().count("blockade") == 2

    if "ghost" in name:  # theirs is back when there is none of ours
        type_line(nvim, "z = qui")
        nvim.displays("\nz = quietly\n")

    type_line(nvim, "")
    nvim.press("<Cmd>lua vim.snippet.expand('f($1) or $2')<CR>")
    eventually(nvim.ghost)
    nvim.press("<Tab>")
    eventually(lambda: nvim.api.funcs.col(".") > len("f() or"))
    assert nvim.holds(*WORDS, "f() or ")


@pytest.mark.parametrize("name", ["blink", "cmp super-tab", *(["blink super-tab"] if FOLDER else [])])
def test_a_plugin_that_is_loaded_while_ghost_text_shows_keeps_its_keys(name, launch):
    nvim = launch("")
    type_line(nvim, "y = ")
    nvim.shows("3")
    nvim.api.exec_lua(MENUS[name].setup)
    if "cmp" in name:
        nvim.api.command("doautocmd InsertEnter")
    eventually(lambda: "Pacenote" not in nvim.api.exec_lua("return vim.fn.maparg('<Tab>', 'i', 0, 1).desc or ''"))
    nvim.press("<Tab>")
    nvim.holds(*WORDS, "y = 3")
    nvim.press("<Tab>")
    nvim.holds(*WORDS, "y = 3   ")
    check_tab(nvim, MENUS[name])


@pytest.mark.parametrize("name", ["blink ghost", "cmp super-tab"])
def test_a_plugin_that_is_loaded_on_entering_insert_mode(name, launch):
    load = f"function() {MENUS[name].setup}\nvim.cmd('doautocmd InsertEnter') end"
    nvim = launch(f"vim.api.nvim_create_autocmd('InsertEnter', {{ once = true, callback = {load} }})")
    check_tab(nvim, MENUS[name])


@pytest.mark.parametrize(
    ("name", "repeat"), [("CTRL-N", "@q"), ("autocomplete", "@q"), ("autocomplete", "."), ("blink", "."), ("cmp", ".")]
)
def test_an_accept_over_a_menu_and_a_closer_can_be_repeated(name, repeat, launch):
    nvim = launch(MENUS[name].setup if name in MENUS else "")
    nvim.api.command("inoremap ( ()<C-g>U<Left>")
    nvim.press("GqqA" if repeat == "@q" else "GA")  # the plugins open no menu while a macro is recorded
    for key, line in [("g", "g"), ("(", "g()"), ("b", "g(b)"), ("l", "g(bl)")]:
        nvim.press(key)
        nvim.holds(*WORDS[:-1], line)
    nvim.press("<C-n><C-p>" if name == "CTRL-N" else "")
    eventually(lambda: is_open(nvim) and nvim.ghost(), state=nvim.screen)
    nvim.press(f"<Tab><Esc>{'q' if repeat == '@q' else ''}k{repeat}")
    assert nvim.holds(*WORDS[:-2], *["g(blur) + 1"] * 2)


def test_neovims_own_menu_keeps_its_own_key_and_its_own_ghost_text(launch):
    nvim = launch("vim.o.autocomplete = true")
    nvim.api.exec_lua("require('pacenote').setup({ cmd = CMD, keys = { accept = '<C-y>' } })")
    open_menu(nvim, "x = co", "nnect(1)")
    nvim.press("<C-y>")
    eventually(lambda: not is_open(nvim))
    nvim.holds(*WORDS, "x = co")
    nvim.press("<C-y>")
    nvim.holds(*WORDS, "x = connect(1)")
    nvim.press("<Esc>:set completeopt+=preinsert<CR>Sx = co")
    nvim.holds(*WORDS, "x = console")
    nvim.api.exec_lua("require('pacenote.server').client():request_sync('pacenote/status', {})")
    assert nvim.ghost() == ""
