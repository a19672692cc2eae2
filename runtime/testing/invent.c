// Reading a pattern backwards: making a graph that has the structure it asks for. Guards are left
// to steer.c.
#include "ops/dialects.h"
#include "testing/tester.h"

#include <string.h>

enum { MAX_MARKS = 400, MAX_ITEMS = 32, MAX_DEPTH = 100, INVENTIONS_BEFORE_TWINS = 60 };

// What the pattern has said so far of one term.
typedef struct mark {
    struct mark *same; // All else is in that one, if it is set.
    const rw_op *op;
    struct mark **items; // Operands, or the items of a list.
    int item_count;
    bool is_list, is_literal, constant;
    rw_term literal;
    struct mark *port;
    struct mark *attrs, *next_attr;
    const char *attr_name;
    int part; // One more than its place in the specimen, once it has one.
} mark;

typedef struct variable {
    mark *term;
    bool is_shared;
} variable;

typedef struct invention {
    rw_tester *tester;
    rw_specimen *specimen;
    variable *variables;
    mark *roots[MAX_ITEMS];
    RW_ARRAY(const rw_form *) choices;
    int root_count, mark_count, sharing;
    bool failed;
} invention;

static const rw_op *pick_op(invention *work, const rw_form *form) {
    const rw_op *picked = NULL;
    int total = 0;
    for (const rw_op_name *const *name = form->ops; *name; name++) {
        const rw_op *op =
            rw_context_op_with_key(work->tester->context, (*name)->key, (rw_versions){0});
        if (!op || rw_op_is_base(op) != (work->specimen->dialect == &rw_tensorflow))
            continue;
        op = rw_op_in_opset(work->tester, op, work->specimen->opset);
        if (op && rw_prefers(work->tester, (rw_goal){.op = op}, &total))
            picked = op;
    }
    work->failed |= !picked;
    return picked;
}

static mark *new_mark(invention *work) {
    work->failed |= ++work->mark_count > MAX_MARKS;
    return RW_NEW(work->tester->arena, mark, 1);
}

static mark *resolved(mark *term) {
    while (term->same)
        term = term->same;
    return term;
}

static void unite(mark *a, mark *b) {
    a = resolved(a);
    b = resolved(b);
    if (a == b)
        return;
    mark *kept = a->op || a->is_literal || a->is_list ? a : b, *other = kept == a ? b : a;
    kept->constant |= other->constant;
    other->same = kept;
}

static mark *add_item(invention *work, mark *owner) {
    if (!owner->items)
        owner->items = RW_NEW(work->tester->arena, mark *, MAX_ITEMS);
    work->failed |= owner->item_count == MAX_ITEMS - 1;
    owner->item_count -= owner->item_count == MAX_ITEMS - 1;
    return owner->items[owner->item_count++] = new_mark(work);
}

static void apply(invention *work, const rw_form *form, mark *subject);

static void apply_parts(invention *work, const rw_form *form, mark *subject) {
    RW_EACH_FORM (part, form)
        apply(work, part, subject);
}

// Afterwards only its `same` variables stay bound.
static void apply_repeated(invention *work, const rw_form *form, mark *subject) {
    int count = work->tester->variable_count;
    const variable *before =
        rw_duplicate(work->tester->arena, work->variables, count, sizeof *before);
    apply_parts(work, form, subject);
    for (int slot = 0; slot < count; slot++)
        if (!work->variables[slot].is_shared)
            work->variables[slot] = before[slot];
}

// Spreads share `spare` items among them, or choose freely if that is negative.
static void apply_items(invention *work, const rw_form *form, mark *owner, int spare) {
    int spreads = 0;
    RW_EACH_FORM (part, form) {
        spreads += part->is_spread;
        spare -= spare > 0 && !part->is_spread;
    }
    RW_EACH_FORM (part, form) {
        if (!part->is_spread) {
            apply(work, part, add_item(work, owner));
            continue;
        }
        int count = spare < 0   ? rw_random_between(work->tester, form->part_count == 1, 3)
                    : --spreads ? rw_random(work->tester, spare + 1)
                                : spare;
        spare -= spare < 0 ? 0 : count;
        while (count--) {
            mark *item = add_item(work, owner);
            if (part->kind == RW_FORM_EACH)
                apply_repeated(work, part, item);
        }
    }
}

