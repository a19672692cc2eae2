// Functions as C: those written in the language, and the wrappers of extern ones.
#include "compiler/emit/emit.h"

// Gives the names of the parameters.
static vector declare_routine(writer *to, const routine *of, bool takes_array) {
    vector names = {0};
    g_autoptr(GString) parameters =
        g_string_new(takes_array ? ", UNUSED const rw_term *inputs" : "");
    EACH (const variable, each, &of->parameters) {
        const char *name = takes_array ? pool_format(to->memory, "inputs[%u]", each_index)
                                       : new_local(to, each->name ? each->name : each->purpose);
        vector_push(to->memory, &names, name);
        if (!takes_array)
            append(parameters, ", rw_term %s", name);
    }
    declare_function(to, pool_format(to->memory, "rw_term %s(UNUSED rw_scope *s%s)", to->unit->name,
                                     parameters->str));
    return names;
}

static void emit_body(emitter *out, routine *of, const char *name, location place, bool takes_array,
                      bool is_recursive) {
    unit in = begin_unit(out, of, name);
    writer to = begin_function(&in);
    vector arguments = declare_routine(&to, of, takes_array);
    point_at(&to, place);
    // An `is` takes a slot as it is written, so that the frame cannot be left out for want of any.
    if (of->variables.len == 0)
        new_slot(&in, "unused");
    declare_frame(&to);
    EACH (const variable, parameter, &of->parameters)
        line(&to, "%s = %s;", slot(parameter), (char *)arguments.pdata[parameter_index]);
    if (is_recursive) {
        const char *result = new_local(&to, "result");
        line(&to, "if (!rw_call_enter(s))");
        line(&to, "    return rw_undecided(\"a function calls itself too often\");");
        line(&to, "rw_term %s = %s;", result, emit_expr(&to, of->body));
        line(&to, "rw_call_leave(s);");
        line(&to, "return %s;", result);
    } else {
        line(&to, "return %s;", emit_expr(&to, of->body));
    }
    end_function(&to);
    end_unit(&in);
}

void emit_routine(emitter *out, routine *of, const char *name, location place, bool takes_array) {
    emit_body(out, of, name, place, takes_array, false);
}

// How a user's C function takes or gives a type.
typedef struct c_type {
    const char *name, *field, *maker;
} c_type;

static c_type c_type_of(const function *callee, type of) {
    static const c_type plain[BASE_TYPE_COUNT] = {
        [TYPE_BOOL] = {"bool ", ".integer", "rw_bool_term"},
        [TYPE_INT] = {"int64_t ", ".integer", "rw_int_term"},
        [TYPE_FLOAT] = {"double ", ".real", "rw_float_term"},
        [TYPE_STRING] = {"const char *", ".text", "rw_string_term"},
        [TYPE_DTYPE] = {"rw_dtype ", ".integer", "rw_dtype_term"},
        [TYPE_TENSOR] = {"const rw_tensor *", ".tensor", "rw_tensor_term"},
    };
    bool is_plain = !callee->home->is_prelude && of.list_depth == 0 && plain[of.base].name;
    return is_plain ? plain[of.base] : (c_type){"rw_term ", "", ""};
}

// A function that deals in terms may need the scope, to read or make them.
static bool takes_scope(const function *callee) {
    EACH (const variable, parameter, &callee->routine.parameters)
        if (!*c_type_of(callee, parameter->type).field)
            return true;
    return !*c_type_of(callee, callee->result).field;
}

static void emit_conversion(writer *to, const function *callee, type wanted, const char *name) {
    line(to, "%s = rw_term_needed_as(s, %s, %s, %d);", name, name,
         base_types[wanted.base].term_kind, wanted.list_depth);
    line(to, "if (%s.kind == RW_TERM_UNDECIDED)", name);
    line(to, "    return %s;", name);
    if (!callee->home->is_prelude && type_is(wanted, TYPE_INT)) {
        line(to, "if (!rw_term_is_known(%s))", name);
        line(to, "    return rw_undecided(\"a size is unknown\");");
    }
}

static void emit_wrapper(emitter *out, function *callee) {
    unit in = begin_unit(out, &(routine){0}, function_name(out, callee));
    writer to = begin_function(&in);
    reserve_name(to.locals, callee->syntax->name->text);
    vector names = declare_routine(&to, &callee->routine, false);
    g_autoptr(GString) parameters = g_string_new(takes_scope(callee) ? "rw_scope *" : "");
    g_autoptr(GString) arguments = g_string_new(takes_scope(callee) ? "s" : "");
    EACH (const variable, parameter, &callee->routine.parameters) {
        const char *name = names.pdata[parameter_index];
        emit_conversion(&to, callee, parameter->type, name);
        c_type given = c_type_of(callee, parameter->type);
        const char *comma = arguments->len ? ", " : "";
        // The header is also C++, whose keywords the number avoids.
        append(parameters, "%s%s%s_%u", comma, given.name, name, parameter_index);
        append(arguments, "%s%s%s", comma, name, given.field);
    }
    c_type result = c_type_of(callee, callee->result);
    const char *name = pool_format(out->memory, "%s%s", callee->home->is_prelude ? "rw_fn_" : "",
                                   callee->syntax->name->text);
    append(callee->home->is_prelude ? out->support : out->externs, "%s%s(%s);\n", result.name, name,
           parameters->len ? parameters->str : "void");
    point_at(&to, callee->syntax->name->place);
    line(&to, "return %s(%s(%s));", result.maker, name, arguments->str);
    end_function(&to);
    end_unit(&in);
}

// The list grows as its functions call others.
void emit_called_functions(emitter *out) {
    EACH (function, each, &out->functions)
        if (each->syntax->body)
            emit_body(out, &each->routine, function_name(out, each), each->syntax->name->place,
                      false, each->is_recursive);
        else
            emit_wrapper(out, each);
}
