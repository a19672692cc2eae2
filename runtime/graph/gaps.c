#include "graph/gaps.h"

#include <string.h>

static void remove_gap(rw_gaps *gaps, size_t index) {
    gaps->count--;
    memmove(&gaps->items[index], &gaps->items[index + 1], (gaps->count - index) * sizeof(rw_gap));
}

bool rw_gaps_take(rw_gaps *gaps, size_t size, size_t *start) {
    rw_gap *best = NULL;
    for (rw_gap *gap = gaps->items; gap && gap < gaps->items + gaps->count; gap++)
        if (gap->size >= size && (!best || gap->size < best->size))
            best = gap;
    if (!best)
        return false;
    *start = best->start;
    *best = (rw_gap){best->start + size, best->size - size};
    if (!best->size)
        remove_gap(gaps, (size_t)(best - gaps->items));
    return true;
}

void rw_gaps_give(rw_gaps *gaps, rw_gap freed) {
    rw_gap *items = gaps->items;
    size_t index = 0;
    while (index < gaps->count && items[index].start < freed.start)
        index++;
    if (index < gaps->count && items[index].start == freed.start + freed.size) {
        freed.size += items[index].size;
        remove_gap(gaps, index);
    }
    if (index && items[index - 1].start + items[index - 1].size == freed.start) {
        items[index - 1].size += freed.size;
    } else if (gaps->count < RW_MOST_GAPS) {
        memmove(&items[index + 1], &items[index], (gaps->count++ - index) * sizeof *items);
        items[index] = freed;
    }
}
