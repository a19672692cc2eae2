// A loop of pthreadpool ends only when every thread has been through it, so one thread that has
// lost its core would stall each step of a run for a time slice. A whole run is therefore one loop,
// in which the caller leads and the others help. A step ends when its tasks are done, by whomever.
#include "exec/threads.h"

#include "graph/interrupts.h"

#include <fcntl.h>
#include <pthread.h>
#include <pthreadpool.h>
#include <sched.h>

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// A wait spins for some microseconds, then offers its core. A helper that has done so for about a
// millisecond goes to sleep.
enum { SPINS = 200, YIELDS = 2000 };

// The tasks that one thread starts on: the first in the low half, the end in the high half.
typedef struct share {
    _Alignas(64) _Atomic uint64_t tasks;
} share;

typedef struct job {
    const rw_run *run;
    rw_task *task;
    const void *state;
} job;

// What the threads of a run share. Whoever has claimed a task may read `current`, since the job
// cannot end before that task does.
typedef struct board {
    _Alignas(64) atomic_uint notices; // Counts new jobs, and the end of the run.
    atomic_bool finished;
    _Atomic(struct shift *) shift; // Passed here, where ThreadSanitizer sees the hand-over.
    job current;
    _Alignas(64) atomic_size_t unfinished_tasks;
    _Alignas(64) atomic_size_t arrivals, departures, sleepers;
    pthread_mutex_t lock;
    pthread_cond_t wake;
    share shares[];
} board;

struct rw_threads {
    rw_arena *arena;
    size_t count;
    atomic_bool taken;
    // The rest belong to the run that took them.
    pthreadpool_t pool; // Made on first use, which small models never come to.
    pid_t owner;        // A forked child has none of the pool's threads.
    board *board;
};

