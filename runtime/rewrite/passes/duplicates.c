// Common subexpressions. A twin of a node reads the same operands, so where an operand has few
// readers they are searched; the table serves constants and nodes whose operands are all popular.
#include "graph/op_ids.h"
#include "rewrite/rewriter.h"

#include <string.h>

enum { FEW_READERS = 8, MOST_CONTROLS = 32 };

static bool commutes(const rw_node *node) {
    return (node->op->traits & RW_COMMUTATIVE) && node->input_count == 2 && node->output_count &&
           rw_dtype_size(node->outputs->facts.dtype);
}

// An optional operand at the end may be listed as absent, or left off.
static bool same_operands(const rw_node *a, const rw_node *b) {
    if (a->input_count < b->input_count)
        return same_operands(b, a);
    if (commutes(a) && b->input_count == 2 && a->inputs[0].value == b->inputs[1].value)
        return a->inputs[1].value == b->inputs[0].value;
    for (int i = 0; i < a->input_count; i++)
        if (a->inputs[i].value != (i < b->input_count ? b->inputs[i].value : NULL))
            return false;
    return true;
}

// An optional output changes no other, except that it puts a batch norm in training.
static bool outputs_agree(const rw_node *a, const rw_node *b) {
    return a->output_count == b->output_count || (rw_op_output_room(a->op) && !a->op->is_user_op &&
                                                  a->op->key != RW_OP_onnx_BatchNormalization);
}

static bool controls_within(const rw_node *a, const rw_node *b) {
    for (int i = 0; i < a->control_count; i++) {
        int j = 0;
        while (j < b->control_count && b->controls[j].value != a->controls[i].value)
            j++;
        if (j == b->control_count)
            return false;
    }
    return true;
}

// Twins mostly list their attributes in one order.
static const rw_attr *counterpart(const rw_node *a, int index, const rw_node *b) {
    const char *name = a->attrs[index].name;
    return index < b->attr_count && b->attrs[index].name == name
               ? &b->attrs[index]
               : rw_find_attr(b->attrs, b->attr_count, name);
}

static bool attrs_within(const rw_node *a, const rw_node *b) {
    for (int i = 0; i < a->attr_count; i++) {
        const rw_attr *own = &a->attrs[i], *other = counterpart(a, i, b);
        other = other ? other : rw_node_attr(b, own->name);
        if (!(other && rw_attr_equal(own, other)) &&
            (!rw_attr_is_hint(own->name) || !strcmp(own->name, "_class")))
            return false;
    }
    return true;
}

// Comparing two large constants once is enough.
static bool attrs_present(const rw_node *a, const rw_node *b) {
    for (int i = 0; i < a->attr_count; i++)
        if (!counterpart(a, i, b))
            return attrs_within(a, b);
    return true;
}

bool rw_same_attrs(const rw_node *a, const rw_node *b) {
    return attrs_within(a, b) && attrs_present(b, a);
}

typedef struct search {
    rw_rewriter *rewriter;
    const rw_node *node;
} search;

// The table keeps nodes that have since changed or gone, so this trusts nothing.
static bool is_twin(const void *item, const void *key) {
    const search *wanted = key;
    const rw_node *a = wanted->node, *b = item;
    if (a == b || a->op != b->op || (a->op->traits & RW_RANDOM) || b->removed ||
        a->control_count != b->control_count || a->device != b->device || !same_operands(a, b) ||
        !outputs_agree(a, b))
        return false;
    // A node that is yet to be tidied will find this one in its turn.
    if (rw_state_of(wanted->rewriter, b)->untidy && b->input_count)
        return false;
    return !rw_node_is_fed(b) && controls_within(a, b) && controls_within(b, a) &&
           rw_same_attrs(a, b);
}

static bool is_spent(const void *item, const void *node) {
    return item == node || ((const rw_node *)item)->removed;
}

static uint64_t scramble(uint64_t bits) {
    bits *= 0x9e3779b97f4a7c15;
    return bits ^ bits >> 29;
}

// Only the search's speed rests on addresses.
static uint64_t hash_of(const rw_node *node) {
    uint64_t hash = scramble((uintptr_t)node->op + (uintptr_t)node->device);
    for (int i = 0; i < rw_edge_count(node); i++) {
        uint64_t place = i < node->input_count && !commutes(node) ? (uint64_t)i : 0;
        hash += rw_edge(node, i) ? scramble(scramble((uintptr_t)rw_edge(node, i)) + place) : 0;
    }
    for (int i = 0; i < node->attr_count; i++)
        if (node->attrs[i].kind == RW_ATTR_TENSOR ||
            (node->input_count && rw_attr_matters(node->op, &node->attrs[i])))
            hash += rw_attr_hash(&node->attrs[i]);
    return scramble(hash);
}

static bool is_rival(const void *item, const void *node) {
    return !is_spent(item, node);
}

