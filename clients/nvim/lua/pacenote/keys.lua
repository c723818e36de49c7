-- Borrows keys while ghost text shows, and gives them back as they were.
local M = {}

local borrowed ---@type { buffer: integer, previous: table<string, table> }?

function M.release()
  local loan = borrowed
  borrowed = nil
  if loan and vim.api.nvim_buf_is_valid(loan.buffer) then
    vim.api.nvim_buf_call(loan.buffer, function()
      for key, mapping in pairs(loan.previous) do
        pcall(vim.keymap.del, "i", key, { buffer = loan.buffer })
        if mapping.buffer == 1 then
          vim.fn.mapset(mapping)
        end
      end
    end)
  end
end

---@param actions table<string, fun(): boolean> one that returns false leaves its key to do its usual job
function M.borrow(actions)
  if borrowed then
    return
  end
  borrowed = { buffer = vim.api.nvim_get_current_buf(), previous = {} }
  for key, action in pairs(actions) do
    borrowed.previous[key] = vim.fn.maparg(key, "i", false, true)
    vim.keymap.set("i", key, function()
      if vim.fn.pumvisible() == 1 or not action() then
        M.release()
        vim.api.nvim_feedkeys(vim.keycode(key), "im", false)
      end
    end, { buffer = true, desc = "Pacenote" })
  end
end

return M
