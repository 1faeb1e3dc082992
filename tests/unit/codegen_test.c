// The whole back end on this machine's target: generated code agrees with the interpreter, and inner loops are clean.
#include "codegen/machine.h"
#include "codegen/passes.h"
#include "ir/builder.h"
#include "ir/interpreter.h"
#include "ir/verifier.h"
#include "output/loader.h"
#include "support.h"
#include "target/targets.h"

#include <string.h>

static void use_target(Module *module, const char *name) {
    const Target *target = target_find(module->session, name);
    target_configure(module, target, target_find_level(module->session, target, NULL));
}

static void require_host(void *context) {
    Module *module = context;
    use_target(module, NULL);
    target_require_host(module->session, module->target, module->target->instructions->levels);
}

static void use_host(Module *module) {
    if (!session_attempt(module->session, require_host, module)) skip();
}

static const Image *compile(Module *module) {
    for (size_t i = 0; i < module->functions.count; i++) {
        Function *function = module->functions.items[i];
        ArenaMark mark = arena_mark(module->scratch);
        verify_function(function);
        select_instructions(function);
        verify_function(function);
        allocate_registers(function);
        check_allocation(function);
        arena_release(module->scratch, mark);
    }
    return emit_module(module, true);
}

// For a function `void (ptr memory)`.
static void compare_with_interpreter(Function *function) {
    enum { WORDS = 256 };
    uint32_t expected[WORDS], actual[WORDS];
    uint64_t state = 1, address = (uintptr_t)expected;
    for (size_t i = 0; i < WORDS; i++) expected[i] = actual[i] = (uint32_t)random_next(&state);
    assert_int_equal(interpret(function, (const void *[]){&address}, NULL), MODEL_OK);
    const LoadedImage *loaded = load_image(compile(function->module), NULL, NULL);
    ((void (*)(uint32_t *))loaded_function(loaded, &function->symbol))(actual);
    for (size_t i = 0; i < WORDS; i++)
        if (actual[i] != expected[i]) fail_msg("word %zu: %x, not %x", i, actual[i], expected[i]);
}

static Builder begin(Module *module, const char *name) {
    Function *function = module_add_function(module, name, LINKAGE_EXPORTED);
    function->stage = STAGE_SCALAR;
    function_add_parameter(function, "memory", type_scalar(module, ELEMENT_PTR));
    return builder_at_end(function->first);
}

static Value *memory_at(Builder *builder, int64_t offset) {
    return build_offset(builder, builder->block->function->first->parameters.items[0], offset);
}

// Types that fit no register, and ops that few machines have.
static void vectors_are_done_lane_by_lane(Module *module) {
    use_host(module);
    Builder builder = begin(module, "lanes");
    const Type *types[] = {type_vector(module, ELEMENT_I8, 4),   type_vector(module, ELEMENT_U8, 16),
                           type_vector(module, ELEMENT_I16, 2),  type_vector(module, ELEMENT_I32, 8),
                           type_vector(module, ELEMENT_U32, 16), type_vector(module, ELEMENT_I64, 4)};
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        Value *first = memory_at(&builder, 128 * (int64_t)i), *second = build_offset(&builder, first, 64);
        Value *x = build_load(&builder, types[i], first), *y = build_load(&builder, types[i], second);
        Value *less = build_binary(&builder, OP_LT, x, y), *rest = build_binary(&builder, OP_REM, x, y);
        Value *third = build_binary(&builder, OP_DIV, y, build_integer(&builder, types[i], 3));
        Value *chosen = build_ternary(&builder, OP_SELECT, less, third, rest);
        Attribute one = attribute_integer(1);
        build_store(&builder, first, build(&builder, OP_SWAP_LANES, types[i], &chosen, 1, &one));
        Value *floats = build_convert(&builder, build_binary(&builder, OP_SHR, x, y), ELEMENT_F32);
        build_store(&builder, second, build_convert(&builder, floats, types[i]->element));
    }
    build_return(&builder, NULL, 0);
    compare_with_interpreter(builder.block->function);
}

static Value *build_slot(Builder *builder, int64_t size, int64_t alignment) {
    Attribute shape[] = {attribute_integer(size), attribute_integer(alignment)};
    return build(builder, OP_SLOT, type_scalar(builder_module(builder), ELEMENT_PTR), NULL, 0, shape);
}

