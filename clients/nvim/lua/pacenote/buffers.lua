-- Answers the server's requests about buffers, for chat and the agent.
local lookups = require("pacenote.lookups")
local undo = require("pacenote.undo")

local M = {}

local function files()
  return vim.tbl_filter(function(buffer)
    return vim.api.nvim_buf_is_loaded(buffer) and vim.bo[buffer].buftype == "" and vim.fn.bufname(buffer) ~= ""
  end, vim.api.nvim_list_bufs())
end

-- Only those with nothing to lose, since a prompt about the others would hold up the answer.
function M.reload()
  for _, buffer in ipairs(files()) do
    if not vim.bo[buffer].modified then
      pcall(vim.cmd, "silent! checktime " .. buffer)
    end
  end
end

local function unsaved(_, _, context)
  M.reload()
  local uris = {}
  for _, buffer in ipairs(files()) do
    if vim.bo[buffer].modified then
      vim.lsp.buf_attach_client(buffer, context.client_id) -- a plugin may have changed one that was never entered
      table.insert(uris, vim.uri_from_bufnr(buffer))
    end
  end
  return { uris = uris }
end

local function diagnostics(_, params)
  local items = vim.tbl_map(function(problem)
    return { line = problem.lnum, message = problem.message }
  end, lookups.problems_in(vim.uri_to_bufnr(params.uri)))
  return { items = items }
end

local function save(_, params)
  for _, uri in ipairs(params.uris) do
    vim.api.nvim_buf_call(vim.uri_to_bufnr(uri), function()
      pcall(vim.cmd, "silent update")
    end)
  end
  return vim.NIL
end

-- Neovim's own handler says that it has applied an edit which it dropped as stale, and never checks version 0.
local function apply_edit(_, params, context)
  local client, change = vim.lsp.get_client_by_id(context.client_id), params.edit.documentChanges[1]
  local buffer = vim.iter(vim.tbl_keys(client.attached_buffers)):find(function(attached)
    return vim.uri_from_bufnr(attached) == change.textDocument.uri
  end)
  if not (buffer and vim.bo[buffer].modifiable and vim.lsp.util.buf_versions[buffer] == change.textDocument.version) then
    return { applied = false }
  end
  vim.api.nvim_buf_call(buffer, function()
    undo.as_one_step(function()
      vim.lsp.util.apply_text_edits(change.edits, buffer, client.offset_encoding)
    end)
  end)
  return { applied = true }
end

M.handlers = {
  ["pacenote/unsaved"] = unsaved,
  ["pacenote/diagnostics"] = diagnostics,
  ["pacenote/save"] = save,
  ["workspace/applyEdit"] = apply_edit,
}

return M
