// Softmax over the last axis, and the losses built on it.
#include "graph/op_ids.h"
#include "ops/families.h"
#include "ops/support/operands.h"
#include "ops/support/walk.h"
#include "ops/support/wide.h"

#include <inttypes.h>
#include <math.h>

// Replaces each logit by the logarithm of its probability.
static void normalize(double *logits, int64_t length) {
    double greatest = -INFINITY, sum = 0;
    for (int64_t i = 0; i < length; i++)
        greatest = logits[i] > greatest ? logits[i] : greatest;
    for (int64_t i = 0; i < length; i++) {
        logits[i] -= greatest;
        sum += exp(logits[i]);
    }
    double shift = log(sum);
    for (int64_t i = 0; i < length; i++)
        logits[i] -= shift;
}

static bool infer_softmax(rw_inference *call) {
    return call->inputs[0]->shape->rank ? rw_infer_same_shape(call)
                                        : RW_REJECT(call, "its operand has no axis");
}

static bool evaluate_softmax(rw_evaluation *call) {
    const rw_tensor *input = call->inputs[0];
    if (!rw_require_float(call, input->dtype))
        return false;
    bool as_logarithm = call->node->op->key == RW_OP_LogSoftmax;
    rw_slab slab = rw_slab_around(input, input->rank - 1);
    double *row = RW_NEW(call->scratch, double, slab.length);
    for (int64_t at = 0; at < slab.outer * slab.length; at += slab.length) {
        rw_convert(RW_F64, row, input->dtype, rw_element_at(input, at), 1, slab.length);
        normalize(row, slab.length);
        for (int64_t i = 0; !as_logarithm && i < slab.length; i++)
            row[i] = exp(row[i]);
        rw_convert(input->dtype, rw_element_at(call->outputs, at), RW_F64, row, 1, slab.length);
    }
    return true;
}

// A loss for each row, and a gradient for each logit.
static bool set_loss_shapes(rw_inference *call, const rw_shape *logits) {
    call->outputs[1].shape = logits;
    return rw_set_shape(call, 0, 1, logits->dims);
}

static bool infer_cross_entropy(rw_inference *call) {
    if (!rw_infer_broadcast(call))
        return false;
    const rw_shape *logits = rw_shape_with_rank(call->shapes, call->outputs->shape, 2);
    return logits ? set_loss_shapes(call, logits)
                  : RW_REJECT(call, "its operands should broadcast to a matrix");
}

static bool infer_sparse_cross_entropy(rw_inference *call) {
    const rw_shape *logits = rw_input_with_rank(call, 0, 2);
    const rw_shape *labels = logits ? rw_input_with_rank(call, 1, 1) : NULL;
    if (!labels)
        return false;
    rw_dim rows;
    if (!rw_dim_merge(logits->dims[0], labels->dims[0], &rows))
        return RW_REJECT(call, "labels of shape %s do not fit logits of shape %s",
                         rw_shape_text(labels).text, rw_shape_text(logits).text);
    return set_loss_shapes(call, logits);
}

// The operand at the gradient's shape, in a copy.
static double *spread(rw_evaluation *call, int input) {
    const rw_tensor *gradient = &call->outputs[1];
    rw_tensor source = *call->inputs[input];
    source.data = (void *)rw_read_as(call->scratch, &source, RW_F64);
    source.dtype = RW_F64;
    rw_tensor *copy = rw_tensor_new(call->scratch, RW_F64, gradient->rank, gradient->sizes);
    rw_broadcast_copy(copy, &source);
    return copy->data;
}

// A sparse label picks one term, so that an infinite logit elsewhere does no harm.
static bool write_losses(rw_evaluation *call, const double *labels, bool is_sparse) {
    int64_t rows = call->outputs[1].sizes[0], length = call->outputs[1].sizes[1];
    double *logits = spread(call, 0);
    for (int64_t row = 0; row < rows; row++) {
        double loss = 0;
        normalize(logits + row * length, length);
        for (int64_t i = row * length; i < (row + 1) * length; i++) {
            loss -= is_sparse && labels[i] == 0 ? 0 : labels[i] * logits[i];
            rw_tensor_set_real(&call->outputs[1], i, exp(logits[i]) - labels[i]);
        }
        rw_tensor_set_real(&call->outputs[0], row, loss);
    }
    return true;
}

static bool evaluate_cross_entropy(rw_evaluation *call) {
    return rw_require_float(call, call->outputs->dtype) &&
           write_losses(call, spread(call, 1), false);
}

static bool evaluate_sparse_cross_entropy(rw_evaluation *call) {
    int64_t rows = call->outputs[1].sizes[0], length = call->outputs[1].sizes[1];
    double *labels = RW_NEW(call->scratch, double, rows *length);
    for (int64_t row = 0; row < rows; row++) {
        int64_t label = rw_tensor_integer(call->inputs[1], row);
        if (label < 0 || label >= length)
            return RW_REJECT(call, "label %" PRId64 " is not below %" PRId64, label, length);
        labels[row * length + label] = 1;
    }
    return rw_require_float(call, call->outputs->dtype) && write_losses(call, labels, true);
}

const rw_semantics rw_softmax_ops[] = {
    {"Softmax", infer_softmax, .evaluate = evaluate_softmax},
    {"LogSoftmax", infer_softmax, .evaluate = evaluate_softmax},
    {"SoftmaxCrossEntropyWithLogits", infer_cross_entropy, .evaluate = evaluate_cross_entropy},
    {"SparseSoftmaxCrossEntropyWithLogits", infer_sparse_cross_entropy,
     .evaluate = evaluate_sparse_cross_entropy},
    {0},
};
