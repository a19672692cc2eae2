// Descriptions, in Markdown: a declaration as it was written, its comment, and what follows from
// it.
#include "compiler/lsp/server.h"
#include "dsl/grammar.h"

#include <string.h>

enum { MAX_CODE_LINES = 16, MAX_LISTED_OPS = 24, MAX_SHOWN_ATTRIBUTES = 4 };

static const char *const glossary[][2] = {
    {"exact", "The rule leaves every value the same."},
    {"rounding", "The two sides are equal in real arithmetic, and results move only by rounding. "
                 "This is the default."},
    {"fast", "The rule may change results, and runs only with `--numerics=fast`."},
    {"opt_in", "The rule runs only if `--enable` or `--only` names it."},
    {"priority", "Among the rules that match at one node, the highest goes first."},
    {"phase", "The phases are `lower`, `simplify`, `fuse` and `late`. They run in that order, each "
              "until nothing changes."},
    {"const", "`const P` is a constant that also matches `P`."},
    {"same", "Inside a `...`, `same P` is one value for all the items."},
    {"stays", "The rule must not fire on this example."},
    {"require", "`require C else \"why\"; E` is `E` if `C` holds, and else undecided."},
    {"known", "`known(e)` is false if `e` is undecided, or is or holds a size that is not known."},
    {"proven", "`proven(c)` is true if `c` is true, and false if it is false or undecided."},
};

char *comment_above(location place) {
    const char *text = place.source->text;
    uint32_t start = line_start_of(place), end = start;
    if (start + strspn(text + start, " \t") < place.offset)
        return NULL;
    // If the last line starts with `##`, a plain comment above that is about something else.
    const char *mark = NULL;
    while (start > 0) {
        uint32_t above = line_start_of((location){place.source, start - 1, 0});
        const char *line = text + above + strspn(text + above, " \t");
        mark = mark ? mark : strncmp(line, "##", 2) == 0 ? "##" : "#";
        if (strncmp(line, mark, strlen(mark)) != 0 || strncmp(line, "# --", 4) == 0)
            break;
        start = above;
    }
    GString *comment = g_string_new(NULL);
    for (const char *line = text + start; line < text + end; line += strcspn(line, "\n") + 1) {
        line += strspn(line, " \t");
        line += strspn(line, "#");
        line += *line == ' ';
        g_string_append_len(g_string_append(comment, comment->len ? "\n" : ""), line,
                            (gssize)strcspn(line, "\n"));
    }
    return g_string_free(comment, comment->len == 0);
}

static void add_paragraph(GString *text, const char *paragraph) {
    if (paragraph && *paragraph)
        g_string_append_printf(text, "%s%s", text->len ? "\n\n" : "", paragraph);
}

static void add_code(GString *text, const char *code) {
    g_auto(GStrv) lines = g_strsplit(code, "\n", MAX_CODE_LINES + 1);
    add_paragraph(text, "```rw");
    for (int i = 0; lines[i]; i++)
        g_string_append_printf(text, "\n%s", i < MAX_CODE_LINES ? lines[i] : "  ...");
    g_string_append(text, "\n```");
}

static void add_comment(GString *text, location place) {
    g_autofree char *comment = comment_above(place);
    add_paragraph(text, comment);
}

// What hover leaves out of an item: its body and its examples.
static const location *body_of(const ast_item *item) {
    if (item->kind == ITEM_FUNCTION && item->function->body)
        return &item->function->body->place;
    if (item->kind == ITEM_RULE)
        return &((ast_pattern *)item->rule->roots->pdata[0])->place;
    if (item->kind == ITEM_OP && item->op->meaning)
        return &item->op->meaning->place;
    if (item->kind == ITEM_OP && item->op->examples->len > 0)
        return &((ast_example *)item->op->examples->pdata[0])->place;
    return NULL;
}

static void add_item(GString *text, const ast_item *item) {
    const location *body = body_of(item);
    g_autoptr(source) head =
        source_from_text("", item->place.source->text + item->place.offset,
                         body ? body->offset - item->place.offset : item->place.length, NULL);
    g_autoptr(GArray) tokens = lex(head);
    const token *last = token_before(tokens, head->length);
    if (body && tokens->len > 2 && (last->kind == TOKEN_ASSIGN || last->kind == TOKEN_COLON))
        last--;
    g_autofree char *code =
        g_strndup(head->text, last ? last->place.offset + last->place.length : 0);
    add_code(text, code);
    add_comment(text, item->place);
}

static void add_declaration(GString *text, const view *seen, location name) {
    const ast_item *item = item_around(seen, name);
    if (item)
        add_item(text, item);
}

static void add_ops(GString *text, const char *heading, void *const *ops, guint count) {
    if (count == 0)
        return;
    add_paragraph(text, heading);
    for (guint i = 0; i < MIN(count, MAX_LISTED_OPS); i++)
        g_string_append_printf(text, "%s `%s`", i ? "," : "", ((const op *)ops[i])->full_name);
    if (count > MAX_LISTED_OPS)
        g_string_append_printf(text, " and %u more", count - MAX_LISTED_OPS);
    g_string_append_c(text, '.');
}

