// Where the parts of a matrix of narrow weights lie.
#pragma once

#include "kernels/tile.h"

INLINE size_t block_panel_width(const rw_packed_blocks *right, size_t column) {
    return rw_lesser(right->panel, rw_round_up(right->columns - column, LANES));
}

INLINE char *block_panel_at(const rw_packed_blocks *right, size_t column) {
    return right->data + column * right->column_bytes;
}

// A panel's zero points are [blocks][its width]. Equal ones are stored for one block of one panel.
INLINE uint8_t *block_zeros_at(const rw_packed_blocks *right, size_t column) {
    return (uint8_t *)block_panel_at(right, rw_round_up(right->columns, LANES)) +
           (right->has_zeros ? column * right->blocks : 0);
}

// What to fetch while the panel at `column` is multiplied, if the columns go on to `end`.
INLINE rw_memory block_panel_after(const rw_block_product *product, size_t column, size_t end) {
    column += product->right.panel;
    return column < end ? rw_block_panel_memory(&product->right, column) : product->next;
}
