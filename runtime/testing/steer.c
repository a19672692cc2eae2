// Solving guards. Where a guard compared two things, one of them is usually to be found in the
// specimen, as a size, an element, an attribute or a dtype, and can be given the other's value.
#include "ops/dialects.h"
#include "testing/tester.h"

#include <limits.h>
#include <math.h>
#include <string.h>

enum { WEIGHT_IN_FOCUS = 12, MOST_ELEMENTS_READ = 256, TRIES = 6 };

typedef enum place_kind {
    SIZE,
    RANK,
    COUNT,
    BITS,
    ELEMENT,
    DTYPE,
    SHAPE,
    DATA,
    ATTR,
    OPSET
} place_kind;

typedef struct place {
    place_kind kind;
    rw_part *part;
    int index; // An axis, an element, or an item of the attribute, or else -1.
    const rw_attr *attr;
    const rw_comparand *goal;
} place;

// A random choice among the places that hold either side of a hint.
typedef struct hunt {
    rw_tester *tester;
    rw_specimen *specimen;
    const rw_hint *hint;
    uint64_t focus;
    int side, total;
    place found;
} hunt;

// The left side of a comparison is more often the one that varies.
static void offer(hunt *all, bool holds_side, place candidate) {
    ptrdiff_t index = candidate.part ? candidate.part - all->specimen->parts : 64;
    int weight =
        (index < 64 && (all->focus >> index & 1) ? WEIGHT_IN_FOCUS : 1) * (3 - 2 * all->side);
    if (!holds_side)
        return;
    all->total += weight;
    candidate.goal = &all->hint->sides[!all->side];
    if (rw_random(all->tester, all->total) < weight)
        all->found = candidate;
}

static bool is_list(const rw_comparand *side, const int64_t *items, int count) {
    for (int i = 0; side->number == count && i < count; i++)
        if (items[i] != side->items[i])
            return false;
    return side->number == count;
}

static bool has_data(const rw_tensor *tensor, const rw_comparand *side) {
    int64_t count = rw_dtype_is_integer(tensor->dtype) ? rw_tensor_count(tensor) : -1;
    for (int i = 0; side->number == (double)count && i < count; i++)
        if (rw_tensor_integer(tensor, i) != side->items[i])
            return false;
    return side->number == (double)count;
}

static void search_numbers(hunt *all, rw_part *part, double number) {
    const rw_tensor *tensor = &part->input.tensor;
    int64_t count = rw_tensor_count(tensor);
    for (int axis = 0; axis < tensor->rank; axis++)
        offer(all, (double)tensor->sizes[axis] == number, (place){SIZE, part, .index = axis});
    offer(all, tensor->rank == number, (place){RANK, .part = part});
    offer(all, (double)count == number, (place){COUNT, .part = part});
    offer(all, (double)(8 * rw_dtype_size(tensor->dtype)) == number, (place){BITS, .part = part});
    for (int i = 0, left = 3; part->input.constant && left && i < count && i < MOST_ELEMENTS_READ;
         i++)
        if (fabs(rw_tensor_real(tensor, i)) == fabs(number) ||
            (isnan(number) && isnan(rw_tensor_real(tensor, i)))) {
            offer(all, true, (place){ELEMENT, part, .index = i});
            left--;
        }
}

static void search_input(hunt *all, rw_part *part, const rw_comparand *side) {
    const rw_tensor *tensor = &part->input.tensor;
    if (all->hint->kind == RW_TERM_FLOAT)
        search_numbers(all, part, side->number);
    if (all->hint->kind == RW_TERM_DTYPE)
        offer(all, tensor->dtype == side->number, (place){DTYPE, .part = part});
    if (all->hint->kind == RW_TERM_LIST) {
        offer(all, is_list(side, tensor->sizes, tensor->rank), (place){SHAPE, .part = part});
        offer(all, part->input.constant && has_data(tensor, side), (place){DATA, .part = part});
    }
}

