// A run's use of the shared threads.
#pragma once

#include "exec/step.h"

typedef struct rw_workers {
    rw_threads *threads;
    char *scratch; // For each thread, `scratch_size` bytes.
    size_t scratch_size;
    struct rw_pool *pool; // NULL while the caller's thread works alone.
} rw_workers;

size_t rw_threads_count(const rw_threads *threads);

// Between these, rw_parallel has the pool, unless another run had it first. Both may be repeated.
void rw_workers_acquire(rw_workers *workers);
void rw_workers_release(rw_workers *workers);