// A container may see all of its host's processors, and have the time of only a few.
static size_t processors_in_quota(void) {
    char text[64] = "", *rest;
    int file = open("/sys/fs/cgroup/cpu.max", O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return RW_MAX_THREADS;
    bool has_text = read(file, text, sizeof text - 1) > 0;
    close(file);
    size_t quota = strtoul(text, &rest, 10), period = strtoul(rest, NULL, 10);
    return has_text && quota && period ? rw_parts(quota, period) : RW_MAX_THREADS;
}

static size_t usable_processors(void) {
    cpu_set_t set;
    size_t count =
        sched_getaffinity(0, sizeof set, &set) ? RW_MAX_THREADS : (size_t)CPU_COUNT(&set);
    return rw_lesser(count, processors_in_quota());
}

static rw_threads *make_threads(rw_arena *arena, size_t count) {
    rw_threads *threads = RW_NEW(arena, rw_threads, 1);
    threads->arena = arena;
    threads->count = count;
    size_t size = sizeof(board) + count * sizeof(share);
    threads->board = memset(rw_block_alloc(arena, size, 1), 0, size);
    pthread_mutex_init(&threads->board->lock, NULL);
    pthread_cond_init(&threads->board->wake, NULL);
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

static void wait_a_little(unsigned waits) {
    if (waits >= SPINS) {
        sched_yield();
        return;
    }
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

// An owner takes from the front and others from the back, so each keeps to neighbouring data.
static bool claim(share *from, bool is_owner, size_t *index) {
    uint64_t tasks = atomic_load(&from->tasks);
    do {
        if ((uint32_t)tasks == tasks >> 32)
            return false;
        *index = is_owner ? (uint32_t)tasks : (tasks >> 32) - 1;
    } while (!atomic_compare_exchange_weak(&from->tasks, &tasks,
                                           is_owner ? tasks + 1 : tasks - ((uint64_t)1 << 32)));
    return true;
}

static void take_tasks(void *context, size_t worker) {
    const rw_crew *crew = context;
    board *shared = crew->threads->board;
    size_t workers = crew->threads->count, done = 0, index;
    for (size_t turn = 0; turn < workers; turn++) {
        for (; claim(&shared->shares[(worker + turn) % workers], !turn, &index); done++) {
            // Read after the claim, since the leader may replace the scratch between two jobs.
            char *scratch = crew->scratch ? crew->scratch + worker * crew->scratch_size : NULL;
            shared->current.task(shared->current.run, shared->current.state, index, scratch);
        }
    }
    if (done)
        atomic_fetch_sub(&shared->unfinished_tasks, done);
}

typedef struct call {
    void (*function)(void *context, size_t argument);
    void *context;
    size_t argument;
} call;

static void make_call(void *context, size_t index) {
    (void)index;
    const call *wanted = context;
    wanted->function(wanted->context, wanted->argument);
}

// With no pool, pthreadpool only sets the floating-point mode around the call.
static void call_without_subnormals(call wanted) {
    pthreadpool_parallelize_1d(NULL, make_call, &wanted, 1, PTHREADPOOL_FLAG_DISABLE_DENORMALS);
}

static void post_notice(board *shared) {
    atomic_fetch_add(&shared->notices, 1);
    if (!atomic_load(&shared->sleepers))
        return;
    pthread_mutex_lock(&shared->lock);
    pthread_cond_broadcast(&shared->wake);
    pthread_mutex_unlock(&shared->lock);
}

static void await_notice(board *shared, unsigned seen) {
    for (unsigned waits = 0; waits < SPINS + YIELDS; waits++) {
        if (atomic_load(&shared->notices) != seen)
            return;
        wait_a_little(waits);
    }
    pthread_mutex_lock(&shared->lock);
    atomic_fetch_add(&shared->sleepers, 1);
    while (atomic_load(&shared->notices) == seen)
        pthread_cond_wait(&shared->wake, &shared->lock);
    atomic_fetch_sub(&shared->sleepers, 1);
    pthread_mutex_unlock(&shared->lock);
}

static void help(rw_crew *crew, size_t worker) {
    board *shared = crew->threads->board;
    for (;;) {
        unsigned seen = atomic_load(&shared->notices);
        if (atomic_load(&shared->finished))
            return;
        call_without_subnormals((call){take_tasks, crew, worker});
        await_notice(shared, seen);
    }
}

typedef struct shift {
    rw_crew *crew;
    pthread_t leader;
    bool (*work)(void *context);
    void *context;
    bool succeeded;
} shift;

// Each helper stays in its first item until the run ends, so one is always left for the leader.
static void take_part(void *context, size_t item) {
    (void)item;
    board *shared = context;
    shift *run = atomic_load(&shared->shift);
    if (!pthread_equal(pthread_self(), run->leader)) {
        help(run->crew, atomic_fetch_add(&shared->arrivals, 1) + 1);
        atomic_fetch_add(&shared->departures, 1);
    } else if (!atomic_load(&shared->finished)) {
        run->succeeded = run->work(run->context);
        atomic_store(&shared->finished, true);
        post_notice(shared);
        // pthreadpool would wait too, but on a core that a helper may need.
        for (unsigned waits = 0; atomic_load(&shared->departures) + 1 < run->crew->threads->count;)
            wait_a_little(waits++);
    }
}

static bool take_pool(rw_threads *threads) {
    if (threads->count == 1 || atomic_exchange(&threads->taken, true))
        return false;
    pid_t process = getpid();
    if (threads->owner != process || !threads->pool) {
        // The workers inherit this mask, and leave interrupts to the application's own threads.
        sigset_t sent, before;
        rw_list_interrupts(&sent);
        pthread_sigmask(SIG_BLOCK, &sent, &before);
        threads->pool = pthreadpool_create(threads->count);
        pthread_sigmask(SIG_SETMASK, &before, NULL);
        threads->owner = process;
    }
    if (!threads->pool)
        atomic_store(&threads->taken, false);
    return threads->pool;
}

bool rw_crew_lead(rw_crew *crew, bool wants_help, bool (*work)(void *context), void *context) {
    rw_threads *threads = crew->threads;
    if (!wants_help || !take_pool(threads))
        return work(context);
    atomic_store(&threads->board->finished, false);
    atomic_store(&threads->board->arrivals, 0);
    atomic_store(&threads->board->departures, 0);
    shift run = {crew, pthread_self(), work, context, false};
    crew->has_helpers = true;
    atomic_store(&threads->board->shift, &run);
    pthreadpool_parallelize_1d(threads->pool, take_part, threads->board, threads->count,
                               PTHREADPOOL_FLAG_YIELD_WORKERS);
    crew->has_helpers = false;
    atomic_store(&threads->taken, false);
    return run.succeeded;
}

static void work_alone(void *context, size_t count) {
    const job *work = context;
    for (size_t index = 0; index < count; index++)
        work->task(work->run, work->state, index, work->run->crew->scratch);
}

void rw_parallel(const rw_run *run, size_t count, rw_task *task, const void *state) {
    rw_crew *crew = run->crew;
    if (count <= 1 || count > UINT32_MAX || !crew->has_helpers) {
        call_without_subnormals((call){work_alone, &(job){run, task, state}, count});
        return;
    }
    board *shared = crew->threads->board;
    shared->current = (job){run, task, state};
    atomic_store_explicit(&shared->unfinished_tasks, count, memory_order_relaxed);
    for (size_t worker = crew->threads->count; worker--;) {
        rw_span tasks = rw_share(count, 1, crew->threads->count, worker);
        atomic_store_explicit(&shared->shares[worker].tasks,
                              (uint64_t)(tasks.first + tasks.count) << 32 | tasks.first,
                              memory_order_release);
    }
    post_notice(shared);
    call_without_subnormals((call){take_tasks, crew, 0});
    for (unsigned waits = 0; atomic_load(&shared->unfinished_tasks);)
        wait_a_little(waits++);
}

size_t rw_plan_tasks(const rw_planner *planner, double cycles, size_t most) {
    // Handing work to another core and fetching its results costs a few thousand cycles. Several
    // tasks a thread let the quick ones make up for one that was interrupted.
    const double least_shared = 24e3, least_task = 40e3, most_per_thread = 8;
    if (planner->threads == 1 || cycles < least_shared)
        return 1;
    double per_thread = fmin(cycles / least_task / (double)planner->threads, most_per_thread);
    size_t tasks = planner->threads * (size_t)fmax(per_thread, 1);
    most = (size_t)fmin((double)most, 2 * cycles / least_shared);
    if (tasks > most)
        tasks = most < planner->threads ? most : most - most % planner->threads;
    return rw_greater(tasks, 1);
}
