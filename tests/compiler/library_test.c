// The compiler as a library. This program is linked with LeakSanitizer.
#include "compiler/compile.h"
#include "dsl/render.h"
#include "tests/support/main.h"

#include <glob.h>
#include <sanitizer/lsan_interface.h>
#include <string.h>

static workspace *space;

static void set_up(void) {
    g_autofree char *stock = g_build_filename(g_getenv("RWC_SOURCE"), "rules", NULL);
    space = workspace_new(stock);
}

static void tear_down(void) {
    g_clear_pointer(&space, workspace_free);
    ck_assert_int_eq(__lsan_do_recoverable_leak_check(), 0);
}

static void set_text(const char *path, const char *text) {
    workspace_set_text(space, path, text, text ? strlen(text) : 0);
}

static compilation *check(const char *path) {
    return compilation_new(space, (const char *[]){path, NULL}, (check_options){0});
}

static int errors_in(const char *path) {
    g_autoptr(compilation) checked = check(path);
    return checked->report->error_count;
}

// The C, or else the errors.
static char *outcome_of(const char *path) {
    g_autoptr(compilation) checked = check(path);
    if (checked->report->error_count)
        return render_diagnostics(checked->report);
    g_autoptr(GString) header = g_string_new(NULL);
    GString *code = g_string_new(NULL);
    compilation_emit(checked, (emit_options){.name = "made", .output_path = "made.c"}, code,
                     header);
    return g_string_free(code, false);
}

START_TEST(a_record_has_a_range_and_outlives_its_workspace) {
    set_text("unsaved.rw", "fn f(x) = x\r\nfn f(x) = x\r\nNeg(x) if \"é\" == name(Rellu) -> x");
    g_autoptr(compilation) checked = check("unsaved.rw");
    g_clear_pointer(&space, workspace_free);
    ck_assert_uint_eq(checked->report->records->len, 2);

    const diagnostic *twice = checked->report->records->pdata[0];
    ck_assert_uint_eq(twice->notes->len, 1);
    ck_assert_int_eq(location_line(((diagnostic *)twice->notes->pdata[0])->place), 1);
    ck_assert_ptr_null(twice->replacement);

    const diagnostic *misspelt = checked->report->records->pdata[1];
    ck_assert_int_eq(misspelt->severity, SEVERITY_ERROR);
    ck_assert_str_eq(misspelt->message, "unknown op `Rellu`; did you mean `Relu`?");
    ck_assert_str_eq(misspelt->place.source->path, "unsaved.rw");
    ck_assert_int_eq(location_line(misspelt->place), 3);
    ck_assert_int_eq(location_column(misspelt->place), 23);
    ck_assert_int_eq(location_column(location_end(misspelt->place)), 28);
}
END_TEST

static const char *const slips[] = {
    "BiasAdd(Matmul(x, w), b) -> _FusedMatMul",
    "m:MatMul(Neg(a), b) if m.transposea -> Neg(m(a, b))",
    "LeakyRelu(x) { alhpa = 1.0 } -> x",
    "Neg(Neg(input)) -> inptu",
    "Neg(Neg(x)) if dtype(x) == float32 -> x",
    "rule r exatc: Neg(Neg(x)) -> x",
    "Mul(ZerosLike(x), other) -> ZerosLike(x)",
};

START_TEST(a_replacement_mends_its_fault) {
    set_text("slip.rw", slips[_i]);
    g_autoptr(compilation) before = check("slip.rw");
    ck_assert_uint_eq(before->report->records->len, 1);
    const diagnostic *fault = before->report->records->pdata[0];
    g_autoptr(GString) text = g_string_new(slips[_i]);
    g_string_erase(text, fault->place.offset, fault->place.length);
    g_string_insert(text, fault->place.offset, fault->replacement);
    set_text("slip.rw", text->str);
    g_autoptr(compilation) after = check("slip.rw");
    ck_assert_uint_eq(after->report->records->len, 0);
}
END_TEST

START_TEST(text_in_memory_can_be_imported) {
    set_text("nowhere/a.rw", "import \"../nowhere/b.rw\"\nTwice(x) -> x");
    ck_assert_int_eq(errors_in("nowhere/a.rw"), 1);
    set_text("./nowhere/b.rw", "import \"a.rw\"\npattern Twice(x) = Neg(Neg(x))");
    ck_assert_int_eq(errors_in("nowhere/a.rw"), 0);
    set_text("nowhere/b.rw", "");
    ck_assert_int_eq(errors_in("nowhere/a.rw"), 1);
}
END_TEST

START_TEST(text_in_memory_hides_the_disk_until_it_is_dropped) {
    g_autofree char *path = g_build_filename(g_getenv("RWC_SOURCE"), "rules", "sums.rw", NULL);
    set_text("user.rw", "import \"sums.rw\"");
    set_text(path, "Neg(");
    ck_assert_int_eq(errors_in("user.rw"), 1);
    set_text(path, NULL);
    ck_assert_int_eq(errors_in("user.rw"), 0);
}
END_TEST

// Each file is compiled whole, and cut short as if someone were typing it.
static void edit_and_compile(const glob_t *paths, GRand *random) {
    for (size_t i = 0; i < paths->gl_pathc; i++) {
        const char *path = paths->gl_pathv[i];
        g_autofree char *whole = NULL, *first = outcome_of(path);
        ck_assert(g_file_get_contents(path, &whole, NULL, NULL));
        for (int edit = 0; edit < 8; edit++) {
            workspace_set_text(space, path, whole, g_rand_int_range(random, 0, (int)strlen(whole)));
            g_free(outcome_of(path));
        }
        set_text(path, NULL);
        g_autofree char *again = outcome_of(path);
        ck_assert(strcmp(first, again) == 0);
    }
}

START_TEST(compiling_often_keeps_nothing) {
    g_autofree char *pattern =
        g_build_filename(g_getenv("RWC_SOURCE"), "tests/compiler/*/*.rw", NULL);
    glob_t paths;
    ck_assert_int_eq(glob(pattern, 0, NULL, &paths), 0);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    edit_and_compile(&paths, random);
    globfree(&paths);
}
END_TEST

Suite *test_suite(void) {
    TCase *cases = tcase_create("library");
    tcase_add_checked_fixture(cases, set_up, tear_down);
    tcase_add_test(cases, a_record_has_a_range_and_outlives_its_workspace);
    tcase_add_loop_test(cases, a_replacement_mends_its_fault, 0, G_N_ELEMENTS(slips));
    tcase_add_test(cases, text_in_memory_can_be_imported);
    tcase_add_test(cases, text_in_memory_hides_the_disk_until_it_is_dropped);
    tcase_add_test(cases, compiling_often_keeps_nothing);
    Suite *suite = suite_create("compiler");
    suite_add_tcase(suite, cases);
    return suite;
}
