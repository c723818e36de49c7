-- A message wider than the window would raise a "Press ENTER" prompt, which swallows typing.
local M = {}

function M.flash(message)
  vim.api.nvim_echo({ { vim.fn.strcharpart(message, 0, vim.v.echospace) } }, false, {})
end

-- :messages has it whole.
function M.warn(message)
  local shortmess = vim.o.shortmess
  vim.opt.shortmess:append("T")
  vim.cmd.echohl("WarningMsg")
  vim.cmd.echomsg(vim.fn.string((message:gsub("%c", " "))))
  vim.cmd.echohl("None")
  vim.o.shortmess = shortmess
end

return M
