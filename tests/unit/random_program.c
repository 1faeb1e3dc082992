#include "random_writer.h"

enum { MAX_CASES = 9, MAX_RESULTS = 3, MAX_PARAMETERS = 20 };

typedef uint64_t VariableSet;
#define EVERY_VARIABLE (~(VariableSet)0)

// A block where paths meet. Its parameters are the variables that may differ between them, and then one more number:
// a loop's counter, or a mark of the path taken.
typedef struct Join {
    Block *block;
    VariableSet changing;
} Join;

typedef struct Loop {
    Join latch, exit;
    Value *counter;
} Loop;

// Where statements are being written.
typedef struct Nest {
    VariableSet changing; // those that they may assign
    int depth;            // how many more levels may follow
    const Loop *loop;     // one that they may leave, or null
} Nest;

static void write_statements(Writer *writer, Nest nest);

// ---- Control flow

static Join create_join(Writer *writer, VariableSet changing, const Type *number) {
    Block *block = block_create(writer->function);
    for (size_t i = 0; i < writer->variable_count; i++)
        if (changing >> i & 1) block_add_parameter(block, writer->scope.variables[i]->type);
    block_add_parameter(block, number);
    return (Join){block, changing};
}

static void aim(Writer *writer, size_t index, Join join, Value *number) {
    Block *source = writer->builder.block;
    Edge *edge = &source->edges[index];
    edge->target = join.block;
    for (size_t i = 0; i < writer->variable_count; i++)
        if (join.changing >> i & 1) edge_add_argument(source, edge, writer->scope.variables[i]);
    edge_add_argument(source, edge, number);
}

static void go_to(Writer *writer, Join join, Value *number) {
    build_jump(&writer->builder, join.block, NULL, 0);
    aim(writer, 0, join, number);
}

// Goes to the join on one side of a condition, and carries on with the other.
static void leave_for(Writer *writer, Value *condition, bool when, Join join, Value *number) {
    Block *onward = block_create(writer->function);
    build_branch(&writer->builder, condition, onward, onward);
    aim(writer, !when, join, number);
    writer->builder = builder_at_end(onward);
}

// Returns the join's number, which the next condition is likely to test.
static Value *resume(Writer *writer, Join join) {
    writer->builder = builder_at_end(join.block);
    Value **next = join.block->parameters.items;
    for (size_t i = 0; i < writer->variable_count; i++)
        if (join.changing >> i & 1) writer->scope.variables[i] = *next++;
    for (size_t i = 0; i < RECENT_VALUES; i++) writer->scope.recent[i] = i ? NULL : *next;
    return *next;
}

// Returns the number of edges.
static size_t write_switch(Writer *writer) {
    Builder *builder = &writer->builder;
    const Type *type = random_integer_type(writer);
    Value *x = random_value(writer, type, 1);
    if (!one_in(writer, 4)) x = build_binary(builder, OP_REM, x, build_integer(builder, type, MAX_CASES + 2));
    int64_t cases[MAX_CASES], next = (int64_t)below(writer, 3) - (element_is_signed(type->element) ? 4 : 0);
    size_t count = 1 + below(writer, MAX_CASES), gap = one_in(writer, 3) ? 12 : 1 + below(writer, 2);
    for (size_t i = 0; i < count; i++, next += 1 + (int64_t)below(writer, gap)) {
        size_t place = below(writer, i + 1);
        if (place < i) cases[i] = cases[place];
        cases[place] = next;
    }
    Attribute list = attribute_list(list_intern(writer->module, cases, count));
    build(builder, OP_SWITCH, type_void(writer->module), &x, 1, &list);
    return count + 1;
}

// Each edge of a branch or a switch leads to an arm of its own, to the arm before, or straight to the join.
static void write_choice(Writer *writer, Nest nest) {
    Builder *builder = &writer->builder;
    Value *mark = random_constant(writer, random_integer_type(writer));
    Join join = create_join(writer, nest.changing, mark->type);
    size_t count = 2;
    if (writer->dialect == DIALECT_FULL && one_in(writer, 4))
        count = write_switch(writer);
    else
        build_branch(builder, random_condition(writer), join.block, join.block);
    Block *source = builder->block, *arm = NULL;
    block_reset_edges(source, count);
    Scope before = writer->scope;
    for (size_t i = 0; i < count; i++, writer->scope = before) {
        *builder = builder_at_end(source);
        if (one_in(writer, 4)) {
            aim(writer, i, join, mark);
        } else if (arm && one_in(writer, 6)) {
            source->edges[i].target = arm;
        } else {
            *builder = builder_at_end(source->edges[i].target = arm = block_create(writer->function));
            write_statements(writer, (Nest){nest.changing, count > 2 ? 0 : nest.depth, nest.loop});
            go_to(writer, join, random_constant(writer, mark->type));
        }
    }
    resume(writer, join);
}

