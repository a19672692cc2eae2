// A language model's table of embeddings is often also the weights of its last product. The rows
// are then read out of those, as they are packed, and the table is freed.
#include "exec/contract/tied.h"

#include "exec/compile/weights.h"
#include "exec/contract/contraction.h"
#include "ops/infer.h"
#include "ops/support/arrange.h"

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

// ---- A file may hold the table a second time, transposed

typedef struct survey {
    rw_arena *arena;
    RW_ARRAY(const rw_tensor *) tables;
    RW_ARRAY(rw_node *) products;
} survey;

static const rw_tensor *large_matrix(const rw_value *value) {
    const rw_tensor *tensor = rw_is_large_constant(value) ? value->facts.constant : NULL;
    return tensor && tensor->dtype == RW_F32 && tensor->rank == 2 ? tensor : NULL;
}

static void note_node(void *context, const rw_node *node) {
    survey *found = context;
    if (node->op->key == RW_OP_GatherV2 && large_matrix(rw_node_input(node, 0)))
        RW_PUSH(found->arena, found->tables, large_matrix(rw_node_input(node, 0)));
    if (node->op->key == RW_OP__Product && large_matrix(rw_node_input(node, 1)) &&
        !rw_node_int(node, "transpose_b"))
        RW_PUSH(found->arena, found->products, (rw_node *)node);
}

static bool is_transpose(const rw_tensor *table, const rw_tensor *weights) {
    enum { BAND = 128, AHEAD = 4, LINE = 16 }; // A band of the table's rows stays in cache.
    size_t rows = (size_t)table->sizes[0], depth = (size_t)table->sizes[1];
    const uint32_t *a = table->data, *b = weights->data;
    uint32_t difference =
        weights->sizes[0] != table->sizes[1] || weights->sizes[1] != table->sizes[0];
    for (size_t first = 0; first < rows && !difference; first += BAND)
        for (size_t k = 0, end = rw_lesser(first + BAND, rows); k < depth; k++) {
            for (size_t row = first; row < end && k + AHEAD < depth; row += LINE)
                __builtin_prefetch(&b[(k + AHEAD) * rows + row]);
            for (size_t row = first; row < end; row++)
                difference |= a[row * depth + k] ^ b[k * rows + row];
        }
    return !difference;
}

static void read_instead(rw_node *product, const rw_tensor *table) {
    rw_node *old = product->inputs[1].value->node;
    rw_value *constant = rw_constant_new(product->graph, table);
    rw_node_move_before(constant->node, product);
    rw_use_set(&product->inputs[1], constant);
    rw_node_set_attr(product, rw_bool_attr("transpose_b", true));
    if (!rw_node_is_used(old))
        rw_node_remove(old);
}

void rw_tie_tables(rw_module *module, rw_arena *scratch) {
    survey found = {.arena = scratch};
    rw_module_visit(module, note_node, &found);
    for (size_t i = 0; i < found.products.count; i++) {
        rw_node *product = found.products.items[i];
        size_t table = 0;
        while (table < found.tables.count &&
               !is_transpose(found.tables.items[table], large_matrix(product->inputs[1].value)))
            table++;
        if (table < found.tables.count)
            read_instead(product, found.tables.items[table]);
    }
}

// ---- Gathers

static bool is_tied_to(rw_compilation *compilation, const rw_node *product, rw_tied_table *tied) {
    rw_compilation other = *compilation;
    other.node = product;
    if (rw_compiled_constant(&other, 1) != rw_compiled_constant(compilation, 0) ||
        !rw_node_int(product, "transpose_b"))
        return false;
    rw_right_side side = rw_pack_product(&other);
    *tied = (rw_tied_table){rw_right_matrix(NULL, &side, 0), compilation->kernels->lanes};
    return !tied->packed.in_pairs && !tied->packed.interleaved;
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
            rw_give_up_input(compilation, 0);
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
