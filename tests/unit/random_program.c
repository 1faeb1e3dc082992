#include "random_program.h"

#include "ir/builder.h"
#include "support.h"

enum { TYPE_COUNT = 5, MAX_VARIABLES = 60, CELL_BYTES = 32, CALLEE_COUNT = 2 };

// A program is written as assignments to variables; variable `i` has type `i % TYPE_COUNT`.
typedef struct Writer {
    Module *module;
    uint64_t seed;
    const Type *types[TYPE_COUNT];
    Function *callees[CALLEE_COUNT];
    size_t callee_count;

    Function *function;
    Builder builder;
    Value *variables[MAX_VARIABLES];
    size_t count;
} Writer;

typedef uint64_t VariableSet;

static size_t below(Writer *writer, size_t limit) { return (size_t)(random_next(&writer->seed) % limit); }

static size_t index_like(Writer *writer, size_t index) {
    return below(writer, writer->count / TYPE_COUNT) * TYPE_COUNT + index % TYPE_COUNT;
}

static Value *value_like(Writer *writer, size_t index) { return writer->variables[index_like(writer, index)]; }

static Value *compute(Writer *writer, size_t index) {
    Builder *builder = &writer->builder;
    const Type *type = writer->types[index % TYPE_COUNT];
    Value *x = below(writer, 2) ? writer->variables[index] : value_like(writer, index), *y = value_like(writer, index);
    if (element_is_float(type->element)) {
        Value *quarter = build_binary(builder, OP_MUL, y, build_float(builder, type, -0.25));
        return build_ternary(builder, OP_FMA, x, build_float(builder, type, 0.75), quarter);
    }
    static const Opcode codes[] = {OP_ADD, OP_ADD, OP_SUB, OP_XOR, OP_MUL, OP_SHL, OP_SHR, OP_DIV, OP_REM, OP_MIN};
    Value *mixed = build_binary(builder, (int)codes[below(writer, COUNT_OF(codes))], x, y);
    return build_binary(builder, OP_ADD, mixed,
                        below(writer, 2) ? x : build_integer(builder, type, (int64_t)index + 1));
}

static void write_call(Writer *writer, VariableSet changing) {
    Function *callee = writer->callees[below(writer, writer->callee_count)];
    Value *arguments[MAX_VARIABLES];
    for (size_t i = 0; i < callee->parameters.count; i++) arguments[i] = value_like(writer, i);
    Value *call = build_call(&writer->builder, callee, arguments, callee->parameters.count);
    for (size_t i = 0; i < callee->results.count; i++) {
        size_t index = index_like(writer, i);
        if (changing >> index & 1) writer->variables[index] = build_field(&writer->builder, call, i);
    }
}

static Value *through_slot(Writer *writer, Value *value) {
    Attribute shape[] = {attribute_integer(CELL_BYTES), attribute_integer(4 << below(writer, 5))};
    Value *slot = build(&writer->builder, OP_SLOT, type_scalar(writer->module, ELEMENT_PTR), NULL, 0, shape);
    build_store(&writer->builder, slot, value);
    return build_load(&writer->builder, value->type, slot);
}

static Block *create_join(Writer *writer, VariableSet changing) {
    Block *block = block_create(writer->function);
    for (size_t i = 0; i < writer->count; i++)
        if (changing >> i & 1) block_add_parameter(block, writer->types[i % TYPE_COUNT]);
    block_add_parameter(block, writer->types[0]);
    return block;
}

static void pass(Writer *writer, size_t edge, VariableSet changing, Value *counter) {
    Block *source = writer->builder.block;
    for (size_t i = 0; i < writer->count; i++)
        if (changing >> i & 1) edge_add_argument(source, &source->edges[edge], writer->variables[i]);
    edge_add_argument(source, &source->edges[edge], counter);
}

static void go_to(Writer *writer, Block *join, VariableSet changing, Value *counter) {
    build_jump(&writer->builder, join, NULL, 0);
    pass(writer, 0, changing, counter);
}

// Returns the counter.
static Value *resume(Writer *writer, Block *join, VariableSet changing) {
    writer->builder = builder_at_end(join);
    Value **next = join->parameters.items;
    for (size_t i = 0; i < writer->count; i++)
        if (changing >> i & 1) writer->variables[i] = *next++;
    return *next;
}

static void fork_to(Writer *writer, Block *first, Block *second, VariableSet changing, Value *counter) {
    Value *x = value_like(writer, 0), *y = value_like(writer, 0);
    build_branch(&writer->builder, build_binary(&writer->builder, OP_LT, x, y), first, second);
    pass(writer, 0, changing, counter);
    pass(writer, 1, changing, counter);
}

static void write_statements(Writer *writer, VariableSet changing, int depth);

static void write_choice(Writer *writer, VariableSet changing, int depth) {
    bool has_else = below(writer, 2);
    Block *join = create_join(writer, changing);
    Block *arms[] = {create_join(writer, changing), has_else ? create_join(writer, changing) : join};
    fork_to(writer, arms[0], arms[1], changing, writer->variables[0]);
    for (int i = 0; i <= has_else; i++) {
        Value *counter = resume(writer, arms[i], changing);
        write_statements(writer, changing, depth);
        go_to(writer, join, changing, counter);
    }
    resume(writer, join, changing);
}

