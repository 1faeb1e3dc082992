// A step is a copy of its entry, followed by the loss, the gradients and the updates. Every entry and step has all the
// weights and all that the optimizer keeps as its last states, in the order in which they are saved, and returns those
// that it leaves alone as they came.
#include "tensor/gradient/training.h"

#include "import/lower/lower.h"
#include "import/weights.h"
#include "import/wording.h"
#include "ir/clone.h"
#include "ir/evaluate.h"
#include "tensor/gradient/gradient.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct Trainer {
    Module *module;
    const TrainingRequest *request;
    const Optimizer *optimizer;
    ARRAY(const Weight *) weights; // by name
    size_t first_state;            // among the module's, of those added here
} Trainer;

// ---- States

static int compare_names(const void *left, const void *right) {
    return strcmp((*(const Weight *const *)left)->name, (*(const Weight *const *)right)->name);
}

static void require_weights(Session *session, const Weights *weights, Names names) {
    for (size_t i = 0; i < names.count; i++) {
        const Weight *weight = weights_find(weights, names.items[i]);
        if (!weight || !weight->value)
            session_fail(session, "the model has no weight '%s' that can be trained\nIts weights: %s.",
                         printable(session, names.items[i]), weights_text(session, weights));
    }
}

// Entries of different sizes may take different branches, and so use different weights.
static void collect_weights(Trainer *trainer, ImportedEntries entries) {
    Module *module = trainer->module;
    Table seen = {.arena = module->scratch};
    for (size_t i = 0; i < entries.count; i++) {
        const Weights *weights = entries.items[i].weights;
        for (size_t k = 0; k < weights->all.count; k++) {
            Weight *weight = weights->all.items[k];
            if (!weight->value || map_get(&seen, weight->name, strlen(weight->name))) continue;
            map_set(&seen, weight->name, strlen(weight->name), weight);
            ARRAY_PUSH(module->scratch, &trainer->weights, weight);
        }
    }
    if (!trainer->weights.count)
        session_fail(module->session, "it has no weights to train\nExport the model with named float weights.");
    qsort(trainer->weights.items, trainer->weights.count, sizeof(Weight *), compare_names);
}

static void add_state(Module *module, StateKind kind, const char *name, const Type *type, const void *first) {
    ARRAY_PUSH(module->arena, &module->states, (ModelState){{name, .type = type}, first, .kind = kind});
}

static void add_states(Trainer *trainer) {
    Module *module = trainer->module;
    trainer->first_state = module->states.count;
    for (size_t i = 0; i < trainer->weights.count; i++) {
        const Weight *weight = trainer->weights.items[i];
        const Type *type = weight->first->type;
        ArenaMark mark = arena_mark(module->scratch);
        const void *first = arena_copy(module->arena, evaluate_known_unaligned(weight->first), type_bytes(type), 1);
        arena_release(module->scratch, mark);
        add_state(module, STATE_WEIGHT, arena_format(module->arena, "%s", weight->name), type, first);
    }
    for (size_t slot = 0; slot < trainer->optimizer->slot_count; slot++) {
        for (size_t i = 0; i < trainer->weights.count; i++) {
            Port port = module->states.items[trainer->first_state + i].port;
            add_state(module, STATE_OPTIMIZER,
                      arena_format(module->arena, "%s/%s", trainer->optimizer->slots[slot], port.name),
                      type_with_element(module, port.type, lower_working_element(port.type->element)), NULL);
        }
    }
    if (trainer->optimizer->counts_steps)
        add_state(module, STATE_OPTIMIZER, "steps", type_tensor(module, ELEMENT_I64, NULL, 0), NULL);
}

static void read_weights_from_state(const Trainer *trainer, ImportedEntry entry) {
    Module *module = trainer->module;
    Function *function = entry.function;
    Value *end = function->first->last;
    Values results = {0};
    for (size_t i = 0; i < end->operand_count; i++) ARRAY_PUSH(module->scratch, &results, operand(end, i));
    for (size_t i = trainer->first_state; i < module->states.count; i++) {
        Port port = module->states.items[i].port;
        Value *parameter = function_add_parameter(function, port.name, port.type);
        ARRAY_PUSH(module->scratch, &results, parameter);
        function_add_result(function, port.name, port.type);
        function->state_count++;
    }
    value_change(end, end->op, results.items, results.count, NULL);
    const Values *all = &function->first->parameters;
    Value **parameters = all->items + all->count - (module->states.count - trainer->first_state);
    for (size_t i = 0; i < trainer->weights.count; i++) {
        const Weight *weight = weights_find(entry.weights, trainer->weights.items[i]->name);
        if (weight && weight->value) value_replace(weight->value, parameters[i]);
    }
}

