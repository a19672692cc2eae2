#include "rewrite/selection.h"
#include "ops/dialects.h"
#include "terms/scope.h"

#include <stdlib.h>
#include <string.h>

static size_t item_length(const char *list) {
    return strcspn(list, ",");
}

static const char *next_item(const char *list) {
    const char *comma = strchr(list, ',');
    return comma ? comma + 1 : NULL;
}

static bool item_is(const char *list, const char *name) {
    return item_length(list) == strlen(name) && !memcmp(list, name, strlen(name));
}

bool rw_list_has(const char *list, const char *name) {
    while (list && !item_is(list, name))
        list = next_item(list);
    return list;
}

static bool item_is_known(const struct rw_rulebook *book, const char *item) {
    for (int pass = 0; pass < RW_PASS_COUNT; pass++)
        if (item_is(item, rw_pass_name(pass)))
            return true;
    for (size_t i = 0; i < book->sets.count; i++)
        for (int j = 0; j < book->sets.items[i]->rule_count; j++) {
            const rw_rule *rule = &book->sets.items[i]->rules[j];
            if (item_is(item, rule->name) || item_is(item, rule->stem))
                return true;
        }
    return !item_length(item);
}

static bool check_names(const rw_job *job, const char *list) {
    for (; list; list = next_item(list))
        if (!item_is_known(job->module->context->rulebook, list))
            return rw_fail(job->error, RW_INVALID, "no rule, rule file or pass is named `%.*s`",
                           (int)item_length(list), list);
    return true;
}

static const char *why_not_listed(const rw_rewrite_options *options, const char *name,
                                  const char *stem, bool opt_in) {
    if (rw_list_has(options->disable, name) || rw_list_has(options->disable, stem))
        return "it is disabled";
    if (rw_list_has(options->enable, name) || rw_list_has(options->enable, stem) ||
        rw_list_has(options->only, name) || rw_list_has(options->only, stem))
        return NULL;
    return options->only ? "only other rules were asked for"
           : opt_in      ? "it is opt-in, and was not enabled"
                         : NULL;
}

static bool is_targeted(const rw_selection *selection, const char *name) {
    for (const char *const *target = selection->targets; *target; target++)
        if (rw_same_target(*target, name))
            return true;
    return false;
}

static bool is_closed_base(const char *name) {
    for (const rw_dialect *const *dialect = rw_dialects; *dialect; dialect++)
        if (rw_same_target(name, (*dialect)->closed_target))
            return true;
    return false;
}

// What a closed target's ancestors run, it does not.
static bool may_permit(const rw_selection *selection, const char *name) {
    for (const char *const *target = selection->targets; *target; target++) {
        if (rw_same_target(*target, name))
            return true;
        if (selection->is_closed && is_closed_base(*target))
            break;
    }
    return false;
}

static rw_numerics level_of(rw_numerics numerics) {
    return numerics == RW_DEFAULT_NUMERICS ? RW_ROUNDING : numerics;
}

static const char *why_disabled(const rw_job *job, const rw_rule *rule, bool is_users) {
    if (!is_users && !job->native && !job->module->dialect->has_stock_rules)
        return "the stock rules are for TensorFlow's and ONNX's graphs";
    if (job->sole_rule && rule != job->sole_rule)
        return "another rule is being tested";
    const char *const *target = rule->targets;
    while (target && *target && !is_targeted(job->selection, *target))
        target++;
    if (target && !*target)
        return "it is for other targets";
    if (level_of(rule->numerics) > level_of(job->options.numerics))
        return rule->numerics == RW_FAST ? "it needs the numerics level `fast`"
                                         : "it needs the numerics level `rounding`";
    if (job->sole_rule)
        return NULL;
    return why_not_listed(&job->options, rule->name, rule->stem, rule->opt_in);
}

const rw_target *rw_find_target(const struct rw_rulebook *book, const char *name) {
    for (size_t i = 0; i < book->sets.count; i++)
        for (int j = 0; j < book->sets.items[i]->target_count; j++)
            if (rw_same_target(book->sets.items[i]->targets[j].name, name))
                return &book->sets.items[i]->targets[j];
    return NULL;
}

