// The proof for all shapes. In each case of the rule, one element of the result is a scalar over
// one element of each input, on both sides. The engine sees to it that the shapes are the same.
#include "graph/op_ids.h"
#include "ops/dialects.h"
#include "ops/evaluate.h"
#include "proving/cases.h"
#include "proving/prover.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { MOST_CASES = 200000, DEEPEST_MEANING = 16 };

// Which element of a value counts. NULL is the one that broadcasts to the result's. Otherwise it is
// the one that `how` takes, from a value of this shape, to the outer place.
typedef struct place {
    const struct place *outer;
    const void *how;
    const rw_shape *shape;
} place;

typedef struct reading {
    const rw_leaf *leaf;
    const place *at;
    const rw_scalar *scalar;
} reading;

typedef struct attempt {
    rw_case current;
    rw_scalars all;
    rw_question question;
    RW_ARRAY(const place *) places;
    RW_ARRAY(reading) readings;
    bool is_replacement;
    int depth;
    rw_value *root;
} attempt;

static const rw_scalar *scalar_at(attempt *work, const rw_value *value, const place *at);

static const place *place_of(attempt *work, place outline) {
    for (size_t i = 0; i < work->places.count; i++)
        if (!memcmp(work->places.items[i], &outline, sizeof outline))
            return work->places.items[i];
    const place *made = rw_duplicate(work->all.arena, &outline, 1, sizeof outline);
    RW_PUSH(work->all.arena, work->places, made);
    return made;
}

// ---- Leaves

static const rw_scalar *fact_about(rw_scalars *all, const rw_leaf_fact *fact,
                                   const rw_scalar *element) {
    static const char *const tests[] = {
        [RW_EQUALS] = "Equal", [RW_IS_BELOW] = "Less", [RW_IS_AT_MOST] = "LessEqual"};
    if (fact->relation == RW_IS_FINITE)
        return rw_op_scalar(all, "IsFinite", &element, 1);
    const rw_scalar *sides[2];
    sides[fact->is_reversed] = element;
    sides[!fact->is_reversed] = rw_element_scalar(all, &fact->number, 0);
    const rw_scalar *test = rw_op_scalar(all, tests[fact->relation], sides, 2);
    return fact->holds ? test : rw_operate(all, RW_S_NOT, test, NULL, NULL);
}

static const rw_scalar *new_element(attempt *work, const rw_leaf *leaf) {
    const rw_leaf_fact *fixed = rw_fixing_fact(&work->current, leaf);
    const rw_scalar *element = fixed ? rw_element_scalar(&work->all, &fixed->number, 0) : NULL;
    // What equals 0 may have either sign.
    if (!element ||
        (rw_dtype_is_float(leaf->dtype) && element->real == 0 && work->question.level == RW_EXACT))
        element = rw_variable_scalar(&work->all, leaf->dtype, leaf, (int64_t)work->readings.count);
    for (size_t i = 0; i < work->current.facts.count; i++)
        if (work->current.facts.items[i].leaf == leaf)
            RW_PUSH(work->all.arena, work->question.assumptions,
                    fact_about(&work->all, &work->current.facts.items[i], element));
    return element;
}

// The pattern has shown that its inputs fit together where it reads them, and nowhere else.
static const rw_scalar *element_at(attempt *work, const rw_leaf *leaf, const place *at,
                                   bool is_uniform) {
    for (size_t i = 0; i < work->readings.count; i++)
        if (work->readings.items[i].leaf == leaf &&
            (is_uniform || work->readings.items[i].at == at))
            return work->readings.items[i].scalar;
    if (work->is_replacement && !is_uniform)
        RW_GIVE_UP(work->all.arena, "it depends on how the shapes of its inputs fit together");
    const rw_scalar *element = new_element(work, leaf);
    RW_PUSH(work->all.arena, work->readings, (reading){leaf, at, element});
    return element;
}

// ---- Nodes

