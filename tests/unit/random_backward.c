#include "random_backward.h"

#include "import/lower/math.h"
#include "ir/control_flow.h"
#include "support.h"
#include "tensor/gradient/gradient.h"

enum { MOST_SOURCES = 7 };

static int64_t between(RandomGraph *graph, int64_t least, int64_t most) {
    return least + (int64_t)(random_next(&graph->seed) % (uint64_t)(most - least + 1));
}

static void free_weights(RandomGraph *graph) {
    Block *block = graph->builder.block;
    EACH_VALUE (value, block) {
        bool is_weight = value_is(value, OP_LITERAL) && value->type->element == ELEMENT_F32;
        if (is_weight && block->parameters.count < MOST_SOURCES && between(graph, 0, 3))
            value_replace(value, random_parameter(graph, value->type->shape->items, tensor_rank(value)));
        value_update_known(value);
    }
}

// The rewrites around a gradient want a function that is complete, so it has a `return` meanwhile.
static Value *differentiate(RandomGraph *graph, Value *y) {
    Builder *builder = &graph->builder;
    Block *block = builder->block;
    Module *module = builder_module(builder);
    build_return(builder, &y, 1);
    free_weights(graph);
    prepare_for_gradients(block->function);
    Value *end = builder->before = block->last;
    y = operand(end, 0);

    Values sources = {0}, results = {0};
    for (size_t i = 0; i < block->parameters.count && i < MOST_SOURCES; i++)
        ARRAY_PUSH(module->arena, &sources, block->parameters.items[i]);
    Value *seed = random_parameter(graph, y->type->shape->items, tensor_rank(y));
    const Gradient *gradients = build_gradients(builder, (Values){&y, 1, 1}, (Values){&seed, 1, 1}, sources);
    ARRAY_PUSH(module->arena, &results, y);
    for (size_t i = 0; i < sources.count; i++)
        if (gradients[i].value) ARRAY_PUSH(module->arena, &results, gradients[i].value);
    value_change(end, end->op, results.items, results.count, NULL);
    expand_gradients(block->function);

    for (size_t i = 0; i < results.count; i++) results.items[i] = operand(end, i);
    value_remove(end);
    builder->before = NULL;
    y = ARRAY_POP(&results);
    graph->results = results;
    return y;
}

Value *random_backward(RandomGraph *graph) {
    static GraphMaker *const makers[] = {random_conv,      random_conv,  random_matmul,  random_window,
                                         random_attention, random_cache, random_mixture, random_narrow_product};
    return differentiate(graph, makers[between(graph, 0, COUNT_OF(makers) - 1)](graph));
}

static Value *matrix(RandomGraph *graph, int64_t rows, int64_t columns) {
    return random_parameter(graph, (int64_t[]){rows, columns}, 2);
}

// As PyTorch has it: the weights are transposed.
static Value *dense(Builder *builder, Value *x, Value *weights) {
    return tensor_matmul(builder, x, lower_with_number(builder, OP_MUL, lower_move_axis(builder, weights, 0, 1), 0.25));
}

static Value *pooled_conv(RandomGraph *graph) {
    Builder *builder = &graph->builder;
    int64_t groups = between(graph, 0, 1) ? 1 : between(graph, 2, 12), stride = between(graph, 1, 2);
    int64_t most = groups > 3 ? 1 : 18 / groups, inputs = between(graph, 1, most), low = between(graph, 0, 1);
    int64_t outputs = groups * between(graph, 1, most), taps = between(graph, 1, 3), batch = between(graph, 1, 9);
    Value *x = random_parameter(graph, (int64_t[]){batch, groups * inputs, between(graph, 9, 19), 12}, 4);
    Value *weights = random_parameter(graph, (int64_t[]){outputs, inputs, taps, taps}, 4);
    x = tensor_conv(builder, x, weights, groups, &(Sliding){{stride, stride}, {1, 1}, {low, low}, {low, 0}});
    x = lower_with_vector(builder, OP_ADD, x, random_parameter(graph, &outputs, 1), 1);
    x = lower_with_number(builder, OP_MAX, x, 0);
    return tensor_window(builder, OP_MAX, x, (int64_t[]){between(graph, 2, 3), 2},
                         &(Sliding){.strides = {2, 2}, .dilations = {1, 1}});
}

static Value *normalized_dense(RandomGraph *graph) {
    Builder *builder = &graph->builder;
    int64_t rows = between(graph, 250, 700), inputs = between(graph, 4, 20);
    Value *x = lower_standardize(builder, matrix(graph, rows, inputs), (bool[]){false, true}, rows % 2, 0.1).value;
    x = dense(builder, x, matrix(graph, between(graph, 2, 40), inputs));
    return lower_softmax(builder, lower_function(builder, MATH_GELU, x), 1, false);
}

static Value *recurrent(RandomGraph *graph) {
    Builder *builder = &graph->builder;
    int64_t steps = between(graph, 1, 40), batch = between(graph, 1, 12), width = between(graph, 1, 18);
    Value *x = random_parameter(graph, (int64_t[]){steps, batch, width}, 3), *first = matrix(graph, batch, width);
    Value *weights = matrix(graph, width, width), *results[2];
    TensorLoop loop = tensor_loop_begin(builder, lower_number(builder, ELEMENT_I64, (double)steps), &first, 1, &x, 1);
    Value *sum = tensor_binary(&loop.body, OP_ADD, dense(&loop.body, loop.carried[0], weights), loop.slices[0]);
    Value *next = tensor_unary(&loop.body, OP_TANH, sum);
    tensor_loop_end(builder, &loop, NULL, (Value *[]){next, next}, 1, results);
    Value *y = results[between(graph, 0, 1)];
    return between(graph, 0, 1) ? y : lower_reverse(builder, y, 0);
}

// Wide enough for its weights to be packed, and for a gradient that outgrows a small cache.
static Value *wide_dense(RandomGraph *graph) {
    int64_t inputs = 32 * between(graph, 4, 5);
    Value *x = matrix(graph, between(graph, 250, 270), inputs);
    return dense(&graph->builder, x, matrix(graph, 32 * between(graph, 2, 4), inputs));
}

Value *random_wide_backward(RandomGraph *graph) {
    if (!between(graph, 0, 2)) return differentiate(graph, wide_dense(graph));
    int64_t inputs = 16 * between(graph, 2, 3), low = between(graph, 0, 1), stride = between(graph, 0, 3) ? 1 : 2;
    Value *x = random_parameter(graph, (int64_t[]){between(graph, 3, 5), inputs, between(graph, 11, 16), 14}, 4);
    Value *weights = random_parameter(graph, (int64_t[]){32, inputs, between(graph, 0, 3) ? 3 : 1, 3}, 4);
    Sliding sliding = {{stride, stride}, {1, 1}, {0, low}, {0, 1}};
    return differentiate(graph, tensor_conv(&graph->builder, x, weights, 1, &sliding));
}

Value *random_trained_layer(RandomGraph *graph) {
    static GraphMaker *const makers[] = {pooled_conv, pooled_conv, normalized_dense, recurrent};
    return differentiate(graph, makers[between(graph, 0, COUNT_OF(makers) - 1)](graph));
}
