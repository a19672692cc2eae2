// Ops that scale elements by statistics of their neighbours, in real arithmetic. The stock rules
// that spell them out hold these formulas against the plain evaluation.
#include "graph/op_ids.h"
#include "proving/symbolic.h"

#include <string.h>

static const rw_scalar *apply(rw_scalars *all, const char *op, const rw_scalar *a,
                              const rw_scalar *b) {
    return rw_op_scalar(all, op, (const rw_scalar *[]){a, b}, b ? 2 : 1);
}

static const rw_scalar *wide_item(const rw_symbolic_call *call, int input, int64_t index) {
    return rw_widened(call->all, rw_item(call->all, call->inputs[input], index));
}

static void set_result(const rw_symbolic_call *call, int64_t index, const char *how,
                       const rw_scalar *real) {
    call->outputs->items[index] =
        rw_cast_scalar(call->all, rw_named_scalar(call->all, RW_S_ROUNDED, how, &real, 1),
                       call->outputs->sample.dtype);
}

static const rw_scalar *mean_of(rw_scalars *all, const rw_scalar *const *terms, int count) {
    return apply(all, "RealDiv", rw_named_scalar(all, RW_S_SUM, "terms", terms, count),
                 rw_number_scalar(all, terms[0]->dtype, count));
}

enum { X, SCALE, OFFSET, MEAN, VARIANCE };

// The outputs after the first are the running mean and variance, then the used ones, then a zero.
static void set_moments(const rw_symbolic_call *call, int64_t channel, const rw_scalar *const *used,
                        int count) {
    rw_scalars *all = call->all;
    double share = rw_node_float(call->node, "exponential_avg_factor");
    for (int i = 0; i < 4; i++) {
        const rw_scalar *moment = used[i % 2];
        if (rw_node_int(call->node, "is_training"))
            moment = rw_named_scalar(
                all, RW_S_OPAQUE, rw_format(all->arena, "moment %d of %d, by %a", i, count, share),
                (const rw_scalar *[]){moment,
                                      share == 1 ? moment : wide_item(call, MEAN + i % 2, channel)},
                2);
        call->outputs[1 + i].items[channel] =
            rw_cast_scalar(all, moment, call->outputs[1 + i].sample.dtype);
    }
}

// The channel's elements are at the `count` places.
static void normalize_channel(const rw_symbolic_call *call, int64_t channel, const int64_t *places,
                              int count) {
    rw_scalars *all = call->all;
    const rw_scalar **terms = RW_NEW(all->arena, const rw_scalar *, count);
    const rw_scalar **squares = RW_NEW(all->arena, const rw_scalar *, count);
    bool trains = rw_node_int(call->node, "is_training");
    for (int i = 0; i < count; i++)
        terms[i] = wide_item(call, X, places[i]);
    const rw_scalar *mean = trains ? mean_of(all, terms, count) : wide_item(call, MEAN, channel);
    for (int i = 0; i < count; i++) {
        terms[i] = apply(all, "Sub", terms[i], mean);
        squares[i] = trains ? apply(all, "Square", terms[i], NULL) : NULL;
    }
    const rw_scalar *variance =
        trains ? mean_of(all, squares, count) : wide_item(call, VARIANCE, channel);
    set_moments(call, channel, (const rw_scalar *[]){mean, variance}, count);
    const rw_scalar *spread =
        apply(all, "AddV2", variance,
              rw_number_scalar(all, RW_F32, rw_node_float(call->node, "epsilon")));
    const rw_scalar *factor =
        apply(all, "RealDiv", wide_item(call, SCALE, channel), apply(all, "Sqrt", spread, NULL));
    for (int i = 0; i < count; i++)
        set_result(call, places[i], "batch norm",
                   apply(all, "AddV2", apply(all, "Mul", terms[i], factor),
                         wide_item(call, OFFSET, channel)));
}