static const rw_scalar *expand_once(attempt *work, const rw_node *node, const place *at) {
    rw_scope *scope = &work->current.scope;
    rw_value **operands = RW_NEW(work->all.arena, rw_value *, node->input_count + 1),
             *result = NULL;
    for (int i = 0; i < node->input_count; i++)
        operands[i] = node->inputs[i].value;
    size_t first_note = rw_mark(scope);
    if (node->output_count != 1 || work->depth == DEEPEST_MEANING ||
        !rw_expand(scope, node, operands, &result, NULL) || !result)
        RW_GIVE_UP(work->all.arena, "the meaning of %s depends on shapes or data", node->op->name);
    for (size_t i = first_note; i < scope->trail.count; i++) {
        const rw_note *note = &scope->trail.items[i];
        if ((note->kind == RW_READ || note->kind == RW_CARRIED) &&
            rw_find_loose_attr(&work->current, note->node, note->attr))
            RW_GIVE_UP(work->all.arena, "an attribute of %s may have any value", node->op->name);
    }
    work->depth++;
    const rw_scalar *scalar = scalar_at(work, result, at);
    work->depth--;
    return scalar;
}

// A meaning can ask for the opset, so it is expanded for each that the case stands for.
static const rw_scalar *expand(attempt *work, const rw_node *node, const place *at) {
    const rw_scalar *scalar = expand_once(work, node, at);
    if (work->depth || rw_op_is_base(node->op) || !work->current.first_opset)
        return scalar;
    int *version = &node->graph->module->opsets.items->version, last = *version;
    for (*version = work->current.first_opset; *version < last; ++*version)
        if (expand_once(work, node, at) != scalar)
            RW_GIVE_UP(work->all.arena, "the meaning of %s depends on the opset", node->op->name);
    return scalar;
}

// Where an op asks more of shapes than that they broadcast, a new node of it may not run.
static bool broadcasts_freely(const rw_node *node) {
    uint64_t key = node->op->key;
    return node->input_count == 1 || (node->op->traits & RW_ELEMENTWISE && key != RW_OP_AddN &&
                                      key != RW_OP_AccumulateNV2 && key != RW_OP_ClipByValue);
}

static const rw_scalar *elementwise(attempt *work, const rw_node *node, const place *at) {
    rw_case *current = &work->current;
    const rw_loose_attr *loose = rw_find_loose_attr(current, node, NULL);
    const rw_attr *demands_shapes = rw_node_attr(node, "incompatible_shape_error");
    if ((loose && !loose->leaf) || (demands_shapes && !demands_shapes->i) ||
        (work->is_replacement && !broadcasts_freely(node) && !rw_map_get(&current->subjects, node)))
        RW_GIVE_UP(work->all.arena, "it depends on the shapes or the attributes of %s",
                   node->op->name);
    const rw_scalar **operands = RW_NEW(work->all.arena, const rw_scalar *, node->input_count);
    for (int i = 0; i < node->input_count; i++)
        operands[i] = scalar_at(work, node->inputs[i].value, at);
    const rw_scalar *parameter = loose ? element_at(work, loose->leaf, NULL, true) : NULL;
    if (parameter && parameter->dtype == RW_F64)
        work->all.conduct.coarsest = fmax(work->all.conduct.coarsest, rw_dtype_epsilon(RW_F32));
    return rw_node_scalar(&work->all, node, operands,
                          parameter ? rw_cast_scalar(&work->all, parameter, RW_F32) : NULL);
}

static const rw_scalar *node_at(attempt *work, const rw_node *node, const place *at) {
    static const char first_axis, second_axis, last_axis;
    rw_scalars *all = &work->all;
    const rw_value *first = node->input_count ? node->inputs[0].value : NULL;
    const rw_facts *facts = &node->outputs->facts;
    const rw_op *op = node->op;
    if (op->key == RW_OP_Const && facts->constant && !facts->constant->rank)
        return rw_element_scalar(all, facts->constant, 0);
    if (rw_dtype_is_float(facts->dtype))
        all->conduct.coarsest = fmax(all->conduct.coarsest, rw_dtype_epsilon(facts->dtype));
    if (rw_has_scalar_meaning(op))
        return elementwise(work, node, at);
    if (op->key == RW_OP_Identity || op->key == RW_OP_Snapshot || op->key == RW_OP_StopGradient ||
        (op->key == RW_OP_Bitcast && first->facts.dtype == facts->dtype))
        return scalar_at(work, first, at);
    if (op->key == RW_OP_ZerosLike || op->key == RW_OP_OnesLike) {
        scalar_at(work, first, at);
        return rw_number_scalar(all, facts->dtype, op->key == RW_OP_OnesLike);
    }
    if (op->key == RW_OP_BiasAdd) {
        bool is_last = rw_node_string_is(node, "data_format", "NHWC");
        const place *channel =
            place_of(work, (place){at, is_last ? &last_axis : &second_axis, facts->shape});
        const rw_scalar *x = scalar_at(work, first, at);
        return rw_op_scalar(
            all, "AddV2", (const rw_scalar *[]){x, scalar_at(work, node->inputs[1].value, channel)},
            2);
    }
    if (op->key == RW_OP_Select && !work->is_replacement) {
        const rw_scalar *operands[3];
        for (int i = 0; i < 3; i++)
            operands[i] =
                scalar_at(work, node->inputs[i].value,
                          i ? at : place_of(work, (place){at, &first_axis, facts->shape}));
        return rw_op_scalar(all, "SelectV2", operands, 3);
    }
    if ((op->semantics && op->semantics->evaluate) || !op->declaration->rules ||
        !op->declaration->rules->meaning)
        RW_GIVE_UP(all->arena, "%s is not elementwise", op->name);
    return expand(work, node, at);
}

