// Walks a segment's operations, giving each value a view and each operation its steps.
#include "exec/bind/binding.h"

#include "exec/steps/kinds.h"

static rw_placement *input_placement(const rw_binding *binding, int index) {
    return &binding->placements[binding->operation->inputs[index]];
}

static rw_placement *output_placement(const rw_binding *binding, int port) {
    return &binding->placements[binding->operation->first_output + (uint32_t)port];
}

static rw_region *region_of(const rw_binding *binding, const rw_view *view) {
    return &binding->segment->regions.items[view->region];
}

static size_t bytes_of(const rw_view *view) {
    return rw_view_count(view) * (view->dtype == RW_F32 ? 4 : rw_dtype_size(view->dtype));
}

static rw_tensor type_of(const rw_facts *facts) {
    return rw_tensor_header(facts->dtype, facts->shape->rank, facts->shape->dims);
}

rw_tensor rw_input_type(const rw_binder *binder, int index) {
    return type_of(&binder->facts[binder->inputs[index]]);
}

rw_tensor rw_output_type(const rw_binder *binder, int port) {
    return type_of(&binder->outputs[port]);
}

// ---- Regions

uint32_t rw_add_region(rw_binding *binding, rw_region region) {
    rw_segment *segment = binding->segment;
    RW_PUSH(segment->arena, segment->regions, region);
    return (uint32_t)segment->regions.count - 1;
}

const rw_view *rw_keep_view(rw_binder *binder, const rw_view *view) {
    return rw_duplicate(binder->arena, view, 1, sizeof *view);
}

static rw_view *new_region(rw_binding *binding, rw_dtype dtype, int rank, const int64_t *sizes,
                           rw_region region) {
    rw_view *view = RW_NEW(binding->binder.arena, rw_view, 1);
    view->dtype = dtype;
    rw_view_make_dense(view, rank, sizes);
    region.size = bytes_of(view);
    view->region = rw_add_region(binding, region);
    return view;
}

static rw_view *region_for(rw_binding *binding, const rw_facts *facts, rw_region region) {
    return new_region(binding, facts->dtype, facts->shape->rank, facts->shape->dims, region);
}

static const rw_view *touch(rw_binding *binding, const rw_view *view) {
    rw_region *region = region_of(binding, view);
    if (!region->first)
        region->first = binding->now;
    region->last = binding->now;
    binding->bytes += (double)rw_lesser(bytes_of(view), region->size);
    return view;
}

static const rw_view *note_readers(rw_binding *binding, const rw_placement *placement,
                                   const rw_view *view) {
    rw_region *region = region_of(binding, view);
    region->last_reader = (uint32_t)rw_greater(region->last_reader, placement->last_reader);
    return view;
}

static const rw_view *assign(rw_binding *binding, int port, const rw_view *view) {
    rw_placement *placement = output_placement(binding, port);
    return placement->view = note_readers(binding, placement, view);
}

const rw_view *rw_bind_constant_view(rw_binder *binder, const rw_tensor *tensor) {
    return new_region(rw_binding_of(binder), tensor->dtype, tensor->rank, tensor->sizes,
                      (rw_region){.constant = tensor->data, .kind = RW_IN_CONSTANT});
}

static const rw_view *view_of(rw_binding *binding, uint32_t value) {
    rw_placement *placement = &binding->placements[value];
    const rw_tensor *constant = binding->facts[value].constant;
    if (!placement->view)
        placement->view = rw_bind_constant_view(
            &binding->binder, constant ? constant : binding->routine->values[value].constant);
    return placement->view;
}

const rw_view *rw_bind_dense(rw_binder *binder, rw_dtype dtype, int rank, const int64_t *sizes) {
    rw_binding *binding = rw_binding_of(binder);
    return touch(binding, new_region(binding, dtype, rank, sizes, (rw_region){.reusable = true}));
}

const rw_view *rw_bind_temporary(rw_binder *binder, size_t floats) {
    rw_binding *binding = rw_binding_of(binder);
    return new_region(binding, RW_F32, 1, &(int64_t){(int64_t)floats},
                      (rw_region){.first = binding->now, .last = binding->now});
}