static void large_frames_are_aligned_and_bounded(Module *module) {
    enum { SIZE = 300000, ALIGNMENT = 256 };
    use_host(module);
    Builder inner = begin(module, "inner"), outer = begin(module, "outer");
    Value *slot = build_slot(&inner, SIZE, ALIGNMENT), *top = build_offset(&inner, slot, SIZE - 8);
    build_store(&inner, top, slot);
    build_store(&inner, slot, top);
    build_store(&inner, memory_at(&inner, 0), build_load(&inner, slot->type, top));
    build_return(&inner, NULL, 0);
    Value *own = build_slot(&outer, SIZE, 8);
    build_call(&outer, inner.block->function, &own, 1);
    build_store(&outer, memory_at(&outer, 0), build_load(&outer, own->type, own));
    build_return(&outer, NULL, 0);

    const Image *image = compile(module);
    const Symbol *symbol = &outer.block->function->symbol;
    uint64_t address = 0;
    ((void (*)(uint64_t *))loaded_function(load_image(image, NULL, NULL), symbol))(&address);
    assert_true(address && address % ALIGNMENT == 0);
    assert_in_range(image_symbol(image, symbol)->stack_bound, 2 * SIZE, 2 * SIZE + 2 * ALIGNMENT);
}

static void recursion_has_no_stack_bound(Module *module) {
    use_target(module, "amd64");
    Builder builder = begin(module, "again");
    build_call(&builder, builder.block->function, (Value *[]){memory_at(&builder, 8)}, 1);
    build_return(&builder, NULL, 0);
    assert_true(image_symbol(compile(module), &builder.block->function->symbol)->stack_bound == SIZE_MAX);
}

static void compile_huge_frame(Module *module) {
    use_target(module, "amd64");
    Builder builder = begin(module, "huge");
    build_store(&builder, memory_at(&builder, 0), build_slot(&builder, INT64_C(1) << 31, 8));
    build_return(&builder, NULL, 0);
    compile(module);
}

static void compile_leftover_op(Module *module) {
    use_target(module, "amd64");
    Builder builder = begin(module, "leftover");
    builder.origin = &(Origin){.name = "act\n1", .kind = "Exp"};
    Value *address = memory_at(&builder, 0);
    build_store(&builder, address,
                build_unary(&builder, OP_EXP, build_load(&builder, type_scalar(module, ELEMENT_F32), address)));
    build_return(&builder, NULL, 0);
    compile(module);
}

static void what_cannot_be_compiled_is_refused(Module *module) {
    assert_refused(module, compile_huge_frame, "function huge: the stack frame would take 2 GB or more\n");
    assert_refused(module_create(module->session), compile_leftover_op,
                   "Exp \"act\\x0a1\": amd64 has no instruction for exp(f32) -> f32\n");
}

// ---- The contract for contraction kernels

enum { ACCUMULATORS = 12, CARRIED = ACCUMULATORS + 3, OUTER_POINTERS = 18 };

typedef struct Tile {
    int rows, columns, unrolled;
    bool fused;
} Tile;

// What every loop of the nest carries: the accumulators, two pointers and a counter.
typedef struct Carried {
    Value *values[CARRIED];
} Carried;

static void multiply_tile(Builder *builder, const Tile *tile, Carried *carried) {
    const Type *vector = carried->values[0]->type, *scalar = type_scalar(builder_module(builder), ELEMENT_F32);
    Value **left = &carried->values[ACCUMULATORS], **right = left + 1, *weights[3];
    for (int64_t step = 0; step < tile->unrolled; step++) {
        for (int64_t j = 0; j < tile->columns; j++)
            weights[j] = build_load(builder, vector, build_offset(builder, *right, 32 * (step * tile->columns + j)));
        for (int64_t i = 0; i < tile->rows; i++) {
            Value *x = build_load(builder, scalar, build_offset(builder, *left, 1024 * i + 4 * step));
            x = build(builder, OP_SPLAT, vector, &x, 1, NULL);
            for (int64_t j = 0; j < tile->columns; j++) {
                Value **sum = &carried->values[i * tile->columns + j];
                *sum = tile->fused ? build_ternary(builder, OP_FMA, x, weights[j], *sum)
                                   : build_binary(builder, OP_ADD, *sum, build_binary(builder, OP_MUL, x, weights[j]));
            }
        }
    }
    *left = build_offset(builder, *left, 4 * (int64_t)tile->unrolled);
    *right = build_offset(builder, *right, 32 * (int64_t)tile->columns * tile->unrolled);
}

