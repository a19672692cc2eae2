// The attributes of nodes.
#ifndef RWC_ATTR_H
#define RWC_ATTR_H

#include <rwc/tensor.h>

RW_BEGIN_DECLARATIONS

typedef struct rw_graph rw_graph;
typedef struct rw_attr rw_attr;

// May hold NULs, and is followed by one.
typedef struct rw_bytes {
    const char *data;
    size_t size;
} rw_bytes;

// A shape as a file states it.
typedef struct rw_sizes {
    int rank;                  // -1 if unknown.
    const int64_t *sizes;      // -1 where unknown.
    const char *const *labels; // NULL, or a name or NULL for each size. Names prove nothing.
} rw_sizes;

// Names one of the graph's functions.
typedef struct rw_func {
    const char *name;
    const rw_attr *attrs;
    int attr_count;
} rw_func;

typedef enum rw_attr_kind {
    RW_ATTR_OPAQUE, // Only the file's format understands it; `s` holds its encoding.
    RW_ATTR_BOOL,
    RW_ATTR_INT,
    RW_ATTR_TYPE,
    RW_ATTR_FLOAT,
    RW_ATTR_STRING,
    RW_ATTR_SHAPE,
    RW_ATTR_TENSOR,
    RW_ATTR_GRAPH,
    RW_ATTR_FUNC,
} rw_attr_kind;

struct rw_attr {
    const char *name;
    uint8_t kind; // An rw_attr_kind.
    bool is_list;
    bool is_compact; // A large tensor that repeats a value, and has no data. Only librwc sets this.
    int count;       // Of a list. Empty lists of all kinds are equal.
    union {
        int64_t i; // Also a bool or an rw_dtype.
        float f;
        rw_bytes s;
        const rw_sizes *shape;
        const rw_tensor *tensor; // Its data is NULL unless it is numbers that could be decoded.
        rw_graph *graph;
        const rw_func *func;

        const int64_t *ints;
        const float *floats;
        const rw_bytes *strings;
        const rw_sizes *shapes;
        const rw_tensor *tensors;
        rw_graph *const *graphs;
        const rw_func *funcs;
    };
    // What the format needs to write this very value back as it came; NULL for a new value.
    const void *origin;
};

RW_END_DECLARATIONS

#endif
