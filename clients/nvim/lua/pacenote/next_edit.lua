-- Points at the next place that wants a change which the user has made twice, and applies it when told to.
local keys = require("pacenote.keys")
local server = require("pacenote.server")
local undo = require("pacenote.undo")

local M = {}

---@class pacenote.Edit
---@field range integer[] first row, byte, last row, byte
---@field lines string[]

local namespace = vim.api.nvim_create_namespace("pacenote.next_edit")
local ACTIONS = { "apply_next_edit", "dismiss_next_edit", "dismiss" }
local LONGEST_PREVIEW = 40
local hint ---@type { buffer: integer, tick: integer, edits: pacenote.Edit[] }?

function M.clear()
  if hint and vim.api.nvim_buf_is_valid(hint.buffer) then
    vim.api.nvim_buf_clear_namespace(hint.buffer, namespace, 0, -1)
  end
  hint = nil
  keys.want("next_edit", nil)
end

local function is_current()
  return hint ~= nil and hint.buffer == vim.api.nvim_get_current_buf() and hint.tick == vim.b.changedtick
end

local function mark(row, column, options)
  vim.api.nvim_buf_set_extmark(hint.buffer, namespace, row, column, options)
end

local function draw_edit(edit)
  local top, left, bottom, right = unpack(edit.range)
  mark(top, left, { end_row = bottom, end_col = right, hl_group = { "@markup.strikethrough", "PacenoteRemoved" } })
  if #edit.lines == 1 and edit.lines[1] ~= "" then
    mark(bottom, right, { virt_text = { { edit.lines[1], "PacenoteAdded" } }, virt_text_pos = "inline" })
  elseif #edit.lines > 1 then
    local rows = vim.iter(edit.lines):filter(function(line)
      return line ~= ""
    end):map(function(line)
      return { { line, "PacenoteAdded" } }
    end)
    mark(top, 0, { virt_lines = rows:totable(), virt_lines_above = edit.lines[1] ~= "" })
  end
end

-- The line as the edits would leave it.
local function preview()
  local row = hint.edits[1].range[1]
  local line = vim.api.nvim_buf_get_lines(hint.buffer, row, row + 1, true)[1]
  for index = #hint.edits, 1, -1 do
    local range, lines = hint.edits[index].range, hint.edits[index].lines
    if range[3] > row then
      return "delete " .. vim.trim(line)
    end
    line = line:sub(1, range[2]) .. table.concat(lines, " ") .. line:sub(range[4] + 1)
  end
  return vim.trim((line:gsub("%s+", " ")))
end

local function draw()
  if not is_current() then
    return
  end
  vim.api.nvim_buf_clear_namespace(hint.buffer, namespace, 0, -1)
  vim.iter(hint.edits):each(draw_edit)
  local line, cursor, label = hint.edits[1].range[1] + 1, vim.fn.line("."), keys.key_for("apply_next_edit") or "next edit"
  if line < vim.fn.line("w0") or line > vim.fn.line("w$") or vim.fn.foldclosed(line) ~= -1 then
    local text = vim.fn.strcharpart(preview(), 0, LONGEST_PREVIEW)
    line, label = cursor, ("%s %s line %d: %s"):format(label, line < cursor and "↑" or "↓", line, text)
  end
  mark(line - 1, 0, { virt_text = { { " " .. label, "PacenoteHint" } }, hl_mode = "combine" })
end

local function in_bytes(buffer, encoding, position)
  local line = vim.api.nvim_buf_get_lines(buffer, position.line, position.line + 1, false)[1]
  return position.line, line and vim.str_byteindex(line, encoding, position.character, false) or 0
end

local function ask()
  local buffer, tick = vim.api.nvim_get_current_buf(), vim.b.changedtick
  local client = server.client(buffer)
  if is_current() or not client then
    return
  end
  M.clear()
  client:request("pacenote/nextEdit", vim.lsp.util.make_position_params(0, client.offset_encoding), function(_, result)
    if result and result.edits[1] and buffer == vim.api.nvim_get_current_buf() and tick == vim.b.changedtick then
      hint = { buffer = buffer, tick = tick, edits = {} }
      for index, edit in ipairs(result.edits) do
        local top, left = in_bytes(buffer, client.offset_encoding, edit.range.start)
        local range = { top, left, in_bytes(buffer, client.offset_encoding, edit.range["end"]) }
        hint.edits[index] = { range = range, lines = vim.split(edit.newText, "\n", { plain = true }) }
      end
      keys.want("next_edit", ACTIONS)
      draw()
    end
  end, buffer)
end

local function write(edits)
  for index = #edits, 1, -1 do
    local top, left, bottom, right = unpack(edits[index].range)
    local lines = edits[index].lines
    if bottom == vim.api.nvim_buf_line_count(0) then -- the last line's break is no part of the buffer
      vim.api.nvim_buf_set_lines(0, top, bottom, true, {})
    else
      vim.api.nvim_buf_set_text(0, top, left, bottom, right, lines)
    end
    local row = math.min(top + #lines, vim.api.nvim_buf_line_count(0))
    vim.api.nvim_win_set_cursor(0, { row, (#lines == 1 and left or 0) + #lines[#lines] })
  end
end

---@return boolean applied false if there was nothing to apply
function M.apply()
  local edits = is_current() and hint.edits
  M.clear()
  if edits then
    vim.fn.setpos("''", vim.fn.getpos("."))
    undo.as_one_step(function()
      write(edits)
    end)
    vim.cmd("silent! .foldopen!")
  end
  return edits ~= false
end

---@return boolean dismissed false if there was nothing to dismiss
function M.dismiss()
  local client = is_current() and server.client(0)
  M.clear()
  if client then
    client:notify("pacenote/dismissNextEdit", { textDocument = vim.lsp.util.make_text_document_params(0) })
  end
  return client and true or false
end

function M.setup(on)
  on({ "TextChanged", "TextChangedI", "TextChangedP" }, ask)
  on({ "CursorMoved", "CursorMovedI", "WinScrolled" }, draw)
  on("BufLeave", M.clear)
end

return M
