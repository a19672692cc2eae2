// A stage's cache of plans, and the making of a new one.
#include "exec/lone.h"
#include "exec/threads/pool.h"
#include "graph/pages.h"

enum { HEAVY_WEIGHTS = 2 << 20 };

static void free_graph(void *graph) {
    rw_graph_free(graph);
}

void rw_arena_own_graph(rw_arena *arena, rw_graph *graph) {
    rw_arena_defer(arena, free_graph, graph);
}

// A plan keeps a copy of such an input, and holds only for its value.
static bool is_decisive(const rw_stage *stage, int index, const rw_tensor *input) {
    return stage->node ? input->data && rw_could_be_sizes(input)
                       : stage->roles[index] == RW_INPUT_DECISIVE;
}

static bool input_fits(const rw_plan *plan, int index, const rw_tensor *input) {
    const rw_tensor *planned = &plan->inputs[index];
    if (is_decisive(plan->stage, index, input))
        return rw_tensor_equal(planned, input);
    return rw_tensor_same_type(planned, input) &&
           (!plan->stage->node || planned->data == input->data);
}

bool rw_plan_fits(const rw_plan *plan, const rw_tensor *inputs) {
    for (int i = 0; i < plan->stage->input_count; i++)
        if (plan->stage->roles[i] != RW_INPUT_UNUSED && !input_fits(plan, i, &inputs[i]))
            return false;
    return true;
}

static void note_inputs(rw_plan *plan, const rw_tensor *inputs) {
    const rw_stage *stage = plan->stage;
    plan->inputs = RW_NEW(plan->arena, rw_tensor, (size_t)stage->input_count);
    for (int i = 0; i < stage->input_count; i++) {
        rw_tensor *planned = &plan->inputs[i];
        if (stage->roles[i] == RW_INPUT_UNUSED) {
            *planned = rw_tensor_header(RW_F32, 0, NULL);
            continue;
        }
        const rw_tensor *input = &inputs[i];
        *planned = rw_tensor_header(input->dtype, input->rank, input->sizes);
        if (is_decisive(stage, i, input))
            planned->data = rw_duplicate(plan->arena, input->data, rw_tensor_bytes(input), 1);
        else if (stage->node)
            planned->data = input->data;
    }
}

// Whether the graph says all that the inputs' types could add.
static bool is_pinned_already(const rw_stage *stage) {
    for (int i = 0; i < stage->input_count; i++) {
        const rw_value *input = stage->graph->parameters.items[i];
        if (stage->depth || input->node->op != stage->graph->module->context->placeholder ||
            (stage->roles[i] != RW_INPUT_UNUSED &&
             (input->facts.shape->count < 0 || !input->facts.dtype)))
            return false;
    }
    return true;
}

static bool pin_inputs(rw_graph *graph, const rw_plan *plan) {
    size_t count = graph->parameters.count;
    rw_value **old = rw_duplicate(graph->arena, graph->parameters.items, count, sizeof(rw_value *));
    rw_graph_keep_parameters(graph, 0);
    for (size_t i = 0; i < count; i++)
        rw_replace_with_input(old[i], &plan->inputs[i]);
    return true;
}

// Rewriting again with every size known folds all arithmetic on shapes.
static const rw_graph *specialize(const rw_model *model, rw_plan *plan, rw_error *error) {
    if (plan->stage->node)
        return rw_lone_graph(model, plan, error);
    if (is_pinned_already(plan->stage))
        return plan->stage->graph;
    rw_graph *graph = rw_graph_copy(plan->stage->graph, error);
    if (!graph)
        return NULL;
    rw_arena_own_graph(plan->arena, graph);
    bool done = RW_TRY(graph->arena, error, pin_inputs(graph, plan)) &&
                rw_graph_rewrite(graph, &model->rewrite, error);
    return done ? graph : NULL;
}

typedef struct draft {
    rw_model *model;
    rw_plan *plan;
    rw_cut cut;
    rw_run run;
} draft;

static bool add_steps(void *context) {
    draft *work = context;
    return RW_TRY(work->plan->arena, work->run.error,
                  (rw_plan_nodes(work->plan, work->model, &work->cut, &work->run), true));
}

typedef struct charge {
    rw_model *model;
    size_t bytes;
} charge;

