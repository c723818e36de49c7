-- Draws one chat in two floating windows: what has been said, and below it the input.
local M = {}

local NAMESPACE = vim.api.nvim_create_namespace("pacenote.chat")
local WIDEST, FEWEST_ROWS, FRAME_ROWS = 100, 14, 4
local JOINER = "\u{2060}" -- it disarms Markdown for editors that load things; Neovim would spell it out
local DIFF_GROUPS = { ["+"] = "PacenoteAdded", ["-"] = "PacenoteRemoved" }

M.NO_BUFFER = -1 -- the source of a reopened chat whose file is gone, or that had none

M.KEYS = {
  accept = "y",
  allow = "y",
  start = "s",
  reject = "n",
  refuse = "n",
  discard = "n",
  acceptAll = "A",
  allowAll = "A",
  rejectAll = "R",
  askEach = "e",
  undo = "U",
  redo = "U",
  resume = "r",
}

local windows = {} ---@type { transcript: integer?, input: integer? }

local function is_open(window)
  return window ~= nil and vim.api.nvim_win_is_valid(window)
end

function M.new_buffer(filetype)
  local buffer = vim.api.nvim_create_buf(false, true)
  -- Not "markdown", at which some plugins start to fetch images.
  vim.bo[buffer].modeline, vim.bo[buffer].filetype = false, filetype
  return buffer
end

function M.shows(chat)
  return is_open(windows.transcript) and vim.api.nvim_win_get_buf(windows.transcript) == chat.transcript
end

function M.hide()
  local closing = windows
  windows = {}
  for _, window in pairs(closing) do
    pcall(vim.api.nvim_win_close, window, true)
  end
end

---@param part "transcript"|"input"
function M.focus(part)
  if is_open(windows[part]) then
    vim.api.nvim_set_current_win(windows[part])
  end
end

local function hint_of(entry)
  local hints = vim.tbl_map(function(action)
    return ("%s: %s"):format(M.KEYS[action.name] or "?", action.title)
  end, entry.actions)
  return table.concat(vim.list_extend(hints, entry.comparison and { "d: Compare" } or {}), "  ")
end

