-- Shows every place of one change, and applies them together. One undo in any of their buffers takes all back.
local edits = require("pacenote.edits")
local messages = require("pacenote.messages")
local server = require("pacenote.server")
local undo = require("pacenote.undo")

local M = {}

---@class pacenote.NextPlace
---@field uri string
---@field edits lsp.TextEdit[]
---@field before string[] the lines that the edits touch, as the server read them
---@field preview string

-- Neovim keeps an undo history for each buffer, so these are each one's states before and after.
local batch = {} ---@type table<integer, { before: integer, after: integer }>
local is_applied = false

local function state_of(buffer)
  return vim.api.nvim_buf_is_loaded(buffer) and vim.fn.undotree(buffer).seq_cur
end

local function row_of(place)
  return place.edits[1].range.start.line
end

local function is_as_it_was(place)
  local buffer = vim.uri_to_bufnr(place.uri)
  pcall(vim.fn.bufload, buffer) -- it warns of a swap file by an error
  local lines = vim.api.nvim_buf_get_lines(buffer, row_of(place), row_of(place) + #place.before, false)
  lines[#place.before] = lines[#place.before] or "" -- what follows the last line break
  return vim.bo[buffer].modifiable and not vim.bo[buffer].readonly and vim.deep_equal(lines, place.before)
end

local function apply(places, encoding)
  if not vim.iter(places):all(is_as_it_was) then
    return messages.warn("Pacenote: A file has changed since the list was made, so nothing was applied.")
  end
  local by_buffer = {}
  for _, place in ipairs(places) do
    local buffer = vim.uri_to_bufnr(place.uri)
    by_buffer[buffer] = vim.list_extend(by_buffer[buffer] or {}, edits.of(place.edits, buffer, encoding))
  end
  batch, is_applied = {}, true
  for buffer, own in pairs(by_buffer) do
    vim.bo[buffer].buflisted = true
    server.when_ready(buffer, function() end)
    vim.api.nvim_buf_call(buffer, function()
      local before = state_of(buffer)
      undo.as_one_step(function()
        edits.write(own)
      end)
      batch[buffer] = { before = before, after = state_of(buffer) }
    end)
  end
  if not batch[vim.api.nvim_get_current_buf()] then -- here, undo would take back something else
    vim.cmd("hide buffer " .. vim.uri_to_bufnr(places[1].uri))
    vim.api.nvim_win_set_cursor(0, { math.min(row_of(places[1]) + 1, vim.fn.line("$")), 0 })
  end
end

-- A buffer that has been edited since is left as it is.
local function follow_undo(event)
  local from, to = is_applied and "after" or "before", is_applied and "before" or "after"
  if batch[event.buf] and state_of(event.buf) == batch[event.buf][to] then
    is_applied = not is_applied
    for buffer, states in pairs(batch) do
      if state_of(buffer) == states[from] then
        vim.api.nvim_buf_call(buffer, function()
          vim.cmd("silent undo " .. states[to])
        end)
      end
    end
  end
end

---@param places pacenote.NextPlace[] in order within each file
function M.preview(places, encoding)
  if #places == 0 then
    return
  end
  local lines = {}
  for _, place in ipairs(places) do
    local name = vim.fn.strtrans(vim.fn.fnamemodify(vim.uri_to_fname(place.uri), ":~:."))
    local was = vim.trim((table.concat(place.before, " "):gsub("%s+", " ")))
    vim.list_extend(lines, { ("@@ %s:%d"):format(name, row_of(place) + 1), "-" .. was, "+" .. place.preview })
  end
  local buffer = vim.api.nvim_create_buf(false, true)
  vim.api.nvim_buf_set_lines(buffer, 0, -1, true, lines)
  vim.bo[buffer].filetype, vim.bo[buffer].modifiable, vim.bo[buffer].bufhidden = "diff", false, "wipe"
  vim.cmd.stopinsert()
  local window = vim.api.nvim_open_win(buffer, true, {
    relative = "editor",
    row = 1,
    col = 2,
    width = math.max(vim.o.columns - 6, 1),
    height = math.max(math.min(#lines, vim.o.lines - 6), 1),
    style = "minimal",
    border = "rounded",
    title = (" Enter applies all %d, q closes "):format(#places),
  })
  for key, applies in pairs({ ["<CR>"] = true, q = false, ["<Esc>"] = false }) do
    vim.keymap.set("n", key, function()
      vim.api.nvim_win_close(window, true)
      return applies and apply(places, encoding)
    end, { buffer = buffer, nowait = true })
  end
end

function M.setup(on)
  on("TextChanged", follow_undo)
end

return M
