-- :Pacenote
local chat = require("pacenote.chat")
local installer = require("pacenote.installer")
local messages = require("pacenote.messages")
local next_edit = require("pacenote.next_edit")
local server = require("pacenote.server")
local suggestion = require("pacenote.suggestion")

local M = {}

local SNOOZE_MINUTES = 15
local COMPLETION_MILLISECONDS = 3000

local function tell(status)
  local model = status.model ~= "" and (" (%s)"):format(status.model) or ""
  vim.notify(vim.trim(("Pacenote: %s%s. %s"):format(status.label, model, status.message)))
end

local function hide()
  suggestion.leave()
  next_edit.clear()
end

local function pause(minutes)
  hide()
  server.pause(minutes, tell)
end

local function configure(key, value)
  hide()
  server.configure(key, value)
  server.request("pacenote/status", {}, tell)
end

local function open_text(text)
  local buffer = vim.api.nvim_create_buf(false, true)
  vim.api.nvim_buf_set_lines(buffer, 0, -1, true, vim.split(text, "\n", { plain = true }))
  vim.bo[buffer].bufhidden, vim.bo[buffer].modifiable, vim.bo[buffer].filetype = "wipe", false, "pacenote"
  vim.keymap.set("n", "q", "<Cmd>close<CR>", { buffer = buffer, desc = "Close" })
  vim.cmd.stopinsert()
  vim.api.nvim_open_win(buffer, true, { split = "below" })
  vim.cmd([[syntax match Title /^--- \u.*/]])
end

local function pick_model(listed)
  local width = vim.iter(listed.models):fold(0, function(widest, model)
    return math.max(widest, vim.fn.strdisplaywidth(model.name))
  end)
  local function line(model)
    return vim.fn.printf("%s %-*S  %-9s  %s", model.current and "*" or " ", width, model.name, model.provider, model.detail)
  end
  vim.ui.select(listed.models, { prompt = "Model for suggestions", format_item = line }, function(model)
    if model then
      server.select_model(model.name, tell)
    end
  end)
end

local function model_names()
  local client = server.client()
  local reply = client and client:request_sync("pacenote/models", vim.empty_dict(), COMPLETION_MILLISECONDS)
  return vim.tbl_map(function(model)
    return model.name
  end, reply and reply.result and reply.result.models or {})
end

local function switch(run)
  return {
    choices = function()
      return { "on", "off" }
    end,
    run = function(word)
      if word ~= "on" and word ~= "off" then
        return messages.warn("Pacenote: end that command with on or off.")
      end
      run(word == "on")
    end,
  }
end

local function take_back(method)
  return function()
    server.request(method, { textDocument = { uri = vim.uri_from_bufnr(0) } }, function(result)
      vim.notify(result.text, next(result.refused) and vim.log.levels.WARN or nil)
    end)
  end
end

---@type table<string, { run: fun(argument: string, lines?: integer[]), choices?: fun(): string[] }>
local COMMANDS = {
  status = {
    run = function()
      tell(server.status())
    end,
  },
  why = {
    run = function()
      server.request("pacenote/explain", {}, function(explanation)
        open_text(explanation.text)
      end)
    end,
  },
  pause = {
    run = function()
      pause(math.huge)
    end,
  },
  snooze = {
    run = function(minutes)
      pause(minutes == "" and SNOOZE_MINUTES or tonumber(minutes) or minutes)
    end,
  },
  resume = {
    run = function()
      server.resume(tell)
    end,
  },
  automatic = switch(function(is_on)
    configure("automatic", is_on)
  end),
  comments = switch(function(is_on)
    configure("in_comments", is_on)
  end),
  language = switch(function(is_on)
    local language = vim.bo.filetype
    if language == "" then
      return messages.warn("Pacenote: this buffer has no file type.")
    end
    local others = vim.tbl_filter(function(name)
      return name ~= language
    end, server.configured("disabled_languages") or {})
    configure("disabled_languages", is_on and others or { language, unpack(others) })
  end),
  model = {
    choices = model_names,
    run = function(name)
      if name == "" then
        return server.request("pacenote/models", {}, pick_model)
      end
      server.select_model(name, tell)
    end,
  },
  chat = {
    run = function(message, lines)
      chat.open(message, lines)
    end,
  },
  chats = { run = chat.list },
  agent = {
    run = function(task, lines)
      chat.open("/agent " .. task, lines)
    end,
  },
  undo = { run = take_back("pacenote/undo") },
  redo = { run = take_back("pacenote/redo") },
  install = {
    choices = function()
      return { "log" }
    end,
    run = function(word)
      if word ~= "log" then
        return server.install()
      end
      open_text(installer.log() ~= "" and installer.log() or "The installer has not run since Neovim started.")
    end,
  },
  restart = { run = server.restart },
}

local function names()
  return vim.fn.sort(vim.tbl_keys(COMMANDS))
end

local function run(invocation)
  local name, argument = vim.trim(invocation.args):match("^(%S*)%s*(.*)")
  local command = COMMANDS[name == "" and "status" or name:lower()]
  if not command then
    return messages.warn(("Pacenote has no command %s. It has %s."):format(name, table.concat(names(), ", ")))
  end
  command.run(argument, invocation.range > 0 and { invocation.line1, invocation.line2 } or nil)
end

local function complete(lead, line)
  local name = line:match("Pace%w*%s+(%S+)%s")
  local choices = not name and names or COMMANDS[name] and COMMANDS[name].choices
  return vim.tbl_filter(function(choice)
    return vim.startswith(choice, lead)
  end, choices and choices() or {})
end

function M.setup()
  local options = { nargs = "*", range = true, complete = complete, desc = "Control Pacenote" }
  vim.api.nvim_create_user_command("Pacenote", run, options)
end

return M
