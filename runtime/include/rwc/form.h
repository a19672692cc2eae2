// A rule's pattern as data, from which tests make instances. Named patterns are written out, and an
// optional node is a choice of two.
#ifndef RWC_FORM_H
#define RWC_FORM_H

#include <rwc/rules.h>

RW_BEGIN_DECLARATIONS

// Each form describes one term, its subject.
typedef enum rw_form_kind {
    RW_FORM_ALL,      // Each of the parts describes the subject. With none, it is anything.
    RW_FORM_EITHER,   // One of the parts does.
    RW_FORM_VARIABLE, // It is the same wherever `slot` is. A part, if any, describes it too.
    RW_FORM_CONSTANT,
    RW_FORM_LITERAL, // It equals `literal`, or else what `compute` gives.
    RW_FORM_NODE,    // One of `ops` on the parts, of which all but `minimum` may be absent.
    RW_FORM_OPS,     // One of `ops`, on any operands.
    RW_FORM_PORT,    // The part describes which output it is. Without this, output 0.
    RW_FORM_ATTR,    // The part describes the attribute `name`. With no name, any may be set.
    RW_FORM_LIST,    // The parts describe its items.
    RW_FORM_TREE,    // A tree of `ops`, whose leaves are the parts.
    RW_FORM_CHAIN,   // At least `minimum` links of `ops`, on top of the part.
    RW_FORM_EACH,    // The part describes each item, with variables of its own but for shared ones.
    RW_FORM_SHARED,  // The part is one term for all items of the innermost EACH or SIBLINGS.
    RW_FORM_ON,      // The part describes not the subject but variable `slot`, unless that is -1.
    RW_FORM_ROOT,    // The part describes not the subject but a further root.
    RW_FORM_SIBLINGS, // As EACH, for two or more roots.
    RW_FORM_GUARD,    // `check` must hold.
} rw_form_kind;

typedef struct rw_form {
    rw_form_kind kind;
    bool is_spread; // Among operands or items, it describes a run of them, as a list.
    int slot, minimum;
    int part_count;
    const struct rw_form *parts;
    const rw_op_name *const *ops; // NULL ends it.
    const char *name; // Also of a variable, if it has one, and what a report calls an alternative.
    rw_term literal;
    rw_term (*compute)(rw_scope *scope);
    const rw_check *check;
} rw_form;

RW_END_DECLARATIONS

#endif
