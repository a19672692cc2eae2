// For files of plain loops over elements.
#pragma once

#ifndef __clang__
// At -O2, GCC otherwise vectorizes only loops whose length it knows.
#pragma GCC optimize("vect-cost-model=dynamic")
#endif

#include <stdbool.h>
#include <stdint.h>

// In a form for SSE2, which compares no vectors of 64 bits.
static inline bool rw_has_bits(uint64_t number) {
    return (uint32_t)(number | number >> 32) != 0;
}
