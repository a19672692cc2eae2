#include "rewrite/roles.h"

#include "graph/op_ids.h"

#include <string.h>

rw_role rw_op_role(const rw_op *op) {
    static const struct {
        uint32_t trait;
        rw_role role;
    } structural[] = {
        {RW_FORWARDS, RW_ROLE_IDENTITY},  {RW_ORIGINATES, RW_ROLE_SOURCE},
        {RW_SWITCHES, RW_ROLE_SWITCH},    {RW_MERGES, RW_ROLE_MERGE},
        {RW_ENTERS_FRAME, RW_ROLE_ENTER}, {RW_EXITS_FRAME, RW_ROLE_EXIT},
    };
    if (op->key == RW_OP_Const)
        return RW_ROLE_CONSTANT;
    for (size_t i = 0; i < RW_COUNT(structural) && !op->is_user_op; i++)
        if (op->traits & structural[i].trait)
            return structural[i].role;
    if (op->traits & RW_CONTROL_FLOW)
        return RW_ROLE_LOOP;
    return op->traits & RW_STATEFUL ? RW_ROLE_EFFECT : RW_ROLE_PURE;
}

bool rw_attr_is_hint(const char *name) {
    static const char *const hints[] = {
        "_output_shapes",
        "_class",
        "_gradient_op_type",
        "_has_manual_control_dependencies",
        "_input_shapes",
        "_user_specified_name",
        "_read_only_resource_inputs",
        "_acd_function_control_output",
        "_collective_manager_ids",
        "_disable_call_shape_inference",
        "_XlaCompile",
        "_XlaScope",
        "_XlaSeparateCompiledGradients",
        "_XlaHasReferenceVars",
        "use_cudnn_on_gpu",
        "grad_a",
        "grad_b",
        "grad_x",
        "grad_y",
    };
    if (name[0] != '_' && name[0] != 'u' && name[0] != 'g')
        return false;
    for (size_t i = 0; i < RW_COUNT(hints); i++)
        if (!strcmp(name, hints[i]))
            return true;
    return !strncmp(name, "_grappler", strlen("_grappler"));
}

bool rw_attr_matters(const rw_op *op, const rw_attr *attr) {
    const rw_attr_declaration *declared = rw_op_attr(op, attr->name);
    if (declared &&
        (declared->derived || (declared->has_default && rw_attr_equal(attr, &declared->value))))
        return false;
    return !rw_attr_is_hint(attr->name);
}
