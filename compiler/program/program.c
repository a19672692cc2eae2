// Looking names up, and complaining of those that are wrong.
#include "compiler/program/program.h"

#include <string.h>

static guint hash_set(const void *key) {
    guint hash = 0;
    EACH (const op, member, &((const op_set *)key)->members)
        hash = hash * 1009 + member->id + 1;
    return hash;
}

static gboolean sets_equal(const void *left, const void *right) {
    const op_set *a = left, *b = right;
    return a->open_traits == b->open_traits && a->members.len == b->members.len &&
           op_set_common(a, b) == a->members.len;
}

program *program_new(pool *memory, diagnostics *report, bool is_prelude) {
    return NEW(memory, program, .memory = memory, .report = report, .is_prelude = is_prelude,
               .modules = pool_table(memory, g_direct_hash, g_direct_equal),
               .users_ops = pool_table(memory, g_str_hash, g_str_equal),
               .users_names = pool_table(memory, g_str_hash, g_str_equal),
               .targets_by_name = pool_table(memory, g_str_hash, g_str_equal),
               .op_sets = pool_table(memory, hash_set, sets_equal),
               .attr_names = pool_table(memory, g_str_hash, g_str_equal),
               .lost_names = pool_table(memory, g_str_hash, g_str_equal),
               .reported = pool_table(memory, g_direct_hash, g_direct_equal));
}

bool program_owns(const program *whole, const module *home) {
    return whole->is_prelude || !home->is_prelude;
}

const symbol *find_symbol(const module *home, const char *name) {
    const symbol *found = NULL;
    for (int i = 0; !found && i < NAME_TABLE_COUNT && home->names[i]; i++)
        found = g_hash_table_lookup(home->names[i], name);
    return found;
}

const char *symbol_kind_text(symbol_kind kind) {
    static const char *const texts[] = {"an op",      "a trait",   "a function",
                                        "a constant", "a pattern", "a record"};
    return texts[kind];
}

void suggest_symbols(const program *whole, const module *home, suggestion *search, unsigned kinds) {
    // Past this point nothing is shown, and a search for each of many errors would be slow.
    if (whole->report->error_count >= MAX_KEPT_DIAGNOSTICS)
        return;
    for (int i = 0; i < NAME_TABLE_COUNT && home->names[i]; i++) {
        GHashTableIter walk;
        void *name, *entry;
        g_hash_table_iter_init(&walk, home->names[i]);
        while (g_hash_table_iter_next(&walk, &name, &entry))
            if (kinds & 1U << ((symbol *)entry)->kind)
                suggestion_consider(search, name);
    }
}

// What seems wrong with such a name is due to the syntax error that lost its declaration.
static bool is_lost_name(const program *whole, location place) {
    if (g_hash_table_size(whole->lost_names) == 0)
        return false;
    g_autofree char *text = g_strndup(place.source->text + place.offset, place.length);
    return g_hash_table_contains(whole->lost_names, text);
}

bool is_first_report(program *whole, location place) {
    return !place.source || (g_hash_table_add(whole->reported, place.source->text + place.offset) &&
                             !is_lost_name(whole, place));
}

void complain(program *whole, location place, const char *format, ...) {
    whole->complaints++;
    if (!is_first_report(whole, place))
        return;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    report_error(whole->report, place, "%s", message);
}

// What other languages and frameworks call things, or an op under another prefix.
static const char *usual_spelling(const program *whole, const char *written) {
    static const char *const habits[][2] = {
        {"None", "none"},  {"True", "true"},     {"False", "false"},  {"float16", "f16"},
        {"half", "f16"},   {"bfloat16", "bf16"}, {"float32", "f32"},  {"float64", "f64"},
        {"double", "f64"}, {"int8", "i8"},       {"int16", "i16"},    {"int32", "i32"},
        {"int64", "i64"},  {"uint8", "u8"},      {"DT_FLOAT", "f32"}, {"DT_INT32", "i32"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(habits); i++)
        if (strcmp(habits[i][0], written) == 0)
            return habits[i][1];
    const char *dot = strrchr(written, '.');
    const char *other = dot ? dot + 1 : pool_format(whole->memory, "onnx.%s", written);
    const symbol *found = find_symbol(whole->prelude, other);
    return found && found->kind == SYMBOL_OP && !g_str_has_prefix(written, "onnx.") ? other : NULL;
}

void complain_unknown(program *whole, location place, const char *kind, const suggestion *search) {
    whole->complaints++;
    if (whole->lacks_import || !is_first_report(whole, place))
        return;
    const char *usual = usual_spelling(whole, search->written);
    report_error(whole->report, place, "unknown %s `%s`", kind, search->written);
    report_suggestion(whole->report, usual ? &(suggestion){.best = usual} : search);
    const symbol *elsewhere = g_hash_table_lookup(whole->users_names, search->written);
    if (elsewhere && elsewhere->place.source != place.source)
        report_note(whole->report, elsewhere->place, "to use this `%s`, import its file",
                    search->written);
}

void complain_duplicate(program *whole, const ast_name *name, location earlier) {
    if (!is_first_report(whole, name->place))
        return;
    report_error(whole->report, name->place, "`%s` is already defined", name->text);
    report_note(whole->report, earlier, "the earlier definition is here");
}

type resolve_type_in(program *whole, const module *home, const ast_type *syntax) {
    if (!syntax)
        return SCALAR(TYPE_ANY);
    note_mention(whole, syntax->name, (mention){.kind = MENTION_TYPE});
    for (base_type base = TYPE_ANY; base < TYPE_RECORD; base++)
        if (strcmp(base_types[base].name, syntax->name->text) == 0)
            return (type){base, syntax->list_depth, NULL};
    const symbol *found = home ? find_symbol(home, syntax->name->text) : NULL;
    if (found && found->kind == SYMBOL_RECORD)
        return (type){TYPE_RECORD, syntax->list_depth, found->record};
    suggestion search = {.written = syntax->name->text};
    for (base_type base = TYPE_ANY; base < TYPE_RECORD; base++)
        suggestion_consider(&search, base_types[base].name);
    if (home)
        suggest_symbols(whole, home, &search, 1U << SYMBOL_RECORD);
    complain_unknown(whole, syntax->name->place, "type", &search);
    return SCALAR(TYPE_ANY);
}

type resolve_type(program *whole, const ast_type *syntax) {
    return resolve_type_in(whole, NULL, syntax);
}

const target *resolve_target(program *whole, const ast_name *name) {
    note_mention(whole, name, (mention){.kind = MENTION_TARGET});
    const target *found = g_hash_table_lookup(whole->targets_by_name, name->text);
    if (!found) {
        suggestion search = {.written = name->text};
        suggestion_consider_keys(&search, whole->targets_by_name);
        complain_unknown(whole, name->place, "target", &search);
    }
    return found;
}

bool target_extends(const target *of, const target *ancestor) {
    while (of && of != ancestor)
        of = of->parent;
    return of;
}

bool rule_runs_on(const rule *of, const target *where) {
    EACH (const target, each, &of->targets)
        if (target_extends(where, each))
            return true;
    return of->targets.len == 0;
}

bool rules_share_target(const program *whole, const rule *a, const rule *b) {
    EACH (const target, where, &whole->targets)
        if (rule_runs_on(a, where) && rule_runs_on(b, where))
            return true;
    return false;
}
