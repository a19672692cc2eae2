// A run's use of the shared threads.
#pragma once

#include "exec/step.h"

typedef struct rw_crew {
    rw_threads *threads;
    char *scratch; // For each thread, `scratch_size` bytes.
    size_t scratch_size;
    bool has_pool; // It took the pool at its first parallel step.
} rw_crew;

size_t rw_threads_count(const rw_threads *threads);

// Ends a run: puts the workers to sleep and lets another run have them.
void rw_crew_dismiss(rw_crew *crew);
