// The operators and built-in functions in one case. A real one is called only on what is the same
// in every graph of the case. A comparison of a constant's elements becomes a fact.
#include "proving/cases.h"

#include <math.h>
#include <string.h>

const rw_guess rw_unknown = {.kind = RW_UNKNOWN};

rw_guess rw_known(rw_term term) {
    return (rw_guess){RW_KNOWN, .term = term};
}

static bool is_plain_term(rw_term of) {
    bool is_plain = of.kind <= RW_TERM_DTYPE || of.kind == RW_TERM_LIST;
    for (int i = 0; is_plain && of.kind == RW_TERM_LIST && i < of.count; i++)
        is_plain = is_plain_term(of.items[i]);
    return is_plain;
}

// It holds no value and no op, of which a case knows only a part.
static bool is_plain(rw_guess of) {
    return of.kind == RW_KNOWN && is_plain_term(of.term);
}

static bool has_kind(rw_guess of, rw_term_kind kind) {
    return of.kind == RW_KNOWN && of.term.kind == kind;
}

static const rw_leaf *leaf_of(rw_case *current, rw_guess value) {
    return has_kind(value, RW_TERM_VALUE) ? rw_map_get(&current->leaves, value.term.value) : NULL;
}

const rw_node *rw_matched_node(rw_case *current, rw_guess value) {
    if (!has_kind(value, RW_TERM_VALUE) || !rw_map_get(&current->subjects, value.term.value->node))
        return NULL;
    rw_widen_cases(current, &current->list->has_twins);
    return value.term.value->node;
}

rw_guess rw_guess_attribute(rw_case *current, rw_guess value, const char *name) {
    if (has_kind(value, RW_TERM_NONE))
        return value;
    if (!has_kind(value, RW_TERM_VALUE) || !rw_map_get(&current->subjects, value.term.value->node))
        return rw_unknown;
    const rw_node *node = value.term.value->node;
    const rw_loose_attr *loose = rw_find_loose_attr(current, node, name);
    if (loose)
        return loose->leaf ? (rw_guess){RW_ELEMENT, .leaf = loose->leaf} : rw_unknown;
    // A node may bear any hint.
    return name[0] == '_' ? rw_unknown : rw_known(rw_attribute(&current->scope, value.term, name));
}

rw_guess rw_guess_conversion(rw_case *current, rw_guess from, const char *type, int list_depth) {
    static const char *const names[] = {
        [RW_TERM_NONE] = "any",   [RW_TERM_UNDECIDED] = "",  [RW_TERM_BOOL] = "bool",
        [RW_TERM_INT] = "int",    [RW_TERM_FLOAT] = "float", [RW_TERM_STRING] = "string",
        [RW_TERM_DTYPE] = "type", [RW_TERM_VALUE] = "value", [RW_TERM_OP] = "op"};
    for (rw_term_kind kind = RW_TERM_NONE; kind <= RW_TERM_OP; kind++) {
        if (strcmp(names[kind], type) != 0)
            continue;
        if (is_plain(from))
            return rw_known(rw_term_as(&current->scope, from.term, kind, list_depth));
        bool is_number = from.kind >= RW_ELEMENT && from.kind <= RW_GREATEST;
        if (!list_depth &&
            (kind == RW_TERM_NONE || has_kind(from, kind) ||
             (is_number && kind == RW_TERM_FLOAT && rw_dtype_is_float(from.leaf->dtype))))
            return from;
    }
    return rw_unknown;
}

// ---- Facts

enum { HOLDS, FAILS, IS_UNDECIDED };

static rw_guess outcome_of(int choice) {
    return rw_known(choice == IS_UNDECIDED ? rw_undecided(NULL) : rw_bool_term(choice == HOLDS));
}