static void build_nest(Builder *builder, const Tile *tile, Carried *carried, Value *const *pointers, int depth) {
    Function *function = builder->block->function;
    Value **counter = &carried->values[CARRIED - 1], *outer_counter = *counter;
    Block *top = block_create(function);
    *counter = build_integer(builder, pointers[0]->type, 7);
    build_jump(builder, top, carried->values, CARRIED);
    for (size_t i = 0; i < CARRIED; i++) carried->values[i] = block_add_parameter(top, carried->values[i]->type);
    *builder = builder_at_end(top);
    if (depth) {
        build_nest(builder, tile, carried, pointers, depth - 1);
        for (int i = depth; i < OUTER_POINTERS; i += 3)
            carried->values[ACCUMULATORS] = build_binary(builder, OP_ADD, carried->values[ACCUMULATORS], pointers[i]);
    } else {
        multiply_tile(builder, tile, carried);
    }
    *counter = build_offset(builder, *counter, -1);
    Block *latch = builder->block, *after = block_create(function);
    build_branch(builder, build_binary(builder, OP_NE, *counter, build_integer(builder, (*counter)->type, 0)), top,
                 after);
    for (size_t i = 0; i < CARRIED; i++) edge_add_argument(latch, &latch->edges[0], carried->values[i]);
    *builder = builder_at_end(after);
    *counter = outer_counter;
}

static Function *build_kernel(Module *module, const Tile *tile) {
    Builder builder = begin(module, "kernel");
    Function *function = builder.block->function;
    const Type *vector = type_vector(module, ELEMENT_F32, 8);
    Value *pointers[OUTER_POINTERS];
    for (int i = 0; i < OUTER_POINTERS; i++)
        pointers[i] = function_add_parameter(function, "pointer", type_scalar(module, ELEMENT_PTR));
    Value *bias = build_load(&builder, vector, pointers[2]), *scale = build_float(&builder, vector, 0.5);
    Carried carried = {{[ACCUMULATORS] = pointers[0], pointers[1]}};
    for (int i = 0; i < ACCUMULATORS; i++) carried.values[i] = i % 2 ? bias : build_float(&builder, vector, 0);
    build_nest(&builder, tile, &carried, pointers, 3);
    for (int i = 0; i < ACCUMULATORS; i++)
        build_store(&builder, pointers[i], build_ternary(&builder, OP_FMA, carried.values[i], scale, bias));
    build_return(&builder, NULL, 0);
    return function;
}

static void contraction_loops_have_no_spill_and_no_move(Module *outer) {
    static const Tile tiles[] = {{6, 2, 1, true}, {6, 2, 4, true},  {4, 3, 1, true},
                                 {4, 3, 3, true}, {6, 2, 1, false}, {6, 2, 4, false}};
    for (size_t i = 0; i < COUNT_OF(tiles); i++) {
        Module *module = module_create(outer->session);
        use_target(module, "amd64");
        Function *kernel = build_kernel(module, &tiles[i]);
        const char *listing = image_symbol(compile(module), &kernel->symbol)->listing;
        MoveCounts counts = count_inner_loop_moves(kernel, "");
        if (counts.moves || counts.spills || counts.reloads) fail_msg("tile %zu:\n%s", i, listing);
        // The first jump after the loop's label is conditional, and goes back to it.
        const char *label = strstr(strstr(listing, ".balign"), ".L"), *jump = strstr(label, "\tj");
        assert_memory_equal(jump, "\tjne", 4);
        assert_memory_equal(strstr(jump, ".L"), label, strcspn(label, ":"));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        MODULE_TEST(vectors_are_done_lane_by_lane),
        MODULE_TEST(large_frames_are_aligned_and_bounded),
        MODULE_TEST(recursion_has_no_stack_bound),
        MODULE_TEST(what_cannot_be_compiled_is_refused),
        MODULE_TEST(contraction_loops_have_no_spill_and_no_move),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
