-- Borrows keys while there is something for them to act on, and gives them back as they were.
local M = {}

local MODES = { apply_next_edit = { "n", "i" }, dismiss_next_edit = { "n" }, chat = { "n", "x" } }
local chosen, actions = {}, {}
local wanted = {} ---@type table<string, string[]?> the actions that each part of the plugin has a use for now
local loan ---@type { buffer: integer, previous: { mode: string, key: string, mapping: table }[] }?

local function give_back()
  local ended = loan
  loan = nil
  if ended and vim.api.nvim_buf_is_valid(ended.buffer) then
    vim.api.nvim_buf_call(ended.buffer, function()
      for index = #ended.previous, 1, -1 do
        local borrowed = ended.previous[index]
        pcall(vim.keymap.del, borrowed.mode, borrowed.key, { buffer = ended.buffer })
        if borrowed.mapping.buffer == 1 then
          vim.fn.mapset(borrowed.mapping)
        end
      end
    end)
  end
end

local function is_menu_open()
  local cmp, blink = package.loaded["cmp"], package.loaded["blink.cmp"]
  return vim.fn.pumvisible() == 1 or (cmp and cmp.visible()) or (blink and blink.is_menu_visible())
end

local function borrow(name, mode)
  local key = chosen[name]
  table.insert(loan.previous, { mode = mode, key = key, mapping = vim.fn.maparg(key, mode, false, true) })
  vim.keymap.set(mode, key, function()
    if (name == "accept" and is_menu_open()) or not actions[name]() then
      give_back()
      vim.api.nvim_feedkeys(vim.keycode(key), "im", false)
    end
  end, { buffer = true, desc = "Pacenote: " .. name })
end

---@param part string
---@param names? string[] an action that returns false leaves its key to do its usual job
function M.want(part, names)
  if wanted[part] == names and (names == nil or loan) then
    return
  end
  wanted[part] = names
  give_back()
  loan = { buffer = vim.api.nvim_get_current_buf(), previous = {} }
  for _, name in ipairs(vim.iter(vim.tbl_values(wanted)):flatten():totable()) do
    for _, mode in ipairs(chosen[name] and (MODES[name] or { "i" }) or {}) do
      borrow(name, mode)
    end
  end
end

---@return string|false
function M.key_for(name)
  return chosen[name]
end

function M.setup(keys, names, functions)
  chosen, actions = keys, functions
  for _, name in ipairs(names) do
    local plug = ("<Plug>(pacenote-%s)"):format((name:gsub("_", "-")))
    vim.keymap.set(MODES[name] or "i", plug, actions[name], { desc = "Pacenote: " .. name })
  end
  for _, name in ipairs({ "suggest", "chat" }) do
    for _, mode in ipairs(keys[name] and (MODES[name] or { "i" }) or {}) do
      if vim.fn.maparg(keys[name], mode) == "" then
        vim.keymap.set(mode, keys[name], actions[name], { desc = "Pacenote: " .. name })
      end
    end
  end
end

return M
