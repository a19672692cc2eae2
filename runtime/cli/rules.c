#include "cli/rules.h"

#include "cli/command.h"
#include "loader/loader.h"

const rw_rule_set *add_rule_files(rw_context *context, char **paths, bool optimizes) {
    // rwc is beside rwgraph, in the build tree and installed.
    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *home = g_path_get_dirname(self ? self : ".");
    load_request request = {.paths = paths, .home = home, .optimizes = optimizes};
    const rw_rule_set *rules = NULL;
    rw_error error;
    if (!load_rule_files(context, &request, &rules, &error))
        fail(&error);
    return rules;
}
