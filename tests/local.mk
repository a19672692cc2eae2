# Tests reach librwc's hidden symbols, so they link the static library. Each program's sources
# define test_suite() (tests/support/main.h), and find their data under $RWC_SOURCE.
check_LTLIBRARIES += tests/libsupport.la
tests_libsupport_la_SOURCES = tests/support/main.h tests/support/main.c \
	tests/support/files.h tests/support/files.c
EXTRA_DIST += tests/support/expect.sh
test_libraries = tests/libsupport.la $(CHECK_LIBS) $(GLIB_LIBS)
test_link_flags = -static -no-install
AM_TESTS_ENVIRONMENT = export RWC_SOURCE='$(abs_srcdir)' RWC_BUILD='$(abs_builddir)' CC='$(CC)';
TEST_EXTENSIONS = .sh
include tests/graph/local.mk
include tests/kernels/local.mk
include tests/ops/local.mk
include tests/rewrite/local.mk
include tests/finding/local.mk
include tests/compiler/local.mk
include tests/channels/local.mk
include tests/exec/local.mk
include tests/dsl/local.mk
include tests/lsp/local.mk
include tests/docs/local.mk
include tests/examples/local.mk
include tests/terms/local.mk
include tests/testing/local.mk
include tests/proving/local.mk
include tests/formats/local.mk
include tests/fuzz/local.mk
script_tests = tests/layers.sh tests/cli/commands.sh tests/cli/huge.sh tests/cli/writers.sh
TESTS += $(script_tests)
EXTRA_DIST += $(script_tests) tests/cli/mishap.c tests/cli/npz tests/cli/named_sizes.onnx

# With these, a program that uses only the public headers aborts at any allocation that lacks an RW_TRY.
trap_checks = tests/support/traps.c
trap_check_flags = -Wl,--wrap=rw_alloc,--wrap=rw_duplicate,--wrap=rw_copy_text \
	-Wl,--wrap=rw_block_alloc,--wrap=rw_block_grow,--wrap=rw_arena_child,--wrap=rw_arena_defer
if TRAP_CHECKS
rwgraph_SOURCES += $(trap_checks)
rwgraph_LDFLAGS += $(trap_check_flags)
endif

# What --rules compiled for the tests.
clean-local:
	rm -rf tests/cache
