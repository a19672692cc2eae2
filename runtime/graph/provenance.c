#include "graph/provenance.h"

#include "graph/table.h"

static const rw_provenance *keep(rw_arena *arena, rw_provenance provenance) {
    return rw_duplicate(arena, &provenance, 1, sizeof provenance);
}

const rw_provenance *rw_provenance_new(rw_arena *arena, const void *note) {
    return keep(arena, (rw_provenance){.note = note});
}

const rw_provenance *rw_provenance_join(rw_arena *arena, const rw_provenance *nearer,
                                        const rw_provenance *further) {
    if (!nearer || !further || nearer == further)
        return nearer ? nearer : further;
    return keep(arena, (rw_provenance){.note = nearer->note ? nearer->note : further->note,
                                       .tag = nearer->tag ? nearer->tag : further->tag,
                                       .nearer = nearer,
                                       .further = further});
}

const rw_provenance *rw_provenance_join_tags(rw_arena *arena, const rw_provenance *nearer,
                                             const rw_provenance *further) {
    if (!further || !further->tag || nearer == further)
        return nearer;
    if (further->note)
        further = keep(arena, (rw_provenance){.tag = further->tag, .nearer = further});
    return rw_provenance_join(arena, nearer, further);
}

const rw_provenance *rw_provenance_with_tag(rw_arena *arena, const rw_provenance *old,
                                            const void *tag) {
    rw_provenance tagged = old ? *old : (rw_provenance){0};
    tagged.tag = tag;
    tagged.owns_tag = true;
    return keep(arena, tagged);
}

const void *const *rw_provenance_tags(rw_arena *arena, const rw_provenance *provenance) {
    RW_ARRAY(const void *) tags = {0};
    RW_ARRAY(const rw_provenance *) stack = {0};
    rw_table seen_parts = {0}, seen_tags = {0};
    RW_PUSH(arena, stack, provenance);
    while (stack.count) {
        const rw_provenance *part = stack.items[--stack.count];
        if (!part || !part->tag || !rw_pointer_set_add(&seen_parts, arena, part))
            continue;
        if (!part->owns_tag) {
            RW_PUSH(arena, stack, part->further);
            RW_PUSH(arena, stack, part->nearer);
        } else if (rw_pointer_set_add(&seen_tags, arena, part->tag)) {
            RW_PUSH(arena, tags, part->tag);
        }
    }
    RW_PUSH(arena, tags, NULL);
    rw_block_free((void *)stack.items);
    rw_block_free(seen_parts.slots);
    rw_block_free(seen_tags.slots);
    return tags.items;
}
