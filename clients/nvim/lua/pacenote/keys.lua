-- Borrows keys while there is something for them to act on, and gives them back as they were.
local menus = require("pacenote.menus")
local typeahead = require("pacenote.typeahead")

local M = {}

local MODES = {
  take_next_edit = { "n", "i" },
  apply_next_edit = { "n", "i" },
  apply_all_next_edits = { "n", "i" },
  dismiss_next_edit = { "n" },
  chat = { "n", "x" },
}
local chosen, actions = {}, {}
local wanted = {} ---@type table<string, string[]?> the actions that each part of the plugin has a use for now
local loan ---@type { buffer: integer, previous: { mode: string, key: string, mapping: table, ours: function }[] }?
local namespace = vim.api.nvim_create_namespace("pacenote.keys")

local function give_back()
  local ended = loan
  loan = nil
  if ended and vim.api.nvim_buf_is_valid(ended.buffer) then
    vim.api.nvim_buf_call(ended.buffer, function()
      for index = #ended.previous, 1, -1 do
        local borrowed = ended.previous[index]
        -- A plugin that was loaded meanwhile may have mapped the key, and keeps it.
        if vim.fn.maparg(borrowed.key, borrowed.mode, false, true).callback == borrowed.ours then
          vim.keymap.del(borrowed.mode, borrowed.key, { buffer = ended.buffer })
          if borrowed.mapping.buffer == 1 then
            vim.fn.mapset(borrowed.mapping)
          end
        end
      end
    end)
  end
end

---@return string keys that do what the key did before it was borrowed
local function usual_job(borrowed)
  if vim.tbl_isempty(borrowed.mapping) then
    return borrowed.key
  end
  local plug = "<Plug>(pacenote-usual-job)"
  local copy = vim.tbl_extend("force", borrowed.mapping, { lhs = plug, lhsraw = vim.keycode(plug), buffer = 1, noremap = 1 })
  copy.lhsrawalt = nil
  vim.fn.mapset(borrowed.mode, false, copy)
  return plug
end

-- Only a menu's or a snippet's own mapping knows whether it wants the key now. If not, the key comes out as itself.
local function offer_to_others(borrowed, on_unused)
  local key, is_unused = vim.keycode(borrowed.key), false
  local is_built_in = vim.fn.pumvisible() == 1 and key ~= "\t" -- Neovim's menu needs no mapping for CTRL-Y and the like
  vim.on_key(function(pressed, typed)
    if typed ~= "" then -- an error in their mapping has thrown away the call to finish
      vim.on_key(nil, namespace)
    elseif pressed == key and not is_built_in then
      is_unused = true
      return ""
    end
  end, namespace)
  local function finish()
    vim.on_key(nil, namespace)
    return is_unused and on_unused()
  end
  typeahead.feed(usual_job(borrowed) .. typeahead.call(finish))
end

local function press(names, borrowed)
  local function act()
    if not vim.iter(names):any(function(name)
      return actions[name]()
    end) then
      typeahead.feed(usual_job(borrowed))
    end
  end
  local yields = vim.list_contains(names, "accept") or vim.list_contains(names, "take_next_edit")
  if yields and borrowed.mode == "i" and (menus.is_open() or menus.is_in_snippet()) then
    offer_to_others(borrowed, act)
  else
    act()
  end
end

local function borrow(name, mode)
  local this_loan, key = loan, chosen[name]
  for _, earlier in ipairs(loan.previous) do
    if earlier.mode == mode and earlier.key == key then -- two actions share it, and the first that has a use takes it
      return table.insert(earlier.names, name)
    end
  end
  local borrowed = { names = { name }, mode = mode, key = key, mapping = vim.fn.maparg(key, mode, false, true) }
  -- A plugin that maps the key during the loan keeps this as its fallback, and calls it long after.
  function borrowed.ours()
    if loan ~= this_loan then
      return usual_job(borrowed)
    end
    return typeahead.call(function()
      press(borrowed.names, borrowed)
    end)
  end
  table.insert(loan.previous, borrowed)
  vim.keymap.set(mode, key, borrowed.ours, { buffer = true, expr = true, desc = "Pacenote: " .. name })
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
