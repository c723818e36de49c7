-- Runs keys and functions in order, ahead of whatever else has been typed.
local M = {}

local steps, count = {}, 0

function M.run(number)
  local step = steps[number]
  steps[number] = nil
  step()
end

---@param step function
---@return string keys that call it, once
function M.call(step)
  count = count + 1
  steps[count] = step
  return ("<Cmd>lua require('pacenote.typeahead').run(%d)<CR>"):format(count)
end

---@param keys string as in a mapping; only <Plug> is remapped
function M.feed(keys)
  vim.api.nvim_feedkeys(vim.keycode(keys), "in", false)
end

return M
