// Converting to and from float32.
#include "exec/grid.h"
#include "exec/planners.h"
#include "ops/support/wide.h"

enum { FROM, TO };

typedef struct conversion {
    rw_view views[2];
    rw_grid grid;
} conversion;

// False if the kernels do not know the dtype.
static bool find_kind(rw_dtype dtype, rw_narrow *kind) {
    static const rw_dtype dtypes[] = {
        [RW_NARROW_F16] = RW_F16, [RW_NARROW_BF16] = RW_BF16, [RW_NARROW_BOOL] = RW_BOOL,
        [RW_NARROW_U8] = RW_U8,   [RW_NARROW_I8] = RW_I8,     [RW_NARROW_I32] = RW_I32};
    for (*kind = 0; *kind < RW_COUNT(dtypes); ++*kind)
        if (dtypes[*kind] == dtype)
            return true;
    return false;
}

static void convert_task(const rw_run *run, const void *state, size_t index, void *scratch) {
    (void)scratch;
    const conversion *step = state;
    rw_dtype source = step->views[FROM].dtype, target = step->views[TO].dtype;
    rw_narrow kind;
    bool has_kernel = find_kind(source == RW_F32 ? target : source, &kind);
    for (rw_patch patch = rw_grid_start(&step->grid, index); rw_grid_next(&step->grid, &patch);) {
        const void *from = rw_patch_data(run, &step->views[FROM], &patch);
        void *to = rw_patch_data(run, &step->views[TO], &patch);
        if (!has_kernel)
            rw_convert(target, to, source, from, 1, (int64_t)patch.columns.count);
        else if (target == RW_F32)
            run->kernels->widen(to, from, kind, patch.columns.count);
        else
            run->kernels->narrow(to, from, kind, patch.columns.count);
    }
}

// Both are dense.
static void plan_conversion(rw_planner *planner, const rw_view *from, const rw_view *to) {
    conversion *step = RW_NEW(planner->arena, conversion, 1);
    step->views[FROM] = *from;
    step->views[TO] = *to;
    rw_views_simplify(step->views, 2, 2); // To one row.
    step->grid = rw_plan_grid(planner, step->views, 0.6);
    rw_plan_step(planner, (rw_step){.task = convert_task,
                                    .tasks = step->grid.tasks,
                                    .state = step,
                                    .label = "(convert)"});
}

const rw_view *rw_plan_as_floats(rw_planner *planner, const rw_view *view) {
    if (view->dtype == RW_F32)
        return view;
    rw_view part = rw_view_distinct(view);
    const rw_view *dense = rw_plan_arrange(planner, &part, RW_DENSE);
    const rw_view *floats = rw_plan_dense(planner, RW_F32, part.rank, part.sizes);
    plan_conversion(planner, dense, floats);
    return floats;
}

bool rw_plan_cast(rw_planner *planner) {
    const rw_node *node = planner->node;
    rw_dtype target = node->outputs->facts.dtype;
    rw_narrow kind;
    if (target == RW_F32)
        return rw_plan_elementwise(planner);
    // A subnormal number is true, but a step would read it as zero.
    if (node->inputs->value->facts.dtype != RW_F32 || !find_kind(target, &kind) ||
        target == RW_BOOL || rw_node_int(node, "Truncate"))
        return false;
    const rw_view *input = rw_plan_input(planner, 0, RW_DENSE);
    plan_conversion(planner, input, rw_plan_output(planner, 0, RW_DENSE));
    return true;
}
