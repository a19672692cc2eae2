check_PROGRAMS += tests/formats_test
TESTS += tests/formats_test
tests_formats_test_SOURCES = \
	tests/formats/suite.h tests/formats/suite.c \
	tests/formats/bytes.c \
	tests/formats/graphdef.c \
	tests/formats/no_memory.c \
	tests/formats/npy.c \
	tests/formats/onnx.c \
	tests/formats/onnx_saving.c \
	tests/formats/saved_model.c
tests_formats_test_LDADD = librwc.la $(test_libraries)
tests_formats_test_LDFLAGS = $(test_link_flags) \
	-Wl,--wrap=malloc,--wrap=calloc,--wrap=posix_memalign,--wrap=free,--wrap=mmap,--wrap=munmap
EXTRA_DIST += tests/formats/graphs tests/formats/models tests/formats/saved_models \
	tests/formats/refused.txt
