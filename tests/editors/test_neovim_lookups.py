"""The plugin between Pacenote and another language server, which is scripted and counts columns in UTF-8."""

from support.programs import eventually

OTHER = """
ASKED = {}
local home = { uri = vim.uri_from_fname(...) }
local replies = {
  initialize = { capabilities = {
    positionEncoding = 'utf-8', signatureHelpProvider = {}, completionProvider = {}, definitionProvider = true,
  } },
  ['textDocument/signatureHelp'] = { signatures = { { label = 'open(path, mode)' } } },
  ['textDocument/completion'] = { items = { { label = 'close(…)', kind = 2 }, { label = 'mode', kind = 1 } } },
  ['textDocument/definition'] = home,
}
vim.lsp.start({ name = 'other', cmd = function()
  return {
    request = function(method, params, reply)
      ASKED[method] = params and params.position
      vim.defer_fn(function() reply(nil, replies[method]) end, 20)
      return true, 1
    end,
    notify = function() return true end,
    is_closing = function() return false end,
    terminate = function() end,
  }
end })
"""


def test_the_signature_and_the_members_reach_the_prompt(model, start, tmp_path):
    (tmp_path / "disk.lua").write_text("function open(path, mode) end\nfunction close() end\n")
    nvim = start()
    nvim.edit("a.lua")
    nvim.api.exec_lua(OTHER, str(tmp_path / "disk.lua"))
    nvim.reaches("ready")

    def typing_on(wanted):
        nvim.press("x")
        return model.asked and wanted in model.prompt

    nvim.press('iprint("🎉", open(')
    eventually(lambda: typing_on("open(path, mode)"))
    assert nvim.api.exec_lua("return ASKED['textDocument/signatureHelp']") == {"line": 0, "character": 19}
    nvim.press("))<CR>handle.")
    eventually(lambda: typing_on("Members: close\n"))
    assert nvim.api.api.get_vvar("errmsg") == ""
