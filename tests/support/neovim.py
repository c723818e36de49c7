"""Drives a real Neovim."""

import pynvim

from support.programs import PACENOTE, ROOT, eventually, require

GHOST = """
local mark = vim.api.nvim_buf_get_extmarks(0, vim.api.nvim_create_namespace('pacenote'), 0, -1, { details = true })[1]
if not mark then return '' end
local rows = {}
for _, row in ipairs({ mark[4].virt_text, unpack(mark[4].virt_lines or {}) }) do
  table.insert(rows, row[1] and row[1][2] == 'PacenoteGhost' and row[1][1] or '')
end
return table.concat(rows, '\\n')
"""
SCREEN = """
local rows = {}
for row = 1, vim.o.lines do
  local cells = {}
  for column = 1, vim.o.columns do cells[column] = vim.fn.screenstring(row, column) end
  rows[row] = table.concat(cells):gsub(' +$', '')
end
return table.concat(rows, '\\n')
"""


class Neovim:
    def __init__(self, project, prelude="", *, with_plugin=True, plugin=ROOT / "clients/nvim"):
        command = [require("nvim"), "--embed", "--headless", "--clean", "-n"]
        self.api = pynvim.attach("child", argv=command)
        self.project = project
        self.api.chdir(str(project))
        self.api.exec_lua(f"CMD = ...\n{prelude}", [*PACENOTE, "lsp"])
        if with_plugin:
            self.api.exec_lua("vim.opt.rtp:prepend(...)", str(plugin))
            self.api.exec_lua("require('pacenote').setup({ cmd = CMD })")

    def edit(self, name, content=""):
        (self.project / name).write_bytes(content.encode())
        self.api.command(f"edit {name}")

    def press(self, keys):
        self.api.input(keys)

    def ghost(self):
        return self.api.exec_lua(GHOST)

    def shows(self, text):
        return eventually(lambda: self.ghost() == text, state=lambda: repr(self.ghost()))

    def screen(self):
        """With menus and floating windows, once a UI is attached."""
        return self.api.exec_lua(SCREEN)

    def displays(self, text):
        return eventually(lambda: text in self.screen(), state=self.screen)

    def holds(self, *lines):
        return eventually(lambda: self.api.current.buffer[:] == list(lines), state=lambda: self.api.current.buffer[:])

    def state(self):
        return self.api.exec_lua("return require('pacenote').status().state")

    def reaches(self, state):
        return eventually(lambda: self.state() == state, state=self.state)

    def hint(self):
        """The text that a next edit has drawn, by row."""
        marks = self.api.api.buf_get_extmarks(
            0, self.api.api.create_namespace("pacenote.next_edit"), 0, -1, {"details": True}
        )
        return [(row, details["virt_text"][0][0]) for _, row, _, details in marks if "virt_text" in details]