// ---- Steps

static size_t choose_output(const Trainer *trainer, const Function *entry) {
    Session *session = trainer->module->session;
    const char *name = trainer->request->output;
    size_t count = entry->results.count - entry->state_count;
    if (!name && count == 1) return 0;
    Buffer names = {.arena = &session->scratch};
    for (size_t i = 0; i < count; i++) {
        const char *own = entry->results.items[i].name;
        if (name && !strcmp(own, name)) return i;
        buffer_print(&names, "%s'%s'", i ? ", " : "", printable(session, own));
    }
    if (name)
        session_fail(session,
                     "there is no output '%s' to take the loss of\nGive --loss mse, cross-entropy or an "
                     "output. The outputs: %s.",
                     printable(session, name), count ? buffer_string(&names) : "none");
    session_fail(session,
                 "it has %zu outputs, and the loss is taken of one\nName it, as in --loss mse=OUTPUT or --loss "
                 "cross-entropy=OUTPUT. The outputs: %s.",
                 count, count ? buffer_string(&names) : "none");
}

static Value *add_own_parameter(Function *step, const char *name, const Type *type) {
    Session *session = step->module->session;
    for (size_t i = 0; i < step->parameters.count; i++)
        if (!strcmp(step->parameters.items[i].name, name))
            session_fail(session, "a step has an input '%s' of its own, and so has the model\nRename the model's.",
                         printable(session, name));
    return function_add_parameter(step, name, type);
}

// Returns the loss and the entry's own next states.
static Function *begin_step(const Trainer *trainer, const Function *entry) {
    Module *module = trainer->module;
    const char *name =
        strcmp(entry->symbol.name, "main") ? arena_format(module->arena, "step_%s", entry->symbol.name) : "step";
    Function *step = module_add_function(module, name, LINKAGE_EXPORTED);
    step->stage = STAGE_TENSOR;
    step->is_step = true;
    step->state_count = entry->state_count;
    step->asserts = entry->asserts;

    size_t output = choose_output(trainer, entry), input_count = entry->parameters.count - entry->state_count;
    const char *output_name = entry->results.items[output].name;
    Loss loss = choose_loss(trainer->request->loss, operand(entry->first->last, output), output_name);
    const Port *ports = entry->parameters.items;
    Value **arguments = NEW_ARRAY(module->scratch, Value *, entry->parameters.count), *target = NULL;
    for (size_t i = 0; i < input_count; i++) {
        arguments[i] = function_add_parameter(step, ports[i].name, ports[i].type);
        step->parameters.items[i] = ports[i];
    }
    if (loss.target)
        target = add_own_parameter(step, arena_format(module->arena, "target/%s", output_name), loss.target);
    add_own_parameter(step, "learning_rate", type_tensor(module, ELEMENT_F32, NULL, 0));
    for (size_t i = input_count; i < entry->parameters.count; i++)
        arguments[i] = function_add_parameter(step, ports[i].name, ports[i].type);

    Builder builder = builder_at_end(step->first);
    Cloner cloner = cloner_create(&builder, entry);
    for (size_t i = 0; i < entry->parameters.count; i++)
        cloner.copies[entry->first->parameters.items[i]->id] = arguments[i];
    clone_block(&cloner, entry->first, NULL);
    Value *end = step->first->last, **results = NEW_ARRAY(module->scratch, Value *, 1 + step->state_count);
    builder = (Builder){step->first, end,
                        arena_copy(module->arena, &(Origin){.name = output_name, .kind = "loss"}, 1, sizeof(Origin))};
    results[0] = build_loss(&builder, loss, operand(end, output), target);
    function_add_result(step, "loss", results[0]->type);
    for (size_t i = 0; i < step->state_count; i++) {
        results[1 + i] = operand(end, end->operand_count - step->state_count + i);
        function_add_result(step, ports[input_count + i].name, ports[input_count + i].type);
    }
    value_change(end, end->op, results, 1 + step->state_count, NULL);
    return step;
}

