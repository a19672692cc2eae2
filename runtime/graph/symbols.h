// The table behind shape.h: records of 64-bit words, each stored once.
#pragma once

#include "graph/shape.h"
#include "graph/table.h"

typedef enum rw_record_kind {
    RW_RECORD_SIZE,            // A tag's hash, then arguments.
    RW_RECORD_INTEGER,         // Likewise.
    RW_RECORD_POLYNOMIAL,      // For each term: its coefficient, its degree, its factors.
    RW_RECORD_BROADCAST_SIZE,  // A sorted set of sizes.
    RW_RECORD_SHAPE,           // Its sizes.
    RW_RECORD_UNKNOWN_SHAPE,   // A tag's hash, then arguments.
    RW_RECORD_BROADCAST_SHAPE, // A sorted set of the keys of shapes.
} rw_record_kind;

typedef struct rw_record {
    rw_shape shape; // First, so that a shape's address is its record's.
    rw_dim key;
    rw_record_kind kind;
    int count;
    int64_t words[];
} rw_record;

struct rw_shapes {
    rw_arena *arena;
    rw_table table;
    uint32_t last_identity;
    int loop_depth; // Of the bodies that inference is now going through.
    RW_ARRAY(rw_record *) records;
};

// A broadcast of more operands than this is a plain symbol.
enum { RW_MAX_BROADCAST_PARTS = 16 };

const rw_record *rw_record_intern(rw_shapes *shapes, rw_record_kind kind, const int64_t *words,
                                  int count);
const rw_record *rw_record_tagged(rw_shapes *shapes, rw_record_kind kind, const char *tag,
                                  const rw_dim *arguments, int count);

static inline const rw_record *rw_record_of(const rw_shapes *shapes, rw_dim key) {
    return shapes->records.items[key - RW_DIM_BAND];
}

// Adds to a sorted set what `key` stands for: the members, if it is a record of `kind`, else
// itself. Returns the new count.
int rw_record_unite(const rw_shapes *shapes, rw_record_kind kind, rw_dim key, rw_dim *set,
                    int count);
