-- Plugin managers put a repository's root on 'runtimepath'. The Neovim plugin itself is in clients/nvim.
local here = vim.fs.abspath(debug.getinfo(1, "S").source:sub(2))
local plugin = vim.fs.joinpath(vim.fs.dirname(vim.fs.dirname(here)), "clients", "nvim")
vim.opt.runtimepath:prepend(plugin)
return dofile(vim.fs.joinpath(plugin, "lua", "pacenote", "init.lua"))
