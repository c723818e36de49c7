-- One language server for every buffer.
local M = {}

local NAME = "pacenote"
local MOST_STARTS = 5 -- a server that keeps dying is left dead
local status = { state = "off", message = "", model = "", indexing = false }

---@return { state: string, message: string, model: string, indexing: boolean }
function M.status()
  return status
end

---@return vim.lsp.Client?
function M.client(buffer)
  return vim.lsp.get_clients({ name = NAME, bufnr = buffer })[1]
end

-- A message wider than the window would raise a "Press ENTER" prompt, which swallows typing. :messages has it whole.
local function echo(message, highlight, keep)
  local shortmess = vim.o.shortmess
  vim.opt.shortmess:append("T")
  vim.cmd.echohl(highlight)
  if keep then
    vim.cmd.echomsg(vim.fn.string(message))
  else
    vim.api.nvim_echo({ { vim.fn.strcharpart(message, 0, vim.v.echospace) } }, false, {})
  end
  vim.cmd.echohl("None")
  vim.o.shortmess = shortmess
end

function M.warn(message)
  echo((message:gsub("%c", " ")), "WarningMsg", true)
end

local function set_status(new)
  if new.state == "downloading" then
    echo("Pacenote: " .. new.message, "None", false)
  elseif status.state == "downloading" then
    echo("", "None", false)
  end
  status = new
  vim.api.nvim_exec_autocmds("User", { pattern = "PacenoteStatus", modeline = false })
end

local function configuration(options, events)
  local folder = vim.fn.getcwd()
  return {
    name = NAME,
    cmd = options.cmd,
    root_dir = folder,
    init_options = { settings = options.settings },
    capabilities = { experimental = { pacenote = { streaming = true } } },
    flags = { debounce_text_changes = 0 },
    on_attach = vim.schedule_wrap(events.on_attach),
    on_exit = vim.schedule_wrap(function(code, signal)
      if code ~= 0 or signal ~= 0 then
        local message = "The language server stopped. It restarts when you next insert; the LSP log has the cause."
        set_status({ state = "error", message = message, model = "", indexing = false })
      end
    end),
    handlers = {
      ["pacenote/suggestionChanged"] = function(_, change)
        events.on_change(change)
      end,
      ["pacenote/status"] = function(_, new)
        set_status(new)
      end,
      ["window/showMessage"] = function(_, shown)
        M.warn(shown.message)
      end,
    },
  }
end

local function detach(buffer)
  local client = M.client(buffer)
  if client then
    vim.lsp.buf_detach_client(buffer, client.id)
  end
end

-- Neovim gives every unnamed buffer the same URI, so only one at a time can be attached.
local function detach_other_unnamed(buffer)
  for _, other in ipairs(vim.api.nvim_list_bufs()) do
    if other ~= buffer and vim.api.nvim_buf_get_name(other) == "" then
      detach(other)
    end
  end
end

function M.setup(group, options, events)
  local starts = 0
  local function attach()
    local buffer = vim.api.nvim_get_current_buf()
    if vim.bo[buffer].buftype ~= "" or not vim.bo[buffer].modifiable or M.client(buffer) then
      return
    end
    if #vim.lsp.get_clients({ name = NAME, _uninitialized = true }) == 0 then
      starts = starts + 1
      if starts > MOST_STARTS then
        return
      end
    end
    if vim.api.nvim_buf_get_name(buffer) == "" then
      detach_other_unnamed(buffer)
    end
    vim.lsp.start(configuration(options, events), {
      bufnr = buffer,
      reuse_client = function(client)
        return client.name == NAME and not client:is_stopped()
      end,
    })
  end

  -- Scheduled, so that the buffer has its file type and its kind by then.
  local attach_soon = vim.schedule_wrap(attach)
  vim.api.nvim_create_autocmd({ "BufEnter", "BufFilePost", "InsertEnter" }, { group = group, callback = attach_soon })
  -- A new name or file type changes the language, and may make the file an excluded one.
  vim.api.nvim_create_autocmd({ "BufFilePre", "FileType" }, {
    group = group,
    callback = function(event)
      detach(event.buf)
      attach_soon()
    end,
  })
  attach_soon()
end

return M
