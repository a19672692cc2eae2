#include "compiler/cli/output.h"

#include "dsl/ast.h"
#include "io/staging.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

static bool report_failure(diagnostics *report, const output_file *output) {
    report_error(report, (location){0}, "cannot write %s: %s", output->path, strerror(errno));
    return false;
}

static bool stage(rw_staged_file *file, const output_file *output, sigset_t *held) {
    struct stat earlier;
    if (!stat(output->path, &earlier) && !S_ISREG(earlier.st_mode)) {
        file->descriptor = -1;
        errno = S_ISDIR(earlier.st_mode) ? EISDIR : ENOTSUP;
        return false;
    }
    return rw_staged_open(file, output->path, held) &&
           rw_staged_write(file, output->text->str, output->text->len) && rw_staged_close(file) &&
           rw_check_interrupts(held);
}

bool write_outputs(const output_file *outputs, int count, diagnostics *report) {
    sigset_t held;
    sigemptyset(&held);
    g_autofree rw_staged_file *files = g_new0(rw_staged_file, count);
    bool done = true;
    int opened = 0;
    for (; done && opened < count; opened++)
        done = stage(&files[opened], &outputs[opened], &held) ||
               report_failure(report, &outputs[opened]);
    for (int i = 0; i < opened; i++) {
        done = done && (rw_staged_commit(&files[i]) || report_failure(report, &outputs[i]));
        rw_staged_discard(&files[i]);
    }
    rw_release_interrupts(&held);
    return done;
}

static void append_for_make(GString *text, const char *path) {
    for (; *path; path++) {
        if (strchr(" \t#:$", *path))
            g_string_append_c(text, *path == '$' ? '$' : '\\');
        g_string_append_c(text, *path);
    }
}

GString *dependency_rules(const char *const *targets, GPtrArray *files) {
    GString *text = g_string_new(NULL);
    for (; *targets; targets++) {
        append_for_make(text, *targets);
        g_string_append_c(text, targets[1] ? ' ' : ':');
    }
    // An empty rule for each file keeps make going after the file is removed.
    g_autoptr(GString) empty_rules = g_string_new("\n");
    for (guint i = 0; i < files->len; i++) {
        const ast_file *file = files->pdata[i];
        if (file->origin == ORIGIN_PRELUDE)
            continue;
        append_for_make(g_string_append(text, " \\\n "), file->source->path);
        append_for_make(empty_rules, file->source->path);
        g_string_append(empty_rules, ":\n");
    }
    return g_string_append(text, empty_rules->str);
}