static Value *counter_is_positive(Writer *writer, Value *counter) {
    Value *zero = build_integer(&writer->builder, counter->type, 0);
    return build_binary(&writer->builder, one_in(writer, 2) ? OP_NE : OP_LT, zero, counter);
}

// It tests its counter at the top or at the bottom, and may also be entered in the middle.
static void write_loop(Writer *writer, Nest nest) {
    Builder *builder = &writer->builder;
    const Type *type = random_integer_type(writer);
    bool tests_first = one_in(writer, 2), irregular = one_in(writer, 5);
    Value *count = build_integer(builder, type, 1 + (int64_t)below(writer, 3));
    if (!one_in(writer, 3)) count = build_binary(builder, OP_AND, random_value(writer, type, 0), count);
    if (!tests_first || irregular) count = build_binary(builder, OP_ADD, count, build_integer(builder, type, 1));
    Join top = create_join(writer, nest.changing, type);
    Loop loop = {.latch = create_join(writer, nest.changing, type)};
    loop.exit = create_join(writer, nest.changing, type);
    if (irregular) leave_for(writer, random_condition(writer), true, loop.latch, count);
    go_to(writer, top, count);

    loop.counter = resume(writer, top);
    if (tests_first) leave_for(writer, counter_is_positive(writer, loop.counter), false, loop.exit, loop.counter);
    write_statements(writer, (Nest){nest.changing, nest.depth, nest.loop && one_in(writer, 4) ? nest.loop : &loop});
    go_to(writer, loop.latch, loop.counter);

    Value *counter = resume(writer, loop.latch);
    if (irregular) write_statements(writer, (Nest){nest.changing, 0, nest.loop});
    counter = build_binary(builder, OP_SUB, counter, build_integer(builder, type, 1));
    if (!tests_first) leave_for(writer, counter_is_positive(writer, counter), false, loop.exit, counter);
    go_to(writer, top, counter);
    resume(writer, loop.exit);
}

static void write_side_exit(Writer *writer, const Loop *loop) {
    Value *condition = random_condition(writer);
    Join target = one_in(writer, 2) ? loop->latch : loop->exit;
    leave_for(writer, condition, one_in(writer, 2), target, loop->counter);
}

static void write_return(Writer *writer) {
    Value *results[MAX_RESULTS];
    const Ports *ports = &writer->function->results;
    for (size_t i = 0; i < ports->count; i++) results[i] = random_value(writer, ports->items[i].type, 1);
    build_return(&writer->builder, results, ports->count);
}

static void write_early_return(Writer *writer) {
    Block *leaving = block_create(writer->function), *onward = block_create(writer->function);
    build_branch(&writer->builder, random_condition(writer), leaving, onward);
    Scope before = writer->scope;
    writer->builder = builder_at_end(leaving);
    write_return(writer);
    writer->scope = before;
    writer->builder = builder_at_end(onward);
}

// ---- Statements

// Gives the value to some variable of its type, or else stores it.
static void assign(Writer *writer, VariableSet changing, Value *value) {
    size_t count = writer->variable_count, start = below(writer, count);
    for (size_t i = 0; i < count; i++) {
        size_t index = (start + i) % count;
        if (index == CURSOR || !(changing >> index & 1) || writer->scope.variables[index]->type != value->type)
            continue;
        writer->scope.variables[index] = value;
        if (one_in(writer, 2)) return;
        break;
    }
    observe(writer, value);
}

static bool same_types(const Ports *left, const Ports *right) {
    for (size_t i = 0; i < left->count && i < right->count; i++)
        if (left->items[i].type != right->items[i].type) return false;
    return left->count == right->count;
}

