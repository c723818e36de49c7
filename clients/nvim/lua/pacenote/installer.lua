-- Runs clients/install.py in the background, with whatever Python there is.
local program = require("pacenote.program")

local M = {}

local PYTHONS = { "python3", "python", "py -3", "python3.14", "python3.13", "python3.12", "python3.11" }
local UV = { "run", "--no-project", "--python", ">=3.11" }
local NO_PYTHON = "There is no Python 3.11 or later on PATH. Install Python or uv, then try again."
local UV_FAILED = "There is no Python 3.11 or later, and uv could not get one. Check the network, then try again."
local output = {} ---@type string[]
local is_running = false

function M.is_running()
  return is_running
end

---@return string all that the last attempt printed
function M.log()
  return (table.concat(output):gsub("\r", ""))
end

local function last_line(text)
  return vim.trim(vim.trim(text):match("[^\n]*$"))
end

-- Away from the project, whose own files could choose the Python or the package index.
local function run(cmd, on_stdout, on_exit)
  table.insert(output, "$ " .. table.concat(cmd, " ") .. "\n")
  local function read(_, text)
    table.insert(output, text or "")
    on_stdout(text or "")
  end
  local finish = vim.schedule_wrap(function(result)
    table.insert(output, result.stderr)
    on_exit(result.code == 0 and result.signal == 0, result.stderr)
  end)
  local options = { cwd = program.storage(), env = { PYTHONUTF8 = "1" }, stdout = read }
  local ok, failure = pcall(vim.system, cmd, options, finish)
  if not ok then
    finish({ code = 1, stderr = failure .. "\n" })
  end
end

---@param on_found fun(python?: string[])
local function find_python(index, on_found)
  if not PYTHONS[index] then
    return on_found(nil)
  end
  local python, version = vim.split(PYTHONS[index], " "), ""
  python[1] = program.find(python[1]) or false
  if not python[1] then
    return find_python(index + 1, on_found)
  end
  run(vim.list_extend(vim.list_slice(python), { "--version" }), function(text)
    version = version .. text
  end, function()
    if tonumber(version:match("Python 3%.(%d+)") or 0) >= 11 then
      on_found(python)
    else
      find_python(index + 1, on_found)
    end
  end)
end

---@param on_progress fun(line: string)
---@param on_end fun(failure?: string) with its cause and remedy
function M.start(on_progress, on_end)
  local function finish(failure)
    is_running = false
    on_end(failure)
  end
  output, is_running = {}, true
  local ok, failure = pcall(vim.fn.mkdir, program.storage(), "p")
  if not ok then
    return finish(("%s. Make room or make it writable, then try again."):format(failure:gsub("^.-E739: ", "")))
  end
  find_python(1, function(python)
    local uv = program.find("uv")
    if not (python or uv) then
      return finish(NO_PYTHON)
    end
    local script, has_begun = vim.fs.joinpath(program.CHECKOUT, "clients", "install.py"), false
    local cmd = vim.list_extend(python or { uv, unpack(UV) }, { script, program.CHECKOUT, program.folder() })
    local show = vim.schedule_wrap(on_progress)
    run(cmd, function(text)
      if last_line(text) ~= "" then
        has_begun = true
        show(last_line(text))
      end
    end, function(succeeded, errors)
      if succeeded then
        finish(nil)
      elseif not (python or has_begun) and errors:find("^error:") then
        finish(UV_FAILED)
      else
        finish(last_line(errors) ~= "" and last_line(errors) or "The installer was stopped. Try again.")
      end
    end)
  end)
end

return M
