#include "wordpiece.h"

#include <stdint.h>
#include <string.h>

enum { LONGEST_WORD = 100 };

GHashTable *load_vocabulary(const char *path, GError **error) {
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, error))
        return NULL;
    GHashTable *vocabulary = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autofree char **lines = g_strsplit(text, "\n", -1);
    for (int i = 0; lines[i]; i++)
        g_hash_table_insert(vocabulary, g_strchomp(lines[i]), GINT_TO_POINTER(i));
    return vocabulary;
}

static gboolean append_token(GArray *tokens, GHashTable *vocabulary, const char *token) {
    void *found;
    if (!g_hash_table_lookup_extended(vocabulary, token, NULL, &found))
        return FALSE;
    int64_t number = GPOINTER_TO_INT(found);
    g_array_append_val(tokens, number);
    return TRUE;
}

// Controls, invisible and private characters, and the mark of invalid text.
static gboolean is_ignored(gunichar letter) {
    GUnicodeType type = g_unichar_type(letter);
    if (type == G_UNICODE_CONTROL)
        return letter != '\t' && letter != '\n' && letter != '\r';
    return type == G_UNICODE_FORMAT || type == G_UNICODE_PRIVATE_USE || letter == 0xFFFD;
}

// BERT knows these blocks of ideographs, which are less than the Han script.
static gboolean is_ideograph(gunichar letter) {
    static const gunichar blocks[][2] = {{0x3400, 0x4DBF},   {0x4E00, 0x9FFF},
                                         {0xF900, 0xFAFF},   {0x20000, 0x2A6DF},
                                         {0x2A700, 0x2CEAF}, {0x2F800, 0x2FA1F}};
    for (size_t i = 0; i < G_N_ELEMENTS(blocks); i++)
        if (letter >= blocks[i][0] && letter <= blocks[i][1])
            return TRUE;
    return FALSE;
}

static gboolean stands_alone(gunichar letter) {
    if (letter < 128)
        return g_ascii_ispunct(letter);
    GUnicodeType type = g_unichar_type(letter);
    return (type >= G_UNICODE_CONNECT_PUNCTUATION && type <= G_UNICODE_OPEN_PUNCTUATION) ||
           is_ideograph(letter);
}

// Drops accents, lowers the case letter by letter, and splits at spaces and around punctuation.
static char **split_words(const char *text) {
    g_autofree char *apart = g_utf8_normalize(text, -1, G_NORMALIZE_NFD);
    g_autoptr(GString) spaced = g_string_new(NULL);
    for (const char *at = apart; *at; at = g_utf8_next_char(at)) {
        gunichar letter = g_utf8_get_char(at);
        if (is_ignored(letter) || g_unichar_type(letter) == G_UNICODE_NON_SPACING_MARK)
            continue;
        if (g_unichar_isspace(letter))
            g_string_append_c(spaced, ' ');
        else if (stands_alone(letter))
            g_string_append_printf(spaced, " %.*s ", (int)(g_utf8_next_char(at) - at), at);
        else
            g_string_append_unichar(spaced, g_unichar_tolower(letter));
    }
    return g_strsplit(spaced->str, " ", -1);
}

// Appends the longest token that starts at `at`, and returns its length in bytes, or 0.
static size_t append_piece(GArray *tokens, GHashTable *vocabulary, const char *word,
                           const char *at) {
    for (size_t length = strlen(at); length; length--) {
        g_autofree char *piece = g_strdup_printf("%s%.*s", at == word ? "" : "##", (int)length, at);
        if (append_token(tokens, vocabulary, piece))
            return length;
    }
    return 0;
}

static void append_word(GArray *tokens, GHashTable *vocabulary, const char *word) {
    guint start = tokens->len;
    size_t taken = g_utf8_strlen(word, -1) <= LONGEST_WORD;
    for (const char *at = word; *at && taken; at += taken)
        taken = append_piece(tokens, vocabulary, word, at);
    if (!taken)
        append_token(g_array_set_size(tokens, start), vocabulary, "[UNK]");
}

GArray *tokenize(GHashTable *vocabulary, const char *text, guint limit) {
    GArray *tokens = g_array_new(FALSE, TRUE, sizeof(int64_t));
    append_token(tokens, vocabulary, "[CLS]");
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    // Every second part is a special token that the text spells out.
    g_auto(GStrv) parts = g_regex_split_simple("(\\[(?:CLS|SEP|MASK|PAD|UNK)\\])", valid, 0, 0);
    for (int i = 0; parts[i]; i++) {
        if (i % 2) {
            append_token(tokens, vocabulary, parts[i]);
            continue;
        }
        g_auto(GStrv) words = split_words(parts[i]);
        for (char **word = words; *word; word++)
            append_word(tokens, vocabulary, *word);
    }
    append_token(g_array_set_size(tokens, MIN(tokens->len, limit - 1)), vocabulary, "[SEP]");
    return tokens;
}
