#!/bin/sh
# Builds the kernels and their tests for AArch64, and runs them under qemu-user.
set -eu
compiler=aarch64-linux-gnu-gcc
if ! command -v $compiler >/dev/null || ! command -v qemu-aarch64 >/dev/null; then
    echo "skipped: needs $compiler and qemu-aarch64"
    exit 77
fi
if [ -n "${RWC_SANITIZED:-}" ]; then
    echo "skipped: this makes its own build, which has no sanitizer"
    exit 77
fi
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

compile() {
    $compiler -std=c11 -O1 -ffp-contract=fast -fno-math-errno -Wall -Wextra -Werror -D_GNU_SOURCE \
        -I"$RWC_SOURCE/tests/kernels/emulated" -I"$RWC_SOURCE/runtime" -I"$RWC_SOURCE" "$@"
}

# The other tests cover the baseline, so here NEON stands in for it as well.
compile -DRW_FOR_NEON -c "$RWC_SOURCE"/runtime/kernels/*.c
for file in byte_depthwise byte_product byte_rows nibble_product tile_bytes tile_nibbles tile_shorts table; do
    compile -DRW_FOR_NEON -DRW_FOR_DOT -march=armv8.2-a+dotprod -c -o "dot_$file.o" \
        "$RWC_SOURCE/runtime/kernels/$file.c"
done
for test in "$RWC_SOURCE"/tests/kernels/*_test.c; do
    compile -static -o test "$test" "$RWC_SOURCE/tests/support/main.c" ./*.o -lm \
        -Wl,--defsym=rw_kernels_baseline=rw_kernels_neon
    qemu-aarch64 ./test
done
