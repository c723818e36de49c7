-- How much of a suggestion a partial accept takes.
local M = {}

function M.all(text)
  return text
end

-- With the blanks before it. A line break and the indentation after it count as a word.
function M.word(text)
  return vim.fn.matchstr(text, [[\v^%(\s*\n\_s*|\s*%(\k+|%(\k@!\S)+)|\_.+)]])
end

function M.line(text)
  return text:match("^%s*[^\n]*")
end

-- A suggestion may replace closers after the cursor. Each goes when the part that holds it is taken.
---@return integer bytes of `closers`
function M.replaced(closers, taken, rest)
  if rest == "" then
    return #closers
  end
  local rest_of_line, count = rest:match("^[^\n]*"), 0
  for closer in closers:gmatch("[%z\1-\127\194-\244][\128-\191]*") do
    if not taken:find(closer, 1, true) or rest_of_line:find(closer, 1, true) then
      break
    end
    count = count + #closer
  end
  return count
end

return M
