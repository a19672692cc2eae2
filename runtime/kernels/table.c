// One instruction set's table of kernels, and the yardstick that they are measured against.
#include "kernels/vector.h"

#if defined(RW_FOR_DOT)
#define LEVEL_NAME DOT_ISA_NAME
#else
#define LEVEL_NAME ISA_NAME

double KERNEL(peak_flops)(size_t rounds) {
    enum { CHAINS = 14 }; // enough to hide the latency of two or three multiply-add units
    volatile float opaque = 0.5f;
    vec factor = vec_splat(opaque), chains[CHAINS];
    UNROLL for (int i = 0; i < CHAINS; i++) chains[i] = vec_splat(opaque);
    for (size_t round = 0; round < rounds; round++) {
        UNROLL for (int i = 0; i < CHAINS; i++) chains[i] = vec_fma(chains[i], factor, factor);
    }
    UNROLL for (int i = 0; i < CHAINS; i++) opaque = vec_sum(chains[i]);
    return 2.0 * LANES * CHAINS * (double)rounds;
}
#endif

#define ENTRY(result, name, parameters) .name = KERNEL(name),
#define INTEGER_ENTRY(result, name, parameters) .name = INTEGER_KERNEL(name),
const rw_kernels INTEGER_KERNEL(kernels) = {
    .name = LEVEL_NAME, .lanes = LANES, RW_KERNELS(ENTRY) RW_INTEGER_KERNELS(INTEGER_ENTRY)};
