#include "exec/contract/tiling.h"

double rw_product_cycles(const rw_binder *binder, size_t rows, size_t depth, size_t columns) {
    return (double)rows * (double)depth * (double)rw_parts(columns, binder->kernels->lanes) / 2;
}

void rw_choose_parts(const rw_binder *binder, rw_tiling *tiling, rw_part_cost *cost,
                     const void *context) {
    tiling->row_parts = tiling->column_parts = 1;
    tiling->cycles = cost(binder, context, tiling->rows, tiling->columns);
    size_t threads = rw_count_tasks(binder, tiling->cycles, binder->threads);
    size_t units = rw_parts(tiling->columns, tiling->column_unit);
    for (size_t across = 1; across <= rw_lesser(threads, units); across++) {
        size_t down = rw_lesser(threads / across, tiling->rows);
        size_t columns = rw_lesser(rw_parts(units, across) * tiling->column_unit, tiling->columns);
        double cycles = cost(binder, context, rw_parts(tiling->rows, down), columns);
        if (cycles < tiling->cycles) {
            tiling->row_parts = down;
            tiling->column_parts = across;
            tiling->cycles = cycles;
        }
    }
}

void rw_refine_parts(const rw_binder *binder, rw_tiling *tiling, size_t least_rows) {
    size_t parts = rw_tiling_tasks(tiling);
    size_t wanted = rw_count_tasks(binder, tiling->cycles * (double)parts, SIZE_MAX) / parts;
    size_t most = rw_parts(tiling->rows / tiling->row_parts, least_rows);
    tiling->row_parts *= rw_greater(1, rw_lesser(wanted, most));
}
