#include "dsl/lexer.h"

#include "dsl/grammar.h"

#include <stdlib.h>
#include <string.h>

enum { TAB_WIDTH = 8 };

static const char *const spellings[] = {
    [TOKEN_IMPORT] = "import", [TOKEN_OP] = "op", [TOKEN_PATTERN] = "pattern",
    [TOKEN_RULE] = "rule", [TOKEN_FN] = "fn", [TOKEN_EXTERN] = "extern", [TOKEN_TRAIT] = "trait",
    [TOKEN_RECORD] = "record",
    [TOKEN_TARGET] = "target", [TOKEN_PHASE] = "phase", [TOKEN_PRIORITY] = "priority",
    [TOKEN_EXTENDS] = "extends", [TOKEN_LIKE] = "like", [TOKEN_SINCE] = "since",
    [TOKEN_UNTIL] = "until", [TOKEN_WHERE] = "where", [TOKEN_FROM] = "from",

    [TOKEN_IF] = "if", [TOKEN_THEN] = "then", [TOKEN_ELSE] = "else", [TOKEN_LET] = "let",
    [TOKEN_FOR] = "for", [TOKEN_IN] = "in", [TOKEN_IS] = "is", [TOKEN_NOT] = "not",
    [TOKEN_AND] = "and", [TOKEN_OR] = "or", [TOKEN_TRUE] = "true", [TOKEN_FALSE] = "false",
    [TOKEN_NONE] = "none", [TOKEN_CONST] = "const", [TOKEN_SAME] = "same",
    [TOKEN_REQUIRE] = "require", [TOKEN_EXAMPLE] = "example", [TOKEN_STAYS] = "stays",
    [TOKEN_WITH] = "with", [TOKEN_ON] = "on",

    [TOKEN_OPEN] = "(", [TOKEN_CLOSE] = ")", [TOKEN_OPEN_LIST] = "[", [TOKEN_CLOSE_LIST] = "]",
    [TOKEN_OPEN_ATTRS] = "{", [TOKEN_CLOSE_ATTRS] = "}", [TOKEN_COMMA] = ",", [TOKEN_COLON] = ":",
    [TOKEN_SEMICOLON] = ";", [TOKEN_ARROW] = "->", [TOKEN_BECOMES] = "=>", [TOKEN_ASSIGN] = "=",
    [TOKEN_BAR] = "|", [TOKEN_QUESTION] = "?", [TOKEN_DOT] = ".", [TOKEN_TWO_DOTS] = "..",
    [TOKEN_ELLIPSIS] = "...", [TOKEN_EQUAL] = "==", [TOKEN_NOT_EQUAL] = "!=", [TOKEN_LESS] = "<",
    [TOKEN_LESS_EQUAL] = "<=", [TOKEN_GREATER] = ">", [TOKEN_GREATER_EQUAL] = ">=",
    [TOKEN_PLUS] = "+", [TOKEN_MINUS] = "-", [TOKEN_STAR] = "*", [TOKEN_TWO_STARS] = "**",
    [TOKEN_SLASH] = "/", [TOKEN_TWO_SLASHES] = "//", [TOKEN_PERCENT] = "%",
};

const char *token_spelling(int kind) {
    return kind >= 0 && kind < (int)G_N_ELEMENTS(spellings) ? spellings[kind] : NULL;
}

bool token_is_soft(int kind) {
    return kind >= TOKEN_IMPORT && kind <= TOKEN_FROM;
}

// The keyword or sign that the text spells, or else `otherwise`.
static int kind_of(const unsigned char *start, const unsigned char *end, int otherwise) {
    size_t length = end - start;
    for (int kind = 0; kind < (int)G_N_ELEMENTS(spellings); kind++) {
        const char *spelling = spellings[kind];
        if (spelling && spelling[0] == (char)*start && strlen(spelling) == length &&
            memcmp(spelling, start, length) == 0)
            return kind;
    }
    return otherwise;
}

// Reads one token at `*start`, which it first moves past space and comments.
static int scan(const unsigned char **start, const unsigned char **end, const unsigned char *limit) {
    const unsigned char *marker;
    for (;;) {
        *start = *end;
        /*!re2c
        re2c:api:style = free-form;
        re2c:define:YYCTYPE = "unsigned char";
        re2c:define:YYCURSOR = "(*end)";
        re2c:define:YYMARKER = marker;
        re2c:define:YYLIMIT = limit;
        re2c:yyfill:enable = 0;
        re2c:eof = 0;

        word = [A-Za-z_] [A-Za-z0-9_]*;
        digits = [0-9]+;
        exponent = [eE] [+-]? digits;
        real = digits "." digits exponent? | digits exponent;
        unclosed = ["] ([^"\\\n] | [\\] [^\n])*;
        sign = [()[\]{},:;=|?.<>+*/%-] | "->" | "=>" | ".." | "..." | "==" | "!=" | "<=" | ">="
             | "**" | "//";

        [ \t\n\f]+ | "#" [^\n]*   { continue; }
        word ("." word)*          { return kind_of(*start, *end, TOKEN_NAME); }
        digits                    { return TOKEN_INT; }
        real                      { return TOKEN_FLOAT; }
        unclosed ["]              { return TOKEN_STRING; }
        sign                      { return kind_of(*start, *end, TOKEN_INVALID); }
        (digits | real) word      { return TOKEN_INVALID; }
        unclosed | "&&" | "||"    { return TOKEN_INVALID; }
        [\xc0-\xff] [\x80-\xbf]*  { return TOKEN_INVALID; }
        *                         { return TOKEN_INVALID; }
        $                         { return TOKEN_END_OF_FILE; }
        */
    }
}

static int indent_of(const unsigned char *text, const unsigned char *start) {
    const unsigned char *line = start;
    while (line > text && (line[-1] == ' ' || line[-1] == '\t' || line[-1] == '\f'))
        line--;
    if (line > text && line[-1] != '\n')
        return -1;
    int width = 0;
    for (; line < start; line++)
        width += *line == '\t' ? TAB_WIDTH - width % TAB_WIDTH : 1;
    return width;
}

GArray *lex(const source *file) {
    GArray *tokens = g_array_new(false, false, sizeof(token));
    const unsigned char *text = (const unsigned char *)file->text, *start, *end = text;
    token next = {0};
    while (next.kind != TOKEN_END_OF_FILE) {
        next.kind = scan(&start, &end, text + file->length);
        next.place = (location){file, start - text, end - start};
        next.indent = indent_of(text, start);
        g_array_append_val(tokens, next);
    }
    return tokens;
}

static int compare_offsets(const void *offset, const void *word) {
    uint32_t wanted = *(const uint32_t *)offset, found = ((const token *)word)->place.offset;
    return (wanted > found) - (wanted < found);
}

token *token_at(const GArray *tokens, uint32_t offset) {
    return bsearch(&offset, tokens->data, tokens->len, sizeof(token), compare_offsets);
}

uint32_t token_gap_start(const GArray *tokens, const token *word) {
    bool is_first = word == (const token *)(const void *)tokens->data;
    return is_first ? 0 : word[-1].place.offset + word[-1].place.length;
}
