// Completion puts a placeholder at the cursor, mends the text and compiles it. The parser then
// tells which keywords fit there, and the checker what kind of name it took the placeholder for.
#include "compiler/lower/lower.h"
#include "compiler/lsp/server.h"
#include "dsl/grammar.h"

#include <string.h>

static const char placeholder[] = "_cursor_";

// The protocol's CompletionItemKind.
typedef enum icon {
    ICON_FUNCTION = 3,
    ICON_CONSTRUCTOR = 4,
    ICON_FIELD = 5,
    ICON_VARIABLE = 6,
    ICON_CLASS = 7,
    ICON_INTERFACE = 8,
    ICON_MODULE = 9,
    ICON_PROPERTY = 10,
    ICON_KEYWORD = 14,
    ICON_FILE = 17,
    ICON_ENUM_MEMBER = 20,
    ICON_CONSTANT = 21,
    ICON_STRUCT = 22,
    ICON_TYPE = 25,
} icon;

// The order in the list.
typedef enum rank { RANK_LOCAL, RANK_OWN, RANK_KEYWORD, RANK_PRELUDE, RANK_HELPER } rank;

typedef struct menu {
    server *server;
    const view *seen;
    const char *qualifier; // The `onnx.` of `onnx.Co`. Clients take a dot to start a new word.
    const char *typed;     // The `Co`.
    GHashTable *labels;
    GPtrArray *items;
} menu;

bool has_letters(const char *name, const char *letters) {
    for (; *name && *letters; name++)
        letters += g_ascii_tolower(*name) == g_ascii_tolower(*letters);
    return !*letters;
}

static bool wants(const menu *shown, const char *name) {
    size_t skipped = strlen(shown->qualifier);
    return strncmp(name, shown->qualifier, skipped) == 0 &&
           has_letters(name + skipped, shown->typed) && !strstr(name, placeholder) &&
           strcmp(name, "_") != 0 && !g_hash_table_contains(shown->labels, name);
}

static void offer(menu *shown, referent what, icon look, rank order, const char *detail) {
    if (!wants(shown, what.name))
        return;
    g_hash_table_add(shown->labels, (char *)what.name);
    const char *label = what.name + strlen(shown->qualifier);
    g_autofree char *sort_text = g_strdup_printf("%d%s", order, label);
    server *self = shown->server;
    g_ptr_array_add(shown->items,
                    OBJECT("label", text_value(label), "kind", number_value(look), "sortText",
                           text_value(sort_text), "detail", text_value(detail), "data",
                           number_value(self->offered_before + self->offered->len)));
    g_array_append_val(self->offered, what);
}

static void offer_words(menu *shown, const char *const *words, icon look, rank order) {
    for (; *words; words++)
        offer(shown, (referent){REFERS_TO_WORD, .name = *words}, look, order, NULL);
}

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

static void offer_keywords(menu *shown, const token_kinds *expected) {
    for (int kind = 0; kind < MAX_TOKEN_KINDS; kind++) {
        const char *spelling = token_spelling(kind);
        bool is_literal = kind >= TOKEN_TRUE && kind <= TOKEN_NOT;
        if (expected->has[kind] && spelling && g_ascii_isalpha(*spelling) &&
            !(is_literal && expected->has[TOKEN_RULE]))
            offer_words(shown, WORDS(spelling), ICON_KEYWORD, RANK_KEYWORD);
    }
}

// Outside functions.rw, the prelude's functions are there for its meanings, and rw(5) has none.
static rank rank_of(const symbol *entry) {
    if (!entry->home->is_prelude)
        return RANK_OWN;
    bool is_helper = entry->kind == SYMBOL_FUNCTION &&
                     !g_str_has_suffix(entry->place.source->path, "/functions.rw");
    return is_helper ? RANK_HELPER : RANK_PRELUDE;
}

