#include "dsl/syntax_error.h"

#include "dsl/automaton.h"
#include "dsl/grammar.h"

#include <string.h>

enum { KIND_COUNT = TOKEN_CLOSE_ATTRS + 1, MAX_QUOTED_BYTES = 40 };

typedef struct expectation {
    bool kinds[KIND_COUNT]; // Accepted, and not yet put into words.
    GPtrArray *phrases;
} expectation;

static void drop(expectation *expected, int first, int last) {
    memset(expected->kinds + first, 0, (size_t)last - first + 1);
}

static void add_phrase(expectation *expected, const char *phrase) {
    g_ptr_array_add(expected->phrases, g_strdup(phrase));
}

// A whole class of tokens gets one phrase, and what could merely extend the last word gets none.
static void summarize(expectation *expected) {
    const bool *kinds = expected->kinds;
    if (kinds[TOKEN_TRUE]) {
        add_phrase(expected, kinds[TOKEN_RULE]    ? "a rule or a declaration"
                             : kinds[TOKEN_CONST] ? "a pattern"
                                                  : "an expression");
        drop(expected, TOKEN_IMPORT, TOKEN_ON);
    } else if (kinds[TOKEN_SLASH]) {
        add_phrase(expected, "an operator");
        drop(expected, TOKEN_NOT, TOKEN_JOIN);
        drop(expected, TOKEN_OR, TOKEN_PERCENT);
    } else if (kinds[TOKEN_JOIN]) {
        drop(expected, TOKEN_QUESTION, TOKEN_JOIN);
        drop(expected, TOKEN_PLUS, TOKEN_STAR);
        drop(expected, TOKEN_COLON, TOKEN_COLON);
    } else if (kinds[TOKEN_DOT]) {
        drop(expected, TOKEN_OPEN_ATTRS, TOKEN_DOT);
    }
}

static char *describe_expected(const void *parser) {
    static const char *const classes[KIND_COUNT] = {[TOKEN_NAME] = "a name",
                                                    [TOKEN_INT] = "an integer",
                                                    [TOKEN_FLOAT] = "a float",
                                                    [TOKEN_STRING] = "a string"};
    g_autoptr(GPtrArray) phrases = g_ptr_array_new_with_free_func(g_free);
    expectation expected = {.phrases = phrases};
    for (int kind = 0; kind < KIND_COUNT; kind++)
        expected.kinds[kind] = automaton_accepts(parser, kind);
    summarize(&expected);
    for (int kind = 1; kind < KIND_COUNT; kind++) {
        if (expected.kinds[kind] && classes[kind])
            add_phrase(&expected, classes[kind]);
        else if (expected.kinds[kind] && token_spelling(kind))
            g_ptr_array_add(phrases, g_strdup_printf("`%s`", token_spelling(kind)));
    }
    if (expected.kinds[TOKEN_END_OF_ITEM])
        add_phrase(&expected, "a new, unindented line");

    GString *text = g_string_new(NULL);
    for (guint i = 0; i < phrases->len; i++) {
        const char *separator = i + 1 < phrases->len ? ", " : " or ";
        g_string_append_printf(text, "%s%s", i ? separator : "", (char *)phrases->pdata[i]);
    }
    return g_string_free(text, false);
}

static void report_invalid_token(diagnostics *report, const token *found) {
    static const struct {
        char first;
        const char *message;
    } habits[] = {
        {'"', "this string is not closed on its line"}, {'&', "write `and` for a conjunction"},
        {'|', "write `or` for a disjunction"},          {'!', "write `not` for a negation"},
        {'\'', "strings go in double quotes"},
    };
    const char *start = token_start(found);
    for (size_t i = 0; i < G_N_ELEMENTS(habits); i++) {
        if (*start == habits[i].first) {
            report_error(report, found->place, "%s", habits[i].message);
            return;
        }
    }
    gunichar character = g_utf8_get_char_validated(start, found->place.length);
    if (g_ascii_isdigit(*start))
        report_error(report, found->place, "malformed number");
    else if (g_ascii_isgraph(*start))
        report_error(report, found->place, "stray `%c`", *start);
    else if (g_unichar_validate(character))
        report_error(report, found->place, "stray character U+%04X", character);
    else
        report_error(report, found->place, "stray byte 0x%02x; a rule file is UTF-8 text",
                     (unsigned char)*start);
}

