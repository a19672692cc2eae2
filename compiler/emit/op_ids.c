// The header by which librwc's own code knows the prelude's ops.
#include "compiler/emit/emit.h"

#include <inttypes.h>

// Macros of keys, and no enumeration, so that a new op changes the id of no other.
void emit_op_ids(const program *whole, GString *header) {
    g_string_append(header, "// An op's id is its `key`, whatever its version.\n"
                            "#pragma once\n\n#include <stdint.h>\n\n");
    EACH (const op, each, &whole->ops) {
        g_autofree char *name = g_strdelimit(g_strdup(each->full_name), ".", '_');
        append(header, "#define RW_OP_%s UINT64_C(0x%016" PRIx64 ")\n", name, each->key);
    }
}