// Sets the fact's number to what the rule language compares an element with. False if it would
// compare in some other way.
static bool take_number(rw_case *current, rw_leaf_fact *fact, rw_guess element, rw_term number) {
    rw_dtype dtype = fact->leaf->dtype;
    bool is_float = number.kind == RW_TERM_FLOAT;
    if (number.kind < RW_TERM_BOOL || number.kind > RW_TERM_FLOAT || (is_float && number.count))
        return false;
    double real = is_float ? number.real : (double)number.integer;
    real = element.is_negated ? -real : real;
    fact->number = *rw_tensor_new(current->arena, dtype, 0, NULL);
    if (!rw_dtype_is_float(dtype) && (real != trunc(real) || fabs(real) >= 0x1p53))
        return false;
    if (rw_dtype_is_float(dtype))
        rw_tensor_set_real(&fact->number, 0, real);
    else
        rw_tensor_set_integer(&fact->number, 0, (int64_t)real);
    double stored = rw_tensor_real(&fact->number, 0);
    return stored == real || (rw_dtype_is_float(dtype) && !element.is_computed && isfinite(stored));
}

const rw_leaf_fact *rw_fixing_fact(const rw_case *current, const rw_leaf *leaf) {
    for (size_t i = 0; i < current->facts.count; i++) {
        const rw_leaf_fact *fact = &current->facts.items[i];
        if (fact->leaf == leaf && fact->relation == RW_EQUALS && fact->holds)
            return fact;
    }
    return NULL;
}

static bool cannot_be_element(const rw_leaf *leaf, rw_term number) {
    if (rw_dtype_is_float(leaf->dtype) || number.count)
        return false;
    if (number.kind == RW_TERM_FLOAT)
        return number.real != trunc(number.real);
    return number.kind == RW_TERM_INT && number.integer < 0 && rw_dtype_is_unsigned(leaf->dtype);
}

static rw_guess compare_elements(rw_case *current, rw_guess element, rw_term number,
                                 rw_leaf_fact fact, bool must_hold) {
    bool is_whole = element.kind == RW_KNOWN;
    fact.leaf = is_whole ? leaf_of(current, element) : element.leaf;
    if (must_hold && fact.relation == RW_EQUALS && cannot_be_element(fact.leaf, number))
        return outcome_of(FAILS);
    fact.is_reversed ^= element.is_negated;
    bool bounds_all =
        element.kind == RW_ELEMENT || (is_whole && fact.relation == RW_EQUALS) ||
        (!is_whole && fact.relation != RW_EQUALS && fact.is_reversed == (element.kind == RW_LEAST));
    if (!bounds_all || !take_number(current, &fact, element, number))
        return rw_unknown;
    const rw_leaf_fact *fixed = rw_fixing_fact(current, fact.leaf);
    if (fixed && fact.relation == RW_EQUALS)
        return outcome_of(
            rw_tensor_real(&fixed->number, 0) == rw_tensor_real(&fact.number, 0) ? HOLDS : FAILS);
    int choice = must_hold ? HOLDS : rw_decide(current, element.kind == RW_ELEMENT ? 2 : 3);
    fact.holds = choice == HOLDS;
    if (fact.holds || element.kind == RW_ELEMENT)
        RW_PUSH(current->arena, current->facts, fact);
    return outcome_of(choice);
}

static rw_guess compare(rw_case *current, rw_relation relation, rw_guess a, rw_guess b,
                        bool must_hold) {
    for (int side = 0; side < 2; side++) {
        rw_guess own = side ? b : a, other = side ? a : b;
        bool is_number = own.kind >= RW_ELEMENT && own.kind <= RW_GREATEST;
        if (relation == RW_EQUALS && has_kind(other, RW_TERM_NONE) &&
            (own.kind == RW_ELEMENT || has_kind(own, RW_TERM_VALUE)))
            return outcome_of(FAILS);
        if (is_plain(other) && (is_number || leaf_of(current, own)))
            return compare_elements(current, own, other.term,
                                    (rw_leaf_fact){.relation = relation, .is_reversed = side},
                                    must_hold);
    }
    return rw_unknown;
}

