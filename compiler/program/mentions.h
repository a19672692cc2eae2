// What the checker made of each name in the text, for editors.
#pragma once

#include "compiler/program/form.h"

// What a name stands for where it is written, or would if it were known.
typedef enum mention_kind {
    MENTION_BINDING,
    MENTION_PATTERN,    // With `scope` and `subject`.
    MENTION_EXPRESSION, // With `scope`.
    MENTION_HEAD,       // An op or a trait, or in a pattern a named one.
    MENTION_OP,
    MENTION_TRAIT,
    MENTION_ATTRIBUTE, // Of `ops`, or of any op if that is NULL.
    MENTION_FIELD,     // Of `record`.
    MENTION_TARGET,
    MENTION_TYPE,
    MENTION_DTYPE,
    MENTION_DTYPES,    // A dtype, or a constant that lists some.
    MENTION_PORT_TYPE, // A dtype, or an attribute of the op being declared.
    MENTION_PORT,      // A port or an attribute of that op.
    MENTION_PHASE,
    MENTION_MODIFIER,
} mention_kind;

typedef struct mention {
    mention_kind kind;
    location place;
    const variable *variable; // The one that it binds or reads, if any.
    const struct binding *scope;
    type subject;
    const op_set *ops;
    const record *record;
} mention;

struct program;

// Does nothing unless the program keeps mentions. The first note at a place sets its kind. Later
// ones add the variable, and narrow a dotted name to its first part.
void note_mention(struct program *whole, const ast_name *name, mention noted);

// The one that starts there, or NULL.
const mention *find_mention(const struct program *whole, const source *file, uint32_t offset);
