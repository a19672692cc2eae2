// The grammar of one item. parser.c finds where items end, tells soft keywords from names, and
// reports syntax errors.

%name automaton
%token_prefix TOKEN_
%token_type {token *}
%extra_context {tree_builder *tree}
%start_symbol item

%include {
#include "dsl/automaton.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
#pragma GCC diagnostic ignored "-Wunused-variable"
#pragma GCC diagnostic ignored "-Wunused-but-set-variable"

#define EXPR(first_part, last_part, ...) \
    tree_expr(tree, (first_part)->place, (last_part)->place, (ast_expr){.kind = __VA_ARGS__})
#define PATTERN(first_part, last_part, ...) \
    tree_pattern(tree, (first_part)->place, (last_part)->place, (ast_pattern){.kind = __VA_ARGS__})
#define NEW(type, ...) KEEP(tree, type, __VA_ARGS__)
#define LAST(type, list) ((type *)(list)->pdata[(list)->len - 1])
#define ITEM(item_kind) (tree->item->kind = (item_kind), tree->item)

static void tighten(token *sign) {
    sign->tight_before = sign->tight_after = true;
}

static void hang(token *word, hanging how, location anchor) {
    word->hang = how;
    word->anchor = anchor.offset;
}

// For a keyword that a line can start with, or end with.
static void hang_both(token *word, hanging how, hanging next, location anchor) {
    hang(word, how, anchor);
    hang(word + 1, next, anchor);
}

#define BINARY(left, sign, operation, right) \
    (hang_both(sign, HANG_CONTINUED, HANG_CONTINUED, (left)->place), tree_binary(tree, left, operation, right))
}

// Enough for MAX_NESTING levels of the longest productions.
%stack_size 4000
%stack_overflow { tree->too_deep = true; }

%code {
// Replays the reductions that the token would cause, keeping the states they push apart from the
// real stack.
bool automaton_accepts(const void *parser, int kind) {
    const yyStackEntry *below = ((const yyParser *)parser)->yytos;
    YYACTIONTYPE pushed[8];
    int count = 0;
    if (kind < 0 || kind >= YYNTOKEN)
        return false;
    for (;;) {
        YYACTIONTYPE state = count ? pushed[count - 1] : below->stateno;
        YYACTIONTYPE action = yy_find_shift_action((YYCODETYPE)kind, state);
        if (action < YY_MIN_REDUCE)
            return action != YY_ERROR_ACTION;
        int rule = action - YY_MIN_REDUCE;
        count += yyRuleInfoNRhs[rule];
        if (count < 0) {
            below += count;
            count = 0;
        }
        state = count ? pushed[count - 1] : below->stateno;
        assert(count < (int)G_N_ELEMENTS(pushed));
        pushed[count++] = yy_find_reduce_action(state, yyRuleInfoLhs[rule]);
    }
}
}

// The soft keywords come first, and messages list what was expected in this order.
%token IMPORT OP PATTERN RULE FN EXTERN RECORD TRAIT TARGET PHASE PRIORITY EXTENDS LIKE SINCE UNTIL WHERE FROM.
%token NAME INT FLOAT STRING TRUE FALSE NONE CONST SAME NOT REQUIRE.
%token OPEN OPEN_LIST OPEN_ATTRS QUESTION TWO_STARS TWO_DOTS ELLIPSIS DOT JOIN BAR.
%token OR AND EQUAL NOT_EQUAL LESS LESS_EQUAL GREATER GREATER_EQUAL IN IS.
%token PLUS MINUS STAR SLASH TWO_SLASHES PERCENT.
%token IF LET FOR THEN ELSE EXAMPLE BECOMES STAYS ON WITH.
%token COLON ASSIGN ARROW SEMICOLON COMMA CLOSE CLOSE_LIST CLOSE_ATTRS.
%token SEARCH. // No text spells it: the parser puts it before the pattern of `rwgraph find`.

// In `list[x is a:b]`, the colon makes a label.
%nonassoc NAME.
%nonassoc COLON.

%default_type {GPtrArray *}

// ---- Items

