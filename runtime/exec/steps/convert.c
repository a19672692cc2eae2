// Converting to and from float32.
#include "exec/steps/grid.h"
#include "exec/steps/kinds.h"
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
static void bind_conversion(rw_binder *binder, const rw_view *from, const rw_view *to) {
    conversion *step = RW_NEW(binder->arena, conversion, 1);
    step->views[FROM] = *from;
    step->views[TO] = *to;
    rw_views_simplify(step->views, 2, 2); // To one row.
    step->grid = rw_bind_grid(binder, step->views, 0.6);
    rw_add_step(binder, (rw_step){.task = convert_task,
                                  .tasks = step->grid.tasks,
                                  .state = step,
                                  .label = "(convert)"});
}

const rw_view *rw_bind_as_floats(rw_binder *binder, const rw_view *view) {
    if (view->dtype == RW_F32)
        return view;
    rw_view part = rw_view_distinct(view);
    const rw_view *dense = rw_bind_arrange(binder, &part, RW_DENSE);
    const rw_view *floats = rw_bind_dense(binder, RW_F32, part.rank, part.sizes);
    bind_conversion(binder, dense, floats);
    return floats;
}

static bool bind_cast(rw_binder *binder) {
    const rw_node *node = binder->node;
    rw_dtype target = node->outputs->facts.dtype;
    rw_narrow kind;
    // A subnormal number is true, but a step would read it as zero.
    if (node->inputs->value->facts.dtype != RW_F32 || !find_kind(target, &kind) ||
        target == RW_BOOL || rw_node_int(node, "Truncate"))
        return false;
    const rw_view *input = rw_bind_input(binder, 0, RW_DENSE);
    bind_conversion(binder, input, rw_bind_output(binder, 0, RW_DENSE));
    return true;
}

const rw_step_kind rw_narrowing_step = {.bind = bind_cast};