static void write_loop(Writer *writer, VariableSet changing, int depth) {
    Builder *builder = &writer->builder;
    Block *top = create_join(writer, changing), *middle = below(writer, 5) ? NULL : create_join(writer, changing);
    Value *counter = build_integer(builder, writer->types[0], 1 + (int64_t)below(writer, 3));
    if (middle)
        fork_to(writer, top, middle, changing, counter);
    else
        go_to(writer, top, changing, counter);
    counter = resume(writer, top, changing);
    write_statements(writer, changing, depth);
    if (middle) {
        go_to(writer, middle, changing, counter);
        counter = resume(writer, middle, changing);
        write_statements(writer, changing, depth);
    }
    counter = build_binary(builder, OP_SUB, counter, build_integer(builder, counter->type, 1));
    Block *after = block_create(writer->function);
    build_branch(builder, build_binary(builder, OP_NE, counter, build_integer(builder, counter->type, 0)), top, after);
    pass(writer, 0, changing, counter);
    *builder = builder_at_end(after);
}

static void write_statements(Writer *writer, VariableSet changing, int depth) {
    for (size_t left = 2 + below(writer, 12); left--;) {
        size_t choice = below(writer, 20), index = below(writer, writer->count), other = index_like(writer, index);
        VariableSet inner = below(writer, 2) ? changing : changing & random_next(&writer->seed);
        if (choice < 2 && depth) {
            write_loop(writer, inner, depth - 1);
        } else if (choice == 2 && depth) {
            write_choice(writer, inner, depth - 1);
        } else if (choice == 3 && writer->callee_count) {
            write_call(writer, changing);
        } else if (changing >> index & 1) {
            Value *old = writer->variables[index];
            if (choice < 9 && (changing >> other & 1)) {
                writer->variables[index] = writer->variables[other];
                writer->variables[other] = old;
            } else if (choice == 9) {
                writer->variables[index] = build_integer(&writer->builder, old->type, (int64_t)other);
            } else {
                writer->variables[index] = choice == 10 ? through_slot(writer, old) : compute(writer, index);
            }
        }
    }
}

static void begin_function(Writer *writer, Linkage linkage, size_t most_variables) {
    writer->function = module_add_function(writer->module, module_fresh_name(writer->module, "random"), linkage);
    writer->function->stage = STAGE_SCALAR;
    writer->builder = builder_at_end(function_entry(writer->function));
    writer->count = TYPE_COUNT * (1 + below(writer, most_variables / TYPE_COUNT));
}

static void write_callee(Writer *writer) {
    begin_function(writer, LINKAGE_LOCAL, 25);
    for (size_t i = 0; i < writer->count; i++)
        writer->variables[i] = function_add_parameter(writer->function, "x", writer->types[i % TYPE_COUNT]);
    write_statements(writer, ~(VariableSet)0, 1);
    enum { RESULT_COUNT = 4 };
    Value *results[RESULT_COUNT];
    for (size_t i = 0; i < RESULT_COUNT; i++) {
        results[i] = compute(writer, i);
        function_add_result(writer->function, "y", results[i]->type);
    }
    build_return(&writer->builder, results, RESULT_COUNT);
    writer->callees[writer->callee_count++] = writer->function;
}

Function *random_program(Module *module, uint64_t seed) {
    Writer writer = {.module = module,
                     .seed = seed,
                     .types = {type_scalar(module, ELEMENT_U64), type_vector(module, ELEMENT_F32, 8),
                               type_scalar(module, ELEMENT_I32), type_scalar(module, ELEMENT_F64),
                               type_vector(module, ELEMENT_I32, 4)}};
    for (size_t i = below(&writer, CALLEE_COUNT + 1); i--;) write_callee(&writer);
    begin_function(&writer, LINKAGE_EXPORTED, MAX_VARIABLES);
    Builder *builder = &writer.builder;
    Value *memory = function_add_parameter(writer.function, "memory", type_scalar(module, ELEMENT_PTR));
    for (size_t i = 0; i < writer.count; i++) {
        const Type *type = writer.types[i % TYPE_COUNT];
        const Type *stored = element_is_float(type->element) ? type_with_element(module, type, ELEMENT_I32) : type;
        Value *loaded = build_load(builder, stored, build_offset(builder, memory, (int64_t)i * CELL_BYTES));
        writer.variables[i] = build_convert(builder, loaded, type->element);
    }
    write_statements(&writer, ~(VariableSet)0, 3);
    write_loop(&writer, random_next(&writer.seed), 2);
    for (size_t i = 0; i < writer.count; i++)
        build_store(builder, build_offset(builder, memory, (int64_t)i * CELL_BYTES), writer.variables[i]);
    build_return(builder, NULL, 0);
    return writer.function;
}