item ::= IMPORT STRING(S). { ITEM(ITEM_IMPORT)->name = NEW(ast_name, tree_string(tree, S), S->place); }
item ::= PHASE name(N). { ITEM(ITEM_PHASE)->name = N; }
item ::= TARGET name(N) ancestor(L). { ITEM(ITEM_TARGET)->name = N; tree->item->names = L; }
item ::= TRAIT name(N) members(L). { ITEM(ITEM_TRAIT)->name = N; tree->item->names = L; }
item ::= ON(K) names(T) COLON op_set(L) condition(C). {
    ITEM(ITEM_PERMISSION)->permission =
        NEW(ast_permission, location_join(K->place, C ? C->place : LAST(ast_name, L)->place), T, L, C);
}
item ::= LET name(N) ASSIGN expr(E). {
    ITEM(ITEM_CONSTANT)->function = NEW(ast_function, N, tree_list(tree), NULL, E);
    tree->item->name = N;
}
item ::= RECORD name(N) OPEN_ATTRS parameter_list(L) CLOSE_ATTRS. { ITEM(ITEM_RECORD)->name = N; tree->item->fields = L; }
item ::= function(F). { ITEM(ITEM_FUNCTION)->function = F; tree->item->name = F->name; }
item ::= PATTERN name(N) OPEN name_list(L) CLOSE ASSIGN leading_bar pattern(P). {
    ITEM(ITEM_PATTERN)->pattern = NEW(ast_named_pattern, N, L, P);
    tree->item->name = N;
}
item ::= constrained_op(O) initializer(E) examples(X). {
    ITEM(ITEM_OP)->op = O;
    tree->item->name = O->name;
    O->meaning = E;
    O->examples = X;
}
item ::= rule(R). { ITEM(ITEM_RULE)->rule = R; tree->item->name = R->name; }
item ::= SEARCH sought(L). { ITEM(ITEM_RULE)->rule = tree_search(tree, L, NULL); }
item ::= SEARCH leading_bar spread(P) clause_list(C). { ITEM(ITEM_RULE)->rule = tree_search(tree, tree_list_of(tree, P), C); }

sought(A) ::= leading_bar pattern(P). { A = tree_list_of(tree, P); }
sought(A) ::= sought(A) COMMA pattern(P). { tree_append(A, P); }

%type name {ast_name *}
name(A) ::= NAME(N). { A = tree_name(tree, N); }

names(A) ::= name(N). { A = tree_list_of(tree, N); }
names(A) ::= names(A) COMMA name(N). { tree_append(A, N); }

name_list(A) ::= . { A = tree_list(tree); }
name_list(A) ::= names(A) trailing_comma.

trailing_comma ::= .
trailing_comma ::= COMMA.

leading_bar ::= .
leading_bar ::= BAR.

ancestor(A) ::= . { A = tree_list(tree); }
ancestor(A) ::= EXTENDS name(N). { A = tree_list_of(tree, N); }

members(A) ::= . { A = tree_list(tree); }
members(A) ::= ASSIGN op_set(L). { A = L; }

op_set(A) ::= name(N). { A = tree_list_of(tree, N); }
op_set(A) ::= op_set(A) BAR name(N). { tree_append(A, N); }

%type condition {ast_expr *}
condition(A) ::= . { A = NULL; }
condition(A) ::= IF expr(E). { A = E; }

%type initializer {ast_expr *}
initializer(A) ::= . { A = NULL; }
initializer(A) ::= ASSIGN expr(E). { A = E; }

// ---- Functions

%type function {ast_function *}
function(A) ::= signature(A) ASSIGN expr(E). { A->body = E; }
function(A) ::= signature(A) ARROW type(T) ASSIGN expr(E). { A->result = T; A->body = E; }
function(A) ::= EXTERN signature(F) ARROW type(T). { A = F; A->result = T; }

%type signature {ast_function *}
signature(A) ::= FN name(N) OPEN parameter_list(L) CLOSE. { A = NEW(ast_function, N, L, NULL, NULL); }

parameter_list(A) ::= . { A = tree_list(tree); }
parameter_list(A) ::= parameters(A) trailing_comma.
parameters(A) ::= parameter(P). { A = tree_list_of(tree, P); }
parameters(A) ::= parameters(A) COMMA parameter(P). { tree_append(A, P); }