// -1 if the op takes any number.
static int usual_operands(invention *work, const rw_op *op) {
    int count = 0;
    for (int i = 0; op && i < op->declaration->operand_count; i++) {
        if (op->declaration->operands[i].variadic)
            return -1;
        count += !op->declaration->operands[i].optional;
    }
    return op ? rw_random_between(work->tester, count, op->declaration->operand_count) : 0;
}

static void apply_tree(invention *work, const rw_form *form, mark *subject) {
    mark leaves = {0};
    apply_items(work, form, &leaves, -1);
    work->failed |= leaves.item_count < 2;
    while (leaves.item_count > 1 && !work->failed) {
        const rw_op *op = pick_op(work, form);
        int width = usual_operands(work, op) < 0
                        ? rw_random_between(work->tester, 2, leaves.item_count)
                        : 2;
        mark *node = width == leaves.item_count ? subject : new_mark(work);
        node->op = op;
        while (width--) {
            mark **leaf = &leaves.items[rw_random(work->tester, leaves.item_count)];
            unite(*leaf, add_item(work, node));
            *leaf = leaves.items[--leaves.item_count];
        }
        leaves.items[leaves.item_count++] = node;
    }
}

// Gives the node one of the form's ops, and operands of which nothing is said.
static void apply_ops(invention *work, const rw_form *form, mark *subject) {
    subject->op = pick_op(work, form);
    int count = usual_operands(work, subject->op);
    for (count = count < 0 ? rw_random_between(work->tester, 2, 3) : count; count > 0; count--)
        add_item(work, subject);
}

static void apply_chain(invention *work, const rw_form *form, mark *subject) {
    for (int links = form->minimum + rw_random(work->tester, 3); links > 0; links--) {
        apply_ops(work, form, subject);
        subject = subject->item_count ? subject->items[0] : add_item(work, subject);
    }
    apply_parts(work, form, subject);
}

static mark *new_root(invention *work) {
    work->failed |= work->root_count == MAX_ITEMS;
    return work->failed ? work->roots[0] : (work->roots[work->root_count++] = new_mark(work));
}

static void apply_structure(invention *work, const rw_form *form, mark *subject) {
    if (form->kind == RW_FORM_TREE) {
        apply_tree(work, form, subject);
    } else if (form->kind == RW_FORM_CHAIN) {
        apply_chain(work, form, subject);
    } else if (form->kind == RW_FORM_OPS) {
        apply_ops(work, form, subject);
    } else {
        subject->is_list = form->kind == RW_FORM_LIST;
        subject->op = subject->is_list ? NULL : pick_op(work, form);
        apply_items(work, form, subject, subject->is_list ? -1 : usual_operands(work, subject->op));
    }
}

static void apply_variable(invention *work, const rw_form *form, mark *subject) {
    variable *bound = &work->variables[form->slot];
    if (bound->term) {
        unite(subject, bound->term);
        return;
    }
    *bound = (variable){subject, work->sharing > 0};
    apply_parts(work, form, subject);
}

static void apply_literal(invention *work, rw_term literal, mark *subject) {
    subject->is_list = literal.kind == RW_TERM_LIST;
    subject->is_literal = !subject->is_list && literal.kind != RW_TERM_UNDECIDED;
    subject->literal = literal;
    for (int i = 0; subject->is_list && i < literal.count && !work->failed; i++)
        apply_literal(work, literal.items[i], add_item(work, subject));
}

static rw_term literal_of(invention *work, const rw_form *form) {
    return form->compute ? form->compute(&work->tester->scope) : form->literal;
}

static const rw_form *pick_alternative(invention *work, const rw_form *form) {
    const rw_form *picked = form->parts;
    int total = 0;
    RW_EACH_FORM (part, form)
        if (rw_prefers(work->tester, (rw_goal){.alternative = part}, &total))
            picked = part;
    RW_PUSH(work->tester->arena, work->choices, picked);
    return picked;
}