void rw_bind_scratch(rw_binder *binder, size_t bytes) {
    rw_segment *segment = rw_binding_of(binder)->segment;
    segment->scratch_size = rw_greater(segment->scratch_size, rw_round_up(bytes, 64));
}

// ---- Inputs and outputs

const rw_view *rw_bind_arrange(rw_binder *binder, const rw_view *view, rw_layout layout) {
    if (rw_view_has_layout(view, layout))
        return rw_keep_view(binder, view);
    const rw_view *copy = rw_bind_dense(binder, view->dtype, view->rank, view->sizes);
    rw_bind_copy(binder, view, copy);
    return copy;
}

const rw_view *rw_bind_input(rw_binder *binder, int index, rw_layout layout) {
    rw_binding *binding = rw_binding_of(binder);
    const rw_view *view = view_of(binding, binder->inputs[index]);
    if (rw_view_has_layout(view, layout))
        return touch(binding, view);
    rw_placement *placement = input_placement(binding, index);
    if (!placement->dense)
        placement->dense = note_readers(binding, placement,
                                        rw_bind_arrange(binder, touch(binding, view), RW_DENSE));
    return touch(binding, placement->dense);
}

const rw_view *rw_bind_float_input(rw_binder *binder, int index) {
    rw_binding *binding = rw_binding_of(binder);
    rw_placement *placement = input_placement(binding, index);
    if (binder->facts[binder->inputs[index]].dtype == RW_F32)
        return rw_bind_input(binder, index, RW_STRIDED);
    if (!placement->floats) {
        placement->floats = rw_bind_as_floats(binder, rw_bind_input(binder, index, RW_STRIDED));
        region_of(binding, placement->floats)->reusable = false;
    }
    return touch(binding, placement->floats);
}

static bool has_type(const rw_view *view, const rw_facts *facts) {
    if (view->dtype != facts->dtype || view->rank != facts->shape->rank)
        return false;
    for (int axis = 0; axis < view->rank; axis++)
        if (view->sizes[axis] != facts->shape->dims[axis])
            return false;
    return true;
}

bool rw_can_overwrite(rw_binder *binder, int port, const rw_view *view) {
    const rw_binding *binding = rw_binding_of(binder);
    const rw_region *region = region_of(binding, view);
    if (!region->reusable || region->last_reader > binding->now ||
        !has_type(view, &binder->outputs[port]) || !rw_view_has_layout(view, RW_DENSE))
        return false;
    int sharers = 0;
    for (int i = 0; i < binding->operation->input_count; i++) {
        const rw_placement *other = input_placement(binding, i);
        sharers += (other->view && other->view->region == view->region) ||
                   (other->dense && other->dense->region == view->region);
    }
    return sharers <= 1;
}

const rw_view *rw_bind_output_over(rw_binder *binder, int port, rw_layout layout,
                                   const rw_view *input) {
    rw_binding *binding = rw_binding_of(binder);
    const rw_view *view = output_placement(binding, port)->wish;
    if (!view || !rw_view_has_layout(view, layout))
        view = input && rw_can_overwrite(binder, port, input)
                   ? input
                   : region_for(binding, &binder->outputs[port], (rw_region){.reusable = true});
    return assign(binding, port, touch(binding, view));
}

const rw_view *rw_bind_output(rw_binder *binder, int port, rw_layout layout) {
    return rw_bind_output_over(binder, port, layout, NULL);
}

void rw_bind_alias(rw_binder *binder, int port, const rw_view *view) {
    assign(rw_binding_of(binder), port, rw_keep_view(binder, view));
}

// ---- Wishes

const rw_view *rw_output_wish(rw_binder *binder, bool insist) {
    rw_binding *binding = rw_binding_of(binder);
    rw_placement *placement = output_placement(binding, 0);
    if (!placement->wish && insist)
        placement->wish = region_for(binding, binder->outputs, (rw_region){0});
    return placement->wish;
}

void rw_wish_input(rw_binder *binder, int index, const rw_view *view) {
    rw_placement *placement = input_placement(rw_binding_of(binder), index);
    if (!placement->wish && !placement->import)
        placement->wish = rw_keep_view(binder, view);
}

