// The names that generated code shares, each declared when it is first needed.
#include "compiler/emit/emit.h"

#include <inttypes.h>

// Gives whether the thing had no name until now.
static bool is_new(emitter *out, GHashTable *names, const void *thing, const char *prefix,
                   const char *words, const char **name) {
    *name = g_hash_table_lookup(names, thing);
    if (*name)
        return false;
    *name = new_global(out, prefix, words);
    return g_hash_table_insert(names, (void *)thing, (char *)*name);
}

const char *quoted_path(emitter *out, const source *file) {
    const char *quoted = g_hash_table_lookup(out->paths, file);
    if (!quoted) {
        quoted = c_string(out->memory, file->path);
        g_hash_table_insert(out->paths, (source *)file, (char *)quoted);
    }
    return quoted;
}

const char *shared_array(emitter *out, const char *c_type, const char *items) {
    const char *name;
    if (is_new(out, out->arrays, pool_format(out->memory, "%s %s", c_type, items), "shared", c_type,
               &name))
        append(out->support, "static const %s %s[] = {\n%s};\n", c_type, name, items);
    return name;
}

const char *op_key_name(emitter *out, const op *of) {
    const char *name;
    if (is_new(out, out->op_keys, of, "OP", of->full_name, &name))
        append(out->support, "#define %s UINT64_C(0x%016" PRIx64 ")\n", name, of->key);
    return name;
}

const char *op_name_record(emitter *out, const op *of) {
    const char *name;
    if (is_new(out, out->op_records, of, "op", of->full_name, &name)) {
        const char *twin = NULL;
        EACH (const op, each, &of->twins)
            if (!twin && !each->is_replaced)
                twin = op_name_record(out, each);
        const char *key = op_key_name(out, of);
        append(out->support, "static const rw_op_name %s = {\"%s\", \"%s\", %s%s, %s};\n", name,
               of->dialect, of->name, twin ? "&" : "", twin ? twin : "NULL", key);
    }
    return name;
}

const char *op_set_test(emitter *out, const op_set *of) {
    const char *name;
    if (!is_new(out, out->set_tests, of, "is_op", op_set_words(out->memory, of), &name))
        return name;
    g_autoptr(GString) cases = g_string_new(NULL), others = g_string_new(NULL);
    EACH (const op, member, &of->members)
        append(cases, "    case %s:\n", op_key_name(out, member));
    for (int i = 0; engine_traits[i]; i++)
        if (of->open_traits >> i & 1)
            append(others, "%srw_op_has_trait(value, %s)", others->len ? " || " : "",
                   c_constant(out->memory, engine_traits[i]));
    append(out->support,
           "UNUSED static bool %s(rw_term value) {\n"
           "    switch (rw_op_key(value)) {\n"
           "%s        return true;\n"
           "    default:\n"
           "        return %s;\n"
           "    }\n"
           "}\n",
           name, cases->str, others->len ? others->str : "false");
    return name;
}

const char *op_set_list(emitter *out, const op_set *of) {
    const char *name;
    if (!is_new(out, out->set_lists, of, "ops", op_set_words(out->memory, of), &name))
        return name;
    g_autoptr(GString) items = g_string_new(NULL);
    EACH (const op, member, &of->members)
        append(items, "&%s,%s", op_name_record(out, member),
               member_index % 6 == 5 ? "\n    " : " ");
    append(out->support, "static const rw_op_name *const %s[] = {%sNULL};\n", name, items->str);
    return name;
}

const char *function_name(emitter *out, function *of) {
    const char *name;
    if (is_new(out, out->function_names, of, "fn", of->syntax->name->text, &name)) {
        append(out->support, "static NOINLINE rw_term %s(rw_scope *", name);
        for (guint i = 0; i < of->routine.parameters.len; i++)
            g_string_append(out->support, ", rw_term");
        g_string_append(out->support, ");\n");
        vector_push(out->memory, &out->functions, of);
    }
    return name;
}
