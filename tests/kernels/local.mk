check_PROGRAMS += tests/kernels/contraction_test
TESTS += tests/kernels/contraction_test tests/kernels/neon.sh
tests_kernels_contraction_test_SOURCES = tests/kernels/contraction_test.c
tests_kernels_contraction_test_LDADD = librwc.la $(test_libraries)
tests_kernels_contraction_test_LDFLAGS = $(test_link_flags)

EXTRA_DIST += tests/kernels/neon.sh tests/kernels/emulated/check.h

check_PROGRAMS += tests/kernels/program_test
TESTS += tests/kernels/program_test
tests_kernels_program_test_SOURCES = tests/kernels/seeded.h tests/kernels/program_test.c
tests_kernels_program_test_LDADD = librwc.la $(test_libraries)
tests_kernels_program_test_LDFLAGS = $(test_link_flags)

check_PROGRAMS += tests/kernels/rows_test
TESTS += tests/kernels/rows_test
tests_kernels_rows_test_SOURCES = tests/kernels/seeded.h tests/kernels/rows_test.c
tests_kernels_rows_test_LDADD = librwc.la $(test_libraries)
tests_kernels_rows_test_LDFLAGS = $(test_link_flags)

check_PROGRAMS += tests/kernels/byte_sums_test
TESTS += tests/kernels/byte_sums_test
tests_kernels_byte_sums_test_SOURCES = tests/kernels/seeded_bytes.h tests/kernels/byte_sums_test.c
tests_kernels_byte_sums_test_LDADD = librwc.la $(test_libraries)
tests_kernels_byte_sums_test_LDFLAGS = $(test_link_flags)

check_PROGRAMS += tests/kernels/narrow_weights_test
TESTS += tests/kernels/narrow_weights_test
tests_kernels_narrow_weights_test_SOURCES = tests/kernels/seeded_bytes.h tests/kernels/narrow_weights_test.c
tests_kernels_narrow_weights_test_LDADD = librwc.la $(test_libraries)
tests_kernels_narrow_weights_test_LDFLAGS = $(test_link_flags)

check_PROGRAMS += tests/kernels/bytes_test
TESTS += tests/kernels/bytes_test
tests_kernels_bytes_test_SOURCES = tests/kernels/seeded_bytes.h tests/kernels/bytes_test.c
tests_kernels_bytes_test_LDADD = librwc.la $(test_libraries)
tests_kernels_bytes_test_LDFLAGS = $(test_link_flags)

TESTS += tests/kernels/vnni.sh tests/kernels/bf16.sh
EXTRA_DIST += tests/kernels/bf16.sh tests/kernels/emulated/x86/build.sh
EXTRA_DIST += tests/kernels/vnni.sh tests/kernels/emulated/x86/immintrin.h \
	tests/kernels/emulated/x86/levels.c
