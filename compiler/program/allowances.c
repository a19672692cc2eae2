// The dtypes that an op's `where` clauses allow, worked out so that they can be written as data.
#include "compiler/program/program.h"

#include <string.h>

static unsigned listed_dtypes(program *whole, const module *home, const ast_expr *list);

// These two give 0 for anything but dtypes.
static unsigned named_dtypes(program *whole, const module *home, const ast_name *name) {
    for (int i = 0; dtype_names[i]; i++)
        if (strcmp(dtype_names[i], name->text) == 0)
            return 1U << i;
    const symbol *found = find_symbol(home, name->text);
    if (!found || found->kind != SYMBOL_CONSTANT || whole->nesting > MAX_NESTING)
        return 0;
    function *constant = found->function;
    whole->nesting++;
    if (!constant->dtypes)
        constant->dtypes = listed_dtypes(whole, found->home, constant->syntax->body);
    whole->nesting--;
    return constant->dtypes;
}

static unsigned listed_dtypes(program *whole, const module *home, const ast_expr *list) {
    if (list->kind == EXPR_NAME)
        return named_dtypes(whole, home, list->name);
    bool is_sum = list->kind == EXPR_BINARY && list->operation == OPERATOR_ADD;
    if (!is_sum && list->kind != EXPR_LIST)
        return 0;
    const GPtrArray *parts =
        is_sum ? &(GPtrArray){(void *[]){list->first, list->second}, 2} : list->items;
    unsigned dtypes = 0;
    EACH (const ast_expr, part, parts) {
        unsigned more = listed_dtypes(whole, home, part);
        if (!more)
            return 0;
        dtypes |= more;
    }
    return dtypes;
}

static unsigned resolve_dtypes(program *whole, const module *home, const ast_name *name) {
    note_mention(whole, name, (mention){.kind = MENTION_DTYPES});
    unsigned dtypes = named_dtypes(whole, home, name);
    if (!dtypes && find_symbol(home, name->text)) {
        complain(whole, name->place, "`%s` must be a constant that lists dtypes", name->text);
    } else if (!dtypes) {
        suggestion search = {.written = name->text};
        for (int i = 0; dtype_names[i]; i++)
            suggestion_consider(&search, dtype_names[i]);
        suggest_symbols(whole, home, &search, 1U << SYMBOL_CONSTANT);
        complain_unknown(whole, name->place, "dtype", &search);
    }
    return dtypes;
}

static bool names_port(const char *subject, const ast_port *port) {
    return strcmp(port->name->text, subject) == 0 ||
           (port->type && !dtype_constant(port->type->text) &&
            strcmp(port->type->text, subject) == 0);
}

bool allowance_covers(const allowance *of, const ast_port *port) {
    return names_port(of->subject, port);
}

static bool names_any(const GPtrArray *ports, suggestion *search) {
    EACH (const ast_port, port, ports) {
        if (names_port(search->written, port))
            return true;
        suggestion_consider(search, port->name->text);
    }
    return false;
}

static void check_subject(program *whole, const ast_op *syntax, const ast_name *subject) {
    note_mention(whole, subject, (mention){.kind = MENTION_PORT});
    suggestion search = {.written = subject->text};
    if (!names_any(syntax->operands, &search) && !names_any(syntax->outputs, &search))
        complain_unknown(whole, subject->place, "port", &search);
}

// One allowance for each subject and range of versions keeps the tables short.
static void allow(program *whole, op_version *version, allowance more) {
    EACH (allowance, earlier, &version->allowances)
        if (strcmp(earlier->subject, more.subject) == 0 &&
            earlier->versions.since == more.versions.since &&
            earlier->versions.until == more.versions.until) {
            earlier->dtypes |= more.dtypes;
            return;
        }
    vector_push(whole->memory, &version->allowances, pool_copy(whole->memory, &more, sizeof more));
}

void resolve_allowances(program *whole, op_version *version) {
    EACH (const ast_dtype_constraint, clause, version->syntax->constraints) {
        EACH (const ast_name, subject, clause->subjects)
            check_subject(whole, version->syntax, subject);
        EACH (const ast_dtype_choice, choice, clause->choices) {
            unsigned dtypes = resolve_dtypes(whole, version->home, choice->name);
            check_versions(whole, choice->name->place, choice->versions);
            EACH (const ast_name, subject, clause->subjects)
                allow(whole, version, (allowance){subject->text, dtypes, choice->versions});
        }
    }
}
