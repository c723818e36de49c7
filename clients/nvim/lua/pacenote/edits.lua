-- The server's text edits as ranges of bytes, and writing them to the current buffer.
local M = {}

---@class pacenote.Edit
---@field range integer[] first row, byte, last row, byte
---@field lines string[]

local function in_bytes(buffer, encoding, position)
  local line = vim.api.nvim_buf_get_lines(buffer, position.line, position.line + 1, false)[1]
  return position.line, line and vim.str_byteindex(line, encoding, position.character, false) or 0
end

---@param edits lsp.TextEdit[]
---@return pacenote.Edit[]
function M.of(edits, buffer, encoding)
  return vim.tbl_map(function(edit)
    local top, left = in_bytes(buffer, encoding, edit.range.start)
    local range = { top, left, in_bytes(buffer, encoding, edit.range["end"]) }
    return { range = range, lines = vim.split(edit.newText, "\n", { plain = true }) }
  end, edits)
end

---@param edits pacenote.Edit[] in order
---@return integer[] cursor for the end of the first
function M.write(edits)
  for index = #edits, 1, -1 do
    local top, left, bottom, right = unpack(edits[index].range)
    local lines = edits[index].lines
    if bottom == vim.api.nvim_buf_line_count(0) then -- the last line's break is no part of the buffer
      vim.api.nvim_buf_set_lines(0, top, bottom, true, vim.split(table.concat(lines, "\n"), "\n", { trimempty = true }))
    else
      vim.api.nvim_buf_set_text(0, top, left, bottom, right, lines)
    end
  end
  local top, left = unpack(edits[1].range)
  local lines = edits[1].lines
  return { math.min(top + #lines, vim.api.nvim_buf_line_count(0)), (#lines == 1 and left or 0) + #lines[#lines] }
end

return M
