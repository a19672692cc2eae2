// The names by which a pattern knows a model's ops.
#include "finding/find.h"

#include "finding/stated.h"
#include "graph/op_ids.h"

#include <string.h>

static void note_lowered(void *found, const rw_node *node) {
    uint64_t key = node->op->key;
    *(bool *)found |= rw_op_is_base(node->op) && node->op->declaration && key != RW_OP_Const &&
                      key != RW_OP_Placeholder && key != RW_OP_PlaceholderWithDefault;
}

// A model that was saved for `native` has the base dialect's ops, and those then keep their names.
const char *rw_search_dialect(const rw_graph *graph) {
    if (!graph->module->dialect->has_twins)
        return NULL;
    bool is_lowered = false;
    rw_module_visit(graph->module, note_lowered, &is_lowered);
    return is_lowered ? RW_TF_DIALECT : graph->module->dialect->name;
}

static bool is_in_word(char letter) {
    return g_ascii_isalnum(letter) || letter == '_';
}

// Whether the text has the word, with one of `marks` next if those are given.
static bool has_word(const char *text, const char *word, const char *marks) {
    for (const char *at = text; (at = strstr(at, word)); at++) {
        const char *after = at + strlen(word), *next = after + strspn(after, " ");
        if ((at == text || !is_in_word(at[-1])) && !is_in_word(*after) &&
            (!marks || (*next && strchr(marks, *next))))
            return true;
    }
    return false;
}

// A function may be called `x`, and must not take the place of a variable.
static bool names_op(const char *pattern, const char *name) {
    bool is_capitalized = g_ascii_isupper(name[strspn(name, "_")]) && name[1];
    return rw_is_identifier(name) && has_word(pattern, name, is_capitalized ? NULL : "(\"");
}

typedef struct sighting {
    const rw_op *op;
    bool is_declared;
    GHashTable *attrs; // Their names, to one of each.
} sighting;

typedef struct survey {
    const char *pattern;
    GHashTable *by_op;    // NULL for an op that the pattern does not name.
    GPtrArray *sightings; // One for each name in the rule language.
} survey;

static void free_sighting(void *item) {
    g_hash_table_unref(((sighting *)item)->attrs);
    g_free(item);
}

static sighting *sight(survey *all, const rw_context *context, const rw_op *op) {
    if (!names_op(all->pattern, op->name))
        return NULL;
    for (guint i = 0; i < all->sightings->len; i++) {
        sighting *earlier = all->sightings->pdata[i];
        if (!strcmp(earlier->op->name, op->name) &&
            !strcmp(rw_spelled_dialect(earlier->op), rw_spelled_dialect(op)))
            return earlier;
    }
    sighting *made = g_new(sighting, 1);
    *made = (sighting){op, rw_declared_op(context, op), g_hash_table_new(g_str_hash, g_str_equal)};
    g_ptr_array_add(all->sightings, made);
    return made;
}

static void note_node(void *context, const rw_node *node) {
    survey *all = context;
    const rw_op *op = rw_stated_op(node);
    void *found;
    if (!g_hash_table_lookup_extended(all->by_op, op, NULL, &found))
        g_hash_table_insert(all->by_op, (void *)op,
                            found = sight(all, node->graph->module->context, op));
    const sighting *seen = found;
    for (int i = 0; seen && !seen->is_declared && i < node->attr_count; i++)
        g_hash_table_insert(seen->attrs, (char *)node->attrs[i].name, (void *)&node->attrs[i]);
}

static void append_name(GString *text, const rw_op *op) {
    if (!rw_op_is_base(op))
        g_string_append_printf(text, "%s.", rw_spelled_dialect(op));
    g_string_append(text, op->name);
}

static void declare_attr(GString *text, const rw_attr *attr) {
    static const char *const types[RW_ATTR_FUNC + 1] = {
        [RW_ATTR_BOOL] = "bool",    [RW_ATTR_INT] = "int",       [RW_ATTR_TYPE] = "type",
        [RW_ATTR_FLOAT] = "float",  [RW_ATTR_STRING] = "string", [RW_ATTR_SHAPE] = "shape",
        [RW_ATTR_TENSOR] = "tensor"};
    if (types[attr->kind])
        g_string_append_printf(text, attr->is_list ? " %s: [%s] = none," : " %s: %s = none,",
                               attr->name, types[attr->kind]);
}

static bool names_attr(const char *pattern, const char *name) {
    g_autofree char *field = g_strconcat(".", name, NULL);
    return rw_is_identifier(name) && (has_word(pattern, name, "=") || strstr(pattern, field));
}

static void declare_op(GString *text, const sighting *seen, const char *pattern) {
    g_string_append(text, "op ");
    append_name(text, seen->op);
    g_string_append(text, "(_operands...) -> (_results...) {");
    g_autoptr(GList) names = g_list_sort(g_hash_table_get_keys(seen->attrs), (GCompareFunc)strcmp);
    for (const GList *name = names; name; name = name->next)
        if (names_attr(pattern, name->data))
            declare_attr(text, g_hash_table_lookup(seen->attrs, name->data));
    g_string_append(text, " }\n");
}

// A bare name stands for the model's ops of that name, in whichever dialects. Without a trait it
// would be the op of the model's own dialect, if that has one.
static void declare_bare_name(GString *text, const GPtrArray *sightings, guint first) {
    const char *name = ((sighting *)sightings->pdata[first])->op->name;
    g_autoptr(GString) members = g_string_new(NULL);
    bool is_foreign = false;
    for (guint i = 0; i < sightings->len; i++) {
        const rw_op *op = ((sighting *)sightings->pdata[i])->op;
        if (strcmp(op->name, name) != 0)
            continue;
        if (i < first || rw_op_is_base(op))
            return;
        is_foreign |= strcmp(op->dialect, RW_ONNX_DIALECT) != 0;
        append_name(g_string_append(members, members->len ? " | " : ""), op);
    }
    if (is_foreign)
        g_string_append_printf(text, "trait %s = %s\n", name, members->str);
}

char *rw_search_declarations(const rw_graph *graph, const char *pattern) {
    g_autoptr(GHashTable) by_op = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) sightings = g_ptr_array_new_with_free_func(free_sighting);
    rw_module_visit(graph->module, note_node, &(survey){pattern, by_op, sightings});
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < sightings->len; i++) {
        const sighting *seen = sightings->pdata[i];
        if (!seen->is_declared)
            declare_op(text, seen, pattern);
        declare_bare_name(text, sightings, i);
    }
    return g_string_free(text, false);
}
