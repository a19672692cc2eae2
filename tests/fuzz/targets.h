// What the fuzzer feeds, and `make check` replays. A target aborts if the library breaks a promise.
#pragma once

#include <rwc/graph.h>

typedef struct fuzz_bench {
    rw_context *context;
    char *folder;
} fuzz_bench;

fuzz_bench open_bench(void);
void close_bench(fuzz_bench *bench);

typedef struct fuzz_target {
    const char *name;
    void (*run)(const fuzz_bench *bench, rw_bytes input);
    bool is_text;
} fuzz_target;

// Aborts if there is none.
const fuzz_target *find_target(const char *name);

void fuzz_rules(const fuzz_bench *bench, rw_bytes input);
