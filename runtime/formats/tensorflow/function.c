// TensorFlow's function library. A function becomes a graph whose parameters are its arguments.
#include "formats/tensorflow/tensorflow.h"

// ---- Outputs

// How many outputs an op's output argument stands for. One of unstated length takes all the rest.
static int argument_width(const rw_node *node, int argument) {
    rw_op_declaration alone = *node->op->declaration;
    alone.outputs += argument;
    alone.output_count = 1;
    int width = rw_op_output_count(&(rw_op){.declaration = &alone}, node->attrs, node->attr_count);
    return width < 0 ? RW_MAX_OUTPUTS : width;
}

int rw_tf_suffix_port(const rw_node *node, rw_bytes suffix) {
    const rw_op_declaration *declaration = node->op->declaration;
    const char *start = suffix.data + 1, *end = suffix.data + suffix.size;
    const char *colon = memchr(start, ':', suffix.size - 1);
    int index = colon ? rw_tf_parse_port((rw_bytes){colon + 1, (size_t)(end - colon - 1)}) : -1;
    for (int i = 0, first = 0; index >= 0 && i < declaration->output_count; i++) {
        int width = argument_width(node, i);
        if (rw_bytes_are((rw_bytes){start, (size_t)(colon - start)}, declaration->outputs[i].name))
            return index < width ? first + index : -1;
        first += width;
    }
    return -1;
}

void rw_tf_put_suffix(rw_encoder *encoder, const rw_value *value) {
    const rw_node *node = value->node;
    const rw_op_declaration *declaration = node->op->declaration;
    const rw_tf_node_origin *origin = node->origin;
    if (origin && (size_t)value->port < origin->outputs.count &&
        !strcmp(origin->op, node->op->name)) {
        rw_put_raw(encoder, rw_bytes_of(origin->outputs.items[value->port]));
        return;
    }
    for (int i = 0, index = value->port; declaration && i < declaration->output_count; i++) {
        int width = argument_width(node, i);
        if (index < width) {
            rw_put_raw(encoder, rw_bytes_of(":"));
            rw_put_raw(encoder, rw_bytes_of(declaration->outputs[i].name));
            rw_tf_put_port(encoder, index);
            return;
        }
        index -= width;
    }
    rw_unwind(encoder->arena, RW_UNSUPPORTED, "output %d of %s has no name to go by in a function",
              value->port, node->op->name);
}

// ---- Reading

static bool names_whole_list(rw_bytes input) {
    const char *colon = input.size ? memchr(input.data, ':', input.size) : NULL;
    return colon && colon == memrchr(input.data, ':', input.size);
}

// Whether its nodes and edges depend on attributes that each call gives it.
static bool is_generic(rw_decoder *decoder, rw_bytes message, const RwTf__Op *signature) {
    bool generic = signature->n_attr;
    for (size_t i = 0; i < signature->n_input_arg; i++)
        generic |= !signature->input_arg[i]->type || *signature->input_arg[i]->number_attr;
    for (size_t i = 0; i < signature->n_output_arg; i++)
        generic |= !signature->output_arg[i]->type || *signature->output_arg[i]->number_attr;
    RW_EACH_FIELD (outer, decoder, message) {
        uint32_t number = outer.number == TF_FUNCTION_RET ? TF_TEXT_ENTRY_VALUE : TF_NODE_INPUT;
        if (outer.number == TF_FUNCTION_NODE_DEF || outer.number == TF_FUNCTION_RET)
            RW_EACH_FIELD (field, decoder, outer.payload)
                generic |= field.number == number && names_whole_list(field.payload);
    }
    return generic;
}

static bool entry_has_key(const void *item, const void *key) {
    return !strcmp(((const RwTf__TextEntry *)item)->key, key);
}

static const char *look_up(rw_decoder *decoder, const rw_table *map, const char *key) {
    const RwTf__TextEntry *entry = rw_table_find(map, rw_hash_text(key), entry_has_key, key);
    if (!entry)
        RW_REJECT_FILE(decoder, "it returns nothing for its output `%s`", key);
    return entry->value;
}

static rw_table read_map(rw_decoder *decoder, rw_bytes message, uint32_t number) {
    rw_table map = {0};
    RW_EACH_FIELD (field, decoder, message) {
        if (field.number != number)
            continue;
        RwTf__TextEntry *entry =
            rw_unpack(decoder, decoder->arena, &rw_tf__text_entry__descriptor, field.payload);
        uint64_t hash = rw_hash_text(entry->key);
        void *earlier = rw_table_find(&map, hash, entry_has_key, entry->key);
        if (earlier)
            rw_table_remove(&map, hash, earlier);
        rw_table_add(&map, decoder->arena, hash, entry);
    }
    return map;
}

