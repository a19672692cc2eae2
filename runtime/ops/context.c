#include "ops/context.h"

#include "ops/dialects.h"
#include "ops/evaluate.h"
#include "ops/families.h"

#include <string.h>

#define LIST_FAMILY(name) name,

static void bind(rw_context *context, const char *dialect, const rw_semantics *family) {
    for (; family->op; family++)
        for (rw_op *op = rw_context_find_op(context, dialect, family->op, 0); op;) {
            op->semantics = family;
            int last = op->declaration->last_version;
            op = last ? rw_context_find_op(context, dialect, family->op, last + 1) : NULL;
        }
}

rw_context *rw_context_with_ops(rw_arena *arena) {
    static const rw_semantics *const families[] = {RW_FAMILIES(LIST_FAMILY)};
    static const rw_semantics *const onnx_families[] = {RW_ONNX_FAMILIES(LIST_FAMILY)};
    rw_context *context = rw_context_new(arena);
    context->base = &rw_tensorflow;
    for (int i = 0; i < rw_prelude.op_count; i++) {
        rw_op *op = rw_context_declare(context, &rw_prelude.ops[i]);
        if (!op->last_version && !strcmp(op->dialect, RW_ONNX_DIALECT))
            op->last_version = RW_LAST_ONNX_OPSET;
    }
    for (size_t i = 0; i < RW_COUNT(families); i++)
        bind(context, RW_TF_DIALECT, families[i]);
    for (size_t i = 0; i < RW_COUNT(onnx_families); i++)
        bind(context, RW_ONNX_DIALECT, onnx_families[i]);
    return context;
}

const rw_op_declaration *rw_context_op(const rw_context *context, size_t index, bool *runs) {
    if (index >= context->ops.count - 1)
        return NULL;
    const rw_op *op = context->ops.items[index + 1];
    *runs = rw_can_evaluate(op);
    return op->declaration;
}

const char *rw_version(void) {
    return PACKAGE_VERSION;
}
