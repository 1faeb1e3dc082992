// Compares the kernels of seeded random graphs with the interpreter's result for the graph: closely under `fast`, and
// bit for bit under `strict`. They run as machine code, and in the interpreter for vector units that this host lacks.
#include "base/integer.h"
#include "codegen/passes.h"
#include "driver/passes.h"
#include "ir/interpreter.h"
#include "ir/meaning.h"
#include "output/description.h"
#include "output/loader.h"
#include "random_backward.h"
#include "runner.h"
#include "support.h"
#include "target/targets.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_PORTS = 24 };

typedef struct Trial {
    GraphMaker *maker;
    uint64_t seed;
    bool relaxed;
    bool native;
    Session *session;
    int threads;
} Trial;

static Module *configure(const Trial *trial) {
    Module *module = module_create(trial->session);
    const Target *target = target_find(trial->session, NULL);
    target_configure(module, target, target_find_level(trial->session, target, "native"));
    module->relaxed = trial->relaxed;
    module->threads = trial->threads;
    module->traits.dispatch_cycles = 0;
    if (trial->native) return module;
    static const int vector_bytes[] = {0, 16, 32, 64}, registers[] = {8, 16, 32};
    module->traits.vector_bytes = vector_bytes[trial->seed % 4];
    module->traits.vector_registers = registers[trial->seed % 3];
    module->traits.has_fma = trial->seed % 5;
    module->traits.pointer_bytes = trial->seed % 17 % 3 ? 8 : 4;
    module->traits.has_lane_factors = trial->seed % 11 < 6;
    module->traits.has_signed_dots = trial->seed % 13 < 7;
    module->traits.has_mixed_dots = module->traits.has_byte_dots && trial->seed % 19 < 9;
    module->traits.loads_ahead = trial->seed % 9 < 4;
    // A tiny cache makes small shapes take the blocked paths.
    module->traits.level2_bytes = trial->seed % 7 < 3 ? 2048 : 1 << 20;
    return module;
}

// A parallel-for that starts at any task, and steps through them by a prime. As IR, it serves the interpreter too.
static Function *add_shuffler(Module *module, uint64_t seed) {
    const Type *pointer = type_scalar(module, ELEMENT_PTR), *number = type_scalar(module, ELEMENT_U64);
    Function *function = module_add_function(module, "shuffle", LINKAGE_EXPORTED);
    function->stage = STAGE_SCALAR;
    Value *parameters[5];
    for (size_t i = 0; i < COUNT_OF(parameters); i++)
        parameters[i] = function_add_parameter(function, NULL, i < 4 ? pointer : type_scalar(module, ELEMENT_U32));
    Builder builder = builder_at_end(function_entry(function));
    Block *head = block_create(function), *after = block_create(function);
    Value *range = build_convert(&builder, parameters[3], ELEMENT_U64), *round = block_add_parameter(head, number);
    build_jump(&builder, head, (Value *[]){build_integer(&builder, number, 0)}, 1);
    builder.block = head;
    Value *index = build_binary(&builder, OP_MUL, round, build_integer(&builder, number, 23));
    index = build_binary(&builder, OP_REM, build_offset(&builder, index, (int64_t)seed), range);
    build(&builder, OP_CALL_INDIRECT, type_void(module),
          (Value *[]){parameters[1], parameters[2], build_convert(&builder, index, ELEMENT_PTR)}, 3, NULL);
    round = build_offset(&builder, round, 1);
    build_branch(&builder, build_binary(&builder, OP_NE, round, range), head, after);
    edge_add_argument(head, &head->edges[0], round);
    build_return(&(Builder){.block = after}, NULL, 0);
    return function;
}

