// Calls, branches and loops, on compiled bodies. Values go in and out by reference, and a loop's
// state stays in the slots of the node's outputs.
#include "exec/session.h"

#include "ops/formals.h"
#include "ops/support/operands.h"
#include "ops/support/wide.h"

#include <string.h>

typedef struct control {
    rw_session *session;
    rw_activation *caller;
    const rw_operation *operation;
    rw_error *error;
} control;

static rw_slot *input(const control *self, int index) {
    return rw_input_slot(self->caller, self->operation, index);
}

static rw_slot *output(const control *self, int port) {
    return rw_output_slot(self->caller, self->operation, port);
}

static rw_slot *parameter(rw_activation *body, int index) {
    return rw_slot_of(body, body->routine->parameters[index]);
}

static rw_slot *result(rw_activation *body, int index) {
    return rw_slot_of(body, body->routine->results[index]);
}

static void pass(const control *self, rw_slot *to, const rw_slot *from) {
    rw_slot_set(self->session, to, &from->array, from->is_steady);
}

// State changes from turn to turn, even if it starts as a constant.
static void carry(const control *self, rw_slot *to, const rw_slot *from) {
    rw_slot_set(self->session, to, &from->array, false);
}

// ---- Calls and branches

// The body gets the operands from `first` on, and gives the outputs.
static bool delegate(const control *self, int index, int first) {
    rw_activation *body = rw_activate(self->session, self->operation->bodies[index], self->error);
    if (!body)
        return false;
    for (int i = first; i < self->operation->input_count; i++)
        pass(self, parameter(body, i - first), input(self, i));
    if (!rw_run_routine(body, self->error))
        return false;
    for (int port = 0; port < self->operation->output_count; port++)
        pass(self, output(self, port), result(body, port));
    rw_deactivate(body);
    return true;
}

static bool read_truth(const control *self, const rw_slot *slot, bool *truth) {
    return rw_read_truth(&slot->array.tensor, truth, self->error);
}

static bool read_single(const control *self, const rw_slot *slot, int64_t *value) {
    return rw_read_single(&slot->array.tensor, value, self->error);
}

static bool run_case(const control *self) {
    const rw_tensor *selector = &input(self, 0)->array.tensor;
    if (selector->rank || selector->dtype != RW_I32)
        return rw_evaluate_operation(self->caller, self->operation, self->error);
    int64_t index = rw_tensor_integer(selector, 0), count = self->operation->body_count;
    return delegate(self, (int)(index >= 0 && index < count ? index : count - 1), 1);
}

// ---- While

static rw_activation *run_on_state(const control *self, int index) {
    rw_activation *body = rw_activate(self->session, self->operation->bodies[index], self->error);
    for (int i = 0; body && i < self->operation->output_count; i++)
        if (body->routine->values[body->routine->parameters[i]].origin->use_count)
            pass(self, parameter(body, i), output(self, i));
    return body && rw_run_routine(body, self->error) ? body : NULL;
}

static bool run_while(const control *self) {
    int count = self->operation->output_count;
    for (int i = 0; i < count; i++)
        carry(self, output(self, i), input(self, i));
    for (;;) {
        bool goes_on = false;
        rw_activation *body = run_on_state(self, 0);
        if (!body || !read_truth(self, result(body, 0), &goes_on))
            return false;
        rw_deactivate(body);
        if (!goes_on)
            return true;
        body = run_on_state(self, 1);
        if (!body)
            return false;
        for (int i = 0; i < count; i++) {
            if (result(body, i)->array.tensor.dtype != output(self, i)->array.tensor.dtype)
                return rw_fail(self->error, RW_INVALID, "its body changes the dtype of value %d",
                               i);
            carry(self, output(self, i), result(body, i));
        }
        rw_deactivate(body);
    }
}

// ---- Loop and Scan

typedef struct loop {
    control self;
    int first_state, state_count; // Among the operands and the parameters.
    int first_result;             // After any condition.
    int64_t turn, expected_turns;
} loop;

static bool append_row(const loop *run, int port, const rw_array *row) {
    const control *self = &run->self;
    const rw_tensor *type = &row->tensor;
    if (type->rank == RW_MAX_RANK)
        return rw_fail(self->error, RW_INVALID, "output %d has too many axes", port);
    if (!rw_dtype_size(type->dtype))
        return rw_fail(self->error, RW_UNSUPPORTED, "it cannot stack rows of %s",
                       rw_dtype_name(type->dtype));
    rw_slot *all = output(self, port);
    rw_tensor grown = {.dtype = type->dtype, .rank = type->rank + 1, .sizes = {run->turn}};
    memcpy(grown.sizes + 1, type->sizes, (size_t)type->rank * sizeof *type->sizes);
    if (run->turn && !rw_tensor_same_type(&all->array.tensor, &grown))
        return rw_fail(self->error, RW_INVALID, "the rows of output %d differ in type", port);
    size_t size = rw_tensor_bytes(type), filled = size * (size_t)run->turn;
    if (!run->turn) {
        rw_slot_allocate(self->session, all, &grown, size * (size_t)run->expected_turns);
    } else if (filled + size > all->array.buffer->size) {
        rw_buffer *larger =
            rw_take_buffer(&self->session->spares, 2 * filled, self->session->arena);
        all->array.tensor.data = memcpy(larger->data, all->array.tensor.data, filled);
        rw_give_buffer(&self->session->spares, all->array.buffer);
        all->array.buffer = larger;
    }
    rw_array_copy_to(row, (char *)all->array.tensor.data + filled);
    all->array.tensor.sizes[0]++;
    return true;
}

