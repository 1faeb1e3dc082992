#include "import/inputs.h"

#include "import/weights.h"
#include "import/wording.h"

#include <inttypes.h>
#include <string.h>

// Gathers one refusal: all causes on its first line, then a line for each remedy.
typedef struct Obstacles {
    Session *session;
    Buffer causes, remedies, flags;
    Table suggested; // the dimension names in `flags`
} Obstacles;

static Buffer *next_item(Buffer *list, const char *separator) {
    if (list->size) buffer_append_string(list, separator);
    return list;
}

static const char *declared_shape(Session *session, const DeclaredPort *port) {
    Buffer text = {.arena = &session->arena};
    for (int axis = 0; axis < port->rank; axis++) {
        const char *name = port->size_names[axis];
        next_item(&text, ", ");
        if (port->sizes[axis] >= 0)
            buffer_print(&text, "%" PRId64, port->sizes[axis]);
        else
            buffer_append_string(&text, name ? printable(session, name) : "?");
    }
    return arena_format(&session->arena, "[%s]", buffer_string(&text));
}

static void note_operators(Obstacles *obstacles, const Survey *survey) {
    Buffer names = {.arena = obstacles->causes.arena};
    size_t count = 0;
    bool certain = false;
    for (size_t i = 0; i < survey->operators.count; i++) {
        const OperatorCount *row = &survey->operators.items[i];
        if (row->supported) continue;
        certain |= !row->nested;
        count++;
        buffer_print(next_item(&names, ", "), "%s (node '%s'", printable(obstacles->session, row->name),
                     printable(obstacles->session, row->first_node));
        if (row->count > 1) buffer_print(&names, " and %zu more", row->count - 1);
        buffer_append_byte(&names, ')');
        if (row->obstacle) buffer_print(&names, " since %s", row->obstacle);
    }
    if (!certain) return;
    buffer_print(next_item(&obstacles->causes, "; "), "unsupported operator%s: %s", count > 1 ? "s" : "",
                 buffer_string(&names));
    buffer_print(&obstacles->remedies, "\nExport the model without %s.",
                 count > 1 ? "these operators" : "this operator");
    if (survey->last_tensors.count)
        buffer_print(&obstacles->remedies, " Or cut the graph just before %s with", count > 1 ? "them" : "it");
    for (size_t i = 0; i < survey->last_tensors.count; i++)
        buffer_print(&obstacles->remedies, " --output %s",
                     shell_word(obstacles->session, survey->last_tensors.items[i]));
    if (survey->first_tensors.count)
        buffer_print(&obstacles->remedies, "\nOr start the graph just after %s with", count > 1 ? "them" : "it");
    for (size_t i = 0; i < survey->first_tensors.count; i++)
        buffer_print(&obstacles->remedies, " --input %s",
                     shell_word(obstacles->session, survey->first_tensors.items[i]));
}

static void note_unknown_shape(Obstacles *obstacles, const DeclaredPort *port) {
    Session *session = obstacles->session;
    Buffer *causes = next_item(&obstacles->causes, "; ");
    buffer_print(causes, "input '%s' has an unknown ", printable(session, port->name));
    if (port->rank < 0)
        buffer_append_string(causes, "shape");
    else
        buffer_print(causes, "dimension in %s", declared_shape(session, port));

    bool all_named = port->rank >= 0;
    for (int axis = 0; axis < port->rank; axis++) all_named &= port->sizes[axis] >= 0 || port->size_names[axis];
    if (!all_named)
        buffer_print(&obstacles->flags, " --shape %s=%s", shell_word(session, port->name), port->rank < 0 ? "NxN" : "");
    for (int axis = 0; axis < port->rank; axis++) {
        const char *name = port->size_names[axis], *separator = axis ? "x" : "";
        if (!all_named && port->sizes[axis] >= 0) {
            buffer_print(&obstacles->flags, "%s%" PRId64, separator, port->sizes[axis]);
        } else if (!all_named) {
            buffer_print(&obstacles->flags, "%sN", separator);
        } else if (port->sizes[axis] < 0 && !map_get(&obstacles->suggested, name, strlen(name))) {
            map_set(&obstacles->suggested, name, strlen(name), obstacles);
            buffer_print(&obstacles->flags, " --dim %s=N", shell_word(session, name));
        }
    }
}

