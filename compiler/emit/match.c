// Constraints as C, but for nodes and lists. A choice is a loop around all that follows it, and
// what follows alternatives is a function that each of them calls, so nothing is written twice.
#include "compiler/emit/emit.h"

#include <string.h>

// Deeper loops go on in a function of their own.
enum { MAX_INDENT = 6 };

const goal *new_goal(writer *to, goal made) {
    return pool_copy(to->memory, &made, sizeof made);
}

// Ends a way to match. Falling out of a loop's body fails it.
static void emit_success(writer *to, const char *test) {
    if (to->indent == 1) {
        line(to, "return %s;", test);
        return;
    }
    line(to, "if (%s)", test);
    line(to, "    return true;");
}

static void emit_accept(writer *to, const goal *self) {
    (void)self;
    line(to, "return true;");
}

static void emit_call(writer *to, const goal *self) {
    emit_success(to, pool_format(to->memory, "%s(s, m)", (const char *)self->detail));
}

static void emit_last_goals(writer *to, const goal *first) {
    emit_goals(to, first);
    if (g_str_has_suffix(to->text->str, "}\n") || g_str_has_suffix(to->text->str, "(0);\n"))
        line(to, "return false;");
    end_function(to);
}

static void emit_helper(const writer *outer, const char *name, const goal *first) {
    writer inner = begin_helper(outer, name);
    emit_last_goals(&inner, first);
}

static bool is_brief(const goal *rest) {
    return rest->emit == emit_call || rest->emit == emit_accept;
}

void emit_goals(writer *to, const goal *first) {
    if (to->indent <= MAX_INDENT || is_brief(first)) {
        first->emit(to, first);
        return;
    }
    const char *name = new_helper(to->unit, "rest");
    emit_call(to, &(goal){.detail = name});
    emit_helper(to, name, first);
}

static const char *subject_words(writer *to, const constraint *of) {
    const op_set *ops = constraint_ops(to->unit->out->whole, of);
    return ops ? pool_format(to->memory, "node_%s", op_set_words(to->memory, ops)) : "subject";
}

const char *emit_helper_for(const writer *outer, const constraint *of, const char *subject) {
    writer copy = *outer;
    const char *name =
        new_helper(outer->unit, pool_format(outer->memory, "test_%s", subject_words(&copy, of)));
    emit_helper(outer, name, match_goal(&copy, of, subject, &(goal){.emit = emit_accept}));
    return name;
}

const char *emit_test_helper(const writer *outer, const constraint *of, const char *subject) {
    writer quiet = *outer;
    quiet.explains = false;
    return emit_helper_for(&quiet, of, subject);
}

const char *emit_mark(writer *to) {
    const char *mark = new_local(to, "mark");
    line(to, "size_t %s = rw_mark(s);", mark);
    return mark;
}

writer open_choice(writer *to, const char *head) {
    const char *mark = emit_mark(to);
    writer inside = *to;
    inside.fail = "continue";
    open_block(&inside, head);
    line(&inside, "rw_rewind(s, %s);", mark);
    return inside;
}

static bool is_slot(const char *value) {
    return g_str_has_prefix(value, "m->") && !strpbrk(value, ".( ");
}

const char *hold_as(writer *to, const char *purpose, const char *value) {
    if (is_slot(value))
        return value;
    const char *name = slot(new_slot(to->unit, purpose));
    line(to, "%s = %s;", name, value);
    return name;
}

const char *hold_apart(writer *to, const constraint *of, const char *value) {
    return is_slot(value) ? value : hold_as(to, subject_words(to, of), value);
}

const char *hold(writer *to, const constraint *of, const char *value) {
    const constraint *first = of;
    if (of->kind == C_ALL && of->parts.len > 0)
        first =
            of->parts
                .pdata[((constraint *)of->parts.pdata[0])->kind == C_CONSTANT && of->parts.len > 1];
    if (first->kind != C_BIND || is_slot(value))
        return hold_apart(to, of, value);
    line(to, "%s = %s;", slot(first->variable), value);
    return slot(first->variable);
}

// ---- Checks

static const void *check_key(const constraint *of, const char *kind) {
    return (const char *)of + (strcmp(kind, "COUNT") == 0);
}

int check_number(const unit *in, const constraint *of, const char *kind) {
    return GPOINTER_TO_INT(g_hash_table_lookup(in->check_numbers, check_key(of, kind))) - 1;
}

static int add_check(writer *to, const constraint *of, const char *kind, const char *text) {
    unit *in = to->unit;
    g_autofree char *source_text = text ? NULL : location_text(of->place);
    const char *variables = "NULL";
    if ((of->kind == C_GUARD || of->kind == C_EQUAL || of->kind == C_ON) && of->reads.len) {
        g_autoptr(GString) items = g_string_new("    ");
        EACH (const variable, read, &of->reads)
            append(items, "{\"%s\", %d}, ", read->name, representative(read)->slot);
        variables = shared_array(in->out, "rw_variable", g_string_append(items, "{0}\n")->str);
    }
    append(in->checks, "    {RW_CHECK_%s, %d, %d, %d, %s, %s, %s},\n", kind, of->saves_work,
           (*to->progress)++, location_line(of->place), quoted_path(in->out, of->place.source),
           c_string(to->memory, text ? text : source_text), variables);
    g_hash_table_insert(in->check_numbers, (void *)check_key(of, kind),
                        GINT_TO_POINTER(++in->check_count));
    return in->check_count - 1;
}

