// A run's use of the shared threads.
#pragma once

#include "exec/step.h"

typedef struct rw_crew {
    rw_threads *threads;
    char *scratch; // For each thread, `scratch_size` bytes.
    size_t scratch_size;
    bool has_helpers;
} rw_crew;

size_t rw_threads_count(const rw_threads *threads);

// Runs `work` on the caller's thread. If `wants_help` and the pool is free, its threads stand by
// for rw_parallel meanwhile, and sleep afterwards. `work` must not unwind.
bool rw_crew_lead(rw_crew *crew, bool wants_help, bool (*work)(void *context), void *context);
