-- Chats and the agent: opens and closes them, and keeps what the server has said of each.
local buffers = require("pacenote.buffers")
local chat_list = require("pacenote.chat_list")
local input = require("pacenote.chat_input")
local messages = require("pacenote.messages")
local server = require("pacenote.server")
local view = require("pacenote.chat_view")

local M = {}

local MOST_CHATS = 10 -- of one buffer; the server follows each through every keystroke

local chats = {} ---@type table[] the oldest first
local left_over = "" -- what was typed in a chat that ended with the server

-- The latest that passes the test.
local function find(test)
  return vim.iter(chats):rfind(test)
end

local function with_id(id)
  return find(function(chat)
    return chat.id == id
  end)
end

local function drawn_in(buffer)
  return find(function(chat)
    return buffer == chat.transcript or buffer == chat.input
  end)
end

local function close_on_server(id)
  if id and server.client() then
    server.client():notify("pacenote/chatClose", { chat = id })
  end
end

local function drop(chat)
  if not vim.list_contains(chats, chat) then
    return
  end
  chats = vim.tbl_filter(function(other)
    return other ~= chat
  end, chats)
  close_on_server(chat.id)
  if view.shows(chat) then
    view.hide()
  end
  pcall(vim.api.nvim_buf_delete, chat.transcript, { force = true })
  pcall(vim.api.nvim_buf_delete, chat.input, { force = true })
end

local function has_choices(chat)
  return vim.iter(chat.entries):any(function(entry)
    return entry.comparison or entry.draft
  end)
end

local function has_work_left(chat)
  return input.typed(chat) ~= "" or has_choices(chat)
end

-- Closes the buffer's empty chats, and its oldest if there are many, but for those with something to lose.
local function make_room(source)
  local own = vim.tbl_filter(function(chat)
    return chat.source == source
  end, chats)
  for index, chat in ipairs(own) do
    local is_spare = #chat.entries == 0 or #own - index + 1 >= MOST_CHATS
    if is_spare and chat.status == "" and not (chat.is_unseen or has_work_left(chat)) then
      drop(chat)
    end
  end
end

local function adopt(source)
  make_room(source)
  local name = vim.api.nvim_buf_is_valid(source) and vim.api.nvim_buf_get_name(source) or ""
  local chat = { source = source, name = name, entries = {}, ends = {}, commands = {}, queued = {} }
  chat.status, chat.welcome = "", "Waiting for the server. You can type."
  chat.transcript, chat.input = view.new_buffer("pacenote-chat"), view.new_buffer("pacenote-input")
  table.insert(chats, chat)
  input.map_keys(chat)
  for _, buffer in ipairs({ chat.transcript, chat.input }) do
    vim.api.nvim_create_autocmd("BufUnload", {
      buffer = buffer,
      callback = vim.schedule_wrap(function()
        drop(chat)
      end),
    })
  end
  vim.api.nvim_create_autocmd({ "TextChanged", "TextChangedI" }, {
    buffer = chat.input,
    callback = function()
      view.arrange(chat)
    end,
  })
  return chat
end

---@param about table the `range` of a new chat, or the `id` of a stored one
local function connect(chat, about)
  local function opened(answer)
    if not vim.list_contains(chats, chat) then
      return close_on_server(answer.chat)
    end
    local names = vim.tbl_map(function(command)
      return "/" .. command.name
    end, answer.commands)
    chat.id, chat.commands = answer.chat, answer.commands
    chat.welcome = ("Ask, or use %s or @file."):format(table.concat(names, ", "))
    view.draw(chat)
    return chat.on_open and chat.on_open()
  end
  chat.has_failed = false
  server.when_ready(chat.source, function()
    local document = server.client(chat.source) and { uri = vim.uri_from_bufnr(chat.source) }
    server.request("pacenote/chatOpen", vim.tbl_extend("error", about, { textDocument = document }), opened, function()
      chat.has_failed = true
    end)
  end)
end

function M.changed(change)
  local chat = with_id(change.chat)
  if not (chat and vim.api.nvim_buf_is_loaded(chat.transcript) and vim.api.nvim_buf_is_loaded(chat.input)) then
    return
  end
  local has_ended, is_asking = chat.status ~= "" and change.status == "", change.waiting and not chat.waiting
  if not view.shows(chat) and (has_ended or is_asking) then
    chat.is_unseen = true
    messages.warn(("Pacenote %s. :Pacenote chat shows it."):format(has_ended and "has finished" or "has a question"))
  end
  chat.queued = change.queued
  chat.status, chat.waiting, chat.first_line, chat.last_line = change.status, change.waiting, change.firstLine, change.lastLine
  for _, entry in ipairs(change.entries) do
    chat.entries[entry.index + 1] = entry
  end
  input.follow_draft(chat)
  view.draw(chat, is_asking)
  if has_ended then
    buffers.reload()
  end
end