static bool normalize_batch(const rw_symbolic_call *call) {
    const rw_tensor *y = &call->outputs->sample;
    int64_t count = rw_tensor_count(y), channels = rw_tensor_count(&call->inputs[SCALE]->sample);
    if (!count || call->inputs[SCALE]->sample.dtype == RW_F64)
        return false;
    bool is_channels_first = !strncmp(rw_node_string(call->node, "data_format"), "NC", 2);
    int64_t inner = is_channels_first ? count / channels / y->sizes[0] : 1;
    int64_t *places = RW_NEW(call->all->arena, int64_t, count / channels);
    for (int64_t channel = 0; channel < channels; channel++) {
        for (int64_t i = 0; i < count / channels; i++)
            places[i] = (i / inner * channels + channel) * inner + i % inner;
        normalize_channel(call, channel, places, (int)(count / channels));
    }
    if (call->node->op->key == RW_OP_FusedBatchNormV3)
        call->outputs[call->node->output_count - 1].items = NULL;
    return true;
}

static const rw_scalar *attribute(const rw_symbolic_call *call, const char *name, rw_dtype dtype) {
    return rw_number_scalar(call->all, dtype, rw_node_float(call->node, name));
}

static bool normalize_responses(const rw_symbolic_call *call) {
    rw_scalars *all = call->all;
    const rw_tensor *y = &call->outputs->sample;
    int64_t channels = y->sizes[3], radius = rw_node_int(call->node, "depth_radius");
    const rw_scalar **squares = RW_NEW(all->arena, const rw_scalar *, channels);
    all->conduct.has_inverse_half_power |= rw_node_float(call->node, "beta") == 0.5F;
    for (int64_t at = 0; at < rw_tensor_count(y); at++) {
        const rw_scalar *x = wide_item(call, X, at);
        int count = 0;
        for (int64_t c = 0, own = at % channels; c < channels; c++)
            if (c - own <= radius && own - c <= radius)
                squares[count++] = apply(all, "Square", wide_item(call, X, at - own + c), NULL);
        const rw_scalar *energy = apply(all, "Mul", attribute(call, "alpha", x->dtype),
                                        rw_named_scalar(all, RW_S_SUM, "terms", squares, count));
        const rw_scalar *factor =
            apply(all, "Pow", apply(all, "AddV2", attribute(call, "bias", x->dtype), energy),
                  rw_number_scalar(all, x->dtype, -rw_node_float(call->node, "beta")));
        set_result(call, at, "LRN", apply(all, "Mul", x, factor));
    }
    return true;
}

// Each result is a function of its own element and of its row.
static bool normalize_rows(const rw_symbolic_call *call) {
    rw_scalars *all = call->all;
    const rw_tensor *y = &call->outputs->sample;
    int length = y->rank ? (int)y->sizes[y->rank - 1] : 1;
    const rw_scalar **terms = RW_NEW(all->arena, const rw_scalar *, length);
    for (int64_t first = 0; first < rw_tensor_count(y); first += length) {
        for (int i = 0; i < length; i++)
            terms[i] = wide_item(call, X, first + i);
        const rw_scalar *row = rw_named_scalar(all, RW_S_OPAQUE, "row", terms, length);
        for (int i = 0; i < length; i++)
            call->outputs->items[first + i] =
                rw_cast_scalar(all,
                               rw_named_scalar(all, RW_S_OPAQUE, call->node->op->name,
                                               (const rw_scalar *[]){terms[i], row}, 2),
                               y->dtype);
    }
    return true;
}

bool rw_spell_statistics(const rw_symbolic_call *call) {
    switch (call->node->op->key) {
    case RW_OP_FusedBatchNorm:
    case RW_OP_FusedBatchNormV2:
    case RW_OP_FusedBatchNormV3: return normalize_batch(call);
    case RW_OP_LRN: return normalize_responses(call);
    case RW_OP_Softmax:
    case RW_OP_LogSoftmax: return normalize_rows(call);
    default: return false;
    }
}
