#include "suite.h"

#define BYTES(literal)                                                                             \
    { literal, sizeof(literal) - 1 }

static const struct sample {
    int version;
    const char *description, *order, *shape;
    rw_bytes data;
    const char *outcome; // The type and the values, or the message.
} samples[] = {
    {1, "'<i2'", "False", "(2,)", BYTES("\1\0\377\377"), "i16[2] 1 -1"},
    {2, "'>i2'", "False", "(2L,)", BYTES("\1\0\377\376"), "i16[2] 256 -2"},
    {3, "'>f4'", "False", "()", BYTES("\x3f\xc0\0\0"), "f32[] 1.5"},
    {1, "'|u1'", "True", "(2, 3)", BYTES("\1\4\2\5\3\6"), "u8[2,3] 1 2 3 4 5 6"},
    {1, "'|i1'", "True", "(2, 1, 2)", BYTES("\1\3\2\4"), "i8[2,1,2] 1 2 3 4"},
    {1, "'<f8'", "True", "(3, 0)", BYTES(""), "f64[3,0]"},
    {1, "'|b1'", "False", "(2,)", BYTES("\0\7"), "bool[2] 0 1"},
    {1, "'<V2'", "False", "()", BYTES("\x80\x3f"), "bf16[] 1"},
    {1, "'<f4'", "False", "(99999999999,)", BYTES("1234"),
     "the file is truncated: f32[99999999999] takes 399999999996 bytes, but it has 4"},
    {1, "'<f4'", "False", "(-1,)", BYTES(""), "the .npy header is corrupt: its shape is not valid"},
    {1, "'<U3'", "False", "()", BYTES(""), "its dtype `<U3` is not one of a tensor's"},
    {1, "[('a', '<f4')]", "False", "()", BYTES(""), "it holds records, not numbers"},
    {4, "'<f4'", "False", "()", BYTES(""), "version 4 of the .npy format is not known"},
};

static const char *write_sample(const struct sample *sample) {
    g_autofree char *header = g_strdup_printf("{'descr': %s, 'fortran_order': %s, 'shape': %s, }\n",
                                              sample->description, sample->order, sample->shape);
    g_autoptr(GString) file = g_string_new("\x93NUMPY");
    char start[] = {(char)sample->version, 0, (char)strlen(header), 0, 0, 0};
    g_string_append_len(file, start, sample->version == 1 ? 4 : 6);
    g_string_append(file, header);
    g_string_append_len(file, sample->data.data, (gssize)sample->data.size);
    return write_file("sample.npy", (rw_bytes){file->str, file->len});
}

START_TEST(samples_load_and_save) {
    const char *path = write_sample(&samples[_i]);
    rw_error error;
    rw_tensor *tensor = rw_tensor_load(path, &error);
    if (!tensor) {
        ck_assert_str_eq(error.message + strlen(path) + strlen(": "), samples[_i].outcome);
        return;
    }
    g_autoptr(GString) text = g_string_new(rw_tensor_type_text(tensor).text);
    for (int64_t i = 0; i < rw_tensor_count(tensor); i++)
        g_string_append_printf(text, " %g", rw_tensor_real(tensor, i));
    ck_assert_str_eq(text->str, samples[_i].outcome);
    ck_assert(rw_tensor_save(tensor, path, NULL));
    rw_tensor *again = rw_tensor_load(path, NULL);
    ck_assert(again && rw_tensor_equal(tensor, again));
    rw_tensor_free(again);
    rw_tensor_free(tensor);
}
END_TEST

START_TEST(files_are_written_as_numpy_writes_them) {
    const char *original = data_path("saved_models/keras/output.npy");
    rw_tensor *tensor = rw_tensor_load(original, NULL);
    ck_assert(rw_tensor_save(tensor, scratch_path("a.npy"), NULL));
    assert_same_bytes(read_file(scratch_path("a.npy")), read_file(original));
    rw_tensor_free(tensor);
}
END_TEST

void add_npy_tests(TCase *tests) {
    tcase_add_loop_test(tests, samples_load_and_save, 0, RW_COUNT(samples));
    tcase_add_test(tests, files_are_written_as_numpy_writes_them);
}
