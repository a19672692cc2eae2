// Running graphs. A model holds a graph and its weights, and any number of threads can share it. A
// session holds the memory of one run at a time, so each thread needs its own.
#ifndef RWC_SESSION_H
#define RWC_SESSION_H

#include <rwc/graph.h>

RW_BEGIN_DECLARATIONS

typedef struct rw_threads rw_threads;
typedef struct rw_model rw_model;
typedef struct rw_session rw_session;

enum { RW_MAX_THREADS = 1024 };

// Worker threads for several models to share. `count` includes the caller's thread, and 0 means one
// for each processor that the process may use. They serve one run at a time: a run that finds them
// busy goes on with its own thread. They must outlive their models.
RW_API rw_threads *rw_threads_create(int count, rw_error *error);
RW_API void rw_threads_free(rw_threads *threads);

typedef enum rw_precision {
    RW_PRECISION_F32,
    RW_PRECISION_BF16, // Products may round their factors to bfloat16, where that is faster.
} rw_precision;

// All zeros are the defaults.
typedef struct rw_model_options {
    rw_threads *threads; // NULL gives the model threads of its own, one for each processor.
    rw_precision precision;
    bool plain; // No rewriting and no fast kernels: slow, and a reference for everything else.
    // Picks rules and numerics; the target is `native` unless this names another. May be NULL.
    const struct rw_rewrite_options *rewrite;
} rw_model_options;

// Takes over the graph, even if it fails. The model's inputs and outputs are the graph's, in the
// same order. `options` may be NULL. RW_UNSUPPORTED names every op that cannot run.
RW_API rw_model *rw_model_create(rw_graph *graph, const rw_model_options *options, rw_error *error);
RW_API void rw_model_free(rw_model *model); // After its sessions.

typedef struct rw_port {
    const char *name;
    rw_tensor type; // An unknown rank or size is -1.
    bool optional;  // An input that the outputs do not need.
} rw_port;

RW_API int rw_model_input_count(const rw_model *model);
RW_API const rw_port *rw_model_input(const rw_model *model, int index);
RW_API int rw_model_output_count(const rw_model *model);
RW_API const rw_port *rw_model_output(const rw_model *model, int index);

// The index of the tensor with this name or signature key, or -1.
RW_API int rw_model_find_input(const rw_model *model, const char *name);
RW_API int rw_model_find_output(const rw_model *model, const char *name);

RW_API rw_session *rw_session_create(rw_model *model, rw_error *error);
RW_API void rw_session_free(rw_session *session);

// Does the binding that a first run on inputs of these types would do; their data is not read.
// rw_session_output then gives the outputs' types, with -1 where the data decides.
RW_API bool rw_session_prepare(rw_session *session, const rw_tensor *inputs, rw_error *error);

// `inputs` has a tensor for each input; an optional one may be all zeros. `outputs` has one for
// each output, of the right type, to be written. Where its data is NULL, or if `outputs` is, the
// session supplies the memory, and keeps it for later runs. docs/running.md says what allocates.
RW_API bool rw_session_run(rw_session *session, const rw_tensor *inputs, const rw_tensor *outputs,
                           rw_error *error);

// A result of the last run, valid until the session is next used.
RW_API const rw_tensor *rw_session_output(const rw_session *session, int index);

// Memory with a count of its holders. It may outlive its session and its model, and any thread may
// retain or release it. Both take NULL.
typedef struct rw_buffer rw_buffer;
RW_API void rw_buffer_retain(rw_buffer *buffer);
RW_API void rw_buffer_release(rw_buffer *buffer);

// A tensor with strides, and what holds its data.
typedef struct rw_array {
    rw_tensor tensor;             // Its data is at the first element.
    int64_t strides[RW_MAX_RANK]; // In elements. Those of an input may be zero or negative.
    rw_buffer *buffer;            // NULL for memory of the caller's own.
    bool is_shared; // Of a result: others may hold the same elements, so do not write.
} rw_array;

// The same dense tensor, with no buffer.
RW_API rw_array rw_array_of(const rw_tensor *tensor);

// Runs the model for results that the caller keeps: release the buffer of each. No later call
// changes them. They are dense, but for a cache, such as a decoder's `present`, which has room to
// grow. When that is fed back as it is, it grows in place. On failure there is nothing to release.
RW_API bool rw_session_call(rw_session *session, const rw_array *inputs, rw_array *outputs,
                            rw_error *error);

typedef struct rw_step_profile {
    const char *node, *op;
    double seconds;      // Over all runs since profiling began or the inputs' types last changed.
    double flops, bytes; // Of one run.
} rw_step_profile;

// While profiling is on, runs list and time their steps, those inside branches and loops too.
RW_API void rw_session_set_profiling(rw_session *session, bool on);
RW_API size_t rw_session_step_count(const rw_session *session);
RW_API rw_step_profile rw_session_step(const rw_session *session, size_t index);

// What an application's kernel is given. The outputs have their types and memory already.
typedef struct rw_kernel_call {
    const rw_node *node;            // For rw_node_attr.
    const rw_tensor *const *inputs; // NULL where absent.
    const rw_tensor *outputs;
    int input_count, output_count;
    void *data;               // As registered.
    const struct rw_run *run; // For rw_kernel_parallel.
} rw_kernel_call;

// Returns false to decline, say for a dtype that it lacks, and the op's meaning runs instead.
// Sessions may call it from several threads at once.
typedef bool rw_kernel_function(const rw_kernel_call *call);

// Gives a declared op a fast kernel. Its outputs' types still come from its declaration.
RW_API bool rw_context_set_kernel(rw_context *context, const char *op, rw_kernel_function *kernel,
                                  void *data, rw_error *error);

// For a kernel: runs task(data, 0) to task(data, count - 1) on the model's threads.
RW_API void rw_kernel_parallel(const rw_kernel_call *call, size_t count,
                               void (*task)(void *data, size_t index), void *data);

RW_END_DECLARATIONS

#endif
