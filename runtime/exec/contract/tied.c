// A language model's table of embeddings is often also the weights of its last product. The rows
// are then read out of those, as they are packed, and the table is freed.
#include "exec/contract/tied.h"

#include "exec/compile/weights.h"
#include "exec/contract/contraction.h"
#include "ops/infer.h"
#include "ops/support/arrange.h"

#include <string.h>

typedef struct lookup {
    const rw_node *node;
    const rw_tied_table *table;
    const rw_view *indices, *output;
} lookup;

static void read_row(const rw_tied_table *table, size_t row, float *to) {
    const rw_packed *packed = &table->packed;
    size_t first = row / packed->panel * packed->panel;
    size_t width = rw_lesser(packed->panel, rw_round_up(packed->columns - first, table->lanes));
    const float *from = packed->data + first * packed->depth + (row - first);
    for (size_t k = 0; k < packed->depth; k++)
        to[k] = from[k * width];
}

static bool holds_table(const rw_tied_table *tied, const rw_tensor *table, rw_arena *arena) {
    size_t depth = tied->packed.depth;
    float *row = RW_NEW(arena, float, depth);
    for (size_t i = 0; i < tied->packed.columns; i++) {
        read_row(tied, i, row);
        if (memcmp(row, (const float *)table->data + i * depth, depth * sizeof *row) != 0)
            return false;
    }
    return true;
}

// The product is packed a little early, which costs nothing if it turns out to be another.
static bool is_tied_to(rw_compilation *compilation, const rw_node *product, rw_tied_table *tied) {
    const rw_tensor *table = rw_compiled_constant(compilation, 0);
    rw_compilation other = *compilation;
    other.node = product;
    const rw_tensor *weights = rw_constant_weights(&other, 1, 2);
    bool transposed = rw_node_int(product, "transpose_b");
    if (!weights || !weights->data || weights->sizes[transposed] != table->sizes[1] ||
        weights->sizes[!transposed] != table->sizes[0] ||
        memcmp(weights->data, table->data, sizeof(float)) != 0)
        return false;
    rw_right_side side = rw_pack_product(&other);
    *tied = (rw_tied_table){rw_right_matrix(NULL, &side, 0), compilation->kernels->lanes};
    return !tied->packed.in_pairs && !tied->packed.interleaved &&
           ((weights == table && transposed) || holds_table(tied, table, compilation->arena));
}

const rw_tied_table *rw_compile_tied_table(rw_compilation *compilation) {
    const rw_tensor *axis = rw_compiled_constant(compilation, 2);
    if (!rw_constant_weights(compilation, 0, 2) || !axis || rw_tensor_count(axis) != 1 ||
        rw_tensor_integer(axis, 0) || rw_node_int(compilation->node, "batch_dims"))
        return NULL;
    rw_tied_table tied;
    const rw_node *product;
    for (size_t i = 0; (product = rw_weights_large_product(compilation->weights, i)); i++)
        if (is_tied_to(compilation, product, &tied)) {
            compilation->packed_inputs |= 1;
            return rw_duplicate(compilation->arena, &tied, 1, sizeof tied);
        }
    return NULL;
}

static bool look_up(const rw_run *run, const void *state) {
    const lookup *step = state;
    const rw_packed *packed = &step->table->packed;
    const rw_tensor indices = {step->indices->dtype, .data = rw_view_data(run, step->indices)};
    float *rows = rw_view_data(run, step->output);
    for (size_t i = 0, count = rw_view_count(step->indices); i < count; i++) {
        int64_t index = rw_tensor_integer(&indices, (int64_t)i);
        if (!rw_check_index(&(rw_evaluation){.error = run->error}, index, (int64_t)packed->columns))
            return rw_fail_at(step->node, run->error);
        read_row(step->table, (size_t)index, rows + i * packed->depth);
    }
    return true;
}

void rw_bind_tied_table(rw_binder *binder, const rw_tied_table *table) {
    lookup *step = RW_NEW(binder->arena, lookup, 1);
    *step = (lookup){binder->node, table, .indices = rw_bind_input(binder, 1, RW_DENSE)};
    step->output = rw_bind_output(binder, 0, RW_DENSE);
    rw_add_step(binder, (rw_step){.run = look_up, .state = step});
}
