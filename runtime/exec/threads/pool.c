// A thread pool with work stealing. A job ends when its tasks are done, by whichever threads. The
// usual parallel loop ends only when every worker has been through it, so that one worker which has
// lost its core stalls each of a run's hundreds of steps for a time slice.
#include "exec/threads/pool.h"

#include "exec/threads/processors.h"
#include "io/interrupts.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// A wait spins for some microseconds, then offers its core. A worker sleeps after about a
// millisecond of that within a run, and a tenth of it between runs.
enum { SPINS = 200, YIELDS_IN_RUN = 2000, YIELDS_BETWEEN_RUNS = 200 };

typedef struct worker {
    // The tasks that it starts on: the first in the low half, the end in the high half.
    _Alignas(64) _Atomic uint64_t queue;
    struct rw_pool *pool;
    pthread_t thread;
} worker;

typedef struct job {
    const rw_run *run;
    rw_task *task;
    const void *state;
} job;

// The threads of one process. A forked child has none of them, and may find the rest in any state,
// so it makes a pool of its own.
typedef struct rw_pool {
    _Alignas(64) atomic_uint generation; // Counts jobs, and the end.
    atomic_bool is_taken, stops;
    atomic_int callers_processor; // When the run began, or -1 once a worker has left it.
    job current; // For whoever has claimed a task, since the job cannot end before that does.
    _Alignas(64) atomic_size_t unfinished_tasks;
    _Alignas(64) atomic_size_t sleepers;
    pthread_mutex_t lock;
    pthread_cond_t wake;
    pid_t process;
    struct rw_pool *inherited;
    size_t count, started; // Both include worker 0, which is the caller's thread.
    worker workers[];
} rw_pool;

struct rw_threads {
    size_t count;
    _Atomic(rw_pool *) pool; // Made on first use, which small models never come to.
};

// ---- Subnormal numbers

#if defined(__x86_64__)
enum { FLUSH_SUBNORMALS = 0x8040 };
#define READ_FLOAT_MODE(mode) ((mode) = __builtin_ia32_stmxcsr())
#define WRITE_FLOAT_MODE(mode) __builtin_ia32_ldmxcsr((unsigned)(mode))
#define PAUSE() __builtin_ia32_pause()
#elif defined(__aarch64__)
enum { FLUSH_SUBNORMALS = 1 << 24 };
#define READ_FLOAT_MODE(mode) __asm__ volatile("mrs %0, fpcr" : "=r"(mode))
#define WRITE_FLOAT_MODE(mode) __asm__ volatile("msr fpcr, %0" : : "r"(mode))
#define PAUSE() __asm__ volatile("yield")
#else
enum { FLUSH_SUBNORMALS = 0 };
#define READ_FLOAT_MODE(mode) ((mode) = 0)
#define WRITE_FLOAT_MODE(mode) ((void)(mode))
#define PAUSE() ((void)0)
#endif

// Returns the mode to go back to.
static uint64_t flush_subnormals(void) {
    uint64_t mode;
    READ_FLOAT_MODE(mode);
    WRITE_FLOAT_MODE(mode | FLUSH_SUBNORMALS);
    return mode;
}

// ---- Workers

static void back_off(unsigned waits) {
    if (waits < SPINS)
        PAUSE();
    else
        sched_yield();
}

// An owner takes from the front and thieves from the back, so each keeps to neighbouring data.
static bool claim(worker *from, bool is_owner, size_t *index) {
    uint64_t tasks = atomic_load(&from->queue);
    do {
        if ((uint32_t)tasks == tasks >> 32)
            return false;
        *index = is_owner ? (uint32_t)tasks : (tasks >> 32) - 1;
    } while (!atomic_compare_exchange_weak(&from->queue, &tasks,
                                           is_owner ? tasks + 1 : tasks - ((uint64_t)1 << 32)));
    return true;
}

static void run_task(const job *work, size_t index, size_t thread) {
    const rw_workers *workers = work->run->workers;
    work->task(work->run, work->state, index,
               workers->scratch ? workers->scratch + thread * workers->scratch_size : NULL);
}

static void run_tasks(rw_pool *pool, size_t self) {
    size_t done = 0, index;
    for (size_t turn = 0; turn < pool->count; turn++)
        for (; claim(&pool->workers[(self + turn) % pool->count], !turn, &index); done++)
            run_task(&pool->current, index, self);
    if (done)
        atomic_fetch_sub(&pool->unfinished_tasks, done);
}

static void notify_workers(rw_pool *pool) {
    atomic_fetch_add(&pool->generation, 1);
    if (!atomic_load(&pool->sleepers))
        return;
    pthread_mutex_lock(&pool->lock);
    pthread_cond_broadcast(&pool->wake);
    pthread_mutex_unlock(&pool->lock);
}

static void wait_for_job(rw_pool *pool, unsigned seen) {
    for (unsigned waits = 0;
         waits < SPINS + (atomic_load(&pool->is_taken) ? YIELDS_IN_RUN : YIELDS_BETWEEN_RUNS);
         waits++) {
        if (atomic_load(&pool->generation) != seen)
            return;
        back_off(waits);
    }
    pthread_mutex_lock(&pool->lock);
    atomic_fetch_add(&pool->sleepers, 1);
    while (atomic_load(&pool->generation) == seen)
        pthread_cond_wait(&pool->wake, &pool->lock);
    atomic_fetch_sub(&pool->sleepers, 1);
    pthread_mutex_unlock(&pool->lock);
}

