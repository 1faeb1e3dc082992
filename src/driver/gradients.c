#include "driver/gradients.h"

#include "import/weights.h"
#include "import/wording.h"
#include "tensor/gradient/gradient.h"

#include <string.h>

// The name that the model itself has for a port, or null.
static const char *own_name(const PortList *ports, const char *name) {
    for (size_t i = 0; i < ports->count; i++)
        if (!strcmp(ingot_port_name(&ports->items[i]), name)) return name;
    for (size_t i = 0; i < ports->count; i++)
        if (ingot_port_answers_to(&ports->items[i], name)) return ingot_port_name(&ports->items[i]);
    return NULL;
}

static const char **port_names(Arena *arena, const PortList *ports, const char *last) {
    const char **names = NEW_ARRAY(arena, const char *, ports->count + 1);
    for (size_t i = 0; i < ports->count; i++) names[i] = ingot_port_name(&ports->items[i]);
    names[ports->count] = last;
    return names;
}

static const char *ports_text(Session *session, const PortList *ports) {
    Buffer text = {.arena = &session->arena};
    for (size_t i = 0; i < ports->count; i++)
        buffer_print(&text, "%s'%s'", i ? ", " : "", printable(session, ingot_port_name(&ports->items[i])));
    return ports->count ? buffer_string(&text) : "none";
}

// `count` if there is none.
static size_t find_port(const Ports *ports, const char *name) {
    size_t index = 0;
    while (index < ports->count && !(ports->items[index].name && !strcmp(ports->items[index].name, name))) index++;
    return index;
}

static void require_floats(const Value *x, const char *role, const char *name, const char *remedy) {
    Module *module = x->block->function->module;
    if (x->type->kind != TYPE_TENSOR || !element_is_float(x->type->element))
        session_fail(module->session, "the %s '%s' is %s, and only floats have gradients\n%s", role,
                     printable(module->session, name), type_text(module, x->type), remedy);
}

static Value *find_source(const ingot_model *model, const ImportedEntry *entry, const char *name) {
    static const char remedy[] = "Leave it out of --wrt, or start the graph at a later tensor with --input.";
    const Function *function = entry->function;
    Session *session = function->module->session;
    const char *input = own_name(&model->inputs, name);
    const Weight *weight = input ? NULL : weights_find(entry->weights, name);
    if (!input && !weight)
        session_fail(session,
                     "the model has no input or weight '%s'\nIts inputs: %s.\nIts weights: %s.\nFor any other tensor, "
                     "start the graph there with --input.",
                     printable(session, name), ports_text(session, &model->inputs),
                     weights_text(session, entry->weights));
    if (weight && weight->kind != WEIGHT_WRITTEN) {
        require_floats(weight->first, "weight", name, remedy);
        return weight->value ? weight->value : weight->first;
    }
    size_t index = find_port(&function->parameters, weight ? weight->name : input);
    if (index == function->parameters.count)
        session_fail(
            session,
            "the input '%s' is constant or decides a shape, so it has no gradient\nLeave it out of --wrt or --const.",
            printable(session, name));
    require_floats(function->first->parameters.items[index], "input", name, remedy);
    return function->first->parameters.items[index];
}

static Values find_sources(const ingot_model *model, const ImportedEntry *entry, Names names) {
    Session *session = entry->function->module->session;
    bool *is_taken = NEW_ARRAY(&session->scratch, bool, entry->function->value_count);
    Values sources = {0};
    for (size_t i = 0; i < names.count; i++) {
        Value *source = find_source(model, entry, names.items[i]);
        if (is_taken[source->id])
            session_fail(session, "the gradient for '%s' is asked for twice\nName it once.",
                         printable(session, names.items[i]));
        is_taken[source->id] = true;
        ARRAY_PUSH(&session->scratch, &sources, source);
    }
    return sources;
}

static const char *fresh_name(const Function *function, const Ports *ports, const char *prefix, const char *name) {
    Session *session = function->module->session;
    const char *whole = arena_format(&session->arena, "%s/%s", prefix, name);
    if (find_port(ports, whole) < ports->count)
        session_fail(session, "the model already has a tensor named '%s'\nCut it off with --input or --output.",
                     printable(session, whole));
    return whole;
}

