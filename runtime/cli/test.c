#include "cli/choices.h"
#include "cli/graph_source.h"
#include "cli/rules.h"

#include <rwc/testing.h>
#include <stdio.h>
#include <string.h>

// One run of a rule, whole or without one guard.
typedef struct task {
    const rw_rule *rule;
    rw_test_options options;
    rw_test_result *result;
    rw_error error;
} task;

static void run_task(void *work, void *context) {
    task *self = work;
    self->result = rw_test_rule(context, self->rule, &self->options, &self->error);
}

static void run_tasks(GArray *tasks, rw_context *context) {
    GThreadPool *pool =
        g_thread_pool_new(run_task, context, (int)g_get_num_processors(), true, NULL);
    for (guint i = 0; i < tasks->len; i++)
        g_thread_pool_push(pool, &g_array_index(tasks, task, i), NULL);
    g_thread_pool_free(pool, false, true);
    for (guint i = 0; i < tasks->len; i++) {
        const task *done = &g_array_index(tasks, task, i);
        if (!done->result)
            fail_input("%s:%d: %s", done->rule->file, done->rule->line, done->error.message);
    }
}

static int compare_places(const void *left, const void *right) {
    const task *a = left, *b = right;
    const rw_check *x = a->options.removed_guard, *y = b->options.removed_guard;
    int order = strcmp(x->file, y->file);
    if (order)
        return order;
    return x->line != y->line ? x->line - y->line : strcmp(x->text, y->text);
}

static GArray *choose_rules(const rw_rule_set *set, const char *only, rw_test_options options) {
    GArray *tasks = g_array_new(false, false, sizeof(task));
    g_autoptr(GPtrArray) rules = select_rules(set, only);
    for (guint i = 0; i < rules->len; i++)
        g_array_append_vals(tasks, &(task){.rule = rules->pdata[i], .options = options}, 1);
    return tasks;
}

static void print_failure(const rw_rule *rule, const rw_test_result *result) {
    g_auto(GStrv) lines = g_strsplit(result->message, "\n", -1);
    g_autofree char *message = g_strjoinv("\n  ", lines);
    printf("%s:%d: error: rule `%s`: %s\n", rule->file, result->line, rule->name, message);
    if (result->counterexample)
        printf("  %s\n", result->counterexample);
}

static void print_unreached(const rw_rule *rule, const char *unreached) {
    g_auto(GStrv) lines = g_strsplit(unreached, "\n", -1);
    g_autofree char *list = g_strjoinv("\n  ", lines);
    printf("%s:%d: note: rule `%s` never fired with these:\n  %s\n", rule->file, rule->line,
           rule->name, list);
}

static int report_rules(const GArray *tasks, bool verbose) {
    int failed = 0, examples = 0, instances = 0;
    for (guint i = 0; i < tasks->len; i++) {
        const task *done = &g_array_index(tasks, task, i);
        examples += done->rule->example_count;
        instances += done->result->instances;
        failed += done->result->verdict != RW_RULE_PASSES;
        if (done->result->verdict != RW_RULE_PASSES)
            print_failure(done->rule, done->result);
        else if (verbose)
            printf("%s:%d: rule `%s` passes on %d instances\n", done->rule->file, done->rule->line,
                   done->rule->name, done->result->instances);
        if (done->result->unreached)
            print_unreached(done->rule, done->result->unreached);
    }
    printf("%d of %u rules pass (examples: %d, instances: %d)\n", (int)tasks->len - failed,
           tasks->len, examples, instances);
    return failed;
}

static int test_ops(const rw_context *context, const rw_rule_set *set) {
    int failed = 0, examples = 0;
    for (int i = 0; i < set->op_examples_count; i++) {
        const rw_op_examples *op = &set->op_examples[i];
        for (int j = 0; j < op->example_count; j++, examples++) {
            rw_error error;
            if (rw_test_op_example(context, op, j, &error))
                continue;
            printf("%s:%d: error: op `%s` fails its example: %s\n", op->file, op->examples[j].line,
                   op->name, error.message);
            failed++;
        }
    }
    if (examples)
        printf("%d of %d examples of ops hold\n", examples - failed, examples);
    return failed;
}

