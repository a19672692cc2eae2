#include "compiler/cli/folders.h"

#include <glib.h>

char *find_program_folder(void) {
    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
    return self ? g_path_get_dirname(self) : g_strdup(INSTALLED_PROGRAMS);
}

static char *find_folder(const char *in_sources, const char *in_data) {
    g_autofree char *home = find_program_folder();
    g_autofree char *status = g_build_filename(home, "config.status", NULL);
    g_autofree char *moved = g_canonicalize_filename("../share/rwc", home);
    if (g_file_test(status, G_FILE_TEST_EXISTS))
        return g_canonicalize_filename(in_sources, SOURCE_FOLDER);
    return g_build_filename(g_file_test(moved, G_FILE_TEST_EXISTS) ? moved : INSTALLED_DATA,
                            in_data, NULL);
}

char *find_stock_folder(void) {
    return find_folder("rules", "rules");
}

char *find_data_folder(void) {
    return find_folder("dsl", NULL);
}
