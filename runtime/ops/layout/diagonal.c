// Ops on the diagonals of matrices. The first versions of each take the main diagonal alone.
#include "ops/families.h"
#include "ops/support/arrange.h"

// Diagonals above the main one count from 1, and those below from -1.
typedef struct band {
    int64_t lowest, highest;
} band;

static int64_t above(int64_t diagonal) {
    return diagonal > 0 ? diagonal : 0;
}

static int64_t below(int64_t diagonal) {
    return above(-diagonal);
}

static band band_of(const rw_tensor *k) {
    return k ? (band){rw_index_at(k, 0), rw_index_at(k, rw_tensor_count(k) - 1)} : (band){0, 0};
}

// Reads operand `k`, if the op has one. `is_known` says whether it is a constant.
static bool read_band(rw_inference *call, int input, band *result, bool *is_known) {
    const rw_tensor *k = input < call->input_count ? call->inputs[input]->constant : NULL;
    *is_known = k || input >= call->input_count;
    if (k && rw_tensor_count(k) != 1 && rw_tensor_count(k) != 2)
        return RW_REJECT(call, "`k` needs one or two elements");
    *result = band_of(k);
    return result->lowest <= result->highest || RW_REJECT(call, "`k` must not decrease");
}

static bool check_inside(rw_inference *call, const rw_shape *matrices, band range) {
    rw_dim rows = matrices->dims[matrices->rank - 2], columns = matrices->dims[matrices->rank - 1];
    if ((rows >= 0 && range.lowest && range.lowest <= -rows) ||
        (columns >= 0 && range.highest && range.highest >= columns))
        return RW_REJECT(call, "`k` names a diagonal outside %s", rw_shape_text(matrices).text);
    return true;
}

// The shape that holds the band of a stack of matrices, a diagonal to a row.
static const rw_shape *packed_shape(rw_shapes *shapes, const rw_shape *matrices, band range) {
    rw_dim rows = matrices->dims[matrices->rank - 2], columns = matrices->dims[matrices->rank - 1];
    rw_dims packed = {0};
    rw_dims_append(&packed, matrices, 0, matrices->rank - 2);
    if (range.lowest != range.highest)
        packed.dims[packed.rank++] = range.highest - range.lowest + 1;
    packed.dims[packed.rank++] =
        rw_dim_min(shapes, rw_dim_subtract(shapes, rows, below(range.highest)),
                   rw_dim_subtract(shapes, columns, above(range.lowest)));
    return rw_shape_of(shapes, packed.rank, packed.dims);
}

static bool check_packed(rw_inference *call, const rw_shape *matrices, band range, int input) {
    const rw_shape *given = call->inputs[input]->shape;
    return rw_agree_shapes(call, &given, packed_shape(call->shapes, matrices, range));
}

// Copies the band to the first output, which is one of the two.
static bool copy_band(rw_evaluation *call, const rw_tensor *matrices, const rw_tensor *packed,
                      int k_input) {
    band range = band_of(k_input < call->input_count ? call->inputs[k_input] : NULL);
    bool right_both = rw_node_string_is(call->node, "align", "RIGHT_RIGHT");
    bool right_above = right_both || rw_node_string_is(call->node, "align", "RIGHT_LEFT");
    bool right_below = right_both || rw_node_string_is(call->node, "align", "LEFT_RIGHT");
    int64_t rows = matrices->sizes[matrices->rank - 2],
            columns = matrices->sizes[matrices->rank - 1];
    int64_t width = packed->sizes[packed->rank - 1], count = range.highest - range.lowest + 1;
    for (int64_t row = 0; width && row < rw_tensor_count(packed) / width; row++) {
        int64_t diagonal = range.highest - row % count;
        int64_t tall = rows - below(diagonal), wide = columns - above(diagonal);
        int64_t length = tall < wide ? tall : wide;
        bool is_right = (diagonal < 0 || right_above) && (diagonal > 0 || right_below);
        int64_t flat = row * width + (is_right ? width - length : 0);
        int64_t cell = (row / count * rows + below(diagonal)) * columns + above(diagonal);
        for (int64_t i = 0; i < length; i++, flat++, cell += columns + 1)
            if (packed == call->outputs)
                rw_copy_run(call->outputs, flat, matrices, cell, 1);
            else
                rw_copy_run(call->outputs, cell, packed, flat, 1);
    }
    return true;
}

static bool require_scalar_if_given(rw_inference *call, int input) {
    return input >= call->input_count || rw_input_with_rank(call, input, 0);
}

static bool infer_diag_part(rw_inference *call) {
    const rw_shape *matrices = call->inputs[0]->shape;
    band range;
    bool is_known;
    if (!rw_require_rank(call, 0, 2) || !read_band(call, 1, &range, &is_known) ||
        !require_scalar_if_given(call, 2))
        return false;
    if (!is_known || matrices->rank < 0)
        return true;
    call->outputs[0].shape = packed_shape(call->shapes, matrices, range);
    return check_inside(call, matrices, range);
}

