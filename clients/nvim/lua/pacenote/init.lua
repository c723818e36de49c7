local chat = require("pacenote.chat")
local commands = require("pacenote.commands")
local keys = require("pacenote.keys")
local macros = require("pacenote.macros")
local messages = require("pacenote.messages")
local next_edit = require("pacenote.next_edit")
local server = require("pacenote.server")
local suggestion = require("pacenote.suggestion")

local M = {}

---@class pacenote.Options
---@field cmd? string[] starts the language server; with no pacenote on PATH, the plugin installs its own
---@field settings? table laid out as the settings file is, and ranked above it
---@field keys? table<string, string|false> false leaves a key unmapped
local defaults = {
  cmd = { "pacenote", "lsp" },
  settings = vim.empty_dict(),
  -- All but suggest and chat are mapped only while there is something to act on, so they keep their usual jobs.
  keys = {
    accept = "<Tab>",
    accept_word = "<M-Right>",
    accept_line = "<M-C-Right>",
    dismiss = "<C-]>",
    next = "<M-]>",
    previous = "<M-[>",
    suggest = "<M-\\>",
    chat = "<M-i>", -- in Normal and Visual mode
    take_next_edit = "<Tab>", -- it follows accept, unless it is set
    apply_next_edit = "<M-j>",
    apply_all_next_edits = "<M-J>",
    dismiss_next_edit = "<Esc>", -- in Normal mode; in Insert mode the dismiss key does it
  },
}

M.accept = suggestion.accept
M.accept_word = suggestion.accept_word
M.accept_line = suggestion.accept_line
M.next = suggestion.next
M.previous = suggestion.previous
M.suggest = suggestion.invoke
M.is_visible = suggestion.is_visible
M.apply_next_edit = next_edit.apply
M.apply_all_next_edits = next_edit.apply_all
M.dismiss_next_edit = next_edit.dismiss
M.status = server.status
M.chat = chat.open

---@return boolean dismissed false if there was nothing to dismiss
function M.dismiss()
  return suggestion.dismiss() or next_edit.dismiss()
end

---@return boolean taken false if there is no next edit, or ghost text comes first
function M.take_next_edit()
  return not suggestion.is_visible() and next_edit.take()
end

---@return string
function M.statusline()
  local status = server.status()
  local remedy = status.state == "error" and (status.message:match(".*%. (.+)") or status.message)
  return "Pacenote: " .. status.label .. (remedy and ". " .. remedy or "")
end

local function highlight()
  local links =
    { Ghost = "Comment", Hint = "DiagnosticVirtualTextHint", Removed = "DiffDelete", Added = "DiffAdd", You = "Question" }
  for name, link in pairs(links) do
    vim.api.nvim_set_hl(0, "Pacenote" .. name, { link = link, default = true })
  end
end

---@param options? pacenote.Options
function M.setup(options)
  if vim.fn.has("nvim-0.12") == 0 then
    return vim.notify("Pacenote needs Neovim 0.12 or later.", vim.log.levels.WARN)
  end
  local follower = { keys = { take_next_edit = vim.tbl_get(options or {}, "keys", "accept") } }
  options = vim.tbl_deep_extend("force", defaults, follower, options or {})
  for name in pairs(options.keys) do
    if defaults.keys[name] == nil then
      messages.warn(("Pacenote: keys.%s is no action. :help pacenote-keys lists them."):format(name))
      options.keys[name] = nil
    end
  end
  local group = vim.api.nvim_create_augroup("pacenote", {})
  local function on(events, callback, pattern)
    vim.api.nvim_create_autocmd(events, {
      group = group,
      pattern = pattern,
      callback = function(event)
        callback(event) -- a true result would delete the autocommand
      end,
    })
  end
  highlight()
  on("ColorScheme", highlight)
  keys.setup(options.keys, vim.tbl_keys(defaults.keys), M)
  commands.setup()
  macros.setup(on)
  suggestion.setup(on)
  next_edit.setup(on)
  chat.setup(on)
  server.setup(on, options, {
    on_attach = suggestion.refresh,
    on_change = suggestion.changed,
    on_chat = chat.changed,
    on_code_action = chat.code_action,
    on_exit = chat.forget,
  })
end

return M
