-- What the user types and presses in one chat, and the requests that come of it.
local messages = require("pacenote.messages")
local server = require("pacenote.server")
local view = require("pacenote.chat_view")

local M = {}

local FOR_ALL = { accept = "A", reject = "R" } -- for the one hunk of an edit, which is also all of it

local function ignore() end

function M.typed(chat)
  return table.concat(vim.api.nvim_buf_get_lines(chat.input, 0, -1, true), "\n")
end

function M.set_typed(chat, text)
  vim.api.nvim_buf_set_lines(chat.input, 0, -1, true, vim.split(text, "\n", { plain = true }))
  view.arrange(chat)
end

-- A chat is shown before the server has opened it, and its requests wait until then.
local function request(chat, method, params, on_result)
  if chat.id then
    return server.request(method, vim.tbl_extend("error", params, { chat = chat.id }), on_result)
  end
  chat.on_open = function()
    request(chat, method, params, on_result)
  end
  if chat.has_failed then
    chat.connect()
  end
end

local function act(chat, action)
  request(chat, "pacenote/chatAct", { action = action.id, text = chat.draft and M.typed(chat) }, ignore)
end

-- That of the entry under the cursor, or else of the latest question, or else the first there is.
local function press(chat, key)
  local row, found, is_chosen = vim.fn.line("."), nil, false
  for index, entry in ipairs(chat.entries) do
    local is_here = row <= chat.ends[index] and row > (chat.ends[index - 1] or 0)
    for _, action in ipairs(entry.actions) do
      local has_key = view.KEYS[action.name] == key or (entry.comparison and FOR_ALL[action.name] == key)
      if has_key and not is_chosen and (is_here or chat.waiting or not found) then
        found, is_chosen = action, is_here
      end
    end
  end
  return found and act(chat, found)
end

function M.is_about(chat, buffer)
  return chat.source == buffer and vim.api.nvim_buf_is_valid(buffer) and vim.api.nvim_buf_get_name(buffer) == chat.name
end

local function say(chat, text, on_sent)
  if vim.api.nvim_buf_is_valid(chat.source) and not M.is_about(chat, chat.source) then
    return messages.warn("Pacenote: that buffer has another name now. Start a new chat.")
  end
  local found = vim.api.nvim_buf_is_valid(chat.source) and vim.diagnostic.get(chat.source) or {}
  local diagnostics = vim.tbl_map(function(diagnostic)
    local start = { line = diagnostic.lnum, character = 0 }
    return { range = { start = start, ["end"] = start }, message = diagnostic.message }
  end, found)
  request(chat, "pacenote/chatSay", { text = text, diagnostics = diagnostics }, on_sent)
end

-- The text stays in the input until the server has taken it.
function M.send(chat)
  local text = M.typed(chat)
  if chat.draft then
    act(chat, chat.draft.actions[1])
  elseif vim.trim(text) ~= "" then
    say(chat, text, function()
      M.set_typed(chat, M.typed(chat) == text and "" or M.typed(chat))
    end)
  end
  vim.cmd.stopinsert()
  view.focus("transcript")
  vim.cmd("normal! G")
end

local function complete(chat)
  local word = vim.api.nvim_get_current_line():sub(1, vim.fn.col(".") - 1):match("%S*$")
  local choices = vim.tbl_map(function(name)
    return "@" .. name
  end, word:sub(1, 1) == "@" and vim.fn.getcompletion(word:match("@([^`]*)"), "file") or {})
  for _, command in ipairs(chat.commands) do
    if vim.startswith("/" .. command.name, word) then
      table.insert(choices, { word = "/" .. command.name, menu = command.description })
    end
  end
  vim.fn.complete(vim.fn.col(".") - #word, choices)
end

function M.start_typing()
  view.focus("input")
  vim.cmd.startinsert({ bang = true })
end

function M.map_keys(chat)
  local function map(buffer, modes, key, callback)
    vim.keymap.set(modes, key, callback, { buffer = buffer, nowait = true })
  end
  for _, key in pairs(view.KEYS) do
    map(chat.transcript, "n", key, function()
      press(chat, key)
    end)
  end
  map(chat.transcript, "n", "d", function()
    local entry = vim.iter(chat.entries):rfind(function(entry)
      return entry.comparison
    end)
    return entry and view.compare(entry.comparison)
  end)
  map(chat.transcript, "n", "i", M.start_typing)
  for buffer, other in pairs({ [chat.transcript] = "input", [chat.input] = "transcript" }) do
    map(buffer, "n", "q", view.hide)
    map(buffer, "n", "<Tab>", function()
      view.focus(other)
    end)
    map(buffer, { "n", "i" }, "<C-c>", function()
      request(chat, "pacenote/chatStop", {}, ignore)
    end)
  end
  map(chat.input, { "n", "i" }, "<CR>", function()
    if chat.draft and vim.fn.mode() == "i" then
      return vim.api.nvim_feedkeys(vim.keycode("<CR>"), "in", false)
    end
    M.send(chat)
  end)
  map(chat.input, "i", "<Tab>", function()
    if vim.fn.pumvisible() == 1 then
      return vim.api.nvim_feedkeys(vim.keycode("<C-n>"), "in", false)
    end
    complete(chat)
  end)
end

-- A brief borrows the input, and gives back what was there.
function M.follow_draft(chat)
  local earlier = chat.draft
  chat.draft = vim.iter(chat.entries):rfind(function(entry)
    return entry.draft
  end)
  if chat.draft and not (earlier and earlier.index == chat.draft.index) then
    chat.set_aside = chat.set_aside or M.typed(chat)
    M.set_typed(chat, chat.draft.draft)
    if vim.api.nvim_get_current_buf() == chat.transcript then
      view.focus("input")
    end
  elseif earlier and not chat.draft then
    M.set_typed(chat, chat.set_aside)
    chat.set_aside = nil
  end
end

return M
