#include "compiler/cli/output.h"

#include "dsl/ast.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct staged_file {
    char *path; // With links followed, so that a link stays one.
    char *temporary;
} staged_file;

// Leaves the cause of a failure in errno.
static bool stage(const output_file *output, staged_file *staged) {
    staged->path = realpath(output->path, NULL);
    struct stat earlier;
    bool existed = staged->path && stat(staged->path, &earlier) == 0;
    if (existed && !S_ISREG(earlier.st_mode)) {
        errno = S_ISDIR(earlier.st_mode) ? EISDIR : ENOTSUP;
        return false;
    }
    if (!staged->path)
        staged->path = g_strdup(output->path);
    g_autofree char *temporary = g_strconcat(staged->path, ".XXXXXX", NULL);
    int descriptor = g_mkstemp_full(temporary, O_WRONLY, 0666);
    if (descriptor < 0)
        return false;
    staged->temporary = g_steal_pointer(&temporary);

    bool written = !existed || fchmod(descriptor, earlier.st_mode & 0777) == 0;
    for (size_t done = 0; written && done < output->text->len;) {
        ssize_t size = write(descriptor, output->text->str + done, output->text->len - done);
        written = size > 0;
        done += (size_t)size;
    }
    // Or a crash could leave neither the earlier contents nor ours.
    written = written && (!existed || fdatasync(descriptor) == 0 || errno == EINVAL);
    return close(descriptor) == 0 && written;
}

static bool report_failure(diagnostics *report, const output_file *output) {
    report_error(report, (location){0}, "cannot write %s: %s", output->path, strerror(errno));
    return false;
}

bool write_outputs(const output_file *outputs, int count, diagnostics *report) {
    // An interrupt waits, so that it leaves no temporary file and no half of a pair.
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);

    staged_file *staged = g_new0(staged_file, count);
    bool done = true;
    for (int i = 0; done && i < count; i++)
        done = stage(&outputs[i], &staged[i]) || report_failure(report, &outputs[i]);
    for (int i = 0; i < count; i++) {
        if (done && rename(staged[i].temporary, staged[i].path) != 0)
            done = report_failure(report, &outputs[i]);
        if (!done && staged[i].temporary)
            unlink(staged[i].temporary);
        g_free(staged[i].path);
        g_free(staged[i].temporary);
    }
    g_free(staged);
    sigprocmask(SIG_SETMASK, &before, NULL);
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