static void refund(void *resource) {
    const charge *paid = resource;
    paid->model->plan_bytes -= paid->bytes;
}

static size_t size_of_graph(const rw_graph *graph) {
    return rw_arena_size(graph->module->arena) + rw_pages_in_use(graph->module->pages);
}

// It is refunded also when the plan goes with that of an earlier stage.
static void charge_for(rw_model *model, const rw_plan *plan, const rw_graph *graph) {
    charge *paid = RW_NEW(plan->arena, charge, 1);
    *paid = (charge){model, rw_arena_size(plan->arena)};
    if (graph != plan->stage->graph)
        paid->bytes += size_of_graph(graph);
    if (plan->rest)
        paid->bytes += size_of_graph(plan->rest->graph);
    model->plan_bytes += paid->bytes;
    rw_arena_defer(plan->arena, refund, paid);
}

static rw_plan *fill_plan(rw_model *model, rw_plan start, const rw_tensor *inputs,
                          rw_error *error) {
    rw_plan *plan = rw_duplicate(start.arena, &start, 1, sizeof start);
    note_inputs(plan, inputs);
    const rw_graph *graph = specialize(model, plan, error);
    rw_workers workers = {.threads = model->threads};
    draft work = {model, plan,
                  .run = {.kernels = model->kernels, .error = error, .workers = &workers}};
    // The first plan packs the weights.
    bool is_heavy = !plan->stage->plans && !plan->stage->node &&
                    model->first.graph->module->stored_bytes > HEAVY_WEIGHTS;
    if (!graph || !rw_cut_graph(plan, graph, &work.cut, error))
        return NULL;
    if (is_heavy)
        rw_workers_acquire(&workers);
    bool done = add_steps(&work);
    rw_workers_release(&workers);
    if (done)
        charge_for(model, plan, graph);
    return done ? plan : NULL;
}

static rw_plan *make_plan(rw_model *model, const rw_stage *stage, const rw_tensor *inputs,
                          rw_error *error) {
    rw_arena *arena = NULL;
    rw_plan *plan = NULL;
    if (model->first.weights->lacks_originals) {
        rw_fail(error, RW_NO_MEMORY, "the model ran out of memory while it packed its weights");
        return NULL;
    }
    if (!RW_TRY(model->arena, error, arena = rw_arena_child(stage->arena)))
        return NULL;
    if (RW_TRY(arena, error,
               plan = fill_plan(model, (rw_plan){.arena = arena, .stage = stage}, inputs, error)))
        return plan;
    rw_arena_free(arena);
    return NULL;
}

// False if all are in use.
static bool drop_oldest_plan(rw_stage *stage) {
    rw_plan **oldest = NULL;
    for (rw_plan **link = &stage->plans; *link; link = &(*link)->next)
        if (!(*link)->users)
            oldest = link;
    if (!oldest)
        return false;
    rw_plan *plan = *oldest;
    *oldest = plan->next;
    stage->plan_count--;
    rw_arena_free(plan->arena);
    return true;
}

static void make_room(const rw_model *model, rw_stage *stage) {
    while (stage->plan_count >= (model->plan_bytes > RW_PLAN_BYTES ? RW_LEAST_PLANS : RW_MAX_PLANS))
        if (!drop_oldest_plan(stage))
            return;
}

rw_plan *rw_acquire_plan(rw_model *model, rw_stage *stage, const rw_tensor *inputs,
                         rw_error *error) {
    pthread_mutex_lock(&model->lock);
    rw_plan **link = &stage->plans;
    while (*link && !rw_plan_fits(*link, inputs))
        link = &(*link)->next;
    rw_plan *plan = *link;
    if (plan) {
        *link = plan->next;
    } else {
        make_room(model, stage);
        plan = make_plan(model, stage, inputs, error);
        stage->plan_count += plan != NULL;
    }
    if (plan) {
        plan->users++;
        plan->next = stage->plans;
        stage->plans = plan;
    }
    pthread_mutex_unlock(&model->lock);
    return plan;
}

void rw_release_plan(rw_model *model, rw_plan *plan) {
    pthread_mutex_lock(&model->lock);
    plan->users--;
    pthread_mutex_unlock(&model->lock);
}