// It follows from the length alone, so a binding need not know where the past lies. A cache then
// moves twice while it doubles.
static int64_t capacity_for(int64_t length, size_t row_bytes) {
    enum { LEAST_ROWS = 64, LEAST_BYTES = 64 << 10 };
    int64_t unit = 1;
    while (4 * unit <= length || (unit < LEAST_ROWS && (size_t)unit * row_bytes < LEAST_BYTES))
        unit *= 2;
    return (length + unit - 1) / unit * unit;
}

void rw_wish_to_append(rw_binder *binder, int port, int index, int axis) {
    rw_binding *binding = rw_binding_of(binder);
    rw_placement *placement = output_placement(binding, port);
    if (!binding->segment->allows_growth || !placement->export ||
        !input_placement(binding, index)->import)
        return;
    rw_view view = *placement->wish;
    int64_t length = view.sizes[axis];
    rw_growth growth = {
        binder->inputs[index], axis,
        capacity_for(length, (size_t)view.strides[axis] * rw_dtype_size(view.dtype))};
    for (int outer = 0; outer < axis; outer++)
        view.strides[outer] = view.strides[outer] / length * growth.capacity;
    rw_region *region = region_of(binding, &view);
    region->size = region->size / (size_t)length * (size_t)growth.capacity;
    placement->wish = rw_keep_view(binder, &view);
    binding->segment->exports.items[placement->export - 1].growth =
        rw_duplicate(binder->arena, &growth, 1, sizeof growth);
}

// ---- Steps

void rw_note_bytes(rw_binder *binder, size_t bytes) {
    rw_binding_of(binder)->bytes += (double)bytes;
}

size_t rw_count_tasks(const rw_binder *binder, double cycles, size_t most) {
    // Handing work to another core and fetching its results costs a few thousand cycles. Several
    // tasks a thread let the quick ones make up for one that was interrupted.
    const double least_shared = 24e3, least_task = 40e3, most_per_thread = 8;
    if (binder->threads == 1 || cycles < least_shared)
        return 1;
    double per_thread = cycles / (least_task * (double)binder->threads);
    size_t tasks =
        binder->threads *
        (per_thread < 1 ? 1
                        : (size_t)(per_thread < most_per_thread ? per_thread : most_per_thread));
    if (2 * cycles < least_shared * (double)most)
        most = (size_t)(2 * cycles / least_shared);
    if (tasks > most)
        tasks = most < binder->threads ? most : most - most % binder->threads;
    return rw_greater(tasks, 1);
}

void rw_add_step(rw_binder *binder, rw_step step) {
    rw_binding *binding = rw_binding_of(binder);
    rw_segment *segment = binding->segment;
    RW_PUSH(segment->arena, segment->steps,
            (rw_bound_step){step, binding->operation, binding->bytes});
    // Nothing is known of what an application's kernel costs.
    segment->cycles += binder->node->op->kernel
                           ? INFINITY
                           : step.flops / 2 / (double)binder->kernels->lanes + binding->bytes / 32;
    binding->bytes = 0;
}

static void turn_to(rw_binding *binding, uint32_t index) {
    const rw_operation *operation = binding->operation = &binding->routine->operations[index];
    binding->now = index - binding->segment->start + 1;
    binding->bytes = 0;
    binding->binder.node = operation->node;
    binding->binder.compiled = operation->compiled;
    binding->binder.inputs = operation->inputs;
    binding->binder.outputs = &binding->facts[operation->first_output];
}

static bool suits_kind(const rw_binding *binding) {
    const rw_operation *operation = binding->operation;
    if (operation->has_packed_inputs || operation->kind->takes_handles)
        return true;
    for (int port = 0; port < operation->output_count; port++)
        if (!binding->binder.outputs[port].shape->count)
            return false;
    for (int i = 0; !operation->kind->takes_empty && i < operation->input_count; i++) {
        const rw_facts *input = &binding->facts[operation->inputs[i]];
        // An empty list of sizes or axes is no obstacle.
        if (input->shape && !input->shape->count &&
            input->dtype == binding->facts[operation->inputs[0]].dtype)
            return false;
    }
    return true;
}

