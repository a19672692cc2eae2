#include "cli/rules.h"

#include "cli/command.h"

#include <string.h>

// rwc is beside rwgraph, in the build tree and installed.
static char *find_home(void) {
    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
    return g_path_get_dirname(self ? self : ".");
}

bool is_rule_text(const char *word) {
    return strstr(word, "->") && !g_file_test(word, G_FILE_TEST_EXISTS);
}

static void clear_request(load_request *request) {
    g_strfreev(request->paths);
    g_strfreev(request->texts);
    g_free((char *)request->home);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(load_request, clear_request)

static load_request request_for(char **words, bool optimizes) {
    g_autoptr(GStrvBuilder) paths = g_strv_builder_new(), texts = g_strv_builder_new();
    for (; words && *words; words++)
        g_strv_builder_add(is_rule_text(*words) ? texts : paths, *words);
    return (load_request){.paths = g_strv_builder_end(paths),
                          .texts = g_strv_builder_end(texts),
                          .home = find_home(),
                          .optimizes = optimizes};
}

const rw_rule_set *add_rule_files(rw_context *context, char **paths, bool optimizes) {
    g_auto(load_request) request = request_for(paths, optimizes);
    const rw_rule_set *rules = NULL;
    rw_error error;
    if (!load_rule_files(context, &request, &rules, &error))
        fail(&error);
    return rules;
}

void compile_search(char **paths, search_request *search) {
    g_auto(load_request) request = request_for(paths, false);
    rw_error error;
    if (!load_search(&request, search, &error))
        fail(&error);
}

char *state_rule_files(char **paths) {
    g_auto(load_request) request = request_for(paths, false);
    rw_error error;
    char *text = read_statements(&request, &error);
    if (!text)
        fail(&error);
    return text;
}

static int compare_places(const void *left, const void *right) {
    const rw_rule *a = *(const rw_rule *const *)left, *b = *(const rw_rule *const *)right;
    int order = strcmp(a->file, b->file);
    return order ? order : a->line - b->line;
}

GPtrArray *select_rules(const rw_rule_set *set, const char *only) {
    GPtrArray *rules = g_ptr_array_new();
    g_auto(GStrv) names = only ? g_strsplit(only, ",", -1) : NULL;
    for (const rw_rule *rule = set->rules; rule && rule < set->rules + set->rule_count; rule++) {
        const char *const *list = (const char *const *)names;
        if (!list || g_strv_contains(list, rule->name) || g_strv_contains(list, rule->stem))
            g_ptr_array_add(rules, (void *)rule);
    }
    for (char **name = names; name && *name; name++) {
        bool known = false;
        for (guint i = 0; i < rules->len; i++) {
            const rw_rule *rule = rules->pdata[i];
            known |= !strcmp(*name, rule->name) || !strcmp(*name, rule->stem);
        }
        if (!known)
            fail_input("no rule or rule file is named `%s`", *name);
    }
    g_ptr_array_sort(rules, compare_places);
    return rules;
}
