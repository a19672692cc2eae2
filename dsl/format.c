// The author's line breaks and comments stay. Spacing and indentation are worked out from the
// tokens alone, and a line that is too long is broken, so a second run finds nothing to do.
#include "dsl/format.h"

#include "dsl/grammar.h"
#include "dsl/lexer.h"
#include "dsl/parser.h"

#include <string.h>

enum { MAX_WIDTH = 100, STEP = 2 };

typedef struct piece {
    const token *word;
    int width;
    int depth;   // Brackets around it; a bracket is outside itself.
    int opener;  // The index of the innermost of them, or of its partner if it closes; or -1.
    int column;  // Where it was put.
    int indent;  // Of the line where it was put.
    bool spaced; // From the one before, if they share a line.
    bool breaks; // A line starts with it.
} piece;

typedef struct printer {
    GArray *tokens;
    piece *pieces;
    GString *text;
    int item; // The index of the current item's first piece.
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
        depth += opens(word);
        opener = opens(word) ? i : closes(word) ? pieces[opener].opener : opener;
    }
    return pieces;
}

// ---- Indentation

// Whether a line that starts here goes on with an expression of the line before.
static bool continues_expression(const token *word) {
    int before = word[-1].kind, kind = word->kind;
    if (before == TOKEN_ELSE || before == TOKEN_THEN || before == TOKEN_BECOMES ||
        (before >= TOKEN_OR && before <= TOKEN_PERCENT && !word[-1].tight_after))
        return true;
    return (kind >= TOKEN_OR && kind <= TOKEN_PERCENT && !word->tight_after) ||
           kind == TOKEN_THEN || kind == TOKEN_JOIN ||
           (kind >= TOKEN_BECOMES && kind <= TOKEN_STAYS) || kind == TOKEN_WITH;
}

// The first piece of the clause, statement or example that goes on at `index`.
static int clause_start(const printer *out, int index) {
    while (--index > out->item) {
        const piece *here = &out->pieces[index];
        int kind = here->word->kind;
        if (here->depth == 0 &&
            (kind == TOKEN_LET || kind == TOKEN_EXAMPLE || kind == TOKEN_ARROW ||
             kind == TOKEN_ON || here->word[-1].kind == TOKEN_SEMICOLON))
            break;
        if (here->depth == 0 && here->breaks && here->indent <= STEP)
            break;
    }
    return index;
}

static int outer_indent(const printer *out, int index) {
    const token *word = out->pieces[index].word;
    const piece *start = &out->pieces[clause_start(out, index)];
    int before = word[-1].kind;
    bool nested = continues_expression(word) ||
                  (start->word->kind == TOKEN_LET && !start->word->starts_item &&
                   (before == TOKEN_ASSIGN || word->kind == TOKEN_ELSE)) ||
                  (start->word->kind == TOKEN_REQUIRE && word->kind == TOKEN_ELSE) ||
                  (start->word->kind == TOKEN_EXAMPLE && word->kind != TOKEN_EXAMPLE);
    if (nested)
        return start->indent + STEP;
    // The alternatives of a named pattern line up after their bars, with their guards beneath.
    if (out->pieces[out->item].word->kind == TOKEN_PATTERN && word->kind != TOKEN_BAR) {
        if (before != TOKEN_ASSIGN)
            return start->word->kind == TOKEN_BAR || start->indent > STEP ? 2 * STEP : STEP;
        for (const piece *next = &out->pieces[index + 1];
             !next->word->starts_item && next->word->kind != TOKEN_END_OF_FILE; next++)
            if (next->depth == 0 && next->word->kind == TOKEN_BAR && next->breaks)
                return 2 * STEP;
    }
    return STEP;
}

static int indent_at(const printer *out, int index) {
    const piece *here = &out->pieces[index];
    if (here->word->starts_item || here->word->kind == TOKEN_END_OF_FILE)
        return 0;
    if (here->opener < 0)
        return outer_indent(out, index);
    const piece *opener = &out->pieces[here->opener];
    if (closes(here->word))
        return opener->indent;
    int indent = opener[1].breaks ? opener->indent + STEP : opener[1].column;
    return continues_expression(here->word) ? indent + STEP : indent;
}

// ---- Long lines

// The higher, the better a place to break; 0 where none is allowed.
static int break_quality(const token *word) {
    switch (word->kind) {
    case TOKEN_EXAMPLE: return 12;
    case TOKEN_ARROW: return word[1].kind == TOKEN_OPEN ? 5 : 9;
    case TOKEN_WITH:
    case TOKEN_BECOMES: return 9;
    case TOKEN_BAR: return word[-1].kind == TOKEN_ASSIGN ? 0 : 9;
    default: break;
    }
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
    return word->kind == TOKEN_JOIN || word[-1].kind == TOKEN_ASSIGN ||
           (after_operand && word->kind >= TOKEN_EQUAL && word->kind <= TOKEN_PERCENT &&
            !word->tight_before);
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

// Of the places up to `overflow`, the last of the best kind in the outermost brackets; or 0.
static int choose_break(const printer *out, int first, int overflow) {
    int best = 0, best_score = INT_MIN;
    for (int i = first + 1; i <= overflow; i++) {
        int quality = follows_heading(out, i) ? 11 : break_quality(out->pieces[i].word);
        int score = quality - 16 * out->pieces[i].depth;
        if (quality > 0 && score >= best_score) {
            best = i;
            best_score = score;
        }
    }
    return best;
}

// Gives columns to the line that starts at `first`, and returns the index after it.
static int place_line(printer *out, int first) {
    piece *pieces = out->pieces;
    int indent = indent_at(out, first), column = indent, end = first;
    do {
        column += end > first && pieces[end].spaced;
        pieces[end].indent = indent;
        pieces[end].column = column;
        column += pieces[end].width;
        int chosen = column > MAX_WIDTH ? choose_break(out, first, end) : 0;
        if (chosen) {
            pieces[chosen].breaks = true;
            return chosen;
        }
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
        if (out->text->len == 0)
            newlines = 0;
        else if (newlines == 0)
            g_string_append(out->text, "  ");
        else
            g_string_append_printf(out->text, "%s%*s", newlines > 1 ? "\n\n" : "\n", indent, "");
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

static GString *print_tokens(GArray *tokens) {
    g_autofree piece *pieces = make_pieces(tokens);
    printer out = {.tokens = tokens, .pieces = pieces, .text = g_string_new(NULL)};
    for (int first = 0;;) {
        if (pieces[first].word->starts_item)
            out.item = first;
        print_gap(&out, first);
        if (pieces[first].word->kind == TOKEN_END_OF_FILE)
            return out.text;
        int end = place_line(&out, first);
        print_line(&out, first, end);
        first = end;
    }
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