static Value *random_callee_like(Writer *writer, Function *callee) {
    Builder *builder = &writer->builder;
    Function *other = writer->callees[below(writer, writer->callee_count)];
    Value *first = build_address(builder, &callee->symbol);
    if (!same_types(&callee->parameters, &other->parameters) || !same_types(&callee->results, &other->results))
        return first;
    Value *second = build_address(builder, &other->symbol);
    return build_ternary(builder, OP_SELECT, random_condition(writer), first, second);
}

static void write_call(Writer *writer, VariableSet changing) {
    Builder *builder = &writer->builder;
    Function *callee = writer->callees[below(writer, writer->callee_count)];
    size_t count = callee->parameters.count;
    Value *operands[1 + MAX_PARAMETERS] = {NULL, writer->regions[0].base, random_pointer(writer)};
    for (size_t i = 2; i < count; i++) operands[1 + i] = random_value(writer, callee->parameters.items[i].type, 0);
    if (writer->dialect == DIALECT_FULL && one_in(writer, 3)) operands[0] = random_callee_like(writer, callee);
    Value *call = operands[0]
                      ? build(builder, OP_CALL_INDIRECT, function_result_type(callee), operands, 1 + count, NULL)
                      : build_call(builder, callee, operands + 1, count);
    for (size_t i = 0; i < callee->results.count; i++)
        if (!one_in(writer, 8))
            assign(writer, changing, callee->results.count == 1 ? call : build_field(builder, call, i));
}

static void swap_variables(Writer *writer, VariableSet changing) {
    Value **variables = writer->scope.variables;
    for (int tries = 0; tries < 8; tries++) {
        size_t i = below(writer, writer->variable_count), k = below(writer, writer->variable_count);
        if (i == CURSOR || k == CURSOR || !(changing >> i & changing >> k & 1)) continue;
        Value *kept = variables[i];
        if (kept->type != variables[k]->type) continue;
        variables[i] = variables[k];
        variables[k] = kept;
    }
}

static void write_statement(Writer *writer, Nest nest) {
    Nest inner = {nest.changing, nest.depth - 1, nest.loop};
    for (size_t i = below(writer, 3); i--;) inner.changing &= random_next(&writer->seed);
    size_t choice = below(writer, 32);
    if (choice < 4 && nest.depth) {
        write_loop(writer, inner);
    } else if (choice < 8 && nest.depth) {
        write_choice(writer, inner);
    } else if (choice >= 8 && choice < 10 && nest.loop) {
        write_side_exit(writer, nest.loop);
    } else if (choice >= 10 && choice < 13 && writer->callee_count) {
        write_call(writer, nest.changing);
    } else if (choice >= 13 && choice < 17) {
        random_store(writer, random_value(writer, random_type(writer), 1));
    } else if (choice >= 17 && choice < 19) {
        assign(writer, nest.changing, random_load(writer, random_type(writer)));
    } else if (choice == 19) {
        swap_variables(writer, nest.changing);
    } else if (choice == 20 && nest.changing >> CURSOR & 1) {
        writer->scope.variables[CURSOR] = random_pointer(writer);
    } else if (choice == 21 && one_in(writer, 2)) {
        write_effect(writer);
    } else if (choice == 22 && writer->function->symbol.linkage == LINKAGE_LOCAL) {
        write_early_return(writer);
    } else {
        const Type *type = random_type(writer);
        assign(writer, nest.changing, random_value(writer, type, 1 + (int)below(writer, 3)));
    }
}

static void write_statements(Writer *writer, Nest nest) {
    for (size_t left = 1 + below(writer, 2 + 2 * (size_t)nest.depth); left-- && writer->statements_left-- > 0;)
        write_statement(writer, nest);
}

// ---- Functions

static void add_slot(Writer *writer) {
    Builder *builder = &writer->builder;
    size_t size = (size_t)8 << below(writer, 4);
    Attribute shape[] = {attribute_integer((int64_t)size), attribute_integer(8 << below(writer, 4))};
    Value *slot = build(builder, OP_SLOT, scalar_type(writer, ELEMENT_PTR), NULL, 0, shape);
    for (size_t offset = 0; offset < size; offset += 8) {
        Value *word = random_value(writer, writer->palette[0], 0);
        build_store(builder, build_offset(builder, slot, (int64_t)offset), word);
    }
    writer->regions[writer->region_count++] = (Region){slot, size};
}

