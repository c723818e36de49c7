-- Lets the user pick one of the project's stored chats.
local messages = require("pacenote.messages")
local server = require("pacenote.server")

local M = {}

local DELETE = "Delete a chat…" -- the last item, which leads to a second list

local function label(stored)
  if stored == DELETE then
    return DELETE
  end
  local name = vim.uri_decode(stored.uri:match("[^/]*$"))
  local place = name ~= "" and ("%s:%d-%d, "):format(name, stored.firstLine + 1, stored.lastLine + 1) or ""
  return ("%s (%s%s)"):format(stored.title, place, stored.updated:sub(1, #"2000-01-01"))
end

local function choose_to_delete(chats, on_deleted)
  vim.ui.select(chats, { prompt = "Delete for good:", format_item = label }, function(stored)
    if stored then
      server.request("pacenote/chatDelete", { chat = stored.id }, function()
        on_deleted(stored.id)
        messages.flash("Pacenote: deleted " .. stored.title)
      end)
    end
  end)
end

---@param buffer integer whose project it is
function M.choose(buffer, reopen, on_deleted)
  local function offer(answer)
    if #answer.chats == 0 then
      return messages.warn("Pacenote: this project has no chats yet.")
    end
    local items = vim.list_extend(vim.list_slice(answer.chats), { DELETE })
    vim.ui.select(items, { prompt = "Chats:", format_item = label }, function(stored)
      if stored == DELETE then
        choose_to_delete(answer.chats, on_deleted)
      elseif stored then
        reopen(stored)
      end
    end)
  end
  server.when_ready(buffer, function()
    local document = server.client(buffer) and { uri = vim.uri_from_bufnr(buffer) }
    server.request("pacenote/chats", { textDocument = document }, offer)
  end)
end

return M