static void apply(invention *work, const rw_form *form, mark *subject) {
    subject = resolved(subject);
    if (work->failed)
        return;
    switch (form->kind) {
    case RW_FORM_ALL:
    case RW_FORM_EACH: apply_parts(work, form, subject); break;
    case RW_FORM_EITHER: apply(work, pick_alternative(work, form), subject); break;
    case RW_FORM_VARIABLE: apply_variable(work, form, subject); break;
    case RW_FORM_CONSTANT: subject->constant = true; break;
    case RW_FORM_LITERAL: apply_literal(work, literal_of(work, form), subject); break;
    case RW_FORM_GUARD: break;
    case RW_FORM_PORT: apply_parts(work, form, subject->port = new_mark(work)); break;
    case RW_FORM_ATTR: {
        mark *attr = new_mark(work);
        *attr = (mark){.attr_name = form->name, .next_attr = subject->attrs};
        apply_parts(work, form, subject->attrs = attr);
        break;
    }
    case RW_FORM_SHARED:
        work->sharing++;
        apply_parts(work, form, subject);
        work->sharing--;
        break;
    case RW_FORM_ON: {
        mark *other = form->slot < 0 ? NULL : work->variables[form->slot].term;
        apply_parts(work, form, other ? other : new_mark(work));
        break;
    }
    case RW_FORM_ROOT: apply_parts(work, form, new_root(work)); break;
    case RW_FORM_SIBLINGS:
        for (int left = rw_random_between(work->tester, 2, 3); left > 0; left--)
            apply_repeated(work, form, resolved(subject)->op ? new_root(work) : subject);
        break;
    default:
        if (!subject->op && !subject->is_list)
            apply_structure(work, form, subject);
    }
}

// ---- From marks to parts

// An item that the pattern leaves open gets a small integer, and keeps it.
static double number_of(invention *work, mark *term) {
    term = resolved(term);
    if (!term->is_literal)
        apply_literal(work, rw_int_term(rw_random(work->tester, 3)), term);
    return term->literal.kind == RW_TERM_FLOAT ? term->literal.real : (double)term->literal.integer;
}

// NULL if the pattern says nothing of its elements.
static rw_tensor *fill_of(invention *work, mark *term) {
    if (!term->is_literal && !term->is_list)
        return NULL;
    mark *first = term->item_count ? resolved(term->items[0]) : term;
    int columns = first != term && first->is_list ? first->item_count : 1;
    rw_tensor *fill = rw_tensor_new(work->tester->arena, RW_F64,
                                    term->is_list + (first != term && first->is_list),
                                    (int64_t[]){term->item_count, columns});
    for (int i = 0; i < rw_tensor_count(fill); i++) {
        mark *item = term->is_list ? resolved(term->items[i / columns]) : term;
        rw_tensor_set_real(
            fill, i,
            number_of(work, i % columns < item->item_count ? item->items[i % columns] : item));
    }
    return fill;
}

static void add_attr_goals(invention *work, const rw_part *part) {
    for (int i = 0; i < part->op->declaration->attr_count; i++) {
        const rw_attr_declaration *declared = &part->op->declaration->attrs[i];
        const rw_wish *wish = rw_wish_for(part, declared->value.name);
        if (!declared->derived && declared->value.kind <= RW_ATTR_STRING &&
            (wish ? wish->variable != NULL : part->takes_any_attr))
            rw_add_goal(work->tester, (rw_goal){.op = part->op, .attr = declared->value.name});
    }
}

// With no variable, the attribute is as the pattern spells it.
static void add_wish(invention *work, rw_part *part, const char *name, const mark *bound) {
    rw_wish *wishes = RW_NEW(work->tester->arena, rw_wish, part->wish_count + 1);
    for (int i = 0; i < part->wish_count; i++)
        wishes[i] = part->wishes[i];
    wishes[part->wish_count++] = (rw_wish){name, bound};
    part->wishes = wishes;
}

static void place_attr(invention *work, rw_part *part, const char *name, mark *value) {
    part->takes_any_attr |= !name;
    const rw_attr_declaration *declared = name ? rw_op_attr(part->op, name) : NULL;
    if (!declared)
        return;
    const rw_tensor *fill = fill_of(work, value);
    add_wish(work, part, name, fill ? NULL : value);
    if (!fill || (value->is_literal && value->literal.kind == RW_TERM_NONE))
        return;
    rw_attr attr = {.name = name, .kind = declared->value.kind};
    double number = fill->rank ? 0 : rw_tensor_real(fill, 0);
    if (declared->derived && attr.kind == RW_ATTR_TYPE && value->is_literal)
        work->specimen->theme.dtype = (rw_dtype)number;
    if (declared->derived || declared->value.is_list != value->is_list)
        return;
    if (value->is_list && attr.kind == RW_ATTR_INT) {
        rw_tensor integers = rw_tensor_header(RW_I64, 1, fill->sizes);
        rw_refit_data(work->tester, &integers, fill, 0);
        attr = rw_ints_attr(name, integers.data, value->item_count);
    } else if (value->is_list || attr.kind > RW_ATTR_STRING) {
        return;
    } else if (attr.kind == RW_ATTR_STRING) {
        attr =
            rw_string_attr(name, value->literal.kind == RW_TERM_STRING ? value->literal.text : "");
    } else if (attr.kind == RW_ATTR_FLOAT) {
        attr.f = (float)number;
    } else {
        attr.i = (int64_t)number;
    }
    rw_part_set_attr(work->tester, part, attr);
}