%type parameter {ast_parameter *}
parameter(A) ::= name(N). { A = NEW(ast_parameter, N, NULL); }
parameter(A) ::= name(N) COLON type(T). { A = NEW(ast_parameter, N, T); }

%type type {ast_type *}
type(A) ::= name(N). { A = NEW(ast_type, N, 0); }
type(A) ::= OPEN_LIST type(T) CLOSE_LIST. { A = T; tree->too_deep |= ++A->list_depth > MAX_NESTING; }

// ---- Ops

%type op {ast_op *}
op(A) ::= op_ports(A).
op(A) ::= op_ports(A) OPEN_ATTRS attr_declaration_list(L) CLOSE_ATTRS. { A->attrs = L; }
op(A) ::= op(A) name(N). { tree_append(A->traits, N); }
op(A) ::= op(A) SINCE(K) INT(I). { tree_once(tree, K, A->since); A->since = tree_version(tree, I); }
op(A) ::= op(A) UNTIL(K) INT(I). { tree_once(tree, K, A->until); A->until = tree_version(tree, I); }
op(A) ::= op(A) LIKE(K) name(N). { tree_once(tree, K, A->twin); A->twin = N; }
op(A) ::= op(A) ON(K) names(T) condition(C). {
    if (C)
        hang(token_at(tree->tokens, C->place.offset) - 1, HANG_NESTED, K->place);
    location place = location_join(K->place, C ? C->place : LAST(ast_name, T)->place);
    tree_append(A->permissions, NEW(ast_permission, place, T, tree_list(tree), C));
}

%type constrained_op {ast_op *}
constrained_op(A) ::= op(A).
constrained_op(A) ::= constrained_op(A) WHERE expr(E) versions(V). {
    tree_append(A->conditions, NEW(ast_condition, E, V));
}
constrained_op(A) ::= constrained_op(A) WHERE(K) names(N) COLON dtype_choices(L). {
    for (guint i = 1; i < L->len; i++)
        hang(token_at(tree->tokens, ((ast_dtype_choice *)L->pdata[i])->name->place.offset) - 1, HANG_NESTED, K->place);
    tree_append(A->constraints, NEW(ast_dtype_constraint, N, L));
}

dtype_choices(A) ::= name(N) versions(V). { A = tree_list_of(tree, NEW(ast_dtype_choice, N, V)); }
dtype_choices(A) ::= dtype_choices(A) BAR name(N) versions(V). { tree_append(A, NEW(ast_dtype_choice, N, V)); }

%type versions {ast_versions}
versions(A) ::= first_version(F). { A = (ast_versions){F, 0}; }
versions(A) ::= first_version(F) UNTIL INT(I). { A = (ast_versions){F, tree_version(tree, I)}; }

%type first_version {int}
first_version(A) ::= . { A = 0; }
first_version(A) ::= SINCE INT(I). { A = tree_version(tree, I); }

%type op_operands {ast_op *}
op_operands(A) ::= OP name(N) OPEN port_list(L) CLOSE. { A = tree_op(tree); A->name = N; A->operands = L; }

%type op_ports {ast_op *}
op_ports(A) ::= op_operands(A).
op_ports(A) ::= op_operands(A) ARROW OPEN port_list(L) CLOSE. { A->outputs = L; A->lists_outputs = true; }

port_list(A) ::= . { A = tree_list(tree); }
port_list(A) ::= ports(A) trailing_comma.
ports(A) ::= port(P). { A = tree_list_of(tree, P); }
ports(A) ::= ports(A) COMMA port(P). { tree_append(A, P); }

%type port {ast_port *}
port(A) ::= typed_port(A).
port(A) ::= typed_port(A) ELLIPSIS. { A->variadic = true; }
port(A) ::= typed_port(A) ELLIPSIS(D) name(N). { A->variadic = true; A->count = N; tighten(D); }

%type typed_port {ast_port *}
typed_port(A) ::= named_port(A).
typed_port(A) ::= named_port(A) COLON name(T). { A->type = T; }

