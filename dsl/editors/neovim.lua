-- Starts `rwc --lsp` for rule files, in Neovim 0.7 or later. Copy it to
-- ~/.config/nvim/plugin/rw.lua.
local group = vim.api.nvim_create_augroup('rw', {})
local server

local function start_server()
  local config = { name = 'rwc', cmd = { 'rwc', '--lsp' }, root_dir = vim.fn.getcwd() }
  config.on_exit = function() server = nil end
  return (vim.lsp.start or vim.lsp.start_client)(config)
end

vim.api.nvim_create_autocmd({ 'BufRead', 'BufNewFile' }, {
  group = group,
  pattern = '*.rw',
  command = 'setlocal filetype=rw',
})

vim.api.nvim_create_autocmd('FileType', {
  group = group,
  pattern = 'rw',
  callback = function()
    vim.bo.commentstring = '# %s'
    vim.bo.omnifunc = 'v:lua.vim.lsp.omnifunc'
    vim.bo.tagfunc = 'v:lua.vim.lsp.tagfunc'
    vim.keymap.set('n', 'K', vim.lsp.buf.hover, { buffer = true })
    server = server or start_server()
    if server then
      vim.lsp.buf_attach_client(0, server)
    end
  end,
})
