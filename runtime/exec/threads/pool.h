// A run's use of the shared threads.
#pragma once

#include "exec/step.h"

typedef struct rw_workers {
    rw_threads *threads;
    char *scratch; // For each thread, `scratch_size` bytes.
    size_t scratch_size;
    struct rw_pool *pool; // NULL while the caller's thread works alone.
    bool is_flushing;     // The caller's thread, whose own mode is then kept here.
    uint64_t float_mode;
} rw_workers;

size_t rw_threads_count(const rw_threads *threads);

// Between these, rw_parallel has the pool, unless another run had it first. Both may be repeated.
void rw_workers_acquire(rw_workers *workers);
void rw_workers_release(rw_workers *workers);

// Changing how a thread treats subnormal numbers takes as long as a small step. So a step may leave
// them flushed for the next, until the second of these is called.
bool rw_take_step(const rw_run *run, const rw_step *step);
void rw_restore_float_mode(rw_workers *workers);