static void run_entry(Module *module, const Trial *trial, void **pointers, size_t count) {
    size_t pass_limit = trial->native ? pass_count : (size_t)(find_pass("select") - passes);
    Function *shuffler = add_shuffler(module, trial->seed);
    run_passes(module, passes, pass_limit, true);
    // Some programs with threads run without a pool.
    Function *parallel = trial->seed % 5 ? find_parallel_entry(&module->entries.items[0]) : NULL;
    Function *entry = parallel ? parallel : module->entries.items[0].function;
    pointers[0] = memset(malloc(module->context_size), 0xff, module->context_size);

    // A function of no arguments passes them on, since C cannot make a call with a varying number.
    Function *caller = module_add_function(module, "caller", LINKAGE_EXPORTED);
    caller->stage = STAGE_SCALAR;
    function_add_result(caller, NULL, entry->results.items[0].type);
    Builder builder = builder_at_end(function_entry(caller));
    Value *arguments[MAX_PORTS + 2], **next = arguments;
    for (size_t i = 0; i < count; i++) {
        const ModelEntry *ports = &module->entries.items[0];
        size_t size = !i                         ? module->context_size
                      : i <= ports->inputs.count ? type_bytes(ports->inputs.items[i - 1].type)
                                                 : type_bytes(ports->outputs.items[i - 1 - ports->inputs.count].type);
        *next++ =
            build_bits(&builder, type_scalar(module, ELEMENT_PTR), memory_address(module, pointers[i], size).bits);
        if (i || !parallel) continue;
        *next++ = build_address(&builder, &shuffler->symbol);
        *next++ = arguments[0];
    }
    Value *result = build_call(&builder, entry, arguments, entry->parameters.count);
    build_return(&builder, &result, 1);

    int32_t status = -1;
    if (trial->native) {
        run_passes_on_function(caller, true);
        status =
            ((int32_t(*)(void))loaded_function(load_image(emit_module(module, false), NULL, NULL), &caller->symbol))();
    } else {
        interpret(caller, NULL, (void *[]){&status});
    }
    assert_int_equal(status, MODEL_OK);
}

static void compare(const Trial *trial, const float *actual, const float *expected, int64_t count) {
    float largest = 1; // the inputs' magnitude, since a sum may cancel
    for (int64_t i = 0; i < count; i++) largest = fmaxf(largest, fabsf(expected[i]));
    for (int64_t i = 0; i < count; i++) {
        bool same = actual[i] == expected[i] && signbit(actual[i]) == signbit(expected[i]);
        if (trial->relaxed ? !(fabsf(actual[i] - expected[i]) <= 1e-4F * largest) : !same)
            session_fail(trial->session, "element %lld is %.9g, expected %.9g", (long long)i, actual[i], expected[i]);
    }
}

static void run_trial(void *context) {
    const Trial *trial = context;
    Module *module = configure(trial);
    const Function *graph = make_graph(module, trial->maker, trial->seed);
    size_t inputs = graph->parameters.count, outputs = graph->results.count;
    // Each buffer is its own allocation, so that the sanitizer sees an interpreted access beyond it.
    void *pointers[MAX_PORTS], *expected[MAX_PORTS];
    uint64_t seed = trial->seed;
    for (size_t i = 0; i < inputs; i++) {
        const Type *type = graph->parameters.items[i].type;
        fill_randomly(pointers[1 + i] = malloc(type_bytes(type)), type->element_count, &seed);
    }
    for (size_t i = 0; i < outputs; i++) {
        size_t size = type_bytes(graph->results.items[i].type);
        pointers[1 + inputs + i] = memset(malloc(size), 0xff, size);
        expected[i] = arena_allocate(module->arena, size, 1);
    }
    assert_int_equal(interpret(graph, (const void *const *)pointers + 1, expected), MODEL_OK);
    run_entry(module, trial, pointers, 1 + inputs + outputs);
    for (size_t i = 0; i < outputs; i++)
        compare(trial, pointers[1 + inputs + i], expected[i], graph->results.items[i].type->element_count);
    for (size_t i = 0; i < 1 + inputs + outputs; i++) free(pointers[i]);
}

static void check_graphs(GraphMaker *maker, bool native, uint64_t count) {
    count = wants_every_case() ? 4 * count : (count + 1) / 2;
    static const int threads[] = {1, 2, 1, 3, 4, 1, 6, 1, 2, 16, 1};
    for (uint64_t i = 0; i < 2 * count; i++) {
        Trial trial = {maker, i / 2, i % 2, native, session_create(), threads[i % COUNT_OF(threads)]};
        if (!session_attempt(trial.session, run_trial, &trial))
            fail_msg("seed %llu, %d threads, %s: %s", (unsigned long long)trial.seed, trial.threads,
                     trial.relaxed ? "fast" : "strict", trial.session->message);
        session_destroy(trial.session);
    }
}