// The system tends to wake a thread where its waker is, and may leave the two there for seconds.
static void avoid_caller(rw_pool *pool) {
    int own = sched_getcpu();
    if (own >= 0 && own == atomic_load_explicit(&pool->callers_processor, memory_order_relaxed) &&
        atomic_exchange(&pool->callers_processor, -1) == own)
        rw_leave_processor(own);
}

static void *serve(void *context) {
    worker *self = context;
    rw_pool *pool = self->pool;
    flush_subnormals();
    for (;;) {
        unsigned seen = atomic_load(&pool->generation);
        if (atomic_load(&pool->stops))
            return NULL;
        avoid_caller(pool);
        run_tasks(pool, (size_t)(self - pool->workers));
        wait_for_job(pool, seen);
    }
}

// ---- Pools

// If a thread cannot be created, the others steal its tasks.
static void start_workers(rw_pool *pool) {
    // The workers inherit this mask, and leave interrupts to the application's own threads.
    sigset_t sent, before;
    rw_list_interrupts(&sent);
    pthread_sigmask(SIG_BLOCK, &sent, &before);
    for (pool->started = 1; pool->started < pool->count; pool->started++) {
        worker *next = &pool->workers[pool->started];
        next->pool = pool;
        if (pthread_create(&next->thread, NULL, serve, next))
            break;
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static void stop_workers(rw_pool *pool) {
    atomic_store(&pool->stops, true);
    notify_workers(pool);
    for (size_t i = 1; i < pool->started; i++)
        pthread_join(pool->workers[i].thread, NULL);
}

// The new pool is taken. NULL if memory is short, or another thread was quicker.
static rw_pool *replace_pool(rw_threads *threads, rw_pool *inherited) {
    size_t size = sizeof(rw_pool) + threads->count * sizeof(worker);
    rw_pool *pool = aligned_alloc(_Alignof(rw_pool), size);
    if (!pool)
        return NULL;
    memset(pool, 0, size);
    atomic_init(&pool->is_taken, true);
    atomic_init(&pool->callers_processor, sched_getcpu());
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->wake, NULL);
    pool->process = getpid();
    pool->inherited = inherited;
    pool->count = threads->count;
    if (!atomic_compare_exchange_strong(&threads->pool, &inherited, pool)) {
        free(pool);
        return NULL;
    }
    start_workers(pool);
    return pool;
}

rw_threads *rw_threads_create(int count, rw_error *error) {
    if (count < 0 || count > RW_MAX_THREADS) {
        rw_fail(error, RW_INVALID, "cannot use %d threads: the most is %d", count, RW_MAX_THREADS);
        return NULL;
    }
    rw_threads *threads = calloc(1, sizeof *threads);
    if (threads)
        threads->count = count ? (size_t)count : rw_usable_processors();
    else
        rw_fail(error, RW_NO_MEMORY, "out of memory: cannot allocate %zu bytes", sizeof *threads);
    return threads;
}

void rw_threads_free(rw_threads *threads) {
    rw_pool *pool = threads ? atomic_load(&threads->pool) : NULL;
    if (pool && pool->process == getpid())
        stop_workers(pool);
    for (rw_pool *inherited; pool; pool = inherited) {
        inherited = pool->inherited;
        free(pool);
    }
    free(threads);
}

size_t rw_threads_count(const rw_threads *threads) {
    return threads->count;
}

void rw_workers_acquire(rw_workers *workers) {
    rw_threads *threads = workers->threads;
    if (workers->pool || threads->count == 1)
        return;
    rw_pool *pool = atomic_load(&threads->pool);
    if (!pool || pool->process != getpid())
        workers->pool = replace_pool(threads, pool);
    else if (!atomic_exchange(&pool->is_taken, true))
        workers->pool = pool;
    if (workers->pool)
        atomic_store_explicit(&workers->pool->callers_processor, sched_getcpu(),
                              memory_order_relaxed);
}

void rw_workers_release(rw_workers *workers) {
    rw_restore_float_mode(workers);
    if (workers->pool)
        atomic_store(&workers->pool->is_taken, false);
    workers->pool = NULL;
}

// ---- Jobs

static void share_tasks(rw_pool *pool, const job *work, size_t count) {
    pool->current = *work;
    atomic_store_explicit(&pool->unfinished_tasks, count, memory_order_relaxed);
    for (size_t i = pool->count; i--;) {
        rw_span tasks = rw_share(count, 1, pool->count, i);
        atomic_store_explicit(&pool->workers[i].queue,
                              (uint64_t)(tasks.first + tasks.count) << 32 | tasks.first,
                              memory_order_release);
    }
    notify_workers(pool);
    run_tasks(pool, 0);
    for (unsigned waits = 0; atomic_load(&pool->unfinished_tasks);)
        back_off(waits++);
}

static void run_job(const job *work, size_t count) {
    rw_workers *workers = work->run->workers;
    if (!workers->is_flushing)
        workers->float_mode = flush_subnormals();
    workers->is_flushing = true;
    if (count > 1 && count <= UINT32_MAX && workers->pool)
        share_tasks(workers->pool, work, count);
    else
        for (size_t index = 0; index < count; index++)
            run_task(work, index, 0);
}

void rw_restore_float_mode(rw_workers *workers) {
    if (workers->is_flushing)
        WRITE_FLOAT_MODE(workers->float_mode);
    workers->is_flushing = false;
}

void rw_parallel(const rw_run *run, size_t count, rw_task *task, const void *state) {
    run_job(&(job){run, task, state}, count);
    rw_restore_float_mode(run->workers);
}

bool rw_take_step(const rw_run *run, const rw_step *step) {
    if (step->task) {
        run_job(&(job){run, step->task, step->state}, step->tasks);
        return true;
    }
    rw_restore_float_mode(run->workers);
    return step->run(run, step->state);
}
