// Each case in hints.txt and recurrent.txt is `== title`, a model in protobuf's text, and a line
// `-- FEED... -> RESULT...`.
#include "formats/onnx/onnx.pb-c.h"
#include "formats/protobuf/text.h"
#include "tests/ops/models/ways.h"
#include "tests/ops/notation.h"
#include "tests/support/files.h"

#include <glib.h>

enum { MOST_TENSORS = 8 };

static char **cases;

static int parse_tensors(rw_arena *arena, const char *line, rw_tensor *tensors) {
    g_autofree char *copy = g_strdup(line);
    g_auto(GStrv) words = g_strsplit(g_strstrip(copy), " ", MOST_TENSORS);
    for (int i = 0; words[i]; i++)
        tensors[i] = parse_tensor(arena, words[i]);
    return (int)g_strv_length(words);
}

static bool write_model(rw_arena *arena, const char *text, const char *path) {
    rw_decoder decoder = {.arena = arena, .file.descriptor = -1};
    rw_bytes binary = rw_text_to_binary(&decoder, &rw_onnx__model__descriptor, rw_bytes_of(text));
    overwrite_file(path, binary.data, binary.size);
    return true;
}

START_TEST(listed_models_give_their_results) {
    g_auto(GStrv) parts = g_regex_split_simple("\n-- | -> ", cases[_i], 0, 0);
    ck_assert_uint_eq(g_strv_length(parts), 3);
    char *text = strchr(parts[0], '\n');
    *text++ = '\0';
    g_autofree char *folder = g_dir_make_tmp(NULL, NULL);
    g_autofree char *path = g_build_filename(folder, "model.onnx", NULL);
    rw_context *context = rw_context_create(NULL);
    rw_arena *arena = rw_arena_create(NULL);
    rw_tensor feeds[MOST_TENSORS], wanted[MOST_TENSORS];
    model_case given = {parts[0],
                        path,
                        feeds,
                        wanted,
                        parse_tensors(arena, parts[1], feeds),
                        parse_tensors(arena, parts[2], wanted)};
    rw_error error;
    bool right = RW_TRY(arena, &error, write_model(arena, text, path)) &&
                 run_every_way(context, &given, folder, &error);
    remove_tree(folder);
    ck_assert_msg(right, "%s", error.message);
    rw_arena_free(arena);
    rw_context_free(context);
}
END_TEST

static char *read_cases(const char *name) {
    g_autofree char *path =
        g_build_filename(g_getenv("RWC_SOURCE"), "tests/ops/models", name, NULL);
    char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, NULL))
        g_error("cannot read %s", path);
    return text;
}

TCase *hint_tests(void) {
    g_autofree char *hints = read_cases("hints.txt"), *recurrent = read_cases("recurrent.txt");
    g_autofree char *text = g_strconcat(hints, strstr(recurrent, "\n== "), NULL);
    cases = g_strsplit(text, "\n== ", -1);
    TCase *tests = tcase_create("hints");
    tcase_add_loop_test(tests, listed_models_give_their_results, 1, (int)g_strv_length(cases));
    return tests;
}
