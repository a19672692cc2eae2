#include "exec/run/profile.h"

#include <time.h>

typedef struct rw_step_record {
    const rw_operation *operation;
    size_t ordinal;
    rw_step_profile totals;
} record;

double rw_seconds_now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

void rw_profile_clear(rw_profile *profile) {
    profile->records.count = 0;
    rw_table_clear(&profile->by_step);
    rw_arena_rewind(profile->arena, (rw_arena_mark){0});
}

void rw_profile_run(rw_profile *profile, const rw_array *inputs, int count) {
    uint64_t types = 0;
    for (int i = 0; i < count; i++) {
        const rw_tensor *input = &inputs[i].tensor;
        if (input->dtype)
            types = rw_hash(input->sizes, (size_t)input->rank * sizeof *input->sizes,
                            types + input->dtype);
    }
    if (types != profile->input_types)
        rw_profile_clear(profile);
    profile->input_types = types;
    for (size_t i = 0; i < profile->records.count; i++)
        profile->records.items[i]->totals.flops = profile->records.items[i]->totals.bytes = 0;
}

static bool is_same_step(const void *item, const void *key) {
    const record *a = item, *b = key;
    return a->operation == b->operation && a->ordinal == b->ordinal && a->totals.op == b->totals.op;
}

double rw_profile_step(rw_profile *profile, const rw_bound_step *bound, size_t ordinal,
                       double start) {
    double seconds = rw_seconds_now() - start;
    const rw_node *node = bound->operation->node;
    const record key = {
        bound->operation, ordinal, {.op = bound->step.label ? bound->step.label : node->op->name}};
    uint64_t hash = rw_hash_pointer(bound->operation) + ordinal;
    record *found = rw_table_find(&profile->by_step, hash, is_same_step, &key);
    if (!found) {
        found = rw_duplicate(profile->arena, &key, 1, sizeof key);
        found->totals.node = rw_node_name(node);
        RW_PUSH(profile->arena, profile->records, found);
        rw_table_add(&profile->by_step, profile->arena, hash, found);
    }
    found->totals.seconds += seconds;
    found->totals.flops += bound->step.flops;
    found->totals.bytes += bound->bytes;
    return rw_seconds_now();
}

rw_step_profile rw_profile_record(const rw_profile *profile, size_t index) {
    return index < profile->records.count ? profile->records.items[index]->totals
                                          : (rw_step_profile){"", "", 0, 0, 0};
}
