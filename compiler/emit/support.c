// The names that generated code shares, each declared when it is first needed.
#include "compiler/emit/emit.h"

#include <inttypes.h>

static bool is_new(emitter *out, const char *name) {
    return !g_hash_table_contains(out->declared, name) &&
           g_hash_table_add(out->declared, (char *)name);
}

const char *quoted_path(emitter *out, const source *file) {
    const char *quoted = g_hash_table_lookup(out->paths, file);
    if (!quoted) {
        quoted = c_string(out->memory, file->path);
        g_hash_table_insert(out->paths, (source *)file, (char *)quoted);
    }
    return quoted;
}

const char *op_key_name(emitter *out, const op *of) {
    const char *name = pool_format(out->memory, "OP_%s", of->c_name);
    if (is_new(out, name))
        append(out->support, "#define %s UINT64_C(0x%016" PRIx64 ")\n", name, of->key);
    return name;
}

const char *op_name_record(emitter *out, const op *of) {
    const char *name = pool_format(out->memory, "op_%s", of->c_name);
    if (is_new(out, name)) {
        const char *twin = of->twins.len ? op_name_record(out, of->twins.pdata[0]) : NULL;
        append(out->support, "static const rw_op_name %s = {\"%s\", \"%s\", %s%s};\n", name,
               of->dialect, of->name, twin ? "&" : "", twin ? twin : "NULL");
    }
    return name;
}

// After its first op, for the reader.
static const char *set_name(emitter *out, const op_set *of) {
    const op *first = of->members.pdata[0];
    EACH (const op, member, &of->members)
        if (first->original && !member->original)
            first = member;
    return pool_format(out->memory, "%s_%d", first->name, of->id);
}

const char *op_set_test(emitter *out, const op_set *of) {
    const char *name = pool_format(out->memory, "is_%s", set_name(out, of));
    if (!is_new(out, name))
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
    const char *name = pool_format(out->memory, "ops_%s", set_name(out, of));
    if (!is_new(out, name))
        return name;
    g_autoptr(GString) items = g_string_new(NULL);
    EACH (const op, member, &of->members)
        append(items, "&%s,%s", op_name_record(out, member),
               member_index % 6 == 5 ? "\n    " : " ");
    append(out->support, "static const rw_op_name *const %s[] = {%sNULL};\n", name, items->str);
    return name;
}

const char *function_name(emitter *out, function *of) {
    const char *name = pool_format(out->memory, "fn%d_%s", of->id, of->syntax->name->text);
    if (is_new(out, name)) {
        append(out->support, "static NOINLINE rw_term %s(rw_scope *", name);
        for (guint i = 0; i < of->routine.parameters.len; i++)
            g_string_append(out->support, ", rw_term");
        g_string_append(out->support, ");\n");
        vector_push(out->memory, &out->functions, of);
    }
    return name;
}
