// At each syntax error this inserts what the grammar needs before it can take the next token, and
// if nothing helps, blanks that token. It works on text, since the tree is made of places in one.
#include "dsl/mend.h"

#include "dsl/automaton.h"
#include "dsl/grammar.h"

#include <string.h>

// Each try reads its item again, so a file has an allowance of bytes beyond the first reading.
enum { MAX_REREAD_BYTES = 1 << 20, MAX_FILLERS = 40 };

// What ends something comes before what starts something, so that filling comes to an end.
static const int fillers[] = {TOKEN_CLOSE,     TOKEN_CLOSE_LIST, TOKEN_CLOSE_ATTRS, TOKEN_SEMICOLON,
                              TOKEN_THEN,      TOKEN_ELSE,       TOKEN_ARROW,       TOKEN_ASSIGN,
                              TOKEN_COLON,     TOKEN_NAME,       TOKEN_IN,          TOKEN_OPEN,
                              TOKEN_OPEN_LIST, TOKEN_OPEN_ATTRS, TOKEN_INT,         TOKEN_STRING};

typedef struct mender {
    mending *done;
    uint32_t cursor;
    int64_t allowance;
    GString *item;     // The one being mended.
    uint32_t start;    // Its offset in the original.
    uint32_t inserted; // Into it, so far.
} mender;

static item_probe probe_text(const GString *text, uint32_t limit) {
    g_autoptr(source) file = source_from_text("", text->str, text->len, NULL);
    return file ? probe_item(file, limit) : (item_probe){.is_hopeless = true};
}

static const char *filler_after(const item_probe *probe) {
    for (size_t i = 0; i < G_N_ELEMENTS(fillers); i++)
        if (probe->accepts.has[fillers[i]])
            return fillers[i] == TOKEN_NAME     ? "_"
                   : fillers[i] == TOKEN_INT    ? "1"
                   : fillers[i] == TOKEN_STRING ? "\"\""
                                                : token_spelling(fillers[i]);
    return NULL;
}

// Inserts `first`, and then fillers, until the parser gets past the token that stopped it.
static bool fill(mender *state, item_probe *stuck, const char *first) {
    uint32_t length = 0;
    const char *filler = first;
    for (int i = 0; filler && i < MAX_FILLERS && state->allowance > 0; i++) {
        g_autofree char *spaced = g_strconcat(" ", filler, " ", NULL);
        g_string_insert(state->item, stuck->gap + length, spaced);
        length += strlen(spaced);
        state->allowance -= (int64_t)state->item->len;
        item_probe now = probe_text(state->item, NO_OFFSET);
        if (now.is_whole || (!stuck->is_at_end && now.stop > stuck->stop + length)) {
            insertion made = {state->start + stuck->gap - state->inserted, length};
            g_array_append_val(state->done->insertions, made);
            state->inserted += length;
            *stuck = now;
            return true;
        }
        bool has_ended = now.accepts.has[TOKEN_END_OF_ITEM] || strcmp(first, ",") == 0;
        filler = has_ended || now.is_hopeless ? NULL : filler_after(&now);
    }
    g_string_erase(state->item, stuck->gap, length);
    return false;
}

static void mend_errors(mender *state, item_probe probe) {
    while (!probe.is_whole && !probe.is_hopeless && state->allowance > 0 &&
           (probe.is_at_end || state->start + probe.stop - state->inserted != state->cursor)) {
        if (!probe.is_at_end && probe.accepts.has[TOKEN_COMMA] && fill(state, &probe, ","))
            continue;
        if (fill(state, &probe, filler_after(&probe)))
            continue;
        if (probe.is_at_end)
            return;
        memset(state->item->str + probe.stop, ' ', probe.stop_length);
        state->allowance -= (int64_t)state->item->len;
        probe = probe_text(state->item, NO_OFFSET);
    }
}

// Takes the tokens from `first` up to `end` as one item.
static void take_item(mender *state, const token *first, const token *end, bool may_be_broken) {
    g_autoptr(GString) item =
        g_string_new_len(token_start(first), end->place.offset - first->place.offset);
    state->item = item;
    state->start = first->place.offset;
    state->inserted = 0;
    if (may_be_broken)
        mend_errors(state, probe_text(item, NO_OFFSET));
    g_string_append_len(state->done->text, item->str, (gssize)item->len);
    if (state->cursor >= state->start && state->cursor < end->place.offset) {
        const GArray *all = state->done->insertions;
        uint32_t cursor = mended_offset(all, state->cursor) - mended_offset(all, state->start);
        item_probe probe = probe_text(item, cursor);
        if (probe.stop == cursor)
            state->done->expected = probe.accepts;
    }
}

// After an open bracket, the parser may have run on into the items that follow.
static void take_broken_items(mender *state, const token *first, const token *end) {
    for (const token *word = first + 1; word <= end; word++)
        if (word == end || may_start_item(word, first->indent)) {
            take_item(state, first, word, true);
            first = word;
        }
}

mending mend(const source *file, uint32_t cursor) {
    g_autoptr(GArray) tokens = lex(file);
    g_autoptr(diagnostics) ignored = diagnostics_new();
    mark_tokens(tokens, ignored);
    const token *first = &g_array_index(tokens, token, 0);
    mending done = {.text = g_string_new_len(file->text, first->place.offset),
                    .insertions = g_array_new(false, false, sizeof(insertion))};
    mender state = {.done = &done, .cursor = cursor, .allowance = MAX_REREAD_BYTES};
    while (first->kind != TOKEN_END_OF_FILE) {
        const token *end = first + 1;
        while (end->kind != TOKEN_END_OF_FILE && !end->starts_item)
            end++;
        if (first->is_broken)
            take_broken_items(&state, first, end);
        else
            take_item(&state, first, end, false);
        first = end;
    }
    return done;
}

void mending_clear(mending *done) {
    if (done->text)
        g_string_free(done->text, true);
    g_clear_pointer(&done->insertions, g_array_unref);
}

uint32_t mended_offset(const GArray *insertions, uint32_t original) {
    uint32_t mended = original;
    for (guint i = 0; insertions && i < insertions->len; i++) {
        insertion each = g_array_index(insertions, insertion, i);
        mended += each.offset <= original ? each.length : 0;
    }
    return mended;
}

uint32_t original_offset(const GArray *insertions, uint32_t mended) {
    for (guint i = 0; insertions && i < insertions->len; i++) {
        insertion each = g_array_index(insertions, insertion, i);
        if (mended > each.offset)
            mended -= MIN(each.length, mended - each.offset);
    }
    return mended;
}
