#include "exec/bind/binding.h"

#include "graph/symbols.h"

// Shapes are interned, and a stream of calls may bring new ones without end.
enum { MOST_SHAPES = 2048 };

rw_binding *rw_binding_create(rw_arena *arena, const rw_routines *routines, rw_binder start) {
    rw_binding *binding = RW_NEW(arena, rw_binding, 1);
    binding->binder = start;
    binding->arena = arena;
    binding->binder.facts = binding->facts = RW_NEW(arena, rw_facts, routines->most_values);
    binding->placements = RW_NEW(arena, rw_placement, routines->most_values);
    binding->treatments = RW_NEW(arena, uint8_t, routines->most_operations);
    binding->operands = RW_NEW(arena, const rw_facts *, (size_t)routines->most_inputs);
    return binding;
}

rw_shapes *rw_binding_shapes(rw_binding *binding) {
    if (binding->shapes && binding->shapes->records.count > MOST_SHAPES) {
        rw_arena_free(binding->shapes->arena);
        binding->shapes = NULL;
    }
    if (!binding->shapes)
        binding->shapes = rw_shapes_create(rw_arena_child(binding->arena));
    return binding->shapes;
}

static void start(rw_binding *binding, rw_segment *segment, const rw_routine *routine,
                  rw_slot_finder *find_slot, void *context, rw_error *error) {
    segment->is_bound = false;
    rw_arena_rewind(segment->arena, (rw_arena_mark){0});
    segment->imports.count = segment->exports.count = 0;
    segment->regions.count = segment->steps.count = 0;
    segment->workspace = NULL;
    segment->workspace_size = segment->scratch_size = 0;
    segment->cycles = 0;
    rw_binding_shapes(binding);
    binding->serial++;
    binding->routine = routine;
    binding->segment = segment;
    binding->find_slot = find_slot;
    binding->context = context;
    binding->error = error;
    binding->lacks_data = false;
    binding->binder.arena = segment->arena;
    binding->binder.foresight = NULL;
}

bool rw_bind_segment(rw_binding *binding, rw_segment *segment, const rw_routine *routine,
                     rw_slot_finder *find_slot, void *context, rw_error *error) {
    start(binding, segment, routine, find_slot, context, error);
    if (!rw_infer_segment(binding))
        return false;
    rw_bind_steps(binding);
    rw_place_regions(segment);
    segment->addresses = RW_NEW(segment->arena, char *, segment->regions.count);
    segment->is_bound = !binding->lacks_data;
    return true;
}

bool rw_bind_result_types(rw_binding *binding, rw_segment *segment, const rw_routine *routine,
                          rw_slot_finder *find_slot, void *context, rw_tensor *types,
                          rw_error *error) {
    start(binding, segment, routine, find_slot, context, error);
    if (!rw_infer_routine(binding))
        return false;
    for (int i = 0; i < routine->result_count; i++) {
        if (!rw_import_value(binding, routine->results[i]))
            return false;
        const rw_facts *facts = &binding->facts[routine->results[i]];
        if (facts->shape)
            types[i] = rw_tensor_header(facts->dtype, facts->shape->rank, facts->shape->dims);
    }
    return true;
}
