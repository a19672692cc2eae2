// Reads the nodes of a GraphDef, of a function or of a fused node's body. Most inputs name an
// earlier node, and are joined at once; the others wait until all nodes are there.
#include "formats/tensorflow/tensorflow.h"

typedef struct late_input {
    rw_node *user; // NULL for a tensor that only has to exist.
    int index;     // Of a data input.
    rw_bytes text;
    rw_node *producer;
    int port;
} late_input;

typedef struct node_reader {
    rw_decoder *decoder;
    rw_graph *graph;
    RW_ARRAY(rw_bytes) inputs; // Of the current node.
    RW_ARRAY(late_input) late;
    RW_ARRAY(int) wanted_outputs; // By node id; -1 where the op's declaration settles it.
    rw_table guesses;
    bool is_unsorted;
} node_reader;

// ---- What nodes share

// An op with one run of attribute entries, of which a large graph has only a few kinds.
typedef struct node_kind {
    rw_bytes op_name, entries;
    const rw_op *op;
    const rw_attr *attrs;
    int attr_count, output_count;
} node_kind;

static bool kind_equal(const void *item, const void *key) {
    const node_kind *a = item, *b = key;
    return rw_bytes_equal(a->op_name, b->op_name) && rw_bytes_equal(a->entries, b->entries);
}

static bool holds_graphs(const node_kind *kind) {
    for (int i = 0; i < kind->attr_count; i++)
        if (kind->attrs[i].kind == RW_ATTR_GRAPH)
            return true;
    return false;
}

static void complete_kind(rw_decoder *decoder, node_kind *kind) {
    enum { LONGEST_SHARED = 2048, LONGEST_SHARED_CONSTANT = 64 };
    bool is_constant = rw_bytes_are(kind->op_name, "Const");
    bool shared = kind->entries.size <= (is_constant ? LONGEST_SHARED_CONSTANT : LONGEST_SHARED);
    uint64_t hash = 0;
    if (shared) {
        hash = rw_hash(kind->entries.data, kind->entries.size,
                       rw_hash(kind->op_name.data, kind->op_name.size, 0));
        const node_kind *known = rw_table_find(&decoder->node_kinds, hash, kind_equal, kind);
        if (known) {
            *kind = *known;
            return;
        }
    }
    rw_module *module = decoder->module;
    kind->op = is_constant
                   ? module->context->constant
                   : rw_module_op(module, RW_TF_DIALECT, rw_keep_text(decoder, kind->op_name));
    kind->attrs = rw_tf_read_attrs(decoder, kind->entries, TF_NODE_ATTR, &kind->attr_count);
    kind->output_count = rw_op_output_count(kind->op, kind->attrs, kind->attr_count);
    if (shared && !holds_graphs(kind))
        rw_table_add(&decoder->node_kinds, decoder->arena, hash,
                     rw_duplicate(decoder->arena, kind, 1, sizeof *kind));
}

// ---- Inputs

static rw_tf_node_origin *origin_of(rw_node *node) {
    if (!node->origin) {
        rw_tf_node_origin *origin = RW_NEW(node->graph->arena, rw_tf_node_origin, 1);
        origin->op = node->op->name;
        node->origin = origin;
    }
    return (rw_tf_node_origin *)node->origin;
}

int rw_tf_parse_port(rw_bytes text) {
    int port = 0;
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] < '0' || text.data[i] > '9')
            return -1;
        port = 10 * port + (text.data[i] - '0');
        if (port >= RW_MAX_OUTPUTS)
            return -1;
    }
    return text.size ? port : -1;
}

static bool is_control(rw_bytes text) {
    return text.size && text.data[0] == '^';
}

// The node that an input names, or NULL. The suffix is empty or starts with a colon.
static rw_node *find_producer(const node_reader *reader, rw_bytes text, rw_bytes *suffix) {
    *suffix = (rw_bytes){0};
    if (is_control(text))
        text = (rw_bytes){text.data + 1, text.size - 1};
    const rw_name *name = rw_graph_lookup(reader->graph, text.data, text.size);
    if (name && name->node)
        return name->node;
    const char *colon = NULL;
    if (text.size)
        colon = reader->graph->name ? memchr(text.data, ':', text.size)
                                    : memrchr(text.data, ':', text.size);
    if (!colon)
        return NULL;
    *suffix = (rw_bytes){colon, (size_t)(text.data + text.size - colon)};
    name = rw_graph_lookup(reader->graph, text.data, text.size - suffix->size);
    return name ? name->node : NULL;
}

typedef struct port_guess {
    const rw_node *node;
    const char *suffix;
    int port;
} port_guess;

static bool guess_equal(const void *item, const void *key) {
    const port_guess *a = item, *b = key;
    return a->node == b->node && a->suffix == b->suffix;
}

