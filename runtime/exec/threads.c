#include "exec/threads.h"

#include <pthreadpool.h>
#include <sched.h>
#include <stdatomic.h>
#include <unistd.h>

// The tasks that one worker starts on, alone in its cache line.
typedef struct share {
    _Alignas(64) atomic_size_t next;
    size_t end;
} share;

struct rw_threads {
    rw_arena *arena;
    size_t count;
    atomic_bool taken;
    // The rest belong to the run that took them.
    pthreadpool_t pool; // Made on first use, which small models never come to.
    pid_t owner;        // A forked child has none of the pool's threads.
    share *shares;
};

static size_t usable_processors(void) {
    cpu_set_t set;
    return sched_getaffinity(0, sizeof set, &set) ? RW_MAX_THREADS : (size_t)CPU_COUNT(&set);
}

static rw_threads *make_threads(rw_arena *arena, size_t count) {
    rw_threads *threads = RW_NEW(arena, rw_threads, 1);
    threads->arena = arena;
    threads->count = count;
    threads->shares = rw_block_alloc(arena, count, sizeof(share));
    return threads;
}

rw_threads *rw_threads_create(int count, rw_error *error) {
    if (count < 0 || count > RW_MAX_THREADS) {
        rw_fail(error, RW_INVALID, "cannot use %d threads: the most is %d", count, RW_MAX_THREADS);
        return NULL;
    }
    size_t wanted = count ? (size_t)count : usable_processors();
    rw_arena *arena = rw_arena_create(error);
    rw_threads *threads = NULL;
    if (arena && RW_TRY(arena, error, threads = make_threads(arena, wanted)))
        return threads;
    rw_arena_free(arena);
    return NULL;
}

void rw_threads_free(rw_threads *threads) {
    if (!threads)
        return;
    if (threads->owner == getpid())
        pthreadpool_destroy(threads->pool);
    rw_arena_free(threads->arena);
}

size_t rw_threads_count(const rw_threads *threads) {
    return threads->count;
}

static bool take_pool(rw_crew *crew) {
    rw_threads *threads = crew->threads;
    if (crew->has_pool)
        return true;
    if (threads->count == 1 || atomic_load_explicit(&threads->taken, memory_order_relaxed) ||
        atomic_exchange(&threads->taken, true))
        return false;
    pid_t process = getpid();
    if (threads->owner != process) {
        // Should this fail, pthreadpool takes NULL to mean the caller's thread.
        threads->pool = pthreadpool_create(threads->count);
        threads->owner = process;
    }
    crew->has_pool = true;
    return true;
}

static void do_nothing(void *context, size_t index) {
    (void)context;
    (void)index;
}

void rw_crew_dismiss(rw_crew *crew) {
    if (!crew->has_pool)
        return;
    rw_threads *threads = crew->threads;
    pthreadpool_parallelize_1d(threads->pool, do_nothing, NULL, threads->count,
                               PTHREADPOOL_FLAG_YIELD_WORKERS);
    crew->has_pool = false;
    atomic_store(&threads->taken, false);
}

typedef struct job {
    const rw_run *run;
    rw_task *task;
    const void *state;
    size_t count;
} job;

static void work_alone(void *context, size_t worker) {
    (void)worker;
    const job *work = context;
    for (size_t index = 0; index < work->count; index++)
        work->task(work->run, work->state, index, work->run->crew->scratch);
}

// pthreadpool does not tell a task its thread, which scratch memory needs. So it is given one item
// for each worker, and these deal out the tasks.
static void work_in_crew(void *context, size_t worker) {
    const job *work = context;
    const rw_crew *crew = work->run->crew;
    size_t workers = crew->threads->count;
    char *scratch = crew->scratch ? crew->scratch + worker * crew->scratch_size : NULL;
    for (size_t turn = 0; turn < workers; turn++) {
        share *from = &crew->threads->shares[(worker + turn) % workers];
        while (atomic_load_explicit(&from->next, memory_order_relaxed) < from->end) {
            size_t index = atomic_fetch_add_explicit(&from->next, 1, memory_order_relaxed);
            if (index < from->end)
                work->task(work->run, work->state, index, scratch);
        }
    }
}

void rw_parallel(const rw_run *run, size_t count, rw_task *task, const void *state) {
    job work = {run, task, state, count};
    if (count <= 1 || !take_pool(run->crew)) {
        pthreadpool_parallelize_1d(NULL, work_alone, &work, 1, PTHREADPOOL_FLAG_DISABLE_DENORMALS);
        return;
    }
    rw_threads *threads = run->crew->threads;
    for (size_t worker = 0; worker < threads->count; worker++) {
        rw_span tasks = rw_share(count, 1, threads->count, worker);
        atomic_store_explicit(&threads->shares[worker].next, tasks.first, memory_order_relaxed);
        threads->shares[worker].end = tasks.first + tasks.count;
    }
    pthreadpool_parallelize_1d(threads->pool, work_in_crew, &work, threads->count,
                               PTHREADPOOL_FLAG_DISABLE_DENORMALS);
}

size_t rw_plan_tasks(const rw_planner *planner, double cycles, size_t most) {
    // Handing work to another core and fetching its results costs a few thousand cycles. Several
    // tasks a thread let the quick ones make up for one that was interrupted.
    const double least_shared = 24e3, least_task = 40e3, most_per_thread = 8;
    if (planner->threads == 1 || cycles < least_shared)
        return 1;
    double per_thread = fmin(cycles / least_task / (double)planner->threads, most_per_thread);
    size_t tasks = planner->threads * (size_t)fmax(per_thread, 1);
    if (tasks > most)
        tasks = most < planner->threads ? most : most - most % planner->threads;
    return rw_greater(tasks, 1);
}
