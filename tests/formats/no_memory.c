// Fails each allocation of a whole job in turn. The linker sends librwc's calls of the allocator
// here.
#include "suite.h"

#include "tests/support/files.h"

#include <glib/gstdio.h>
#include <rwc/rwc.h>
#include <sys/mman.h>

static long until_failure = -1, outstanding;

static bool grants(void) {
    return until_failure-- != 0;
}

static void *counted(void *memory) {
    outstanding += memory != NULL;
    return memory;
}

void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);
int __real_posix_memalign(void **memory, size_t alignment, size_t size);
void __real_free(void *memory);
void *__real_mmap(void *place, size_t size, int access, int flags, int file, off_t offset);
int __real_munmap(void *place, size_t size);

void *__wrap_malloc(size_t size) {
    return grants() ? counted(__real_malloc(size)) : NULL;
}

void *__wrap_calloc(size_t count, size_t size) {
    return grants() ? counted(__real_calloc(count, size)) : NULL;
}

int __wrap_posix_memalign(void **memory, size_t alignment, size_t size) {
    return !grants() || __real_posix_memalign(memory, alignment, size) || !counted(*memory);
}

void __wrap_free(void *memory) {
    outstanding -= memory != NULL;
    __real_free(memory);
}

void *__wrap_mmap(void *place, size_t size, int access, int flags, int file, off_t offset) {
    errno = ENOMEM;
    return grants() ? counted(__real_mmap(place, size, access, flags, file, offset)) : MAP_FAILED;
}

int __wrap_munmap(void *place, size_t size) {
    outstanding--;
    return __real_munmap(place, size);
}

static bool run_once(rw_graph *graph, bool plain, rw_error *error) {
    rw_graph *copy = rw_graph_copy(graph, error);
    rw_threads *threads = copy ? rw_threads_create(1, error) : NULL;
    rw_model *model = NULL;
    if (threads)
        model = rw_model_create(copy, &(rw_model_options){threads, .plain = plain}, error);
    else
        rw_graph_free(copy);
    rw_session *session = model ? rw_session_create(model, error) : NULL;
    rw_tensor *input = NULL;
    if (session) {
        rw_tensor type = rw_model_input(model, 0)->type;
        for (int axis = 0; axis < type.rank; axis++)
            type.sizes[axis] = type.sizes[axis] < 0 ? 2 : type.sizes[axis];
        input = rw_tensor_create(type.dtype, type.rank, type.sizes, error);
    }
    bool ran = input && rw_session_run(session, input, NULL, error);
    rw_tensor_free(input);
    rw_session_free(session);
    rw_model_free(model);
    rw_threads_free(threads);
    return ran;
}

static bool do_job(const char *input, const char *output, rw_error *error) {
    rw_context *own = rw_context_create(error);
    rw_graph *graph = own ? rw_graph_load(own, input, NULL, error) : NULL;
    bool done = graph && rw_graph_prune(graph, NULL, error) && run_once(graph, false, error) &&
                rw_graph_rewrite(graph, NULL, error) && run_once(graph, true, error) &&
                rw_graph_save(graph, output, error);
    rw_graph_free(graph);
    rw_context_free(own);
    return done;
}

static int count_entries(const char *folder) {
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    int count = 0;
    while (g_dir_read_name(listing))
        count++;
    return count;
}

START_TEST(a_failed_allocation_is_reported_and_leaves_nothing) {
    const char *onnx =
        write_file("in.onnx", encode(read_file(data_path("models/calls.txtpb")).data, true));
    const char *jobs[][2] = {
        {data_path("../../examples/demo/spirals.pb"), scratch_path("out/a.pbtxt")},
        {data_path("saved_models/keras"), scratch_path("out/a")},
        {onnx, scratch_path("out/a.onnx")},
    };
    const char *folder = scratch_path("out");
    ck_assert(!g_mkdir(folder, 0700));
    int files = count_entries("/proc/self/fd"), failures = 0;
    for (long granted = 0;; granted += 1 + granted / 64) {
        rw_error error = {0};
        long before = outstanding;
        until_failure = granted;
        bool done = do_job(jobs[_i][0], jobs[_i][1], &error), all_granted = until_failure >= 0;
        until_failure = -1;
        long leaked = outstanding - before;
        ck_assert_msg(!leaked, "%ld blocks leak after %ld allocations", leaked, granted);
        ck_assert_int_eq(count_entries("/proc/self/fd"), files);
        if (done && all_granted)
            break;
        // A job can do without what it only tries, such as counting a node's FLOPs.
        if (done) {
            remove_tree(jobs[_i][1]);
            continue;
        }
        ck_assert_msg(strstr(error.message, "memory"), "after %ld: %s", granted, error.message);
        ck_assert_int_eq(count_entries(folder), 0);
        failures++;
    }
    ck_assert_int_gt(failures, 50);
}
END_TEST

void add_no_memory_tests(TCase *tests) {
    tcase_add_loop_test(tests, a_failed_allocation_is_reported_and_leaves_nothing, 0, 3);
}