// Where no declaration orders an op's outputs, they are numbered as they are met.
static int guess_port(node_reader *reader, rw_node *node, rw_bytes suffix) {
    port_guess guess = {node, rw_keep_text(reader->decoder, suffix), 0};
    uint64_t hash = rw_hash(suffix.data, suffix.size, node->id);
    const port_guess *known = rw_table_find(&reader->guesses, hash, guess_equal, &guess);
    if (known)
        return known->port;
    rw_tf_node_origin *origin = origin_of(node);
    guess.port = (int)origin->outputs.count;
    RW_PUSH(reader->graph->arena, origin->outputs, guess.suffix);
    rw_table_add(&reader->guesses, reader->decoder->arena, hash,
                 rw_duplicate(reader->decoder->arena, &guess, 1, sizeof guess));
    return guess.port;
}

static int find_port(node_reader *reader, rw_node *producer, rw_bytes suffix) {
    if (!suffix.size)
        return 0;
    if (!reader->graph->name)
        return rw_tf_parse_port((rw_bytes){suffix.data + 1, suffix.size - 1});
    if (!producer->op->declaration)
        return guess_port(reader, producer, suffix);
    return rw_tf_suffix_port(producer, suffix);
}

static void add_input(node_reader *reader, rw_node *user, int index, rw_bytes text, bool may_join) {
    rw_bytes suffix;
    rw_node *producer = may_join ? find_producer(reader, text, &suffix) : NULL;
    if (producer && producer != user && !suffix.size && !is_control(text) &&
        reader->wanted_outputs.items[producer->id] < 0 && producer->output_count)
        rw_use_set(&user->inputs[index], producer->outputs);
    else
        RW_PUSH(reader->decoder->arena, reader->late, (late_input){user, index, text, NULL, 0});
}

static void resolve_late_input(node_reader *reader, late_input *input) {
    rw_decoder *decoder = reader->decoder;
    rw_node *user = input->user;
    bool is_input = user && user != reader->graph->results;
    decoder->place.node = is_input ? rw_bytes_of(user->name->text) : (rw_bytes){0};
    const char *role = is_input ? "input" : "output";
    rw_bytes suffix;
    rw_node *producer = input->producer = find_producer(reader, input->text, &suffix);
    if (!producer || (is_control(input->text) && suffix.size))
        RW_REJECT_FILE(decoder, "the %s `%.*s` is dangling: no node has that name", role,
                       RW_SHOW(input->text));
    reader->is_unsorted |= is_input && producer->id >= user->id;
    if (is_control(input->text))
        return;
    int *wanted = &reader->wanted_outputs.items[producer->id];
    input->port = find_port(reader, producer, suffix);
    if (input->port < 0 || input->port >= (*wanted < 0 ? producer->output_count : RW_MAX_OUTPUTS))
        RW_REJECT_FILE(decoder, "the %s `%.*s` is dangling: its %s node has no such output", role,
                       RW_SHOW(input->text), producer->op->name);
    if (*wanted >= 0 && *wanted <= input->port)
        *wanted = input->port + 1;
    if (is_input && suffix.size && !input->port && !reader->graph->name) {
        rw_tf_node_origin *origin = origin_of(user);
        if (!origin->spells_zero) {
            origin->input_count = user->input_count;
            origin->spells_zero = RW_NEW(reader->graph->arena, bool, (size_t)user->input_count);
        }
        origin->spells_zero[input->index] = true;
    }
}

static void charge_outputs(rw_decoder *decoder, int count) {
    if (count > 1 && !rw_decoder_afford(decoder, (size_t)count * sizeof(rw_value)))
        RW_REJECT_FILE(decoder, "the nodes have too many outputs for a file of this size");
}

static void join_late_inputs(node_reader *reader) {
    for (size_t i = 0; i < reader->late.count; i++)
        resolve_late_input(reader, &reader->late.items[i]);
    reader->decoder->place.node = (rw_bytes){0};
    for (size_t i = 0; i < reader->late.count; i++) {
        const late_input *input = &reader->late.items[i];
        rw_node *producer = input->producer;
        int wanted = reader->wanted_outputs.items[producer->id];
        if (wanted > producer->output_count) {
            charge_outputs(reader->decoder, wanted);
            rw_node_widen(producer, wanted);
        }
        if (!input->user)
            continue;
        if (is_control(input->text))
            rw_node_add_control(input->user, producer);
        else if (input->user == reader->graph->results)
            rw_graph_add_result(reader->graph, &producer->outputs[input->port]);
        else
            rw_use_set(&input->user->inputs[input->index], &producer->outputs[input->port]);
    }
}

// ---- Nodes

