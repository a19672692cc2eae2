// The changes to a specimen that variation, steering and shrinking share.
#include "testing/tester.h"

#include <fnmatch.h>
#include <math.h>
#include <string.h>

int rw_pick_part(rw_tester *tester, const rw_specimen *specimen, bool wants_node) {
    int picked = 0, count = 0;
    for (int i = 0; i < specimen->part_count; i++)
        if (!specimen->parts[i].op != wants_node && rw_random(tester, ++count) == 0)
            picked = i;
    return picked;
}

void rw_retype(rw_tester *tester, rw_input *input, rw_tensor type, int shift, int64_t limit) {
    int64_t count = rw_count_sizes(type.rank, type.sizes);
    if (!input->tensor.dtype || count < 0 || rw_tensor_same_type(&type, &input->tensor) ||
        (count > limit && count > rw_tensor_count(&input->tensor)))
        return;
    rw_refit_data(tester, &type, &input->tensor, shift);
    input->tensor = type;
    tester->work += count;
}

rw_tensor rw_with_axis(rw_tensor type, int axis, int64_t size) {
    if (type.rank >= RW_MAX_TESTED_RANK)
        return type;
    memmove(type.sizes + axis + 1, type.sizes + axis, (type.rank++ - axis) * sizeof *type.sizes);
    type.sizes[axis] = size;
    return type;
}

rw_tensor rw_without_first_axis(rw_tensor type) {
    return type.rank ? rw_tensor_header(type.dtype, type.rank - 1, type.sizes + 1) : type;
}

static void replace_size(rw_tester *tester, rw_specimen *specimen, int64_t old, int64_t size,
                         int64_t limit) {
    bool in_data = rw_chance(tester, 50);
    int shift = rw_random(tester, (int)(rw_chance(tester, 50) ? old : old - size + 1));
    RW_EACH_INPUT (input, specimen) {
        rw_tensor type = input->tensor;
        for (int axis = 0; !rw_is_structure(input) && axis < type.rank; axis++)
            type.sizes[axis] = type.sizes[axis] == old ? size : type.sizes[axis];
        rw_retype(tester, input, type, shift, limit);
        for (int64_t i = 0; in_data && rw_is_structure(input) && i < rw_tensor_count(&type); i++)
            if (rw_tensor_integer(&input->tensor, i) == old)
                rw_set_element(tester, input, i, (double)size);
    }
}

void rw_replace_size(rw_tester *tester, rw_specimen *specimen, int64_t old, int64_t size) {
    replace_size(tester, specimen, old, size, RW_SMALL_TENSOR);
}

// Sizes that are long already were asked for too.
void rw_stretch_axis(rw_tester *tester, rw_specimen *specimen, rw_input *input, int axis,
                     int64_t size, bool everywhere) {
    enum { SHORT = 6 };
    if (size < 0 || size > RW_LARGE_TENSOR)
        return;
    int64_t old = input->tensor.sizes[axis];
    bool crowds = size > SHORT && size * rw_tensor_count(&input->tensor) > RW_SMALL_TENSOR * old;
    int repeats = 0;
    for (int other = 0; other < input->tensor.rank; other++) {
        int64_t own = input->tensor.sizes[other];
        repeats += own == old;
        if (crowds && own != old && own > 1 && own <= SHORT && rw_chance(tester, 70))
            rw_replace_size(tester, specimen, own, 1);
    }
    if (everywhere && (repeats == 1 || size <= SHORT)) {
        replace_size(tester, specimen, old, size, RW_LARGE_TENSOR);
        return;
    }
    // The same axis, counted from the last, of the inputs that broadcast with this one.
    int from_end = input->tensor.rank - axis;
    RW_EACH_INPUT (each, specimen) {
        rw_tensor type = each->tensor;
        if (each != input && (!everywhere || rw_is_structure(each) || type.rank < from_end ||
                              type.sizes[type.rank - from_end] != old))
            continue;
        type.sizes[type.rank - from_end] = size;
        rw_retype(tester, each, type, 0, RW_LARGE_TENSOR);
    }
}

