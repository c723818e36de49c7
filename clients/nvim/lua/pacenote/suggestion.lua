-- Asks on every change, shows what comes back, and inserts it when told to.
local ghost = require("pacenote.ghost")
local keys = require("pacenote.keys")
local macros = require("pacenote.macros")
local menus = require("pacenote.menus")
local portions = require("pacenote.portions")
local server = require("pacenote.server")
local typeahead = require("pacenote.typeahead")
local undo = require("pacenote.undo")

local M = {}

---@class pacenote.Place
---@field buffer integer
---@field tick integer
---@field row integer from 0
---@field before string the line up to the cursor
---@field after string

---@class pacenote.Offer: pacenote.Place
---@field text string what is left of the item's text
---@field replaces integer bytes of `after`
---@field item lsp.InlineCompletionItem
---@field note? string drawn after it

local INVOKED, AUTOMATIC = 1, 2
local ACTIONS = { "accept", "accept_word", "accept_line", "dismiss", "next", "previous" }
local asked ---@type { place: pacenote.Place, client?: vim.lsp.Client, version?: integer, position?: lsp.Position }?
local offer ---@type pacenote.Offer?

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
    ghost.draw(offer, menus.rows_below())
  else
    ghost.clear()
  end
  menus.make_room(offer and offer.text)
  keys.want("suggestion", offer and ACTIONS)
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

---@param answer { items: lsp.InlineCompletionItem[], index?: integer, count?: integer }
local function receive(answer)
  local place, item = here(), answer.items[1]
  local client = server.client(place.buffer)
  if not (client and asked and vim.deep_equal(asked.place, place) and is_inserting()) then
    return
  end
  if not item or vim.fn.preinserted() == 1 then -- which is the ghost text of Neovim's own menu
    return show(nil)
  end
  local stop = vim.str_byteindex(place.before .. place.after, client.offset_encoding, item.range["end"].character, false)
  local note = answer.count and ("%d/%d"):format(answer.index + 1, answer.count)
  show(vim.tbl_extend("force", place, { text = item.insertText, replaces = stop - #place.before, item = item, note = note }))
  client:notify("textDocument/didShowCompletion", { item = item })
end

local function ask(method, extra)
  local place = here()
  local client = server.client(place.buffer)
  if not client or not is_inserting() then
    return
  end
  show(remainder())
  local params = vim.tbl_extend("force", vim.lsp.util.make_position_params(0, client.offset_encoding), extra)
  local this = { place = place, client = client, version = vim.lsp.util.buf_versions[place.buffer], position = params.position }
  asked = this
  client:request(method, params, function(_, result)
    if asked == this then
      receive(result or { items = {} })
    end
  end, place.buffer)
end

-- Outside Insert mode the server only hears where the cursor is, so that it can have the prompt read by then.
function M.refresh()
  local client = server.client(0)
  if client and not is_inserting() then
    client:notify("pacenote/cursorMoved", vim.lsp.util.make_position_params(0, client.offset_encoding))
  elseif not (asked and asked.client == client and vim.deep_equal(asked.place, here())) then
    ask("textDocument/inlineCompletion", { context = { triggerKind = AUTOMATIC } })
  end
end

function M.invoke()
  ask("textDocument/inlineCompletion", { context = { triggerKind = INVOKED } })
end

local function cycle(backwards)
  macros.record("")
  ask("pacenote/cycle", { backwards = backwards })
  if offer then
    show(vim.tbl_extend("force", offer, { note = "…" }))
  end
  return is_inserting()
end

function M.next()
  return cycle(false)
end

function M.previous()
  return cycle(true)
end

function M.is_visible()
  return remainder() ~= nil
end

function M.changed(change)
  if asked and change.textDocument.version == asked.version and vim.deep_equal(change.position, asked.position) then
    if vim.api.nvim_buf_is_valid(asked.place.buffer) and change.textDocument.uri == vim.uri_from_bufnr(asked.place.buffer) then
      receive(change)
    end
  end
end

local function report_accept(taken, rest)
  local client, item = server.client(taken.buffer), taken.item
  if client and rest == "" then
    client:exec_cmd(item.command, { bufnr = taken.buffer })
  elseif client then
    local length = vim.str_utfindex(item.insertText, "utf-16", #item.insertText - #rest)
    client:notify("textDocument/didPartiallyAcceptCompletion", { item = item, acceptedLength = length })
  end
end

---@return boolean accepted false if there was nothing to accept
local function accept(portion)
  local taken = is_inserting() and remainder()
  if not taken then
    show(nil)
    return false
  end
  local text = portion(taken.text)
  local rest = taken.text:sub(#text + 1)
  local replaced = portions.replaced(taken.after:sub(1, taken.replaces), text, rest)
  -- <Del> and a paste, because the . command repeats those, and not a change made through the API.
  local deletions = ("<Del>"):rep(vim.fn.strchars(taken.after:sub(1, replaced), true))
  local function finish()
    vim.api.nvim_paste(text, false, -1)
    undo.close_step()
    macros.record(vim.keycode(deletions) .. macros.pasting(text))
    report_accept(taken, rest)
    local left = { text = rest, replaces = taken.replaces - replaced, item = taken.item }
    show(rest ~= "" and vim.tbl_extend("force", here(), left) or nil)
  end
  typeahead.feed(typeahead.call(menus.close) .. typeahead.call(undo.close_step) .. deletions .. typeahead.call(finish))
  return true
end

function M.accept()
  return accept(portions.all)
end

function M.accept_word()
  return accept(portions.word)
end

function M.accept_line()
  return accept(portions.line)
end

local function stop(leaving)
  local was_shown = offer ~= nil
  show(nil)
  local client = asked and server.client(asked.place.buffer)
  if client then
    client:notify("pacenote/dismiss", { leaving = leaving })
  end
  asked = is_inserting() and { place = here(), client = server.client(0) } or nil -- so that this place is not asked about again
  return was_shown
end

---@return boolean dismissed false if there was nothing to dismiss
function M.dismiss()
  local was_shown = stop(false)
  if was_shown then
    macros.record("")
  end
  return was_shown
end

-- Unlike a dismissed suggestion, this one may come back.
function M.leave()
  stop(true)
end

function M.setup(on)
  on({ "InsertEnter", "InsertLeave" }, vim.schedule_wrap(M.refresh)) -- the cursor has not moved yet
  on({ "TextChangedI", "TextChangedP", "CursorMovedI", "CursorMoved", "TextChanged" }, M.refresh)
  on({ "CompleteChanged", "CompleteDone" }, vim.schedule_wrap(function()
    show(remainder()) -- round the menu as it is now
  end))
  on("BufLeave", M.leave)
  on("ModeChanged", M.leave, "i*:[^i]*") -- unlike InsertLeave, this sees CTRL-C
end

return M
