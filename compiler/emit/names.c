// Names for the generated C. They are made of the rule file's own words, changed only as far as
// keeps them apart from each other, and from C's.
#include "compiler/emit/emit.h"
#include "compiler/program/c_names.h"

#include <string.h>

enum { MAX_STEM_LENGTH = 64, MAX_NAMED_OPS = 3 };

void reserve_name(GHashTable *taken, const char *name) {
    g_hash_table_insert(taken, (char *)name, GINT_TO_POINTER(1));
}

// The table gives each name's latest number.
const char *claim_name(pool *memory, GHashTable *taken, const char *words) {
    char *stem = pool_format(memory, "%.*s", MAX_STEM_LENGTH, words);
    for (char *at = stem; *at; at++)
        *at = g_ascii_isalnum(*at) ? *at : '_';
    const char *name = stem;
    int number = GPOINTER_TO_INT(g_hash_table_lookup(taken, stem));
    while (g_hash_table_contains(taken, name))
        name = pool_format(memory, "%s_%d", stem, ++number);
    g_hash_table_insert(taken, stem, GINT_TO_POINTER(number));
    reserve_name(taken, name);
    return name;
}

const char *new_global(emitter *out, const char *first, const char *second) {
    return claim_name(out->memory, out->globals, pool_format(out->memory, "%s_%s", first, second));
}

// Whether it could be a keyword, a macro or a type, or hide a global that functions use.
static bool is_risky(const char *word) {
    static const char *const prefixes[] = {"fn_", "is_op_", "op_", "rule_", "rw_"};
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
        if (word[0] == prefixes[i][0] && g_str_has_prefix(word, prefixes[i]))
            return true;
    return !g_ascii_islower(word[0]) || g_str_has_suffix(word, "_t") || is_c_keyword(word);
}

const char *claim_local_name(pool *memory, GHashTable *taken, const char *words) {
    words += strspn(words, "_");
    return claim_name(memory, taken,
                      is_risky(words) ? pool_format(memory, "the_%s", words) : words);
}

const char *op_set_words(pool *memory, const op_set *of) {
    for (int i = 0; engine_traits[i]; i++)
        if (of->open_traits >> i & 1)
            return engine_traits[i];
    const char *words = "";
    int count = 0;
    EACH (const op, member, &of->members) {
        if (member->original && vector_has(&of->members, member->original))
            continue;
        if (count == MAX_NAMED_OPS)
            return pool_format(memory, "%s_etc", words);
        words = pool_format(memory, "%s%s%s", words, count++ ? "_or_" : "", member->full_name);
    }
    return words;
}

static const char *variable_words(const variable *of) {
    return of->name ? of->name : of->purpose;
}

// Such as `rank_of_x`.
static const char *result_words(pool *memory, const char *action, const expr *call) {
    EACH (const expr, argument, &call->items) {
        if (argument->kind == X_CONVERT)
            argument = argument->first;
        if (argument->kind == X_VARIABLE)
            return pool_format(memory, "%s_of_%s", action, variable_words(argument->variable));
    }
    return action;
}

const char *expr_words(pool *memory, const expr *of) {
    switch (of->kind) {
    case X_OP: return of->op->full_name;
    case X_VARIABLE: return variable_words(of->variable);
    case X_ATTRIBUTE: return of->text;
    case X_PRIMITIVE: return result_words(memory, strrchr(of->text, '_') + 1, of);
    case X_CALL: return result_words(memory, of->function->syntax->name->text, of);
    case X_BUILD: return pool_format(memory, "new_%s", expr_words(memory, of->first));
    case X_IS: return pool_format(memory, "%s_matches", expr_words(memory, of->first));
    case X_OUTPUT: return pool_format(memory, "output_of_%s", expr_words(memory, of->first));
    case X_SPREAD:
    case X_CONVERT:
    case X_LET: return expr_words(memory, of->first);
    case X_COMPREHENSION: return pool_format(memory, "each_%s", expr_words(memory, of->first));
    case X_LIST: return "list";
    case X_PORT: return "operand";
    case X_KNOWN: return "known";
    case X_PROVEN: return "proven";
    case X_AND: return "both";
    case X_OR: return "either";
    case X_IF: return "chosen";
    case X_REQUIRE: return "required";
    default: return "literal";
    }
}
