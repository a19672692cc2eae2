// Making half-written items parse, so that an editor can ask about them.
#pragma once

#include "dsl/parser.h"

// Text that was put in, at an offset of the original.
typedef struct insertion {
    uint32_t offset, length;
} insertion;

typedef struct mending {
    GString *text;        // Open brackets are closed, missing parts are `_`, and strays are blanks.
    GArray *insertions;   // Of insertion, in order.
    token_kinds expected; // What may stand at the cursor.
} mending;

// `cursor` is the offset of a token that must keep its place in the grammar, or NO_OFFSET. An item
// that cannot be mended stays broken.
mending mend(const source *file, uint32_t cursor);
void mending_clear(mending *done);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(mending, mending_clear)

// `insertions` may be NULL.
uint32_t mended_offset(const GArray *insertions, uint32_t original);
uint32_t original_offset(const GArray *insertions, uint32_t mended);