void rw_change_rank(rw_tester *tester, rw_specimen *specimen, int rank, bool grows) {
    int size = rw_random_between(tester, 1, 3);
    RW_EACH_INPUT (input, specimen)
        if (input->tensor.rank == rank && !rw_is_structure(input))
            rw_retype(tester, input,
                      grows ? rw_with_axis(input->tensor, 0, size)
                            : rw_without_first_axis(input->tensor),
                      size, RW_SMALL_TENSOR);
}

void rw_replace_dtype(rw_tester *tester, rw_specimen *specimen, const rw_input *input,
                      rw_dtype dtype) {
    const rw_input picked = *input;
    if (rw_is_structure(&picked))
        dtype = picked.tensor.dtype == RW_I32 ? RW_I64 : RW_I32;
    else
        specimen->theme.dtype = dtype;
    bool spares_structure = !rw_is_structure(&picked) && rw_chance(tester, 80);
    RW_EACH_INPUT (each, specimen)
        if (each->tensor.dtype == picked.tensor.dtype &&
            !(spares_structure && rw_is_structure(each)))
            rw_retype(tester, each, rw_tensor_header(dtype, each->tensor.rank, each->tensor.sizes),
                      0, 0);
}

void rw_set_element(rw_tester *tester, rw_input *input, int64_t index, double number) {
    rw_tensor *tensor = &input->tensor;
    if (!tensor->dtype || tensor->dtype > RW_BOOL || !rw_tensor_count(tensor))
        return;
    rw_copy_data(tester, tensor);
    input->pinned = true;
    input->fill = NULL;
    for (int64_t i = index < 0 ? 0 : index; i < (index < 0 ? rw_tensor_count(tensor) : index + 1);
         i++)
        rw_tensor_set_real(tensor, i, number);
}

void rw_set_opset(rw_tester *tester, rw_specimen *specimen, int opset) {
    RW_EACH_PART (part, specimen)
        if (part->op && !rw_op_in_opset(tester, part->op, opset))
            return;
    specimen->opset = opset;
    RW_EACH_PART (part, specimen)
        if (part->op && !rw_op_is_base(part->op))
            rw_part_set_op(tester, part, rw_op_in_opset(tester, part->op, opset), opset);
}

// A set in brackets is taken to end at the first `]`.
static char member_of_set(rw_tester *tester, const char *set, size_t length) {
    const char *wildcard = rw_copy_text(tester->arena, set, length);
    char text[] = "0";
    while (*text < '~' && fnmatch(wildcard, text, 0))
        ++*text;
    return *text;
}

static const char *text_that_fits(rw_tester *tester, const char *wildcards) {
    char *text = RW_NEW(tester->arena, char, strlen(wildcards) + 1), *end = text;
    for (const char *at = wildcards; *at; at++) {
        const char *close = *at == '[' ? strchr(at, ']') : NULL;
        if (close)
            *end++ = member_of_set(tester, at, (size_t)(close + 1 - at));
        else if (*at == '*' || *at == '?')
            *end++ = 'a';
        else
            *end++ = *(at += *at == '\\' && at[1]);
        at = close ? close : at;
    }
    return text;
}

void rw_rename_part(rw_tester *tester, rw_specimen *specimen, uint64_t focus) {
    int picked = rw_random(tester, specimen->part_count), count = 0;
    for (int i = 0; i < specimen->part_count && i < 64; i++)
        if ((focus >> i & 1) && rw_random(tester, ++count) == 0)
            picked = i;
    int word = rw_random(tester, (int)tester->words.count + 1);
    const char *name = word ? tester->words.items[word - 1] : "";
    // One word may be wildcards, or may be what a name is compared with.
    specimen->parts[picked].name = !*name                  ? NULL
                                   : rw_chance(tester, 80) ? text_that_fits(tester, name)
                                                           : name;
}
