// The author's line breaks and comments stay. Spacing and indentation are worked out from the
// tokens alone, and a line that is too long is broken, so a second run finds nothing to do.
#include "dsl/format.h"

#include "dsl/grammar.h"
#include "dsl/lexer.h"
#include "dsl/parser.h"

#include <string.h>

enum { MAX_WIDTH = 100, MAX_ALIGNMENT = 60, STEP = 2 };

typedef struct piece {
    const token *word;
    int width;
    int depth;   // Brackets around it; a bracket is outside itself.
    int opener;  // The index of the innermost of them, or of its partner if it closes; or -1.
    int closer;  // Its partner, if it opens.
    int column;  // Where it was put.
    int indent;  // Of the line where it was put.
    bool spaced; // From the one before, if they share a line.
    bool in_example;
    bool breaks; // A line starts with it.
} piece;

typedef struct printer {
    GArray *tokens;
    piece *pieces;
    GString *text;
    int item; // The index of the current item's first piece.
    bool has_broken;
} printer;

static bool opens(const token *word) {
    return word->kind >= TOKEN_OPEN && word->kind <= TOKEN_OPEN_ATTRS;
}

static bool closes(const token *word) {
    return word->kind >= TOKEN_CLOSE && word->kind <= TOKEN_CLOSE_ATTRS;
}

static bool ends_operand(const token *word) {
    return (word->kind >= TOKEN_NAME && word->kind <= TOKEN_NONE) || closes(word);
}

static bool needs_space(const token *left, const token *right) {
    // Without it, `1 . 2` would become a float and `a . b` one name.
    if (right->kind == TOKEN_DOT && !closes(left))
        return left->kind == TOKEN_INT || right[1].kind == TOKEN_NAME;
    if (left->kind == TOKEN_JOIN && left->indent >= 0)
        return true;
    if (left->tight_after || right->tight_before || left->kind == TOKEN_DOT)
        return false;
    switch (right->kind) {
    case TOKEN_COMMA:
    case TOKEN_SEMICOLON:
    case TOKEN_COLON:
    case TOKEN_DOT:
    case TOKEN_CLOSE:
    case TOKEN_CLOSE_LIST: return false;
    case TOKEN_CLOSE_ATTRS: return left->kind != TOKEN_OPEN_ATTRS;
    case TOKEN_OPEN:
    case TOKEN_OPEN_LIST:
    case TOKEN_ELLIPSIS:
        if (ends_operand(left))
            return false;
        break;
    default: break;
    }
    return left->kind != TOKEN_OPEN && left->kind != TOKEN_OPEN_LIST;
}

static piece *make_pieces(const GArray *tokens) {
    piece *pieces = g_new0(piece, tokens->len);
    for (int i = 0, opener = -1, depth = 0; i < (int)tokens->len; i++) {
        const token *word = &g_array_index(tokens, token, i);
        depth -= closes(word);
        pieces[i] = (piece){.word = word,
                            .width = (int)g_utf8_strlen(token_start(word), word->place.length),
                            .depth = depth,
                            .opener = opener,
                            .spaced = i > 0 && needs_space(word - 1, word),
                            .breaks = word->indent >= 0};
        pieces[i].in_example = word->kind == TOKEN_EXAMPLE ||
                               (i > 0 && !word->starts_item && pieces[i - 1].in_example);
        if (closes(word))
            pieces[opener].closer = i;
        depth += opens(word);
        opener = opens(word) ? i : closes(word) ? pieces[opener].opener : opener;
    }
    return pieces;
}

// ---- Indentation

static const piece *anchor_of(const printer *out, const token *word) {
    const piece *anchor = &out->pieces[token_at(out->tokens, word->anchor) - out->pieces->word];
    // The branches of `else if` line up with the first.
    if (anchor->word->kind == TOKEN_IF && anchor->word[-1].kind == TOKEN_ELSE && !anchor->breaks)
        return anchor_of(out, anchor->word - 1);
    return anchor;
}

static int hanging_indent(const printer *out, const token *word) {
    const piece *anchor = anchor_of(out, word);
    bool leads = anchor->breaks || opens(anchor->word - 1);
    if (word->hang == HANG_NESTED || (word->hang == HANG_CONTINUED && !leads) ||
        anchor->column > MAX_ALIGNMENT)
        return anchor->indent + STEP;
    return anchor->column + (word->hang == HANG_UNDER ? STEP : 0);
}

