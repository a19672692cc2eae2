// Each paragraph of cases/*.txt is a session, which runs once as it is and once with CR LF in its
// documents. Its lines are:
//
//   file NAME    a file on the disk, whose text follows in lines that start with `|`
//   open NAME    the same, for a document. NAME may be a URI. `^` in the text is the cursor
//   ask METHOD   a request about the cursor
//   send JSON    any message. `$DIR` is the URI of the files' folder
//   bare         first in a session: there is no `initialize` before it, nor `shutdown` after
//   + TEXT       the server says this, after what the last such line found
//   = TEXT       it says this anywhere
//   - TEXT       it says this nowhere
//
// In what it says, the quotes are left out, and a range is written as 0:4-0:9.
#include "dsl/mend.h"
#include "dsl/prelude.h"
#include "tests/lsp/client.h"
#include "tests/support/files.h"
#include "tests/support/main.h"

#include <string.h>

static char **cases;
static char *stock_folder, *data_folder;
static server_setup setup;

static const char initialize[] =
    "{\"id\":0,\"method\":\"initialize\",\"params\":{\"rootUri\":\"%s\"}}";
static const char shut_down[] = "{\"id\":99,\"method\":\"shutdown\"}";

static void make_setup(void) {
    stock_folder = g_build_filename(g_getenv("RWC_SOURCE"), "rules", NULL);
    data_folder = g_build_filename(g_getenv("RWC_SOURCE"), "dsl", NULL);
    setup = (server_setup){workspace_new(stock_folder), stock_folder, data_folder};
    g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
}

static void free_setup(void) {
    workspace_free(setup.space);
    g_free(stock_folder);
    g_free(data_folder);
}

typedef struct script {
    GString *session;
    const char *line_end;
    char *folder, *folder_uri, *uri;
    int line, character;
} script;

static GString *read_text(script *state, char **lines) {
    GString *text = g_string_new(NULL);
    for (int i = 0; lines[i] && lines[i][0] == '|'; i++) {
        const char *line = lines[i] + 1 + (lines[i][1] == ' '), *cursor = strchr(line, '^');
        g_string_append_printf(text, "%s%s", i ? state->line_end : "", line);
        glong units = 0;
        g_free(cursor ? g_utf8_to_utf16(line, cursor - line, NULL, &units, NULL) : NULL);
        state->line = cursor ? i : state->line;
        state->character = cursor ? (int)units : state->character;
    }
    g_string_replace(text, "^", "", 0);
    return text;
}

static void follow_line(script *state, char **lines) {
    g_autoptr(GString) rest = g_string_new(strchr(*lines, ' ') ? strchr(*lines, ' ') + 1 : "");
    g_string_replace(rest, "$DIR", state->folder_uri, 0);
    g_autofree char *path = g_build_filename(state->folder, rest->str, NULL);
    if (g_str_has_prefix(*lines, "file ")) {
        g_autoptr(GString) text = read_text(state, lines + 1);
        overwrite_file(path, text->str, text->len);
    } else if (g_str_has_prefix(*lines, "open ")) {
        g_autoptr(GString) text = read_text(state, lines + 1);
        g_free(state->uri);
        state->uri =
            strchr(rest->str, ':') ? g_strdup(rest->str) : g_filename_to_uri(path, NULL, NULL);
        add_opening(state->session, state->uri, text->str);
    } else if (g_str_has_prefix(*lines, "ask ")) {
        add_question(state->session, rest->str, state->uri, state->line, state->character);
    } else if (g_str_has_prefix(*lines, "send ")) {
        add_message(state->session, rest->str, rest->len);
    } else {
        ck_assert_msg(strchr("#|+=-", **lines) || strcmp(*lines, "bare") == 0, "%s", *lines);
    }
}

static GString *abridged(const script *state, const char *said) {
    g_autoptr(GRegex) range = g_regex_new("\\{\"start\":\\{\"line\":(\\d+),\"character\":(\\d+)\\},"
                                          "\"end\":\\{\"line\":(\\d+),\"character\":(\\d+)\\}\\}",
                                          G_REGEX_RAW, 0, NULL);
    g_autofree char *short_ranges = g_regex_replace(range, said, -1, 0, "\\1:\\2-\\3:\\4", 0, NULL);
    g_auto(GStrv) unquoted = g_strsplit(short_ranges, "\"", -1);
    g_autofree char *joined = g_strjoinv("", unquoted);
    GString *text = g_string_new(joined);
    g_string_replace(text, state->folder_uri, "$DIR", 0);
    if (state->line_end[0] == '\r')
        g_string_replace(text, "\\r\\n", "\\n", 0);
    return text;
}

