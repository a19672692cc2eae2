// Nodes, lists, chains and repetitions as C.
#include "compiler/emit/emit.h"

static bool matches_anything(const constraint *of) {
    return of->kind == C_ALL && of->parts.len == 0;
}

static const char *op_test(writer *to, const op_set *ops, const char *subject) {
    emitter *out = to->unit->out;
    if (ops->members.len == 1 && !ops->open_traits)
        return pool_format(to->memory, "rw_op_key(%s) == %s", subject,
                           op_key_name(out, ops->members.pdata[0]));
    return pool_format(to->memory, "%s(%s)", op_set_test(out, ops), subject);
}

static void emit_op_check(writer *to, const constraint *of, const char *subject) {
    const char *test = op_test(to, of->ops, subject);
    bool has_ports = of->ops->open_traits;
    EACH (const op, member, &of->ops->members)
        has_ports |= op_has_several_outputs(member);
    if (has_ports && !of->any_port)
        test = pool_format(to->memory, "%s && rw_port_number(%s) == 0", test, subject);
    if (of->kind == C_TREE && of->is_root)
        test = pool_format(to->memory, "%s && !rw_is_inside_tree(%s, %s)", test, subject,
                           op_set_test(to->unit->out, of->ops));
    emit_check(to, of, "OP", op_set_text(to->memory, of->ops), test, subject);
}

// As C: whether the subject's operands can be taken in any order. NULL if they never can, and an
// empty string if they always can.
static const char *commutes(writer *to, const op_set *ops, const char *subject) {
    const op_set *commutative = commutative_part(to->unit->out->whole, ops);
    if (commutative == ops)
        return "";
    if (ops->open_traits)
        return pool_format(to->memory, "rw_op_has_trait(%s, RW_COMMUTATIVE)", subject);
    return commutative->members.len ? op_test(to, commutative, subject) : NULL;
}

// ---- Sequences: operands or items among which some patterns may take a run

typedef struct sequence {
    const vector *parts;
    const char *list;
    const char *commutes;
    int fixed, spreads;
    const char **picks; // For each part that takes one item in any order, the slot of its index.
    const char *rest;   // The slot of the items that those leave.
} sequence;

// The parts before `index` are matched, up to item `base + offset`.
typedef struct cursor {
    const sequence *all;
    guint index;
    const char *base;
    int offset, fixed_left, spreads_left;
} cursor;

static const goal *then(writer *to, const goal *self, cursor after) {
    after.index++;
    if (after.index == after.all->parts->len)
        return self->next;
    return new_goal(to, (goal){self->emit, .detail = pool_copy(to->memory, &after, sizeof after),
                               .next = self->next});
}

static const char *position(writer *to, const cursor *at) {
    if (!at->base)
        return pool_format(to->memory, "%d", at->offset);
    return at->offset ? pool_format(to->memory, "%s + %d", at->base, at->offset) : at->base;
}

static writer open_count(writer *to, const char *counter, const char *start, const char *limit) {
    return open_choice(to,
                       pool_format(to->memory, "for (%s = INT(%s); %s.integer %s; %s.integer++)",
                                   counter, start, counter, limit, counter));
}

static void emit_part(writer *to, const constraint *part, const char *value, const goal *next) {
    emit_goals(to,
               matches_anything(part) ? next : match_goal(to, part, hold(to, part, value), next));
}

static void emit_in_order(writer *to, const goal *self) {
    cursor at = *(const cursor *)self->detail;
    const char *list = at.all->list, *start = position(to, &at);
    const constraint *part = at.all->parts->pdata[at.index];
    if (!part->is_spread) {
        at.offset++;
        at.fixed_left--;
        emit_part(to, part, pool_format(to->memory, "%s.items[%s]", list, start),
                  then(to, self, at));
        return;
    }
    writer inside = *to;
    at.base = pool_format(to->memory, "%s.count - %d", list, at.fixed_left);
    at.offset = 0;
    if (--at.spreads_left > 0) {
        const char *end = slot(new_slot(to->unit, "run_end"));
        inside = open_count(to, end, start, pool_format(to->memory, "<= %s", at.base));
        at.base = pool_format(to->memory, "%s.integer", end);
    }
    emit_part(
        &inside, part,
        pool_format(to->memory, "rw_term_slice(s, %s, INT(%s), INT(%s))", list, start, at.base),
        then(to, self, at));
    if (at.spreads_left > 0)
        close_block(&inside);
}