// Whether the step may change anything.
static Value *is_sound(Builder *builder, const Function *step) {
    const Value *end = step->first->last;
    Value *sound = lower_with_number(builder, OP_LT, tensor_unary(builder, OP_ABS, operand(end, 0)), INFINITY);
    return step->asserts ? tensor_binary(builder, OP_AND, sound, tensor_unary(builder, OP_NOT, operand(end, 1)))
                         : sound;
}

static void require_gradients(const Trainer *trainer, const Gradient *gradients) {
    bool any = false;
    for (size_t i = 0; i < trainer->weights.count; i++) any |= gradients[i].value != NULL;
    for (size_t i = 0; i < trainer->weights.count; i++)
        if (gradients[i].obstacle && (!any || trainer->weights.items[i]->is_named))
            refuse_gradient(gradients[i].obstacle, "it makes integers of what a weight decides",
                            "Train the model in floats, or name only weights after it with --wrt.");
    if (!any)
        session_fail(trainer->module->session,
                     "the loss depends on none of the weights to train\nName others with --wrt, or another --loss.");
}

static Value **old_states(const Function *step) {
    return step->first->parameters.items + step->parameters.count - step->state_count;
}

static void set_state(Builder *builder, size_t index, Value *sound, Value *next) {
    Value *old = old_states(builder->block->function)[index];
    use_set(&builder->block->last->operands[1 + index], lower_select(builder, sound, next, old));
}

static void finish_step(const Trainer *trainer, Function *step) {
    Module *module = trainer->module;
    prepare_for_gradients(step);
    Value *end = step->first->last, *loss = operand(end, 0);
    Builder builder = {step->first, end, arena_copy(module->arena, &(Origin){.kind = "optimizer"}, 1, sizeof(Origin))};
    size_t count = trainer->weights.count, first = step->state_count - (module->states.count - trainer->first_state);
    size_t slot_count = trainer->optimizer->slot_count, last = step->state_count - 1;
    Value **old = old_states(step);

    // What all updates share comes first, so that each can follow its gradient at once.
    Value *sound = is_sound(&builder, step), *seed = build_float(&builder, loss->type, 1);
    Value *steps = trainer->optimizer->counts_steps ? lower_with_number(&builder, OP_ADD, old[last], 1) : NULL;
    Pace pace = optimizer_pace(&builder, &trainer->request->optimizer, old[-1], steps);
    if (steps) set_state(&builder, last, sound, steps);
    for (size_t i = step->asserts; i < first; i++) set_state(&builder, i, sound, operand(end, 1 + i));
    Gradient *gradients =
        build_gradients(&builder, (Values){&loss, 1, 1}, (Values){&seed, 1, 1}, (Values){old + first, count, count});
    require_gradients(trainer, gradients);
    // The updates of one weight stay together, to become one kernel.
    for (size_t i = 0; i < count; i++) {
        if (!gradients[i].value) continue;
        Value *slots[MOST_SLOTS];
        for (size_t k = 0; k < slot_count; k++) slots[k] = old[first + (1 + k) * count + i];
        Value *weight = optimizer_update(&builder, &pace, old[first + i], gradients[i].value, slots);
        for (size_t k = 0; k < slot_count; k++) set_state(&builder, first + (1 + k) * count + i, sound, slots[k]);
        set_state(&builder, first + i, sound, weight);
    }
    expand_gradients(step);
}

void add_training(Module *module, ImportedEntries entries, const TrainingRequest *request) {
    if (!entries.count) session_fail(module->session, "it has no tensor function @main to train\nLeave out --train.");
    Trainer trainer = {module, request, .optimizer = &optimizers[request->optimizer.kind]};
    require_weights(module->session, entries.items[0].weights, request->weights);
    collect_weights(&trainer, entries);
    add_states(&trainer);
    for (size_t i = 0; i < entries.count; i++) {
        read_weights_from_state(&trainer, entries.items[i]);
        finish_step(&trainer, begin_step(&trainer, entries.items[i].function));
    }
}