static Value *add_parameter(Writer *writer, const Type *type) {
    return function_add_parameter(writer->function, NULL, type);
}

static void begin_function(Writer *writer, const char *name, Linkage linkage) {
    writer->function = module_add_function(writer->module, name, linkage);
    writer->function->stage = STAGE_SCALAR;
    writer->builder = builder_at_end(function_entry(writer->function));
    writer->scope = (Scope){0};
    writer->regions[0] = (Region){add_parameter(writer, scalar_type(writer, ELEMENT_PTR)), REGION_BYTES};
    writer->region_count = 1;
    writer->variable_count = 0;
}

static void add_variable(Writer *writer, Value *value) { writer->scope.variables[writer->variable_count++] = value; }

static void write_body(Writer *writer, int statements, int depth) {
    for (size_t i = below(writer, 4); i--;) add_slot(writer);
    for (writer->statements_left = statements; writer->statements_left > 0;)
        write_statements(writer, (Nest){EVERY_VARIABLE, depth, NULL});
}

// It takes the program's memory, a cursor and its variables. Some have the signature of the one before.
static void write_callee(Writer *writer) {
    begin_function(writer, module_fresh_name(writer->module, "callee"), LINKAGE_LOCAL);
    add_variable(writer, add_parameter(writer, scalar_type(writer, ELEMENT_PTR)));
    add_variable(writer, add_parameter(writer, writer->palette[0]));
    Function *function = writer->function;
    if (writer->callee_count && one_in(writer, 2)) {
        const Function *twin = writer->callees[writer->callee_count - 1];
        for (size_t i = function->parameters.count; i < twin->parameters.count; i++)
            add_variable(writer, add_parameter(writer, twin->parameters.items[i].type));
        for (size_t i = 0; i < twin->results.count; i++)
            function_add_result(function, NULL, twin->results.items[i].type);
    } else {
        for (size_t i = below(writer, one_in(writer, 3) ? MAX_PARAMETERS - 2 : 4); i--;)
            add_variable(writer, add_parameter(writer, random_type(writer)));
        bool plain = writer->dialect == DIALECT_PLAIN;
        for (size_t i = below(writer, MAX_RESULTS + !plain); i--;)
            function_add_result(function, NULL, plain && i ? writer->palette[0] : random_type(writer));
    }
    write_body(writer, (int)below(writer, 10), 2);
    write_return(writer);
    writer->callees[writer->callee_count++] = function;
}

static Global *add_data(Writer *writer, const char *name, bool writable) {
    Global *global = module_add_global(writer->module, name, LINKAGE_LOCAL, REGION_BYTES, 8);
    uint8_t *bytes = NEW_ARRAY(writer->module->arena, uint8_t, REGION_BYTES);
    for (size_t i = 0; i < REGION_BYTES; i++) bytes[i] = (uint8_t)random_next(&writer->seed);
    global->bytes = bytes;
    global->writable = writable;
    return global;
}

Function *random_program(Module *module, uint64_t seed, Dialect dialect) {
    Writer *writer = &(Writer){.module = module, .seed = hash_word(1, seed), .dialect = dialect};
    choose_types(writer);
    writer->state = add_data(writer, "state", true);
    writer->table = add_data(writer, "table", false);
    for (size_t i = below(writer, MAX_CALLEES + 1); i--;) write_callee(writer);

    begin_function(writer, "random", LINKAGE_EXPORTED);
    Value *memory = writer->regions[0].base;
    add_variable(writer, memory);
    add_variable(writer, build_load(&writer->builder, writer->palette[0], memory));
    for (size_t i = below(writer, one_in(writer, 3) ? MAX_VARIABLES - 1 : 12); i--;)
        add_variable(writer, random_load(writer, writer->palette[i % writer->palette_count]));
    write_body(writer, 5 + (int)below(writer, 40), 3);
    for (size_t i = FIRST_VARIABLE; i < writer->variable_count; i++) observe(writer, writer->scope.variables[i]);
    for (int i = 0; i < 4; i++) observe(writer, random_load(writer, writer->palette[0]));
    write_return(writer);
    return writer->function;
}