// The alternatives of a named pattern line up, whether or not the first has a bar.
static bool lacks_leading_bar(const printer *out, const piece *first) {
    if (out->pieces[out->item].word->kind != TOKEN_PATTERN ||
        first->word[-1].kind != TOKEN_ASSIGN || first->word->kind == TOKEN_BAR)
        return false;
    for (; !first->word->starts_item && first->word->kind != TOKEN_END_OF_FILE; first++)
        if (first->depth == 0 && first->word->kind == TOKEN_BAR && first->breaks)
            return true;
    return false;
}

static int indent_at(const printer *out, int index) {
    const piece *here = &out->pieces[index];
    const token *word = here->word;
    if (word->starts_item || word->kind == TOKEN_END_OF_FILE)
        return 0;
    if (word->hang)
        return MAX(STEP, hanging_indent(out, word));
    if (here->opener < 0)
        return (here->in_example && word->kind != TOKEN_EXAMPLE) || lacks_leading_bar(out, here)
                   ? 2 * STEP
                   : STEP;
    const piece *opener = &out->pieces[here->opener];
    // Attributes hang from the line where their node starts.
    bool follows_operands = opener->word->kind == TOKEN_OPEN_ATTRS && closes(opener->word - 1);
    int base = follows_operands && !opener->breaks ? out->pieces[opener[-1].opener].indent
                                                   : opener->indent;
    if (closes(word))
        return base;
    if (opener[1].breaks)
        return base + STEP;
    return opener[1].column <= MAX_ALIGNMENT ? opener[1].column : base + 2 * STEP;
}

// ---- Long lines

enum { BRACKET_COST = 16 };

// The higher, the better a place to break; 0 where none is allowed.
static int break_quality(const token *word) {
    switch (word->kind) {
    case TOKEN_WHERE:
    case TOKEN_EXAMPLE: return 12;
    case TOKEN_ARROW: return word[1].kind == TOKEN_OPEN ? 1 : 9;
    case TOKEN_WITH: return word[-1].kind == TOKEN_STAYS ? 8 : 9;
    case TOKEN_STAYS:
    case TOKEN_BECOMES: return 9;
    case TOKEN_BAR: return word[-1].kind == TOKEN_ASSIGN ? 0 : word[-1].kind == TOKEN_NAME ? 3 : 9;
    default: break;
    }
    if (word[-1].kind == TOKEN_OPEN_ATTRS && !closes(word))
        return BRACKET_COST + 2;
    if (word[-1].kind == TOKEN_SEMICOLON)
        return 10;
    bool after_operand = ends_operand(word - 1) || word[-1].kind == TOKEN_ELLIPSIS;
    if (after_operand && word->kind >= TOKEN_IF && word->kind <= TOKEN_ELSE)
        return word->kind == TOKEN_THEN ? 6 : 8;
    if (word[-1].kind == TOKEN_COMMA && !closes(word))
        return 7;
    if (word->kind == TOKEN_OR || word->kind == TOKEN_AND)
        return word->kind == TOKEN_OR ? 5 : 4;
    if (word->kind == TOKEN_ON || (word[-1].kind == TOKEN_COLON && !word[-1].tight_after))
        return 2;
    return word[-1].kind == TOKEN_ASSIGN || (after_operand && word->kind >= TOKEN_EQUAL &&
                                             word->kind <= TOKEN_PERCENT && !word->tight_before);
}

// Whether the item's heading, such as `rule name:` or `fn f(x) =`, ends just before `index`.
static bool follows_heading(const printer *out, int index) {
    int kind = out->pieces[out->item].word->kind;
    int end = kind == TOKEN_RULE ? TOKEN_COLON : TOKEN_ASSIGN;
    if (out->pieces[index - 1].word->kind != end || out->pieces[index - 1].depth > 0 ||
        !(token_is_soft(kind) || kind == TOKEN_LET) || kind == TOKEN_TRAIT)
        return false;
    for (int i = index - 2; i > out->item; i--)
        if (out->pieces[i].depth == 0 && out->pieces[i].word->kind == end)
            return false;
    return true;
}

// Of the places from `from` to `overflow`, the last of the best kind in the outermost brackets; or
// 0.
static int choose_break(const printer *out, int from, int overflow) {
    int best = 0, best_score = INT_MIN;
    for (int i = from; i <= overflow; i++) {
        int quality = follows_heading(out, i) ? 11 : break_quality(out->pieces[i].word);
        // Brackets that close in time are left whole.
        int opener = out->pieces[i].opener;
        if (opener >= 0 && out->pieces[opener].closer < overflow &&
            out->pieces[i - 1].word->kind == TOKEN_OPEN_ATTRS)
            quality = 1;
        int score = quality - BRACKET_COST * out->pieces[i].depth;
        if (quality > 0 && score >= best_score) {
            best = i;
            best_score = score;
        }
    }
    return best;
}

