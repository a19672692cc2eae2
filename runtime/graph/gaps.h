// The free stretches of a heap, whether of addresses or of offsets.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// Further gaps are given up, which bounds the time of each call.
enum { RW_MOST_GAPS = 512 };

typedef struct rw_gap {
    size_t start, size;
} rw_gap;

// All zeros has none.
typedef struct rw_gaps {
    size_t count;
    rw_gap items[RW_MOST_GAPS]; // In order, and never adjacent.
} rw_gaps;

// Takes the start of the smallest gap that is large enough, if there is one.
bool rw_gaps_take(rw_gaps *gaps, size_t size, size_t *start);
void rw_gaps_give(rw_gaps *gaps, rw_gap freed);