static void read_body(rw_decoder *decoder, rw_bytes message, const RwTf__Op *signature,
                      rw_graph *graph) {
    for (size_t i = 0; i < signature->n_input_arg; i++) {
        const RwTf__Arg *argument = signature->input_arg[i];
        rw_value *value = rw_parameter_new(graph, rw_tf_dtype((uint64_t)argument->type), NULL);
        rw_tf_name_node(decoder, value->node, rw_bytes_of(argument->name));
    }
    rw_table returns = read_map(decoder, message, TF_FUNCTION_RET);
    rw_table controls = read_map(decoder, message, TF_FUNCTION_CONTROL_RET);
    size_t count = 0;
    rw_bytes *results =
        RW_NEW(decoder->arena, rw_bytes, signature->n_output_arg + signature->n_control_output);
    for (size_t i = 0; i < signature->n_output_arg; i++) {
        results[count] = rw_bytes_of(look_up(decoder, &returns, signature->output_arg[i]->name));
        if (*results[count++].data == '^')
            RW_REJECT_FILE(decoder, "it returns a control edge as a value");
    }
    for (size_t i = 0; i < signature->n_control_output; i++)
        results[count++] = rw_bytes_of(rw_format(
            decoder->arena, "^%s", look_up(decoder, &controls, signature->control_output[i])));
    rw_tf_read_nodes(decoder, graph,
                     &(rw_tf_nodes){message, TF_FUNCTION_NODE_DEF, results, count, false});
}

rw_bytes rw_tf_untyped_fields(rw_decoder *decoder, rw_bytes fields) {
    rw_encoder kept = {.arena = decoder->module->arena};
    RW_EACH_FIELD (field, decoder, fields) {
        bool typed = field.number == TF_FUNCTION_ARG_ATTR ||
                     field.number == TF_FUNCTION_RESOURCE_ARG_UNIQUE_ID ||
                     (field.number == TF_FUNCTION_ATTR &&
                      rw_bytes_are(rw_find_field(decoder, field.payload, TF_ATTR_ENTRY_KEY).payload,
                                   "_input_shapes"));
        if (!typed)
            rw_put_raw(&kept, field.whole);
    }
    return rw_encoder_take(&kept);
}

static void read_function(rw_decoder *decoder, rw_bytes message, rw_tf_origin *library) {
    rw_module *module = decoder->module;
    const RwTf__Op *signature =
        rw_unpack(decoder, module->arena, &rw_tf__op__descriptor,
                  rw_find_field(decoder, message, TF_FUNCTION_SIGNATURE).payload);
    decoder->place.function = rw_bytes_of(signature->name);
    if (is_generic(decoder, message, signature)) {
        rw_check_message(decoder, &rw_tf__function__descriptor, message);
        RW_PUSH(module->arena, library->generic_functions,
                (rw_tf_generic_function){module->functions.count, rw_keep_bytes(decoder, message)});
        module->has_opaque_functions = true;
        return;
    }
    rw_tf_function_origin *origin = RW_NEW(module->arena, rw_tf_function_origin, 1);
    origin->signature = signature;
    origin->fields =
        rw_keep_fields(decoder, message,
                       RW_FIELD(TF_FUNCTION_SIGNATURE) | RW_FIELD(TF_FUNCTION_NODE_DEF) |
                           RW_FIELD(TF_FUNCTION_RET) | RW_FIELD(TF_FUNCTION_CONTROL_RET));
    rw_check_message(decoder, &rw_tf__function__descriptor, origin->fields);
    rw_graph *graph = rw_graph_new(module, module->arena);
    graph->name = signature->name;
    graph->origin = origin;
    read_body(decoder, message, signature, graph);
    rw_module_add_function(module, graph);
}

void rw_tf_read_library(rw_decoder *decoder, rw_bytes message, rw_tf_origin *origin) {
    rw_encoder kept = {.arena = decoder->module->arena};
    rw_put_raw(&kept, origin->library_fields);
    RW_EACH_FIELD (field, decoder, message) {
        if (field.number == TF_LIBRARY_FUNCTION && field.type == RW_DELIMITED) {
            read_function(decoder, field.payload, origin);
            decoder->place.function = (rw_bytes){0};
        } else {
            rw_check_field(decoder, &rw_tf__library__descriptor, &field);
            rw_put_raw(&kept, field.whole);
            // A gradient names functions that no node calls.
            decoder->module->has_opaque_functions = true;
        }
    }
    origin->library_fields = rw_encoder_take(&kept);
    origin->has_library = true;
}

// ---- Writing

