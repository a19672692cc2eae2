// Errors and contexts, which every other part of librwc uses.
#ifndef RWC_BASE_H
#define RWC_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define RW_API __attribute__((visibility("default")))

#ifdef __cplusplus
#define RW_BEGIN_DECLARATIONS extern "C" {
#define RW_END_DECLARATIONS }
#else
#define RW_BEGIN_DECLARATIONS
#define RW_END_DECLARATIONS
#endif

RW_BEGIN_DECLARATIONS

typedef enum rw_status {
    RW_OK,
    RW_INVALID,     // A file, graph, tensor or argument is wrong.
    RW_UNSUPPORTED, // A valid graph needs an op or a dtype that librwc lacks.
    RW_SYSTEM,      // The operating system refused, as on a missing file or a full disk.
    RW_NO_MEMORY,   // An allocation failed, or would pass a limit.
} rw_status;

// A function that can fail returns false or NULL and fills in its last argument, unless that is
// NULL.
typedef struct rw_error {
    rw_status status;
    char message[1024];
} rw_error;

// Holds the ops, rules and kernels that graphs can use. Set it up from one thread; after that any
// number of threads can share it. It must outlive its graphs.
typedef struct rw_context rw_context;

RW_API rw_context *rw_context_create(rw_error *error);
RW_API void rw_context_free(rw_context *context);

RW_API const char *rw_version(void);

RW_END_DECLARATIONS

#endif
