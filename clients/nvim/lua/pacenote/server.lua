-- One language server for every buffer, and what the user has told it, which outlasts a restart.
local buffers = require("pacenote.buffers")
local installer = require("pacenote.installer")
local lookups = require("pacenote.lookups")
local messages = require("pacenote.messages")
local notice = require("pacenote.notice")
local program = require("pacenote.program")

local M = {}

local NAME = "pacenote"
local MOST_STARTS = 5 -- a server that keeps dying is left dead
local HEALTHY_SECONDS = 60 -- one that lived this long was not dying
local NOTICE_SECONDS = 20
local CAPABILITIES = {
  experimental = {
    pacenote = { streaming = true, chat = true, lookUp = true, diagnostics = true, editsInOtherFiles = true },
  },
  workspace = {
    workspaceEdit = { documentChanges = true }, -- edits then carry a version, and a stale one is refused
    -- On macOS and Windows Neovim would watch all of the current folder, which may be the home folder.
    didChangeWatchedFiles = { dynamicRegistration = false },
  },
}

local function status_of(state, message)
  return { state = state, label = state, message = message, model = "", indexing = false }
end

local status = status_of("off", "No file is open yet.")
local told = { completion = {}, model = nil, paused_until = 0 }
local options, events
local starts, started_at = 0, 0
local cmd ---@type string[]? as last found
local has_offered = false
local attach_soon
local waiting = {} ---@type function[] for the server to start

---@return { state: string, label: string, message: string, model: string, indexing: boolean }
function M.status()
  return status
end

---@return string[]? cmd nil if there is no such program
---@return string? source nil before setup()
function M.command()
  if options then
    return program.server(options.cmd)
  end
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

local function recover()
  if os.time() - started_at >= HEALTHY_SECONDS then
    starts = 0
  end
  if starts >= MOST_STARTS then
    return set_status(status_of("error", "The server keeps stopping; the LSP log has the cause. Run :Pacenote restart."))
  end
  set_status(status_of("loading", "The server stopped, and starts again by itself."))
  attach_soon()
end

local function exited(code, signal)
  events.on_exit()
  if is_starting() then
    return
  end
  if (code ~= 0 or signal ~= 0) and not M.client() then
    recover()
  end
  end_waiting()
end

-- Neovim is not told of a crash: its long message about one raises a "Press ENTER" prompt, which swallows typing.
local function spawn(dispatchers)
  local function on_exit(code, signal)
    dispatchers.on_exit(0, 0)
    vim.schedule_wrap(exited)(code, signal)
  end
  return vim.lsp.rpc.start(cmd, vim.tbl_extend("force", dispatchers, { on_exit = on_exit }))
end

local function configuration()
  return {
    name = NAME,
    cmd = spawn,
    root_dir = vim.fn.getcwd(),
    init_options = { settings = options.settings },
    capabilities = CAPABILITIES,
    flags = { debounce_text_changes = 0 },
    commands = { ["pacenote.codeAction"] = events.on_code_action },
    on_init = { tell_again, vim.schedule_wrap(end_waiting) },
    on_attach = vim.schedule_wrap(function(client)
      focus(client)
      events.on_attach()
    end),
    handlers = vim.tbl_extend("error", buffers.handlers, lookups.handlers, {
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

local function show_progress(line)
  set_status(status_of("installing", line))
  notice.show("Installing the server. You can go on working.\n" .. vim.fn.strcharpart(line, 0, 60))
end

function M.install()
  local found, source = M.command()
  if source ~= "plugin" then
    local reason = source == "cmd" and "cmd in setup() names " .. options.cmd[1] or found[1] .. " is on PATH"
    return messages.warn(("Pacenote: nothing to install, since %s."):format(reason))
  elseif installer.is_running() then
    return
  end
  has_offered = true
  show_progress("Looking for Python")
  installer.start(show_progress, function(failure)
    if failure then
      set_status(status_of("error", failure .. " Run :Pacenote install."))
      notice.show(failure .. "\n:Pacenote install      tries again\n:Pacenote install log  shows the output", NOTICE_SECONDS)
    else
      set_status(status_of("off", "No file is open yet."))
      notice.show("The server is installed.", 3)
      M.restart()
    end
  end)
end

local function report_missing(source)
  if source == "cmd" then
    local message = ("There is no program %s. Correct cmd in setup(), or leave it out."):format(options.cmd[1])
    if status.message ~= message then
      set_status(status_of("error", message))
      messages.warn("Pacenote: " .. message)
    end
  elseif not has_offered and program.was_ever_installed() then
    M.install() -- the user has said yes before
  elseif not has_offered then
    has_offered = true
    set_status(status_of("error", "The server is not installed. Run :Pacenote install."))
    notice.show("Run :Pacenote install to get suggestions. It downloads the server's packages into Neovim's data folder.", NOTICE_SECONDS)
  end
end

local function may_start()
  local found, source = M.command()
  if not found then
    report_missing(source)
    return false
  end
  cmd, starts, started_at = found, starts + 1, os.time()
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
attach_soon = vim.schedule_wrap(function()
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
    local was_attached = M.client(event.buf)
    detach(event.buf)
    attach_soon()
    vim.schedule(function() -- a reload sets the file type again, also of a buffer that is not the current one
      if was_attached and vim.api.nvim_buf_is_loaded(event.buf) and not M.client(event.buf) then
        attach(event.buf)
      end
    end)
  end)
  M.restart()
end

return M
