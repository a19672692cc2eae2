// Symbolic sizes and shapes.
#include "graph/shape.h"
#include "tests/graph/suite.h"

#include <glib.h>
#include <math.h>

static rw_arena *arena;
static rw_shapes *shapes;
static rw_dim n, m;

static void set_up(void) {
    arena = rw_arena_create(NULL);
    shapes = rw_shapes_create(arena);
    n = rw_dim_unknown_size(shapes, "n", NULL, 0);
    m = rw_dim_unknown_size(shapes, "m", NULL, 0);
}

static void tear_down(void) {
    rw_arena_free(arena);
}

START_TEST(products_divide_back) {
    rw_dim total = rw_dim_product(shapes, (rw_dim[]){n, 12, m, 32}, 4);
    rw_dim rows = rw_dim_multiply(shapes, m, n), longer = rw_dim_add(shapes, n, 3);
    ck_assert_int_eq(rw_dim_floor_divide(shapes, total, 384), rows);
    ck_assert_int_eq(rw_dim_floor_divide(shapes, total, rows), 384);
    ck_assert_int_eq(rw_dim_floor_divide(shapes, rw_dim_multiply(shapes, longer, m), longer), m);
    ck_assert_int_eq(rw_dim_ceil_divide(shapes, rw_dim_multiply(shapes, n, 2), 2), n);
    ck_assert(!rw_dim_is_known(rw_dim_multiply(shapes, INT64_MAX, 2)));
}
END_TEST

START_TEST(broadcasting_unknown_shapes_ignores_order) {
    const rw_shape *a = rw_shape_unknown(shapes, "a", NULL, 0);
    const rw_shape *b = rw_shape_unknown(shapes, "b", NULL, 0);
    const rw_shape *row = rw_shape_of(shapes, 2, (rw_dim[]){1, n});
    const rw_shape *column = rw_shape_of(shapes, 2, (rw_dim[]){m, 1});
    const rw_shape *ab = rw_shape_broadcast(shapes, a, b);
    ck_assert_ptr_eq(rw_shape_broadcast(shapes, b, ab), ab);
    ck_assert_ptr_ne(ab, a);
    ck_assert_ptr_eq(rw_shape_broadcast(shapes, rw_shape_broadcast(shapes, a, row),
                                        rw_shape_broadcast(shapes, column, b)),
                     rw_shape_broadcast(shapes, ab, rw_shape_of(shapes, 2, (rw_dim[]){m, n})));
    ck_assert_ptr_null(rw_shape_broadcast(shapes, rw_shape_of(shapes, 1, (rw_dim[]){2}),
                                          rw_shape_of(shapes, 1, (rw_dim[]){3})));
}
END_TEST

enum { POINTS = 16, EXPRESSIONS = 40 };

// An expression, and its value for each n and m from 1 to 4.
typedef struct expression {
    rw_dim dim;
    double values[POINTS];
} expression;

static double apply(int operation, double a, double b) {
    double results[] = {a + b,      a - b,     a * b, floor(a / b), a - floor(a / b) * b,
                        fmin(a, b), fmax(a, b)};
    return results[operation];
}

static bool combine(int operation, const expression *a, const expression *b, expression *result) {
    static rw_dim (*const operations[])(rw_shapes *, rw_dim, rw_dim) = {
        rw_dim_add,          rw_dim_subtract, rw_dim_multiply, rw_dim_floor_divide,
        rw_dim_floor_modulo, rw_dim_min,      rw_dim_max};
    for (int point = 0; point < POINTS; point++) {
        result->values[point] = apply(operation, a->values[point], b->values[point]);
        if (!(fabs(result->values[point]) < 1e6))
            return false;
    }
    result->dim = operations[operation](shapes, a->dim, b->dim);
    return true;
}

static bool claims_hold(const expression *a, const expression *b) {
    bool at_most = rw_dim_at_most(shapes, a->dim, b->dim);
    bool differ = rw_dim_differ(shapes, a->dim, b->dim);
    for (int point = 0; point < POINTS; point++) {
        double left = a->values[point], right = b->values[point];
        if ((a->dim == b->dim && left != right) || (at_most && left > right) ||
            (differ && left == right) || (rw_dim_is_known(a->dim) && left != (double)a->dim))
            return false;
    }
    return true;
}

START_TEST(every_claim_holds_for_real_sizes) {
    g_autoptr(GRand) random = g_rand_new_with_seed((guint32)_i);
    expression pool[EXPRESSIONS] = {{.dim = n}, {.dim = m}, {.dim = 2}, {.dim = 3}, {.dim = -1}};
    int count = 5;
    for (int point = 0; point < POINTS; point++) {
        int values[] = {1 + point % 4, 1 + point / 4, 2, 3, -1};
        for (int i = 0; i < count; i++)
            pool[i].values[point] = values[i];
    }
    while (count < EXPRESSIONS) {
        const expression *a = &pool[g_rand_int_range(random, 0, count)];
        const expression *b = &pool[g_rand_int_range(random, 0, count)];
        count += combine(g_rand_int_range(random, 0, 7), a, b, &pool[count]);
    }
    for (int i = 0; i < count * count; i++)
        if (!claims_hold(&pool[i / count], &pool[i % count]))
            ck_abort_msg("expressions %d and %d", i / count, i % count);
}
END_TEST

TCase *shape_tests(void) {
    TCase *tests = tcase_create("shapes");
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, products_divide_back);
    tcase_add_test(tests, broadcasting_unknown_shapes_ignores_order);
    tcase_add_loop_test(tests, every_claim_holds_for_real_sizes, 0, 40);
    return tests;
}
