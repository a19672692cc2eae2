check_PROGRAMS += tests/kernels/contraction_test
TESTS += tests/kernels/contraction_test tests/kernels/neon.sh
tests_kernels_contraction_test_SOURCES = tests/kernels/contraction_test.c
tests_kernels_contraction_test_LDADD = librwc.la $(test_libraries)
tests_kernels_contraction_test_LDFLAGS = $(test_link_flags)

EXTRA_DIST += tests/kernels/neon.sh tests/kernels/emulated/check.h