// The op's declaration for this opset may have fewer operands than the pattern gives it.
static bool has_room_for(mark *node) {
    const rw_op_declaration *op = node->op->declaration;
    for (int i = 0; i < op->operand_count; i++)
        if (op->operands[i].variadic)
            return true;
    while (node->item_count > op->operand_count) {
        const mark *last = resolved(node->items[node->item_count - 1]);
        if (!last->is_literal || last->literal.kind != RW_TERM_NONE)
            return false;
        node->item_count--;
    }
    return true;
}

static rw_link place(invention *work, mark *term, int depth) {
    term = resolved(term);
    rw_specimen *specimen = work->specimen;
    work->failed |= depth > MAX_DEPTH;
    if (work->failed || (term->is_literal && term->literal.kind == RW_TERM_NONE))
        return (rw_link){-1, 0};
    int port = term->port ? (int)number_of(work, term->port) : 0;
    if (term->part)
        return (rw_link){term->part - 1, port};

    rw_part part = {.op = term->op, .output_count = port + 1, .is_open = term->op};
    if (term->op) {
        work->failed |= !has_room_for(term);
        part.operand_count = term->item_count;
        part.operands = RW_NEW(work->tester->arena, rw_link, term->item_count);
        for (int i = 0; i < term->item_count; i++)
            part.operands[i] = place(work, term->items[i], depth + 1);
        for (mark *attr = term->attrs; attr; attr = attr->next_attr)
            place_attr(work, &part, attr->attr_name, resolved(attr));
        add_attr_goals(work, &part);
    } else {
        part.input.fill = fill_of(work, term);
        part.input.constant = term->constant || part.input.fill;
    }
    if (!work->failed)
        specimen->parts[specimen->part_count++] = part;
    term->part = specimen->part_count;
    return (rw_link){term->part - 1, port};
}

// Twins wait, so that a counterexample is in the rule's own ops if it can be.
static bool prefers_onnx(rw_tester *tester) {
    bool is_early = tester->invention_count++ < INVENTIONS_BEFORE_TWINS;
    const rw_op *op = tester->ops.items[rw_random(tester, (int)tester->ops.count)];
    if (is_early && rw_random_target(tester, &rw_tensorflow))
        for (size_t i = 0; i < tester->ops.count; i++)
            if (!strcmp(tester->ops.items[i]->dialect, RW_TF_DIALECT))
                return false;
    return !rw_op_is_base(op);
}

bool rw_invent(rw_tester *tester, rw_specimen *specimen) {
    const rw_form *whole = tester->rule->form;
    if (!tester->ops.count)
        return false;
    *specimen = (rw_specimen){.dialect = prefers_onnx(tester) ? &rw_onnx : &rw_tensorflow};
    specimen->opset = specimen->dialect == &rw_onnx ? rw_random_opset(tester) : RW_USUAL_OPSET;
    specimen->theme = rw_random_type(tester);
    specimen->target = rw_random_target(tester, specimen->dialect);
    invention work = {tester, specimen, RW_NEW(tester->arena, variable, tester->variable_count),
                      .root_count = 1};
    apply(&work, whole, work.roots[0] = new_mark(&work));

    specimen->parts = RW_NEW(tester->arena, rw_part, work.mark_count);
    specimen->results = RW_NEW(tester->arena, rw_link, work.root_count);
    for (int i = 0; i < work.root_count; i++) {
        specimen->results[specimen->result_count++] = place(&work, work.roots[i], 0);
        work.failed |= !resolved(work.roots[i])->op || specimen->results[i].part < 0;
    }
    specimen->choice_count = (int)work.choices.count;
    RW_PUSH(tester->arena, work.choices, NULL);
    specimen->choices = work.choices.items;
    if (work.failed || !specimen->target)
        return false;
    rw_note_possible(tester, specimen);
    return true;
}