// As C: whether `index` is none of those that the parts before `end` picked.
static const char *is_unpicked(writer *to, const sequence *all, guint end, const char *index) {
    const char *test = NULL;
    for (guint i = 0; i < end; i++)
        if (all->picks[i])
            test = pool_format(to->memory, "%s%s%s != %s.integer", test ? test : "",
                               test ? " && " : "", index, all->picks[i]);
    return test;
}

static writer open_pick(writer *to, const sequence *all, guint part, bool follows_spread) {
    const char *pick = all->picks[part], *index = pool_format(to->memory, "%s.integer", pick);
    writer inside = open_count(to, pick, "0", pool_format(to->memory, "< %s.count", all->list));
    const char *unpicked = is_unpicked(to, all, part, index);
    if (unpicked)
        line(&inside, "if (!(%s)) continue;", unpicked);
    if (*all->commutes && follows_spread)
        line(&inside, "if (!(%s) && %s != %s.count - %u) continue;", all->commutes, index,
             all->list, all->parts->len - part);
    else if (*all->commutes)
        line(&inside, "if (!(%s) && %s != %u) continue;", all->commutes, index, part);
    return inside;
}

static const char *emit_unpicked(writer *to, const sequence *all) {
    const char *picks = "";
    for (guint i = 0; i < all->parts->len; i++)
        if (all->picks[i])
            picks =
                pool_format(to->memory, "%s%s%s.integer", picks, *picks ? ", " : "", all->picks[i]);
    line(to, "%s = rw_unpicked(s, %s, %s, %d, (int64_t[]){%s});", all->rest, all->rest, all->list,
         all->fixed, picks);
    return all->rest;
}

// The one spread gets what the other parts leave, so the parts after it pick before it matches.
static void emit_in_any_order(writer *to, const goal *self) {
    cursor at = *(const cursor *)self->detail;
    const sequence *all = at.all;
    const constraint *part = all->parts->pdata[at.index];
    writer inside = *to;
    const char *value = NULL;
    if (part->is_spread) {
        for (guint later = at.index + 1; later < all->parts->len; later++)
            inside = open_pick(&inside, all, later, true);
        at.spreads_left--;
        value = matches_anything(part) ? NULL : emit_unpicked(&inside, all);
    } else {
        if (at.spreads_left == all->spreads)
            inside = open_pick(to, all, at.index, false);
        value = pool_format(to->memory, "%s.items[%s.integer]", all->list, all->picks[at.index]);
    }
    emit_part(&inside, part, value, then(to, self, at));
    while (inside.indent > to->indent)
        close_block(&inside);
}

static void emit_count_check(writer *to, const constraint *of, const char *count, arity wanted,
                             const char *subject) {
    const char *test = pool_format(to->memory, "%s %s %d", count,
                                   wanted.least == wanted.most ? "==" : ">=", wanted.least);
    if (wanted.least != wanted.most && wanted.most != G_MAXINT)
        test = pool_format(to->memory, "%s && %s <= %d", test, count, wanted.most);
    if (of->kind == C_LIST)
        test = pool_format(to->memory, "%s.kind == RW_TERM_LIST && %s", subject, test);
    emit_check(to, of, "COUNT", of->kind == C_NODE ? arity_text(to->memory, wanted) : NULL, test,
               subject);
}

static void emit_sequence(writer *to, const goal *self, const char *items, const char *any_order) {
    const constraint *of = self->constraint;
    sequence *all = NEW(to->memory, sequence, &of->parts,
                        hold_as(to, of->kind == C_NODE ? "operands" : "items", items), any_order,
                        .picks = pool_alloc(to->memory, of->parts.len * sizeof(char *)));
    EACH (const constraint, part, &of->parts)
        *(part->is_spread ? &all->spreads : &all->fixed) += 1;
    if (all->fixed > 0 || all->spreads == 0 || of->kind == C_LIST)
        emit_count_check(to, of, pool_format(to->memory, "%s.count", all->list),
                         (arity){all->fixed, all->spreads ? G_MAXINT : all->fixed},
                         of->kind == C_NODE ? self->subject : all->list);
    // With two spreads, the order in which they are written is what the rule asks about.
    bool picks = any_order && all->fixed > 0 && all->spreads <= 1;
    EACH (const constraint, part, &of->parts)
        if (picks && !part->is_spread)
            all->picks[part_index] = slot(new_slot(to->unit, "pick"));
    if (picks && all->spreads) {
        all->rest = slot(new_slot(to->unit, "unpicked"));
        line(to, "%s = RW_NONE;", all->rest);
    }
    cursor start = {all, .fixed_left = all->fixed, .spreads_left = all->spreads};
    goal first = {picks ? emit_in_any_order : emit_in_order, .detail = &start, .next = self->next};
    emit_goals(to, of->parts.len ? &first : self->next);
}

