local M = {}

-- Makes an edit that one undo takes back, apart from what is typed before and after it.
function M.as_one_step(edit)
  if vim.fn.pumvisible() == 1 then
    vim.fn.complete(vim.fn.col("."), {}) -- an open menu would write its own text over the edit
  end
  vim.go.undolevels = vim.go.undolevels -- setting it closes the current step
  edit()
  vim.go.undolevels = vim.go.undolevels
end

return M