%type named_port {ast_port *}
named_port(A) ::= name(N). { A = NEW(ast_port, .name = N); }
named_port(A) ::= name(N) QUESTION(Q). { A = NEW(ast_port, .name = N, .optional = true); tighten(Q); }

attr_declaration_list(A) ::= . { A = tree_list(tree); }
attr_declaration_list(A) ::= attr_declarations(A) trailing_comma.
attr_declarations(A) ::= attr_declaration(D). { A = tree_list_of(tree, D); }
attr_declarations(A) ::= attr_declarations(A) COMMA attr_declaration(D). { tree_append(A, D); }

%type attr_declaration {ast_attr_declaration *}
attr_declaration(A) ::= name(N) COLON type(T) initializer(E) derivation(F) versions(V). {
    A = NEW(ast_attr_declaration, N, T, E, F, V);
}

%type derivation {ast_expr *}
derivation(A) ::= . { A = NULL; }
derivation(A) ::= FROM expr(E). { A = E; }

// ---- Rules

%type rule {ast_rule *}
rule(A) ::= heading(A) roots(R) clause_list(C) ARROW results(E) examples(X). {
    A->roots = R;
    A->clauses = C;
    A->results = E;
    A->examples = X;
}

%type heading {ast_rule *}
heading(A) ::= . { A = tree_rule(tree); }
heading(A) ::= modifiers(A) COLON.

%type modifiers {ast_rule *}
modifiers(A) ::= RULE name(N). { A = tree_rule(tree); A->name = N; }
modifiers(A) ::= modifiers(A) name(N). { tree_append(A->words, N); }
modifiers(A) ::= modifiers(A) PHASE(K) name(N). { tree_once(tree, K, A->phase); A->phase = N; }
modifiers(A) ::= modifiers(A) PRIORITY(K) priority(P). { tree_once(tree, K, A->priority); A->priority = P; }
modifiers(A) ::= modifiers(A) ON(K) names(T). { tree_once(tree, K, A->targets->len); A->targets = T; }

%type priority {int64_t}
priority(A) ::= INT(I). { A = tree_integer(tree, I); }
priority(A) ::= minus INT(I). { A = -tree_integer(tree, I); }

%type minus {token *}
minus(A) ::= MINUS(A). { A->tight_after = true; }

roots(A) ::= root(P). { A = tree_list_of(tree, P); }
roots(A) ::= roots(A) COMMA root(P). { tree_append(A, P); }

%type root {ast_pattern *}
root(A) ::= simple(A).
root(A) ::= spread(A).

results(A) ::= expr(E). { A = tree_list_of(tree, E); }
results(A) ::= results(A) COMMA expr(E). { tree_append(A, E); }

clause_list(A) ::= . { A = tree_list(tree); }
clause_list(A) ::= clauses(A).
clauses(A) ::= clause(C). { A = tree_list_of(tree, C); }
clauses(A) ::= clauses(A) clause(C). { tree_append(A, C); }

%type clause {ast_clause *}
clause(A) ::= if_clause(A).
clause(A) ::= binding(A).

%type binding {ast_clause *}
binding(A) ::= LET(K) binder(B) ASSIGN(S) expr(E). {
    A = NEW(ast_clause, CLAUSE_LET, location_join(K->place, E->place), B, E);
    hang_both(S, HANG_UNDER, HANG_UNDER, K->place);
}

%type if_clause {ast_clause *}
if_clause(A) ::= IF(K) expr(E). { A = NEW(ast_clause, CLAUSE_IF, location_join(K->place, E->place), NULL, E); }

%type binder {ast_binder *}
binder(A) ::= name(N). { A = NEW(ast_binder, tree_list_of(tree, N), false); }
binder(A) ::= OPEN_LIST names(L) trailing_comma CLOSE_LIST. { A = NEW(ast_binder, L, true); }

// ---- Examples

examples(A) ::= . { A = tree_list(tree); }
examples(A) ::= examples(A) example(X). { tree_append(A, X); }

%type example {ast_example *}
example(A) ::= placed_example(A).
example(A) ::= example_inputs(A).