static void offer_symbols(menu *shown, unsigned kinds) {
    static const icon icons[] = {[SYMBOL_OP] = ICON_CLASS,
                                 [SYMBOL_TRAIT] = ICON_INTERFACE,
                                 [SYMBOL_FUNCTION] = ICON_FUNCTION,
                                 [SYMBOL_CONSTANT] = ICON_CONSTANT,
                                 [SYMBOL_PATTERN] = ICON_CONSTRUCTOR,
                                 [SYMBOL_RECORD] = ICON_STRUCT};
    const module *home = shown->seen->home;
    for (int i = 0; i < NAME_TABLE_COUNT && home->names[i]; i++) {
        GHashTableIter walk;
        void *name, *value;
        g_hash_table_iter_init(&walk, home->names[i]);
        while (g_hash_table_iter_next(&walk, &name, &value)) {
            const symbol *entry = value;
            if (!(kinds & 1U << entry->kind) || !wants(shown, name) ||
                find_symbol(home, name) != entry ||
                (rank_of(entry) == RANK_HELPER && !*shown->typed))
                continue;
            g_autofree char *detail = brief_signature(entry);
            offer(shown, (referent){REFERS_TO_SYMBOL, name, .symbol = entry}, icons[entry->kind],
                  rank_of(entry), detail);
        }
    }
}

static void offer_variables(menu *shown, const binding *scope) {
    pool *memory = shown->seen->checked->program->memory;
    for (; scope; scope = scope->outer)
        if (scope->variable->name)
            offer(shown, (referent){REFERS_TO_VARIABLE, scope->name, .variable = scope->variable},
                  ICON_VARIABLE, RANK_LOCAL, type_text(memory, scope->variable->type));
}

static void offer_attributes_of(menu *shown, const GPtrArray *attrs, const op_set *ops) {
    EACH (const ast_attr_declaration, attr, attrs) {
        g_autoptr(GString) detail = g_string_new(NULL);
        append_attribute(detail, attr);
        offer(shown, (referent){REFERS_TO_ATTRIBUTE, attr->name->text, .ops = ops}, ICON_PROPERTY,
              RANK_LOCAL, detail->str);
    }
}

static void offer_attributes(menu *shown, const op_set *ops) {
    EACH (const op, member, ops ? &ops->members : &shown->seen->checked->program->ops)
        for (guint i = member->versions.len; i > 0; i--)
            offer_attributes_of(shown, ((op_version *)member->versions.pdata[i - 1])->syntax->attrs,
                                ops);
}

static void offer_fields(menu *shown, const record *owner) {
    EACH (const ast_parameter, field, owner->fields) {
        g_autoptr(GString) detail = g_string_new(NULL);
        append_parameter(detail, field);
        offer(shown,
              (referent){REFERS_TO_FIELD, field->name->text, .record = owner, .field = field},
              ICON_FIELD, RANK_LOCAL, detail->str);
    }
}

static void offer_ports(menu *shown, const ast_item *item, const GPtrArray *ports) {
    EACH (const ast_port, port, ports)
        offer(shown, (referent){REFERS_TO_PORT, port->name->text, .port = port, .item = item},
              ICON_VARIABLE, RANK_LOCAL, NULL);
}

static void offer_parts_of_op(menu *shown, const ast_item *item, mention_kind kind) {
    const symbol *owner = find_symbol(shown->seen->home, item->name->text);
    if (owner && owner->kind == SYMBOL_OP)
        offer_attributes_of(shown, item->op->attrs,
                            op_set_of_one(shown->seen->checked->program, owner->declared));
    if (kind == MENTION_PORT_TYPE) {
        offer_words(shown, dtype_names, ICON_TYPE, RANK_PRELUDE);
        return;
    }
    offer_ports(shown, item, item->op->operands);
    offer_ports(shown, item, item->op->outputs);
}

static void offer_targets(menu *shown) {
    EACH (const target, each, &shown->seen->checked->program->targets)
        offer(shown, (referent){REFERS_TO_ITEM, each->item->name->text, .item = each->item},
              ICON_MODULE, each->home->is_prelude ? RANK_PRELUDE : RANK_OWN, NULL);
}

static void offer_patterns(menu *shown, const mention *noted) {
    offer_variables(shown, noted->scope);
    bool is_open = type_is(noted->subject, TYPE_ANY);
    if (is_open || type_is(noted->subject, TYPE_DTYPE))
        offer_words(shown, dtype_names, ICON_TYPE, RANK_OWN);
    if (is_open || type_is(noted->subject, TYPE_VALUE) || type_is(noted->subject, TYPE_OP))
        offer_symbols(shown, 1 << SYMBOL_OP | 1 << SYMBOL_TRAIT | 1 << SYMBOL_PATTERN);
    offer_symbols(shown, 1 << SYMBOL_CONSTANT);
}