static void search_attr(hunt *all, rw_part *part, const rw_attr *attr, const rw_comparand *side) {
    rw_term_kind kind = all->hint->kind;
    place whole = {ATTR, part, -1, .attr = attr};
    if (attr->is_list && attr->kind == RW_ATTR_INT) {
        offer(all, kind == RW_TERM_LIST && is_list(side, attr->ints, attr->count), whole);
        for (int i = 0; kind == RW_TERM_FLOAT && i < attr->count; i++)
            offer(all, (double)attr->ints[i] == side->number, (place){ATTR, part, i, .attr = attr});
    } else if (attr->is_list) {
        return;
    } else if (attr->kind == RW_ATTR_STRING) {
        offer(all, kind == RW_TERM_STRING && !strcmp(attr->s.data, side->word), whole);
    } else if (attr->kind == RW_ATTR_FLOAT) {
        offer(all, kind == RW_TERM_FLOAT && attr->f == side->number, whole);
    } else if (attr->kind <= RW_ATTR_TYPE) {
        offer(all,
              kind == (attr->kind == RW_ATTR_TYPE ? RW_TERM_DTYPE : RW_TERM_FLOAT) &&
                  (double)attr->i == side->number,
              whole);
    }
}

static void search_side(hunt *all) {
    const rw_comparand *side = &all->hint->sides[all->side];
    RW_EACH_PART (part, all->specimen) {
        if (!part->op && part->input.tensor.dtype && part->input.tensor.dtype <= RW_BOOL)
            search_input(all, part, side);
        for (int i = 0; part->op && i < part->op->declaration->attr_count; i++) {
            const rw_attr_declaration *declared = &part->op->declaration->attrs[i];
            const rw_attr *attr =
                declared->derived ? NULL : rw_part_attr(part, declared->value.name);
            if (attr)
                search_attr(all, part, attr, side);
        }
    }
    offer(all,
          all->hint->kind == RW_TERM_FLOAT && all->specimen->dialect == &rw_onnx &&
              all->specimen->opset == side->number,
          (place){.kind = OPSET});
}

// ---- Writing to a place

static int64_t whole_near(rw_tester *tester, double number) {
    return (int64_t)fmax(INT32_MIN, fmin(rw_number_near(tester, number, true), INT32_MAX));
}

static rw_tensor list_of(rw_tester *tester, const rw_comparand *side) {
    rw_tensor *list = rw_tensor_new(tester->arena, RW_I64, 1, (int64_t[]){(int64_t)side->number});
    for (int i = 0; i < side->number; i++)
        rw_tensor_set_integer(list, i, side->items[i]);
    return *list;
}

static void set_attr(rw_tester *tester, place at) {
    rw_attr attr = *at.attr;
    attr.origin = NULL;
    if (at.index >= 0) {
        int64_t *items = rw_duplicate(tester->arena, attr.ints, attr.count, sizeof *items);
        items[at.index] = whole_near(tester, at.goal->number);
        attr.ints = items;
    } else if (attr.is_list) {
        attr = rw_ints_attr(attr.name, list_of(tester, at.goal).data, (int)at.goal->number);
    } else if (attr.kind == RW_ATTR_STRING) {
        attr = rw_string_attr(attr.name, rw_format(tester->arena, "%s", at.goal->word));
    } else if (attr.kind == RW_ATTR_FLOAT) {
        attr.f = (float)rw_number_near(tester, at.goal->number, false);
    } else if (attr.kind == RW_ATTR_TYPE) {
        attr.i = at.goal->number <= RW_BOOL ? (int64_t)at.goal->number : attr.i;
    } else if (attr.kind == RW_ATTR_BOOL ||
               rw_is_flag(at.part->op, rw_op_attr(at.part->op, attr.name))) {
        attr.i = !attr.i;
    } else {
        attr.i = whole_near(tester, at.goal->number);
    }
    rw_part_set_attr(tester, at.part, attr);
}

