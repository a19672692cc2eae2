// Cutting a rule file into tokens.
#pragma once

#include "dsl/source.h"

// The kinds that the grammar knows are in the generated dsl/grammar.h. These two it never accepts.
enum { TOKEN_END_OF_FILE = -1, TOKEN_INVALID = -2 };

// Where a line that starts with a token goes, given the start of the construct that it continues.
typedef enum hanging {
    HANG_FREELY,    // Its brackets or its item decide.
    HANG_ALIGNED,   // In that column.
    HANG_UNDER,     // One step further in.
    HANG_NESTED,    // One step further in than that line.
    HANG_CONTINUED, // Aligned if the construct starts a line or a bracket, and else nested.
} hanging;

typedef struct token {
    int kind;
    location place;
    int indent;        // The width of the space before it, if it starts a line; or else -1.
    bool starts_item;  // The parser sets this and the rest.
    bool is_broken;    // The item that it starts has a syntax error.
    bool tight_before; // Whatever its kind suggests, no space goes on that side.
    bool tight_after;
    hanging hang;
    uint32_t anchor; // The offset of what it hangs from.
} token;

// An array of token, which ends with TOKEN_END_OF_FILE. Comments lie in the gaps between tokens.
GArray *lex(const source *file);

static inline const char *token_start(const token *word) {
    return word->place.source->text + word->place.offset;
}

// The token that starts at this offset.
token *token_at(const GArray *tokens, uint32_t offset);

// Where the space and the comments before a token begin.
uint32_t token_gap_start(const GArray *tokens, const token *word);

// How a keyword or a sign is written; NULL for other kinds.
const char *token_spelling(int kind);

// Whether the kind is a keyword that can also serve as a name.
bool token_is_soft(int kind);
