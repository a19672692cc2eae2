// Each case in cases/ is `== title`, options, a listing, a line `--`, and all that must come of it:
// the listing and what fired, or an error, or an explanation. The passes run, with the rules of
// the .rw files here that `rules` names.
#include "ops/dialects.h"
#include "tests/rewrite/careless.h"
#include "tests/rewrite/listing.h"
#include "tests/rewrite/suite.h"

#include <glib.h>
#include <string.h>

#define PASSES "inline,lower,fold,cse,identity,control,branches"

static char **cases;

// The rest of the line that starts with `word`, or NULL.
static const char *option(const char *input, const char *word) {
    g_autofree char *start = g_strdup_printf("\n%s ", word);
    const char *found = strstr(input, start);
    if (!found)
        return NULL;
    found += strlen(start);
    g_autofree char *value = g_strndup(found, strcspn(found, "\n"));
    return g_intern_string(value);
}

static rw_rewrite_options options_of(const char *input) {
    g_autofree char *only = g_strjoin(",", PASSES, option(input, "rules"), NULL);
    const char *numerics = option(input, "numerics");
    return (rw_rewrite_options){.target = option(input, "target"),
                                .numerics = !numerics                    ? RW_DEFAULT_NUMERICS
                                            : !strcmp(numerics, "exact") ? RW_EXACT
                                                                         : RW_FAST,
                                .only = option(input, "stock") ? NULL : g_intern_string(only),
                                .enable = option(input, "enable"),
                                .disable = option(input, "disable"),
                                .lowers_user_ops = option(input, "executor")};
}

static void rewrite(rw_graph *graph, const char *input, GString *outcome) {
    rw_rewrite_options options = options_of(input);
    rw_error error;
    const rw_report *report = rw_graph_rewrite(graph, &options, &error);
    if (!report) {
        // Places in the rule file, and the numbers in new names, are no part of the case.
        g_autoptr(GRegex) place = g_regex_new(" \\([^()]*\\.rw:\\d+\\)|_\\d+\\b", 0, 0, NULL);
        g_autofree char *message = g_regex_replace(place, error.message, -1, 0, "", 0, NULL);
        g_string_append_printf(outcome, "error: %s\n", message);
        return;
    }
    // Only an ONNX model that was loaded can be saved.
    if (graph->module->dialect == &rw_onnx)
        ck_assert_uint_eq(rw_graph_rewrite(graph, &options, NULL)->firing_count, 0);
    else
        assert_settled(graph, input, &options);
    g_autofree char *listing = format_listing(graph);
    g_string_append_printf(outcome, "%sfired", listing);
    for (size_t i = 0; i < report->firing_count; i++)
        g_string_append_printf(outcome, " %s*%zu", report->firings[i].name,
                               report->firings[i].count);
    g_string_append(outcome, report->firing_count ? "\n" : " nothing\n");
}

static void explain(rw_graph *graph, const char *input, GString *outcome) {
    rw_rewrite_options options = options_of(input);
    rw_error error;
    const rw_explanation *found =
        rw_graph_explain(graph, &options, option(input, "explain"), option(input, "at"), &error);
    ck_assert_msg(found, "%s", error.message);
    if (found->disabled)
        g_string_append_printf(outcome, "off: %s\n", found->disabled);
    g_string_append_printf(outcome, "fired %zu\n", found->fired);
    for (const rw_miss *miss = found->misses; miss < found->misses + found->miss_count; miss++)
        g_string_append_printf(outcome, "%s: %s%s%s\n", miss->node, miss->reason,
                               miss->values ? ", where " : "", miss->values ? miss->values : "");
}

START_TEST(case_has_its_outcome) {
    g_auto(GStrv) halves = g_strsplit(cases[_i], "\n--\n", 2);
    ck_assert_msg(halves[1], "no `--` in\n%s", cases[_i]);
    rw_context *context = rw_context_create(NULL);
    ck_assert(rw_context_add_rules(context, &careless, NULL));
    rw_graph *graph = parse_listing(context, strchr(halves[0], '\n'));
    g_autoptr(GString) outcome = g_string_new(NULL);
    (option(halves[0], "explain") ? explain : rewrite)(graph, strchr(halves[0], '\n'), outcome);
    ck_assert_msg(!strcmp(g_strstrip(outcome->str), g_strstrip(halves[1])),
                  "\n== %.*s\n%s\n==", (int)strcspn(halves[0], "\n"), halves[0], outcome->str);
    rw_graph_free(graph);
    rw_context_free(context);
}
END_TEST

void add_data_cases(TCase *tests) {
    g_autofree char *folder = g_build_filename(g_getenv("RWC_SOURCE"), "tests/rewrite/cases", NULL);
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    g_autoptr(GStrvBuilder) all = g_strv_builder_new();
    g_assert(listing);
    for (const char *name; (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        g_autofree char *text = NULL;
        if (!g_file_get_contents(path, &text, NULL, NULL))
            g_error("cannot read %s", path);
        g_auto(GStrv) parts = g_strsplit(text, "\n== ", -1);
        g_strv_builder_addv(all, (const char **)parts + 1);
    }
    cases = g_strv_builder_end(all);
    tcase_add_loop_test(tests, case_has_its_outcome, 0, (int)g_strv_length(cases));
}
