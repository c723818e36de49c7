-- A macro holds what a key did to a suggestion, not the key: on replay there is no suggestion to act on.
local typeahead = require("pacenote.typeahead")

local M = {}

local MARK = vim.keycode('<Cmd>"pacenote<CR>') -- does nothing
local namespace = vim.api.nvim_create_namespace("pacenote.macros")
local last_typed = ""
local swaps = {} ---@type { key: string, keys: string }[] one for each mark

-- A recording cannot be changed until it ends, so the place is marked.
---@param keys string to be replayed in place of the key that was just typed
function M.record(keys)
  if vim.fn.reg_recording() ~= "" then
    table.insert(swaps, { key = last_typed, keys = keys })
    vim.api.nvim_feedkeys(MARK, "int", false)
  end
end

---@return string keys that insert the text whatever the mappings and the options for indenting and wrapping
function M.pasting(text)
  local escaped = text:gsub('[%c"\\\128-\255]', function(byte)
    return ("\\%03d"):format(byte:byte())
  end)
  return ('%slua vim.api.nvim_paste("%s", false, -1)\r'):format(vim.keycode("<Cmd>"), escaped)
end

local function rewrite(register)
  local parts = vim.split(vim.fn.getreg(register), MARK, { plain = true })
  for index = 1, math.min(#swaps, #parts - 1) do
    local part, swap = parts[index], swaps[index]
    parts[index] = (vim.endswith(part, swap.key) and part:sub(1, #part - #swap.key) or part) .. swap.keys
  end
  vim.fn.setreg(register, table.concat(parts), "v")
end

function M.setup(on)
  on("RecordingEnter", function()
    swaps = {}
    vim.on_key(function(_, typed)
      typed = typed:gsub('^"pacenote\r', "") -- the end of a mark comes with the next key
      last_typed = typed ~= "" and typed or last_typed
    end, namespace)
  end)
  on("RecordingLeave", function()
    vim.on_key(nil, namespace)
    local register = vim.fn.reg_recording():lower()
    if swaps[1] then
      typeahead.feed(typeahead.call(function() -- the register is written after this event
        rewrite(register)
      end))
    end
  end)
end

return M
