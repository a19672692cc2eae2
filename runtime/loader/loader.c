// rwc is quick and runs every time, so that imports need no tracking and warnings always show. The
// C compiler is slow, and its result is kept under a hash of all that went into it.
#include "loader/loader.h"

#include "loader/cache.h"

#include <dlfcn.h>
#include <errno.h>
#include <glib/gstdio.h>
#include <string.h>

#define SET_NAME "rw_loaded_rules"

typedef struct build {
    const load_request *request;
    rw_error *error;
    char **compiler, *headers;
    char *cache, *folder;         // The folder is this build's alone.
    char *source, *header;        // What rwc wrote, or NULL.
    const search_request *search; // May be NULL.
} build;

static void clear_build(build *job) {
    if (job->folder)
        remove_folder(job->folder);
    g_strfreev(job->compiler);
    g_free(job->headers);
    g_free(job->cache);
    g_free(job->folder);
    g_free(job->source);
    g_free(job->header);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(build, clear_build)

static G_GNUC_PRINTF(3, 4) bool refuse(const build *job, rw_status status, const char *format,
                                       ...) {
    va_list arguments;
    va_start(arguments, format);
    job->error->status = status;
    g_vsnprintf(job->error->message, sizeof job->error->message, format, arguments);
    va_end(arguments);
    return false;
}

// In the sources if rwc is in its build folder. An installation may have been moved.
static char *find_headers(const char *home) {
    g_autofree char *status = g_build_filename(home, "config.status", NULL);
    g_autofree char *moved = g_build_filename(home, "..", "include", "rwc", "rules.h", NULL);
    return g_file_test(status, G_FILE_TEST_EXISTS)  ? g_strdup(SOURCE_HEADERS)
           : g_file_test(moved, G_FILE_TEST_EXISTS) ? g_build_filename(home, "..", "include", NULL)
                                                    : g_strdup(INSTALLED_HEADERS);
}

static bool find_compiler(build *job) {
    const char *chosen = g_getenv("CC");
    if (!g_shell_parse_argv(chosen && *chosen ? chosen : "cc", NULL, &job->compiler, NULL))
        return refuse(job, RW_INVALID, "CC is not a command: %s", chosen);
    g_autofree char *program = g_find_program_in_path(job->compiler[0]);
    return program ||
           refuse(job, RW_SYSTEM,
                  "%s a C compiler, and there is no `%s`; install gcc or clang, or name "
                  "one in CC",
                  job->search ? "a search needs" : "rules of your own need", job->compiler[0]);
}

static bool make_folder(build *job) {
    job->cache = find_cache();
    g_autofree char *parent =
        g_canonicalize_filename(job->cache ? job->cache : g_get_tmp_dir(), NULL);
    g_autofree char *folder = g_build_filename(parent, "rwc-XXXXXX", NULL);
    if (!g_mkdtemp(folder))
        return refuse(job, RW_SYSTEM, "cannot make %s: %s", folder, g_strerror(errno));
    job->folder = g_steal_pointer(&folder);
    return true;
}

// `folder` and `output` may be NULL.
static bool run_tool(const build *job, GStrvBuilder *words, const char *folder, char **output) {
    g_auto(GStrv) command = g_strv_builder_end(words);
    g_autoptr(GError) error = NULL;
    g_autofree char *said = NULL;
    GString *messages = job->request->messages;
    const char *subject = job->search ? "pattern" : "rules";
    int status = 0;
    if (!g_spawn_sync(folder, command, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, output,
                      messages ? &said : NULL, &status, &error))
        return refuse(job, RW_SYSTEM, "the %s did not compile: %s", subject, error->message);
    if (messages)
        g_string_append(messages, said);
    return !status || refuse(job, RW_INVALID, "the %s did not compile", subject);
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

static void add_option(GStrvBuilder *words, const char *option, const char *value) {
    g_autofree char *word = g_strconcat(option, value, NULL);
    g_strv_builder_add(words, word);
}

// Returns how many it added.
static int add_rule_sources(GStrvBuilder *words, const load_request *request) {
    int count = add_paths(words, request->paths, false);
    for (char **text = request->texts; text && *text; text++, count++)
        add_option(words, "--text=", *text);
    return count;
}

static void add_search(GStrvBuilder *words, const search_request *search) {
    g_strv_builder_add(words, "--lean");
    add_option(words, "--text=", search->declarations);
    add_option(words, "--search=", search->pattern);
    if (search->dialect)
        add_option(words, "--dialect=", search->dialect);
}

static bool translate(build *job) {
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_autofree char *rwc = g_build_filename(job->request->home, "rwc", NULL);
    g_autofree char *source = g_build_filename(job->folder, "rules.c", NULL);
    g_strv_builder_add_many(words, rwc, "--name=" SET_NAME, "-o", source, NULL);
    if (!add_rule_sources(words, job->request) && !job->search)
        return true;
    if (job->search)
        add_search(words, job->search);
    job->source = g_steal_pointer(&source);
    job->header = g_build_filename(job->folder, "rules.h", NULL);
    return run_tool(job, words, job->request->folder, NULL);
}

static const char *level(const build *job) {
    return job->request->optimizes ? "-O2" : "-O0";
}

static GStrvBuilder *compiler_command(const build *job) {
    GStrvBuilder *words = g_strv_builder_new();
    g_strv_builder_addv(words, (const char **)job->compiler);
    g_strv_builder_add_many(words, level(job), "-fPIC", "-I", job->headers, "-I", job->folder,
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
static char *library_path(const build *job) {
    g_autoptr(GStrvBuilder) words = compiler_command(job);
    g_autoptr(GChecksum) hash = g_checksum_new(G_CHECKSUM_SHA256);
    g_autofree char *text = NULL;
    g_strv_builder_add_many(words, "-E", "-P", job->source, NULL);
    add_paths(words, job->request->paths, true);
    if (!run_tool(job, words, NULL, &text))
        return NULL;
    hash_text(hash, text);
    hash_text(hash, level(job));
    hash_text(hash, job->request->host ? job->request->host : "");
    for (char **word = job->compiler; *word; word++)
        hash_text(hash, *word);
    return g_strdup_printf("%s/%s.so", job->cache ? job->cache : job->folder,
                           g_checksum_get_string(hash));
}

static bool compile(const build *job, const char *library) {
    if (job->cache)
        trim_cache(job->cache);
    g_autoptr(GStrvBuilder) words = compiler_command(job);
    g_autofree char *draft = g_build_filename(job->folder, "draft.so", NULL);
    g_strv_builder_add_many(words, "-shared", "-Wl,-Bsymbolic", "-o", draft, job->source, NULL);
    add_paths(words, job->request->paths, true);
    g_strv_builder_add_many(words, "-lm", job->request->host, NULL);
    if (!run_tool(job, words, NULL, NULL))
        return false;
    return (seal_for_cache(draft) && !g_rename(draft, library)) ||
           refuse(job, RW_SYSTEM, "cannot write %s: %s", library, g_strerror(errno));
}

static void *open_library(const build *job, const char *library) {
    void *handle = dlopen(library, RTLD_NOW);
    if (handle)
        return handle;
    const char *reason = dlerror(), *missing = strstr(reason, "undefined symbol: ");
    if (missing)
        refuse(job, RW_INVALID, "%s; give the .c file that defines it too, as you gave the rules",
               missing);
    else
        refuse(job, RW_SYSTEM, "cannot load the rules: %s", reason);
    return NULL;
}

static void *build_and_load(const load_request *request, const search_request *search,
                            rw_error *error) {
    g_auto(build) job = {request, error, .headers = find_headers(request->home), .search = search};
    if (!make_folder(&job) || !translate(&job) || !find_compiler(&job))
        return NULL;
    g_autofree char *library = library_path(&job);
    if (!library || !(use_cached(library) || compile(&job, library)))
        return NULL;
    return open_library(&job, library);
}

bool load_rule_files(rw_context *context, const load_request *request, const rw_rule_set **rules,
                     rw_error *error) {
    void *library = build_and_load(request, NULL, error);
    if (!library)
        return false;
    *rules = dlsym(library, SET_NAME);
    bool (*register_kernels)(rw_context *, rw_error *) =
        (bool (*)(rw_context *, rw_error *))dlsym(library, "rw_register_kernels");
    return (!*rules || rw_context_add_rules(context, *rules, error)) &&
           (!register_kernels || register_kernels(context, error));
}

bool load_search(const load_request *request, search_request *search, rw_error *error) {
    void *library = build_and_load(request, search, error);
    if (!library)
        return false;
    search->set = dlsym(library, SET_NAME);
    search->match = (bool (*)(rw_scope *, rw_term))dlsym(library, SET_NAME "_search");
    return true;
}

char *read_statements(const load_request *request, rw_error *error) {
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_autofree char *rwc = g_build_filename(request->home, "rwc", NULL), *text = NULL;
    g_strv_builder_add_many(words, rwc, "--statements", NULL);
    add_rule_sources(words, request);
    return run_tool(&(build){request, .error = error}, words, request->folder, &text)
               ? g_steal_pointer(&text)
               : NULL;
}
