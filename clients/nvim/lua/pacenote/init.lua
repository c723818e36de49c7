local server = require("pacenote.server")
local suggestion = require("pacenote.suggestion")

local M = {}

---@class pacenote.Options
---@field cmd? string[] starts the language server
---@field settings? table laid out as the settings file is, and ranked above it
---@field keys? { accept?: string|false, dismiss?: string|false, suggest?: string|false }
local defaults = {
  cmd = { "pacenote", "lsp" },
  settings = vim.empty_dict(),
  -- accept and dismiss are mapped only while ghost text shows, so they keep their usual jobs.
  keys = { accept = "<Tab>", dismiss = "<C-]>", suggest = "<M-\\>" },
}

---@param options? pacenote.Options
function M.setup(options)
  if vim.fn.has("nvim-0.12") == 0 then
    return vim.notify("Pacenote needs Neovim 0.12 or later.", vim.log.levels.WARN)
  end
  options = vim.tbl_deep_extend("force", defaults, options or {})
  if vim.fn.executable(options.cmd[1]) == 0 then
    return server.warn(("Pacenote: %s is not on PATH. Install it, or set cmd in setup()."):format(options.cmd[1]))
  end
  local group = vim.api.nvim_create_augroup("pacenote", {})
  suggestion.setup(group, options.keys)
  server.setup(group, options, { on_attach = suggestion.refresh, on_change = suggestion.changed })
end

M.accept = suggestion.accept
M.dismiss = suggestion.dismiss
M.suggest = suggestion.invoke
M.status = server.status

return M
