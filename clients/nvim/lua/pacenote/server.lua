-- One language server for every buffer, and what the user has told it, which outlasts a restart.
local buffers = require("pacenote.buffers")
local messages = require("pacenote.messages")

local M = {}

local NAME = "pacenote"
local MOST_STARTS = 5 -- a server that keeps dying is left dead
local REPOSITORY = vim.fn.fnamemodify(debug.getinfo(1, "S").source:sub(2), ":p:h:h:h:h:h")

local function status_of(state, message)
  return { state = state, label = state, message = message, model = "", indexing = false }
end

local status = status_of("off", "No file is open yet.")
local told = { completion = {}, model = nil, paused_until = 0 }
local options, events
local starts = 0
local waiting = {} ---@type function[] for the server to start

---@return { state: string, label: string, message: string, model: string, indexing: boolean }
function M.status()
  return status
end

---@return string[]?
function M.command()
  return options and options.cmd
end

---@return vim.lsp.Client?
function M.client(buffer)
  return vim.iter(vim.lsp.get_clients({ name = NAME, bufnr = buffer })):find(function(client)
    return not client:is_stopped()
  end)
end

local function is_ours(client)
  return client.name == NAME and not client:is_stopped()
end

local function is_starting()
  return not M.client() and vim.iter(vim.lsp.get_clients({ _uninitialized = true })):any(is_ours)
end

local function set_status(new)
  if new.state == "downloading" then
    messages.flash("Pacenote: " .. new.message)
  elseif status.state == "downloading" then
    messages.flash("")
  end
  status = new
  vim.api.nvim_exec_autocmds("User", { pattern = "PacenoteStatus", modeline = false })
  vim.cmd.redrawstatus()
end

---@param on_failure? function called after the user has been told
function M.request(method, params, on_result, on_failure)
  local function fail(message)
    messages.warn(message)
    return on_failure and on_failure()
  end
  local client = M.client()
  if not client then
    return fail("Pacenote is not running. " .. status.message)
  end
  client:request(method, next(params) and params or vim.empty_dict(), function(failure, result)
    if failure then
      fail("Pacenote: " .. failure.message)
    else
      on_result(result)
    end
  end)
end

local function send_settings(client)
  client:notify("workspace/didChangeConfiguration", { settings = { pacenote = { completion = told.completion } } })
end

function M.configured(key)
  return told.completion[key]
end

function M.configure(key, value)
  told.completion[key] = value
  if M.client() then
    send_settings(M.client())
  end
end

function M.select_model(name, on_status)
  told.model = name
  M.request("pacenote/selectModel", { name = name }, on_status)
end

local function pause_params(minutes)
  return minutes == math.huge and vim.empty_dict() or { minutes = minutes }
end

function M.pause(minutes, on_status)
  if minutes == math.huge then -- it holds even if the server has yet to start
    told.paused_until = minutes
  end
  M.request("pacenote/pause", pause_params(minutes), function(new)
    told.paused_until = os.time() + 60 * minutes
    on_status(new)
  end)
end

function M.resume(on_status)
  told.paused_until = 0
  M.request("pacenote/resume", {}, on_status)
end

local function tell_again(client)
  send_settings(client)
  if told.paused_until > os.time() then
    client:request("pacenote/pause", pause_params((told.paused_until - os.time()) / 60), function() end)
  end
  client:request("pacenote/selectModel", { name = told.model or "" }, function(_, new)
    set_status(new or status)
  end)
end

local function end_waiting()
  local callbacks = waiting
  waiting = {}
  for _, callback in ipairs(callbacks) do
    callback()
  end
end

local function focus(client)
  client:notify("textDocument/didFocus", { textDocument = vim.lsp.util.make_text_document_params(0) })
end