local function visual_lines()
  if vim.fn.mode():match("[vV\22]") then
    local ends = { vim.fn.line("v"), vim.fn.line(".") }
    vim.cmd("normal! " .. vim.keycode("<Esc>"))
    table.sort(ends)
    return ends
  end
end

local function to_return_to()
  local buffer, row = vim.api.nvim_get_current_buf(), vim.fn.line(".") - 1
  return find(function(chat)
    return chat.waiting or chat.is_unseen
  end) or find(function(chat)
    local is_here = row >= chat.first_line and row <= chat.last_line
    return buffer == chat.transcript or buffer == chat.input or (input.is_about(chat, buffer) and is_here)
  end) or find(function(chat)
    return chat.status ~= "" or (input.is_about(chat, buffer) and has_work_left(chat))
  end)
end

local function about_lines(lines)
  local buffer = vim.api.nvim_get_current_buf()
  return find(function(chat)
    return input.is_about(chat, buffer) and chat.first_line == lines[1] - 1 and chat.last_line == lines[2] - 1
  end)
end

local function return_to(chat)
  view.show(chat)
  if chat.waiting or has_choices(chat) then
    return view.focus("transcript")
  end
  input.start_typing()
end

---With no message, it returns to the chat that there is: in Visual mode, to one about those very lines.
---@param message? string
---@param lines? integer[] the first and the last, from 1; by default the function at the cursor
function M.open(message, lines)
  message, lines = message or "", lines or visual_lines()
  local known = message == "" and (lines and about_lines(lines) or not lines and to_return_to())
  if known then
    return return_to(known)
  end
  local source = vim.api.nvim_get_current_buf()
  local inside = drawn_in(source)
  if inside then
    source, lines = inside.source, { inside.first_line + 1, inside.last_line + 1 }
  end
  local row = vim.fn.line(".") - 1
  local first, after = lines and lines[1] - 1 or row, lines and lines[2] or row
  local range = { start = { line = first, character = 0 }, ["end"] = { line = after, character = 0 } }
  local chat = adopt(source)
  chat.first_line, chat.last_line = first, math.max(after - 1, first)
  chat.connect = function()
    connect(chat, { range = range })
  end
  view.show(chat)
  input.set_typed(chat, message ~= "" and message or left_over)
  left_over = message ~= "" and left_over or ""
  chat.connect()
  if message ~= "" then
    return input.send(chat)
  end
  input.start_typing() -- now, or the next keys would be commands in the file
end

-- Goes to the chat's lines, so that an accepted hunk lands in sight.
local function visit(stored)
  local buffer = vim.iter(vim.api.nvim_list_bufs()):find(function(each)
    return vim.api.nvim_buf_is_loaded(each) and vim.bo[each].buftype == "" and vim.uri_from_bufnr(each) == stored.uri
  end)
  if not (buffer or vim.startswith(stored.uri, "file:") and vim.fn.filereadable(vim.uri_to_fname(stored.uri)) == 1) then
    return view.NO_BUFFER
  end
  buffer = buffer or vim.uri_to_bufnr(stored.uri)
  vim.bo[buffer].buflisted = true
  if pcall(vim.api.nvim_set_current_buf, buffer) then
    vim.fn.cursor(stored.firstLine + 1, 1)
  end
  return buffer
end

local function reopen(stored)
  view.hide()
  local source, chat = visit(stored), with_id(stored.id)
  if not chat then
    chat = adopt(source)
    chat.first_line, chat.last_line = stored.firstLine, stored.lastLine
    chat.connect = function()
      connect(chat, { id = stored.id })
    end
    chat.connect()
  end
  view.show(chat)
  view.focus("transcript")
end

---Offers the project's stored chats, to reopen or delete one.
function M.list()
  local buffer = vim.api.nvim_get_current_buf()
  local inside = drawn_in(buffer)
  chat_list.choose(inside and inside.source or buffer, reopen, function(id)
    drop(with_id(id))
  end)
end

-- Through `open`, since Neovim gives a server only its own diagnostics.
function M.code_action(command)
  local argument = command.arguments[1]
  local from, to = argument.range.start, argument.range["end"]
  local last = to.line > from.line and to.character == 0 and to.line or to.line + 1
  M.open(argument.text, not vim.deep_equal(from, to) and { from.line + 1, last } or nil)
end

-- They end with the server, but for those that it had yet to open.
function M.forget()
  for _, chat in ipairs(vim.tbl_filter(function(each)
    return each.id
  end, chats)) do
    if vim.api.nvim_buf_is_loaded(chat.input) and input.typed(chat) ~= "" then
      left_over = vim.trim(left_over .. "\n" .. input.typed(chat))
      messages.warn("Pacenote: the chat ended with the server. What you had typed will be in the next one.")
    end
    drop(chat)
  end
end

function M.setup(on)
  on("VimResized", function()
    vim.tbl_map(view.arrange, chats)
  end)
end

return M
