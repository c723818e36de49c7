-- Answers `pacenote/lookUp` from the buffer's other language servers.
local M = {}

local PATIENCE_MS = 3000
local MOST_MEMBERS = 500
local KINDS = vim.lsp.protocol.CompletionItemKind
local NO_MEMBERS = { [KINDS.Text] = true, [KINDS.Snippet] = true, [KINDS.Keyword] = true }

local function list(value)
  return type(value) == "table" and value or {}
end

-- Neovim runs the handler of a server's request in a coroutine, so this waits without holding up the editor.
local function request(client, buffer, method, params)
  local handler, is_over = coroutine.running(), false
  local finish = vim.schedule_wrap(function(result)
    if not is_over then
      is_over = true
      coroutine.resume(handler, result)
    end
  end)
  client:request(method, params, function(_, result)
    finish(result)
  end, buffer)
  vim.defer_fn(finish, PATIENCE_MS)
  return list(coroutine.yield())
end

-- Asks the first other server that has that method. Each counts columns in its own way.
local function ask(own, buffer, method, position)
  local other = vim.iter(vim.lsp.get_clients({ bufnr = buffer, method = method })):find(function(client)
    return client.id ~= own.id
  end)
  local line = other and vim.api.nvim_buf_get_lines(buffer, position.line, position.line + 1, false)[1]
  if not line then
    return {}
  end
  local byte = vim.str_byteindex(line, own.offset_encoding, position.character, false)
  return request(other, buffer, method, {
    textDocument = { uri = vim.uri_from_bufnr(buffer) },
    position = { line = position.line, character = vim.str_utfindex(line, other.offset_encoding, byte, false) },
  })
end

-- Those of one row, or with none of the whole buffer.
function M.problems_in(buffer, row)
  return vim.tbl_filter(function(problem)
    return problem.source ~= "Pacenote"
  end, vim.diagnostic.get(buffer, { lnum = row, severity = { min = vim.diagnostic.severity.WARN } }))
end

local function problems(buffer, row)
  return vim.tbl_map(function(problem)
    return problem.message
  end, M.problems_in(buffer, row))
end

local function signatures(own, buffer, position)
  return vim.tbl_map(function(signature)
    return signature.label
  end, list(ask(own, buffer, "textDocument/signatureHelp", position).signatures))
end

local function members(own, buffer, position)
  local reply = ask(own, buffer, "textDocument/completion", position)
  return vim.iter(list(reply.items or reply)):map(function(item)
    return not NO_MEMBERS[item.kind] and item.label:match("[%w_$\128-\255]+") or nil -- some add "(…)"
  end):take(MOST_MEMBERS):totable()
end

local function homes(own, buffer, method, position)
  local reply = ask(own, buffer, method, position)
  return vim.tbl_map(function(place)
    return place.targetUri or place.uri
  end, reply.uri and { reply } or reply)
end

local function look_up(own, question)
  local buffer = vim.uri_to_bufnr(question.textDocument.uri)
  if question.kind == "diagnostics" then
    return { items = problems(buffer, question.position.line), definedIn = {} }
  end
  local items, files = (question.kind == "signature" and signatures or members)(own, buffer, question.position), {}
  if #items > 0 and question.kind == "members" then
    files = homes(own, buffer, "textDocument/typeDefinition", question.namePosition)
  end
  if #items > 0 and #files == 0 then
    files = homes(own, buffer, "textDocument/definition", question.namePosition)
  end
  return { items = items, definedIn = files }
end

M.handlers = {
  -- Another server's odd reply must not raise an error message in the middle of typing.
  ["pacenote/lookUp"] = function(_, question, context)
    local is_fine, reply = pcall(look_up, vim.lsp.get_client_by_id(context.client_id), question)
    return is_fine and reply or { items = {}, definedIn = {} }
  end,
}

return M
