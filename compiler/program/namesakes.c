// Users' ops that have the name of one of the prelude's, which gains ops from release to release.
// A declaration that only repeats some of the prelude's describes that op. Any other makes an op of
// its own, which replaces the prelude's in graphs.
#include "compiler/program/program.h"

#include <string.h>

static bool has_name(const GPtrArray *names, const char *wanted) {
    EACH (const ast_name, name, names)
        if (strcmp(name->text, wanted) == 0)
            return true;
    return false;
}

// As op_has_trait, but from the syntax, since users' ops have yet to join the traits.
static bool is_given_trait(const program *whole, const op *of, const char *name) {
    EACH (const op_version, version, &of->versions) {
        const ast_name *twin = version->syntax->twin;
        if (has_name(version->syntax->traits, name) ||
            (twin && is_given_trait(whole, find_symbol(whole->prelude, twin->text)->op, name)))
            return true;
    }
    EACH (const ast_name, member, find_symbol(whole->prelude, name)->trait->item->names)
        if (find_symbol(whole->prelude, member->text)->kind == SYMBOL_TRAIT
                ? is_given_trait(whole, of, member->text)
                : strcmp(member->text, of->full_name) == 0)
            return true;
    return false;
}

op *find_namesake(const program *whole, const char *name) {
    const symbol *found = find_symbol(whole->prelude, name);
    return found && found->kind == SYMBOL_OP ? found->op : NULL;
}

bool refuses_namesake(program *whole, const ast_op *syntax) {
    const ast_name *name = syntax->name;
    const op *namesake = find_namesake(whole, name->text);
    if (!namesake || !is_given_trait(whole, namesake, "structural"))
        return false;
    if (syntax->meaning)
        complain(whole, name->place, "graphs are built of `%s`, so it cannot have another meaning",
                 name->text);
    else
        report_warning(whole->report, name->place,
                       "graphs are built of `%s`, so this declaration is ignored", name->text);
    return true;
}

static bool is_number(const ast_expr *of) {
    return of->kind == EXPR_INT || of->kind == EXPR_FLOAT;
}

// As an attribute holds it.
static double number_of(const ast_expr *of) {
    return of->kind == EXPR_INT ? (double)of->integer : (float)of->real;
}

static bool are_alike(const ast_expr *a, const ast_expr *b) {
    if (is_number(a) && is_number(b))
        return number_of(a) == number_of(b);
    if (a->kind != b->kind)
        return false;
    if (a->kind == EXPR_NEGATE)
        return are_alike(a->first, b->first);
    if (a->kind == EXPR_LIST && a->items->len == b->items->len) {
        EACH (const ast_expr, item, a->items)
            if (!are_alike(item, b->items->pdata[item_index]))
                return false;
        return true;
    }
    g_autofree char *a_text = location_text(a->place), *b_text = location_text(b->place);
    return strcmp(a_text, b_text) == 0;
}

// What the user leaves out is no difference.
static bool is_repeated(const ast_expr *ours, const ast_expr *theirs) {
    return !ours || (theirs && are_alike(ours, theirs));
}

static bool attr_fits(const ast_attr_declaration *ours, const ast_attr_declaration *theirs) {
    return theirs && ours->type->list_depth == theirs->type->list_depth &&
           strcmp(ours->type->name->text, theirs->type->name->text) == 0 &&
           is_repeated(ours->fallback, theirs->fallback) &&
           is_repeated(ours->derivation, theirs->derivation);
}

static bool ports_fit(const GPtrArray *ours, const GPtrArray *theirs, bool needs_all) {
    EACH (const ast_port, their, theirs) {
        const ast_port *our = their_index < ours->len ? ours->pdata[their_index] : NULL;
        if (our ? our->variadic != their->variadic || our->optional > their->optional
                : their->variadic || (needs_all && !their->optional))
            return false;
    }
    return ours->len <= theirs->len;
}

static bool outputs_fit(const ast_op *ours, const ast_op *theirs) {
    const GPtrArray *one = &(GPtrArray){(void *[]){&(ast_port){0}}, 1};
    return ports_fit(ours->lists_outputs ? ours->outputs : one,
                     theirs->lists_outputs ? theirs->outputs : one, false);
}

// In what they differ, or NULL if all that `ours` says is true of `theirs`, and is enough to build
// a node of it.
static const char *difference(program *whole, const op_version *ours, const op_version *theirs) {
    const ast_op *syntax = ours->syntax;
    if (!ports_fit(syntax->operands, theirs->syntax->operands, true))
        return "its operands";
    if (!outputs_fit(syntax, theirs->syntax))
        return "its outputs";
    if (syntax->constraints->len > 0 || syntax->conditions->len > 0)
        return "its `where` clauses";
    EACH (const ast_attr_declaration, attr, syntax->attrs)
        if (!attr_fits(attr, version_attr(theirs, attr->name->text)))
            return pool_format(whole->memory, "the attribute `%s`", attr->name->text);
    EACH (const ast_attr_declaration, attr, theirs->syntax->attrs)
        if (!attr->fallback && !attr_is_derived(theirs, attr->name->text) &&
            !version_attr(ours, attr->name->text))
            return pool_format(whole->memory, "the attribute `%s`", attr->name->text);
    EACH (const ast_name, word, syntax->traits) {
        const symbol *found = find_symbol(whole->prelude, word->text);
        if (found && found->kind == SYMBOL_TRAIT && !is_given_trait(whole, theirs->op, word->text))
            return pool_format(whole->memory, "the trait `%s`", word->text);
    }
    return NULL;
}

// It is enough that one of the prelude's versions fits.
static const char *nearest_difference(program *whole, const op_version *ours) {
    const char *found = "its versions";
    EACH (const op_version, theirs, &ours->op->namesake->versions)
        if (found && versions_overlap(ours->syntax, theirs->syntax))
            found = difference(whole, ours, theirs);
    return found;
}

static bool describes_namesake(program *whole, const op *ours) {
    EACH (const op_version, version, &ours->versions)
        if (version->syntax->meaning || version->syntax->twin)
            return false;
    EACH (const op_version, version, &ours->versions) {
        const char *part = nearest_difference(whole, version);
        if (!part)
            continue;
        report_warning(whole->report, version->syntax->name->place,
                       "this differs from the prelude's `%s` in %s, so it is another op, which has "
                       "no meaning and which stock rules leave alone",
                       ours->full_name, part);
        report_note(whole->report, find_symbol(whole->prelude, ours->full_name)->place,
                    "the prelude's is here");
        return false;
    }
    return true;
}

void settle_namesakes(program *whole) {
    EACH (op, ours, &whole->ops) {
        if (!ours->namesake)
            continue;
        ours->is_description = describes_namesake(whole, ours);
        ours->namesake->is_replaced = !ours->is_description;
        if (ours->is_description)
            ((symbol *)g_hash_table_lookup(whole->users_ops, ours->full_name))->op = ours->namesake;
    }
}
