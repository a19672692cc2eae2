#include "cli/json.h"
#include "cli/runner.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { LEAST_RUNS = 5, MOST_RUNS = 1 << 20, NAME_WIDTH = 56 };

typedef struct timing {
    double cold_ms, median_ms, min_ms, p90_ms, start_mb, peak_mb;
    unsigned runs;
} timing;

static double now_ms(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return 1e3 * (double)time.tv_sec + 1e-6 * (double)time.tv_nsec;
}

static int compare_times(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void time_runs(const runner *ready, double seconds, timing *result) {
    g_autoptr(GArray) times = g_array_new(FALSE, FALSE, sizeof(double));
    double end = now_ms() + 1e3 * seconds;
    while (times->len < LEAST_RUNS || (now_ms() < end && times->len < MOST_RUNS)) {
        double start = now_ms();
        run_once(ready);
        double time = now_ms() - start;
        g_array_append_val(times, time);
    }
    g_array_sort(times, compare_times);
    result->runs = times->len;
    result->min_ms = g_array_index(times, double, 0);
    result->median_ms = g_array_index(times, double, times->len / 2);
    result->p90_ms = g_array_index(times, double, times->len * 9 / 10);
}

// getrusage would also count what the parent process held before the exec.
static double peak_megabytes(void) {
    g_autofree char *status = NULL;
    g_file_get_contents("/proc/self/status", &status, NULL, NULL);
    const char *line = status ? strstr(status, "VmHWM:") : NULL;
    return line ? g_ascii_strtod(line + strlen("VmHWM:"), NULL) * 1024 / 1e6 : 0;
}

static void print_json(const timing *result, const GArray *steps) {
    printf("{\"median_ms\": %.6f, \"min_ms\": %.6f, \"p90_ms\": %.6f, \"runs\": %u, "
           "\"cold_ms\": %.3f, \"start_mb\": %.1f, \"peak_mb\": %.1f",
           result->median_ms, result->min_ms, result->p90_ms, result->runs, result->cold_ms,
           result->start_mb, result->peak_mb);
    if (steps)
        printf(", \"steps\": [");
    for (unsigned i = 0; steps && i < steps->len; i++) {
        const rw_step_profile *step = &g_array_index(steps, rw_step_profile, i);
        printf("%s{\"node\": ", i ? ", " : "");
        print_json_string(step->node);
        printf(", \"op\": ");
        print_json_string(step->op);
        printf(", \"ms\": %.6f, \"flops\": %.0f, \"bytes\": %.0f}", 1e3 * step->seconds,
               step->flops, step->bytes);
    }
    puts(steps ? "]}" : "}");
}

// Each step's seconds are those of one run.
static GArray *profile_steps(const runner *ready, double seconds) {
    timing profiled;
    rw_session_set_profiling(ready->session, true);
    time_runs(ready, seconds, &profiled);
    GArray *steps = g_array_new(FALSE, FALSE, sizeof(rw_step_profile));
    for (size_t i = 0; i < rw_session_step_count(ready->session); i++) {
        rw_step_profile step = rw_session_step(ready->session, i);
        step.seconds /= profiled.runs;
        step.flops = MAX(step.flops, 0);
        g_array_append_val(steps, step);
    }
    return steps;
}

static void print_table(const GArray *steps, const char *last_heading) {
    double total = 0;
    for (unsigned i = 0; i < steps->len; i++)
        total += g_array_index(steps, rw_step_profile, i).seconds;
    printf("%9s %6s %8s %7s  %-24s %s\n", "ms", "share", "GFLOP/s", "GB/s", "op", last_heading);
    for (unsigned i = 0; i < steps->len; i++) {
        const rw_step_profile *step = &g_array_index(steps, rw_step_profile, i);
        size_t length = strlen(step->node);
        double nanoseconds = MAX(step->seconds * 1e9, 1);
        printf("%9.4f %5.1f%% %8.1f %7.1f  %-24s %s%s\n", 1e3 * step->seconds,
               100 * step->seconds / total, step->flops / nanoseconds, step->bytes / nanoseconds,
               step->op, length > NAME_WIDTH ? "..." : "",
               step->node + (length > NAME_WIDTH ? length - NAME_WIDTH + 3 : 0));
    }
    putchar('\n');
}

static int by_falling_time(const void *a, const void *b) {
    return compare_times(&((const rw_step_profile *)b)->seconds,
                         &((const rw_step_profile *)a)->seconds);
}

static void print_totals_by_op(const GArray *steps) {
    g_autoptr(GArray) totals = g_array_new(FALSE, FALSE, sizeof(rw_step_profile));
    for (unsigned i = 0; i < steps->len; i++) {
        const rw_step_profile *step = &g_array_index(steps, rw_step_profile, i);
        unsigned place = 0;
        while (place < totals->len &&
               strcmp(g_array_index(totals, rw_step_profile, place).op, step->op) != 0)
            place++;
        if (place == totals->len)
            g_array_append_vals(totals, &(rw_step_profile){.node = "", .op = step->op}, 1);
        rw_step_profile *total = &g_array_index(totals, rw_step_profile, place);
        total->seconds += step->seconds;
        total->flops += step->flops;
        total->bytes += step->bytes;
    }
    g_array_sort(totals, by_falling_time);
    print_table(totals, "(all nodes)");
}

static int bench(char **arguments) {
    run_options options = {.invents_inputs = true};
    gboolean json = FALSE, profile = FALSE;
    double seconds = 1;
    const GOptionEntry own[] = {
        FETCH_OPTION(options.source),
        SHAPE_OPTION(options.source),
        REAL_OPTION("seconds", &seconds, "S", "How long to measure (1)"),
        FLAG_OPTION("profile", &profile, "Give time, GFLOP/s and GB/s for each node"),
        FLAG_OPTION("json", &json, "Print one line of JSON"),
        {0},
    };
    const char *path = parse_run_options(&bench_command, arguments, &options, own);
    if (!(seconds >= 0))
        fail_usage("--seconds cannot be negative");
    double start_mb = peak_megabytes(), start = now_ms();
    runner ready = open_runner(path, &options);
    run_once(&ready);
    timing result = {.cold_ms = now_ms() - start, .start_mb = start_mb};
    result.peak_mb = peak_megabytes();
    time_runs(&ready, seconds / 10, &result); // Warms the caches, and lets the clock settle.
    time_runs(&ready, seconds, &result);
    g_autoptr(GArray) steps = profile ? profile_steps(&ready, seconds) : NULL;
    if (json) {
        print_json(&result, steps);
        return EXIT_SUCCESS;
    }
    if (steps) {
        print_table(steps, "node");
        print_totals_by_op(steps);
    }
    printf("median %.4g ms (least %.4g, nine in ten under %.4g) over %u runs\n"
           "first result %.4g ms after opening the file; peak memory %.1f MB\n",
           result.median_ms, result.min_ms, result.p90_ms, result.runs, result.cold_ms,
           result.peak_mb);
    return EXIT_SUCCESS;
}

const command bench_command = {"bench", "GRAPH", "Time a graph, as a whole or node by node", bench};
