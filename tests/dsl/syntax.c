// The reader and the formatter. A formatter case is format/NAME.in beside format/NAME.rw.
#include "dsl/format.h"
#include "dsl/lexer.h"
#include "dsl/parser.h"
#include "dsl/render.h"
#include "tests/support/main.h"

#include <glob.h>
#include <string.h>

static glob_t untidy_files, tidy_files;

static char *read_file(const char *path) {
    char *text = NULL;
    ck_assert_msg(g_file_get_contents(path, &text, NULL, NULL), "cannot read %s", path);
    return text;
}

static char *formatted(const char *text) {
    g_autoptr(diagnostics) report = diagnostics_new();
    g_autoptr(source) file = source_from_text("test.rw", text, strlen(text), NULL);
    GString *result = format_source(file, report);
    ck_assert_msg(result, "%.1000s", render_diagnostics(report));
    return g_string_free(result, false);
}

static void assert_same_text(const char *got, const char *wanted) {
    size_t same = 0;
    while (got[same] && got[same] == wanted[same])
        same++;
    size_t from = same > 80 ? same - 80 : 0;
    ck_assert_msg(got[same] == wanted[same], "got\n%.200s\nwanted\n%.200s", got + from,
                  wanted + from);
}

START_TEST(formats_as_expected) {
    const char *path = untidy_files.gl_pathv[_i];
    g_autofree char *wanted_path = g_strdup_printf("%.*s.rw", (int)strlen(path) - 3, path);
    g_autofree char *text = read_file(path), *wanted = read_file(wanted_path);
    g_autofree char *result = formatted(text);
    assert_same_text(result, wanted);
}
END_TEST

START_TEST(line_ends_and_tabs_do_not_matter) {
    g_autofree char *tidy = read_file(tidy_files.gl_pathv[_i]), *wanted = formatted(tidy);
    g_autoptr(GString) text = g_string_new(tidy);
    g_string_replace(text, "\n  ", "\n\t", 0);
    g_string_replace(text, "\n", "\r\n", 0);
    g_string_prepend(g_string_truncate(text, text->len - 2), "\xef\xbb\xbf");
    g_autofree char *result = formatted(text->str);
    assert_same_text(result, wanted);
}
END_TEST

// The tokens as the parser understood them, and the comments, with no space.
static char *content_of(const char *text) {
    g_autoptr(source) file = source_from_text("test.rw", text, strlen(text), NULL);
    g_autoptr(GArray) tokens = lex(file);
    g_autoptr(diagnostics) report = diagnostics_new();
    ck_assert_msg(mark_tokens(tokens, report), "%.1000s", render_diagnostics(report));
    GString *content = g_string_new(NULL);
    for (guint i = 0; i < tokens->len; i++) {
        const token *word = &g_array_index(tokens, token, i);
        for (uint32_t at = token_gap_start(tokens, word);
             at < word->place.offset + word->place.length; at++)
            if (!g_ascii_isspace(file->text[at]))
                g_string_append_c(content, file->text[at]);
        g_string_append_printf(content, "<%d%s>", word->kind, word->starts_item ? " item" : "");
    }
    return g_string_free(content, false);
}

// Joins, breaks and comments the lines of each item at random, wherever there is a space.
static char *scrambled(const char *text, GRand *random) {
    static const char *const gaps[] = {" ", " ",   " ",   " ",
                                       " ", "   ", "\n ", " # é\n\n\n # why\n\t"};
    g_autoptr(source) file = source_from_text("test.rw", text, strlen(text), NULL);
    g_autoptr(GArray) tokens = lex(file);
    GString *result = g_string_new(NULL);
    int kinds = g_rand_int_range(random, 1, G_N_ELEMENTS(gaps) + 1);
    for (guint i = 0; i < tokens->len; i++) {
        const token *word = &g_array_index(tokens, token, i);
        if (word->indent == 0 && !strchr(")]}", *token_start(word)))
            g_string_append_c(result, '\n');
        else if (token_gap_start(tokens, word) < word->place.offset)
            g_string_append(result, gaps[g_rand_int_range(random, 0, kinds)]);
        g_string_append_len(result, token_start(word), word->place.length);
    }
    return g_string_free(result, false);
}

START_TEST(formatting_keeps_the_content_and_is_idempotent) {
    g_autofree char *tidy = read_file(tidy_files.gl_pathv[_i]);
    g_autoptr(GRand) random = g_rand_new_with_seed(_i);
    for (int round = 0; round < 8; round++) {
        g_autofree char *text = scrambled(tidy, random), *once = formatted(text);
        g_autofree char *twice = formatted(once);
        g_autofree char *before = content_of(text), *after = content_of(once);
        assert_same_text(after, before);
        assert_same_text(twice, once);
    }
}
END_TEST

