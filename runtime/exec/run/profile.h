// The time of each step, over many runs and over the turns of loops.
#pragma once

#include "exec/bind/segment.h"

typedef struct rw_profile {
    rw_arena *arena;
    bool is_on;
    RW_ARRAY(struct rw_step_record *) records; // In the order in which they first ran.
    rw_table by_step;
    uint64_t input_types; // A hash.
} rw_profile;

double rw_seconds_now(void);

void rw_profile_clear(rw_profile *profile);

// Starts the counts of one run, and everything anew if the inputs' types have changed.
void rw_profile_run(rw_profile *profile, const rw_array *inputs, int count);

// For step `ordinal` of an operation, which began at `start`. Returns the time at which it is done.
double rw_profile_step(rw_profile *profile, const rw_bound_step *bound, size_t ordinal,
                       double start);

rw_step_profile rw_profile_record(const rw_profile *profile, size_t index);
