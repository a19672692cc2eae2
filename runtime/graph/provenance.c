#include "graph/provenance.h"

const rw_provenance *rw_provenance_new(rw_arena *arena, const void *note) {
    return rw_duplicate(arena, &(rw_provenance){.note = note}, 1, sizeof(rw_provenance));
}

const rw_provenance *rw_provenance_join(rw_arena *arena, const rw_provenance *nearer,
                                        const rw_provenance *further) {
    if (!nearer || !further || nearer == further)
        return nearer ? nearer : further;
    rw_provenance both = {nearer->note, nearer, further};
    return rw_duplicate(arena, &both, 1, sizeof both);
}
