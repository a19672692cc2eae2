// The thread pool, where the system is unkind to it.
#include "tests/exec/builder.h"

#include "exec/threads/pool.h"
#include "exec/threads/processors.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

// The linker sends the library's new threads here.
static atomic_int threads_left = INT_MAX;
int __real_pthread_create(pthread_t *thread, const pthread_attr_t *attr, void *(*start)(void *),
                          void *argument);

int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attr, void *(*start)(void *),
                          void *argument) {
    return threads_left-- > 0 ? __real_pthread_create(thread, attr, start, argument) : EAGAIN;
}

static void count_task(const rw_run *run, const void *state, size_t index, void *scratch) {
    (void)run;
    (void)scratch;
    ((char *)state)[index]++;
}

static bool runs_each_task_once(rw_threads *threads) {
    rw_workers workers = {.threads = threads};
    char counts[50] = {0};
    rw_workers_acquire(&workers);
    rw_parallel(&(rw_run){.workers = &workers}, sizeof counts, count_task, counts);
    rw_workers_release(&workers);
    for (size_t i = 0; i < sizeof counts; i++)
        if (counts[i] != 1)
            return false;
    return true;
}

START_TEST(work_is_done_by_the_threads_that_could_be_created) {
    rw_threads *threads = rw_threads_create(6, &error);
    threads_left = _i;
    ck_assert(runs_each_task_once(threads) && runs_each_task_once(threads));
    ck_assert_int_eq(threads_left, -1);
    threads_left = INT_MAX;
    rw_threads_free(threads);
}
END_TEST

static atomic_bool is_over;

static void *keep_busy(void *threads) {
    while (!is_over)
        runs_each_task_once(threads);
    return NULL;
}

START_TEST(a_child_forked_in_the_middle_of_a_job_has_a_pool) {
    rw_threads *threads = rw_threads_create(3, &error);
    pthread_t busy;
    is_over = false;
    ck_assert(runs_each_task_once(threads) && !pthread_create(&busy, NULL, keep_busy, threads));
    for (int round = 0; round < 10; round++) {
        pid_t child = fork();
        if (!child) {
            threads_left = 0; // ThreadSanitizer allows none here.
            rw_workers workers = {.threads = threads};
            rw_workers_acquire(&workers);
            bool has_pool = workers.pool;
            rw_workers_release(&workers);
            _exit(has_pool && runs_each_task_once(threads) ? 0 : 1);
        }
        int status = -1;
        ck_assert(waitpid(child, &status, 0) == child && status == 0);
    }
    is_over = true;
    ck_assert(!pthread_join(busy, NULL));
    rw_threads_free(threads);
}
END_TEST

static atomic_int stale_scratches;

static void check_scratch(const rw_run *run, const void *current, size_t index, void *scratch) {
    (void)index;
    if ((uintptr_t)scratch - (uintptr_t)current >= rw_threads_count(run->workers->threads))
        stale_scratches++;
}

// As it does when a node in a loop needs more than those before it.
START_TEST(scratch_can_be_replaced_while_the_threads_are_awake) {
    rw_workers workers = {.threads = rw_threads_create(4, &error), .scratch_size = 1};
    char places[2][4];
    rw_workers_acquire(&workers);
    for (int job = 0; job < 100000; job++) {
        workers.scratch = places[job % 2];
        rw_parallel(&(rw_run){.workers = &workers}, 4, check_scratch, places[job % 2]);
    }
    rw_workers_release(&workers);
    rw_threads_free(workers.threads);
    ck_assert_int_eq(stale_scratches, 0);
}
END_TEST

static const struct {
    const char *files[4][2]; // The first is the membership.
    size_t processors;
} quotas[] = {
    {{{"self", "0::/\n"}, {"cpu.max", "150000 100000\n"}}, 2},
    {{{"self", "0::/\n"}, {"cpu.max", "max 100000\n"}}, SIZE_MAX},
    {{{"self", "0::/a/b\n"}, {"a/cpu.max", "300000 100000\n"}, {"a/b/cpu.max", "max 100000\n"}}, 3},
    {{{"self", "0::/a/b\n"}, {"a/cpu.max", "800 100\n"}, {"a/b/cpu.max", "500 100\n"}}, 5},
    {{{"self", "5:cpuset:/b\n4:cpuacct,cpu:/a\n0::/\n"},
      {"cpu/a/cpu.cfs_quota_us", "400000\n"},
      {"cpu/a/cpu.cfs_period_us", "100000\n"}},
     4},
    {{{"self", "4:cpu:/docker/abc\n"},
      {"cpu/cpu.cfs_quota_us", "50000\n"},
      {"cpu/cpu.cfs_period_us", "100000\n"}},
     1},
    {{{"self", "4:cpu:/\n"}, {"cpu/cpu.cfs_quota_us", "-1\n"}, {"cpu/cpu.cfs_period_us", "1000\n"}},
     SIZE_MAX},
};

START_TEST(the_tightest_quota_of_any_control_group_counts) {
    g_autofree char *root = g_dir_make_tmp(NULL, NULL);
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    for (const char *const(*file)[2] = quotas[_i].files; **file; file++) {
        char *path = g_build_filename(root, (*file)[0], NULL);
        g_autofree char *folder = g_path_get_dirname(path);
        g_ptr_array_add(paths, path);
        ck_assert(!g_mkdir_with_parents(folder, 0700) &&
                  g_file_set_contents(path, (*file)[1], -1, NULL));
    }
    ck_assert_uint_eq(rw_processors_in_quota(paths->pdata[0], root), quotas[_i].processors);
    for (unsigned i = 0; i < paths->len; i++)
        for (char *path = paths->pdata[i]; strlen(path) >= strlen(root) && !g_remove(path);)
            *strrchr(path, '/') = '\0';
}
END_TEST

void add_thread_tests(TCase *cases) {
    tcase_add_loop_test(cases, work_is_done_by_the_threads_that_could_be_created, 0, 3);
    tcase_add_test(cases, a_child_forked_in_the_middle_of_a_job_has_a_pool);
    tcase_add_test(cases, scratch_can_be_replaced_while_the_threads_are_awake);
    tcase_add_loop_test(cases, the_tightest_quota_of_any_control_group_counts, 0,
                        (int)RW_COUNT(quotas));
}
