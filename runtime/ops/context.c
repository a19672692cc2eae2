#include "ops/context.h"

#include "ops/families.h"

#define LIST_FAMILY(name) name,

rw_context *rw_context_with_ops(rw_arena *arena) {
    static const rw_semantics *const families[] = {RW_FAMILIES(LIST_FAMILY)};
    rw_context *context = rw_context_new(arena);
    for (int i = 0; i < rw_prelude.op_count; i++)
        rw_context_declare(context, &rw_prelude.ops[i]);
    for (size_t i = 0; i < RW_COUNT(families); i++)
        for (const rw_semantics *semantics = families[i]; semantics->op; semantics++)
            rw_context_find_op(context, RW_TF_DIALECT, semantics->op, 0)->semantics = semantics;
    return context;
}

const char *rw_version(void) {
    return PACKAGE_VERSION;
}
