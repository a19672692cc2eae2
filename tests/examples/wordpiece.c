// The tokenizer of examples/sentences, on a vocabulary of a few tokens.
#include "examples/sentences/wordpiece.h"
#include "tests/support/main.h"

#include <stdint.h>

static const char *const words[] = {"[UNK]", "[CLS]", "[SEP]", "[MASK]", "cafe", "a",   "##a",
                                    "##s",   "-",     "。",    "京",     "σ",    "##σ", NULL};

static const char *const cases[][2] = {
    {"CAFÉS-a", "cafe ##s - a"},           {"ΣΣ", "σ ##σ"},
    {"a京東。a々", "a 京 [UNK] 。 [UNK]"}, {"a\fa\u200ba\ue000a\ta\u00a0a", "a ##a ##a ##a a a"},
    {"a\377s ax", "a ##s [UNK]"},          {"a[MASK]a", "a [MASK] a"},
    {"a a a a a a a a", "a a a a a a"},
};

static char *tokens_of(const char *text) {
    g_autoptr(GHashTable) vocabulary = g_hash_table_new(g_str_hash, g_str_equal);
    for (int i = 0; words[i]; i++)
        g_hash_table_insert(vocabulary, (char *)words[i], GINT_TO_POINTER(i));
    g_autoptr(GArray) tokens = tokenize(vocabulary, text, 8);
    GString *spelled = g_string_new(NULL);
    for (guint i = 0; i < tokens->len; i++)
        g_string_append_printf(spelled, i ? " %s" : "%s", words[g_array_index(tokens, int64_t, i)]);
    return g_string_free(spelled, FALSE);
}

START_TEST(text_splits_as_for_bert) {
    g_autofree char *got = tokens_of(cases[_i][0]);
    g_autofree char *wanted = g_strdup_printf("[CLS] %s [SEP]", cases[_i][1]);
    ck_assert_str_eq(got, wanted);
}
END_TEST

START_TEST(a_word_of_over_100_letters_is_unknown) {
    g_autofree char *word = g_strnfill(101, 'a');
    g_autofree char *too_long = tokens_of(word), *longest = tokens_of(word + 1);
    ck_assert_str_eq(too_long, "[CLS] [UNK] [SEP]");
    ck_assert(g_str_has_prefix(longest, "[CLS] a ##a"));
}
END_TEST

Suite *test_suite(void) {
    TCase *texts = tcase_create("texts");
    tcase_add_loop_test(texts, text_splits_as_for_bert, 0, G_N_ELEMENTS(cases));
    tcase_add_test(texts, a_word_of_over_100_letters_is_unknown);
    Suite *suite = suite_create("wordpiece");
    suite_add_tcase(suite, texts);
    return suite;
}