static bool report_unknown_target(const rw_job *job, const char *name) {
    const struct rw_rulebook *book = job->module->context->rulebook;
    char *known = "";
    for (size_t i = 0; i < book->sets.count; i++)
        for (int j = 0; j < book->sets.items[i]->target_count; j++)
            known = rw_format(job->arena, "%s%s%s", known, *known ? ", " : "",
                              book->sets.items[i]->targets[j].name);
    for (char *letter = known; (letter = strchr(letter, '_'));)
        *letter = '-';
    return rw_fail(job->error, RW_INVALID, "no target is named `%s`; there are %s", name, known);
}

static bool select_target(rw_job *job) {
    rw_selection *selection = job->selection;
    const rw_dialect *own = job->module->dialect;
    if (!job->options.target)
        job->options.target = own->target;
    const char *name = job->options.target;
    for (int depth = 0; name; depth++) {
        const rw_target *target = rw_find_target(job->module->context->rulebook, name);
        // A user's dialect is a target without being declared as one.
        const rw_target implied = {.name = own->target};
        if (!target && !own->has_stock_rules && rw_same_target(name, own->target))
            target = &implied;
        if (!target)
            return report_unknown_target(job, name);
        if (depth == RW_MAX_TARGET_DEPTH)
            return rw_fail(job->error, RW_INVALID, "the target `%s` extends more than %d others",
                           job->options.target, RW_MAX_TARGET_DEPTH - 1);
        selection->targets[depth] = target->name;
        // A rule under test must fire whether or not its target needs it.
        selection->is_closed |= is_closed_base(target->name) && !job->sole_rule;
        name = target->parent;
    }
    job->native = is_targeted(selection, "native");
    selection->dialect = job->native ? job->module->context->base->name : own->name;
    for (const rw_dialect *const *other = rw_dialects; *other; other++)
        if (*other != own && is_targeted(selection, (*other)->target))
            return rw_fail(job->error, RW_INVALID, "the target `%s` is not for %s graphs",
                           job->options.target, own->title);
    return true;
}

static void index_permits(rw_job *job) {
    const rw_context *context = job->module->context;
    rw_selection *selection = job->selection;
    selection->permits = RW_NEW(job->arena, const rw_permit *, context->ops.count);
    for (size_t i = 0; i < context->rulebook->sets.count; i++)
        for (int j = 0; j < context->rulebook->sets.items[i]->permission_count; j++) {
            const rw_permission *permission = &context->rulebook->sets.items[i]->permissions[j];
            const rw_op *op = rw_context_op_with_key(
                context, permission->op_key,
                (rw_versions){permission->first_version, permission->last_version});
            if (!op || !may_permit(selection, permission->target))
                continue;
            rw_permit *permit = RW_NEW(job->arena, rw_permit, 1);
            *permit = (rw_permit){permission->condition, selection->permits[op->id]};
            selection->permits[op->id] = permit;
        }
}

static void choose_rules(rw_job *job, size_t index) {
    const rw_rule_set *set = job->module->context->rulebook->sets.items[index];
    rw_selection *selection = job->selection;
    rw_chosen_set *chosen = &selection->sets[selection->set_count++];
    chosen->set = set;
    chosen->choices = RW_NEW(job->arena, rw_choice, (size_t)set->rule_count);
    for (int i = 0; i < set->rule_count; i++) {
        const rw_rule *rule = &set->rules[i];
        const char *disabled = why_disabled(job, rule, index >= RW_OWN_SETS);
        chosen->choices[i] =
            (rw_choice){.rule = rule,
                        .phase_bit = (uint8_t)(!disabled << rule->phase),
                        .is_users = index >= RW_OWN_SETS,
                        .only_lowers = selection->is_closed && rule->targets && *rule->targets &&
                                       is_closed_base(*rule->targets)};
        if (job->observer && job->observer->rule == rule)
            job->observer->disabled = disabled;
        if (disabled)
            continue;
        chosen->enabled = true;
        selection->phases |= 1U << rule->phase;
        selection->depth = rule->depth > selection->depth ? rule->depth : selection->depth;
    }
}