static GArray *choose_mutants(const GArray *rules) {
    GArray *tasks = g_array_new(false, false, sizeof(task));
    for (guint i = 0; i < rules->len; i++) {
        task mutant = g_array_index(rules, task, i);
        for (int j = 0; mutant.result->verdict == RW_RULE_PASSES && j < mutant.rule->check_count;
             j++) {
            mutant.options.removed_guard = &mutant.rule->checks[j];
            if (mutant.options.removed_guard->kind == RW_CHECK_GUARD)
                g_array_append_val(tasks, mutant);
        }
    }
    g_array_sort(tasks, compare_places);
    return tasks;
}

// A guard of a named pattern is in every rule that uses it, and any of them may catch its removal.
// Returns how many are marked as only saving work, and yet protect results.
static int report_mutants(const GArray *tasks, bool verbose) {
    int guards = 0, marked = 0, mismarked = 0, by_result = 0, by_example = 0;
    const task *next = (const task *)(const void *)tasks->data;
    for (guint left = tasks->len; left > 0;) {
        const task *first = next, *wrong = NULL;
        bool failed = false;
        for (; left > 0 && compare_places(first, next) == 0; left--, next++) {
            wrong = !wrong && next->result->verdict == RW_RULE_IS_WRONG ? next : wrong;
            failed |= next->result->verdict != RW_RULE_PASSES;
        }
        const rw_check *guard = first->options.removed_guard;
        if (guard->saves_work) {
            marked++;
            mismarked += wrong != NULL;
            if (wrong)
                printf("%s:%d: error: rule `%s`: `%s` does more than save work; without it, %s\n  "
                       "%s\n",
                       guard->file, guard->line, wrong->rule->name, guard->text,
                       wrong->result->message, wrong->result->counterexample);
            continue;
        }
        guards++;
        by_result += wrong != NULL;
        by_example += failed && !wrong;
        if (!failed || verbose)
            printf("%s:%d: rule `%s` %s without `%s`\n", guard->file, guard->line,
                   first->rule->name,
                   wrong    ? "is wrong"
                   : failed ? "fails an example"
                            : "still passes",
                   guard->text);
    }
    printf("%d of %d guards prove to be needed (by a wrong result: %d, by an example: %d), and %d "
           "more only save work\n",
           by_result + by_example, guards, by_result, by_example, marked - mismarked);
    return mismarked;
}

static void free_tasks(GArray *tasks) {
    for (guint i = 0; i < tasks->len; i++)
        rw_test_result_free(g_array_index(tasks, task, i).result);
    g_array_unref(tasks);
}

static int test(char **arguments) {
    char **only = NULL;
    int seed = 0, instances = 0;
    gboolean guards = false, verbose = false;
    const GOptionEntry options[] = {
        LIST_OPTION("only", &only, "NAMES", "Test just these rules and rule files"),
        INT_OPTION("instances", &instances, "N", "Check this many rewrites of each rule (3000)"),
        INT_OPTION("seed", &seed, "N", "Make other graphs and data (0)"),
        FLAG_OPTION("guards", &guards, "Also remove each guard in turn, and list the needless"),
        FLAG_OPTION("verbose", &verbose, "List what passes too"),
        {0},
    };
    char **paths = parse_command_line(&test_command, arguments, options, NULL);
    if (instances < 0)
        fail_usage("--instances must be positive");
    rw_context *context = open_context(&(graph_source){0});
    const rw_rule_set *set = add_rule_files(context, paths, false);
    if (!set)
        fail_usage("no .rw file was given");

    GArray *rules = choose_rules(set, joined(only),
                                 (rw_test_options){.seed = (uint64_t)seed, .instances = instances});
    run_tasks(rules, context);
    int failed = only ? 0 : test_ops(context, set);
    failed += report_rules(rules, verbose && !guards);
    if (guards) {
        GArray *mutants = choose_mutants(rules);
        run_tasks(mutants, context);
        failed += report_mutants(mutants, verbose);
        free_tasks(mutants);
    }
    free_tasks(rules);
    return failed ? EXIT_BAD_INPUT : EXIT_SUCCESS;
}

const command test_command = {"test", "FILE.rw...",
                              "Test rules on their examples and on generated graphs", test};