static int hinted_outputs(const node_kind *kind) {
    const rw_attr *shapes = rw_find_attr(kind->attrs, kind->attr_count, "_output_shapes");
    return shapes && shapes->count > 1 && shapes->count <= RW_MAX_OUTPUTS ? shapes->count : 1;
}

static int count_data_inputs(const node_reader *reader) {
    size_t count = 0;
    while (count < reader->inputs.count && !is_control(reader->inputs.items[count]))
        count++;
    for (size_t i = count; i < reader->inputs.count; i++)
        if (!is_control(reader->inputs.items[i]))
            RW_REJECT_FILE(reader->decoder, "the input `%.*s` comes after a control input",
                           RW_SHOW(reader->inputs.items[i]));
    return (int)count;
}

static void take_capture_count(rw_decoder *decoder, rw_node *node) {
    int64_t count = rw_node_int(node, TF_CAPTURE_COUNT);
    bool fits = count >= 0 && count <= node->input_count;
    for (int i = 0; fits && i < node->attr_count; i++)
        fits = node->attrs[i].kind != RW_ATTR_GRAPH ||
               node->attrs[i].graph->parameters.count >= (size_t)count;
    if (!fits)
        RW_REJECT_FILE(decoder, "`" TF_CAPTURE_COUNT "` does not fit its inputs and bodies");
    node->capture_count = (int)count;
    rw_node_remove_attr(node, TF_CAPTURE_COUNT);
}

static void read_node(node_reader *reader, rw_bytes message) {
    const uint64_t modelled = RW_FIELD(TF_NODE_NAME) | RW_FIELD(TF_NODE_OP) |
                              RW_FIELD(TF_NODE_INPUT) | RW_FIELD(TF_NODE_DEVICE) |
                              RW_FIELD(TF_NODE_ATTR);
    rw_decoder *decoder = reader->decoder;
    rw_graph *graph = reader->graph;
    rw_bytes name = {0}, device = {0};
    node_kind kind = {0};
    bool has_more = false;
    reader->inputs.count = 0;
    decoder->place.node = name;
    RW_EACH_FIELD (field, decoder, message) {
        switch (field.type == RW_DELIMITED ? field.number : 0) {
        case TF_NODE_NAME: decoder->place.node = name = field.payload; break;
        case TF_NODE_OP: kind.op_name = field.payload; break;
        case TF_NODE_INPUT: RW_PUSH(decoder->arena, reader->inputs, field.payload); break;
        case TF_NODE_DEVICE: device = field.payload; break;
        case TF_NODE_ATTR:
            kind.entries.data = kind.entries.size ? kind.entries.data : field.whole.data;
            kind.entries.size = (size_t)(field.whole.data + field.whole.size - kind.entries.data);
            break;
        default: rw_check_field(decoder, &rw_tf__node__descriptor, &field); has_more = true;
        }
    }
    if (!name.size || !kind.op_name.size)
        RW_REJECT_FILE(decoder, name.size ? "it has no op" : "a node has no name");
    complete_kind(decoder, &kind);
    int input_count = count_data_inputs(reader);
    int output_count = kind.output_count < 0 ? hinted_outputs(&kind) : kind.output_count;
    charge_outputs(decoder, output_count);
    rw_node *node = rw_node_new(graph, kind.op, input_count, output_count);
    RW_PUSH(decoder->arena, reader->wanted_outputs, kind.output_count < 0 ? output_count : -1);
    node->attrs = kind.attrs;
    node->attr_count = kind.attr_count;
    if (holds_graphs(&kind))
        take_capture_count(decoder, node);
    rw_tf_name_node(decoder, node, name);
    if (device.size)
        node->device = rw_graph_intern(graph, device.data, device.size);
    if (has_more)
        origin_of(node)->fields = rw_keep_fields(decoder, message, modelled);
    for (size_t i = 0; i < reader->inputs.count; i++)
        add_input(reader, node, (int)i, reader->inputs.items[i], true);
}

void rw_tf_name_node(rw_decoder *decoder, rw_node *node, rw_bytes text) {
    rw_name *name = rw_intern_name(decoder, node->graph, text);
    if (name->node)
        RW_REJECT_FILE(decoder, "the name `%s` is a duplicate: an earlier node has it", name->text);
    rw_node_set_name(node, name);
}

enum { LOOKAHEAD = 4, FIRST_VERSION_WITH_SCALARS = 22 };

// A node's name is its first field.
static void prefetch_name(const node_reader *reader, rw_bytes *ahead, uint32_t number) {
    rw_field node, name;
    if (rw_next_field(reader->decoder, ahead, &node) && node.number == number &&
        rw_next_field(reader->decoder, &node.payload, &name))
        rw_table_prefetch(&reader->graph->names, rw_hash(name.payload.data, name.payload.size, 0));
}

