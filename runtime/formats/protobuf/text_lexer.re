// The tokens of the protobuf text format.
#include "formats/protobuf/text.h"
#include "formats/protobuf/text_grammar.h"

static int scan(rw_text_reader *reader, const char **start) {
    const unsigned char *cursor = (const unsigned char *)reader->cursor, *marker;
    const unsigned char *limit = (const unsigned char *)reader->end;
    int kind;
    for (;;) {
        *start = (const char *)cursor;
        /*!re2c
            re2c:define:YYCTYPE = "unsigned char";
            re2c:define:YYCURSOR = cursor;
            re2c:define:YYMARKER = marker;
            re2c:define:YYLIMIT = limit;
            re2c:yyfill:enable = 0;
            re2c:eof = 0;

            exponent = [eE] [+-]? [0-9]+;
            integer = [0-9]+ | '0x' [0-9a-fA-F]+;
            real = ([0-9]+ ("." [0-9]*)? | "." [0-9]+) exponent? [fF]?;
            string = ["] ([^"\\\n] | [\\] [^\n])* ["] | ['] ([^'\\\n] | [\\] [^\n])* ['];

            [ \t\r\n\v\f]+ | "#" [^\r\n]* { continue; }
            [a-zA-Z_] [a-zA-Z_0-9]*     { kind = TEXT_WORD; break; }
            integer                     { kind = TEXT_INTEGER; break; }
            real                        { kind = TEXT_REAL; break; }
            string                      { kind = TEXT_STRING; break; }
            ":"                         { kind = TEXT_COLON; break; }
            ","                         { kind = TEXT_COMMA; break; }
            ";"                         { kind = TEXT_SEMICOLON; break; }
            "-"                         { kind = TEXT_MINUS; break; }
            "{"                         { kind = TEXT_OPEN_BRACE; break; }
            "}"                         { kind = TEXT_CLOSE_BRACE; break; }
            "<"                         { kind = TEXT_OPEN_ANGLE; break; }
            ">"                         { kind = TEXT_CLOSE_ANGLE; break; }
            "["                         { kind = TEXT_OPEN_BRACKET; break; }
            "]"                         { kind = TEXT_CLOSE_BRACKET; break; }
            $                           { kind = 0; break; }
            ["'] { rw_text_reject(reader, *start, "the string does not end on its line"); }
            *    { rw_text_reject(reader, *start, "unexpected byte 0x%02x", cursor[-1]); }
        */
    }
    reader->cursor = (const char *)cursor;
    return kind;
}

rw_text_token rw_text_scan(rw_text_reader *reader) {
    const char *start;
    int kind = scan(reader, &start);
    return reader->token = (rw_text_token){kind, {start, (size_t)(reader->cursor - start)}};
}
