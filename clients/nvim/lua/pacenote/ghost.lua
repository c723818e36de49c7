-- Draws ghost text. Nothing here changes a buffer.
local M = {}

local namespace = vim.api.nvim_create_namespace("pacenote")
local HIGHLIGHT = "PacenoteGhost"
local drawn_in ---@type integer?

function M.clear()
  if drawn_in and vim.api.nvim_buf_is_valid(drawn_in) then
    vim.api.nvim_buf_clear_namespace(drawn_in, namespace, 0, -1)
  end
  drawn_in = nil
end

local function without_tabs(text, start)
  local expanded, tabstop = "", vim.bo.tabstop
  for part, tab in text:gmatch("([^\t]*)(\t?)") do
    expanded = expanded .. part
    if tab ~= "" then
      expanded = expanded .. (" "):rep(tabstop - (start + vim.fn.strdisplaywidth(expanded)) % tabstop)
    end
  end
  return expanded
end

---@param offer pacenote.Offer
---@param gap integer empty rows to leave after the first line
function M.draw(offer, gap)
  M.clear()
  local start = vim.fn.strdisplaywidth(offer.before)
  local rows = {}
  for number, line in ipairs(vim.split(offer.text, "\n", { plain = true })) do
    rows[number] = { { without_tabs(line, number == 1 and start or 0), HIGHLIGHT } }
  end
  -- Text after the cursor that would be replaced or pushed down is covered, and drawn where it will end up.
  local covers = offer.after ~= "" and (offer.replaces > 0 or #rows > 1)
  if covers then
    table.insert(rows[#rows], { offer.after:sub(offer.replaces + 1) })
    table.insert(rows[1], { (" "):rep(vim.fn.strdisplaywidth(offer.after, start)) })
  end
  for _ = 1, #rows > 1 and gap or 0 do
    table.insert(rows, 2, {})
  end
  vim.api.nvim_buf_set_extmark(offer.buffer, namespace, offer.row, #offer.before, {
    virt_text = rows[1],
    virt_text_pos = covers and "overlay" or "inline",
    virt_lines = vim.list_slice(rows, 2),
    hl_mode = covers and "replace" or "combine",
  })
  if offer.note then
    vim.api.nvim_buf_set_extmark(offer.buffer, namespace, offer.row, #offer.before + #offer.after, {
      virt_text = { { offer.note, "PacenoteHint" } },
      virt_text_pos = "right_align",
    })
  end
  drawn_in = offer.buffer
end

return M
