-- Points at the next place that the user's change leads to, goes there, and applies it when told to.
local all = require("pacenote.next_edit_all")
local edits = require("pacenote.edits")
local keys = require("pacenote.keys")
local marks = require("pacenote.next_edit_marks")
local server = require("pacenote.server")
local undo = require("pacenote.undo")

local M = {}

local ACTIONS = { "take_next_edit", "apply_next_edit", "apply_all_next_edits", "dismiss_next_edit", "dismiss" }
local HOLDING = { "take_next_edit" }
-- In milliseconds. A half-typed name is not worth showing, and finding all the places can take a while.
local TYPING, COUNTING, LONGEST_HOLD = 200, 300, 1000
local hint ---@type pacenote.Hint?
local hold ---@type table? set from one Tab until the next edit is known, so that a quick second one types no tab
local turn = 0 -- rises whenever what was asked or planned no longer counts

function M.clear()
  if hint then
    marks.clear(hint.buffer)
  end
  hint, turn = nil, turn + 1
  keys.want("next_edit", hold and HOLDING)
end

local function current()
  return hint and hint.buffer == vim.api.nvim_get_current_buf() and hint.tick == vim.b.changedtick and hint or nil
end

local function draw()
  if current() then
    marks.draw(hint)
  end
end

local function release()
  hold = nil
  keys.want("next_edit", hint and ACTIONS)
end

local function start_holding()
  local this = {}
  hold = this
  M.clear()
  vim.defer_fn(function()
    return hold == this and release()
  end, LONGEST_HOLD)
end

local function later(milliseconds, step)
  local this_turn = turn
  vim.defer_fn(function()
    return turn == this_turn and step()
  end, milliseconds)
end

local function request(method, on_result)
  local client, this_turn, tick = server.client(0), turn, vim.b.changedtick
  if client then
    client:request(method, vim.lsp.util.make_position_params(0, client.offset_encoding), function(_, result)
      if result and turn == this_turn and tick == vim.b.changedtick then
        on_result(result, client)
      end
    end, 0)
  end
end

local function count()
  request("pacenote/allNextEdits", function(result)
    hint.count = #result.places
    draw()
  end)
end

local function ask()
  request("pacenote/nextEdit", function(result, client)
    if result.edits[1] then
      local buffer = vim.api.nvim_get_current_buf()
      hint = {
        buffer = buffer,
        tick = vim.b.changedtick,
        edits = edits.of(result.uri and {} or result.edits, buffer, client.offset_encoding),
        start = result.edits[1].range.start,
        preview = result.preview,
        uri = result.uri,
        keeps_cursor = result.keepsCursor,
        count = 1,
      }
      later(COUNTING, count)
    end
    release()
    draw()
  end)
end

local function ask_soon()
  if not current() then
    M.clear()
    later(hold and 0 or TYPING, ask)
  end
end

---@param to pacenote.Hint
local function go(to)
  local encoding = server.client(0).offset_encoding
  vim.cmd("normal! m'")
  if to.uri then
    start_holding()
    local buffer = vim.uri_to_bufnr(to.uri)
    vim.bo[buffer].buflisted = true
    vim.cmd("hide buffer " .. buffer)
    server.when_ready(buffer, function() end)
    keys.want("next_edit", nil)
    keys.want("next_edit", HOLDING) -- in this buffer now
  end
  local place = { range = { start = to.start, ["end"] = to.start }, newText = "" }
  local row, column = unpack(edits.of({ place }, 0, encoding)[1].range)
  vim.api.nvim_win_set_cursor(0, { math.min(row + 1, vim.fn.line("$")), column })
  vim.cmd("silent! .foldopen!")
end

-- One in another file is only gone to. It is asked for again there, so it fits the text as the buffer has it.
---@return boolean applied false if there was nothing to apply
function M.apply()
  local taken = server.client(0) and current()
  if not taken then
    return false
  elseif taken.uri then
    go(taken)
    return true
  end
  start_holding()
  undo.as_one_step(function()
    if taken.keeps_cursor then
      return edits.write(taken.edits)
    end
    vim.fn.setpos("''", vim.fn.getpos("."))
    vim.api.nvim_win_set_cursor(0, edits.write(taken.edits))
    vim.cmd("silent! .foldopen!")
  end)
  return true
end

-- Tab's job: it goes to an edit that is out of sight, and applies one that can be seen.
---@return boolean taken false if the key should do its usual job
function M.take()
  local taken = server.client(0) and current()
  if taken and not (taken.keeps_cursor or marks.is_in_sight(taken)) then
    go(taken)
    return true
  end
  return M.apply() or hold ~= nil
end

---@return boolean asked false if there was nothing to apply
function M.apply_all()
  if current() then
    request("pacenote/allNextEdits", function(result, client)
      all.preview(result.places, client.offset_encoding)
    end)
  end
  return current() ~= nil
end

---@return boolean dismissed false if there was nothing to dismiss
function M.dismiss()
  local client = current() and server.client(0)
  M.clear()
  if client then
    client:notify("pacenote/dismissNextEdit", { textDocument = vim.lsp.util.make_text_document_params(0) })
  end
  return client and true or false
end

function M.setup(on)
  on({ "TextChanged", "TextChangedI", "TextChangedP", "BufEnter" }, ask_soon)
  on({ "CursorMoved", "CursorMovedI", "WinScrolled" }, draw)
  on("BufLeave", M.clear)
  all.setup(on)
end

return M
