-- Draws a next edit. Nothing here changes a buffer's text.
local keys = require("pacenote.keys")

local M = {}

---@class pacenote.Hint
---@field buffer integer
---@field tick integer
---@field edits pacenote.Edit[] empty if they are for another file
---@field start lsp.Position
---@field preview string
---@field uri? string of the other file
---@field keeps_cursor? boolean
---@field count integer how many places the change has in all

local namespace = vim.api.nvim_create_namespace("pacenote.next_edit")
local LONGEST_PREVIEW = 60

local function mark(row, column, options)
  vim.api.nvim_buf_set_extmark(0, namespace, row, column, vim.tbl_extend("force", options, { strict = false }))
end

local function draw_edit(edit)
  local top, left, bottom, right = unpack(edit.range)
  mark(top, left, { end_row = bottom, end_col = right, hl_group = { "@markup.strikethrough", "PacenoteRemoved" } })
  local is_within_a_line = #edit.lines == 1 and top == bottom
  if is_within_a_line and edit.lines[1] ~= "" then
    mark(bottom, right, { virt_text = { { edit.lines[1], "PacenoteAdded" } }, virt_text_pos = "inline" })
  elseif not is_within_a_line then
    local rows = vim.iter(edit.lines):filter(function(line)
      return line ~= ""
    end):map(function(line)
      return { { line, "PacenoteAdded" } }
    end)
    mark(bottom, 0, { virt_lines = rows:totable(), virt_lines_above = edit.lines[#edit.lines] == "" and right == 0 })
  end
end

---@param hint pacenote.Hint
function M.is_in_sight(hint)
  local line = hint.start.line + 1
  return not hint.uri and vim.fn.line("w0") <= line and line <= vim.fn.line("w$") and vim.fn.foldclosed(line) == -1
end

function M.clear(buffer)
  if vim.api.nvim_buf_is_valid(buffer) then
    vim.api.nvim_buf_clear_namespace(buffer, namespace, 0, -1)
  end
end

---@param hint pacenote.Hint for the current buffer
function M.draw(hint)
  M.clear(hint.buffer)
  vim.iter(hint.edits):each(draw_edit)
  local line, cursor = hint.start.line + 1, vim.fn.line(".")
  local label = keys.key_for("take_next_edit") or keys.key_for("apply_next_edit") or "next edit"
  if not M.is_in_sight(hint) then
    local file = hint.uri and ("→ %s:"):format(vim.fn.fnamemodify(vim.uri_to_fname(hint.uri), ":~:."))
    local where = file or (line < cursor and "↑ line " or "↓ line ")
    local preview = vim.fn.strcharpart(hint.preview, 0, LONGEST_PREVIEW)
    line, label = cursor, ("%s %s%d: %s"):format(label, where, line, preview)
  end
  if hint.count > 1 and keys.key_for("apply_all_next_edits") then
    label = ("%s · %s all %d"):format(label, keys.key_for("apply_all_next_edits"), hint.count)
  end
  mark(line - 1, 0, { virt_text = { { " " .. label, "PacenoteHint" } }, hl_mode = "combine" })
end

return M