static bool evaluate_diag_part(rw_evaluation *call) {
    rw_fill(call->outputs, call->input_count > 2 ? call->inputs[2] : NULL);
    return copy_band(call, call->inputs[0], call->outputs, 1);
}

static bool infer_set_diag(rw_inference *call) {
    const rw_shape *matrices = call->inputs[0]->shape;
    band range;
    bool is_known;
    return rw_require_rank(call, 0, 2) && read_band(call, 2, &range, &is_known) &&
           (!is_known || matrices->rank < 0 ||
            (check_inside(call, matrices, range) && check_packed(call, matrices, range, 1))) &&
           rw_infer_same_shape(call);
}

static bool evaluate_set_diag(rw_evaluation *call) {
    return rw_evaluate_copy(call) && copy_band(call, call->outputs, call->inputs[1], 2);
}

static bool infer_diag(rw_inference *call) {
    const rw_shape *packed = call->inputs[0]->shape;
    int64_t asked[2] = {-1, -1};
    band range;
    bool is_known;
    if (!read_band(call, 1, &range, &is_known) || !require_scalar_if_given(call, 4))
        return false;
    for (int i = 0; i < 2 && call->input_count > 1; i++)
        is_known = is_known && rw_input_integer(call, 2 + i, &asked[i]);
    int band_rank = range.lowest == range.highest ? 1 : 2;
    if (!rw_require_rank(call, 0, band_rank))
        return false;
    if (!is_known || packed->rank < 0 || packed->rank - band_rank + 2 > RW_MAX_RANK)
        return true;
    int64_t margins[] = {below(range.highest), above(range.lowest)};
    if (asked[0] == -1 && asked[1] == -1) // The matrices are square.
        margins[0] = margins[1] = margins[0] + margins[1];
    rw_dims output = {0};
    rw_dims_append(&output, packed, 0, packed->rank - band_rank);
    for (int i = 0; i < 2; i++) {
        if (!rw_require_at_least(call, asked[i], -1, "a size"))
            return false;
        rw_dim least = rw_dim_add(call->shapes, packed->dims[packed->rank - 1], margins[i]);
        output.dims[output.rank++] = asked[i] == -1 ? least : asked[i];
    }
    return rw_set_dims(call, 0, &output) && check_packed(call, call->outputs[0].shape, range, 0);
}

static bool evaluate_diag(rw_evaluation *call) {
    rw_fill(call->outputs, call->input_count > 4 ? call->inputs[4] : NULL);
    return copy_band(call, call->outputs, call->inputs[0], 1);
}

static bool infer_band_part(rw_inference *call) {
    return rw_require_rank(call, 0, 2) && rw_input_with_rank(call, 1, 0) &&
           rw_input_with_rank(call, 2, 0) && rw_infer_same_shape(call);
}

static bool evaluate_band_part(rw_evaluation *call) {
    const rw_tensor *input = call->inputs[0];
    int64_t rows = input->sizes[input->rank - 2], columns = input->sizes[input->rank - 1];
    int64_t lower = rw_index_at(call->inputs[1], 0), upper = rw_index_at(call->inputs[2], 0);
    rw_fill(call->outputs, NULL);
    for (int64_t i = 0, count = rw_tensor_count(input) / columns; i < count; i++) {
        int64_t first = lower < 0 ? 0 : above(i % rows - lower), end = i % rows + upper + 1;
        end = upper < 0 || end > columns ? columns : end;
        rw_copy_run(call->outputs, i * columns + first, input, i * columns + first,
                    above(end - first));
    }
    return true;
}

const rw_semantics rw_diagonal_ops[] = {
    {"MatrixDiag", infer_diag, .evaluate = evaluate_diag},
    {"MatrixDiagV2", infer_diag, .evaluate = evaluate_diag},
    {"MatrixDiagV3", infer_diag, .evaluate = evaluate_diag},
    {"MatrixDiagPart", infer_diag_part, .evaluate = evaluate_diag_part},
    {"MatrixDiagPartV2", infer_diag_part, .evaluate = evaluate_diag_part},
    {"MatrixDiagPartV3", infer_diag_part, .evaluate = evaluate_diag_part},
    {"MatrixSetDiag", infer_set_diag, .evaluate = evaluate_set_diag},
    {"MatrixSetDiagV2", infer_set_diag, .evaluate = evaluate_set_diag},
    {"MatrixSetDiagV3", infer_set_diag, .evaluate = evaluate_set_diag},
    {"MatrixBandPart", infer_band_part, .evaluate = evaluate_band_part},
    {0},
};
