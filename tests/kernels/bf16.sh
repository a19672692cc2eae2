#!/bin/sh
# Tests the products for AVX512-BF16 on any processor with AVX2, by emulating their intrinsics.
set -eu
# shellcheck source=tests/kernels/emulated/x86/build.sh
. "$RWC_SOURCE/tests/kernels/emulated/x86/build.sh"

level "-DRW_FOR_AVX512 -D__builtin_cpu_supports(feature)=1" gemm pack pairs table
level "-DRW_FOR_AVX512 -DRW_FOR_PAIRS" tile
run_test contraction_test -DLEVELS='&rw_kernels_avx512' -DONLY_TESTS='"bfloat16"'