static void describe_symbol(GString *text, const view *seen, const referent *of) {
    program *whole = seen->checked->program;
    const symbol *named = of->symbol;
    g_autoptr(GArray) places = declarations_of(seen, of);
    for (guint i = 0; i < places->len; i++)
        add_declaration(text, seen, g_array_index(places, location, i));
    if (named->kind == SYMBOL_OP)
        add_ops(text, "As a pattern it also matches", named->op->twins.pdata, named->op->twins.len);
    if (named->kind == SYMBOL_TRAIT) {
        const vector *members = &trait_members(whole, named->trait)->members;
        add_ops(text, "Its ops are", members->pdata, members->len);
    }
    if (named->kind == SYMBOL_FUNCTION && !named->function->syntax->result &&
        named->function->progress == FINISHED) {
        g_autoptr(pool) memory = pool_new();
        add_paragraph(text, pool_format(memory, "It gives `%s`.",
                                        type_text(memory, named->function->result)));
    }
}

static void describe_variable(GString *text, const variable *bound) {
    g_autoptr(pool) memory = pool_new();
    add_code(text, pool_format(memory, "%s: %s%s", bound->name, bound->is_constant ? "const " : "",
                               type_text(memory, bound->type)));
    if (bound->ops)
        add_ops(text, "It comes from", bound->ops->members.pdata, bound->ops->members.len);
}

static void describe_attribute(GString *text, const view *seen, const referent *of) {
    g_autoptr(GPtrArray) owners = ops_with_attribute(seen, of);
    g_autoptr(GPtrArray) shown = g_ptr_array_new_with_free_func(g_free);
    EACH (const op, owner, owners) {
        const ast_attr_declaration *attr = latest_attribute(owner, of->name);
        g_autoptr(GString) code = g_string_new(NULL);
        append_attribute(code, attr);
        if (shown->len == MAX_SHOWN_ATTRIBUTES ||
            g_ptr_array_find_with_equal_func(shown, code->str, g_str_equal, NULL))
            continue;
        g_ptr_array_add(shown, g_strdup(code->str));
        add_code(text, code->str);
        add_comment(text, attr->name->place);
    }
    add_ops(text, "An attribute of", owners->pdata, owners->len);
}

static void describe_part(GString *text, const referent *of) {
    g_autoptr(GString) line = g_string_new(NULL);
    if (of->kind == REFERS_TO_FIELD)
        append_parameter(line, of->field);
    else
        append_port(line, of->port);
    add_code(text, line->str);
    add_comment(text, (of->kind == REFERS_TO_FIELD ? of->field->name : of->port->name)->place);
    if (of->kind == REFERS_TO_FIELD)
        g_string_printf(line, "A field of `%s`.", of->record->name);
    else
        g_string_printf(line, "An %s of `%s`.",
                        g_ptr_array_find(of->item->op->operands, of->port, NULL) ? "operand"
                                                                                 : "output",
                        of->item->name->text);
    add_paragraph(text, line->str);
}

static void describe_item(GString *text, const view *seen, const ast_item *item) {
    if (item->kind == ITEM_IMPORT) {
        if (item->imported)
            add_code(text, item->imported->source->path);
        return;
    }
    add_item(text, item);
    EACH (const rule, lowered, &seen->checked->program->rules)
        if (lowered->item == item)
            g_string_append_printf(text, "\n\nIt is `%s`, and runs in the phase `%s`.",
                                   numerics_names[lowered->numerics], phase_names[lowered->phase]);
}

GVariant *markdown_value(const char *text) {
    return text && *text ? OBJECT("kind", text_value("markdown"), "value", text_value(text)) : NULL;
}

GVariant *describe(const view *seen, const referent *of) {
    g_autoptr(GString) text = g_string_new(NULL);
    switch (of->kind) {
    case REFERS_TO_NOTHING: break;
    case REFERS_TO_VARIABLE: describe_variable(text, of->variable); break;
    case REFERS_TO_SYMBOL: describe_symbol(text, seen, of); break;
    case REFERS_TO_ATTRIBUTE: describe_attribute(text, seen, of); break;
    case REFERS_TO_PORT:
    case REFERS_TO_FIELD: describe_part(text, of); break;
    case REFERS_TO_ITEM: describe_item(text, seen, of->item); break;
    case REFERS_TO_WORD:
        for (size_t i = 0; i < G_N_ELEMENTS(glossary); i++)
            if (strcmp(glossary[i][0], of->name) == 0)
                add_paragraph(text, glossary[i][1]);
    }
    return markdown_value(text->str);
}

GVariant *hover(const request *asked) {
    const view *seen = mended_view(asked->server, asked->document);
    referent found = referent_under_cursor(asked, seen);
    GVariant *contents = describe(seen, &found);
    return contents ? OBJECT("contents", contents, "range",
                             range_value(asked->server, asked->document, seen, found.place))
                    : NULL;
}
