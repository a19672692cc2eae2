// In place of dispatch.c: the levels whose intrinsics are emulated.
#include "kernels/kernels.h"

#ifndef LEVELS
#define LEVELS &rw_kernels_avx2_dot, &rw_kernels_avx512, &rw_kernels_avx512_dot
#endif

const rw_kernels *rw_kernels_level(size_t index) {
    const rw_kernels *levels[] = {LEVELS};
    return index < sizeof levels / sizeof levels[0] ? levels[index] : NULL;
}
