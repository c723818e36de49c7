-- A few lines in the corner. Unlike a prompt they take no keys, and unlike a message they outlast "-- INSERT --".
local M = {}

local WIDTH = 60
local window ---@type integer?
local timer = assert(vim.uv.new_timer())

function M.hide()
  timer:stop()
  if window then
    pcall(vim.api.nvim_win_close, window, true)
  end
  window = nil
end

---@param seconds? number until it goes by itself
function M.show(text, seconds)
  M.hide()
  local buffer = vim.api.nvim_create_buf(false, true)
  vim.api.nvim_buf_set_lines(buffer, 0, -1, true, vim.split(text, "\n", { plain = true }))
  vim.bo[buffer].bufhidden = "wipe"
  local ok, opened = pcall(vim.api.nvim_open_win, buffer, false, { -- which the command-line window may forbid
    relative = "editor",
    anchor = "SE",
    row = vim.o.lines - vim.o.cmdheight - 1,
    col = vim.o.columns,
    width = math.max(1, math.min(WIDTH, vim.o.columns - 2)),
    height = 1,
    style = "minimal",
    border = "rounded",
    title = " Pacenote ",
    focusable = false,
    noautocmd = true,
  })
  if not ok then
    return
  end
  window = opened
  vim.wo[window].wrap, vim.wo[window].linebreak = true, true
  vim.api.nvim_win_set_height(window, vim.api.nvim_win_text_height(window, {}).all)
  if seconds then
    timer:start(1000 * seconds, 0, vim.schedule_wrap(M.hide))
  end
end

return M