void emit_list(writer *to, const goal *self) {
    emit_sequence(
        to, self,
        pool_format(to->memory, "rw_term_needed_as(s, %s, RW_TERM_NONE, 1)", self->subject), NULL);
}

void emit_tree(writer *to, const goal *self) {
    const constraint *of = self->constraint;
    const char *subject = hold_apart(to, self->constraint, self->subject);
    emit_op_check(to, of, subject);
    const char *any_order = commutes(to, of->ops, subject);
    emit_sequence(to, self,
                  pool_format(to->memory, "rw_tree_leaves(s, %s, %s, %s)", subject,
                              op_set_test(to->unit->out, of->ops),
                              of->only_looks ? "false" : "true"),
                  any_order && !*any_order ? any_order : NULL);
}

// ---- Nodes

static void emit_both_orders(writer *to, const goal *self, const char *any_order) {
    const char *order = new_local(to, "order");
    const char *limit = *any_order ? pool_format(to->memory, "(%s ? 2 : 1)", any_order) : "2";
    writer inside = open_choice(
        to, pool_format(to->memory, "for (int %s = 0; %s < %s; %s++)", order, order, limit, order));
    const char *subjects[2];
    EACH (const constraint, part, &self->constraint->parts)
        subjects[part_index] = hold(&inside, part,
                                    pool_format(to->memory, "rw_operand(%s, %s%s)", self->subject,
                                                part_index ? "1 - " : "", order));
    const goal *first = self->next;
    for (int i = 1; i >= 0; i--)
        first = match_goal(to, self->constraint->parts.pdata[i], subjects[i], first);
    emit_goals(&inside, first);
    close_block(&inside);
}

static void emit_operands(writer *to, const goal *self) {
    const constraint *of = self->constraint;
    const char *subject = self->subject, *any_order = commutes(to, of->ops, subject);
    arity wanted = {of->minimum, (int)of->parts.len};
    bool has_spread = false, is_implied = !of->ops->open_traits;
    EACH (const constraint, part, &of->parts)
        has_spread |= part->is_spread;
    if (has_spread || (any_order && wanted.most > 2)) {
        emit_sequence(to, self, pool_format(to->memory, "rw_operands(s, %s)", subject), any_order);
        return;
    }
    EACH (const op, member, &of->ops->members)
        is_implied &=
            op_arity(member).least >= wanted.least && op_arity(member).most <= wanted.most;
    if (!is_implied)
        emit_count_check(to, of, pool_format(to->memory, "rw_operand_count(%s)", subject), wanted,
                         subject);
    if (any_order && wanted.most == 2) {
        emit_both_orders(to, self, any_order);
        return;
    }
    const goal *first = self->next;
    for (guint i = of->parts.len; i-- > 0;)
        first = match_goal(to, of->parts.pdata[i],
                           pool_format(to->memory, "rw_operand(%s, %u)", subject, i), first);
    emit_goals(to, first);
}

void emit_node(writer *to, const goal *self) {
    const constraint *of = self->constraint;
    const char *subject = hold_apart(to, self->constraint, self->subject);
    if (of->only_looks || of->any_port)
        emit_op_check(to, of, subject);
    else
        emit_common_check(
            to, of, "OP", op_set_text(to->memory, of->ops), "rw_match_op",
            pool_format(to->memory, "%s, %s", subject, op_set_test(to->unit->out, of->ops)));
    if (!of->only_looks && of->any_port)
        line(to, "rw_enter(s, %s);", subject);
    const goal *rest = self->next;
    emit_goals(to, of->kind == C_OPS ? rest : &(goal){emit_operands, of, subject, NULL, rest});
}

// ---- Chains

