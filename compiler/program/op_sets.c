// Sets of ops, and the traits that name them.
#include "compiler/program/program.h"

#include <stdlib.h>
#include <string.h>

const char *const engine_traits[] = {
    "commutative", "elementwise", "stateful",      "costly",       "control_flow",     "loop_back",
    "channelwise", "pools",       "reduces",       "concatenates", "rearranges",       "depthwise",
    "contracts",   "random",      "discontinuous", "samples",      "overlooks_digits", "singular",
    "hides_sign",  "adds",        "multiplies",    "never_rounds", "rounds_once",      "forwards",
    "originates",  "switches",    "merges",        "enters_frame", "exits_frame",      NULL,
};

static unsigned engine_trait_bit(const char *name) {
    for (int i = 0; engine_traits[i]; i++)
        if (strcmp(engine_traits[i], name) == 0)
            return 1U << i;
    return 0;
}

static int compare_ids(const void *a, const void *b) {
    return (*(const op *const *)a)->id - (*(const op *const *)b)->id;
}

const op_set *op_set_of(program *whole, vector members, unsigned open_traits) {
    if (members.len > 1)
        qsort(members.pdata, members.len, sizeof *members.pdata, compare_ids);
    op_set wanted = {.members.pdata = members.pdata,
                     .open_traits = open_traits,
                     .id = (int)g_hash_table_size(whole->op_sets)};
    EACH (op, member, &members)
        if (wanted.members.len == 0 || member != members.pdata[wanted.members.len - 1])
            members.pdata[wanted.members.len++] = member;
    op_set *found = g_hash_table_lookup(whole->op_sets, &wanted);
    if (!found) {
        found = pool_copy(whole->memory, &wanted, sizeof wanted);
        g_hash_table_add(whole->op_sets, found);
    }
    return found;
}

static void push_all(program *whole, vector *list, const vector *more) {
    EACH (const op, member, more)
        vector_push(whole->memory, list, member);
}

const op_set *op_set_of_one(program *whole, const op *member) {
    vector members = {0};
    vector_push(whole->memory, &members, member);
    return op_set_of(whole, members, 0);
}

const op_set *op_set_union(program *whole, const op_set *a, const op_set *b) {
    vector members = {0};
    push_all(whole, &members, &a->members);
    push_all(whole, &members, &b->members);
    return op_set_of(whole, members, a->open_traits | b->open_traits);
}

const op_set *op_set_with_twins(program *whole, const op_set *of) {
    vector members = {0};
    push_all(whole, &members, &of->members);
    EACH (const op, member, &of->members)
        push_all(whole, &members, &member->twins);
    return op_set_of(whole, members, of->open_traits);
}

static bool op_set_has(const op_set *set, const op *member) {
    return set->members.len > 0 &&
           bsearch(&member, set->members.pdata, set->members.len, sizeof(void *), compare_ids);
}

guint op_set_common(const op_set *a, const op_set *b) {
    if (a == b)
        return a->members.len;
    guint count = 0;
    EACH (const op, member, &a->members)
        count += op_set_has(b, member);
    return count;
}

const char *op_set_text(pool *memory, const op_set *of) {
    enum { SHOWN = 4 };
    const char *text = "";
    int count = 0;
    EACH (const op, member, &of->members) {
        if (member->original && op_set_has(of, member->original))
            continue;
        if (count == SHOWN)
            return pool_format(memory, "%s|...", text);
        text = pool_format(memory, "%s%s%s", text, count++ ? "|" : "", member->full_name);
    }
    return text;
}

const op_set *resolve_ops(program *whole, const GPtrArray *names, const module *home) {
    vector members = {0};
    unsigned open_traits = 0;
    EACH (const ast_name, name, names) {
        note_mention(whole, name, (mention){.kind = MENTION_HEAD});
        const symbol *found = find_symbol(home, name->text);
        if (!found) {
            suggestion search = {.written = name->text};
            suggest_symbols(whole, home, &search,
                            1 << SYMBOL_OP | 1 << SYMBOL_TRAIT | 1 << SYMBOL_PATTERN);
            complain_unknown(whole, name->place, "op", &search);
        } else if (found->kind == SYMBOL_OP) {
            vector_push(whole->memory, &members, found->op);
        } else if (found->kind != SYMBOL_TRAIT) {
            complain(whole, name->place, "`%s` is %s, but an op or a trait is needed here",
                     name->text, symbol_kind_text(found->kind));
        } else if (found->trait->progress == UNDER_WAY || whole->nesting > MAX_NESTING) {
            complain(whole, name->place, "the trait `%s` %s", name->text,
                     whole->nesting > MAX_NESTING ? "is nested too deeply" : "includes itself");
        } else {
            const op_set *joined = trait_members(whole, found->trait);
            push_all(whole, &members, &joined->members);
            open_traits |= joined->open_traits;
        }
    }
    return op_set_of(whole, members, open_traits);
}

const op_set *trait_members(program *whole, trait *of) {
    if (of->progress == NOT_BEGUN) {
        of->progress = UNDER_WAY;
        of->members = op_set_of(whole, of->listed,
                                of->home->is_prelude ? engine_trait_bit(of->item->name->text) : 0);
        if (of->item->names) {
            whole->nesting++;
            const op_set *named = resolve_ops(whole, of->item->names, of->home);
            whole->nesting--;
            of->members = op_set_union(whole, of->members, named);
        }
        of->progress = FINISHED;
    }
    return of->members;
}

bool op_has_trait(program *whole, const op *of, const char *name) {
    const symbol *found = find_symbol(whole->prelude, name);
    if (!found || found->kind != SYMBOL_TRAIT)
        return false;
    const op_set *members = trait_members(whole, found->trait);
    return op_set_has(members, of) || (of->original && op_set_has(members, of->original));
}

const op_set *commutative_part(program *whole, const op_set *of) {
    vector members = {0};
    EACH (const op, member, &of->members)
        if (op_has_trait(whole, member, "commutative"))
            vector_push(whole->memory, &members, member);
    return op_set_of(whole, members, of->open_traits & engine_trait_bit("commutative"));
}
