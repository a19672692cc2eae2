#!/bin/sh
# Tests the quantized kernels for AVX-VNNI and AVX-512 on any processor with AVX2, by emulating their
# intrinsics.
set -eu
if ! grep -qw avx2 /proc/cpuinfo || ! echo '#include <simde/x86/avx512.h>' | gcc -E - >/dev/null; then
    echo "skipped: needs AVX2, gcc and SIMDe"
    exit 77
fi
if [ -n "${RWC_SANITIZED:-}" ]; then
    echo "skipped: this makes its own build, which has no sanitizer"
    exit 77
fi
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
emulated=$RWC_SOURCE/tests/kernels/emulated

compile() {
    gcc -std=c11 -ffp-contract=fast -fno-math-errno -mavx2 -mfma -mf16c -Wno-psabi -D_GNU_SOURCE \
        -I"$emulated" -I"$emulated/x86" -I"$RWC_SOURCE/runtime" -I"$RWC_SOURCE" "$@"
}

# Unoptimized, the emulation compiles in seconds.
level() {
    flags=$1
    shift
    for file; do
        # shellcheck disable=SC2086
        compile $flags -c -o "$file$flags.o" "$RWC_SOURCE/runtime/kernels/$file.c"
    done
}

integer="byte_product byte_rows nibble_product tile_bytes tile_nibbles tile_shorts table"
shared="block_product byte_sink byte_winograd bytes convert program tile tile_narrowed"
# shellcheck disable=SC2086
{
    level "-DRW_FOR_AVX2" $shared
    level "-DRW_FOR_AVX2 -DRW_FOR_DOT" $integer
    level "-DRW_FOR_AVX512" $shared $integer
    level "-DRW_FOR_AVX512 -DRW_FOR_DOT" $integer
}
# The tables also name kernels that this test never calls.
compile -O1 -static -o test "$RWC_SOURCE/tests/kernels/quantized_test.c" "$emulated/x86/levels.c" \
    "$RWC_SOURCE/tests/support/main.c" ./*.o -lm -Wl,--unresolved-symbols=ignore-all
./test
