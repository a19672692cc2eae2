// What the name under the cursor stands for, where that is declared, and where else it is named.
#include "compiler/lsp/server.h"
#include "dsl/grammar.h"

#include <string.h>

enum { MAX_HIGHLIGHTS = 1000 };

const token *token_before(const GArray *tokens, uint32_t offset) {
    guint low = 0, high = tokens->len - 1;
    while (low < high) {
        guint middle = (low + high) / 2;
        if (g_array_index(tokens, token, middle).place.offset < offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low > 0 ? &g_array_index(tokens, token, low - 1) : NULL;
}

static const ast_port *find_port(const GPtrArray *ports, const char *name) {
    EACH (const ast_port, port, ports)
        if (strcmp(port->name->text, name) == 0)
            return port;
    return NULL;
}

// A port or an attribute of the op that `item` declares.
static void find_part_of_op(const view *seen, const ast_item *item, referent *found) {
    const symbol *owner = find_symbol(seen->home, item->name->text);
    found->item = item;
    found->port = find_port(item->op->operands, found->name);
    if (!found->port)
        found->port = find_port(item->op->outputs, found->name);
    if (owner && owner->kind == SYMBOL_OP && op_attr(owner->declared, found->name)) {
        found->kind = REFERS_TO_ATTRIBUTE;
        found->ops = op_set_of_one(seen->checked->program, owner->declared);
    } else if (found->port) {
        found->kind = REFERS_TO_PORT;
    }
}

static void find_field(const record *owner, referent *found) {
    EACH (const ast_parameter, field, owner->fields)
        if (strcmp(field->name->text, found->name) == 0) {
            found->kind = REFERS_TO_FIELD;
            found->record = owner;
            found->field = field;
        }
}

static void find_variable_or_part(const view *seen, const variable *bound, referent *found) {
    found->kind = REFERS_TO_VARIABLE;
    found->variable = representative(bound)->name ? representative(bound) : bound;
    // In a meaning or a condition, an op's operands and attributes are variables.
    const ast_item *item = item_around(seen, bound->place);
    if (!item || item->kind != ITEM_OP)
        return;
    referent part = *found;
    find_part_of_op(seen, item, &part);
    g_autoptr(GArray) places = declarations_of(seen, &part);
    for (guint i = 0; i < places->len; i++)
        if (g_array_index(places, location, i).offset == bound->place.offset)
            *found = part;
}

static void find_global(const view *seen, bool only_records, referent *found) {
    found->symbol = find_symbol(seen->home, found->name);
    if (found->symbol && (!only_records || found->symbol->kind == SYMBOL_RECORD))
        found->kind = REFERS_TO_SYMBOL;
}

static void find_mentioned(const view *seen, const mention *noted, const ast_item *item,
                           referent *found) {
    const target *named;
    if (noted->variable) {
        find_variable_or_part(seen, noted->variable, found);
        return;
    }
    switch (noted->kind) {
    case MENTION_ATTRIBUTE:
        found->kind = REFERS_TO_ATTRIBUTE;
        found->ops = noted->ops;
        break;
    case MENTION_FIELD: find_field(noted->record, found); break;
    case MENTION_TARGET:
        named = g_hash_table_lookup(seen->checked->program->targets_by_name, found->name);
        found->kind = named ? REFERS_TO_ITEM : REFERS_TO_NOTHING;
        found->item = named ? named->item : NULL;
        break;
    case MENTION_PORT:
    case MENTION_PORT_TYPE:
        if (item && item->kind == ITEM_OP)
            find_part_of_op(seen, item, found);
        break;
    case MENTION_PHASE:
    case MENTION_MODIFIER:
    case MENTION_DTYPE: break;
    default: find_global(seen, noted->kind == MENTION_TYPE, found);
    }
}

// The checker notes neither the names that an item declares, nor what an error made it skip.
static void find_unmentioned(const view *seen, const ast_item *item, referent *found) {
    bool names_item = item && item->name && item->name->place.offset == found->place.offset;
    if (names_item && !defined_name(item)) {
        found->kind = REFERS_TO_ITEM;
        found->item = item;
    } else if (!names_item && item && item->kind == ITEM_OP) {
        find_part_of_op(seen, item, found);
    } else if (!names_item && item && item->kind == ITEM_RECORD) {
        const symbol *owner = find_symbol(seen->home, item->name->text);
        if (owner && owner->kind == SYMBOL_RECORD)
            find_field(owner->record, found);
    }
    if (found->kind == REFERS_TO_WORD)
        find_global(seen, false, found);
}

referent referent_at(const view *seen, const token *word, uint32_t offset) {
    program *whole = seen->checked->program;
    const source *file = seen->file->source;
    uint32_t start = mended_offset(seen->insertions, word->place.offset);
    uint32_t part = MIN(offset - word->place.offset, word->place.length);
    if (start + word->place.length > file->length)
        return (referent){0};
    // Of `layer.strides`, the part under the cursor has a mention of its own.
    while (part > 0 && token_start(word)[part - 1] != '.')
        part--;
    const mention *noted = find_mention(whole, file, start + part);
    noted = noted ? noted : find_mention(whole, file, start);
    location place = noted ? noted->place : (location){file, start, word->place.length};
    g_autofree char *name = g_strndup(file->text + place.offset, place.length);
    referent found = {.kind = REFERS_TO_WORD,
                      .name = g_string_chunk_insert_const(seen->names, name),
                      .place = place};
    if (noted)
        find_mentioned(seen, noted, item_around(seen, place), &found);
    else
        find_unmentioned(seen, item_around(seen, place), &found);
    return found;
}

static bool is_name(const token *word) {
    return word && (word->kind == TOKEN_NAME || word->kind == TOKEN_STRING ||
                    g_ascii_isalpha(*token_start(word)));
}

static referent referent_among(const GArray *tokens, const view *seen, uint32_t offset) {
    // The cursor may also be just after the name.
    const token *word = token_before(tokens, offset + 1);
    word = is_name(word) ? word : token_before(tokens, offset);
    if (!is_name(word) || offset > word->place.offset + word->place.length)
        return (referent){0};
    return referent_at(seen, word, offset);
}

referent referent_under_cursor(const request *asked, const view *seen) {
    g_autoptr(GArray) tokens = lex(asked->document->source);
    return referent_among(tokens, seen, asked->offset);
}

GPtrArray *ops_with_attribute(const view *seen, const referent *attribute) {
    const vector *among = attribute->ops ? &attribute->ops->members : &seen->checked->program->ops;
    GPtrArray *owners = g_ptr_array_new();
    EACH (op, each, among)
        if (op_attr(each, attribute->name) &&
            !(each->original && vector_has(among, each->original) &&
              op_attr(each->original, attribute->name)))
            g_ptr_array_add(owners, each);
    return owners;
}

GArray *declarations_of(const view *seen, const referent *of) {
    GArray *places = g_array_new(false, false, sizeof(location));
    location only = {0};
    if (of->kind == REFERS_TO_SYMBOL && of->symbol->kind == SYMBOL_OP) {
        EACH (const op_version, version, &of->symbol->declared->versions)
            g_array_prepend_val(places, version->syntax->name->place);
    } else if (of->kind == REFERS_TO_ATTRIBUTE) {
        g_autoptr(GPtrArray) owners = ops_with_attribute(seen, of);
        EACH (const op, owner, owners)
            g_array_append_val(places, latest_attribute(owner, of->name)->name->place);
    } else if (of->kind == REFERS_TO_ITEM && of->item->kind == ITEM_IMPORT) {
        only.source = of->item->imported ? of->item->imported->source : NULL;
    } else {
        only = of->kind == REFERS_TO_SYMBOL     ? of->symbol->place
               : of->kind == REFERS_TO_VARIABLE ? of->variable->place
               : of->kind == REFERS_TO_PORT     ? of->port->name->place
               : of->kind == REFERS_TO_FIELD    ? of->field->name->place
               : of->kind == REFERS_TO_ITEM     ? of->item->name->place
                                                : only;
    }
    if (only.source)
        g_array_append_val(places, only);
    return places;
}

const ast_attr_declaration *latest_attribute(const op *owner, const char *name) {
    const ast_attr_declaration *latest = NULL;
    for (guint i = owner->versions.len; i > 0 && !latest; i--)
        latest = version_attr(owner->versions.pdata[i - 1], name);
    return latest;
}

GVariant *find_definition(const request *asked) {
    const view *seen = mended_view(asked->server, asked->document);
    referent found = referent_under_cursor(asked, seen);
    g_autoptr(GArray) places = declarations_of(seen, &found);
    if (places->len == 0)
        return NULL;
    GPtrArray *all = g_ptr_array_new();
    for (guint i = 0; i < places->len; i++)
        g_ptr_array_add(all, location_value(asked->server, asked->document, seen,
                                            g_array_index(places, location, i)));
    return list_value(all);
}

static location first_declaration(const view *seen, const referent *of) {
    g_autoptr(GArray) places = declarations_of(seen, of);
    return places->len ? g_array_index(places, location, 0) : (location){0};
}

GVariant *find_highlights(const request *asked) {
    const view *seen = mended_view(asked->server, asked->document);
    const char *text = asked->document->source->text;
    g_autoptr(GArray) tokens = lex(asked->document->source);
    referent wanted = referent_among(tokens, seen, asked->offset);
    location declared = first_declaration(seen, &wanted);
    if (!declared.source)
        return NULL;
    // A variable is named only in its own item.
    const ast_item *item =
        wanted.kind == REFERS_TO_VARIABLE ? item_around(seen, wanted.place) : NULL;
    uint32_t start = item ? original_offset(seen->insertions, item->place.offset) : 0;
    uint32_t end = item ? start + item->place.length : NO_OFFSET;
    GPtrArray *all = g_ptr_array_new();
    int tries = 0;
    for (const char *at = strstr(text + start, wanted.name);
         at && (uint32_t)(at - text) < end && tries++ < MAX_HIGHLIGHTS;
         at = strstr(at + 1, wanted.name)) {
        uint32_t offset = (uint32_t)(at - text);
        referent other = referent_among(tokens, seen, offset);
        location place = first_declaration(seen, &other);
        if (place.source == declared.source && place.offset == declared.offset &&
            original_offset(seen->insertions, other.place.offset) == offset)
            g_ptr_array_add(all, OBJECT("range", range_value(asked->server, asked->document, seen,
                                                             other.place)));
    }
    return list_value(all);
}
