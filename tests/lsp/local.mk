lsp_client = tests/lsp/client.h tests/lsp/client.c
lsp_libraries = compiler/liblsp.la compiler/libcompiler.la $(JSONRPC_LIBS)

check_PROGRAMS += tests/lsp_test
tests_lsp_test_SOURCES = $(lsp_client) tests/lsp/server_test.c
tests_lsp_test_LDADD = $(lsp_libraries) $(test_libraries)
tests_lsp_test_LDFLAGS = $(test_link_flags)
TESTS += tests/lsp_test tests/lsp/command.sh tests/lsp/neovim.sh
EXTRA_DIST += tests/lsp/cases tests/lsp/command.sh tests/lsp/neovim.sh tests/lsp/neovim.lua