// Attributes that do not fit on a line get lines of their own, and so does what is too far right.
static int break_line(printer *out, int first, int chosen) {
    int opener = out->pieces[chosen].opener;
    if (opener >= first && (out->pieces[opener].word->kind == TOKEN_OPEN_ATTRS ||
                            out->pieces[opener].column >= MAX_ALIGNMENT)) {
        chosen = opener + 1;
    }
    out->pieces[chosen].breaks = out->has_broken = true;
    return chosen;
}

// Gives columns to the line that starts at `first`, and returns the index after it.
static int place_line(printer *out, int first) {
    piece *pieces = out->pieces;
    int indent = indent_at(out, first), column = indent, end = first, untried = first + 2;
    do {
        column += end > first && pieces[end].spaced;
        pieces[end].indent = indent;
        pieces[end].column = column;
        column += pieces[end].width;
        if (column <= MAX_WIDTH)
            continue;
        int chosen = choose_break(out, untried, end);
        untried = MAX(untried, end + 1);
        if (chosen)
            return break_line(out, first, chosen);
    } while (!pieces[++end].breaks);
    return end;
}

// ---- Printing

// Ends the line before `index`, and prints the comments and at most one blank line between.
static void print_gap(printer *out, int index) {
    const token *word = out->pieces[index].word;
    const char *at = word->place.source->text + token_gap_start(out->tokens, word);
    const char *end = token_start(word);
    int indent = indent_at(out, index) + (closes(word) ? STEP : 0), newlines = 0;
    for (; at < end; at++) {
        newlines += *at == '\n';
        if (*at != '#')
            continue;
        const char *comment_end = memchr(at, '\n', end - at), *last = comment_end;
        while (g_ascii_isspace(last[-1]))
            last--;
        if (newlines > 0 && out->text->len > 0)
            g_string_append_printf(out->text, "%s%*s", newlines > 1 ? "\n\n" : "\n", indent, "");
        else if (out->text->len > 0)
            g_string_append(out->text, "  ");
        g_string_append_len(out->text, at, last - at);
        at = comment_end - 1;
        newlines = 0;
    }
    if (out->text->len > 0)
        g_string_append(out->text, newlines > 1 && word->kind != TOKEN_END_OF_FILE ? "\n\n" : "\n");
}

static void print_line(printer *out, int first, int end) {
    g_string_append_printf(out->text, "%*s", out->pieces[first].indent, "");
    for (int i = first; i < end; i++) {
        const token *word = out->pieces[i].word;
        if (i > first && out->pieces[i].spaced)
            g_string_append_c(out->text, ' ');
        g_string_append_len(out->text, token_start(word), word->place.length);
    }
}

// Attributes are on one line, or else between the lines of their braces.
static void spread_attrs(printer *out) {
    for (guint i = 0; i < out->tokens->len; i++) {
        const piece *here = &out->pieces[i];
        if (!here->breaks || here->opener < 0)
            continue;
        piece *opener = &out->pieces[here->opener];
        if (opener->word->kind == TOKEN_OPEN_ATTRS)
            opener[1].breaks = out->pieces[opener->closer].breaks = true;
    }
}

static void print_all(printer *out) {
    for (int first = 0;;) {
        if (out->pieces[first].word->starts_item)
            out->item = first;
        print_gap(out, first);
        if (out->pieces[first].word->kind == TOKEN_END_OF_FILE)
            return;
        int end = place_line(out, first);
        print_line(out, first, end);
        first = end;
    }
}

// A new break can move earlier lines, so only a pass that makes none is final.
static GString *print_tokens(GArray *tokens) {
    printer out = {.tokens = tokens, .pieces = make_pieces(tokens), .text = g_string_new(NULL)};
    do {
        out.has_broken = false;
        g_string_truncate(out.text, 0);
        spread_attrs(&out);
        print_all(&out);
    } while (out.has_broken);
    g_free(out.pieces);
    return out.text;
}

GString *format_source(const source *file, diagnostics *report) {
    g_autoptr(GArray) tokens = lex(file);
    return mark_tokens(tokens, report) ? print_tokens(tokens) : NULL;
}

location first_difference(const source *file, const GString *text) {
    uint32_t same = 0;
    while (same < file->length && same < text->len && file->text[same] == text->str[same])
        same++;
    return same == file->length && same == text->len ? (location){0} : (location){file, same, 0};
}