void rw_tf_read_nodes(rw_decoder *decoder, rw_graph *graph, const rw_tf_nodes *nodes) {
    node_reader reader = {.decoder = decoder, .graph = graph};
    while (reader.wanted_outputs.count < graph->id_limit)
        RW_PUSH(decoder->arena, reader.wanted_outputs, -1);
    rw_table_reserve(&graph->names, graph->arena,
                     (size_t)rw_count_fields(decoder, nodes->message, nodes->number));
    rw_bytes ahead = nodes->message;
    for (int i = 0; i < LOOKAHEAD; i++)
        prefetch_name(&reader, &ahead, nodes->number);
    RW_EACH_FIELD (field, decoder, nodes->message) {
        prefetch_name(&reader, &ahead, nodes->number);
        if (field.number == nodes->number)
            read_node(&reader, field.payload);
    }
    for (size_t i = 0; i < nodes->result_count; i++)
        add_input(&reader, nodes->results_only_exist ? NULL : graph->results, 0, nodes->results[i],
                  false);
    join_late_inputs(&reader);
    if (reader.is_unsorted)
        rw_reject_cycles(decoder, graph);
    rw_block_free(reader.inputs.items);
    rw_block_free(reader.late.items);
    rw_block_free(reader.wanted_outputs.items);
}

rw_graph *rw_tf_read_body(rw_decoder *decoder, rw_bytes message) {
    rw_graph *body = rw_graph_new(decoder->module, decoder->module->arena);
    RW_ARRAY(rw_bytes) results = {0};
    RW_EACH_FIELD (field, decoder, message)
        if (field.number == TF_BODY_RESULT)
            RW_PUSH(decoder->arena, results, field.payload);
    rw_tf_read_nodes(decoder, body,
                     &(rw_tf_nodes){message, TF_BODY_NODE, results.items, results.count, false});
    RW_EACH_FIELD (field, decoder, message) {
        if (field.number != TF_BODY_PARAMETER)
            continue;
        const rw_name *name = rw_graph_lookup(body, field.payload.data, field.payload.size);
        if (!name || !name->node || name->node->op != decoder->module->context->placeholder)
            RW_REJECT_FILE(decoder, "the parameter `%.*s` is no Placeholder",
                           RW_SHOW(field.payload));
        rw_graph_add_parameter(body, name->node->outputs);
    }
    return body;
}

// Old graphs could not tell a placeholder of any shape from a scalar one, and TensorFlow still
// takes them for the former.
static void widen_scalar_placeholders(rw_decoder *decoder) {
    static const rw_sizes unknown = {.rank = -1};
    static const char empty_shape[] = {TF_ATTR_SHAPE << 3 | RW_DELIMITED, 0};
    static const rw_encoding scalar = {.outer = {empty_shape, sizeof empty_shape}};
    rw_module *module = decoder->module;
    RW_EACH_NODE (node, module->main) {
        const rw_sizes *shape =
            node->op == module->context->placeholder ? rw_node_sizes(node, "shape") : NULL;
        if (!shape || shape->rank)
            continue;
        rw_attr attr = *rw_node_attr(node, "shape");
        attr.shape = &unknown;
        attr.origin = attr.origin ? attr.origin : &scalar;
        rw_node_set_attr(node, attr);
    }
}

rw_tf_origin *rw_tf_read_graph(rw_decoder *decoder, rw_bytes message, const rw_bytes *tensors,
                               size_t tensor_count) {
    rw_module *module = decoder->module;
    rw_tf_origin *origin = RW_NEW(module->arena, rw_tf_origin, 1);
    module->origin = origin;
    rw_encoder kept = {.arena = module->arena};
    RW_EACH_FIELD (field, decoder, message) {
        if (field.number == TF_GRAPH_NODE && field.type == RW_DELIMITED)
            continue;
        if (field.number == TF_GRAPH_LIBRARY && field.type == RW_DELIMITED) {
            rw_tf_read_library(decoder, field.payload, origin);
        } else {
            rw_check_field(decoder, &rw_tf__graph__descriptor, &field);
            rw_put_raw(&kept, field.whole);
        }
    }
    origin->graph_fields = rw_encoder_take(&kept);
    rw_tf_read_nodes(decoder, module->main,
                     &(rw_tf_nodes){message, TF_GRAPH_NODE, tensors, tensor_count, true});
    rw_bytes versions = rw_find_field(decoder, origin->graph_fields, TF_GRAPH_VERSIONS).payload;
    if (rw_find_field(decoder, versions, TF_VERSIONS_PRODUCER).value < FIRST_VERSION_WITH_SCALARS)
        widen_scalar_placeholders(decoder);
    return origin;
}
