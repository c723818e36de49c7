-- Stand-ins for blink.cmp and nvim-cmp, which cannot be installed from a package index. They offer the buffer's words,
-- and act as those do in what matters to ghost text: when they map keys, what they fall back on, and where they draw.
local namespace = vim.api.nvim_create_namespace("stand-in")
local menu = { words = {}, typed = "" }

local function is_open()
  return menu.window ~= nil
end

local function clear_ghost()
  vim.api.nvim_buf_clear_namespace(0, namespace, 0, -1)
end

local function close()
  if menu.window then
    vim.api.nvim_win_close(menu.window, true)
  end
  menu.window = nil
  clear_ghost()
end

local function draw()
  close()
  local buffer, height = vim.api.nvim_create_buf(false, true), #menu.words
  vim.api.nvim_buf_set_lines(buffer, 0, -1, true, menu.words)
  local place = { relative = "cursor", row = menu.is_above() and -height or 1, col = -#menu.typed, width = 20, height = height }
  menu.window = vim.api.nvim_open_win(buffer, false, place)
  if menu.has_ghost() then
    local ghost = { virt_text = { { menu.words[1]:sub(#menu.typed + 1), "Comment" } }, virt_text_pos = "inline" }
    vim.api.nvim_buf_set_extmark(0, namespace, vim.fn.line(".") - 1, vim.fn.col(".") - 1, ghost)
  end
end

local function redraw()
  return is_open() and draw()
end

local function pick()
  vim.api.nvim_put({ menu.words[1]:sub(#menu.typed + 1) }, "c", false, true)
  close()
end

local function follow_typing()
  local was_typed = false
  vim.api.nvim_create_autocmd("InsertCharPre", { callback = function() was_typed = true end })
  vim.api.nvim_create_autocmd("InsertLeave", { callback = close })
  vim.api.nvim_create_autocmd("TextChangedI", {
    callback = function()
      if was_typed then -- so that a menu is stale after any other change
        was_typed, menu.typed = false, vim.api.nvim_get_current_line():sub(1, vim.fn.col(".") - 1):match("[%w_]*$")
        local text = table.concat(vim.api.nvim_buf_get_lines(0, 0, -1, true), " ")
        menu.words = vim.iter(text:gmatch("[%w_]+")):filter(function(word)
          return menu.typed ~= "" and word ~= menu.typed and vim.startswith(word, menu.typed)
        end):totable()
        local _ = (menu.words[1] and draw or close)()
      end
    end,
  })
end

local function on_each_insert(map)
  vim.api.nvim_create_autocmd("InsertEnter", { callback = map })
  if vim.fn.mode() == "i" then
    map()
  end
end

-- blink.cmp: expression mappings in each buffer, made once, which keep the mapping that they replaced.
local blink = { completion = { ghost_text = { enabled = false }, menu = { direction_priority = { "s", "n" } } } }

local function map_as_blink(key, picks)
  local replaced = vim.fn.maparg(key, "i", false, true)
  vim.keymap.set("i", key, function()
    if picks and is_open() then
      return vim.schedule(pick)
    elseif key == "<Tab>" and vim.snippet.active({ direction = 1 }) then
      return vim.schedule(function() vim.snippet.jump(1) end)
    end
    return replaced.callback and replaced.callback() or key
  end, { buffer = true, expr = true })
end

local function set_up_blink(options)
  blink.completion.ghost_text.enabled = vim.tbl_get(options, "completion", "ghost_text", "enabled")
  package.loaded["blink.cmp.config"] = blink
  package.loaded["blink.cmp.completion.windows.menu"] = { update_position = redraw }
  package.loaded["blink.cmp.completion.windows.ghost_text"] = { clear_preview = clear_ghost }
  function menu.is_above() return blink.completion.menu.direction_priority[1] == "n" end
  function menu.has_ghost()
    local enabled = blink.completion.ghost_text.enabled
    return enabled == true or (enabled and enabled())
  end
  local preset = vim.tbl_get(options, "keymap", "preset")
  vim.schedule(function()
    follow_typing()
    on_each_insert(function()
      if not vim.b.has_menu_keys then
        vim.b.has_menu_keys = true
        map_as_blink("<Tab>", preset == "super-tab")
        map_as_blink(preset == "enter" and "<CR>" or "<C-y>", true)
      end
    end)
  end)
end

package.preload["blink.cmp"] = function()
  return { setup = set_up_blink, is_menu_visible = is_open, hide = vim.schedule_wrap(close) }
end

-- nvim-cmp: plain mappings, as global as those that they replace, whose fallback feeds keys.
local cmp = { experimental = {}, view = { entries = { vertical_positioning = "below" } } }
local mapped = {}

local function map_as_cmp(key, handler)
  local replaced = vim.fn.maparg(key, "i", false, true)
  local function press()
    handler(function()
      vim.api.nvim_feedkeys(vim.keycode(replaced.callback and replaced.callback() or key), "in", false)
    end)
  end
  if not mapped[replaced.callback] then
    mapped[press] = true
    vim.keymap.set("i", key, press, { buffer = replaced.buffer == 1 })
  end
end

local function set_up_cmp(options)
  cmp.experimental = options.experimental or {}
  function menu.is_above() return cmp.view.entries.vertical_positioning == "above" end
  function menu.has_ghost() return cmp.experimental.ghost_text end
  vim.api.nvim_set_decoration_provider(namespace, { -- it looks at that setting on each redraw
    on_win = function()
      return not menu.has_ghost() and clear_ghost()
    end,
  })
  follow_typing()
  on_each_insert(function()
    for key, handler in pairs(options.mapping) do
      map_as_cmp(key, handler)
    end
  end)
end

local function confirm()
  return function(fallback)
    return (is_open() and pick or fallback)()
  end
end

local function same(value)
  return value
end

package.preload["cmp"] = function()
  return {
    setup = set_up_cmp,
    visible = is_open,
    close = close,
    select_next_item = pick,
    get_config = function() return cmp end,
    core = { filter = redraw, view = { visible = is_open, get_active_entry = function() end } },
    mapping = { confirm = confirm, preset = { insert = same } },
  }
end
