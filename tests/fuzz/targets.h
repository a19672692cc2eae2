// What the fuzzer feeds, and `make check` replays. A target aborts if the library breaks a promise.
#pragma once

#include "graph/arena.h"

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

// From the text form of a model. False if that does not parse.
bool encode_onnx(rw_arena *arena, rw_bytes text, rw_bytes *binary);

void fuzz_rules(const fuzz_bench *bench, rw_bytes input);
void fuzz_lsp_messages(const fuzz_bench *bench, rw_bytes input);
void fuzz_lsp_document(const fuzz_bench *bench, rw_bytes input);
void fuzz_pattern(const fuzz_bench *bench, rw_bytes input); // As `rwgraph find` takes it.