#define GRAPH_TESTS(maker, count)                                                                                      \
    static void maker##_as_machine_code(void **state) { check_graphs(maker, true, count); }                            \
    static void maker##_on_other_vector_units(void **state) { check_graphs(maker, false, (count) / 4); }

GRAPH_TESTS(random_conv, 160)
GRAPH_TESTS(random_winograd_conv, 20)
GRAPH_TESTS(random_matmul, 160)
GRAPH_TESTS(random_narrow_product, 80)
GRAPH_TESTS(random_attention, 64)
GRAPH_TESTS(random_cache, 80)
GRAPH_TESTS(random_window, 120)
GRAPH_TESTS(random_indexing, 240)
GRAPH_TESTS(random_quantized_product, 200)
GRAPH_TESTS(random_narrow_chain, 200)
GRAPH_TESTS(random_mixture, 320)
GRAPH_TESTS(random_backward, 160)
GRAPH_TESTS(random_trained_layer, 64)
GRAPH_TESTS(random_wide_backward, 8)

typedef struct Layer {
    int64_t size, inputs, outputs, window, stride, groups;
} Layer;

static const Layer layers[] = {
    {0, 512, 512, 0, 0, 0},  {0, 384, 1000, 0, 0, 0}, {0, 100, 24, 0, 0, 0},  {56, 64, 64, 1, 1, 1},
    {56, 64, 72, 3, 1, 1},   {224, 3, 64, 7, 2, 1},   {7, 512, 512, 3, 1, 1}, {30, 12, 16, 3, 1, 1},
    {28, 128, 128, 3, 2, 4}, {80, 64, 64, 3, 1, 64},  {32, 88, 88, 5, 1, 88}, {64, 48, 48, 3, 2, 48},
    {40, 64, 10, 1, 1, 1},
};

// The seed picks a layer, which has a bias, a residual and an activation.
static Value *make_layer(RandomGraph *graph) {
    Builder *builder = &graph->builder;
    const Layer *layer = &layers[graph->seed >> 24];
    Value *x;
    if (layer->size) {
        int64_t pad = layer->window / 2;
        Sliding sliding = {{layer->stride, layer->stride}, {1, 1}, {pad, pad}, {pad, pad}};
        x = random_parameter(graph, (int64_t[]){1, layer->size, layer->size, layer->inputs}, 4);
        x = tensor_transpose(builder, x, (int64_t[]){0, 3, 1, 2});
        Value *weights = random_weights(
            graph, (int64_t[]){layer->outputs, layer->inputs / layer->groups, layer->window, layer->window}, 4);
        x = tensor_transpose(builder, tensor_conv(builder, x, weights, layer->groups, &sliding),
                             (int64_t[]){0, 2, 3, 1});
    } else {
        x = random_parameter(graph, (int64_t[]){layer->inputs, layer->inputs}, 2);
        x = tensor_matmul(builder, x, random_weights(graph, (int64_t[]){layer->inputs, layer->outputs}, 2));
    }
    x = tensor_binary(builder, OP_ADD, x, random_weights(graph, &layer->outputs, 1));
    x = tensor_binary(builder, OP_ADD, x, random_parameter(graph, x->type->shape->items, tensor_rank(x)));
    return tensor_binary(builder, OP_MAX, x, build_float(builder, x->type, 0));
}

// The name of the op that a level selects for a product of floats in its widest registers, fused if that is allowed.
static const char *product_op(const Toolchain *toolchain, Session *session, bool relaxed) {
    Module *module = toolchain_module(toolchain, session);
    Function *function = module_add_function(module, "product", LINKAGE_EXPORTED);
    function->stage = STAGE_SCALAR;
    const Type *type = type_vector(module, ELEMENT_F32, (int)larger(module->traits.vector_bytes / 4, 1));
    Value *x = function_add_parameter(function, NULL, type);
    function_add_result(function, NULL, type);
    Builder builder = builder_at_end(function->first);
    x = relaxed && module->traits.has_fma ? build_ternary(&builder, OP_FMA, x, x, x)
                                          : build_binary(&builder, OP_MUL, x, x);
    build_return(&builder, &x, 1);
    select_instructions(function);
    EACH_VALUE (value, function->first)
        if (value->op->code >= OP_COUNT && value->op->flags & OP_FLAG_COMMUTATIVE) return value->op->name;
    // A vector may be returned in words, so this is the last op of its type.
    const Value *last = function->first->last;
    while (last->type != type) last = last->previous;
    return last->op->name;
}