static void offer_expressions(menu *shown, const mention *noted) {
    offer_variables(shown, noted->scope);
    offer_symbols(shown, 1 << SYMBOL_OP | 1 << SYMBOL_FUNCTION | 1 << SYMBOL_CONSTANT |
                             1 << SYMBOL_RECORD);
    offer_words(shown, WORDS("known", "proven"), ICON_FUNCTION, RANK_PRELUDE);
    offer_words(shown, WORDS("inf", "nan", "pi"), ICON_CONSTANT, RANK_PRELUDE);
    offer_words(shown, dtype_names, ICON_TYPE, RANK_PRELUDE);
}

static void offer_types(menu *shown) {
    for (base_type base = TYPE_ANY; base < TYPE_RECORD; base++)
        offer_words(shown, WORDS(base_types[base].name), ICON_TYPE, RANK_OWN);
    offer_symbols(shown, 1 << SYMBOL_RECORD);
}

static void offer_names(menu *shown, const mention *noted) {
    const ast_item *item = item_around(shown->seen, noted->place);
    if (!item)
        return;
    bool lists_ops = item->kind == ITEM_TRAIT || item->kind == ITEM_PERMISSION;
    switch (noted->kind) {
    case MENTION_BINDING: break;
    case MENTION_PATTERN: offer_patterns(shown, noted); break;
    case MENTION_EXPRESSION: offer_expressions(shown, noted); break;
    case MENTION_HEAD:
        offer_symbols(shown, 1 << SYMBOL_OP | 1 << SYMBOL_TRAIT | !lists_ops << SYMBOL_PATTERN);
        break;
    case MENTION_OP: offer_symbols(shown, 1 << SYMBOL_OP); break;
    case MENTION_TRAIT: offer_symbols(shown, 1 << SYMBOL_TRAIT); break;
    case MENTION_ATTRIBUTE: offer_attributes(shown, noted->ops); break;
    case MENTION_FIELD: offer_fields(shown, noted->record); break;
    case MENTION_TARGET: offer_targets(shown); break;
    case MENTION_TYPE: offer_types(shown); break;
    case MENTION_DTYPES: offer_symbols(shown, 1 << SYMBOL_CONSTANT); G_GNUC_FALLTHROUGH;
    case MENTION_DTYPE: offer_words(shown, dtype_names, ICON_TYPE, RANK_OWN); break;
    case MENTION_PORT_TYPE:
    case MENTION_PORT: offer_parts_of_op(shown, item, noted->kind); break;
    case MENTION_PHASE: offer_words(shown, phase_names, ICON_ENUM_MEMBER, RANK_OWN); break;
    case MENTION_MODIFIER:
        offer_words(shown, numerics_names, ICON_KEYWORD, RANK_OWN);
        offer_words(shown, WORDS("opt_in"), ICON_KEYWORD, RANK_OWN);
    }
}

// `word` ends with the placeholder, which starts at `start`.
static void complete_word(menu *shown, const document *in, const token *word, uint32_t start) {
    server *self = shown->server;
    g_auto(mending) done = mend(word->place.source, word->place.offset);
    g_autofree char *qualifier = g_strndup(token_start(word), start - word->place.offset);
    shown->qualifier = qualifier;
    shown->seen = self->offered_view = view_new(self, in, done.text, done.insertions);
    const program *whole = shown->seen->checked->program;
    const source *file = shown->seen->file->source;
    if (!shown->seen->insertions)
        return;
    const mention *first =
        find_mention(whole, file, mended_offset(done.insertions, word->place.offset));
    const mention *last = find_mention(whole, file, mended_offset(done.insertions, start));
    offer_keywords(shown, &done.expected);
    if (first && !(*qualifier && first->variable))
        offer_names(shown, first);
    // What is before the dot is no dialect, and so has attributes or fields.
    shown->qualifier = "";
    if (*qualifier && shown->items->len == 0 && last && first &&
        (first->variable || find_symbol(shown->seen->home, g_strdelimit(qualifier, ".", '\0'))))
        offer_names(shown, last);
}

