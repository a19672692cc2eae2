#include "ops/support/elementwise.h"

#include "ops/support/operands.h"
#include "ops/support/walk.h"
#include "ops/support/wide.h"

// Operands that are not dense and wide already are converted this many elements at a time.
enum { RUN = 512 };

typedef union run {
    float f32[RUN];
    double f64[RUN];
    int64_t i64[RUN];
    int32_t i32[RUN];
} run;

typedef struct stream {
    const rw_tensor *tensor;
    int64_t held_offset, held_length; // What `converted` holds, which a broadcast asks for again.
    run converted;
} stream;

static rw_row_function *row_for(const rw_elementwise *op, rw_dtype wide) {
    switch (wide) {
    case RW_F32: return op->f32;
    case RW_F64: return op->f64;
    case RW_I64: return op->i64;
    case RW_U64: return op->u64;
    case RW_I32: return op->i32;
    case RW_BOOL: return op->truths;
    default: return NULL;
    }
}

bool rw_infer_elementwise(rw_inference *call) {
    const rw_elementwise *op = call->node->op->semantics->detail;
    rw_dtype dtype = call->inputs[0]->dtype, wide = rw_wide_dtype(dtype);
    if ((wide && !row_for(op, wide) && !row_for(op, dtype)) ||
        (dtype == RW_BOOL && !op->is_predicate))
        return rw_reject_dtype(call, dtype);
    if (!rw_infer_broadcast(call))
        return false;
    if (op->symbolic)
        rw_map_elements(call, op->symbolic);
    return true;
}

static const void *read_run(stream *source, rw_dtype wide, int64_t offset, int64_t step,
                            int64_t length) {
    const void *first = rw_element_at(source->tensor, offset);
    if (source->tensor->dtype == wide && step == 1)
        return first;
    if (offset != source->held_offset || length > source->held_length) {
        if (source->tensor->dtype == wide)
            rw_copy_elements(&source->converted, 1, first, step, length,
                             (int64_t)rw_dtype_size(wide));
        else
            rw_convert(wide, &source->converted, source->tensor->dtype, first, step, length);
        source->held_offset = offset;
        source->held_length = length;
    }
    return &source->converted;
}

bool rw_apply_elementwise(rw_evaluation *call, const rw_elementwise *op,
                          const rw_tensor *const *operands, int count) {
    rw_tensor *output = call->outputs;
    rw_dtype dtype = operands[0]->dtype, wide = row_for(op, dtype) ? dtype : rw_wide_dtype(dtype);
    rw_row_function *function = row_for(op, wide);
    if (!function)
        return rw_lacks_dtype(call, dtype);
    rw_row row = {.bits = 8 * (int)rw_dtype_size(dtype),
                  .parameter = op->parameter ? rw_node_float(call->node, op->parameter) : 0};
    stream streams[RW_MAX_ROW_OPERANDS];
    rw_walk walk;
    rw_walk_over(&walk, output->rank, output->sizes);
    for (int i = 0; i < count; i++) {
        streams[i].tensor = operands[i];
        streams[i].held_offset = streams[i].held_length = -1;
        rw_walk_add_tensor(&walk, operands[i]);
    }
    rw_walk_add_tensor(&walk, output);
    rw_walk_in_any_order(&walk);
    bool narrows = !op->is_predicate && output->dtype != wide;
    run results, narrowed;
    while (rw_walk_next(&walk))
        for (int64_t at = 0; at < walk.length; at += row.length) {
            row.length = walk.length - at < RUN ? walk.length - at : RUN;
            for (int i = 0; i < RW_MAX_ROW_OPERANDS; i++)
                row.operands[i] =
                    i < count ? read_run(&streams[i], wide, walk.offsets[i] + at * walk.steps[i],
                                         walk.steps[i], row.length)
                              : row.operands[0];
            int64_t step = walk.steps[count];
            void *target = rw_element_at(output, walk.offsets[count] + at * step);
            void *dense = step == 1 ? target : &narrowed;
            row.result = narrows ? &results : dense;
            function(&row);
            if (narrows)
                rw_convert(output->dtype, dense, wide, &results, 1, row.length);
            if (dense != target)
                rw_copy_elements(target, step, dense, 1, row.length,
                                 (int64_t)rw_dtype_size(output->dtype));
        }
    return !row.fault || RW_REJECT(call, "%s", row.fault);
}

bool rw_evaluate_elementwise(rw_evaluation *call) {
    return rw_apply_elementwise(call, call->node->op->semantics->detail, call->inputs,
                                call->input_count);
}