static rw_guess find_in(rw_case *current, rw_guess item, rw_guess list) {
    if (item.kind != RW_ELEMENT || !is_plain(list) || list.term.kind != RW_TERM_LIST)
        return rw_unknown;
    for (int i = 0; i < list.term.count; i++)
        if (!take_number(current, &(rw_leaf_fact){.leaf = item.leaf}, item, list.term.items[i]))
            return rw_unknown;
    int place = rw_decide(current, list.term.count + 1);
    return place == list.term.count
               ? outcome_of(FAILS)
               : compare(current, RW_EQUALS, item, rw_known(list.term.items[place]), true);
}

// ---- Operators

static const struct {
    const char *name;
    rw_term (*apply)(rw_scope *scope, rw_term a, rw_term b);
} operators[] = {
#define OPERATOR(name)                                                                             \
    { "rw_term_" #name, rw_term_##name }
    [RW_EQUALS] = OPERATOR(equal),
    [RW_IS_BELOW] = OPERATOR(less),
    [RW_IS_AT_MOST] = OPERATOR(less_equal),
    OPERATOR(and),
    OPERATOR(or),
    OPERATOR(in),
    OPERATOR(add),
    OPERATOR(subtract),
    OPERATOR(multiply),
    OPERATOR(divide),
    OPERATOR(floor_divide),
    OPERATOR(modulo),
    OPERATOR(index),
};

static rw_guess negate(rw_case *current, rw_guess of) {
    if (is_plain(of))
        return rw_known(rw_term_negate(&current->scope, of.term));
    if (of.kind != RW_ELEMENT || !rw_dtype_is_float(of.leaf->dtype))
        return rw_unknown;
    of.is_negated = !of.is_negated;
    of.is_computed = true;
    return of;
}

rw_guess rw_guess_operator(rw_case *current, const char *name, const rw_guess *operands,
                           bool must_hold) {
    rw_guess a = operands[0], b = operands[1];
    if (!strcmp(name, "rw_term_not"))
        return is_plain(a) ? rw_known(rw_term_not(&current->scope, a.term)) : rw_unknown;
    if (!strcmp(name, "rw_term_negate"))
        return negate(current, a);
    for (size_t i = 0; i < RW_COUNT(operators); i++) {
        if (strcmp(operators[i].name, name) != 0)
            continue;
        if (is_plain(a) && is_plain(b))
            return rw_known(operators[i].apply(&current->scope, a.term, b.term));
        if (i <= RW_IS_AT_MOST)
            return compare(current, (rw_relation)i, a, b, must_hold);
        return operators[i].apply == rw_term_in ? find_in(current, a, b) : rw_unknown;
    }
    return rw_unknown;
}

// ---- Built-in functions

#define OF_DTYPES(X)                                                                               \
    X(dtype) X(is_float) X(is_integer) X(is_signed) X(is_complex) X(bits) X(largest) X(epsilon)
#define OF_ONE(X) X(sqrt, FLOAT) X(exp, FLOAT) X(log, FLOAT) X(floor, FLOAT) X(int, NONE)
#define OF_TWO(X) X(pow, FLOAT) X(range, INT) X(min, NONE) X(max, NONE)

#define DECLARE_OF_DTYPE(name) RW_FUNCTION(name, rw_term a);
#define DECLARE_OF_ONE(name, kind) RW_FUNCTION(name, rw_term a);
#define DECLARE_OF_TWO(name, kind) RW_FUNCTION(name, rw_term a, rw_term b);
OF_DTYPES(DECLARE_OF_DTYPE)
OF_ONE(DECLARE_OF_ONE)
OF_TWO(DECLARE_OF_TWO)

#define LIST_OF_DTYPE(name) {#name, RW_TERM_DTYPE, rw_fn_##name, NULL},
#define LIST_OF_ONE(name, kind) {#name, RW_TERM_##kind, rw_fn_##name, NULL},
#define LIST_OF_TWO(name, kind) {#name, RW_TERM_##kind, NULL, rw_fn_##name},
static const struct builtin {
    const char *name;
    rw_term_kind takes;
    rw_term (*of_one)(rw_scope *scope, rw_term a);
    rw_term (*of_two)(rw_scope *scope, rw_term a, rw_term b);
} builtins[] = {OF_DTYPES(LIST_OF_DTYPE) OF_ONE(LIST_OF_ONE) OF_TWO(LIST_OF_TWO)};

static rw_guess call_builtin(rw_case *current, const struct builtin *function,
                             const rw_guess *arguments, int count) {
    rw_scope *scope = &current->scope;
    if (function->takes == RW_TERM_DTYPE)
        return has_kind(*arguments, RW_TERM_VALUE) || has_kind(*arguments, RW_TERM_DTYPE)
                   ? rw_known(function->of_one(scope, arguments->term))
                   : rw_unknown;
    rw_term terms[2] = {0};
    for (int i = 0; i < count; i++) {
        if (!is_plain(arguments[i]))
            return rw_unknown;
        terms[i] = rw_term_needed_as(scope, arguments[i].term, function->takes, 0);
        if (rw_is_undecided(terms[i]))
            return rw_known(terms[i]);
    }
    return rw_known(function->of_one ? function->of_one(scope, terms[0])
                                     : function->of_two(scope, terms[0], terms[1]));
}

static rw_guess read_elements(rw_case *current, const char *name, const rw_leaf *leaf,
                              bool must_hold) {
    if (!strcmp(name, "is_const") && leaf->is_constant)
        return outcome_of(HOLDS);
    if (!strcmp(name, "min_element") || !strcmp(name, "max_element"))
        return (rw_guess){!strcmp(name, "min_element") ? RW_LEAST : RW_GREATEST, .leaf = leaf};
    if (!strcmp(name, "uniform"))
        return rw_decide(current, 2) ? outcome_of(IS_UNDECIDED)
                                     : (rw_guess){RW_ELEMENT, .leaf = leaf};
    if (strcmp(name, "all_finite") != 0 || !rw_dtype_is_float(leaf->dtype))
        return rw_unknown;
    int choice = must_hold ? HOLDS : rw_decide(current, 3);
    if (choice == HOLDS)
        RW_PUSH(current->arena, current->facts, (rw_leaf_fact){leaf, RW_IS_FINITE, .holds = true});
    return outcome_of(choice);
}

// `abs` is the greater of a number and its negation.
static rw_guess greater_of(rw_case *current, rw_guess a, rw_guess b) {
    if (a.kind != RW_ELEMENT || b.kind != RW_ELEMENT || a.leaf != b.leaf ||
        a.is_negated == b.is_negated)
        return rw_unknown;
    rw_guess is_negative = compare(current, RW_IS_BELOW, a, rw_known(rw_int_term(0)), false);
    rw_guess greater = rw_is_true(is_negative.term) ? b : a;
    greater.is_computed = true;
    return greater;
}

rw_guess rw_guess_builtin(rw_case *current, const char *name, const rw_guess *arguments, int count,
                          bool must_hold) {
    if (!strcmp(name, "max") && arguments->kind == RW_ELEMENT)
        return greater_of(current, arguments[0], arguments[1]);
    for (size_t i = 0; i < RW_COUNT(builtins); i++)
        if (!strcmp(builtins[i].name, name))
            return call_builtin(current, &builtins[i], arguments, count);
    if (!strcmp(name, "constant") && is_plain(arguments[0]) &&
        has_kind(arguments[1], RW_TERM_DTYPE))
        return rw_known(rw_fn_constant(&current->scope, arguments[0].term, arguments[1].term));
    if (!strcmp(name, "attr") && has_kind(arguments[1], RW_TERM_STRING))
        return has_kind(arguments[0], RW_TERM_VALUE)
                   ? rw_guess_attribute(current, arguments[0], arguments[1].term.text)
                   : rw_unknown;
    if (!strcmp(name, "name")) {
        const rw_node *node = rw_matched_node(current, *arguments);
        return node ? rw_known(rw_string_term(node->op->name)) : rw_unknown;
    }
    const rw_leaf *leaf = count == 1 ? leaf_of(current, *arguments) : NULL;
    return leaf ? read_elements(current, name, leaf, must_hold) : rw_unknown;
}
