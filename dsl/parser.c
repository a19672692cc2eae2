// Feeds tokens to the grammar item by item. Items have no terminator: indentation parts them, which
// also tells where to go on after an error.
#include "dsl/parser.h"

#include "dsl/automaton.h"
#include "dsl/grammar.h"
#include "dsl/syntax_error.h"

#include <string.h>

typedef struct reader {
    tree_builder tree;
    token *next;
    int indent; // Of the item being read.
    bool seeks; // What is not a declaration is a pattern to search for.
} reader;

static bool is_word(const token *word) {
    return word->kind == TOKEN_NAME || token_is_soft(word->kind);
}

// `rule fuse` starts an item, and `target("native")` or `pattern` alone is a name.
static bool is_item_keyword(const token *word) {
    if (word->kind == TOKEN_IMPORT)
        return word[1].kind == TOKEN_STRING || is_word(word + 1);
    return word->kind > TOKEN_IMPORT && word->kind <= TOKEN_PHASE && is_word(word + 1);
}

bool may_start_item(const token *word, int indent) {
    if (word->kind == TOKEN_END_OF_FILE)
        return true;
    if (word->indent < 0 || word->indent > indent)
        return false;
    // A slash there is a comment in the style of C, not a division.
    return word->kind == TOKEN_SLASH || word->kind == TOKEN_TWO_SLASHES ||
           (word->kind >= TOKEN_IMPORT && word->kind <= TOKEN_NOT) || word->kind == TOKEN_LET ||
           word->kind == TOKEN_ON || word->kind == TOKEN_OPEN || word->kind == TOKEN_OPEN_LIST;
}

static bool is_capitalized(const token *name) {
    const char *start = token_start(name), *part = start + name->place.length;
    while (part > start && part[-1] != '.')
        part--;
    return g_ascii_isupper(part[strspn(part, "_")]);
}

// Whether a bar joins two op names, as in `Add|Sub(x, y)`, or parts alternatives: `x | Neg(x)`.
static bool joins_ops(const token *bar) {
    bool touches = bar[-1].place.offset + bar[-1].place.length == bar->place.offset;
    return (touches || is_capitalized(bar - 1)) && is_word(bar + 1) && bar[2].kind != TOKEN_COLON;
}

static int kind_in_context(const void *parser, const token *word) {
    if (word->kind == TOKEN_BAR && automaton_accepts(parser, TOKEN_JOIN) && joins_ops(word))
        return TOKEN_JOIN;
    if (!token_is_soft(word->kind))
        return word->kind;
    bool is_keyword =
        word->starts_item ? is_item_keyword(word) : automaton_accepts(parser, word->kind);
    return is_keyword ? word->kind : TOKEN_NAME;
}

// Gives the parser the next token, or the end of the item. Returns what it gave, or TOKEN_INVALID.
static int advance(reader *input, void *parser, const token *first) {
    token *word = input->next;
    bool at_boundary = word != first && may_start_item(word, input->indent);
    if (at_boundary && automaton_accepts(parser, TOKEN_END_OF_ITEM)) {
        automaton(parser, TOKEN_END_OF_ITEM, word);
        return TOKEN_END_OF_ITEM;
    }
    int kind = kind_in_context(parser, word);
    if ((at_boundary && is_item_keyword(word)) || !automaton_accepts(parser, kind)) {
        report_syntax_error(input->tree.report, parser, first, word, at_boundary);
        return TOKEN_INVALID;
    }
    word->kind = kind;
    automaton(parser, kind, input->next++);
    return kind;
}

static bool names_what_it_declares(const token *word) {
    return word->kind == TOKEN_LET || (is_item_keyword(word) && word->kind != TOKEN_RULE &&
                                       word->kind != TOKEN_PHASE && word->kind != TOKEN_EXTERN);
}

// Notes what the broken item from `first` might have declared. After an open bracket it may have
// run on into others. Outside its parentheses, an op also names its attributes and traits.
static void note_losses(reader *input, const token *first) {
    ast_file *file = input->tree.file;
    file->lacks_import |= first->kind == TOKEN_IMPORT;
    int depth = 0;
    for (const token *word = first + 1; word < input->next; word++) {
        const token *before = word - 1;
        depth += (word->kind == TOKEN_OPEN) - (word->kind == TOKEN_CLOSE);
        bool starts = before == first || may_start_item(before, input->indent) ||
                      (before == first + 1 && first->kind == TOKEN_EXTERN);
        if (is_word(word) &&
            ((starts && names_what_it_declares(before)) || (first->kind == TOKEN_OP && depth <= 0)))
            tree_append(file->lost_names, tree_name(&input->tree, word));
    }
}

static bool starts_declaration(const token *word) {
    return word->kind == TOKEN_LET || word->kind == TOKEN_ON ||
           (is_item_keyword(word) && word->kind != TOKEN_RULE);
}