static bool has_op(const Function *function, const char *name) {
    EACH_BLOCK (block, function)
        EACH_VALUE (value, block)
            if (strstr(value->op->name, name)) return true;
    return false;
}

// A product that must overwrite one of its factors needs a copy, since a tile uses both again.
static bool overwrites_a_factor(const Module *module, const char *product) {
    for (size_t i = 0; i < module->machine_op_count; i++)
        if (!strcmp(module->machine_ops[i].name, product))
            return module->machine_constraints[i].tied == (OPERAND(0) | OPERAND(1));
    return false;
}

static void check_inner_loops(const Toolchain *toolchain, Session *session, uint64_t layer, bool relaxed, int threads) {
    Module *module = toolchain_module(toolchain, session);
    module->relaxed = relaxed;
    module->threads = threads;
    module->traits.dispatch_cycles = 0;
    module->no_winograd = true;
    make_graph(module, make_layer, layer);
    run_passes(module, passes, pass_count, true);
    const char *product = product_op(toolchain, session, relaxed);
    size_t kernels = 0;
    for (size_t k = 0; k < module->functions.count; k++) {
        if (!has_op(module->functions.items[k], product)) continue;
        MoveCounts counts = count_inner_loop_moves(module->functions.items[k], product);
        if (overwrites_a_factor(module, product)) counts.moves = 0;
        if (counts.moves + counts.spills + counts.reloads)
            fail_msg("%s %s, layer %d, %s: %zu moves, %zu spills, %zu reloads", toolchain->target->name,
                     toolchain->level->name, (int)layer, product, counts.moves, counts.spills, counts.reloads);
        kernels++;
    }
    assert_int_equal(kernels, 1);
}

static void inner_loops_have_no_spill_and_no_move(Module *first) {
    EACH_TOOLCHAIN (toolchain)
        for (uint64_t i = 0; i < 4 * COUNT_OF(layers); i++)
            check_inner_loops(toolchain, first->session, i / 4, i % 2, i & 2 ? 4 : 1);
}

// An argument picks tests by name, with `*` for any text.
int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_conv_on_other_vector_units),
        cmocka_unit_test(random_matmul_on_other_vector_units),
        cmocka_unit_test(random_window_on_other_vector_units),
        cmocka_unit_test(random_mixture_on_other_vector_units),
        cmocka_unit_test(random_quantized_product_on_other_vector_units),
        cmocka_unit_test(random_quantized_product_as_machine_code),
        cmocka_unit_test(random_narrow_chain_on_other_vector_units),
        cmocka_unit_test(random_narrow_chain_as_machine_code),
        cmocka_unit_test(random_conv_as_machine_code),
        cmocka_unit_test(random_winograd_conv_as_machine_code),
        cmocka_unit_test(random_winograd_conv_on_other_vector_units),
        cmocka_unit_test(random_matmul_as_machine_code),
        cmocka_unit_test(random_window_as_machine_code),
        cmocka_unit_test(random_mixture_as_machine_code),
        cmocka_unit_test(random_narrow_product_as_machine_code),
        cmocka_unit_test(random_narrow_product_on_other_vector_units),
        cmocka_unit_test(random_attention_as_machine_code),
        cmocka_unit_test(random_attention_on_other_vector_units),
        cmocka_unit_test(random_cache_as_machine_code),
        cmocka_unit_test(random_cache_on_other_vector_units),
        cmocka_unit_test(random_indexing_as_machine_code),
        cmocka_unit_test(random_indexing_on_other_vector_units),
        cmocka_unit_test(random_backward_as_machine_code),
        cmocka_unit_test(random_backward_on_other_vector_units),
        cmocka_unit_test(random_trained_layer_as_machine_code),
        cmocka_unit_test(random_trained_layer_on_other_vector_units),
        cmocka_unit_test(random_wide_backward_as_machine_code),
        cmocka_unit_test(random_wide_backward_on_other_vector_units),
        MODULE_TEST(inner_loops_have_no_spill_and_no_move),
    };
    if (count > 1) cmocka_set_test_filter(arguments[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
