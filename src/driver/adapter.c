#include "driver/adapter.h"

#include "ir/builder.h"
#include "output/description.h"

typedef struct Adapter {
    Function *function;
    Builder builder;
    Value *context, *inputs, *outputs, *parallel_for, *pool;
} Adapter;

static Adapter start_adapter(Module *module, Linkage linkage) {
    const Type *pointer = type_scalar(module, ELEMENT_PTR);
    Function *function = module_add_function(module, module_fresh_name(module, "adapter"), linkage);
    function->stage = STAGE_SCALAR;
    function_add_result(function, "status", type_scalar(module, ELEMENT_I32));
    Adapter adapter = {function, .builder = builder_at_end(function_entry(function))};
    adapter.context = function_add_parameter(function, "context", pointer);
    adapter.inputs = function_add_parameter(function, "inputs", pointer);
    adapter.outputs = function_add_parameter(function, "outputs", pointer);
    adapter.parallel_for = function_add_parameter(function, "parallel_for", pointer);
    adapter.pool = function_add_parameter(function, "pool", pointer);
    return adapter;
}

static Value *load_buffer(Builder *builder, Value *buffers, size_t index) {
    int64_t offset = (int64_t)index * builder_module(builder)->traits.pointer_bytes;
    return build_load(builder, buffers->type, build_offset(builder, buffers, offset));
}

Function *adapt_model(Module *module, const ModelEntry *entry) {
    Adapter adapter = start_adapter(module, LINKAGE_LOCAL);
    Function *parallel = find_parallel_entry(entry);
    Values arguments = {0};
    ARRAY_PUSH(module->arena, &arguments, adapter.context);
    if (parallel) {
        ARRAY_PUSH(module->arena, &arguments, adapter.parallel_for);
        ARRAY_PUSH(module->arena, &arguments, adapter.pool);
    }
    for (size_t i = 0; i < entry->inputs.count; i++)
        ARRAY_PUSH(module->arena, &arguments, load_buffer(&adapter.builder, adapter.inputs, i));
    for (size_t i = 0; i < entry->outputs.count; i++)
        ARRAY_PUSH(module->arena, &arguments, load_buffer(&adapter.builder, adapter.outputs, i));
    Value *status =
        build_call(&adapter.builder, parallel ? parallel : entry->function, arguments.items, arguments.count);
    build_return(&adapter.builder, &status, 1);
    return adapter.function;
}

static void add_leaf_ports(Module *module, Ports *ports, const char *name, const Type *type) {
    for (size_t i = 0; i < type->field_count; i++) {
        const char *field =
            type->name && type->field_names[i] ? type->field_names[i] : arena_format(module->arena, "%zu", i);
        add_leaf_ports(module, ports, arena_format(module->arena, "%s.%s", name, field), type->fields[i]);
    }
    if (type->kind == TYPE_STRUCT) return;
    Element element = type->element;
    if (element_is_pointer(element)) element = has_narrow_pointers(module) ? ELEMENT_U32 : ELEMENT_U64;
    const Type *tensor = type_tensor(module, element, &(int64_t){type->lanes}, type->kind == TYPE_VECTOR);
    ARRAY_PUSH(module->arena, ports, (Port){name, .type = tensor});
}

static Ports leaf_ports(Module *module, const Ports *declared, const char *stem) {
    Ports ports = {0};
    for (size_t i = 0; i < declared->count; i++) {
        const char *name = declared->items[i].name;
        if (!name) name = declared->count > 1 ? arena_format(module->arena, "%s%zu", stem, i) : stem;
        add_leaf_ports(module, &ports, name, declared->items[i].type);
    }
    return ports;
}

ModelEntry adapt_function(Function *function) {
    Module *module = function->module;
    Adapter adapter = start_adapter(module, LINKAGE_EXPORTED);
    Builder *builder = &adapter.builder;
    ModelEntry entry = {adapter.function, leaf_ports(module, &function->parameters, "argument"),
                        .outputs = leaf_ports(module, &function->results, "result")};
    Value **leaves = NEW_ARRAY(module->arena, Value *, entry.inputs.count + entry.outputs.count);
    Value **arguments = NEW_ARRAY(module->arena, Value *, function->parameters.count);
    for (size_t i = 0, port = 0; i < function->parameters.count; i++) {
        const Type *type = function->parameters.items[i].type;
        for (size_t k = 0; k < type_leaf_count(type); k++)
            leaves[k] = build_load(builder, type_leaf(type, k).type, load_buffer(builder, adapter.inputs, port++));
        arguments[i] = build_from_leaves(builder, type, leaves);
    }
    Value *result = build_call(builder, function, arguments, function->parameters.count);
    if (entry.outputs.count) build_leaves(builder, result, leaves);
    for (size_t i = 0; i < entry.outputs.count; i++)
        build_store(builder, load_buffer(builder, adapter.outputs, i), leaves[i]);
    Value *status = build_integer(builder, type_scalar(module, ELEMENT_I32), MODEL_OK);
    build_return(builder, &status, 1);
    return entry;
}