// Each nests by repeating its second and fourth part.
static const char *const nestings[][5] = {
    {"", "Neg(", "x", ")", " -> x"},
    {"Neg(x) -> ", "Neg(", "x", ")", ""},
    {"let a = ", "[", "1", "]", ""},
    {"let a = ", "-", "1", "", ""},
    {"let a = ", "", "1", " + 1", ""},
    {"let a = ", "", "true", " or true", ""},
    {"let a = ", "", "b", "[0]", ""},
    {"let a = ", "", "f()", ".b", ""},
    {"let a = ", "let b = 1; ", "b", "", ""},
    {"let a = ", "if true then 1 else ", "1", "", ""},
    {"let a = ", "f(1, 2) { b = 1, c = ", "1", "}", ""},
    {"Neg(", "not ", "x", "", ") -> x"},
    {"extern fn f() -> ", "[", "int", "]", ""},
};

static diagnostics *parse_nested(const char *const *parts, int depth, guint *items) {
    g_autoptr(GString) text = g_string_new(NULL);
    for (int part = 0; part < 5; part++)
        for (int i = 0; i < (part % 2 ? depth : 1); i++)
            g_string_append(text, parts[part]);
    g_string_append(text, "\nlet next = 1\n");
    diagnostics *report = diagnostics_new();
    g_autoptr(ast_file) file =
        parse(source_from_text("test.rw", text->str, text->len, NULL), report);
    *items = file->items->len;
    return report;
}

START_TEST(nesting_has_a_limit) {
    guint items;
    g_autoptr(diagnostics) within = parse_nested(nestings[_i], MAX_NESTING - 1, &items);
    ck_assert_uint_eq(within->records->len, 0);
    ck_assert_uint_eq(items, 2);
    for (int depth = MAX_NESTING + 1; depth < 200000; depth *= 20) {
        g_autoptr(diagnostics) beyond = parse_nested(nestings[_i], depth, &items);
        ck_assert_int_eq(beyond->error_count, 1);
        g_autofree char *said = render_diagnostics(beyond);
        ck_assert_ptr_nonnull(strstr(said, "deeper than the limit of 200"));
        ck_assert_uint_lt(strlen(said), 1000);
        ck_assert_uint_eq(items, 1);
    }
}
END_TEST

START_TEST(suggestions_are_close) {
    static const char *const cases[][2] = {
        {"Matmul", "MatMul"}, {"BaisAdd", "BiasAdd"}, {"Rel", "Relu"}, {"Conv", NULL}, {"y", NULL}};
    static const char *const names[] = {"Relu6", "Relu", "MatMul", "BiasAdd", "x"};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        suggestion search = {.written = cases[i][0]};
        for (size_t j = 0; j < G_N_ELEMENTS(names); j++)
            suggestion_consider(&search, names[j]);
        ck_assert_pstr_eq(search.best, cases[i][1]);
    }
}
END_TEST

static void find_files(const char *pattern, glob_t *found) {
    g_autofree char *whole = g_build_filename(g_getenv("RWC_SOURCE"), pattern, NULL);
    if (glob(whole, found->gl_pathc ? GLOB_APPEND : 0, NULL, found) != 0)
        g_error("nothing matches %s", whole);
}

Suite *test_suite(void) {
    find_files("tests/dsl/format/*.in", &untidy_files);
    find_files("tests/dsl/format/*.rw", &tidy_files);
    find_files("rules/*.rw", &tidy_files);
    find_files("dsl/prelude/*.rw", &tidy_files);
    find_files("dsl/prelude/*/*.rw", &tidy_files);
    TCase *cases = tcase_create("syntax");
    tcase_set_timeout(cases, 60);
    tcase_add_loop_test(cases, formats_as_expected, 0, (int)untidy_files.gl_pathc);
    tcase_add_loop_test(cases, line_ends_and_tabs_do_not_matter, 0, (int)tidy_files.gl_pathc);
    tcase_add_loop_test(cases, formatting_keeps_the_content_and_is_idempotent, 0,
                        (int)tidy_files.gl_pathc);
    tcase_add_loop_test(cases, nesting_has_a_limit, 0, G_N_ELEMENTS(nestings));
    tcase_add_test(cases, suggestions_are_close);
    Suite *suite = suite_create("dsl");
    suite_add_tcase(suite, cases);
    return suite;
}