bool rw_select(rw_job *job) {
    const rw_context *context = job->module->context;
    const rw_rewrite_options *options = &job->options;
    size_t set_count = context->rulebook->sets.count;
    job->selection = RW_NEW(job->arena, rw_selection, 1);
    if (!select_target(job) || !check_names(job, options->only) ||
        !check_names(job, options->enable) || !check_names(job, options->disable) ||
        !rw_check_scoped_ops(job))
        return false;
    if (rw_list_has(options->disable, rw_pass_name(RW_PASS_PRUNE)))
        return rw_fail(job->error, RW_INVALID, "pruning cannot be disabled: fetch what must stay");
    for (int pass = 0; pass < RW_PASS_COUNT; pass++)
        job->passes[pass] = !why_not_listed(options, rw_pass_name(pass), rw_pass_name(pass),
                                            pass >= RW_FIRST_OPT_IN_PASS);
    if (job->passes[RW_PASS_DEFINE] && !job->module->dialect->has_twins)
        return rw_fail(job->error, RW_INVALID, "`define_ops` needs an ONNX model");
    if (job->passes[RW_PASS_PARTITION] &&
        !(job->selection->is_closed && job->module->dialect->has_twins))
        return rw_fail(job->error, RW_INVALID,
                       "`partition` needs an ONNX model, and a target that extends closed_onnx");
    job->roles = RW_NEW(job->arena, uint8_t, context->ops.count);
    job->selection->phases = (unsigned)job->passes[RW_PASS_LOWER] << RW_LOWER;
    index_permits(job);
    job->selection->sets = RW_NEW(job->arena, rw_chosen_set, set_count);
    for (size_t i = 0; i < set_count; i++)
        choose_rules(job, (i + RW_OWN_SETS) % set_count);
    return true;
}

const rw_rule *rw_find_rule(const rw_context *context, const char *name, rw_error *error) {
    const rw_rule *in_file = NULL;
    int count = 0;
    for (size_t i = context->rulebook->sets.count; i--;)
        for (int j = 0; j < context->rulebook->sets.items[i]->rule_count; j++) {
            const rw_rule *rule = &context->rulebook->sets.items[i]->rules[j];
            if (!strcmp(rule->name, name))
                return rule;
            if (!strcmp(rule->stem, name) && !count++)
                in_file = rule;
        }
    if (count > 1)
        rw_fail(error, RW_INVALID, "`%s` has %d rules: name one, such as `%s`", name, count,
                in_file->name);
    else if (!count)
        rw_fail(error, RW_INVALID, "no rule is named `%s`", name);
    return count == 1 ? in_file : NULL;
}

static int compare_firings(const void *a, const void *b) {
    const rw_firing *left = a, *right = b;
    if (left->count != right->count)
        return left->count > right->count ? -1 : 1;
    return strcmp(left->name, right->name);
}

const rw_report *rw_make_report(const rw_job *job, size_t nodes_before, size_t nodes_after) {
    rw_arena *arena = job->module->arena;
    RW_ARRAY(rw_firing) firings = {0};
    for (int pass = 0; pass < RW_PASS_COUNT; pass++)
        if (job->pass_counts[pass])
            RW_PUSH(arena, firings, (rw_firing){rw_pass_name(pass), job->pass_counts[pass]});
    for (int i = 0; i < job->selection->set_count; i++)
        for (int j = 0; j < job->selection->sets[i].set->rule_count; j++) {
            const rw_choice *choice = &job->selection->sets[i].choices[j];
            if (choice->count)
                RW_PUSH(arena, firings, (rw_firing){choice->rule->name, choice->count});
        }
    if (firings.count)
        qsort(firings.items, firings.count, sizeof *firings.items, compare_firings);
    rw_report *report = RW_NEW(arena, rw_report, 1);
    *report = (rw_report){rw_format(arena, "%s", job->options.target), nodes_before, nodes_after,
                          firings.items, firings.count};
    return report;
}
