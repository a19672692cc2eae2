// Arenas, tables and element types.
#include "graph/table.h"
#include "graph/tensor.h"
#include "tests/graph/suite.h"

#include <glib.h>
#include <math.h>

START_TEST(impossible_allocation_unwinds_to_the_innermost_try) {
    rw_arena *arena = rw_arena_create(NULL), *child = rw_arena_child(arena);
    rw_error outer = {0}, inner = {0};
    ck_assert(RW_TRY(arena, &outer, !RW_TRY(child, &inner, rw_alloc(child, SIZE_MAX, 8) != NULL)));
    ck_assert_int_eq(inner.status, RW_NO_MEMORY);
    ck_assert_int_eq(outer.status, RW_OK);
    rw_arena_free(arena);
}
END_TEST

START_TEST(rewinding_reuses_memory_and_zeroes_it) {
    rw_arena *arena = rw_arena_create(NULL);
    rw_arena_mark start = rw_arena_tell(arena);
    char *first = rw_alloc(arena, 100000, 1);
    first[7] = 1;
    rw_arena_rewind(arena, start);
    ck_assert_ptr_eq(rw_alloc(arena, 100000, 1), first);
    ck_assert_int_eq(first[7], 0);
    rw_arena_free(arena);
}
END_TEST

static void count_release(void *count) {
    ++*(int *)count;
}

START_TEST(freeing_a_parent_releases_what_children_hold) {
    rw_arena *arena = rw_arena_create(NULL);
    int released = 0;
    rw_arena *early = rw_arena_child(arena);
    rw_arena_defer(early, count_release, &released);
    rw_arena_defer(rw_arena_child(rw_arena_child(arena)), count_release, &released);
    rw_arena_free(early);
    ck_assert_int_eq(released, 1);
    rw_arena_free(arena);
    ck_assert_int_eq(released, 2);
}
END_TEST

static bool same_pointer(const void *item, const void *key) {
    return item == key;
}

START_TEST(table_agrees_with_an_array_under_collisions) {
    rw_arena *arena = rw_arena_create(NULL);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    rw_table table = {0};
    bool present[200] = {0};
    for (int step = 0; step < 20000; step++) {
        int i = g_rand_int_range(random, 0, 200);
        uint64_t hash = (uint64_t)(i % 37) * 14 - 3;
        if ((rw_table_find(&table, hash, same_pointer, &present[i]) != NULL) != present[i])
            ck_abort_msg("item %d at step %d", i, step);
        if (present[i])
            rw_table_remove(&table, hash, &present[i]);
        else
            rw_table_add(&table, arena, hash, &present[i]);
        present[i] = !present[i];
    }
    rw_arena_free(arena);
}
END_TEST

START_TEST(every_half_survives_and_ties_go_to_even) {
    for (unsigned bits = 0; bits < 0x7c00; bits++) {
        double value = rw_f16_to_float((uint16_t)bits);
        double next = bits == 0x7bff ? 65536 : rw_f16_to_float((uint16_t)(bits + 1));
        if (rw_f16_from_real(-value) != (bits | 0x8000) ||
            rw_f16_from_real((value + next) / 2) != bits + bits % 2)
            ck_abort_msg("bits %#x", bits);
    }
    ck_assert_float_eq(rw_f16_to_float(0x3555), 0.333251953125F);
    ck_assert_float_nan(rw_f16_to_float(rw_f16_from_real(NAN)));
    ck_assert_uint_eq(rw_bf16_from_float(1 + 0x1p-8F), 0x3f80);
    ck_assert_uint_eq(rw_bf16_from_float(1 + 0x3p-8F), 0x3f82);
}
END_TEST

START_TEST(huge_tensor_is_refused) {
    rw_error error;
    ck_assert_ptr_null(rw_tensor_create(RW_F32, 3, (int64_t[]){0, 1LL << 40, 2}, &error));
    ck_assert_str_eq(error.message,
                     "f32[0,1099511627776,2] has a negative size or over 2^40 elements");
}
END_TEST

TCase *memory_tests(void) {
    TCase *tests = tcase_create("memory");
    tcase_add_test(tests, impossible_allocation_unwinds_to_the_innermost_try);
    tcase_add_test(tests, rewinding_reuses_memory_and_zeroes_it);
    tcase_add_test(tests, freeing_a_parent_releases_what_children_hold);
    tcase_add_test(tests, table_agrees_with_an_array_under_collisions);
    tcase_add_test(tests, every_half_survives_and_ties_go_to_even);
    tcase_add_test(tests, huge_tensor_is_refused);
    return tests;
}
