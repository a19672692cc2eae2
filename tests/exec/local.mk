check_PROGRAMS += tests/exec/executor_test
TESTS += tests/exec/executor_test
tests_exec_executor_test_SOURCES = \
	tests/exec/builder.h tests/exec/builder.c \
	tests/exec/attention.c \
	tests/exec/contractions.c \
	tests/exec/conversions.c \
	tests/exec/indices.c \
	tests/exec/open_sizes.c \
	tests/exec/quantized.c \
	tests/exec/steps.c \
	tests/exec/random_graphs.c \
	tests/exec/sessions.c \
	tests/exec/streams.c \
	tests/exec/threads.c
tests_exec_executor_test_LDADD = librwc.la $(test_libraries)
tests_exec_executor_test_LDFLAGS = $(test_link_flags) \
	-Wl,--wrap=posix_memalign,--wrap=calloc,--wrap=pthread_create

TESTS += tests/exec/commands.sh
EXTRA_DIST += tests/exec/commands.sh tests/exec/commands.pbtxt tests/exec/recurrent.pbtxt
$(tests_exec_executor_test_OBJECTS): | $(BUILT_SOURCES)