static void complete_path(menu *shown, const request *asked, uint32_t start) {
    const document *in = asked->document;
    g_autofree char *written = g_strndup(in->source->text + start, asked->offset - start);
    char *slash = strrchr(written, '/');
    size_t kept = slash ? (size_t)(slash - written) + 1 : 0;
    written[kept] = '\0';
    g_autofree char *near = g_path_get_dirname(in->path);
    const char *folders[] = {near, shown->server->setup.stock_folder};
    g_autoptr(GHashTable) listed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(folders); i++) {
        g_autofree char *folder = g_canonicalize_filename(written, folders[i]);
        g_autoptr(GPtrArray) names = list_rule_files(folder);
        EACH (const char, name, names) {
            g_autofree char *path = g_build_filename(folder, name, NULL);
            if (!g_hash_table_add(listed, g_strdup(name)) || strcmp(path, in->path) == 0)
                continue;
            GVariant *edit = OBJECT("range", document_range(in, start + kept, asked->offset),
                                    "newText", text_value(name));
            g_ptr_array_add(shown->items,
                            OBJECT("label", text_value(name), "kind", number_value(ICON_FILE),
                                   "detail", i ? text_value("stock rules") : NULL, "textEdit",
                                   edit));
        }
    }
}

static bool is_word_byte(char byte) {
    return g_ascii_isalnum(byte) || byte == '_';
}

static void fill_menu(menu *shown, const request *asked) {
    const source *file = asked->document->source;
    uint32_t start = asked->offset, end = asked->offset;
    while (start > 0 && is_word_byte(file->text[start - 1]))
        start--;
    while (is_word_byte(file->text[end]) ||
           (file->text[end] == '.' && g_ascii_isalpha(file->text[end + 1])))
        end++;
    g_autofree char *typed = g_strndup(file->text + start, asked->offset - start);
    g_autofree char *text =
        g_strdup_printf("%.*s%s%s", (int)start, file->text, placeholder, file->text + end);
    g_autoptr(source) marked = source_from_text(file->path, text, strlen(text), NULL);
    g_autoptr(GArray) tokens = marked ? lex(marked) : NULL;
    const token *word = marked ? token_before(tokens, start + 1) : NULL;
    if (!word || word->place.offset + word->place.length <= start)
        return; // It is in a comment.
    ptrdiff_t index = word - &g_array_index(tokens, token, 0);
    const char *trigger = get_text(asked->params, "context.triggerCharacter");
    bool is_in_number = g_ascii_isdigit(*typed) ||
                        (index > 1 && word[-1].kind == TOKEN_DOT && word[-2].kind == TOKEN_INT);
    shown->typed = typed;
    if (*token_start(word) == '"' && index > 0 && word[-1].kind == TOKEN_IMPORT)
        complete_path(shown, asked, word->place.offset + 1);
    else if (word->kind == TOKEN_NAME && !is_in_number && !(trigger && strpbrk(trigger, "\"/")))
        complete_word(shown, asked->document, word, start);
}

GVariant *complete(const request *asked) {
    server *self = asked->server;
    self->offered_before += self->offered->len;
    g_array_set_size(self->offered, 0);
    g_clear_pointer(&self->offered_view, view_free);
    g_autoptr(GHashTable) labels = g_hash_table_new(g_str_hash, g_str_equal);
    menu shown = {.server = self, .labels = labels, .items = g_ptr_array_new()};
    fill_menu(&shown, asked);
    // The prelude's helpers come only after a first letter.
    bool has_begun =
        asked->offset > 0 && is_word_byte(asked->document->source->text[asked->offset - 1]);
    return OBJECT("isIncomplete", g_variant_new_boolean(!has_begun), "items",
                  list_value(shown.items));
}

GVariant *resolve_completion(const request *asked) {
    const server *self = asked->server;
    int64_t number = get_number(asked->params, "data");
    if (!get_text(asked->params, "label"))
        return NULL;
    g_auto(GVariantDict) item = G_VARIANT_DICT_INIT(asked->params);
    if (number >= self->offered_before && number - self->offered_before < self->offered->len) {
        GVariant *text =
            describe(self->offered_view,
                     &g_array_index(self->offered, referent, number - self->offered_before));
        if (text)
            g_variant_dict_insert_value(&item, "documentation", text);
    }
    return g_variant_dict_end(&item);
}