// The address of the check, as C.
static const char *check_address(writer *to, const constraint *of, const char *kind,
                                 const char *text) {
    if (!to->explains)
        return "NULL";
    int number = check_number(to->unit, of, kind);
    return pool_format(to->memory, "&%s[%d]", to->unit->checks_name,
                       number >= 0 ? number : add_check(to, of, kind, text));
}

void emit_common_check(writer *to, const constraint *of, const char *kind, const char *text,
                       const char *step, const char *arguments) {
    line(to, "if (!%s(s, %s, %s))", step, check_address(to, of, kind, text), arguments);
    line(to, "    %s;", to->fail);
}

void emit_check(writer *to, const constraint *of, const char *kind, const char *text,
                const char *test, const char *subject) {
    if (to->explains)
        line(to, "if (FAILS(%s, %s, %s))", test, check_address(to, of, kind, text), subject);
    else
        line(to, "if (!(%s))", test);
    line(to, "    %s;", to->fail);
}

static void emit_equal(writer *to, const constraint *of, const char *subject, const char *other) {
    emit_common_check(to, of, "EQUAL", NULL, "rw_match_equal",
                      pool_format(to->memory, "%s, %s, m", subject, other));
}

static void emit_guard(writer *to, const constraint *of) {
    point_at(to, of->place);
    emit_common_check(to, of, "GUARD", NULL, "rw_match_guard",
                      pool_format(to->memory, "%s, m", emit_expr(to, of->value)));
}

// ---- Constraints

// Those that are one test or one assignment.
static void emit_step(writer *to, const goal *self) {
    const constraint *of = self->constraint;
    const char *subject = self->subject;
    switch (of->kind) {
    case C_BIND:
        if (subject != slot(of->variable))
            line(to, "%s = %s;", slot(of->variable), subject);
        break;
    case C_CLEAR:
        if (!of->owner || of->owner != to->repeats)
            line(to, "%s = RW_NONE;", slot(of->variable));
        break;
    case C_EQUAL: emit_equal(to, of, subject, emit_expr(to, of->value)); break;
    case C_SHARED: emit_equal(to, of, subject, slot(of->variable)); break;
    case C_CONSTANT:
        emit_check(to, of, "CONSTANT", NULL, pool_format(to->memory, "rw_is_constant(%s)", subject),
                   subject);
        break;
    case C_NOT:
        emit_check(to, of, "ABSENCE", NULL,
                   pool_format(to->memory, "!%s(s, m)", emit_test_helper(to, of->inner, subject)),
                   subject);
        break;
    case C_LET:
        point_at(to, of->place);
        emit_binding(to, of->clause, emit_expr(to, of->clause->value));
        break;
    default: emit_guard(to, of); break;
    }
    emit_goals(to, self->next);
}

// The first item of a repetition binds what is shared, and the others only compare.
static void emit_shared(writer *to, const goal *self) {
    if (self->constraint->owner == to->repeats)
        emit_step(to, self);
    else
        emit_goals(to, match_goal(to, self->constraint->inner, self->subject, self->next));
}

static void emit_all(writer *to, const goal *self) {
    const vector *parts = &self->constraint->parts;
    const char *subject =
        parts->len > 1 ? hold(to, self->constraint, self->subject) : self->subject;
    const goal *first = self->next;
    for (guint i = parts->len; i-- > 0;)
        first = match_goal(to, parts->pdata[i], subject, first);
    emit_goals(to, first);
}

static void emit_either(writer *to, const goal *self) {
    const char *subject = hold_apart(to, self->constraint, self->subject), *mark = emit_mark(to);
    const goal *rest = self->next;
    if (!is_brief(rest))
        rest = new_goal(to, (goal){emit_call, .detail = new_helper(to->unit, "after_choice")});
    int start = to->explains ? *to->progress : 0, furthest = start;
    EACH (const constraint, arm, &self->constraint->parts) {
        if (arm_index > 0)
            line(to, "rw_rewind(s, %s);", mark);
        int progress = start;
        writer inside = *to;
        inside.fail = "continue";
        inside.progress = &progress;
        open_block(&inside, "do");
        emit_goals(&inside, match_goal(to, arm, subject, rest));
        line(to, "} while (0);");
        furthest = MAX(furthest, progress);
    }
    if (to->explains)
        *to->progress = furthest;
    if (rest != self->next)
        emit_helper(to, rest->detail, self->next);
}