// Fills in the sizes of the dimensions that the request names, and notes in `used` which of them occur.
static void apply_dimensions(DeclaredPort *port, const ImportRequest *request, bool *used) {
    for (int axis = 0; axis < port->rank; axis++) {
        for (size_t i = 0; port->size_names[axis] && i < request->dimensions.count; i++) {
            if (strcmp(port->size_names[axis], request->dimensions.items[i].name) != 0) continue;
            port->sizes[axis] = request->dimensions.items[i].sizes[0];
            used[i] = true;
        }
    }
}

// A given shape overrides a named dimension's size, since files use one name for several.
static void apply_shape(Session *session, DeclaredPort *port, const InputRequest *given) {
    bool fits = port->rank < 0 || port->rank == given->rank;
    for (int axis = 0; fits && axis < port->rank; axis++)
        fits = port->sizes[axis] < 0 || port->size_names[axis] || port->sizes[axis] == given->sizes[axis];
    if (!fits)
        session_fail(session,
                     "input '%s' has the wrong shape: expected %s, given %s\n"
                     "Give it the expected shape, or export the model with the one that you need.",
                     printable(session, port->name), declared_shape(session, port),
                     integers_text(session, given->sizes, (size_t)given->rank));
    port->rank = given->rank;
    memcpy(port->sizes, given->sizes, sizeof port->sizes);
}

// The size that all ports agree on for a named dimension, or -1.
static int64_t agreed_size(const DeclaredPort *ports, size_t count, const char *name) {
    int64_t size = -1;
    for (const DeclaredPort *port = ports; port < ports + count; port++) {
        for (int axis = 0; axis < port->rank; axis++) {
            if (port->sizes[axis] < 0 || !port->size_names[axis] || strcmp(port->size_names[axis], name) != 0) continue;
            if (size >= 0 && size != port->sizes[axis]) return -1;
            size = port->sizes[axis];
        }
    }
    return size;
}

// Null after noting an obstacle.
static const Type *settle_type(Module *module, Obstacles *obstacles, const DeclaredPort *port) {
    bool complete = port->rank >= 0;
    for (int axis = 0; axis < port->rank; axis++) complete &= port->sizes[axis] >= 0;
    if (!port->has_element)
        buffer_print(next_item(&obstacles->causes, "; "), "input '%s' has the unsupported type %s",
                     printable(module->session, port->name), port->type_name);
    else if (!complete)
        note_unknown_shape(obstacles, port);
    else
        return type_tensor(module, port->element, port->sizes, port->rank);
    return NULL;
}

static _Noreturn void fail_no_such_input(Session *session, const Survey *survey, const char *name) {
    Buffer names = {.arena = &session->scratch};
    for (size_t i = 0; i < survey->inputs.count; i++)
        buffer_print(next_item(&names, ", "), "'%s'", printable(session, survey->inputs.items[i].name));
    session_fail(session, "the model has no input '%s'\nIts inputs: %s.", printable(session, name),
                 names.size ? buffer_string(&names) : "none");
}

static _Noreturn void fail_no_such_dimension(Session *session, const Survey *survey, const char *name) {
    Buffer shapes = {.arena = &session->scratch};
    for (size_t i = 0; i < survey->inputs.count; i++) {
        const DeclaredPort *port = &survey->inputs.items[i];
        buffer_print(next_item(&shapes, ", "), "'%s' %s", printable(session, port->name),
                     port->rank < 0 ? "of any shape" : declared_shape(session, port));
    }
    session_fail(session, "no input has a dimension named '%s'\nThe inputs: %s.", printable(session, name),
                 shapes.size ? buffer_string(&shapes) : "none");
}

