// From the constraint form to sketches.
#include "compiler/analysis/sketch.h"

enum { MAX_VARIANTS = 16, MAX_CHOICES = 32 };

// The choices count like the digits of a number, from one variant to the next.
typedef struct sketcher {
    program *whole;
    sketch **places; // By slot; NULL for a variable that is not a plain value.
    guint taken[MAX_CHOICES], offered[MAX_CHOICES], choice_count;
    bool is_exact;
} sketcher;

static sketch *new_sketch(sketcher *maker, sketch_kind kind) {
    return NEW(maker->whole->memory, sketch, .kind = kind);
}

static bool is_blank(const sketch *at) {
    return at->kind == SKETCH_ANY && !at->same;
}

static bool describe(sketcher *maker, const constraint *of, sketch *at);

static void add(sketcher *maker, const constraint *of, sketch *at) {
    bool is_exact = describe(maker, of, at);
    maker->is_exact &= is_exact;
}

static bool describe_node(sketcher *maker, const constraint *of, sketch *at) {
    EACH (const constraint, part, &of->parts)
        if (part->is_spread)
            return false;
    if (!is_blank(at) || of->any_port)
        return false;
    at->kind = SKETCH_NODE;
    at->ops = of->ops;
    EACH (const constraint, part, &of->parts) {
        sketch *operand = new_sketch(maker, SKETCH_ANY);
        vector_push(maker->whole->memory, &at->operands, operand);
        add(maker, part, operand);
    }
    return true;
}

static bool describe_equal(sketcher *maker, const expr *value, sketch *at) {
    const variable *read = expr_variable(value);
    if (read && is_blank(at) && maker->places[read->slot] != at) {
        sketch *earlier = maker->places[read->slot];
        at->same = earlier && earlier->same ? earlier->same : earlier;
        return at->same;
    }
    if (at->same || at->kind > SKETCH_CONSTANT || !expr_number(value, &at->number))
        return false;
    at->kind = SKETCH_NUMBER;
    return true;
}

static bool describe_choice(sketcher *maker, const constraint *of, sketch *at) {
    if (maker->choice_count == MAX_CHOICES)
        return false;
    guint choice = maker->choice_count++;
    maker->offered[choice] = of->parts.len;
    return describe(maker, of->parts.pdata[maker->taken[choice]], at);
}

// Returns false if it leaves something out.
static bool describe(sketcher *maker, const constraint *of, sketch *at) {
    switch (of->kind) {
    case C_ALL:
        EACH (const constraint, part, &of->parts)
            add(maker, part, at);
        return true;
    case C_EITHER: return describe_choice(maker, of, at);
    case C_BIND: maker->places[representative(of->variable)->slot] = at; return true;
    case C_DEMAND: {
        sketch *place = maker->places[representative(of->variable)->slot];
        return place && describe(maker, of->variable->demand, place);
    }
    case C_EQUAL: return describe_equal(maker, of->value, at);
    case C_CONSTANT:
        if (!is_blank(at))
            return false;
        at->kind = SKETCH_CONSTANT;
        return true;
    case C_NODE: return describe_node(maker, of, at);
    case C_ATTR: return !of->name;
    case C_CLEAR:
    case C_LET: return true;
    default: return false;
    }
}

static sketch *sketch_result(sketcher *maker, const expr *of, bool is_bare);

static sketch *sketch_build(sketcher *maker, const expr *of, bool is_bare) {
    const variable *label = expr_variable(of->first);
    const sketch *model = label ? maker->places[label->slot] : NULL;
    EACH (const setting, each, &of->settings)
        if (each->name && !is_bare)
            return NULL;
    if (of->first->kind != X_OP && (!model || model->kind != SKETCH_NODE))
        return NULL;
    sketch *made = new_sketch(maker, SKETCH_NODE);
    made->ops = model ? model->ops : op_set_of_one(maker->whole, of->first->op);
    made->is_built = true;
    bool will_fold = of->items.len > 0;
    EACH (const expr, item, &of->items) {
        sketch *operand = sketch_result(maker, item, false);
        if (!operand)
            return NULL;
        will_fold &= operand->kind == SKETCH_CONSTANT || operand->kind == SKETCH_NUMBER;
        vector_push(maker->whole->memory, &made->operands, operand);
    }
    return will_fold ? NEW(maker->whole->memory, sketch, SKETCH_CONSTANT, .is_built = true) : made;
}

static sketch *sketch_result(sketcher *maker, const expr *of, bool is_bare) {
    if (of->kind == X_BUILD)
        return sketch_build(maker, of, is_bare);
    if (of->kind == X_VARIABLE) {
        sketch *place = maker->places[expr_variable(of)->slot];
        place = place && place->same ? place->same : place;
        if (place)
            place->uses++;
        return place;
    }
    sketch *made = NEW(maker->whole->memory, sketch, SKETCH_NUMBER, .is_built = true);
    if (expr_number(of, &made->number))
        return made;
    made->kind = SKETCH_CONSTANT;
    return of->kind == X_LIST && expr_is_literal(of) ? made : NULL;
}

static bool next_choices(sketcher *maker) {
    for (guint choice = maker->choice_count; choice-- > 0;) {
        if (++maker->taken[choice] < maker->offered[choice])
            return true;
        maker->taken[choice] = 0;
    }
    return false;
}

vector sketch_rule(program *whole, const rule *of, guint rank, bool *is_complete) {
    sketcher maker = {.whole = whole};
    vector variants = {0};
    do {
        maker.places = pool_alloc(whole->memory, of->routine.variables.len * sizeof(sketch *));
        maker.choice_count = 0;
        maker.is_exact = true;
        variant *made =
            NEW(whole->memory, variant, of, rank, .pattern = new_sketch(&maker, SKETCH_ANY));
        add(&maker, of->pattern, made->pattern);
        made->is_exact = maker.is_exact;
        if (of->results->items.len == 1)
            made->result = sketch_result(&maker, of->results->items.pdata[0], of->is_bare);
        vector_push(whole->memory, &variants, made);
        *is_complete = !next_choices(&maker);
    } while (!*is_complete && variants.len < MAX_VARIANTS);
    return variants;
}
