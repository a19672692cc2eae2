// What can be called, on one line, and which of its parameters the cursor is at. The call is found
// among the tokens, since it is seldom finished.
#include "compiler/lsp/server.h"
#include "dsl/grammar.h"

#include <string.h>

enum { MAX_SIGNATURES = 12 };

static void append_type(GString *text, const char *before, const ast_type *syntax) {
    if (!syntax)
        return;
    g_string_append(text, before);
    for (int i = 0; i < syntax->list_depth; i++)
        g_string_append_c(text, '[');
    g_string_append(text, syntax->name->text);
    for (int i = 0; i < syntax->list_depth; i++)
        g_string_append_c(text, ']');
}

void append_port(GString *text, const ast_port *port) {
    g_string_append_printf(text, "%s%s%s%s%s%s", port->name->text, port->optional ? "?" : "",
                           port->type ? ": " : "", port->type ? port->type->text : "",
                           port->variadic ? "..." : "", port->count ? port->count->text : "");
}

void append_attribute(GString *text, const ast_attr_declaration *attr) {
    g_string_append(text, attr->name->text);
    append_type(text, ": ", attr->type);
    g_autofree char *fallback = attr->fallback ? location_text(attr->fallback->place) : NULL;
    if (fallback)
        g_string_append_printf(text, " = %s", fallback);
    if (attr->versions.since)
        g_string_append_printf(text, " since %d", attr->versions.since);
    if (attr->versions.until)
        g_string_append_printf(text, " until %d", attr->versions.until);
}

void append_parameter(GString *text, const ast_parameter *parameter) {
    g_string_append(text, parameter->name->text);
    append_type(text, ": ", parameter->type);
}

typedef struct parameter_span {
    const char *name;
    size_t start, end; // In the label.
    bool is_positional, is_named, is_variadic;
} parameter_span;

typedef struct signature {
    GString *label;
    GArray *spans; // Of parameter_span.
} signature;

static signature begin_signature(const char *name) {
    return (signature){g_string_append_c(g_string_new(name), '('),
                       g_array_new(false, false, sizeof(parameter_span))};
}

static size_t begin_span(signature *made, guint index) {
    return g_string_append(made->label, index > 0 ? ", " : "")->len;
}

static void end_span(signature *made, parameter_span span) {
    span.end = made->label->len;
    g_array_append_val(made->spans, span);
}

static signature op_signature(const ast_op *syntax, bool is_brief) {
    signature made = begin_signature(syntax->name->text);
    EACH (const ast_port, port, syntax->operands) {
        size_t start = begin_span(&made, port_index);
        append_port(made.label, port);
        end_span(&made, (parameter_span){port->name->text, start, .is_positional = true,
                                         .is_variadic = port->variadic});
    }
    g_string_append(made.label, is_brief || syntax->attrs->len == 0 ? ")" : ") { ");
    if (is_brief)
        return made;
    EACH (const ast_attr_declaration, attr, syntax->attrs) {
        size_t start = begin_span(&made, attr_index);
        append_attribute(made.label, attr);
        end_span(&made, (parameter_span){attr->name->text, start, .is_named = true});
    }
    g_string_append(made.label, syntax->attrs->len ? " }" : "");
    if (syntax->since)
        g_string_append_printf(made.label, " since %d", syntax->since);
    if (syntax->until)
        g_string_append_printf(made.label, " until %d", syntax->until);
    return made;
}

// Of a function, a record or a named pattern.
static signature plain_signature(const symbol *of) {
    bool is_record = of->kind == SYMBOL_RECORD, is_pattern = of->kind == SYMBOL_PATTERN;
    g_autofree char *name = location_text(of->place);
    signature made = begin_signature(name);
    EACH (void, entry,
          is_record    ? of->record->fields
          : is_pattern ? of->pattern->syntax->parameters
                       : of->function->syntax->parameters) {
        const ast_parameter *parameter = is_pattern ? &(ast_parameter){entry, NULL} : entry;
        size_t start = begin_span(&made, entry_index);
        append_parameter(made.label, parameter);
        end_span(&made, (parameter_span){parameter->name->text, start, .is_positional = true,
                                         .is_named = is_record});
    }
    g_string_append_c(made.label, ')');
    if (of->kind == SYMBOL_FUNCTION)
        append_type(made.label, " -> ", of->function->syntax->result);
    return made;
}

static bool has_plain_signature(const symbol *of) {
    return of->kind == SYMBOL_FUNCTION || of->kind == SYMBOL_RECORD || of->kind == SYMBOL_PATTERN;
}

char *brief_signature(const symbol *of) {
    if (of->kind != SYMBOL_OP && !has_plain_signature(of))
        return NULL;
    const vector *versions = of->kind == SYMBOL_OP ? &of->op->versions : NULL;
    signature made =
        versions ? op_signature(((op_version *)versions->pdata[versions->len - 1])->syntax, true)
                 : plain_signature(of);
    g_array_unref(made.spans);
    return g_string_free(made.label, false);
}

// ---- The call around the cursor

typedef struct call {
    const token *callee;
    int position;       // Among the operands, or -1 among the attributes.
    const token *entry; // There, the first token of the one at the cursor, if it has begun.
} call;

static int nesting_of(const token *word) {
    int kind = word->kind;
    return (kind == TOKEN_OPEN || kind == TOKEN_OPEN_LIST || kind == TOKEN_OPEN_ATTRS) -
           (kind == TOKEN_CLOSE || kind == TOKEN_CLOSE_LIST || kind == TOKEN_CLOSE_ATTRS);
}

static bool touches_next(const token *word) {
    return word->place.offset + word->place.length == word[1].place.offset;
}