static void start_state(const loop *run) {
    for (int i = 0; i < run->state_count; i++)
        carry(&run->self, output(&run->self, i), input(&run->self, run->first_state + i));
}

// The body has its state and its captures, and lacks the rest.
static rw_activation *start_turn(const loop *run) {
    const control *self = &run->self;
    const rw_operation *operation = self->operation;
    rw_activation *body = rw_activate(self->session, operation->bodies[0], self->error);
    for (int i = 0; body && i < run->state_count; i++)
        pass(self, parameter(body, run->first_state + i), output(self, i));
    for (int back = 1; body && back <= operation->node->capture_count; back++)
        pass(self, parameter(body, operation->input_count - back),
             input(self, operation->input_count - back));
    return body;
}

static bool finish_turn(loop *run, rw_activation *body) {
    const control *self = &run->self;
    for (int port = 0; port < self->operation->output_count; port++) {
        const rw_slot *made = result(body, run->first_result + port);
        if (port < run->state_count)
            carry(self, output(self, port), made);
        else if (!append_row(run, port, &made->array))
            return false;
    }
    rw_deactivate(body);
    run->turn++;
    return true;
}

// The body takes the turn's number, the condition and the state.
static bool run_loop(const control *self) {
    const rw_operation *operation = self->operation;
    const rw_graph *graph = operation->bodies[0]->graph;
    loop run = {*self, 2, operation->input_count - operation->node->capture_count - 2,
                .first_result = 1, .expected_turns = 1};
    int64_t limit = INT64_MAX, goes_on = true;
    if ((operation->inputs[0] && !read_single(self, input(self, 0), &limit)) ||
        (operation->inputs[1] && !read_single(self, input(self, 1), &goes_on)))
        return false;
    // With no turn, only inference can tell the shape of a row.
    if (!goes_on || limit <= 0)
        return rw_evaluate_operation(self->caller, operation, self->error);
    static const bool yes = true;
    const rw_tensor counter = {RW_I64, rw_loop_counter_rank(graph, 0), .sizes = {1}};
    rw_tensor condition = {RW_BOOL, rw_loop_counter_rank(graph, 1), {1}, (void *)&yes};
    start_state(&run);
    while (goes_on && run.turn < limit) {
        rw_activation *body = start_turn(&run);
        if (!body)
            return false;
        *(int64_t *)rw_slot_allocate(self->session, parameter(body, 0), &counter, sizeof run.turn) =
            run.turn;
        rw_array truth = rw_array_of(&condition);
        rw_slot_set(self->session, parameter(body, 1), &truth, true);
        if (!rw_run_routine(body, self->error) || !read_single(self, result(body, 0), &goes_on))
            return false;
        const rw_tensor *given = &result(body, 0)->array.tensor;
        condition.rank = given->rank;
        memcpy(condition.sizes, given->sizes, sizeof given->sizes);
        if (!finish_turn(&run, body))
            return false;
    }
    return true;
}

static int64_t listed(const control *self, const char *name, int index) {
    const rw_attr *list = rw_node_list(self->operation->node, name, RW_ATTR_INT);
    return index < list->count ? list->ints[index] : 0;
}

static void move_axis(rw_array *array, int from, int to) {
    for (int step = from < to ? 1 : -1; from != to; from += step) {
        int64_t size = array->tensor.sizes[from], stride = array->strides[from];
        array->tensor.sizes[from] = array->tensor.sizes[from + step];
        array->strides[from] = array->strides[from + step];
        array->tensor.sizes[from + step] = size;
        array->strides[from + step] = stride;
    }
}

static void move_along(rw_array *array, int axis, int64_t distance) {
    if (rw_tensor_count(&array->tensor))
        array->tensor.data =
            (char *)array->tensor.data +
            distance * array->strides[axis] * (int64_t)rw_dtype_size(array->tensor.dtype);
}

static void reverse(rw_array *array, int axis) {
    move_along(array, axis, array->tensor.sizes[axis] - 1);
    array->strides[axis] = -array->strides[axis];
}