// The element, all that equal it, or all.
static void set_elements(rw_tester *tester, rw_input *input, int index, double goal) {
    const rw_tensor old = input->tensor;
    double number = rw_number_near(tester, goal, !rw_dtype_is_float(old.dtype));
    int reach = rw_random(tester, 3);
    rw_set_element(tester, input, reach == 2 ? -1 : index, number);
    for (int64_t i = 0; reach == 1 && i < rw_tensor_count(&old); i++)
        if (rw_tensor_real(&old, i) == rw_tensor_real(&old, index))
            rw_tensor_set_real(&input->tensor, i, number);
}

static void set_rank(rw_tester *tester, rw_specimen *specimen, rw_input *input, int64_t rank) {
    bool alone = rw_chance(tester, 30);
    for (int left = RW_MAX_TESTED_RANK; left > 0 && rank >= 0 && input->tensor.rank != rank;
         left--) {
        bool grows = rank > input->tensor.rank;
        if (alone)
            rw_retype(tester, input,
                      grows ? rw_with_axis(input->tensor, 0, 1)
                            : rw_without_first_axis(input->tensor),
                      0, 0);
        else
            rw_change_rank(tester, specimen, input->tensor.rank, grows);
    }
}

static void set_count(rw_tester *tester, rw_specimen *specimen, rw_input *input, int64_t count) {
    rw_tensor type = input->tensor;
    int axis = rw_random(tester, type.rank);
    int64_t others = type.rank && type.sizes[axis] ? rw_tensor_count(&type) / type.sizes[axis] : 0;
    if (count > 1 && others) {
        int64_t size = (count + rw_random(tester, 2) * (others - 1)) / others;
        bool everywhere = rw_chance(tester, 50);
        rw_tensor kept = type;
        kept.sizes[axis] = size;
        if (everywhere)
            rw_stretch_axis(tester, specimen, input, axis, size, true);
        rw_retype(tester, input, kept, 0, RW_LARGE_TENSOR);
        return;
    }
    type = rw_tensor_header(type.dtype, count != 1 || rw_chance(tester, 30), &count);
    rw_retype(tester, input, type, 0, RW_LARGE_TENSOR);
}

static void set_dtype(rw_tester *tester, rw_specimen *specimen, rw_input *input, rw_dtype dtype) {
    if (dtype > RW_BOOL)
        return;
    if (rw_chance(tester, 75))
        rw_replace_dtype(tester, specimen, input, dtype);
    else
        rw_retype(tester, input, rw_tensor_header(dtype, input->tensor.rank, input->tensor.sizes),
                  0, 0);
}

static void set_input(rw_tester *tester, rw_specimen *specimen, place at) {
    rw_input *input = &at.part->input;
    double goal = at.goal->number;
    rw_dtype dtype = input->tensor.dtype;
    if (at.kind == SHAPE || at.kind == DATA) {
        rw_tensor list = list_of(tester, at.goal);
        if (at.kind == SHAPE) {
            rw_retype(tester, input, rw_tensor_header(dtype, (int)goal, list.data), 0,
                      RW_LARGE_TENSOR);
            return;
        }
        if (rw_tensor_count(&input->tensor) != list.sizes[0])
            input->tensor = rw_tensor_header(dtype, 1, list.sizes);
        rw_tensor flat = rw_tensor_header(dtype, 1, list.sizes);
        rw_refit_data(tester, &flat, &list, 0);
        input->tensor.data = flat.data;
        input->pinned = true;
        input->fill = NULL;
    } else if (at.kind == SIZE) {
        int64_t size = whole_near(tester, goal);
        rw_stretch_axis(tester, specimen, input, at.index, size, rw_chance(tester, 60));
    } else if (at.kind == RANK) {
        set_rank(tester, specimen, input, whole_near(tester, goal));
    } else if (at.kind == COUNT) {
        set_count(tester, specimen, input, whole_near(tester, goal));
    } else if (at.kind == ELEMENT) {
        set_elements(tester, input, at.index, goal);
    } else {
        set_dtype(tester, specimen, input,
                  at.kind == DTYPE ? (rw_dtype)goal : rw_random_dtype(tester));
    }
}