local function configuration()
  return {
    name = NAME,
    cmd = options.cmd,
    root_dir = vim.fn.getcwd(),
    init_options = { settings = options.settings },
    capabilities = { experimental = { pacenote = { streaming = true, chat = true } } },
    flags = { debounce_text_changes = 0 },
    commands = { ["pacenote.codeAction"] = events.on_code_action },
    on_init = { tell_again, vim.schedule_wrap(end_waiting) },
    on_attach = vim.schedule_wrap(function(client)
      focus(client)
      events.on_attach()
    end),
    on_exit = vim.schedule_wrap(function(code, signal)
      events.on_exit()
      if (code ~= 0 or signal ~= 0) and #vim.lsp.get_clients({ name = NAME, _uninitialized = true }) == 0 then
        set_status(status_of("error", "The language server stopped; the LSP log has the cause. Run :Pacenote restart."))
      end
      if not is_starting() then
        end_waiting()
      end
    end),
    handlers = vim.tbl_extend("error", buffers.handlers, {
      ["pacenote/chatChanged"] = function(_, change)
        events.on_chat(change)
      end,
      ["pacenote/suggestionChanged"] = function(_, change)
        events.on_change(change)
      end,
      ["pacenote/status"] = function(_, new)
        set_status(new)
      end,
      ["window/showMessage"] = function(_, shown)
        messages.warn(shown.message)
      end,
    }),
  }
end

local function detach(buffer)
  local client = M.client(buffer)
  if client then
    vim.lsp.buf_detach_client(buffer, client.id)
  end
end

-- Neovim gives every unnamed buffer the same URI, so only one at a time can be attached.
local function detach_other_unnamed(buffer)
  for _, other in ipairs(vim.api.nvim_list_bufs()) do
    if other ~= buffer and vim.api.nvim_buf_get_name(other) == "" then
      detach(other)
    end
  end
end

local function may_start()
  if vim.fn.executable(options.cmd[1]) == 0 then
    local remedy = ("Run `pipx install %s`, or set cmd in setup()."):format(vim.fn.shellescape(REPOSITORY))
    local message = ("%s is not on PATH. %s"):format(options.cmd[1], remedy)
    if status.message ~= message then
      set_status(status_of("error", message))
      messages.warn("Pacenote: " .. message)
    end
    return false
  end
  starts = starts + 1
  if starts <= MOST_STARTS then
    set_status(status_of("loading", "Starting the server."))
  end
  return starts <= MOST_STARTS
end

local function attach(buffer)
  if vim.bo[buffer].buftype ~= "" or not vim.bo[buffer].modifiable then
    return
  elseif not (M.client() or is_starting() or may_start()) then
    return
  end
  if vim.api.nvim_buf_get_name(buffer) == "" then
    detach_other_unnamed(buffer)
  end
  vim.lsp.start(configuration(), { bufnr = buffer, reuse_client = is_ours })
end

-- Scheduled, so that the buffer has its file type and its kind by then.
local attach_soon = vim.schedule_wrap(function()
  local buffer = vim.api.nvim_get_current_buf()
  if M.client(buffer) then
    focus(M.client(buffer))
  else
    attach(buffer)
  end
end)

---Calls back once the server knows that buffer, or cannot.
function M.when_ready(buffer, callback)
  if vim.api.nvim_buf_is_loaded(buffer) and not M.client(buffer) then
    attach(buffer)
  end
  if is_starting() then
    table.insert(waiting, callback)
  else
    callback()
  end
end

function M.restart()
  for _, client in ipairs(vim.lsp.get_clients({ name = NAME, _uninitialized = true })) do
    client:stop()
  end
  starts = 0
  attach_soon()
end

function M.setup(on, chosen, handlers)
  options, events = chosen, handlers
  on({ "BufEnter", "BufFilePost" }, attach_soon)
  on("InsertEnter", function()
    if not M.client(0) then
      attach_soon()
    end
  end)
  -- A new name or file type changes the language, and may make the file an excluded one.
  on({ "BufFilePre", "FileType" }, function(event)
    detach(event.buf)
    attach_soon()
  end)
  M.restart()
end

return M
