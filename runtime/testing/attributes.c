// Guessing values of attributes.
#include "testing/tester.h"

#include <string.h>

// No declaration lists the strings that an attribute takes, so these are the common ones.
static const char *const words[][4] = {
    {"padding", "SAME", "VALID", "VALID"},    {"data_format", "NHWC", "NCHW", "NCDHW"},
    {"mode", "REFLECT", "SYMMETRIC", "edge"}, {"auto_pad", "VALID", "SAME_UPPER", "SAME_LOWER"},
    {"approximate", "none", "tanh", "tanh"},
};

static const char *choose_word(rw_tester *tester, const char *name) {
    for (size_t i = 0; i < RW_COUNT(words); i++)
        if (!strcmp(words[i][0], name))
            return words[i][rw_random_between(tester, 1, 3)];
    return NULL;
}

// Changes an item of the list that it has, or else makes one for each axis.
static rw_attr choose_integers(rw_tester *tester, const char *name, const rw_attr *old, int rank) {
    int count = old && old->count ? old->count : rank;
    int64_t *items = RW_NEW(tester->arena, int64_t, count + 1);
    for (int i = 0; i < count; i++)
        items[i] = old && old->count ? old->ints[i] : 1;
    int changed = rw_random(tester, count), other = rw_random(tester, count);
    if (rw_chance(tester, 30)) {
        items[count] = items[changed];
        items[changed] = items[other];
        items[other] = items[count];
    } else if (old || rw_chance(tester, 30)) {
        items[changed] = rw_random_between(tester, old ? 0 : 1, 3);
    }
    return rw_ints_attr(name, items, count);
}

void rw_choose_attr(rw_tester *tester, rw_part *node, const rw_attr_declaration *declared,
                    int rank) {
    static const float reals[] = {0, 1, -1, 0.5F, 2, 0.001F, 0.25F, -0.5F};
    const char *name = declared->value.name, *word;
    const rw_attr *old = rw_find_attr(node->attrs, node->attr_count, name);
    old = old || !declared->has_default ? old : &declared->value;
    rw_attr attr = {0};
    if (declared->value.is_list) {
        if (declared->value.kind == RW_ATTR_INT)
            attr = choose_integers(tester, name, old, rank);
    } else if (declared->value.kind == RW_ATTR_BOOL) {
        attr = rw_bool_attr(name, old ? !old->i : rw_chance(tester, 50));
    } else if (declared->value.kind == RW_ATTR_INT) {
        attr = rw_int_attr(name, rw_random_between(tester, old ? -2 : 1, 3));
    } else if (declared->value.kind == RW_ATTR_FLOAT) {
        attr = rw_float_attr(name, RW_PICK(tester, reals));
    } else if (declared->value.kind == RW_ATTR_TYPE) {
        attr = rw_type_attr(name, rw_random_dtype(tester));
    } else if (declared->value.kind == RW_ATTR_STRING && (word = choose_word(tester, name))) {
        attr = rw_string_attr(name, word);
    }
    if (attr.name)
        rw_part_set_attr(tester, node, attr);
}