static bool follow(rw_tester *tester, rw_specimen *specimen, const rw_hint *hint, uint64_t focus) {
    hunt all = {tester, specimen, hint, .focus = focus};
    for (all.side = 0; all.side < 2; all.side++)
        search_side(&all);
    if (!all.total)
        return false;
    if (all.found.kind == ATTR) {
        set_attr(tester, all.found);
    } else if (all.found.kind != OPSET) {
        set_input(tester, specimen, all.found);
    } else {
        int64_t opset = whole_near(tester, all.found.goal->number);
        if (opset >= RW_FIRST_TESTED_OPSET && opset <= RW_LAST_ONNX_OPSET)
            rw_set_opset(tester, specimen, (int)opset);
    }
    return true;
}

void rw_approach_bound(rw_tester *tester, rw_specimen *specimen) {
    for (int tries = 0; specimen->hint_count && tries < TRIES; tries++)
        if (follow(tester, specimen, &specimen->hints[rw_random(tester, specimen->hint_count)], 0))
            return;
    rw_vary(tester, specimen);
}

// ---- Guards that compare nothing

static rw_input *input_in_focus(rw_tester *tester, rw_specimen *specimen, uint64_t focus) {
    int picked = rw_pick_part(tester, specimen, false), count = 0;
    for (int i = 0; i < specimen->part_count && i < 64; i++)
        if ((focus >> i & 1) && !specimen->parts[i].op && rw_random(tester, ++count) == 0)
            picked = i;
    return specimen->parts[picked].op ? NULL : &specimen->parts[picked].input;
}

// Toward what is_const, is_static, is_float, all_finite, uniform and their like ask.
static void nudge(rw_tester *tester, rw_specimen *specimen, rw_input *input) {
    if (!input->constant && rw_chance(tester, input->hides_rank || input->hidden_sizes ? 20 : 50)) {
        input->constant = true;
    } else if (!input->constant && (input->hides_rank || input->hidden_sizes)) {
        input->hides_rank = false;
        input->hidden_sizes = 0;
    } else if (rw_chance(tester, 30) || rw_is_structure(input)) {
        input->constant &= rw_chance(tester, 50);
    } else if (rw_chance(tester, 40) || !input->constant) {
        rw_replace_dtype(tester, specimen, input, rw_random_dtype(tester));
    } else if (rw_chance(tester, 50)) {
        rw_draw_data(tester, &input->tensor, RW_POSITIVE);
    } else {
        rw_set_element(tester, input, -1, rw_number_near(tester, rw_rules_number(tester), false));
    }
}

void rw_steer(rw_tester *tester, rw_specimen *specimen, const rw_attempt *attempt) {
    if (tester->reads_names && rw_chance(tester, 50)) {
        rw_rename_part(tester, specimen, attempt->focus);
        return;
    }
    bool is_followed = false;
    for (int i = rw_chance(tester, 70) ? 0 : RW_LAST_HINTS; i < attempt->last_count; i++)
        if ((!is_followed || rw_chance(tester, 15)) && rw_chance(tester, 60))
            is_followed |= follow(tester, specimen, &attempt->last[i], attempt->focus);
    if (is_followed)
        return;
    rw_input *input = input_in_focus(tester, specimen, attempt->focus);
    if (input && input->tensor.dtype && rw_chance(tester, attempt->focus ? 70 : 20))
        nudge(tester, specimen, input);
    else if (attempt->progress == INT_MAX && rw_chance(tester, 40))
        rw_simplify(tester, specimen);
    else
        rw_vary(tester, specimen);
}
