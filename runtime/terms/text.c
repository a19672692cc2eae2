// Terms in words, for messages.
#include "terms/term.h"

#include <stdlib.h>

enum { MAX_SHOWN_ITEMS = 12, MAX_SHOWN_BYTES = 60 };

static const char *list_text(rw_scope *scope, rw_term list) {
    const char *text = "";
    for (int i = 0; i < list.count && i < MAX_SHOWN_ITEMS; i++)
        text = rw_format(scope->scratch, "%s%s%s", text, i ? ", " : "",
                         rw_term_text(scope, list.items[i]));
    return rw_format(scope->scratch, "[%s%s]", text, list.count > MAX_SHOWN_ITEMS ? ", ..." : "");
}

// The fewest digits that give the number back.
static const char *float_text(rw_scope *scope, rw_term number) {
    rw_dtype dtype = number.count > 0 ? (rw_dtype)number.count : RW_F64;
    for (int digits = 6;; digits++) {
        const char *text = rw_format(scope->scratch, "%.*g", digits, number.real);
        if (digits == 17 || rw_round_to(strtod(text, NULL), dtype) == number.real)
            return text;
    }
}

// " = " and the data, if there is little.
static const char *data_text(rw_scope *scope, rw_term term) {
    const rw_tensor *tensor = rw_term_tensor(term);
    if (!tensor || rw_tensor_count(tensor) > MAX_SHOWN_ITEMS || !rw_tensor_count(tensor))
        return "";
    return rw_format(scope->scratch, " = %s", rw_term_text(scope, rw_fn_data(scope, term)));
}

static const char *value_text(rw_scope *scope, rw_term term) {
    const rw_value *value = term.value;
    return rw_format(scope->scratch, "`%s` (%s, %s%s%s)", rw_value_text(value).text,
                     value->node->op->name, rw_dtype_name(value->facts.dtype),
                     value->facts.shape ? rw_shape_text(value->facts.shape).text : "",
                     data_text(scope, term));
}

const char *rw_term_text(rw_scope *scope, rw_term term) {
    rw_arena *arena = scope->scratch;
    switch (term.kind) {
    case RW_TERM_NONE: return "none";
    case RW_TERM_UNDECIDED:
        return term.text ? rw_format(arena, "undecided: %s", term.text) : "undecided";
    case RW_TERM_BOOL: return term.integer ? "true" : "false";
    case RW_TERM_INT:
        return rw_term_is_known(term) ? rw_format(arena, "%lld", (long long)term.integer) : "?";
    case RW_TERM_FLOAT: return float_text(scope, term);
    case RW_TERM_STRING: return rw_format(arena, "\"%.*s\"", MAX_SHOWN_BYTES, term.text);
    case RW_TERM_DTYPE: return rw_dtype_name((rw_dtype)term.integer);
    case RW_TERM_VALUE: return value_text(scope, term);
    case RW_TERM_OP: return term.op->name;
    case RW_TERM_SHAPE: return rw_format(arena, "%s", rw_shape_text(term.shape).text);
    case RW_TERM_TENSOR:
        return rw_format(arena, "%s%s", rw_tensor_type_text(term.tensor).text,
                         data_text(scope, term));
    case RW_TERM_GRAPH: return rw_format(arena, "a graph of %d nodes", term.closure->nodes.count);
    case RW_TERM_ATTR: return "an opaque attribute";
    default: return list_text(scope, term);
    }
}
