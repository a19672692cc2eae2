#include "graph/pages.h"

#include "graph/gaps.h"

#include <sys/mman.h>
#include <unistd.h>

// A small model fits the first slab, and so is spared the cost of a huge page.
enum { ALIGNMENT = 64, HUGE_PAGE = 2 << 20, FIRST_SLAB = 1 << 20, LEAST_SLAB = 32 << 20 };

// Giving up part of a huge page leaves the rest of it in small ones.
enum { WORTH_SPLITTING = HUGE_PAGE / 8 };

// Lies at the start of its mapping.
typedef struct slab {
    struct slab *earlier;
    size_t size;
} slab;

struct rw_pages {
    slab *slabs;
    rw_gaps gaps;
    size_t in_use;
};

static size_t round_up(size_t size, size_t unit) {
    return (size + unit - 1) / unit * unit;
}

static void *address(size_t number) {
    return (void *)number;
}

static void unmap_slabs(void *resource) {
    const rw_pages *pages = resource;
    for (slab *each = pages->slabs, *earlier; each; each = earlier) {
        earlier = each->earlier;
        munmap(each, each->size);
    }
}

rw_pages *rw_pages_create(rw_arena *arena) {
    rw_pages *pages = RW_NEW(arena, rw_pages, 1);
    rw_arena_defer(arena, unmap_slabs, pages);
    return pages;
}

// Returns the start of `size` bytes in a new slab, whose remainder becomes a gap.
static size_t add_slab(rw_pages *pages, size_t size, rw_arena *caller) {
    bool is_small = !pages->slabs && size < FIRST_SLAB;
    size_t alignment = is_small ? ALIGNMENT : HUGE_PAGE;
    size_t room = is_small ? FIRST_SLAB : size < LEAST_SLAB ? LEAST_SLAB : size;
    slab *added =
        mmap(NULL, room + alignment, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (added == MAP_FAILED)
        rw_out_of_memory(caller, (double)size);
    *added = (slab){pages->slabs, room + alignment};
    pages->slabs = added;
    size_t start = round_up((size_t)(added + 1), alignment);
    if (!is_small)
        madvise(address(start), room, MADV_HUGEPAGE);
    if (room > size)
        rw_gaps_give(&pages->gaps, (rw_gap){start + size, room - size});
    return start;
}

void *rw_pages_take(rw_pages *pages, size_t size, rw_arena *caller) {
    size_t start;
    size = round_up(size + !size, ALIGNMENT);
    if (!rw_gaps_take(&pages->gaps, size, &start))
        start = add_slab(pages, size, caller);
    pages->in_use += size;
    return address(start);
}

void rw_pages_give(rw_pages *pages, void *data, size_t size) {
    size = round_up(size + !size, ALIGNMENT);
    pages->in_use -= size;
    rw_gaps_give(&pages->gaps, (rw_gap){(size_t)data, size});
}

size_t rw_pages_in_use(const rw_pages *pages) {
    return pages ? pages->in_use : 0;
}

static void drop(rw_gap gap, size_t unit) {
    size_t start = round_up(gap.start, unit), end = (gap.start + gap.size) / unit * unit;
    if (start < end)
        madvise(address(start), end - start, MADV_DONTNEED);
}

void rw_pages_drop(const void *data, size_t size) {
    drop((rw_gap){(size_t)data, size}, HUGE_PAGE);
}

void rw_pages_trim(rw_pages *pages, bool is_final) {
    for (size_t i = 0; pages && i < pages->gaps.count; i++) {
        rw_gap gap = pages->gaps.items[i];
        drop(gap, is_final && gap.size >= WORTH_SPLITTING ? (size_t)getpagesize() : HUGE_PAGE);
    }
}
