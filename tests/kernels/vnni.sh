#!/bin/sh
# Tests the quantized kernels for AVX-VNNI and AVX-512 on any processor with AVX2, by emulating their
# intrinsics.
set -eu
# shellcheck source=tests/kernels/emulated/x86/build.sh
. "$RWC_SOURCE/tests/kernels/emulated/x86/build.sh"

integer="byte_depthwise byte_product byte_rows nibble_product tile_bytes tile_nibbles tile_shorts table"
shared="block_product byte_sink byte_winograd bytes convert program tile tile_narrowed windows"
# shellcheck disable=SC2086
{
    level "-DRW_FOR_AVX2" $shared
    level "-DRW_FOR_AVX2 -DRW_FOR_DOT" $integer
    level "-DRW_FOR_AVX512" $shared $integer
    level "-DRW_FOR_AVX512 -DRW_FOR_DOT" $integer
}
run_test byte_sums_test
run_test narrow_weights_test
run_test bytes_test
