#include "proving/prove.h"
#include "cli/choices.h"
#include "cli/graph_source.h"
#include "cli/json.h"
#include "cli/rules.h"

#include <stdio.h>
#include <string.h>

enum { DEFAULT_SECONDS = 60, MOST_SECONDS = 1000000 };

typedef struct task {
    const rw_rule *rule;
    rw_proof proof;
    rw_error error;
    bool is_done;
} task;

typedef struct setting {
    rw_context *context;
    rw_statements *statements;
    rw_proof_options options;
} setting;

static const char *const verdict_names[] = {
    [RW_PROVED] = "proved",
    [RW_PROVED_FOR_SHAPES] = "proved_for_shapes",
    [RW_REFUTED] = "refuted",
    [RW_NOT_PROVED] = "unknown",
};

static void run_task(void *work, void *shared) {
    task *self = work;
    const setting *all = shared;
    self->is_done = rw_prove_rule(all->context, self->rule, all->statements, &all->options,
                                  &self->proof, &self->error);
}

static void print_json(const rw_rule *rule, const rw_proof *proof) {
    fputs("{\"rule\": ", stdout);
    print_json_string(rule->name);
    fputs(", \"file\": ", stdout);
    print_json_string(rule->file);
    printf(", \"line\": %d, \"verdict\": \"%s\", \"covered\": %d, \"set_aside\": %d, \"reason\": ",
           rule->line, verdict_names[proof->verdict], proof->count, proof->set_aside);
    print_json_string(proof->reason);
    fputs(", \"counterexample\": ", stdout);
    print_json_string(proof->counterexample);
    puts("}");
}

static void print_line(const rw_rule *rule, rw_proof *proof) {
    const char *plural = proof->count == 1 ? "" : "s";
    printf("%s:%d: rule `%s`: %s", rule->file, rule->line, rule->name,
           verdict_names[proof->verdict]);
    if (proof->verdict == RW_PROVED)
        printf(" (%d case%s)", proof->count, plural);
    if (proof->verdict == RW_PROVED_FOR_SHAPES)
        printf(" (%d graph%s, %d set aside); not for all shapes", proof->count, plural,
               proof->set_aside);
    if (proof->reason)
        printf(": %s", g_strdelimit(proof->reason, "\n", ' '));
    if (proof->counterexample)
        printf(": %s", g_strdelimit(proof->counterexample, "\n", ' '));
    putchar('\n');
}

// Returns how many are refuted.
static int report(task *tasks, guint count, bool as_json) {
    int totals[G_N_ELEMENTS(verdict_names)] = {0};
    for (task *each = tasks; each < tasks + count; each++) {
        if (!each->is_done)
            fail_input("%s:%d: %s", each->rule->file, each->rule->line, each->error.message);
        if (as_json)
            print_json(each->rule, &each->proof);
        else
            print_line(each->rule, &each->proof);
        totals[each->proof.verdict]++;
        rw_proof_clear(&each->proof);
    }
    if (!as_json)
        printf("%d proved, %d proved for shapes, %d refuted, %d unknown\n", totals[RW_PROVED],
               totals[RW_PROVED_FOR_SHAPES], totals[RW_REFUTED], totals[RW_NOT_PROVED]);
    return totals[RW_REFUTED];
}

static int prove_rules(const GPtrArray *rules, setting *all, bool as_json) {
    g_autofree task *tasks = g_new0(task, rules->len + 1);
    GThreadPool *pool = g_thread_pool_new(run_task, all, (int)g_get_num_processors(), true, NULL);
    for (guint i = 0; i < rules->len; i++) {
        tasks[i].rule = rules->pdata[i];
        g_thread_pool_push(pool, &tasks[i], NULL);
    }
    g_thread_pool_free(pool, false, true);
    return report(tasks, rules->len, as_json);
}

static int prove(char **arguments) {
    char **only = NULL;
    int seed = 0, instances = 0;
    double seconds = DEFAULT_SECONDS;
    gboolean as_json = false;
    const GOptionEntry options[] = {
        LIST_OPTION("only", &only, "NAMES", "Prove just these rules and rule files"),
        INT_OPTION("instances", &instances, "N", "Search this many rewrites, as `test` does"),
        INT_OPTION("seed", &seed, "N", "Make other graphs and data (0)"),
        REAL_OPTION("timeout", &seconds, "SECONDS",
                    "Give z3 this long for each grade of a rule (60)"),
        FLAG_OPTION("json", &as_json, "Print a JSON object for each rule"),
        {0},
    };
    char **paths = parse_command_line(&prove_command, arguments, options, NULL);
    if (instances < 0)
        fail_usage("--instances must be positive");
    if (!(seconds > 0 && seconds <= MOST_SECONDS))
        fail_usage("--timeout must be over 0, and at most %d", MOST_SECONDS);
    rw_context *context = open_context(&(graph_source){0});
    const rw_rule_set *set = add_rule_files(context, paths, false);
    if (!set)
        fail_usage("no .rw file was given");
    g_autoptr(GPtrArray) rules = select_rules(set, joined(only));

    rw_error error;
    g_autofree char *text = state_rule_files(paths), *solver = g_find_program_in_path("z3");
    setting all = {context,
                   rw_statements_read(text, &error),
                   {{.seed = (uint64_t)seed, .instances = instances}, solver, seconds}};
    if (!all.statements)
        fail(&error);
    if (!solver)
        fputs("rwgraph prove: warning: z3 is not installed, so fewer rules can be proved\n",
              stderr);
    int refuted = prove_rules(rules, &all, as_json);
    rw_statements_free(all.statements);
    return refuted ? EXIT_BAD_INPUT : EXIT_SUCCESS;
}

const command prove_command = {"prove", "FILE.rw...", "Prove rules for all data, or refute them",
                               prove};
