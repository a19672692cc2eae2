#include "kernels/kernels.h"

#include <stdlib.h>
#include <string.h>

static const rw_kernels *const levels[] = {
    &rw_kernels_baseline,
#if defined(__x86_64__)
    &rw_kernels_avx2,
    &rw_kernels_avx512,
#elif defined(__aarch64__)
    &rw_kernels_neon,
#endif
};
enum { LEVEL_COUNT = sizeof levels / sizeof levels[0] };

static size_t runnable_levels(void) {
#if defined(__x86_64__)
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma"))
        return 1;
    if (!__builtin_cpu_supports("avx512f") || !__builtin_cpu_supports("avx512dq") ||
        !__builtin_cpu_supports("avx512bw") || !__builtin_cpu_supports("avx512vl"))
        return 2;
#endif
    return LEVEL_COUNT;
}

const rw_kernels *rw_kernels_level(size_t index) {
    return index < runnable_levels() ? levels[index] : NULL;
}

const rw_kernels *rw_kernels_select(void) {
    size_t highest = runnable_levels() - 1;
    const char *cap = getenv("RWC_ISA");
    if (!cap || !*cap)
        return levels[highest];
    for (size_t i = 0; i < LEVEL_COUNT; i++)
        if (strcmp(cap, levels[i]->name) == 0)
            return levels[i < highest ? i : highest];
    return NULL;
}