// Returns whether any of the operation's outputs is read.
static bool export_outputs(rw_binding *binding) {
    const rw_operation *operation = binding->operation;
    rw_segment *segment = binding->segment;
    bool is_read = false;
    for (int port = 0; port < operation->output_count + operation->has_token; port++) {
        uint32_t value = operation->first_output + (uint32_t)port;
        rw_placement *placement = &binding->placements[value];
        const rw_facts *facts = &binding->facts[value];
        if (binding->routine->values[value].last_use >= segment->end) {
            RW_PUSH(segment->arena, segment->exports,
                    (rw_export){.value = value, .is_steady = facts->constant});
            placement->export = (uint32_t)segment->exports.count;
            placement->last_reader = RW_NEVER;
            if (facts->shape)
                placement->wish =
                    region_for(binding, facts, (rw_region){.value = value, .kind = RW_IN_EXPORT});
        }
        is_read |= placement->last_reader > 0;
    }
    return is_read;
}

static void pass_back(rw_binding *binding, uint32_t index) {
    uint8_t *treatment = &binding->treatments[index];
    const rw_operation *operation = binding->operation = &binding->routine->operations[index];
    if (!export_outputs(binding) && !operation->must_run)
        *treatment = RW_SKIPPED;
    if (*treatment == RW_SKIPPED)
        return;
    turn_to(binding, index);
    // A large model's last run has pushed these out of the caches.
    __builtin_prefetch(operation->node);
    __builtin_prefetch(operation->compiled);
    for (int i = 0; i < operation->input_count; i++)
        if (!input_placement(binding, i)->last_reader)
            input_placement(binding, i)->last_reader = binding->now;
    if (*treatment == RW_STEPPED && !suits_kind(binding))
        *treatment = RW_EVALUATED;
    if (*treatment == RW_STEPPED && operation->kind->wish)
        operation->kind->wish(&binding->binder);
}

// A token, or the constant of a node. Any other small constant is the binding's.
static bool outlasts_binding(const rw_binding *binding, uint32_t value, const void *data) {
    const rw_value *origin = binding->routine->values[value].origin;
    return !origin || (origin->facts.constant && origin->facts.constant->data == data);
}

// Whether an export can stay in memory that is not its own.
static bool can_share(const rw_binding *binding, const rw_export *export) {
    const rw_view *view = export->view;
    const rw_region *region = region_of(binding, view);
    if (!rw_dtype_size(view->dtype) ||
        (region->kind == RW_IN_IMPORT &&
         rw_view_equal(view, binding->placements[region->value].view)))
        return true;
    if (region->kind == RW_IN_CONSTANT &&
        region->size <= RW_MOST_BOUND_ELEMENTS * sizeof(double[2]))
        return outlasts_binding(binding, export->value, region->constant) &&
               rw_view_has_layout(view, RW_DENSE);
    return region->kind != RW_IN_WORKSPACE && rw_view_has_layout(view, RW_DENSE);
}

static void finish_export(rw_binding *binding, rw_export *export) {
    const rw_view *own = binding->placements[export->value].wish;
    if (!binding->facts[export->value].shape)
        return;
    export->view = view_of(binding, export->value);
    export->owns_region = (region_of(binding, own)->first && rw_dtype_size(own->dtype)) ||
                          !can_share(binding, export);
    if (!export->owns_region)
        return;
    binding->bytes = 0;
    rw_bind_copy(&binding->binder, touch(binding, export->view), touch(binding, own));
    export->view = own;
}

void rw_bind_steps(rw_binding *binding) {
    rw_segment *segment = binding->segment;
    for (uint32_t index = segment->end; index-- > segment->start;)
        pass_back(binding, index);
    for (uint32_t index = segment->start; index < segment->end; index++) {
        if (binding->treatments[index] == RW_SKIPPED)
            continue;
        turn_to(binding, index);
        if (binding->treatments[index] == RW_EVALUATED ||
            !binding->operation->kind->bind(&binding->binder))
            rw_bind_evaluation(&binding->binder, binding->operation->plain_label);
    }
    // The exports are listed from last to first.
    uint32_t index = segment->end;
    for (size_t i = 0; i < segment->exports.count; i++) {
        rw_export *export = &segment->exports.items[i];
        while (index == segment->end || !rw_defines(binding->operation, export->value))
            turn_to(binding, --index);
        binding->now = segment->end - segment->start + 1;
        finish_export(binding, export);
    }
}
