-- Asks on every change, shows what comes back, and inserts it when told to.
local ghost = require("pacenote.ghost")
local keys = require("pacenote.keys")
local server = require("pacenote.server")

local M = {}

---@class pacenote.Place
---@field buffer integer
---@field tick integer
---@field row integer from 0
---@field before string the line up to the cursor
---@field after string

---@class pacenote.Offer: pacenote.Place
---@field text string
---@field replaces integer bytes of `after`
---@field command? lsp.Command

local INVOKED, AUTOMATIC = 1, 2
local asked ---@type { place: pacenote.Place, version: integer, position: lsp.Position }?
local offer ---@type pacenote.Offer?
local actions = {}

---@return pacenote.Place
local function here()
  local row, column = unpack(vim.api.nvim_win_get_cursor(0))
  local line = vim.api.nvim_get_current_line()
  return {
    buffer = vim.api.nvim_get_current_buf(),
    tick = vim.b.changedtick,
    row = row - 1,
    before = line:sub(1, column),
    after = line:sub(column + 1),
  }
end

local function is_inserting()
  return vim.api.nvim_get_mode().mode:sub(1, 1) == "i"
end

---@param new pacenote.Offer?
local function show(new)
  offer = new
  if offer then
    ghost.draw(offer)
    keys.borrow(actions)
  else
    ghost.clear()
    keys.release()
  end
end

-- What is left of the offer after typing along it. Keys can outrun both the server and TextChangedI.
---@return pacenote.Offer?
local function remainder()
  local place = here()
  if not offer or offer.buffer ~= place.buffer or offer.row ~= place.row or offer.after ~= place.after then
    return nil
  end
  local whole = offer.before .. offer.text
  if #place.before >= #offer.before and #place.before < #whole and vim.startswith(whole, place.before) then
    return vim.tbl_extend("force", offer, place, { text = whole:sub(#place.before + 1) })
  end
end

---@param items lsp.InlineCompletionItem[]
local function receive(items)
  local place, item = here(), items[1]
  local client = server.client(place.buffer)
  if not (client and asked and vim.deep_equal(asked.place, place) and is_inserting()) then
    return
  end
  if not item then
    return show(nil)
  end
  local stop = vim.str_byteindex(place.before .. place.after, client.offset_encoding, item.range["end"].character, false)
  show(vim.tbl_extend("force", place, { text = item.insertText, replaces = stop - #place.before, command = item.command }))
end

local function ask(trigger)
  local place = here()
  local client = server.client(place.buffer)
  if not client or not is_inserting() or (trigger == AUTOMATIC and asked and vim.deep_equal(asked.place, place)) then
    return
  end
  show(remainder())
  local params = vim.lsp.util.make_position_params(0, client.offset_encoding)
  params.context = { triggerKind = trigger }
  local this = { place = place, version = vim.lsp.util.buf_versions[place.buffer], position = params.position }
  asked = this
  client:request("textDocument/inlineCompletion", params, function(_, result)
    if asked == this then
      receive(result and result.items or {})
    end
  end, place.buffer)
end

-- Outside Insert mode the server only hears where the cursor is, so that it can have the prompt read by then.
function M.refresh()
  local client = server.client(0)
  if is_inserting() then
    ask(AUTOMATIC)
  elseif client then
    client:notify("pacenote/cursorMoved", vim.lsp.util.make_position_params(0, client.offset_encoding))
  end
end

function M.invoke()
  ask(INVOKED)
end

function M.changed(change)
  if asked and change.textDocument.version == asked.version and vim.deep_equal(change.position, asked.position) then
    if vim.api.nvim_buf_is_valid(asked.place.buffer) and change.textDocument.uri == vim.uri_from_bufnr(asked.place.buffer) then
      receive(change.items)
    end
  end
end

---@return boolean accepted false if there was nothing to accept
function M.accept()
  local taken = is_inserting() and remainder()
  show(nil)
  if not taken then
    return false
  end
  local lines, column = vim.split(taken.text, "\n", { plain = true }), #taken.before
  vim.go.undolevels = vim.go.undolevels -- starts a new undo step
  vim.api.nvim_buf_set_text(0, taken.row, column, taken.row, column + taken.replaces, lines)
  vim.api.nvim_win_set_cursor(0, { taken.row + #lines, (#lines == 1 and column or 0) + #lines[#lines] })
  local client = server.client(taken.buffer)
  if client and taken.command then
    client:exec_cmd(taken.command, { bufnr = taken.buffer })
  end
  return true
end

---@return boolean dismissed false if there was nothing to dismiss
function M.dismiss()
  local was_shown = offer ~= nil
  show(nil)
  local client = asked and server.client(asked.place.buffer)
  if client then
    client:notify("pacenote/dismiss", vim.empty_dict())
  end
  asked = is_inserting() and { place = here() } or nil -- so that this place is not asked about again
  return was_shown
end

function M.setup(group, chosen)
  actions = {}
  for _, name in ipairs({ "accept", "dismiss" }) do
    if chosen[name] then
      actions[chosen[name]] = M[name]
    end
  end
  if chosen.suggest and vim.fn.maparg(chosen.suggest, "i") == "" then
    vim.keymap.set("i", chosen.suggest, M.invoke, { desc = "Ask Pacenote for a suggestion" })
  end
  local function on(events, callback, pattern)
    vim.api.nvim_create_autocmd(events, {
      group = group,
      pattern = pattern,
      callback = function()
        callback() -- a true result would delete the autocommand
      end,
    })
  end
  on({ "InsertEnter", "InsertLeave" }, vim.schedule_wrap(M.refresh)) -- the cursor has not moved yet
  on({ "TextChangedI", "TextChangedP", "CursorMovedI", "CursorMoved", "TextChanged" }, M.refresh)
  on("BufLeave", M.dismiss)
  on("ModeChanged", M.dismiss, "i*:[^i]*") -- unlike InsertLeave, this sees CTRL-C
end

return M
