#include "proving/sexpr.h"

#include <glib.h>
#include <stdlib.h>
#include <string.h>

static const char spaces[] = " \n";

static const char *read_word(rw_arena *arena, const char **text) {
    const char *start = *text;
    if (*start != '"') {
        *text += strcspn(start, " \n()");
        return rw_copy_text(arena, start, (size_t)(*text - start));
    }
    for (++*text; **text != '"'; ++*text) {
        *text += **text == '\\';
        if (!**text)
            rw_unwind(arena, RW_INVALID, "a string does not end");
    }
    char *escaped = rw_copy_text(arena, start + 1, (size_t)((*text)++ - start - 1));
    g_autofree char *plain = g_strcompress(escaped);
    return memcpy(escaped, plain, strlen(plain) + 1);
}

static rw_sexpr read_list(rw_arena *arena, const char **text, const char *head, char end) {
    RW_ARRAY(rw_sexpr) items = {0};
    while (*(*text += strspn(*text, spaces)) != end) {
        if (!**text || **text == ')')
            rw_unwind(arena, RW_INVALID, "brackets do not match");
        bool is_list = **text == '(';
        *text += is_list;
        rw_sexpr item = {.head = read_word(arena, text)};
        if (is_list) {
            item = read_list(arena, text, item.head, ')');
            ++*text;
        }
        RW_PUSH(arena, items, item);
    }
    rw_sexpr list = {head, true, (int)items.count,
                     rw_duplicate(arena, items.items, items.count, sizeof(rw_sexpr))};
    rw_block_free(items.items);
    return list;
}

rw_sexpr rw_read_sexprs(rw_arena *arena, const char *text) {
    return read_list(arena, &text, "", '\0');
}

bool rw_sexpr_is(const rw_sexpr *of, const char *head) {
    return of->is_list && !strcmp(of->head, head);
}

int64_t rw_sexpr_integer(const rw_sexpr *of) {
    return (int64_t)strtoull(of->head, NULL, 10);
}