// A large constant's hash covers only its ends, which masks and padded weights have in common. If
// another has taken that hash, this one goes by all of its data.
static rw_node *find_in_table(rw_rewriter *rewriter, rw_node *node) {
    rw_table *table = &rewriter->expressions;
    search wanted = {rewriter, node};
    uint64_t hash = hash_of(node);
    rw_node *twin = rw_table_find(table, hash, is_twin, &wanted);
    const rw_tensor *data =
        node->input_count || !node->output_count ? NULL : node->outputs->facts.constant;
    if (!twin && data && rw_table_find(table, hash, is_rival, node)) {
        hash = rw_hash(data->data, rw_tensor_bytes(data), hash);
        twin = rw_table_find(table, hash, is_twin, &wanted);
    }
    if (twin)
        return twin;
    // Or a constant that comes and goes along a chain would pile up under its hash.
    const rw_node *spent = rw_table_find(table, hash, is_spent, node);
    if (spent)
        rw_table_remove(table, hash, spent);
    rw_table_add(table, rewriter->arena, hash, node);
    return NULL;
}

static rw_node *find_twin(rw_rewriter *rewriter, rw_node *node) {
    search wanted = {rewriter, node};
    const rw_value *rarest = NULL;
    for (int i = 0; i < node->input_count; i++) {
        const rw_value *value = node->inputs[i].value;
        if (value && (!rarest || value->use_count < rarest->use_count))
            rarest = value;
    }
    if (!rarest || rarest->use_count > FEW_READERS)
        return find_in_table(rewriter, node);
    for (const rw_use *use = rarest->uses; use; use = use->next)
        if (is_twin(use->user, &wanted))
            return use->user;
    return NULL;
}

// Where values have names of their own, a result keeps its name on the twin's value, or on an
// Identity of that if it is a result too.
static void keep_result(rw_rewriter *rewriter, rw_value *old, rw_value *kept) {
    if (!kept->result_count) {
        rw_value_set_name(kept, old->name);
        return;
    }
    rw_node *copy = rw_identity_new(kept, RW_UNKNOWN_DTYPE);
    rw_value_set_name(copy->outputs, old->name);
    RW_EACH_USE (use, old)
        if (use->user == rewriter->graph->results)
            rw_use_set(use, copy->outputs);
    rw_place(rewriter, copy, old->node);
}

// Not if that would take more nodes than it saves.
static bool may_go(rw_rewriter *rewriter, const rw_node *node, const rw_node *twin) {
    if (node->output_count > twin->output_count)
        return false;
    if (!rw_is_interface(rewriter, node))
        return true;
    int copies = 0;
    for (int port = 0; port < node->output_count; port++)
        copies += node->outputs[port].result_count && twin->outputs[port].result_count;
    return rewriter->job->module->dialect->names_values && copies <= 1 && node->input_count &&
           rw_role_of(rewriter, node) != RW_ROLE_IDENTITY && !rw_is_awaited(node);
}

static void merge(rw_rewriter *rewriter, rw_node *gone, rw_node *kept) {
    rw_count_pass(rewriter->job, RW_PASS_CSE, gone);
    if (gone->order < kept->order) {
        kept->order = gone->order;
        rw_node_move_before(kept, gone);
    }
    if (rw_state_of(rewriter, gone)->age > rw_state_of(rewriter, kept)->age)
        rw_set_lineage(rewriter, kept, *rw_state_of(rewriter, gone));
    bool keeps_names = rw_is_interface(rewriter, gone);
    for (int port = 0; port < gone->output_count; port++) {
        if (gone->outputs[port].result_count && keeps_names)
            keep_result(rewriter, &gone->outputs[port], &kept->outputs[port]);
        else if (!kept->outputs[port].name)
            rw_value_set_name(&kept->outputs[port], gone->outputs[port].name);
        rw_move_readers(rewriter, &gone->outputs[port], &kept->outputs[port]);
    }
    if (rw_is_awaited(gone))
        rw_move_readers(rewriter, gone->control, rw_node_control_value(kept));
    kept->provenance = rw_provenance_join(kept->graph->arena, kept->provenance, gone->provenance);
    rw_discard(rewriter, gone);
}

bool rw_merge_duplicate(rw_rewriter *rewriter, rw_node *node) {
    rw_node *twin = node->control_count <= MOST_CONTROLS ? find_twin(rewriter, node) : NULL;
    if (!twin)
        return false;
    bool prefers_node = rw_is_interface(rewriter, node) && !rw_is_interface(rewriter, twin);
    if (may_go(rewriter, node, twin) && !(prefers_node && may_go(rewriter, twin, node)))
        merge(rewriter, node, twin);
    else if (may_go(rewriter, twin, node))
        merge(rewriter, twin, node);
    return node->removed;
}
