// The meaning, on 16-bit floats, of an op that rounds once: the same op on float32 between casts.
#include "graph/op_ids.h"
#include "terms/term.h"

#include <string.h>

static bool is_half(rw_term operand) {
    rw_dtype dtype = operand.kind == RW_TERM_VALUE ? operand.value->facts.dtype : RW_UNKNOWN_DTYPE;
    return dtype == RW_F16 || dtype == RW_BF16;
}

bool rw_needs_widening(const rw_node *node, rw_term operands) {
    for (int i = 0; (node->op->traits & RW_ROUNDS_ONCE) && i < operands.count; i++)
        if (is_half(operands.items[i]))
            return true;
    return false;
}

static rw_term cast(rw_scope *scope, rw_term value, rw_dtype dtype) {
    static const rw_op_name name = {RW_TF_DIALECT, "Cast", NULL, RW_OP_Cast};
    return rw_build(scope, rw_op_term(&name), 1, &value, 1,
                    &(rw_setting){"DstT", rw_dtype_term(dtype)});
}

// The first operand that has the output's type attribute, or `none`.
static rw_term operand_like(const rw_node *node, rw_term operands, int output) {
    const rw_op_declaration *declared = node->op->declaration;
    const char *wanted =
        declared->outputs[output < declared->output_count ? output : declared->output_count - 1]
            .type_attr;
    for (int port = 0; wanted && port < declared->operand_count; port++) {
        const char *own = declared->operands[port].type_attr;
        rw_port_span span = rw_operand_span(node, operands.count, port);
        if (own && span.count && !strcmp(own, wanted))
            return operands.items[span.first];
    }
    return RW_NONE;
}

rw_term rw_widened_meaning(rw_scope *scope, const rw_node *node, rw_term operands) {
    rw_term *wide = rw_duplicate(scope->scratch, operands.items, operands.count, sizeof *wide);
    for (int i = 0; i < operands.count; i++) {
        if (is_half(wide[i]))
            wide[i] = cast(scope, wide[i], RW_F32);
        if (rw_is_undecided(wide[i]))
            return wide[i];
    }
    rw_term built = rw_build(scope, rw_value_term(node->outputs), operands.count, wide, 0, NULL);
    RW_PASS_ON(built);
    rw_term outputs = built.kind == RW_TERM_LIST ? built : rw_fn_outputs(scope, built);
    rw_term results = RW_EMPTY_LIST;
    for (int i = 0; i < outputs.count; i++) {
        rw_term like = operand_like(node, operands, i);
        rw_list_push(scope, &results,
                     is_half(like) ? cast(scope, outputs.items[i], like.value->facts.dtype)
                                   : outputs.items[i]);
    }
    return results;
}