%type example_inputs {ast_example *}
example_inputs(A) ::= placed_example(A) WITH input(I). { tree_append(A->inputs, I.input); A->place = location_join(A->place, I.last); }
example_inputs(A) ::= example_inputs(A) COMMA input(I). { tree_append(A->inputs, I.input); A->place = location_join(A->place, I.last); }

%type placed_example {ast_example *}
placed_example(A) ::= outcome(A).
placed_example(A) ::= outcome(A) ON name(N). { A->target = N; A->place = location_join(A->place, N->place); }
placed_example(A) ::= outcome(A) ON name(N) NAME(K) INT(I). {
    A->target = N;
    A->opset = tree_opset(tree, K, I);
    A->place = location_join(A->place, I->place);
}

%type outcome {ast_example *}
outcome(A) ::= subject(A).
outcome(A) ::= subject(A) BECOMES expr(E). { A->after = E; A->place = location_join(A->place, E->place); }
outcome(A) ::= subject(A) STAYS(K). { A->stays = true; A->place = location_join(A->place, K->place); }

%type subject {ast_example *}
subject(A) ::= EXAMPLE(K) expr(E). {
    A = NEW(ast_example, .place = location_join(K->place, E->place), .before = E, .inputs = tree_list(tree));
}

%include {
typedef struct placed_input {
    ast_input *input;
    location last;
} placed_input;
}

%type input {placed_input}
input(A) ::= input_dtype(I) OPEN_LIST hidden_rank(H) size_list(L) CLOSE_LIST(Z) initializer(E). {
    A = (placed_input){I, E ? E->place : Z->place};
    I->hides_rank = H;
    I->sizes = L;
    I->data = E;
}

%type input_dtype {ast_input *}
input_dtype(A) ::= names(L) COLON name(T). { A = NEW(ast_input, .names = L, .dtype = T); }
input_dtype(A) ::= names(L) COLON CONST name(T). { A = NEW(ast_input, .names = L, .dtype = T, .constant = true); }

%type hidden_rank {bool}
hidden_rank(A) ::= . { A = false; }
hidden_rank(A) ::= TWO_DOTS trailing_comma. { A = true; }

size_list(A) ::= . { A = tree_list(tree); }
size_list(A) ::= sizes(A) trailing_comma.
sizes(A) ::= size(S). { A = tree_list_of(tree, S); }
sizes(A) ::= sizes(A) COMMA size(S). { tree_append(A, S); }

%type size {ast_size *}
size(A) ::= INT(I). { A = NEW(ast_size, tree_integer(tree, I), false); }
size(A) ::= QUESTION. { A = NEW(ast_size, -1, true); }
size(A) ::= QUESTION(Q) INT(I). { A = NEW(ast_size, tree_integer(tree, I), true); Q->tight_after = true; }

// ---- Patterns

%type pattern {ast_pattern *}
pattern(A) ::= alternatives(L). { A = tree_alternatives(tree, L); }

alternatives(A) ::= guarded(P). { A = tree_list_of(tree, P); }
alternatives(A) ::= alternatives(A) BAR guarded(P). { tree_append(A, P); }

%type guarded {ast_pattern *}
guarded(A) ::= simple(A).
guarded(A) ::= simple(P) clauses(L). {
    A = PATTERN(P, LAST(ast_clause, L), PATTERN_GUARDED, .inner = P, .clauses = L);
    for (guint i = 0; i < L->len; i++)
        hang(token_at(tree->tokens, ((ast_clause *)L->pdata[i])->place.offset), HANG_CONTINUED, P->place);
}