static const rw_scalar *scalar_at(attempt *work, const rw_value *value, const place *at) {
    rw_case *current = &work->current;
    const rw_node *node = value->node;
    const rw_leaf *leaf = rw_map_get(&current->leaves, value);
    const void *view = rw_map_get(&current->views, node);
    rw_spend(&work->all, 1);
    if (leaf)
        return element_at(work, leaf, at, false);
    // The engine lets a node that stays have any attributes.
    if (work->is_replacement && rw_map_get(&current->defaulted, node))
        rw_widen_cases(current, &current->list->frees_attrs);
    if (!view)
        return node_at(work, node, at);
    const rw_value *below = node->inputs[0].value;
    return scalar_at(work, below, place_of(work, (place){at, view, below->facts.shape}));
}

// ---- Cases

static rw_value *make_replacement(rw_case *current, rw_dtype dtype) {
    const rw_sexpr *results = &current->list->rule->items[3];
    rw_guess made = rw_sexpr_is(results, "list") && results->count == 1
                        ? rw_guess_of(current, results->items, true)
                        : rw_unknown;
    if (made.kind == RW_KNOWN && rw_is_undecided(made.term))
        rw_dismiss_case(current);
    bool is_value = made.term.kind == RW_TERM_VALUE ||
                    (made.term.kind >= RW_TERM_BOOL && made.term.kind <= RW_TERM_FLOAT);
    if ((made.kind != RW_KNOWN && made.kind != RW_STRETCHED) || !is_value)
        RW_GIVE_UP(current->arena,
                   "its replacement depends on shapes, data or the rest of the graph");
    rw_term value = rw_term_to_value(&current->scope, made.term, dtype);
    if (value.kind != RW_TERM_VALUE ||
        (value.value->facts.dtype && value.value->facts.dtype != dtype &&
         rw_can_evaluate(value.value->node->op)))
        rw_dismiss_case(current);
    return value.value;
}

static bool prove_case(attempt *work) {
    rw_case *current = &work->current;
    rw_question *question = &work->question;
    rw_value *root = rw_make_value(current, rw_choose_structure(current), RW_UNKNOWN_DTYPE);
    for (size_t i = 0; i < current->tests.count; i++)
        rw_apply_test(current, current->tests.items[i]);
    rw_value *replacement = make_replacement(current, root->facts.dtype);
    work->root = root;
    const rw_scalar *before = scalar_at(work, root, NULL);
    question->before = work->all.conduct;
    work->all.conduct = (rw_conduct){0};
    work->is_replacement = true;
    const rw_scalar *after = scalar_at(work, replacement, NULL);
    question->after = work->all.conduct;
    const char *reason = rw_compare_conduct(question);
    reason = reason ? reason : rw_compare_scalars(question, before, after);
    if (reason)
        RW_GIVE_UP(current->arena, "for %s, %s", rw_dtype_name(root->facts.dtype), reason);
    return true;
}

static rw_tensor witness_for(attempt *work, const rw_leaf *leaf, bool *is_constant) {
    rw_tensor *tensor = rw_tensor_new(work->all.arena, leaf->dtype, 0, NULL);
    const rw_leaf_fact *fixed = rw_fixing_fact(&work->current, leaf);
    if (fixed)
        rw_store_scalar(tensor, 0, rw_element_scalar(&work->all, &fixed->number, 0));
    for (size_t i = 0; i < work->question.witness.count; i++)
        if (work->question.witness.items[i].variable->source == leaf)
            rw_store_scalar(tensor, 0, work->question.witness.items[i].number);
    *is_constant = leaf->is_constant;
    for (size_t i = 0; i < work->current.facts.count; i++)
        *is_constant |= work->current.facts.items[i].leaf == leaf;
    return *tensor;
}

