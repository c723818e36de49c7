local M = {}

function M.close_step()
  vim.go.undolevels = vim.go.undolevels -- setting it does that
end

-- Makes an edit that one undo takes back, apart from what is typed before and after it.
function M.as_one_step(edit)
  if vim.fn.pumvisible() == 1 then
    vim.fn.complete(vim.fn.col("."), {}) -- an open menu would write its own text over the edit
  end
  M.close_step()
  edit()
  M.close_step()
end

return M