%type simple {ast_pattern *}
simple(A) ::= variable(A).
simple(A) ::= literal(E). { A = PATTERN(E, E, PATTERN_LITERAL, .literal = E); }
simple(A) ::= minus(M) INT|FLOAT(N). {
    ast_expr *number = tree_literal(tree, N);
    number->integer = -number->integer;
    number->real = -number->real;
    number->place = location_join(M->place, N->place);
    A = PATTERN(M, N, PATTERN_LITERAL, .literal = number);
}
simple(A) ::= OPEN_LIST(O) element_list(L) CLOSE_LIST(Z). { A = PATTERN(O, Z, PATTERN_LIST, .items = L); }
simple(A) ::= OPEN(O) pattern(P) CLOSE(Z). { A = P; A->place = location_join(O->place, Z->place); }
simple(A) ::= NAME(N) COLON(C) simple(P). { A = PATTERN(N, P, PATTERN_LABEL, .name = tree_name(tree, N), .inner = P); tighten(C); }
simple(A) ::= CONST(K) simple(P). { A = PATTERN(K, P, PATTERN_CONST, .inner = P); }
simple(A) ::= SAME(K) simple(P). { A = PATTERN(K, P, PATTERN_SAME, .inner = P); }
simple(A) ::= NOT(K) simple(P). { A = PATTERN(K, P, PATTERN_NOT, .inner = P); }
simple(A) ::= joined(L). { A = PATTERN((ast_name *)L->pdata[0], LAST(ast_name, L), PATTERN_OPS, .heads = L); }
simple(A) ::= node(A).
simple(A) ::= node(N) DOT port_pattern(P). { A = N; A->port = P; A->place = location_join(N->place, P->place); }

%type variable {ast_pattern *}
variable(A) ::= NAME(N). { A = PATTERN(N, N, PATTERN_NAME, .name = tree_name(tree, N)); }

%type port_pattern {ast_pattern *}
port_pattern(A) ::= variable(A).
port_pattern(A) ::= INT(I). { A = PATTERN(I, I, PATTERN_LITERAL, .literal = tree_literal(tree, I)); }

head(A) ::= name(N). { A = tree_list_of(tree, N); }
head(A) ::= joined(A).
joined(A) ::= head(A) JOIN(J) name(N). { tree_append(A, N); tighten(J); }

%type repetition {ast_repetition}
repetition(A) ::= . { A = REPEAT_ONCE; }
repetition(A) ::= QUESTION(S). { A = REPEAT_OPTIONAL; tighten(S); }
repetition(A) ::= STAR(S). { A = REPEAT_ANY; tighten(S); }
repetition(A) ::= PLUS(S). { A = REPEAT_SOME; tighten(S); }
repetition(A) ::= TWO_STARS(S). { A = REPEAT_TREE; tighten(S); }

%type application {ast_pattern *}
application(A) ::= head(H) repetition(R) OPEN element_list(L) CLOSE(Z). {
    A = PATTERN((ast_name *)H->pdata[0], Z, PATTERN_NODE, .repetition = R, .heads = H, .items = L, .attrs = tree_list(tree));
}

%type node {ast_pattern *}
node(A) ::= application(A).
node(A) ::= open_node(N) CLOSE_ATTRS(Z). { A = tree_pattern(tree, N->place, Z->place, *N); }
node(A) ::= tested_node(N) CLOSE_ATTRS(Z). { A = tree_pattern(tree, N->place, Z->place, *N); }

%type open_node {ast_pattern *}
open_node(A) ::= application(A) OPEN_ATTRS.
open_node(A) ::= tested_node(A) COMMA.

%type tested_node {ast_pattern *}
tested_node(A) ::= open_node(A) TWO_DOTS. { A->any_attrs = true; }
tested_node(A) ::= open_node(A) name(N) ASSIGN pattern(P). { tree_append(A->attrs, NEW(ast_attr_pattern, N, P)); }

element_list(A) ::= . { A = tree_list(tree); }
element_list(A) ::= elements(A) trailing_comma.
elements(A) ::= element(P). { A = tree_list_of(tree, P); }
elements(A) ::= elements(A) COMMA element(P). { tree_append(A, P); }

%type element {ast_pattern *}
element(A) ::= pattern(A).
element(A) ::= spread(A).
element(A) ::= ELLIPSIS(D). { A = PATTERN(D, D, PATTERN_SPREAD); }

%type spread {ast_pattern *}
spread(A) ::= simple(P) ELLIPSIS(D). { A = PATTERN(P, D, PATTERN_SPREAD, .inner = P); D->tight_before = true; }

// ---- Expressions

%type literal {ast_expr *}
literal(A) ::= INT|FLOAT|STRING|TRUE|FALSE|NONE(W). { A = tree_literal(tree, W); }

