// A calculator with an IR of its own. It parses an expression, has librwc rewrite that with the
// rules of calc.rw, and prints the result with the columns that each step came from.
#include "calc_rules.h"

#include <ctype.h>
#include <inttypes.h>
#include <rwc/rwc.h>
#include <stdio.h>
#include <stdlib.h>

// ---- The application's own IR, which knows nothing of librwc

typedef struct expr {
    char kind; // '+', '-', '*', '#' for a number, or a variable's letter.
    int column;
    int64_t number;
    struct expr *left, *right;
} expr;

enum { LONGEST_TEXT = 1000 };
static expr pool[LONGEST_TEXT + 1]; // By column.
static const char *text, *cursor;

static _Noreturn void quit(const char *message) {
    fprintf(stderr, "calc: %s\n", message);
    exit(EXIT_FAILURE);
}

static char peek(void) {
    while (*cursor == ' ')
        cursor++;
    return *cursor;
}

static expr *take(char kind, expr *left) {
    int column = (int)(++cursor - text);
    if (column > LONGEST_TEXT)
        quit("the expression is too long");
    pool[column] = (expr){.kind = kind, .column = column, .left = left};
    return &pool[column];
}

static expr *parse_sum(void);

static expr *parse_factor(void) {
    if (islower((unsigned char)peek()))
        return take(peek(), NULL);
    if (isdigit((unsigned char)peek())) {
        expr *number = take('#', NULL);
        number->number = strtoll(cursor - 1, (char **)&cursor, 10);
        return number;
    }
    if (take(peek(), NULL)->kind != '(')
        quit("expected a number, a letter or `(`");
    expr *inner = parse_sum();
    if (take(peek(), NULL)->kind != ')')
        quit("expected `)`");
    return inner;
}

static expr *parse_product(void) {
    expr *result = parse_factor();
    while (peek() == '*') {
        result = take('*', result);
        result->right = parse_factor();
    }
    return result;
}

static expr *parse_sum(void) {
    expr *result = parse_product();
    while (peek() == '+' || peek() == '-') {
        result = take(peek(), result);
        result->right = parse_product();
    }
    return result;
}

// ---- Handing it over

static rw_error error;

static void require(bool succeeded) {
    if (!succeeded)
        quit(error.message);
}

static rw_value *variable(rw_graph *graph, char letter) {
    const char name[] = {letter, '\0'};
    rw_value *value = rw_graph_find_tensor(graph, name, NULL);
    value = value ? value : rw_graph_add_input(graph, name, RW_I64, 0, NULL, &error);
    require(value);
    return value;
}

// Each node's tag is the expr that it was made of.
static rw_value *hand_over(rw_graph *graph, expr *part) {
    if (islower((unsigned char)part->kind))
        return variable(graph, part->kind);
    rw_value *value;
    if (part->kind == '#') {
        rw_tensor number = {.dtype = RW_I64, .data = &part->number};
        value = rw_graph_add_constant(graph, NULL, &number, &error);
    } else {
        rw_value *left = hand_over(graph, part->left), *right = hand_over(graph, part->right);
        const char *op = part->kind == '+' ? "Add" : part->kind == '-' ? "Sub" : "Mul";
        rw_node *node =
            rw_graph_add_node(graph, NULL, op, (rw_value *[]){left, right}, 2, NULL, 0, &error);
        value = node ? rw_node_output(node, 0) : NULL;
    }
    require(value && rw_node_set_tag(rw_value_node(value), part, &error));
    return value;
}

// ---- Reading it back

static void print_step(const rw_node *node, int depth) {
    rw_tensor type = rw_value_type(rw_node_output(node, 0));
    printf("%*s", 2 * depth, "");
    if (type.data)
        printf("%" PRId64, rw_tensor_integer(&type, 0));
    else
        fputs(rw_node_input_count(node) ? rw_node_op_name(node) : rw_node_name(node), stdout);
    const void *const *tags = rw_node_tags(node, &error);
    require(tags);
    for (int i = 0; tags[i]; i++)
        printf("%s %d", i ? "," : " from column", ((const expr *)tags[i])->column);
    putchar('\n');
    for (int i = 0; i < rw_node_input_count(node); i++)
        print_step(rw_value_node(rw_node_input(node, i)), depth + 1);
}

int main(int count, char **arguments) {
    if (count != 2)
        quit("give one expression, such as 'a * 2 + a * 3'");
    text = cursor = arguments[1];
    expr *root = parse_sum();
    if (peek())
        quit("expected `+`, `-` or `*`");

    rw_context *context = rw_context_create(&error);
    require(context && rw_context_add_rules(context, &calc_rules, &error));
    rw_graph *graph = rw_graph_create_in(context, "calc", 0, &error);
    require(graph && rw_graph_add_output(graph, hand_over(graph, root), &error));
    require(rw_graph_rewrite(graph, NULL, &error));
    print_step(rw_value_node(rw_graph_output(graph, 0)), 0);
    rw_graph_free(graph);
    rw_context_free(context);
    return EXIT_SUCCESS;
}
