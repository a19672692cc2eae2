# Each of vector_kernels is written once and compiled once for each instruction set, and
# integer_kernels once more where that has an extension for dot products of bytes.
integer_kernels = \
	runtime/kernels/byte_depthwise.c \
	runtime/kernels/byte_product.c \
	runtime/kernels/byte_rows.c \
	runtime/kernels/nibble_product.c \
	runtime/kernels/tile_bytes.c \
	runtime/kernels/tile_nibbles.c \
	runtime/kernels/tile_shorts.c \
	runtime/kernels/table.c

vector_kernels = \
	runtime/kernels/block_product.c \
	runtime/kernels/byte_sink.c \
	runtime/kernels/byte_winograd.c \
	runtime/kernels/bytes.c \
	runtime/kernels/depthwise.c \
	runtime/kernels/windows.c \
	runtime/kernels/winograd.c \
	runtime/kernels/program.c \
	runtime/kernels/normalize.c \
	runtime/kernels/attention.c \
	runtime/kernels/rotary.c \
	runtime/kernels/fold.c \
	runtime/kernels/convert.c \
	runtime/kernels/move.c \
	runtime/kernels/gemm.c \
	runtime/kernels/pack.c \
	runtime/kernels/pairs.c \
	runtime/kernels/rescale.c \
	runtime/kernels/tile.c \
	runtime/kernels/tile_narrowed.c \
	$(integer_kernels)

librwc_la_SOURCES += \
	runtime/kernels/dispatch.c \
	runtime/kernels/attention.h \
	runtime/kernels/blocks.h \
	runtime/kernels/byte_panels.h \
	runtime/kernels/convolution.h \
	runtime/kernels/halves.h \
	runtime/kernels/integer_vector.h \
	runtime/kernels/quantized.h \
	runtime/kernels/gemm.h \
	runtime/kernels/tile.h \
	runtime/kernels/kernels.h \
	runtime/kernels/program.h \
	runtime/kernels/rows.h \
	runtime/kernels/transcendental.h \
	runtime/kernels/vector.h

kernel_flags = $(AM_CFLAGS) -ffp-contract=fast -fno-math-errno

kernel_libraries += runtime/kernels/libbaseline.la
runtime_kernels_libbaseline_la_SOURCES = $(vector_kernels)
runtime_kernels_libbaseline_la_CFLAGS = $(kernel_flags)

kernel_libraries += runtime/kernels/libpairs.la
runtime_kernels_libpairs_la_SOURCES = runtime/kernels/tile.c
runtime_kernels_libpairs_la_CFLAGS = $(kernel_flags) -DRW_FOR_PAIRS

if X86_64
# Few processors lack AVX2.
runtime/kernels/libbaseline_la-%.lo: CFLAGS += $(cold_flags)
runtime/kernels/libpairs_la-%.lo: CFLAGS += $(cold_flags)
kernel_libraries += runtime/kernels/libavx2.la runtime/kernels/libavx512.la
runtime_kernels_libavx2_la_SOURCES = $(vector_kernels)
runtime_kernels_libavx2_la_CFLAGS = $(kernel_flags) -DRW_FOR_AVX2 -mavx2 -mfma -mf16c
runtime_kernels_libavx512_la_SOURCES = $(vector_kernels)
runtime_kernels_libavx512_la_CFLAGS = $(kernel_flags) -DRW_FOR_AVX512 -mfma \
	-mavx512f -mavx512dq -mavx512bw -mavx512vl
kernel_libraries += runtime/kernels/libinterleaved.la runtime/kernels/libbf16.la
runtime_kernels_libinterleaved_la_SOURCES = runtime/kernels/tile.c
runtime_kernels_libinterleaved_la_CFLAGS = $(runtime_kernels_libavx512_la_CFLAGS) \
	-DRW_FOR_INTERLEAVED
runtime_kernels_libbf16_la_SOURCES = runtime/kernels/tile.c
runtime_kernels_libbf16_la_CFLAGS = $(runtime_kernels_libavx512_la_CFLAGS) -DRW_FOR_PAIRS \
	-mavx512bf16
kernel_libraries += runtime/kernels/libavxvnni.la runtime/kernels/libavx512vnni.la
runtime_kernels_libavxvnni_la_SOURCES = $(integer_kernels)
runtime_kernels_libavxvnni_la_CFLAGS = $(runtime_kernels_libavx2_la_CFLAGS) -DRW_FOR_DOT -mavxvnni
runtime_kernels_libavx512vnni_la_SOURCES = $(integer_kernels)
runtime_kernels_libavx512vnni_la_CFLAGS = $(runtime_kernels_libavx512_la_CFLAGS) -DRW_FOR_DOT \
	-mavx512vnni
endif

if AARCH64
kernel_libraries += runtime/kernels/libneon.la
runtime_kernels_libneon_la_SOURCES = $(vector_kernels)
runtime_kernels_libneon_la_CFLAGS = $(kernel_flags) -DRW_FOR_NEON
kernel_libraries += runtime/kernels/libneondot.la
runtime_kernels_libneondot_la_SOURCES = $(integer_kernels)
runtime_kernels_libneondot_la_CFLAGS = $(runtime_kernels_libneon_la_CFLAGS) -DRW_FOR_DOT \
	-march=armv8.2-a+dotprod
endif
