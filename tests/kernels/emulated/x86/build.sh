#!/bin/sh
# Builds kernels with emulated intrinsics in a folder of their own, or else skips the test.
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
cd "$work" || exit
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

# The tables also name kernels that a test never calls. LEVELS lists the tables to use.
run_test() {
    test=$1
    shift
    compile -O1 -static -o test "$@" "$RWC_SOURCE/tests/kernels/$test.c" "$emulated/x86/levels.c" \
        "$RWC_SOURCE/tests/support/main.c" ./*.o -lm -Wl,--unresolved-symbols=ignore-all
    ./test
}
