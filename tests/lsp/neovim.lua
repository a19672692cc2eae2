-- Runs inside Neovim, which turns places into positions and applies edits by its own code.
local api, lsp = vim.api, vim.lsp

local function check(found, wanted)
  assert(vim.deep_equal(found, wanted), vim.inspect(found) .. ' is not ' .. vim.inspect(wanted))
end

local function await(what, condition)
  assert(vim.wait(30000, condition, 5), 'no ' .. what)
end

local published = {}
local publish = lsp.handlers['textDocument/publishDiagnostics']
lsp.handlers['textDocument/publishDiagnostics'] = function(failure, result, ...)
  published[vim.uri_to_bufnr(result.uri)] = result.version
  return publish(failure, result, ...)
end

local function diagnostics()
  local buffer = api.nvim_get_current_buf()
  await('diagnostics', function()
    return published[buffer] and published[buffer] == lsp.util.buf_versions[buffer]
  end)
  return vim.diagnostic.get(buffer)
end

local function ask(method, after)
  local row = api.nvim_buf_line_count(0)
  vim.o.virtualedit = 'onemore'
  api.nvim_win_set_cursor(0, { row, select(2, vim.fn.getline(row):find(after, 1, true)) })
  local params = lsp.util.make_position_params(0, 'utf-16')
  params.range = { start = params.position, ['end'] = params.position }
  local _, answer = next(lsp.buf_request_sync(0, 'textDocument/' .. method, params, 30000))
  return assert(answer.result, method .. ' gives nothing')
end

check(vim.b.current_syntax, 'rw')
check(diagnostics(), {})

local line = 'rule r:Neg(Neg(x)) if dialect()!="😀é" and rnak(x)==1->x'
api.nvim_buf_set_lines(0, -1, -1, true, { line })
local fix = ask('codeAction', 'rn')[1]
check(diagnostics()[1].col, line:find('rnak') - 1)
lsp.util.apply_workspace_edit(fix.edit, 'utf-16')
lsp.util.apply_text_edits(ask('formatting', ''), api.nvim_get_current_buf(), 'utf-16')
check(api.nvim_buf_get_lines(0, 0, -1, true),
  { 'import "activations.rw"', 'rule r: Neg(Neg(x)) if dialect() != "😀é" and rank(x) == 1 -> x' })
assert(ask('hover', 'ran').contents.value:find('fn rank(v: value)', 1, true))
check(diagnostics(), {})
local outline = ask('documentSymbol', '')
check({ #outline, outline[1].name, outline[1].selectionRange.start.character }, { 1, 'r', 5 })

api.nvim_buf_set_lines(0, -1, -1, true, { 'mm:MatMul(a, b) if "😀" != "" and dim(a, mm.transp' })
local labels = vim.tbl_map(function(item) return item.label end, ask('completion', 'transp').items)
check(labels, { 'transpose_a', 'transpose_b' })
local help = ask('signatureHelp', 'dim(a, ')
local span = help.signatures[1].parameters[help.activeParameter + 1].label
check(help.signatures[1].label:sub(span[1] + 1, span[2]), 'axis: int')

-- The key that follows a tag opens the prelude, which has no errors.
ask('definition', 'mm:Mat')
vim.o.hidden = true
vim.cmd('execute "normal \\<C-]>"')
assert(api.nvim_get_current_line():find('^op MatMul%('))
check(diagnostics(), {})
vim.cmd('qall!')