// The links are entered from the top down, so that dropping the lowest takes constant time.
void emit_chain(writer *to, const goal *self) {
    const constraint *of = self->constraint;
    const char *subject = hold_apart(to, self->constraint, self->subject),
               *links = slot(of->variable);
    const char *longest = new_local(to, "chain"), *start = new_local(to, "start");
    line(to, "rw_term %s = rw_%schain(s, %s, %s);", longest,
         to->unit->out->whole->search ? "shared_" : "", subject,
         op_set_test(to->unit->out, of->ops));
    if (of->minimum > 0)
        emit_check(to, of, "OP", op_set_text(to->memory, of->ops),
                   pool_format(to->memory, "%s.count > 0", longest), subject);
    if (!of->only_looks) {
        line(to, "for (int i = %s.count; i-- > 0;)", longest);
        line(to, "    rw_enter(s, %s.items[i]);", longest);
    }
    const char *mark = emit_mark(to);
    writer inside = *to;
    inside.fail = "continue";
    open_block(&inside, pool_format(to->memory, "for (int %s = 0; %s %s %s.count; %s++)", start,
                                    start, of->minimum ? "<" : "<=", longest, start));
    line(&inside, "rw_rewind(s, %s - %s);", mark, of->only_looks ? "0" : start);
    line(&inside, "%s = rw_term_slice(s, %s, INT(%s), RW_NONE);", links, longest, start);
    emit_part(&inside, of->inner,
              pool_format(to->memory, "(%s.count ? rw_operand(%s.items[0], 0) : %s)", links, links,
                          subject),
              self->next);
    close_block(&inside);
}

// ---- Repetition

static void emit_pushes(writer *to, const constraint *of, const char *frame) {
    EACH (const collection, each, &of->collections)
        line(to, "rw_list_push(s, &%s, %s%s);", slot(each->list), frame, slot_field(each->item));
}

// Each item is matched in a copy of the frame, since the first may yet be tried in another way.
static const char *emit_collector(writer *outer, const goal *self) {
    const constraint *of = self->constraint;
    bool are_siblings = of->kind == C_SIBLINGS, skips_first = of->has_shared && !are_siblings;
    const char *name = new_helper(outer->unit, "collect");
    const variable *item = new_slot(outer->unit, "item");
    writer to = begin_helper(outer, name);
    to.repeats = of;
    EACH (const collection, each, &of->collections)
        line(&to, "%s = RW_EMPTY_LIST;", slot(each->list));
    if (of->has_shared || are_siblings)
        emit_pushes(&to, of, "m->");
    if (are_siblings)
        line(&to, "rw_term items = %s;", further_roots(&to, of));
    else
        line(&to, "rw_term items = %s;", self->subject);
    line(&to, "struct %s_frame each = *m;", to.unit->name);
    open_block(&to, pool_format(to.memory, "for (int i = %d; i < items.count; i++)", skips_first));
    line(&to, "each.%s = items.items[i];", slot_field(item));
    if (are_siblings)
        line(&to, "size_t mark = rw_mark(s);");
    open_block(&to, pool_format(to.memory, "if (!%s(s, &each))",
                                emit_helper_for(&to, of->inner, slot(item))));
    if (are_siblings)
        line(&to, "rw_rewind(s, mark);");
    line(&to, "%s;", are_siblings ? "continue" : "return false");
    close_block(&to);
    emit_pushes(&to, of, "each.");
    close_block(&to);
    line(&to, "return true;");
    end_function(&to);
    return name;
}

static void emit_other_items(writer *to, const goal *self) {
    const constraint *of = self->constraint;
    line(to, "if (!%s(s, m))", emit_collector(to, self));
    line(to, "    %s;", to->fail);
    if (of->kind == C_SIBLINGS) {
        const collection *roots = of->collections.pdata[of->collections.len - 1];
        emit_check(to, of, "PARTNER", NULL,
                   pool_format(to->memory, "%s.count > 1", slot(roots->list)), slot(roots->list));
    }
    emit_goals(to, self->next);
}

// The first item backtracks, to find what is shared. Each other item takes its first match.
void emit_repetition(writer *to, const goal *self) {
    const constraint *of = self->constraint;
    const char *subject = hold_apart(to, self->constraint, self->subject);
    goal others = {emit_other_items, of, subject, NULL, self->next};
    if (of->kind == C_SIBLINGS) {
        emit_goals(to, match_goal(to, of->inner, subject, &others));
    } else if (of->has_shared) {
        emit_check(to, of, "COUNT", NULL, pool_format(to->memory, "%s.count > 0", subject),
                   subject);
        emit_part(to, of->inner, pool_format(to->memory, "%s.items[0]", subject), &others);
    } else {
        emit_goals(to, &others);
    }
}