// Moves the last port, with its value, to just before the state.
static void move_before_state(const Function *function, Ports *ports, Value **values) {
    for (size_t i = ports->count - 1, left = function->state_count; left; i--, left--) {
        Port port = ports->items[i];
        Value *value = values[i];
        ports->items[i] = ports->items[i - 1];
        values[i] = values[i - 1];
        ports->items[i - 1] = port;
        values[i - 1] = value;
    }
}

static Value *add_seed(Builder *builder, const Value *output, const char *name) {
    Function *function = builder->block->function;
    if (output->type->element_count == 1) return build_float(builder, output->type, 1);
    Value *seed =
        function_add_parameter(function, fresh_name(function, &function->parameters, "seed", name), output->type);
    move_before_state(function, &function->parameters, builder->block->parameters.items);
    return seed;
}

// With `is_inner`, the output is a result only so that it is imported.
static void add_gradients(const ingot_model *model, const ImportedEntry *entry, const GradientRequest *request,
                          const char *output_name, bool is_inner) {
    Function *function = entry->function;
    Module *module = function->module;
    Session *session = module->session;
    Block *block = function->first;
    size_t index = find_port(&function->results, output_name);
    if (index == function->results.count)
        session_fail(session, "the model has no output '%s'\nIts outputs: %s.", printable(session, output_name),
                     ports_text(session, &model->outputs));
    for (size_t i = 0; is_inner && i + function->state_count < function->parameters.count; i++)
        if (!own_name(&model->inputs, function->parameters.items[i].name))
            session_fail(session, "'%s' depends on '%s', which the outputs do not\nName it with --output too.",
                         printable(session, output_name), printable(session, function->parameters.items[i].name));
    require_floats(operand(block->last, index), "output", request->output,
                   "Give --grad a tensor of floats that comes before it.");
    Values sources = find_sources(model, entry, request->sources);

    prepare_for_gradients(function);
    Builder builder = {block, block->last, NULL};
    Value *output = operand(block->last, index), *seed = add_seed(&builder, output, request->output);
    const Gradient *gradients = build_gradients(&builder, (Values){&output, 1, 1}, (Values){&seed, 1, 1}, sources);

    Values results = {0};
    size_t count = function->results.count;
    function->results.count = 0;
    for (size_t i = 0; i < count; i++) {
        if (is_inner && i == index) continue;
        function->results.items[function->results.count++] = function->results.items[i];
        ARRAY_PUSH(module->scratch, &results, operand(block->last, i));
    }
    for (size_t i = 0; i < sources.count; i++) {
        const char *name = request->sources.items[i];
        const Type *type = sources.items[i]->type;
        if (gradients[i].obstacle)
            refuse_gradient(
                gradients[i].obstacle,
                arena_format(module->arena, "it makes integers on the way from '%s'", printable(session, name)),
                "Use a model that computes in floats there, or start the graph after it with --input.");
        function_add_result(function, fresh_name(function, &function->results, "grad", name), type);
        ARRAY_PUSH(module->scratch, &results, gradients[i].value ? gradients[i].value : build_bits(&builder, type, 0));
        move_before_state(function, &function->results, results.items);
    }
    value_remove(block->last);
    builder.before = NULL;
    build_return(&builder, results.items, results.count);
    expand_gradients(function);
    weights_fix_all(entry->weights);
}

void import_with_gradients(Module *module, const ingot_model *model, ImportRequest request,
                           const GradientRequest *gradient) {
    const char *output = own_name(&model->outputs, gradient->output);
    Cut cut = model->cut;
    if (!output && model->outputs.count)
        cut = (Cut){port_names(module->arena, &model->inputs, NULL),
                    port_names(module->arena, &model->outputs, gradient->output), model->inputs.count,
                    model->outputs.count + 1, cut.signature};
    request.free_names = gradient->sources;
    ImportedEntries entries = import_model(module, &model->source, &cut, &request);
    if (!entries.count)
        session_fail(module->session, "it has no tensor function @main to differentiate\nLeave out --grad.");
    for (size_t i = 0; i < entries.count; i++)
        add_gradients(model, &entries.items[i], gradient, output ? output : gradient->output, !output);
}
