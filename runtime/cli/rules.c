// rwc is quick and runs every time, so that imports need no tracking and warnings always show. The
// C compiler is slow, and its result is kept under a hash of all that went into it.
#include "cli/rules.h"

#include "cli/cache.h"
#include "cli/command.h"

#include <dlfcn.h>
#include <errno.h>
#include <glib/gstdio.h>
#include <string.h>

#define SET_NAME "rw_loaded_rules"

typedef struct tools {
    char *rwc, *headers;
} tools;

// rwc is beside rwgraph, in the build tree and installed. An installation may have been moved.
static tools find_tools(void) {
    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *home = g_path_get_dirname(self ? self : ".");
    g_autofree char *status = g_build_filename(home, "config.status", NULL);
    g_autofree char *moved = g_build_filename(home, "..", "include", "rwc", "rules.h", NULL);
    return (tools){
        .rwc = g_build_filename(home, "rwc", NULL),
        .headers = g_file_test(status, G_FILE_TEST_EXISTS) ? g_strdup(SOURCE_HEADERS)
                   : g_file_test(moved, G_FILE_TEST_EXISTS)
                       ? g_build_filename(home, "..", "include", NULL)
                       : g_strdup(INSTALLED_HEADERS),
    };
}

typedef struct build {
    tools tools;
    char *cache, *folder;  // The folder is this build's alone.
    char *source, *header; // What rwc wrote, or NULL.
    char **paths;
    const char *level;
} build;

// The tool's own messages go to our standard error. `output` may be NULL.
static void run_tool(const build *job, GStrvBuilder *words, char **output) {
    g_auto(GStrv) command = g_strv_builder_end(words);
    g_autoptr(GError) error = NULL;
    int status = 0;
    if (g_spawn_sync(NULL, command, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, output, NULL, &status,
                     &error) &&
        !status)
        return;
    remove_folder(job->folder);
    fail_input("the rules did not compile%s%s", error ? ": " : "", error ? error->message : "");
}

static bool is_c(const char *path) {
    return g_str_has_suffix(path, ".c");
}

// Returns how many it added. A leading `-` or `@` would make a path an option.
static int add_paths(GStrvBuilder *words, char **paths, bool c) {
    int count = 0;
    for (; *paths; paths++)
        if (is_c(*paths) == c) {
            g_autofree char *path = g_strconcat(strchr("-@", **paths) ? "./" : "", *paths, NULL);
            g_strv_builder_add(words, path);
            count++;
        }
    return count;
}

static void translate(build *job) {
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_autofree char *source = g_build_filename(job->folder, "rules.c", NULL);
    g_strv_builder_add_many(words, job->tools.rwc, "--name=" SET_NAME, "-o", source, NULL);
    if (!add_paths(words, job->paths, false))
        return;
    run_tool(job, words, NULL);
    job->source = g_steal_pointer(&source);
    job->header = g_build_filename(job->folder, "rules.h", NULL);
}

static GStrvBuilder *compiler_command(const build *job) {
    const char *compiler = g_getenv("CC");
    g_auto(GStrv) prefix = NULL;
    if (!g_shell_parse_argv(compiler && *compiler ? compiler : "cc", NULL, &prefix, NULL))
        fail_input("CC is not a command: %s", compiler);
    GStrvBuilder *words = g_strv_builder_new();
    g_strv_builder_addv(words, (const char **)prefix);
    g_strv_builder_add_many(words, job->level, "-fPIC", "-I", job->tools.headers, "-I", job->folder,
                            NULL);
    // The header holds the user's functions to their declarations. Since it comes first, it is too
    // late for a file to ask for the C library's extensions.
    if (job->source)
        g_strv_builder_add_many(words, "-D_GNU_SOURCE=", "-include", job->header, NULL);
    return words;
}

static void hash_text(GChecksum *hash, const char *text) {
    g_checksum_update(hash, (const guchar *)text, (gssize)strlen(text) + 1);
}

// Preprocessing brings in every header, ours included, and -P leaves out the folder's random name.
static char *library_name(const build *job) {
    g_autoptr(GStrvBuilder) words = compiler_command(job);
    g_autoptr(GChecksum) hash = g_checksum_new(G_CHECKSUM_SHA256);
    g_autofree char *text = NULL;
    g_strv_builder_add_many(words, "-E", "-P", job->source, NULL);
    add_paths(words, job->paths, true);
    run_tool(job, words, &text);
    hash_text(hash, text);
    hash_text(hash, job->level);
    hash_text(hash, g_getenv("CC") ? g_getenv("CC") : "");
    return g_strconcat(g_checksum_get_string(hash), ".so", NULL);
}

static void compile(const build *job, const char *library) {
    if (job->cache)
        trim_cache(job->cache);
    g_autoptr(GStrvBuilder) words = compiler_command(job);
    g_autofree char *draft = g_build_filename(job->folder, "draft.so", NULL);
    g_strv_builder_add_many(words, "-shared", "-Wl,-Bsymbolic", "-o", draft, job->source, NULL);
    add_paths(words, job->paths, true);
    g_strv_builder_add(words, "-lm");
    run_tool(job, words, NULL);
    if (seal_for_cache(draft) && !g_rename(draft, library))
        return;
    const char *reason = g_strerror(errno);
    remove_folder(job->folder);
    fail_input("cannot write %s: %s", library, reason);
}

static void *build_and_load(char **paths, const char *level) {
    build job = {.tools = find_tools(), .cache = find_cache(), .paths = paths, .level = level};
    job.folder = g_build_filename(job.cache ? job.cache : g_get_tmp_dir(), "rwc-XXXXXX", NULL);
    if (!g_mkdtemp(job.folder))
        fail_input("cannot make %s: %s", job.folder, g_strerror(errno));
    translate(&job);
    g_autofree char *name = library_name(&job);
    g_autofree char *library = g_build_filename(job.cache ? job.cache : job.folder, name, NULL);
    if (!use_cached(library))
        compile(&job, library);
    void *handle = dlopen(library, RTLD_NOW);
    remove_folder(job.folder);
    g_free(job.tools.rwc);
    g_free(job.tools.headers);
    g_free(job.cache);
    g_free(job.folder);
    g_free(job.source);
    g_free(job.header);
    if (handle)
        return handle;
    const char *reason = dlerror(), *missing = strstr(reason, "undefined symbol: ");
    if (missing)
        fail_input("%s; give the .c file that defines it too, as you gave the rules", missing);
    fail_input("cannot load the rules: %s", reason);
}

const rw_rule_set *add_rule_files(rw_context *context, char **paths, bool optimizes) {
    void *library = build_and_load(paths, optimizes ? "-O2" : "-O0");
    const rw_rule_set *rules = dlsym(library, SET_NAME);
    bool (*register_kernels)(rw_context *, rw_error *) =
        (bool (*)(rw_context *, rw_error *))dlsym(library, "rw_register_kernels");
    rw_error error;
    if ((rules && !rw_context_add_rules(context, rules, &error)) ||
        (register_kernels && !register_kernels(context, &error)))
        fail(&error);
    return rules;
}