Inputs inputs_settle(Module *module, const Survey *survey, const ImportRequest *request) {
    Session *session = module->session;
    Arena *scratch = module->scratch;
    size_t count = survey->inputs.count;
    DeclaredPort *ports = arena_copy(scratch, survey->inputs.items, count, sizeof *ports);
    Table by_name = {.arena = scratch};
    bool *used = NEW_ARRAY(scratch, bool, request->dimensions.count);
    for (DeclaredPort *port = ports; port < ports + count; port++) {
        map_set(&by_name, port->name, strlen(port->name), port);
        apply_dimensions(port, request, used);
    }
    for (size_t i = 0; i < request->dimensions.count; i++)
        if (!used[i]) fail_no_such_dimension(session, survey, request->dimensions.items[i].name);

    Inputs inputs = {NEW_ARRAY(scratch, Input, count), count, weights_create(session, request)};
    for (size_t i = 0; i < request->inputs.count; i++) {
        const InputRequest *given = &request->inputs.items[i];
        DeclaredPort *port = map_get(&by_name, given->name, strlen(given->name));
        if (!port) fail_no_such_input(session, survey, given->name);
        if (given->has_shape) apply_shape(session, port, given);
        if (given->elements)
            inputs.items[port - ports] = (Input){.elements = given->elements, .constant = given->constant};
    }

    // State comes with no data, so it takes its sizes from the inputs that do.
    for (size_t i = 0; i < request->states.count; i++) {
        const char *name = request->states.items[i].input;
        DeclaredPort *port = map_get(&by_name, name, strlen(name));
        if (!port) fail_no_such_input(session, survey, name);
        for (int axis = 0; axis < port->rank; axis++)
            if (port->sizes[axis] < 0 && port->size_names[axis])
                port->sizes[axis] = agreed_size(ports, count, port->size_names[axis]);
    }

    Buffer empty = {.arena = scratch};
    Obstacles obstacles = {session, empty, empty, empty, {.arena = scratch}};
    note_operators(&obstacles, survey);
    for (size_t i = 0; i < count; i++) {
        for (int axis = 0; ports[i].usual_sizes && axis < ports[i].rank; axis++)
            if (ports[i].sizes[axis] < 0) ports[i].sizes[axis] = ports[i].usual_sizes[axis];
        inputs.items[i].name = ports[i].name;
        inputs.items[i].scaling = ports[i].scaling;
        inputs.items[i].type = settle_type(module, &obstacles, &ports[i]);
    }
    if (obstacles.flags.size)
        buffer_print(&obstacles.remedies, "\nFix the shape, with a size for each N:%s",
                     buffer_string(&obstacles.flags));
    if (obstacles.causes.size)
        session_fail(session, "%s%s", buffer_string(&obstacles.causes),
                     obstacles.remedies.size ? buffer_string(&obstacles.remedies)
                                             : "\nExport the model with tensors of numbers or booleans as its inputs.");
    return inputs;
}

void inputs_build(const Inputs *inputs, Builder *builder) {
    Function *function = builder->block->function;
    for (Input *input = inputs->items; input < inputs->items + inputs->count; input++) {
        input->value = input->constant ? build_literal_copy(builder, input->type, input->elements)
                                       : function_add_parameter(function, input->name, input->type);
        if (!input->constant) ARRAY_LAST(&function->parameters).scaling = input->scaling;
    }
}

static bool is_same_value(const void *entry, const void *key) { return entry == key; }

Sources value_sources(const Value *x) {
    Arena *scratch = x->block->function->module->scratch;
    Table seen = {.arena = scratch};
    Sources sources = {0};
    ARRAY_PUSH(scratch, &sources, x);
    for (size_t i = 0; i < sources.count; i++) {
        for (size_t k = 0; k < sources.items[i]->operand_count; k++) {
            Value *source = operand(sources.items[i], k);
            uint64_t hash = hash_word(0, source->id);
            if (table_find(&seen, hash, is_same_value, source)) continue;
            table_add(&seen, hash, source);
            ARRAY_PUSH(scratch, &sources, source);
        }
    }
    return sources;
}

bool inputs_fix_for(const Inputs *inputs, const Value *needed) {
    if (!inputs->count) return false;
    const Function *function = inputs->items[0].value->block->function;
    Session *session = function->module->session;
    bool *reached = NEW_ARRAY(&session->scratch, bool, function->value_count), any = false;
    Sources sources = value_sources(needed);
    for (size_t i = 0; i < sources.count; i++)
        if (sources.items[i]->block->function == function) reached[sources.items[i]->id] = true;

    Buffer names = {.arena = &session->scratch}, flags = names;
    for (Input *input = inputs->items; input < inputs->items + inputs->count; input++) {
        if (input->constant || !reached[input->value->id]) continue;
        any = true;
        input->constant = input->elements != NULL;
        if (input->constant) continue;
        buffer_print(next_item(&names, " and "), "input '%s'", printable(session, input->name));
        buffer_print(&flags, " --const %s=%s", shell_word(session, input->name),
                     type_rank(input->type) > 1       ? "FILE.npy"
                     : input->type->element_count > 1 ? "V1,V2,..."
                                                      : "VALUE");
    }
    if (names.size)
        session_fail(session, "the value of %s decides a shape, so it must be known when compiling\nFix it with%s",
                     buffer_string(&names), buffer_string(&flags));
    return any;
}
