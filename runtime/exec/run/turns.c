// The turns of a scan whose body stays bound, as a recurrent layer's does. A small cell's
// arithmetic takes less time than passing values through slots, so these go without.
#include "exec/session.h"

#include <string.h>

static const rw_import *import_of(const rw_segment *segment, uint32_t value) {
    for (size_t i = 0; i < segment->imports.count; i++)
        if (segment->imports.items[i].value == value)
            return &segment->imports.items[i];
    return NULL;
}

static const rw_export *export_of(const rw_segment *segment, uint32_t value) {
    for (size_t i = 0; i < segment->exports.count; i++)
        if (segment->exports.items[i].value == value)
            return &segment->exports.items[i];
    return NULL;
}

static bool is_row_of(const rw_tensor *rows, const rw_view *row) {
    return rows->dtype == row->dtype && rows->rank == row->rank + 1 &&
           !memcmp(rows->sizes + 1, row->sizes, (size_t)row->rank * sizeof *row->sizes);
}

bool rw_turns_are_alike(const rw_turns *turns) {
    enum { MOST_VALUES = 64 }; // Since they are looked up one by one.
    const rw_routine *routine = turns->body->routine;
    bool may_bind = routine->operation_count && routine->operations->binds &&
                    routine->parameter_count + routine->result_count <= MOST_VALUES;
    const rw_segment *segment = may_bind ? rw_bound_segment(turns->body, 0, NULL) : NULL;
    if (!segment || segment->end != routine->operation_count)
        return false;
    for (int i = 0; i < turns->state_count + turns->slice_count; i++) {
        const rw_import *import = import_of(segment, routine->parameters[i]);
        if (import && import->pinned)
            return false;
    }
    for (int i = 0; i < routine->result_count; i++) {
        const rw_export *export = export_of(segment, routine->results[i]);
        const rw_array *output = &turns->outputs[i]->array;
        if (!export || !export->view ||
            segment->regions.items[export->view->region].kind != RW_IN_EXPORT ||
            !(i < turns->state_count ? rw_lies_as(output, export->view)
                                     : is_row_of(&output->tensor, export->view)))
            return false;
    }
    return true;
}

// A slice may be in another core's cache, and a long one is fetched ahead by the processor.
enum { LINE = 64, MOST_FETCHED = 1024 };

// An address that changes with each turn: by a step, and between two places.
typedef struct cursor {
    char **address, *next, *after;
    int64_t step;
    size_t fetched; // The bytes at the next place that are worth fetching ahead.
} cursor;

// A result, which lies densely at `offset` bytes into its region.
typedef struct result {
    char **region, *target;
    size_t offset, size;
} result;

typedef struct repetition {
    rw_segment *segment;
    cursor *cursors;
    size_t cursor_count;
    result *results;
} repetition;

static char *new_place(rw_arena *arena, size_t size) {
    enum { ALIGNMENT = 64 };
    char *memory = rw_alloc(arena, size + ALIGNMENT, 1);
    return memory + (-(uintptr_t)memory & (ALIGNMENT - 1));
}

// A turn writes one of an export's two places while it reads the state from the other.
static void alternate_exports(repetition *self, rw_arena *arena) {
    rw_segment *segment = self->segment;
    for (size_t i = 0; i < segment->exports.count; i++) {
        const rw_export *export = &segment->exports.items[i];
        if (!export->owns_region)
            continue;
        uint32_t region = export->view->region;
        size_t size = segment->regions.items[region].size;
        self->cursors[self->cursor_count++] = (cursor){
            &segment->addresses[region], new_place(arena, size), .after = new_place(arena, size)};
    }
}

static void follow_parameter(repetition *self, const rw_turns *turns, int index) {
    const rw_import *import = import_of(self->segment, turns->body->routine->parameters[index]);
    if (!import)
        return;
    char **address = &self->segment->addresses[import->view->region];
    cursor *added = &self->cursors[self->cursor_count++];
    if (index >= turns->state_count) {
        int64_t step = turns->slice_steps[index - turns->state_count];
        size_t size = self->segment->regions.items[import->view->region].size;
        *added =
            (cursor){address, *address, *address + step, 2 * step, rw_lesser(size, MOST_FETCHED)};
        return;
    }
    const result *made = &self->results[index];
    const cursor *writer = self->cursors;
    while (writer->address != made->region)
        writer++;
    *added = (cursor){address, writer->after + made->offset, .after = writer->next + made->offset};
    memcpy(added->next, *address, made->size);
}

static repetition plan(const rw_turns *turns) {
    const rw_routine *routine = turns->body->routine;
    rw_arena *arena = turns->body->session->scratch;
    rw_segment *segment = turns->body->states->segment;
    repetition self = {segment,
                       RW_NEW(arena, cursor, segment->exports.count + segment->imports.count),
                       .results = RW_NEW(arena, result, (size_t)routine->result_count)};
    rw_place_segment(turns->body, segment);
    alternate_exports(&self, arena);
    for (int i = 0; i < routine->result_count; i++) {
        const rw_view *view = export_of(segment, routine->results[i])->view;
        const rw_tensor *output = &turns->outputs[i]->array.tensor;
        size_t element = rw_dtype_size(view->dtype);
        self.results[i] = (result){&segment->addresses[view->region],
                                   (char *)output->data + rw_tensor_bytes(output),
                                   (size_t)view->offset * element, rw_view_count(view) * element};
    }
    for (int i = 0; i < turns->state_count + turns->slice_count; i++)
        follow_parameter(&self, turns, i);
    return self;
}

static bool take_turn(const repetition *self, const rw_turns *turns, rw_error *error) {
    for (cursor *each = self->cursors; each < self->cursors + self->cursor_count; each++) {
        *each->address = each->next;
        each->next = each->after;
        each->after = *each->address + each->step;
        for (size_t i = 0; i < each->fetched; i += LINE)
            __builtin_prefetch(each->next + i);
    }
    if (!rw_take_steps(turns->body->session, self->segment, error))
        return false;
    for (int i = turns->state_count; i < turns->body->routine->result_count; i++) {
        result *row = &self->results[i];
        memcpy(row->target, *row->region + row->offset, row->size);
        row->target += row->size;
    }
    return true;
}

bool rw_run_like_turns(const rw_turns *turns, rw_error *error) {
    rw_session *session = turns->body->session;
    const repetition self = plan(turns);
    bool done = true;
    for (int64_t left = turns->count; done && left; left--)
        done = take_turn(&self, turns, error);
    rw_restore_float_mode(&session->workers);
    for (int i = 0; done && i < turns->body->routine->result_count; i++) {
        const result *made = &self.results[i];
        rw_slot *output = turns->outputs[i];
        const rw_tensor type = output->array.tensor;
        if (i < turns->state_count)
            memcpy(rw_slot_allocate(session, output, &type, made->size),
                   *made->region + made->offset, made->size);
        else
            output->array.tensor.sizes[0] += turns->count;
    }
    return done;
}
