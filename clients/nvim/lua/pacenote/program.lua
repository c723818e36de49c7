-- Finds programs, and the server that the plugin installs for itself.
local M = {}

M.CHECKOUT = vim.fs.normalize(vim.fn.fnamemodify(debug.getinfo(1, "S").source:sub(2), ":p:h:h:h:h:h"))

local function is_windows()
  return vim.fn.has("win32") == 1
end

local function executable(path)
  local found = vim.fn.exepath(path) -- which adds .exe
  return found ~= "" and found or nil
end

-- On Windows exepath() looks in the current folder first, where a cloned repository could have put a program.
---@return string? path
function M.find(name)
  if name:find("[/\\]") then
    return executable(name)
  end
  for folder in vim.gsplit(vim.env.PATH or "", is_windows() and ";" or ":", { plain = true }) do
    folder = folder:gsub('^"(.*)"$', "%1")
    local found = vim.fn.isabsolutepath(folder) == 1 and executable(vim.fs.joinpath(folder, name))
    if found then
      return found
    end
  end
end

function M.storage()
  return vim.fs.joinpath(vim.fn.stdpath("data"), "pacenote")
end

-- The checkout is used in place, so only a move or a change of dependencies needs a new installation.
function M.folder()
  local ok, project = pcall(vim.fn.readfile, vim.fs.joinpath(M.CHECKOUT, "pyproject.toml"))
  local hash = vim.fn.sha256(M.CHECKOUT .. "\n" .. (ok and table.concat(project, "\n") or ""))
  return vim.fs.joinpath(M.storage(), hash:sub(1, 12))
end

local function is_whole(folder)
  return vim.uv.fs_stat(vim.fs.joinpath(folder, "installed")) ~= nil
end

function M.was_ever_installed()
  return vim.iter(vim.fs.dir(M.storage())):any(function(name)
    return is_whole(vim.fs.joinpath(M.storage(), name))
  end)
end

local function installed()
  local folder = M.folder()
  local programs = vim.fs.joinpath(folder, is_windows() and "Scripts" or "bin")
  -- Its python is a link, which breaks when the system's is upgraded.
  return is_whole(folder) and executable(programs .. "/python") and executable(programs .. "/pacenote") or nil
end

---@param cmd string[] from setup()
---@return string[]? cmd with the program's full path, if there is one
---@return "cmd"|"PATH"|"plugin" source
function M.server(cmd)
  local path, source = M.find(cmd[1]), cmd[1] == "pacenote" and "PATH" or "cmd"
  if not path and source == "PATH" then
    path, source = installed(), "plugin"
  end
  return path and { path, unpack(cmd, 2) }, source
end

return M
