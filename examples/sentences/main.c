// usage: similar MODEL.onnx VOCABULARY.txt QUERY SENTENCE...
// Embeds each text with all-MiniLM-L6-v2, and prints how near each sentence is to the query.
#include "wordpiece.h"

#include <math.h>
#include <rwc/rwc.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_TOKENS = 256, WIDTH = 384 };
enum { TOKENS, MASK, SEGMENTS, INPUT_COUNT };

static rw_error error;

static void require(bool succeeded, const char *problem) {
    if (succeeded)
        return;
    fprintf(stderr, "similar: %s\n", problem);
    exit(EXIT_FAILURE);
}

static rw_model *load_model(const rw_context *context, const char *path) {
    rw_graph *graph = rw_graph_load(context, path, NULL, &error);
    require(graph, error.message);
    rw_model *model = rw_model_create(graph, NULL, &error);
    require(model, error.message);
    require(rw_model_input_count(model) == INPUT_COUNT, "expected a BERT model, with three inputs");
    return model;
}

// The embedding is the mean of the tokens' vectors, scaled to length 1.
static void embed(rw_session *session, const GArray *tokens, float *embedding) {
    int64_t ones[MOST_TOKENS], zeros[MOST_TOKENS] = {0}, count = tokens->len;
    for (int i = 0; i < MOST_TOKENS; i++)
        ones[i] = 1;
    rw_tensor inputs[INPUT_COUNT] = {
        [TOKENS] = {RW_I64, 2, {1, count}, tokens->data},
        [MASK] = {RW_I64, 2, {1, count}, ones},
        [SEGMENTS] = {RW_I64, 2, {1, count}, zeros},
    };
    static float vectors[MOST_TOKENS][WIDTH];
    rw_tensor output = {RW_F32, 3, {1, count, WIDTH}, vectors};
    require(rw_session_run(session, inputs, &output, &error), error.message);
    float squares = 0;
    for (int i = 0; i < WIDTH; i++) {
        embedding[i] = 0;
        for (int64_t token = 0; token < count; token++)
            embedding[i] += vectors[token][i];
        squares += embedding[i] * embedding[i];
    }
    for (int i = 0; i < WIDTH; i++)
        embedding[i] /= sqrtf(squares);
}

int main(int count, char **arguments) {
    require(count >= 5, "usage: similar MODEL.onnx VOCABULARY.txt QUERY SENTENCE...");
    GError *problem = NULL;
    g_autoptr(GHashTable) vocabulary = load_vocabulary(arguments[2], &problem);
    require(vocabulary, problem ? problem->message : "");
    rw_context *context = rw_context_create(&error);
    require(context, error.message);
    rw_model *model = load_model(context, arguments[1]);
    rw_session *session = rw_session_create(model, &error);
    require(session, error.message);

    float query[WIDTH], sentence[WIDTH];
    for (int i = 3; i < count; i++) {
        g_autoptr(GArray) tokens = tokenize(vocabulary, arguments[i], MOST_TOKENS);
        float *embedding = i == 3 ? query : sentence, cosine = 0;
        embed(session, tokens, embedding);
        for (int j = 0; j < WIDTH; j++)
            cosine += query[j] * embedding[j];
        printf("%6.3f  %s\n", cosine, arguments[i]);
    }
    rw_session_free(session);
    rw_model_free(model);
    rw_context_free(context);
    return EXIT_SUCCESS;
}
