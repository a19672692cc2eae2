// The tokenizer of uncased BERT models.
#pragma once

#include <glib.h>

// From a file with one token a line, to each token's number. NULL if it cannot be read.
GHashTable *load_vocabulary(const char *path, GError **error);

// The int64_t numbers of the text's tokens between [CLS] and [SEP], at most `limit` in all.
GArray *tokenize(GHashTable *vocabulary, const char *text, guint limit);
