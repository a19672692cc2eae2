// libFuzzer's entry points. $RWC_FUZZ_TARGET picks the target. `--encode TEXT MODEL` only turns an
// ONNX model from text into a seed.
#include "targets.h"

#include "graph/graph.h"

#include <glib.h>
#include <stdlib.h>

int LLVMFuzzerInitialize(int *argument_count, char ***arguments);
int LLVMFuzzerTestOneInput(const char *data, size_t size);
size_t LLVMFuzzerCustomMutator(char *data, size_t size, size_t capacity, unsigned seed);
size_t LLVMFuzzerMutate(char *data, size_t size, size_t capacity);

static const fuzz_target *target;
static fuzz_bench bench;

static void finish(void) {
    close_bench(&bench);
}

static int write_onnx_seed(const char *from, const char *to) {
    g_autofree char *text = NULL;
    size_t size;
    rw_arena *arena = rw_arena_create(NULL);
    rw_bytes binary;
    bool written = g_file_get_contents(from, &text, &size, NULL) &&
                   encode_onnx(arena, (rw_bytes){text, size}, &binary) &&
                   g_file_set_contents(to, binary.data, (gssize)binary.size, NULL);
    rw_arena_free(arena);
    return written ? EXIT_SUCCESS : EXIT_FAILURE;
}

// NOLINTNEXTLINE(readability-non-const-parameter): libFuzzer sets the signature.
int LLVMFuzzerInitialize(int *argument_count, char ***arguments) {
    if (*argument_count == 4 && !strcmp((*arguments)[1], "--encode"))
        exit(write_onnx_seed((*arguments)[2], (*arguments)[3]));
    target = find_target(getenv("RWC_FUZZ_TARGET"));
    bench = open_bench();
    return atexit(finish);
}

int LLVMFuzzerTestOneInput(const char *data, size_t size) {
    target->run(&bench, (rw_bytes){data, size});
    return 0;
}

// ---- Changing text a field at a time, so that it still parses

typedef struct text_field {
    rw_bytes name, value;
} text_field;

// The first `name: value` from `start` on whose name is `wanted`, if that is not empty.
static text_field next_field(rw_bytes text, size_t start, rw_bytes wanted) {
    const char *end = text.data + text.size;
    for (const char *colon = text.data + start; colon + 2 < end; colon++) {
        const char *name = colon, *after = colon + 2;
        if (colon[0] != ':' || colon[1] != ' ')
            continue;
        while (name > text.data && !g_ascii_isspace(name[-1]))
            name--;
        while (after < end && !g_ascii_isspace(*after))
            after++;
        text_field field = {{name, (size_t)(colon - name)},
                            {colon + 2, (size_t)(after - colon - 2)}};
        if (!wanted.size ||
            (wanted.size == field.name.size && !memcmp(name, wanted.data, wanted.size)))
            return field;
    }
    return (text_field){0};
}

static bool is_named(text_field field, const char *name) {
    return field.name.size == strlen(name) && !memcmp(field.name.data, name, field.name.size);
}

static size_t pick(GRand *random, size_t count) {
    return g_rand_int(random) % count;
}

static char *other_value(GRand *random, rw_bytes text, text_field field) {
    static const char *const numbers[] = {"0",
                                          "1",
                                          "2",
                                          "3",
                                          "4",
                                          "5",
                                          "7",
                                          "9",
                                          "17",
                                          "64",
                                          "-1",
                                          "-2",
                                          "-5",
                                          "2147483647",
                                          "-2147483648",
                                          "4294967296",
                                          "4611686018427387904",
                                          "9223372036854775807",
                                          "-9223372036854775808"};
    static const char *const types[] = {"FLOAT", "DOUBLE", "HALF", "BFLOAT16",  "INT8",  "UINT8",
                                        "INT32", "INT64",  "BOOL", "COMPLEX64", "STRING"};
    const char *value = field.value.data;
    if (is_named(field, "op") || is_named(field, "op_type"))
        return g_strdup_printf(
            "\"%s\"", bench.context->ops.items[pick(random, bench.context->ops.count)]->name);
    if (g_ascii_isdigit(*value) || *value == '-')
        return g_strdup(numbers[pick(random, RW_COUNT(numbers))]);
    if (*value == 'D')
        return g_strconcat("DT_", types[pick(random, RW_COUNT(types))], NULL);
    if (*value == 't' || *value == 'f')
        return g_strdup(*value == 't' ? "false" : "true");
    text_field other = next_field(text, pick(random, text.size), field.name);
    return g_strndup(other.value.size ? other.value.data : "\"\"", MAX(other.value.size, 2));
}

size_t LLVMFuzzerCustomMutator(char *data, size_t size, size_t capacity, unsigned seed) {
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    rw_bytes text = {data, size};
    text_field field = {0};
    if (target->is_text && size && pick(random, 8))
        field = next_field(text, pick(random, size), (rw_bytes){0});
    if (!field.value.size)
        return LLVMFuzzerMutate(data, size, capacity);
    g_autoptr(GString) changed = g_string_new_len(data, (gssize)size);
    gssize start = field.name.data - data, middle = field.value.data - data;
    gssize length = middle + (gssize)field.value.size - start;
    g_autofree char *value = other_value(random, text, field);
    switch (pick(random, 8)) {
    case 0: g_string_erase(changed, start, length); break;
    case 1:
        g_string_insert_len(g_string_insert_c(changed, start, ' '), start, data + start, length);
        break;
    default:
        g_string_insert(g_string_erase(changed, middle, (gssize)field.value.size), middle, value);
    }
    size = MIN(changed->len, capacity);
    memcpy(data, changed->str, size);
    return size;
}