%type expr {ast_expr *}
expr(A) ::= disjunction(A).
expr(A) ::= binding(C) SEMICOLON(S) expr(E). {
    A = EXPR(C, E, EXPR_LET, .binder = C->binder, .first = C->value, .second = E);
    hang(S + 1, HANG_ALIGNED, C->place);
}
expr(A) ::= REQUIRE(K) expr(C) SEMICOLON(S) expr(E). {
    A = EXPR(K, E, EXPR_REQUIRE, .first = C, .second = E);
    hang(S + 1, HANG_ALIGNED, K->place);
}
expr(A) ::= REQUIRE(K) expr(C) ELSE(O) STRING(R) SEMICOLON(S) expr(E). {
    A = EXPR(K, E, EXPR_REQUIRE, .first = C, .text = tree_string(tree, R), .second = E);
    hang_both(O, HANG_UNDER, HANG_UNDER, K->place);
    hang(S + 1, HANG_ALIGNED, K->place);
}
expr(A) ::= IF(K) expr(C) THEN(H) expr(T) ELSE(O) expr(E). {
    A = EXPR(K, E, EXPR_IF, .first = C, .second = T, .third = E);
    hang_both(H, HANG_ALIGNED, HANG_UNDER, K->place);
    hang_both(O, HANG_ALIGNED, HANG_UNDER, K->place);
}

%type disjunction {ast_expr *}
disjunction(A) ::= conjunction(A).
disjunction(A) ::= disjunction(L) OR(S) conjunction(R). { A = BINARY(L, S, OPERATOR_OR, R); }

%type conjunction {ast_expr *}
conjunction(A) ::= negation(A).
conjunction(A) ::= conjunction(L) AND(S) negation(R). { A = BINARY(L, S, OPERATOR_AND, R); }

%type negation {ast_expr *}
negation(A) ::= comparison(A).
negation(A) ::= NOT(K) negation(E). { A = EXPR(K, E, EXPR_NOT, .first = E); }

%type comparison {ast_expr *}
comparison(A) ::= sum(A).
comparison(A) ::= sum(L) comparing(O) sum(R). { A = BINARY(L, O.sign, O.operation, R); }
comparison(A) ::= sum(E) IS(S) simple(P). {
    A = EXPR(E, P, EXPR_IS, .first = E, .pattern = P);
    hang_both(S, HANG_CONTINUED, HANG_CONTINUED, E->place);
}

%include {
typedef struct comparator {
    token *sign;
    ast_operator operation;
} comparator;
}

%type comparing {comparator}
comparing(A) ::= EQUAL(S). { A = (comparator){S, OPERATOR_EQUAL}; }
comparing(A) ::= NOT_EQUAL(S). { A = (comparator){S, OPERATOR_NOT_EQUAL}; }
comparing(A) ::= LESS(S). { A = (comparator){S, OPERATOR_LESS}; }
comparing(A) ::= LESS_EQUAL(S). { A = (comparator){S, OPERATOR_LESS_EQUAL}; }
comparing(A) ::= GREATER(S). { A = (comparator){S, OPERATOR_GREATER}; }
comparing(A) ::= GREATER_EQUAL(S). { A = (comparator){S, OPERATOR_GREATER_EQUAL}; }
comparing(A) ::= IN(S). { A = (comparator){S, OPERATOR_IN}; }
comparing(A) ::= NOT(S) IN. { A = (comparator){S, OPERATOR_NOT_IN}; }

%type sum {ast_expr *}
sum(A) ::= product(A).
sum(A) ::= sum(L) PLUS(S) product(R). { A = BINARY(L, S, OPERATOR_ADD, R); }
sum(A) ::= sum(L) MINUS(S) product(R). { A = BINARY(L, S, OPERATOR_SUBTRACT, R); }

%type product {ast_expr *}
product(A) ::= signed(A).
product(A) ::= product(L) STAR(S) signed(R). { A = BINARY(L, S, OPERATOR_MULTIPLY, R); }
product(A) ::= product(L) SLASH(S) signed(R). { A = BINARY(L, S, OPERATOR_DIVIDE, R); }
product(A) ::= product(L) TWO_SLASHES(S) signed(R). { A = BINARY(L, S, OPERATOR_FLOOR_DIVIDE, R); }
product(A) ::= product(L) PERCENT(S) signed(R). { A = BINARY(L, S, OPERATOR_MODULO, R); }