// Those whose inner constraint is about another term than the subject.
static void emit_elsewhere(writer *to, const goal *self) {
    const constraint *of = self->constraint;
    const char *value;
    if (of->kind == C_ON) {
        point_at(to, of->place);
        value = hold(to, of->inner, emit_expr(to, of->value));
        emit_check(to, of, "EQUAL", NULL,
                   pool_format(to->memory, "%s.kind != RW_TERM_UNDECIDED", value), value);
    } else if (of->kind == C_PORT) {
        value = pool_format(to->memory, "INT(rw_port_number(%s))", self->subject);
    } else {
        value = pool_format(to->memory, "rw_attribute(s, %s, %s)", self->subject,
                            c_string(to->memory, of->name));
        value = of->inner && of->inner->kind == C_BIND
                    ? hold(to, of->inner, value)
                    : hold_as(to, of->name ? of->name : "any_attributes", value);
    }
    emit_goals(to, of->inner ? match_goal(to, of->inner, value, self->next) : self->next);
}

const char *further_roots(writer *to, const constraint *of) {
    const char *best = NULL;
    EACH (const variable, anchor, &of->anchors)
        best =
            best ? pool_format(to->memory, "rw_rarer(%s, %s)", best, slot(anchor)) : slot(anchor);
    return pool_format(to->memory, "rw_readers(s, %s, %d)", best, of->reach);
}

// Those that try their inner constraint on each of several values.
static void emit_candidates(writer *to, const goal *self) {
    const constraint *of = self->constraint;
    const char *index = new_local(to, "i"), *test, *candidate;
    if (of->kind == C_OUTPUTS) {
        candidate = pool_format(to->memory, "rw_output(%s, %s)", self->subject, index);
        test = pool_format(to->memory, "%s.kind == RW_TERM_VALUE", candidate);
    } else {
        const char *readers = new_local(to, "readers");
        line(to, "rw_term %s = %s;", readers, further_roots(to, of));
        emit_check(to, of, "PARTNER", NULL, pool_format(to->memory, "%s.count > 0", readers),
                   readers);
        candidate = pool_format(to->memory, "%s.items[%s]", readers, index);
        test = pool_format(to->memory, "%s < %s.count", index, readers);
    }
    writer inside =
        open_choice(to, pool_format(to->memory, "for (int %s = 0; %s; %s++)", index, test, index));
    emit_goals(&inside, match_goal(to, of->inner, hold(&inside, of->inner, candidate), self->next));
    close_block(&inside);
}

const goal *match_goal(writer *to, const constraint *of, const char *subject, const goal *next) {
    static void (*const emitters[])(writer *, const goal *) = {
        [C_ALL] = emit_all,
        [C_EITHER] = emit_either,
        [C_ON] = emit_elsewhere,
        [C_ATTR] = emit_elsewhere,
        [C_NODE] = emit_node,
        [C_OPS] = emit_node,
        [C_LIST] = emit_list,
        [C_TREE] = emit_tree,
        [C_CHAIN] = emit_chain,
        [C_OUTPUTS] = emit_candidates,
        [C_READER] = emit_candidates,
        [C_EACH] = emit_repetition,
        [C_SIBLINGS] = emit_repetition,
        [C_SHARED] = emit_shared,
        [C_PORT] = emit_elsewhere,
    };
    if (of->kind == C_DEMAND)
        return match_goal(to, of->variable->demand, slot(of->variable), next);
    return new_goal(
        to, (goal){emitters[of->kind] ? emitters[of->kind] : emit_step, of, subject, NULL, next});
}

static void emit_replacement(writer *to, const goal *self) {
    const rule *of = self->detail;
    point_at(to, ((const ast_expr *)of->item->rule->results->pdata[0])->place);
    const expr *root = of->roots->items.pdata[0];
    bool is_one = of->roots->items.len == 1 && root->kind != X_SPREAD;
    const char *results = emit_expr(to, is_one ? of->results->items.pdata[0] : of->results);
    emit_success(to, pool_format(to->memory, "rw_replace%s(s, %s, %s)", is_one ? "_one" : "",
                                 emit_expr(to, is_one ? root : of->roots), results));
}

static void emit_report(writer *to, const goal *self) {
    const rule *of = self->detail;
    g_autoptr(GString) shown = g_string_new(NULL);
    EACH (const variable, each, &of->shown)
        append(shown, "{\"%s\", %d}, ", each->name, representative(each)->slot);
    const expr *root = of->roots->items.pdata[0];
    emit_success(to, pool_format(to->memory,
                                 "rw_found(s, %s, %d, (const rw_variable[]){%s{0}}, m) && %d",
                                 emit_expr(to, of->roots), root->kind == X_SPREAD, shown->str,
                                 !of->may_recur));
}

void emit_matcher(unit *in, const rule *of) {
    int progress = 0;
    writer to = begin_function(in);
    declare_function(&to,
                     pool_format(in->out->memory, "bool %s(rw_scope *s, rw_term root)", in->name));
    to.explains = true;
    to.progress = &progress;
    point_at(&to, of->place);
    declare_frame(&to);
    emit_last_goals(&to, match_goal(&to, of->pattern, hold(&to, of->pattern, "root"),
                                    &(goal){of->routine.is_search ? emit_report : emit_replacement,
                                            .detail = of}));
}