// The name that an opening bracket belongs to, or NULL.
static const token *callee_of(const token *first, const token *bracket) {
    const token *word = bracket;
    if (bracket->kind == TOKEN_OPEN_ATTRS && word > first && word[-1].kind == TOKEN_CLOSE)
        for (int depth = nesting_of(--word); depth < 0 && word > first;)
            depth += nesting_of(--word);
    if (word == first || bracket->kind == TOKEN_OPEN_LIST)
        return NULL;
    word--;
    bool repeats = word->kind == TOKEN_QUESTION || word->kind == TOKEN_STAR ||
                   word->kind == TOKEN_PLUS || word->kind == TOKEN_TWO_STARS;
    word -= repeats && word > first && touches_next(word - 1);
    bool declares = word > first && word[-1].kind >= TOKEN_OP && word[-1].kind <= TOKEN_RECORD;
    return !declares && (word->kind == TOKEN_NAME || token_is_soft(word->kind)) ? word : NULL;
}

static call call_around(const GArray *tokens, uint32_t offset) {
    const token *first = &g_array_index(tokens, token, 0), *last = token_before(tokens, offset);
    const token *separator = NULL;
    int depth = 0, commas = 0;
    for (ptrdiff_t i = last ? last - first : -1; i >= 0; i--) {
        const token *word = first + i;
        depth += nesting_of(word);
        commas += depth == 0 && word->kind == TOKEN_COMMA;
        if (!separator && (depth > 0 || (depth == 0 && word->kind == TOKEN_COMMA)))
            separator = word;
        const token *callee = depth > 0 ? callee_of(first, word) : NULL;
        if (callee)
            return (call){callee, word->kind == TOKEN_OPEN ? commas : -1,
                          separator[1].place.offset <= offset ? separator + 1 : NULL};
        if (depth > 0) {
            depth = commas = 0;
            separator = NULL;
        }
        if (word->indent == 0 && depth == 0)
            break;
    }
    return (call){0};
}

// Past the last parameter if none fits, which clients show as none.
static guint active_parameter(const signature *of, call at) {
    g_autofree char *entry = at.entry ? location_text(at.entry->place) : NULL;
    for (guint i = 0; i < of->spans->len; i++) {
        const parameter_span *span = &g_array_index(of->spans, parameter_span, i);
        if (at.position < 0 ? span->is_named && g_strcmp0(span->name, entry) == 0
                            : span->is_positional && (span->is_variadic || (int)i == at.position))
            return i;
    }
    return of->spans->len;
}

typedef struct help {
    const request *asked;
    const view *seen;
    call call;
    GPtrArray *signatures;
    guint active_parameter; // Of the first.
} help;

static void add_signature(help *given, signature made, location declared) {
    bool takes_offsets = get_flag(
        given->asked->server->capabilities,
        "textDocument.signatureHelp.signatureInformation.parameterInformation.labelOffsetSupport");
    GPtrArray *parameters = g_ptr_array_new();
    const char *label = made.label->str;
    for (guint i = 0; i < made.spans->len; i++) {
        parameter_span span = g_array_index(made.spans, parameter_span, i);
        g_autofree char *text = g_strndup(label + span.start, span.end - span.start);
        g_ptr_array_add(
            parameters,
            OBJECT("label", takes_offsets
                                ? LIST(number_value((int64_t)utf16_length(label, span.start)),
                                       number_value((int64_t)utf16_length(label, span.end)))
                                : text_value(text)));
    }
    guint active = active_parameter(&made, given->call);
    if (given->signatures->len == 0)
        given->active_parameter = active;
    const ast_item *item = item_around(given->seen, declared);
    g_autofree char *comment = item ? comment_above(item->place) : NULL;
    g_ptr_array_add(given->signatures,
                    OBJECT("label", text_value(label), "documentation", markdown_value(comment),
                           "parameters", list_value(parameters), "activeParameter",
                           number_value(active)));
    g_string_free(made.label, true);
    g_array_unref(made.spans);
}

// The latest version comes first.
static void add_op(help *given, const op *called) {
    for (guint i = called->versions.len; i > 0 && given->signatures->len < MAX_SIGNATURES; i--) {
        const ast_op *syntax = ((op_version *)called->versions.pdata[i - 1])->syntax;
        add_signature(given, op_signature(syntax, false), syntax->name->place);
    }
}

GVariant *help_with_signature(const request *asked) {
    g_autoptr(GArray) tokens = lex(asked->document->source);
    call at = call_around(tokens, asked->offset);
    if (!at.callee)
        return NULL;
    const view *seen = mended_view(asked->server, asked->document);
    referent callee = referent_at(seen, at.callee, at.callee->place.offset);
    const symbol *named = callee.kind == REFERS_TO_SYMBOL ? callee.symbol : NULL;
    const op_set *ops = callee.kind == REFERS_TO_VARIABLE ? callee.variable->ops : NULL;
    if (named && named->kind == SYMBOL_TRAIT)
        ops = trait_members(seen->checked->program, named->trait);
    help given = {asked, seen, at, g_ptr_array_new(), 0};
    if (ops)
        EACH (const op, member, &ops->members)
            add_op(&given, member);
    if (named && named->kind == SYMBOL_OP)
        add_op(&given, named->op);
    if (named && has_plain_signature(named))
        add_signature(&given, plain_signature(named), named->place);
    if (given.signatures->len == 0) {
        g_ptr_array_unref(given.signatures);
        return NULL;
    }
    return OBJECT("signatures", list_value(given.signatures), "activeSignature", number_value(0),
                  "activeParameter", number_value(given.active_parameter));
}