%type signed {ast_expr *}
signed(A) ::= postfix(A).
signed(A) ::= minus(M) signed(E). { A = EXPR(M, E, EXPR_NEGATE, .first = E); }

%type postfix {ast_expr *}
postfix(A) ::= literal(A).
postfix(A) ::= name(N). { A = EXPR(N, N, EXPR_NAME, .name = N); }
postfix(A) ::= OPEN(O) expr(E) CLOSE(Z). { A = E; A->place = location_join(O->place, Z->place); }
postfix(A) ::= OPEN_LIST(O) argument_list(L) CLOSE_LIST(Z). { A = EXPR(O, Z, EXPR_LIST, .items = L); }
postfix(A) ::= OPEN_LIST(O) expr(E) loops(L) CLOSE_LIST(Z). { A = EXPR(O, Z, EXPR_COMPREHENSION, .first = E, .clauses = L); }
postfix(A) ::= name(N) OPEN argument_list(L) CLOSE(Z). { A = EXPR(N, Z, EXPR_CALL, .name = N, .items = L, .attrs = tree_list(tree)); }
postfix(A) ::= name(N) OPEN argument_list(L) CLOSE OPEN_ATTRS attr_list(T) CLOSE_ATTRS(Z). { A = EXPR(N, Z, EXPR_CALL, .name = N, .items = L, .attrs = T); }
postfix(A) ::= name(N) OPEN_ATTRS attr_list(T) CLOSE_ATTRS(Z). { A = EXPR(N, Z, EXPR_BARE_OP, .name = N, .attrs = T); }
postfix(A) ::= postfix(E) OPEN_LIST expr(I) CLOSE_LIST(Z). { A = EXPR(E, Z, EXPR_INDEX, .first = E, .second = I); }
postfix(A) ::= postfix(E) OPEN_LIST bound(F) COLON(C) bound(T) CLOSE_LIST(Z). { A = EXPR(E, Z, EXPR_SLICE, .first = E, .second = F, .third = T); tighten(C); }
postfix(A) ::= postfix(E) DOT NAME(N). { A = tree_fields(tree, E, N); }
postfix(A) ::= postfix(E) DOT INT(I). { A = EXPR(E, I, EXPR_PORT, .first = E, .integer = tree_integer(tree, I)); }

%type bound {ast_expr *}
bound(A) ::= . { A = NULL; }
bound(A) ::= expr(A).

loops(A) ::= for_clause(C). { A = tree_list_of(tree, C); }
loops(A) ::= loops(A) for_clause(C). { tree_append(A, C); }
loops(A) ::= loops(A) if_clause(C). { tree_append(A, C); }

%type for_clause {ast_clause *}
for_clause(A) ::= FOR(K) binder(B) IN expr(E). { A = NEW(ast_clause, CLAUSE_FOR, location_join(K->place, E->place), B, E); }

argument_list(A) ::= . { A = tree_list(tree); }
argument_list(A) ::= arguments(A) trailing_comma.
arguments(A) ::= argument(E). { A = tree_list_of(tree, E); }
arguments(A) ::= arguments(A) COMMA argument(E). { tree_append(A, E); }

%type argument {ast_expr *}
argument(A) ::= expr(A).
argument(A) ::= expr(E) ELLIPSIS(D). { A = EXPR(E, D, EXPR_SPREAD, .first = E); D->tight_before = true; }

attr_list(A) ::= . { A = tree_list(tree); }
attr_list(A) ::= attrs(A) trailing_comma.
attrs(A) ::= attr(T). { A = tree_list_of(tree, T); }
attrs(A) ::= attrs(A) COMMA attr(T). { tree_append(A, T); }

%type attr {ast_attr *}
attr(A) ::= name(N) ASSIGN expr(E). { A = NEW(ast_attr, N, E); }
attr(A) ::= TWO_DOTS(D) name(N). { A = NEW(ast_attr, N, NULL); D->tight_after = true; }