static void check_session(const char *paragraph, const char *line_end) {
    g_auto(GStrv) lines = g_strsplit(paragraph, "\n", -1);
    g_autoptr(GString) session = g_string_new(NULL);
    g_autofree char *folder = g_dir_make_tmp("rwc-XXXXXX", NULL);
    g_autofree char *folder_uri = g_filename_to_uri(folder, NULL, NULL);
    script state = {session, line_end, folder, .folder_uri = folder_uri};
    bool is_bare = g_strv_contains((const char *const *)lines, "bare");
    if (!is_bare)
        add_messagef(session, initialize, folder_uri);
    for (char **line = lines; *line; line++)
        follow_line(&state, line);
    if (!is_bare)
        add_message(session, shut_down, strlen(shut_down));
    g_autofree char *said =
        (strstr(paragraph, PARSE_ERROR_CODE) ? run_malformed_session : run_session)(setup, session);
    remove_tree(folder);
    g_free(state.uri);
    g_autoptr(GString) text = abridged(&state, is_bare ? said : strchr(said, '\n'));
    const char *at = text->str;
    for (char **line = lines; *line; line++) {
        at = **line == '+' ? strstr(at, *line + 2) : at;
        ck_assert_msg(at && (!**line || !strchr("=-", **line) ||
                             !strstr(text->str, *line + 2) == (**line == '-')),
                      "%s\nfails at `%s` in:%.1500s", lines[0], *line, text->str);
        at += **line == '+' ? strlen(*line + 2) : 0;
    }
}

// In one process, since under sanitizers each ends with a search of the prelude's trees for leaks.
START_TEST(sessions_go_as_written) {
    for (char **paragraph = cases; *paragraph; paragraph++) {
        check_session(*paragraph, "\n");
        if (strstr(*paragraph, "\nopen "))
            check_session(*paragraph, "\r\n");
    }
}
END_TEST

static void check_is_clean(const char *path) {
    g_autofree char *text = NULL, *uri = g_filename_to_uri(path, NULL, NULL);
    ck_assert(g_file_get_contents(path, &text, NULL, NULL));
    g_autoptr(GString) session = g_string_new(NULL);
    add_messagef(session, initialize, "file:///");
    add_opening(session, uri, text);
    add_message(session, shut_down, strlen(shut_down));
    g_autofree char *said = run_session(setup, session);
    ck_assert_msg(strstr(said, "\"diagnostics\":[]"), "%.1500s", strchr(said, '\n'));
}

START_TEST(supplied_files_are_clean_alone) {
    g_auto(GStrv) paths = list_folder(stock_folder);
    for (char **path = paths; *path; path++)
        if (g_str_has_suffix(*path, ".rw"))
            check_is_clean(*path);
    for (int i = 0; prelude_files[i].path; i++) {
        g_autofree char *path = g_build_filename(data_folder, prelude_files[i].path, NULL);
        if (i % 12 == 2) // Each one checks the whole prelude.
            check_is_clean(path);
    }
}
END_TEST

// As while someone types: an item is cut short, and the rest of the file follows.
START_TEST(any_start_of_an_item_is_mended) {
    enum { CUTS = 600 };
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autofree char *path = g_build_filename(stock_folder, "layers.rw", NULL);
    g_autoptr(diagnostics) none = diagnostics_new();
    g_autoptr(GPtrArray) files = workspace_load(setup.space, (const char *[]){path, NULL}, none);
    for (int i = 0; i < CUTS; i++) {
        int count = (int)files->len;
        const ast_file *file = files->pdata[i % 2 ? count - 1 : g_rand_int_range(random, 0, count)];
        location item =
            ((ast_item *)file->items->pdata[g_rand_int(random) % file->items->len])->place;
        g_autofree char *text =
            g_strdup_printf("%.*s\nfn last() = 1\n", g_rand_int_range(random, 1, (int)item.length),
                            item.source->text + item.offset);
        g_autoptr(source) cut = source_from_text("", text, strlen(text), NULL);
        g_auto(mending) done = mend(cut, NO_OFFSET);
        g_autoptr(diagnostics) report = diagnostics_new();
        g_autoptr(ast_file) mended =
            parse(source_from_text("", done.text->str, done.text->len, NULL), report);
        ck_assert_msg(mended->items->len >= 2 && mended->lost_names->len == 0, "%.1500s",
                      done.text->str);
        const ast_item *last = mended->items->pdata[mended->items->len - 1];
        uint32_t start = strstr(text, "fn last") - text;
        ck_assert_uint_eq(original_offset(done.insertions, last->place.offset), start);
        ck_assert_uint_eq(mended_offset(done.insertions, start), last->place.offset);
    }
}
END_TEST

Suite *test_suite(void) {
    g_autofree char *root = g_build_filename(g_getenv("RWC_SOURCE"), "tests/lsp/cases", NULL);
    g_auto(GStrv) paths = list_folder(root);
    g_autoptr(GStrvBuilder) all = g_strv_builder_new();
    for (char **path = paths; *path; path++) {
        g_autofree char *text = NULL;
        g_file_get_contents(*path, &text, NULL, NULL);
        g_auto(GStrv) paragraphs = g_strsplit(text, "\n\n", -1);
        g_strv_builder_addv(all, (const char **)paragraphs);
    }
    cases = g_strv_builder_end(all);
    Suite *suite = suite_create("lsp");
    TCase *tests = tcase_create("sessions");
    tcase_add_unchecked_fixture(tests, make_setup, free_setup);
    tcase_add_test(tests, sessions_go_as_written);
    tcase_add_test(tests, supplied_files_are_clean_alone);
    tcase_add_test(tests, any_start_of_an_item_is_mended);
    suite_add_tcase(suite, tests);
    return suite;
}