-- The lines, the highlight of each that has one, and the last row of each entry.
local function layout(chat)
  local lines, groups, ends = {}, {}, {}
  local function add(line, group)
    lines[#lines + 1] = line
    groups[#lines] = group
  end
  for index, entry in ipairs(chat.entries) do
    local text, fence, is_diff = entry.draft and "" or entry.markdown:gsub(JOINER, ""), nil, false
    if #lines > 0 and text ~= "" then
      add("")
    end
    for line in vim.gsplit(text, "\n", { plain = true, trimempty = true }) do
      local ticks, language = line:match("^(```+)(%S*)$")
      if ticks and (fence == nil or ticks == fence) then
        fence, is_diff = fence == nil and ticks or nil, language == "diff"
      end
      add(line, entry.author == "You" and "PacenoteYou" or is_diff and DIFF_GROUPS[line:sub(1, 1)] or nil)
    end
    if #entry.actions > 0 then
      add(hint_of(entry), "PacenoteHint")
    end
    ends[index] = #lines
  end
  for _, text in ipairs(chat.queued) do
    add("Queued: " .. text:gsub("%s+", " "), "PacenoteHint")
  end
  return lines, groups, ends
end

local function screen_rows()
  return vim.o.lines - vim.o.cmdheight - 1
end

-- The screen's rows that it may take: below the selection, above it, or failing both the lower part.
local function band(chat)
  local bottom, window = screen_rows(), vim.fn.bufwinid(chat.source)
  local function screen_row(line)
    local last = window ~= -1 and vim.api.nvim_buf_line_count(chat.source)
    return last and vim.fn.screenpos(window, math.min(line + 1, last), 1).row or 0
  end
  local first, last = screen_row(chat.first_line), screen_row(chat.last_line)
  if last > 0 and bottom - last >= FEWEST_ROWS then
    return last, bottom - last, false
  elseif first > FEWEST_ROWS then
    return 0, first - 1, true
  end
  local rows = math.max(math.floor(0.7 * bottom), math.min(FEWEST_ROWS, bottom))
  return bottom - rows, rows, true
end

local function text_height(window)
  return vim.api.nvim_win_text_height(window, {}).all
end

-- A window that has grown stays scrolled, though its text may fit by now.
local function fill(window)
  if text_height(window) <= vim.api.nvim_win_get_height(window) then
    vim.api.nvim_win_call(window, function()
      vim.fn.winrestview({ topline = 1, skipcol = 0 })
    end)
  end
end

function M.arrange(chat)
  if not (M.shows(chat) and is_open(windows.input)) then
    return
  end
  local top, rows, is_bottom_up = band(chat)
  local width = math.max(math.min(WIDEST, vim.o.columns - 4), 1)
  vim.api.nvim_win_set_width(windows.transcript, width) -- before its text is measured
  if chat.waiting and chat.ends[1] then -- a question takes as much of the screen as it needs
    local asked = { start_row = math.min(chat.ends[#chat.ends - 1] or 0, chat.ends[#chat.ends] - 1) }
    local needed = vim.api.nvim_win_text_height(windows.transcript, asked).all + FRAME_ROWS + 1
    if needed > rows then
      rows = math.min(needed, screen_rows())
      top, is_bottom_up = screen_rows() - rows, true
    end
  end
  local typed = math.max(math.min(text_height(windows.input), rows - FRAME_ROWS - 3), 1)
  local said = math.max(math.min(text_height(windows.transcript), rows - FRAME_ROWS - typed), 1)
  top = is_bottom_up and top + rows - said - typed - FRAME_ROWS or top
  local state = chat.waiting and "waiting for you" or chat.status ~= "" and chat.status .. "… (Ctrl-C stops)"
  local place = ("%s:%d-%d"):format(vim.fs.basename(chat.name), chat.first_line + 1, chat.last_line + 1)
  place = chat.source == M.NO_BUFFER and "Chat" or place
  local title = (" %s · Pacenote%s "):format(place, state and ": " .. state or "")
  local help = chat.draft and " Enter in Normal mode starts the agent " or " i types, Enter sends, q hides "
  local frame = { relative = "editor", col = 1, width = width }
  vim.api.nvim_win_set_config(windows.transcript, vim.tbl_extend("force", frame, { row = top, height = said, title = title }))
  local input = { row = top + said + 2, height = typed, footer = help, footer_pos = "right" }
  vim.api.nvim_win_set_config(windows.input, vim.tbl_extend("force", frame, input))
  fill(windows.transcript)
  fill(windows.input)
end

---@param to_the_end? boolean even if the user has scrolled away
function M.draw(chat, to_the_end)
  local lines, groups, ends = layout(chat)
  local buffer, window = chat.transcript, M.shows(chat) and windows.transcript
  local was_at_the_end = window and vim.api.nvim_win_get_cursor(window)[1] == vim.api.nvim_buf_line_count(buffer)
  chat.ends = ends
  vim.bo[buffer].modifiable = true
  vim.api.nvim_buf_set_lines(buffer, 0, -1, true, #lines > 0 and lines or { chat.welcome })
  vim.bo[buffer].modifiable = false
  vim.api.nvim_buf_clear_namespace(buffer, NAMESPACE, 0, -1)
  for row, group in pairs(groups) do
    vim.api.nvim_buf_set_extmark(buffer, NAMESPACE, row - 1, 0, { end_col = #lines[row], hl_group = group })
  end
  M.arrange(chat)
  if was_at_the_end or (window and to_the_end) then
    -- The last column, as a paragraph may be taller than the window. :normal would end another window's Insert mode.
    vim.api.nvim_win_set_cursor(window, { math.max(#lines, 1), #(lines[#lines] or "") })
  end
end

function M.show(chat)
  chat.is_unseen = false
  if M.shows(chat) then
    return
  end
  M.hide()
  for _, part in ipairs({ "transcript", "input" }) do
    local frame = { relative = "editor", row = 0, col = 0, width = WIDEST, height = 1, border = "rounded" }
    local window = vim.api.nvim_open_win(chat[part], false, vim.tbl_extend("force", frame, { style = "minimal" }))
    windows[part] = window
    local options = vim.wo[window][0]
    options.wrap, options.linebreak, options.winfixbuf, options.scrolloff = true, true, true, 0
    options.smoothscroll = true -- or a line that is taller than the window could not be read
    options.conceallevel, options.concealcursor = part == "transcript" and 2 or 0, "n"
    vim.api.nvim_create_autocmd("WinClosed", {
      pattern = tostring(window),
      once = true,
      callback = function()
        if windows[part] == window then
          M.hide()
        end
      end,
    })
  end
  pcall(vim.treesitter.start, chat.transcript, "markdown")
  vim.api.nvim_win_set_cursor(windows.transcript, { vim.api.nvim_buf_line_count(chat.transcript), 0 })
  M.draw(chat)
end

-- Side by side, in a tab of its own.
function M.compare(comparison)
  vim.cmd.tabnew()
  vim.bo.bufhidden = "wipe"
  for _, side in ipairs({ "before", "after" }) do
    local buffer = M.new_buffer(vim.filetype.match({ filename = comparison.name }) or "")
    vim.api.nvim_buf_set_lines(buffer, 0, -1, true, vim.split(comparison[side], "\n", { plain = true }))
    vim.bo[buffer].bufhidden, vim.bo[buffer].modifiable = "wipe", false
    vim.keymap.set("n", "q", "<Cmd>tabclose<CR>", { buffer = buffer, desc = "Close" })
    if side == "before" then
      vim.api.nvim_win_set_buf(0, buffer)
    else
      vim.api.nvim_open_win(buffer, true, { split = "right" })
    end
    vim.cmd.diffthis()
  end
end

return M
