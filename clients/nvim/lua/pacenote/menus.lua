-- Shares the screen with a completion menu: Neovim's own, blink.cmp's or nvim-cmp's.
local typeahead = require("pacenote.typeahead")

local M = {}

local ROOM_ABOVE = 3 -- rows; with fewer, a menu is of no use there
local overridden = {} ---@type { settings: table, name: string, value: any }[]
local was_above = false

-- A plugin may be loaded but not yet set up, or have changed its insides. Neither may break typing.
local function with(module, use)
  if package.loaded[module] then
    local ok, result = pcall(use, package.loaded[module])
    return ok and result
  end
end

local function ask(module, name, argument)
  return with(module, function(plugin)
    return plugin[name](argument)
  end)
end

function M.is_open()
  return vim.fn.pumvisible() == 1 or ask("blink.cmp", "is_menu_visible") or ask("cmp", "visible")
end

function M.is_in_snippet()
  return vim.snippet.active({ direction = 1 })
    or ask("luasnip", "locally_jumpable", 1)
    or (vim.fn.exists("*vsnip#jumpable") == 1 and vim.fn["vsnip#jumpable"](1) == 1)
end

function M.close()
  if vim.fn.complete_info({ "mode" }).mode ~= "" then
    typeahead.feed("<C-x><C-z>") -- after complete(), the . command would miss what was typed into the menu
  end
  ask("blink.cmp", "hide")
  ask("cmp", "close")
end

-- Neovim's own menu cannot be moved, so ghost text has to go round it.
---@return integer
function M.rows_below()
  local menu = vim.fn.pum_getpos()
  local is_below = menu.row and menu.row >= vim.fn.screenpos(0, vim.fn.line("."), 1).row
  return is_below and menu.height or 0
end

local function override(settings, name, value)
  table.insert(overridden, { settings = settings, name = name, value = settings[name] })
  settings[name] = value
end

local function never()
  return false
end

local function hide_their_ghost_text()
  with("blink.cmp.config", function(config)
    if config.completion.ghost_text.enabled then
      override(config.completion.ghost_text, "enabled", never) -- false would be for good, if it is just starting
      ask("blink.cmp.completion.windows.ghost_text", "clear_preview")
    end
  end)
  with("cmp", function(cmp)
    override(cmp.get_config().experimental, "ghost_text", false)
  end)
end

local function open_above()
  with("blink.cmp.config", function(config)
    override(config.completion.menu, "direction_priority", { "n" })
  end)
  with("cmp", function(cmp)
    override(cmp.get_config().view.entries, "vertical_positioning", "above")
  end)
end

local function move_open_menu()
  ask("blink.cmp.completion.windows.menu", "update_position")
  with("cmp", function(cmp)
    if cmp.core.view:visible() and not cmp.core.view:get_active_entry() then -- opening it again would lose the user's choice
      cmp.core:filter()
    end
  end)
end

-- While there is ghost text the plugins show none of their own, and open above it if it has several lines.
---@param text? string nil gives them their settings back
function M.make_room(text)
  for _, old in ipairs(overridden) do
    old.settings[old.name] = old.value
  end
  overridden = {}
  if text then
    hide_their_ghost_text()
  end
  local is_above = text ~= nil and text:find("\n") ~= nil and vim.fn.winline() > ROOM_ABOVE
  if is_above then
    open_above()
  end
  if is_above and not was_above then
    move_open_menu()
  end
  was_above = is_above
end

return M
