#include "compiler/program/program.h"

void note_mention(program *whole, const ast_name *name, mention noted) {
    if (!whole->mentions || !name->place.source)
        return;
    char *key = name->place.source->text + name->place.offset;
    mention *kept = g_hash_table_lookup(whole->mentions, key);
    if (!kept) {
        kept = pool_copy(whole->memory, &noted, sizeof noted);
        g_hash_table_insert(whole->mentions, key, kept);
    }
    kept->place = name->place;
    if (!kept->variable)
        kept->variable = noted.variable;
}

const mention *find_mention(const program *whole, const source *file, uint32_t offset) {
    return g_hash_table_lookup(whole->mentions, file->text + offset);
}
