// A node has two names, its op's and its own. A guard that takes one for the other would just never
// hold.
#include "compiler/lower/lower.h"

#include <string.h>

static bool calls(const expr *of, const char *builtin) {
    return of->kind == X_CALL && of->function->home->is_prelude &&
           strcmp(of->function->syntax->name->text, builtin) == 0;
}

static void check_op_name(program *whole, const ast_expr *string) {
    EACH (const op, each, &whole->ops)
        if (strcmp(each->name, string->text) == 0)
            return;
    const char *dot = strrchr(string->text, '.');
    suggestion search = {.written = dot ? dot + 1 : string->text};
    EACH (const op, each, &whole->ops)
        if (dot && strcmp(each->full_name, string->text) == 0)
            search.best = each->name;
    if (!search.best)
        EACH (const op, each, &whole->ops)
            suggestion_consider(&search, each->name);
    whole->complaints++;
    if (whole->lacks_import || g_hash_table_contains(whole->lost_names, string->text) ||
        !is_first_report(whole, string->place))
        return;
    report_error(whole->report, string->place, "no op is named `%s`", string->text);
    if (search.best)
        report_suggestion(whole->report,
                          &(suggestion){.best = pool_format(whole->memory, "\"%s\"", search.best)});
    report_note(whole->report, (location){0},
                "`name(n)` is the name of n's op; `is_named(n, \"...\")` tests that of the node");
}

void check_compared_name(lowering *context, const expr *named, const ast_expr *other) {
    if (other->kind == EXPR_LIST)
        EACH (const ast_expr, item, other->items)
            check_compared_name(context, named, item);
    if (other->kind != EXPR_STRING)
        return;
    // An argument that had an error is left as `none`.
    if (calls(named, "name") && ((const expr *)named->items.pdata[0])->kind != X_NONE)
        check_op_name(context->whole, other);
    else if (calls(named, "node_name") && strchr(other->text, '*') &&
             is_first_report(context->whole, other->place))
        report_warning(context->whole->report, other->place,
                       "a comparison takes `*` as it stands; `is_named(n, \"...\")` has wildcards");
}

void check_matched_name(lowering *context, const expr *named, const ast_pattern *other) {
    if (other->kind == PATTERN_LITERAL)
        check_compared_name(context, named, other->literal);
    else if (other->kind == PATTERN_NOT)
        check_matched_name(context, named, other->inner);
    else if (other->kind == PATTERN_ALTERNATIVES)
        EACH (const ast_pattern, item, other->items)
            check_matched_name(context, named, item);
}
