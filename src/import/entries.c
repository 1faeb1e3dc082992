#include "import/entries.h"

#include "import/wording.h"
#include "ir/builder.h"

#include <inttypes.h>
#include <string.h>

size_t variant_count(Session *session, const ImportRequest *request) {
    size_t count = 1;
    for (size_t i = 0; i < request->dimensions.count; i++)
        if (__builtin_mul_overflow(count, request->dimensions.items[i].count, &count) || count > MAX_VARIANTS)
            session_fail(session, "the sizes given combine to more than %d entry points\nList fewer with --dim.",
                         MAX_VARIANTS);
    return count;
}

static void append_word(Buffer *name, const char *word) {
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
    if (name->size) buffer_append_byte(name, '_');
    for (; *word; word++) buffer_append(name, strchr(plain, *word) ? word : "_", 1);
}

Variant variant_at(Session *session, const ImportRequest *request, size_t index) {
    Variant variant = {"main", *request};
    size_t count = request->dimensions.count, stride = variant_count(session, request);
    DimensionRequest *dimensions = arena_copy(&session->arena, request->dimensions.items, count, sizeof *dimensions);
    variant.request.dimensions.items = dimensions;
    Buffer name = {.arena = &session->arena};
    for (size_t i = 0; i < count; i++) {
        DimensionRequest *dimension = &dimensions[i];
        if (dimension->count == 1) continue;
        stride /= dimension->count;
        *dimension = (DimensionRequest){dimension->name, dimension->sizes + index / stride % dimension->count, 1};
        append_word(&name, dimension->name);
        buffer_print(&name, "%" PRId64, *dimension->sizes);
    }
    if (name.size) variant.name = buffer_string(&name);
    return variant;
}

// Looks among the first `count` ports.
static size_t find_port(Session *session, const Ports *ports, size_t count, const char *role, const char *name) {
    Buffer names = {.arena = &session->scratch};
    for (size_t i = 0; i < count; i++)
        if (ports->items[i].name && !strcmp(ports->items[i].name, name)) return i;
    for (size_t i = 0; i < count; i++)
        if (ports->items[i].name)
            buffer_print(&names, "%s'%s'", names.size ? ", " : "", printable(session, ports->items[i].name));
    session_fail(session, "there is no %s '%s' to keep as state\nThe %ss that are free for it: %s.", role,
                 printable(session, name), role, names.size ? buffer_string(&names) : "none");
}

static Port move_to_end(Ports *ports, Value **values, size_t index) {
    Port port = ports->items[index];
    Value *value = values[index];
    for (; index + 1 < ports->count; index++) {
        ports->items[index] = ports->items[index + 1];
        values[index] = values[index + 1];
    }
    values[index] = value;
    return ports->items[index] = port;
}

static void check_state(Module *module, size_t index, Port input, Port output) {
    Session *session = module->session;
    if (input.type != output.type)
        session_fail(session,
                     "output '%s' is %s, so it cannot be the next call's input '%s', which is %s\n"
                     "Pair an input with an output of its own type and shape. Pass a cache that grows as arguments.",
                     printable(session, output.name), type_text(module, output.type), printable(session, input.name),
                     type_text(module, input.type));
    if (index == module->states.count) ARRAY_PUSH(module->arena, &module->states, (ModelState){.port = input});
    if (module->states.items[index].port.type != input.type)
        session_fail(session,
                     "the state '%s' is %s in one entry point and %s in another\n"
                     "They share a context, so give one size to each dimension that the state has.",
                     printable(session, input.name), type_text(module, module->states.items[index].port.type),
                     type_text(module, input.type));
}

void keep_state(Function *function, const ImportRequest *request) {
    if (!request->states.count) return;
    Module *module = function->module;
    Block *block = function->first;
    Ports *inputs = &function->parameters, *outputs = &function->results;
    Value **results = NEW_ARRAY(module->scratch, Value *, outputs->count);
    for (size_t i = 0; i < outputs->count; i++) results[i] = operand(block->last, i);
    for (size_t i = 0; i < request->states.count; i++) {
        const StateRequest *state = &request->states.items[i];
        size_t kept = function->state_count++;
        size_t from = find_port(module->session, inputs, inputs->count - kept, "input", state->input);
        size_t to = find_port(module->session, outputs, outputs->count - kept, "output", state->output);
        Port input = move_to_end(inputs, block->parameters.items, from);
        check_state(module, kept - function->asserts, input, move_to_end(outputs, results, to));
    }
    value_remove(block->last);
    Builder builder = builder_at_end(block);
    build_return(&builder, results, outputs->count);
}