static bool is_closing(int kind) {
    return kind >= TOKEN_CLOSE && kind <= TOKEN_CLOSE_ATTRS;
}

static void note_open_bracket(diagnostics *report, const token *first, const token *found) {
    int closed = 0;
    while (found-- > first) {
        closed += is_closing(found->kind);
        if (found->kind >= TOKEN_OPEN && found->kind <= TOKEN_OPEN_ATTRS && closed-- == 0) {
            report_note(report, found->place, "this `%c` is still open", *token_start(found));
            return;
        }
    }
}

static bool is_comparison(int kind) {
    return kind >= TOKEN_EQUAL && kind <= TOKEN_GREATER_EQUAL;
}

static bool is_bare_point(const token *first, const token *at) {
    return at->kind == TOKEN_DOT &&
           (at[1].kind == TOKEN_INT || (at > first && at[-1].kind == TOKEN_INT));
}

// For the habits that people bring from other languages.
static const char *advice(const void *parser, const token *first, const token *found) {
    const char *spelling = token_spelling(found->kind);
    if (found->kind == TOKEN_TWO_SLASHES ||
        (found->kind == TOKEN_SLASH && found[1].kind == TOKEN_STAR))
        return "; a comment starts with `#`";
    if (found->kind == TOKEN_BECOMES && automaton_accepts(parser, TOKEN_ARROW))
        return "; `=>` belongs in examples";
    if (found->kind == TOKEN_ASSIGN && automaton_accepts(parser, TOKEN_ELLIPSIS) &&
        automaton_accepts(parser, TOKEN_CLOSE))
        return "; attributes go in braces after the operands";
    if (found->kind == TOKEN_ASSIGN && automaton_accepts(parser, TOKEN_EQUAL))
        return "; `==` compares";
    if (found->kind == TOKEN_ARROW && automaton_accepts(parser, TOKEN_BECOMES))
        return "; an example's outcome follows `=>`";
    if (found->kind == TOKEN_IF && automaton_accepts(parser, TOKEN_EXAMPLE))
        return "; a guard goes before the `->`";
    if (found->kind == TOKEN_SEMICOLON && automaton_accepts(parser, TOKEN_END_OF_ITEM))
        return "; an item needs no terminator";
    if (is_comparison(found->kind) && automaton_accepts(parser, TOKEN_AND))
        return "; comparisons do not chain, so join them with `and`";
    if (is_bare_point(first, found) || (found > first && is_bare_point(first, found - 1)))
        return "; a float has digits on both sides of its point";
    if (spelling && g_ascii_isalpha(*spelling) && automaton_accepts(parser, TOKEN_NAME))
        return ", which is a reserved word";
    return "";
}

void report_syntax_error(diagnostics *report, const void *parser, const token *first,
                         const token *found, bool cut_short) {
    if (found->kind == TOKEN_INVALID) {
        report_invalid_token(report, found);
        return;
    }
    g_autofree char *expected = describe_expected(parser);
    if (cut_short) {
        report_error(report, location_end(found[-1].place), "expected %s", expected);
    } else {
        report_error(report, found->place, "expected %s, not `%.*s`%s", expected,
                     (int)MIN(found->place.length, MAX_QUOTED_BYTES), token_start(found),
                     advice(parser, first, found));
    }
    if (cut_short || is_closing(found->kind) || found->kind == TOKEN_ARROW)
        note_open_bracket(report, first, found);
}