// The first slice of each scanned operand, with the step to the next as the stride past its last
// axis. Returns their length, or 0 if they have none or disagree.
static int64_t first_slices(const loop *run, rw_array *slices, int count) {
    const control *self = &run->self;
    int64_t length = 0;
    for (int i = 0; i < count; i++) {
        rw_array *slice = &slices[i];
        *slice = input(self, run->state_count + i)->array;
        int axis = 0, last = slice->tensor.rank - 1;
        if (!rw_wide_dtype(slice->tensor.dtype) ||
            !rw_resolve_axis(listed(self, "scan_input_axes", i), last + 1, &axis, NULL) ||
            (i && slice->tensor.sizes[axis] != length))
            return 0;
        length = slice->tensor.sizes[axis];
        move_axis(slice, axis, last);
        if (listed(self, "scan_input_directions", i))
            reverse(slice, last);
        slice->tensor.rank--;
    }
    return length;
}

static bool arrange_rows(const loop *run, int index) {
    const control *self = &run->self;
    rw_array *rows = &output(self, run->state_count + index)->array;
    int axis = 0;
    if (!rw_resolve_axis(listed(self, "scan_output_axes", index), rows->tensor.rank, &axis,
                         self->error))
        return false;
    if (listed(self, "scan_output_directions", index))
        reverse(rows, 0);
    move_axis(rows, 0, axis);
    return true;
}

static rw_turns remaining_turns(const loop *run, rw_activation *body, const rw_array *slices,
                                int count) {
    const control *self = &run->self;
    rw_arena *scratch = self->session->scratch;
    rw_slot **outputs = RW_NEW(scratch, rw_slot *, (size_t)self->operation->output_count);
    int64_t *steps = RW_NEW(scratch, int64_t, (size_t)count);
    for (int port = 0; port < self->operation->output_count; port++)
        outputs[port] = output(self, port);
    for (int i = 0; i < count; i++)
        steps[i] = slices[i].strides[slices[i].tensor.rank] *
                   (int64_t)rw_dtype_size(slices[i].tensor.dtype);
    return (rw_turns){body,  outputs, run->state_count,
                      count, steps,   run->expected_turns - run->turn};
}

// The first turn may find its state in another layout than the rest do.
static bool take_scan_turns(loop *run, rw_activation *body, const rw_array *slices, int count) {
    if (run->turn == 1) {
        const rw_turns turns = remaining_turns(run, body, slices, count);
        if (rw_turns_are_alike(&turns)) {
            run->turn = run->expected_turns;
            bool done = rw_run_like_turns(&turns, run->self.error);
            rw_deactivate(body);
            return done;
        }
    }
    return rw_run_routine(body, run->self.error) && finish_turn(run, body);
}

static bool scan_slices(loop *run, rw_array *slices, int count) {
    const control *self = &run->self;
    run->expected_turns = first_slices(run, slices, count);
    if (!run->expected_turns)
        return rw_evaluate_operation(self->caller, self->operation, self->error);
    start_state(run);
    while (run->turn < run->expected_turns) {
        rw_activation *body = start_turn(run);
        for (int i = 0; body && i < count; i++) {
            move_along(&slices[i], slices[i].tensor.rank, run->turn > 0);
            rw_slot_set(self->session, parameter(body, run->state_count + i), &slices[i], false);
        }
        if (!body || !take_scan_turns(run, body, slices, count))
            return false;
    }
    for (int i = 0; i < self->operation->output_count - run->state_count; i++)
        if (!arrange_rows(run, i))
            return false;
    return true;
}

// The body takes the state, and a slice of each of the operands after that.
static bool run_scan(const control *self) {
    const rw_node *node = self->operation->node;
    int count = (int)rw_node_int(node, "num_scan_inputs");
    loop run = {*self, .state_count = node->input_count - node->capture_count - count};
    rw_arena *scratch = self->session->scratch;
    rw_arena_mark mark = rw_arena_tell(scratch);
    bool done = scan_slices(&run, RW_NEW(scratch, rw_array, (size_t)count), count);
    rw_arena_rewind(scratch, mark);
    return done;
}

bool rw_run_bodies(rw_activation *activation, const rw_operation *operation, rw_error *error) {
    const control self = {activation->session, activation, operation, error};
    bool truth = false;
    int64_t number = 0;
    switch (operation->method) {
    case RW_BY_IF: return read_truth(&self, input(&self, 0), &truth) && delegate(&self, truth, 1);
    case RW_BY_ONNX_IF:
        return read_single(&self, input(&self, 0), &number) && delegate(&self, number != 0, 1);
    case RW_BY_CASE: return run_case(&self);
    case RW_BY_WHILE: return run_while(&self);
    case RW_BY_LOOP: return run_loop(&self);
    case RW_BY_SCAN: return run_scan(&self);
    default: return delegate(&self, 0, 0);
    }
}
