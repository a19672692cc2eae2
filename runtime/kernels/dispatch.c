#include "kernels/kernels.h"

#include <stdlib.h>
#include <string.h>

#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(__aarch64__)
#include <sys/auxv.h>
#endif

static bool always(void) {
    return true;
}

#if defined(__x86_64__)
static bool has_avx2(void) {
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
}

// Not every compiler's __builtin_cpu_supports knows it.
static bool has_avxvnni(void) {
    enum { EXTENDED_FEATURES = 7, AVXVNNI = 1 << 4 };
    unsigned a, b, c, d;
    return has_avx2() && __get_cpuid_count(EXTENDED_FEATURES, 1, &a, &b, &c, &d) && (a & AVXVNNI);
}

static bool has_avx512(void) {
    return has_avx2() && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
           __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
}

static bool has_avx512vnni(void) {
    return has_avx512() && __builtin_cpu_supports("avx512vnni");
}
#elif defined(__aarch64__)
static bool has_neondot(void) {
    return getauxval(AT_HWCAP) & HWCAP_ASIMDDP;
}
#endif

static const struct {
    const rw_kernels *kernels;
    bool (*runs)(void);
} levels[] = {
    {&rw_kernels_baseline, always},
#if defined(__x86_64__)
    {&rw_kernels_avx2, has_avx2},     {&rw_kernels_avx2_dot, has_avxvnni},
    {&rw_kernels_avx512, has_avx512}, {&rw_kernels_avx512_dot, has_avx512vnni},
#elif defined(__aarch64__)
    {&rw_kernels_neon, always},
    {&rw_kernels_neon_dot, has_neondot},
#endif
};
enum { LEVEL_COUNT = sizeof levels / sizeof levels[0] };

const rw_kernels *rw_kernels_level(size_t index) {
    for (size_t i = 0; i < LEVEL_COUNT; i++)
        if (levels[i].runs() && index-- == 0)
            return levels[i].kernels;
    return NULL;
}

static const rw_kernels *highest_up_to(size_t level) {
    while (level > 0 && !levels[level].runs())
        level--;
    return levels[level].kernels;
}

const rw_kernels *rw_kernels_select(void) {
    const char *cap = getenv("RWC_ISA");
    if (!cap || !*cap)
        return highest_up_to(LEVEL_COUNT - 1);
    for (size_t i = 0; i < LEVEL_COUNT; i++)
        if (strcmp(cap, levels[i].kernels->name) == 0)
            return highest_up_to(i);
    return NULL;
}