// The case as a graph of scalars, with the solver's values.
static bool offer_witness(rw_tester *tester, attempt *work) {
    rw_case *current = &work->current;
    rw_instance instance = {current->scope.graph, .inputs = {.arena = current->arena}};
    for (size_t i = 0; i < current->all_leaves.count; i++) {
        const rw_leaf *leaf = current->all_leaves.items[i];
        rw_input *input = RW_NEW(current->arena, rw_input, 1);
        input->tensor = witness_for(work, leaf, &input->constant);
        if (leaf->value)
            rw_map_put(&instance.inputs, leaf->value, input);
        for (size_t j = 0; !leaf->value && j < current->loose_attrs.count; j++) {
            const rw_loose_attr *attr = &current->loose_attrs.items[j];
            if (attr->leaf == leaf)
                rw_node_set_attr((rw_node *)attr->node,
                                 (rw_attr){attr->name, RW_ATTR_FLOAT,
                                           .f = (float)rw_tensor_real(&input->tensor, 0)});
        }
    }
    rw_graph_add_result(instance.graph, work->root);
    rw_specimen specimen = rw_specimen_of(tester, &instance);
    specimen.dialect = current->first_opset ? &rw_onnx : &rw_tensorflow;
    if (current->first_opset)
        specimen.opset = rw_module_opset(instance.graph->module, RW_ONNX_DIALECT);
    specimen.target = rw_usual_target(tester->rule, specimen.dialect);
    return rw_offer_specimen(tester, specimen);
}

// False if the rule may fire in this case, and there is no proof.
static bool try_case(rw_tester *tester, rw_solver *solver, rw_case_list *list, rw_grade *grade,
                     rw_error *error) {
    rw_graph *graph = rw_module_create(rw_arena_child(list->arena), list->context, &rw_tensorflow);
    rw_arena *arena = graph->arena;
    attempt *work = RW_NEW(arena, attempt, 1);
    rw_map empty = {.arena = arena};
    work->current =
        (rw_case){list,
                  arena,
                  .scope = {.graph = graph, .scratch = arena, .complete = rw_complete_node},
                  .leaves = empty,
                  .subjects = empty,
                  .views = empty,
                  .defaulted = empty};
    work->all.arena = arena;
    work->question = (rw_question){&work->all, solver, .level = tester->rule->numerics};
    bool holds = RW_TRY(arena, error, prove_case(work));
    grade->proved += holds;
    holds |= work->current.is_dismissed;
    if (work->question.witness.count)
        RW_TRY(arena, NULL, offer_witness(tester, work));
    rw_arena_free(arena);
    return holds;
}

static bool prove_cases(rw_tester *tester, rw_solver *solver, rw_case_list *list, rw_grade *grade) {
    rw_survey_statement(list);
    for (int count = 0; count < MOST_CASES; count++) {
        int widenings = list->frees_attrs + list->has_twins;
        rw_error error;
        if (!try_case(tester, solver, list, grade, &error))
            RW_GIVE_UP(list->arena, "%s", error.message);
        if (widenings != list->frees_attrs + list->has_twins) {
            list->decisions.count = 0;
            grade->proved = 0;
        } else if (!rw_next_case(list)) {
            if (!grade->proved)
                RW_GIVE_UP(list->arena, "it fires on no graph of real numbers and unknown shapes");
            return true;
        }
    }
    RW_GIVE_UP(list->arena, "it has over %d cases", MOST_CASES);
}

void rw_prove_for_all_shapes(rw_tester *tester, rw_solver *solver, const rw_statements *statements,
                             rw_grade *grade) {
    rw_case_list list = {tester->context, rw_arena_child(tester->arena), &statements->all,
                         .order_matters = tester->rule->numerics == RW_EXACT};
    for (int i = 0; i < statements->all.count; i++) {
        const rw_sexpr *each = &statements->all.items[i];
        if (rw_sexpr_is(each, "rule") && !strcmp(each->items->head, tester->rule->name))
            list.rule = each;
    }
    rw_error error = {.message = "rwc did not state it"};
    if (!list.rule || !RW_TRY(list.arena, &error, prove_cases(tester, solver, &list, grade)))
        snprintf(grade->reason, sizeof grade->reason, "%s", error.message);
    rw_arena_free(list.arena);
}
