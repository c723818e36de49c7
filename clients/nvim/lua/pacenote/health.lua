-- :checkhealth pacenote
local server = require("pacenote.server")

local M = {}

local DOCTOR_SECONDS = 60
local LEVELS = { ok = "ok", warning = "warn", failed = "error", skipped = "info" }
local SOURCES = { cmd = "named by cmd in setup()", PATH = "found on PATH", plugin = "installed by the plugin" }

local function doctor(cmd)
  vim.health.start("pacenote doctor")
  local before_lsp = vim.fn.index(cmd, "lsp")
  local program = vim.list_slice(cmd, 1, before_lsp > 0 and before_lsp or 1)
  local run = vim.system(vim.list_extend(program, { "doctor", "--json" }), { text = true }):wait(1000 * DOCTOR_SECONDS)
  local is_json, report = pcall(vim.json.decode, run and run.stdout or "")
  if not is_json then
    return vim.health.warn("It gave no report within a minute.", "Run `pacenote doctor` in a terminal.")
  end
  for _, check in ipairs(report.checks) do
    vim.health[LEVELS[check.result] or "info"](check.name .. ": " .. check.message)
  end
end

function M.check()
  vim.health.start("Neovim plugin")
  local status, cmd, source = server.status(), server.command()
  if vim.fn.has("nvim-0.12") == 0 then
    return vim.health.error("Pacenote needs Neovim 0.12 or later.")
  elseif not source then
    return vim.health.error("setup() has not been called.", 'Add require("pacenote").setup() to init.lua.')
  elseif not cmd then
    local remedy = source == "cmd" and "Correct cmd in setup()." or "Run :Pacenote install."
    return vim.health.error(vim.trim("There is no server. " .. status.message), remedy)
  end
  vim.health.ok(("The server is %s, %s."):format(cmd[1], SOURCES[source]))
  vim.health[status.state == "error" and "error" or "ok"](vim.trim(("Status: %s. %s"):format(status.label, status.message)))
  doctor(cmd)
end

return M