static rw_dtype declared_dtype(const rw_value *value) {
    return value->fed ? rw_node_dtype(value->node, "dtype") : value->facts.dtype;
}

// The arguments that stand for `values`: the old ones, if there are as many.
static RwTf__Arg **update_arguments(rw_encoder *encoder, RwTf__Arg **old, size_t old_count,
                                    rw_value *const *values, size_t count, bool is_input) {
    if (count == old_count)
        return old;
    RwTf__Arg **arguments = RW_NEW(encoder->arena, RwTf__Arg *, count);
    for (size_t i = 0; i < count; i++) {
        RwTf__Arg *argument = arguments[i] = RW_NEW(encoder->arena, RwTf__Arg, 1);
        rw_tf__arg__init(argument);
        argument->type = (RwTf__DataType)rw_tf_dtype_code(declared_dtype(values[i]));
        argument->name = is_input ? rw_tf_name(values[i]->node)->text
                                  : rw_format(encoder->arena, "result_%zu", i);
    }
    return arguments;
}

static RwTf__Op update_signature(rw_encoder *encoder, const rw_graph *graph, const RwTf__Op *old) {
    RwTf__Op signature = *old;
    const rw_node *results = graph->results;
    signature.name = (char *)graph->name;
    signature.n_input_arg = graph->parameters.count;
    signature.input_arg = update_arguments(encoder, old->input_arg, old->n_input_arg,
                                           graph->parameters.items, graph->parameters.count, true);
    signature.n_output_arg = (size_t)results->input_count;
    rw_value **values = RW_NEW(encoder->arena, rw_value *, signature.n_output_arg);
    for (int i = 0; i < results->input_count; i++)
        values[i] = results->inputs[i].value;
    signature.output_arg = update_arguments(encoder, old->output_arg, old->n_output_arg, values,
                                            signature.n_output_arg, false);
    if (old->n_control_output == (size_t)results->control_count)
        return signature;
    signature.n_control_output = (size_t)results->control_count;
    signature.control_output = RW_NEW(encoder->arena, char *, signature.n_control_output);
    for (int i = 0; i < results->control_count; i++)
        signature.control_output[i] = rw_format(encoder->arena, "control_%d", i);
    return signature;
}

void rw_tf_put_function(rw_encoder *encoder, rw_graph *graph) {
    static const RwTf__Op no_signature = RW_TF__OP__INIT;
    static const rw_tf_function_origin no_origin = {.signature = &no_signature};
    const rw_tf_function_origin *origin = graph->origin ? graph->origin : &no_origin;
    encoder->place.function = rw_bytes_of(graph->name);
    RwTf__Op signature = update_signature(encoder, graph, origin->signature);
    RW_IN_FIELD (encoder, TF_FUNCTION_SIGNATURE)
        rw_put_packed(encoder, &signature.base);
    rw_tf_put_nodes(encoder, graph, TF_FUNCTION_NODE_DEF);
    for (size_t i = 0; i < signature.n_output_arg; i++)
        RW_IN_FIELD (encoder, TF_FUNCTION_RET) {
            rw_put_text(encoder, TF_TEXT_ENTRY_KEY, signature.output_arg[i]->name);
            rw_tf_put_reference(encoder, TF_TEXT_ENTRY_VALUE, graph->results->inputs[i].value,
                                false);
        }
    for (size_t i = 0; i < signature.n_control_output; i++)
        RW_IN_FIELD (encoder, TF_FUNCTION_CONTROL_RET) {
            rw_put_text(encoder, TF_TEXT_ENTRY_KEY, signature.control_output[i]);
            rw_put_text(encoder, TF_TEXT_ENTRY_VALUE,
                        rw_tf_name(graph->results->controls[i].value->node)->text);
        }
    rw_put_raw(encoder, origin->fields);
    encoder->place.function = (rw_bytes){0};
}

void rw_tf_put_library(rw_encoder *encoder, const rw_module *module) {
    static const rw_tf_origin no_origin;
    const rw_tf_origin *origin = module->origin ? module->origin : &no_origin;
    size_t done = 0;
    for (size_t i = 0; i <= origin->generic_functions.count; i++) {
        const rw_tf_generic_function *generic =
            i < origin->generic_functions.count ? &origin->generic_functions.items[i] : NULL;
        for (; done < module->functions.count && (!generic || done < generic->position); done++)
            RW_IN_FIELD (encoder, TF_LIBRARY_FUNCTION)
                rw_tf_put_function(encoder, module->functions.items[done]);
        if (generic)
            rw_put_bytes(encoder, TF_LIBRARY_FUNCTION, generic->encoding);
    }
    rw_put_raw(encoder, origin->library_fields);
}