static void read_item(reader *input) {
    tree_builder *tree = &input->tree;
    token *first = input->next;
    first->starts_item = true;
    input->indent = first->indent;
    tree->item = KEEP(tree, ast_item, .names = tree_list(tree));
    tree->too_deep = false;

    void *parser = automatonAlloc(g_malloc, tree);
    if (input->seeks && !starts_declaration(first))
        automaton(parser, TOKEN_SEARCH, first);
    int given;
    do
        given = advance(input, parser, first);
    while (given > TOKEN_END_OF_ITEM && !tree->too_deep);
    automatonFree(parser, g_free);

    if (tree->too_deep) {
        report_error(tree->report, input->next[-1].place,
                     "brackets and operators nest deeper than the limit of %d", MAX_NESTING);
    } else if (given == TOKEN_END_OF_ITEM) {
        tree->item->place = location_join(first->place, input->next[-1].place);
        tree_append(tree->file->items, tree->item);
    }
    while (input->next == first || !may_start_item(input->next, input->indent))
        input->next++;
    first->is_broken = tree->too_deep || given != TOKEN_END_OF_ITEM;
    if (first->is_broken)
        note_losses(input, first);
}

static ast_file *new_file(void) {
    ast_file *file = g_atomic_rc_box_new0(ast_file);
    file->blocks = g_ptr_array_new_with_free_func(g_free);
    file->lists = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    return file;
}

static ast_file *parse_tokens(GArray *tokens, bool seeks, diagnostics *report) {
    ast_file *file = new_file();
    reader input = {.tree = {.file = file, .tokens = tokens, .report = report},
                    .next = &g_array_index(tokens, token, 0),
                    .seeks = seeks};
    file->items = tree_list(&input.tree);
    file->lost_names = tree_list(&input.tree);
    while (input.next->kind != TOKEN_END_OF_FILE)
        read_item(&input);
    return file;
}

static ast_file *parse_source(source *text, bool seeks, diagnostics *report) {
    g_autoptr(GArray) tokens = lex(text);
    ast_file *file = parse_tokens(tokens, seeks, report);
    file->source = text;
    return file;
}

ast_file *parse(source *text, diagnostics *report) {
    return parse_source(text, false, report);
}

ast_file *parse_search(source *text, const GPtrArray *imported, diagnostics *report) {
    int earlier_errors = report->error_count, searches = 0;
    ast_file *file = parse_source(text, true, report);
    for (guint i = 0; i < file->items->len; i++) {
        const ast_item *item = file->items->pdata[i];
        if (item->kind == ITEM_RULE && ++searches == 2)
            report_error(report, item->place,
                         "this is a second pattern; put `|` between alternatives");
    }
    if (!searches && report->error_count == earlier_errors)
        report_error(report, (location){0}, "expected a pattern to search for");
    tree_builder tree = {.file = file};
    for (guint i = 0; i < imported->len; i++) {
        const ast_file *other = imported->pdata[i];
        ast_name *path = KEEP(&tree, ast_name, .text = other->source->path);
        tree_append(file->items,
                    KEEP(&tree, ast_item, ITEM_IMPORT, .name = path, .imported = other));
    }
    return file;
}

bool mark_tokens(GArray *tokens, diagnostics *report) {
    int earlier_errors = report->error_count;
    ast_file_unref(parse_tokens(tokens, false, report));
    return report->error_count == earlier_errors;
}

item_probe probe_item(const source *text, uint32_t limit) {
    G_STATIC_ASSERT(TOKEN_SEARCH < MAX_TOKEN_KINDS);
    g_autoptr(GArray) tokens = lex(text);
    g_autoptr(ast_file) file = new_file();
    g_autoptr(diagnostics) ignored = diagnostics_new();
    tree_builder tree = {.file = file, .tokens = tokens, .report = ignored};
    tree.item = KEEP(&tree, ast_item, .names = tree_list(&tree));
    token *word = &g_array_index(tokens, token, 0);
    word->starts_item = true;
    void *parser = automatonAlloc(g_malloc, &tree);
    for (; word->place.offset < limit && !tree.too_deep; word++) {
        int kind = kind_in_context(parser, word);
        if (!automaton_accepts(parser, kind))
            break;
        word->kind = kind;
        automaton(parser, kind, word);
    }
    item_probe probe = {word->place.offset, word->place.length, token_gap_start(tokens, word),
                        .is_at_end = word->kind == TOKEN_END_OF_FILE, .is_hopeless = tree.too_deep};
    for (int kind = 0; kind < MAX_TOKEN_KINDS; kind++)
        probe.accepts.has[kind] = automaton_accepts(parser, kind);
    probe.is_whole = probe.is_at_end && probe.accepts.has[TOKEN_END_OF_ITEM];
    automatonFree(parser, g_free);
    return probe;
}

ast_file *ast_file_ref(ast_file *file) {
    return g_atomic_rc_box_acquire(file);
}

static void clear_file(void *box) {
    ast_file *file = box;
    g_ptr_array_unref(file->blocks);
    g_ptr_array_unref(file->lists);
    g_clear_pointer(&file->source, source_unref);
}

void ast_file_unref(ast_file *file) {
    g_atomic_rc_box_release_full(file, clear_file);
}
