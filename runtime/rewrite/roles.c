#include "rewrite/roles.h"

#include <string.h>

// By name, since the variants on references are not declared.
static const struct {
    const char *name;
    rw_role role;
} tensorflow_roles[] = {
    {"Const", RW_ROLE_CONSTANT},
    {"Identity", RW_ROLE_IDENTITY},
    {"IdentityN", RW_ROLE_IDENTITY},
    {"Placeholder", RW_ROLE_SOURCE},
    {"PlaceholderV2", RW_ROLE_SOURCE},
    {"VarHandleOp", RW_ROLE_SOURCE},
    {"PlaceholderWithDefault", RW_ROLE_IDENTITY},
    {"StopGradient", RW_ROLE_IDENTITY},
    {"PreventGradient", RW_ROLE_IDENTITY},
    {"NoOp", RW_ROLE_PURE},
    {"Switch", RW_ROLE_SWITCH},
    {"RefSwitch", RW_ROLE_SWITCH},
    {"_SwitchN", RW_ROLE_SWITCH},
    {"Merge", RW_ROLE_MERGE},
    {"RefMerge", RW_ROLE_MERGE},
    {"Enter", RW_ROLE_ENTER},
    {"RefEnter", RW_ROLE_ENTER},
    {"Exit", RW_ROLE_EXIT},
    {"RefExit", RW_ROLE_EXIT},
    {"NextIteration", RW_ROLE_LOOP},
    {"RefNextIteration", RW_ROLE_LOOP},
    {"LoopCond", RW_ROLE_LOOP},
    {"ControlTrigger", RW_ROLE_MERGE},
};

rw_role rw_op_role(const rw_op *op) {
    for (size_t i = 0; i < RW_COUNT(tensorflow_roles); i++)
        if (rw_op_is(op, tensorflow_roles[i].name))
            return tensorflow_roles[i].role;
    if (!strcmp(op->name, "Identity") && !strcmp(op->dialect, RW_ONNX_DIALECT))
        return RW_ROLE_IDENTITY;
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
