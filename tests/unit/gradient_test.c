// Gradients against central differences in f64: a table with every differentiable op, and random graphs.
#include "ir/clone.h"
#include "ir/control_flow.h"
#include "ir/interpreter.h"
#include "ir/parser.h"
#include "ir/tensor_shape.h"
#include "ir/verifier.h"
#include "random_graph.h"
#include "runner.h"
#include "tensor/gradient/gradient.h"
#include "tensors.h"

#include <math.h>
#include <string.h>

// Each is the body of a function of %x and %y, which are f64[2,3], and of the image %m, which is f64[2,4,5,6]. They
// hold numbers from -1 to 1, and %p is %x made positive. It defines %z.
static const char *const rows[] = {
    "%z = add %x, %y",
    "%z = sub %x, %y",
    "%d = sub %x, %x\n%z = add %d, %y",
    "%z = mul %x, %y",
    "%z = mul %x, %x",
    "%z = div %x, %y",
    "%z = div %x, 3",
    "%z = fma %x, %y, %p",
    "%z = neg %x",
    "%z = abs %x",
    "%z = copy %x",
    "%z = opaque %x",
    "%z = surrogate %x, %x",
    "%z = min %x, %y",
    "%z = max %x, %y",
    "%z = max %x, %x",
    "%z = min %x, 0.25",
    "%a = max %x, -0.5\n%z = min %a, 0.5",
    "%a = max %x, -0.5\n%b = min %a, 0.5\n%z = mul %x, %b",
    "%c: f64[2,3] = const 0\n%z = max %c, %x",
    "%z = sqrt %p",
    "%a = floor %x\n%b = ceil %x\n%c = trunc %x\n%d = round %x\n%e = fma %a, %b, %c\n%z = fma %d, %y, %e",
    "%c = lt %x, %y\n%z = select %c, %x, %y",
    "%c = lt %x, 0\n%r = sqrt %x\n%z = select %c, %y, %r",
    "%z: f64[2,3] = convert %x",
    "%z = exp %x",
    "%z = expm1 %x",
    "%z = log %p",
    "%z = log1p %p",
    "%z = tanh %x",
    "%z = sigmoid %x",
    "%z = erf %x",
    "%z = sin %x",
    "%z = cos %x",
    "%z = atan %x",
    "%z = pow %p, %y",
    "%z = pow %x, 3",
    "%s = sigmoid %x\n%z = mul %x, %s",
    "%d = div %x, 1.5\n%e = erf %d\n%a = add %e, 1\n%g = mul %x, %a\n%h = mul %g, 0.5\n%z = fma %h, %y, %e",

#define SCALED(sum, op) sum "\n%b: f64[2,3] = broadcast [(0)] %r\n%z = " op ", %b"
#define SOFTMAX "%e = exp %x\n%s: f64[2] = reduce [add, (1)] %e\n%one: f64[2] = const 1\n"
#define ROOT(mean) "%q = mul %x, %x\n%s: f64[2] = reduce [add, (1)] %q\n%v = " mean "\n%w = add %v, 0.25\n"
    SCALED(SOFTMAX "%r = div %one, %s", "mul %e"),
    SCALED(SOFTMAX "%r: f64[2] = reshape %s", "div %e"),
    SCALED(ROOT("div %s, 3") "%r = sqrt %w", "div %x"),
    SCALED(ROOT("mul %s, 0.5") "%t = sqrt %w\n%one: f64[2] = const 1\n%r = div %one, %t", "mul %x"),

    "%z: f64[3,2] = reshape %x",
    "%z: f64[5,2,6,4] = transpose [(2, 0, 3, 1)] %m",
    "%z: f64[4,2,5,3] = broadcast [(1, 3)] %x",
    "%z: f64[1,2,3,2] = slice [(1, 3, 0, 5), (1, -2, 2, -3)] %m",
    "%a: f64[2,1] = slice [(0, 2), (1, 1)] %x\n%b: f64[2,1] = slice [(0, 0), (1, 1)] %x\n"
    "%c: f64[2,2] = slice [(0, 0), (1, 1)] %x\n%z: f64[2,7] = concat [1] %a, %y, %b, %c",
    "%f: f64[] = reduce [add, (0, 1)] %y\n%z: f64[3,6] = pad [(1, 2), (0, 1)] %x, %f",
    "%i: i32[2,2] = literal (4, -1, 0, 4)\n%z: f64[2,4,2,2,6] = gather [2] %m, %i",

#define SCATTER(combine) "%i: i64[2] = literal (1, -1)\n%z = scatter [" combine "] %x, %i, %y"
    SCATTER("copy"),
    SCATTER("add"),
    SCATTER("mul"),
    SCATTER("min"),
    SCATTER("max"),
    "%z: f64[4,6] = reduce [add, (0, 2)] %m",
    "%z: f64[2,4,6] = reduce [mul, (2)] %m",
    "%z: f64[4,5] = reduce [min, (0, 3)] %m",
    "%z: f64[2] = reduce [max, (1, 2, 3)] %m",
    "%z = scan [add, 2] %m",
    "%z = scan [mul, 3] %m",
    "%z = scan [min, 1] %m",
    "%z = scan [max, 2] %m",

    "%z: f64[2,4,2,3] = window [max, (2, 2), (2, 2), (1, 1), (0, 0), (0, 0)] %m",
    "%z: f64[2,4,3,1] = window [max, (3, 2), (1, 5), (1, 1), (0, 0), (0, 0)] %m",
    "%z: f64[2,4,3,3] = window [min, (3, 2), (2, 3), (1, 2), (1, 2), (1, 1)] %m",
    "%z: f64[2,4,3,3] = window [add, (3, 2), (2, 3), (1, 2), (1, 2), (1, 1)] %m",
    "%t: f64[3,2] = transpose [(1, 0)] %y\n%z: f64[2,2] = matmul %x, %t",
    "%t: f64[2,4,6,5] = reshape %m\n%z: f64[2,4,5,5] = matmul %m, %t",
#define CONV(channels, rest) "%w: f64[" channels ",2,3] = broadcast [(2, 3)] %x\n%z: " rest " %m, %w"
    CONV("3,4", "f64[2,3,5,6] = conv [1, (1, 1), (1, 1), (1, 1), (0, 1)]"),
    CONV("6,2", "f64[2,6,3,2] = conv [2, (2, 3), (1, 1), (0, 0), (1, 2)]"),
    CONV("4,1", "f64[2,4,2,3] = conv [4, (2, 1), (3, 2), (2, 0), (0, 1)]"),

    "%c: bool[] = const 1\n%r: (f64[2,3], f64[2,3]) = if [@first, @second] %c, %x, %y\n"
    "%a = field [0] %r\n%b = field [1] %r\n%z = mul %a, %b",
    "%c: bool[] = const 0\n%r: (f64[2,3], f64[2,3]) = if [@first, @second] %c, %x, %x\n%z = field [0] %r",
    "%n: i64[] = const 4\n%s: f64[4,2,3] = slice [(0, 0, 0), (1, 1, 1)] %all\n%w: f64[3,3] = slice [(0, 0), (1, 1)] "
    "%rows\n"
    "%r: (f64[2,3], f64[4,2,3]) = loop [@cell, 1, 1, 0] %n, %x, %s, %w, %y, %all\n%z = field [1] %r",
    "%n: i64[] = const 4\n%s: f64[4,2,3] = slice [(0, 0, 0), (1, 1, 1)] %all\n%w: f64[3,3] = slice [(0, 0), (1, 1)] "
    "%rows\n"
    "%r: (f64[2,3], f64[4,2,3]) = loop [@cell, 1, 1, 0] %n, %x, %s, %w, %y, %all\n%z = field [0] %r",
    "%n: i64[] = const 9\n%r: (f64[2,3]) = loop [@until, 1, 0, 1] %n, %x, %y\n%z = field [0] %r",
    "%k: i64[] = const 2\n%j = opaque %k\n%n = min %j, 5\n%r: (f64[2,3]) = loop [@nest, 1, 0, 0] %n, %x, %y\n"
    "%z = field [0] %r",
    "%n: i64[] = const 0\n%r: (f64[2,3]) = loop [@nest, 1, 0, 0] %n, %x, %y\n%z = field [0] %r",
};

static const char bodies[] =
    "function @first(%a: f64[2,3], %b: f64[2,3]) -> (f64[2,3], f64[2,3]) {\n"
    "%c = mul %a, %b\nreturn %c, %a\n}\n"
    "function @second(%a: f64[2,3], %b: f64[2,3]) -> (f64[2,3], f64[2,3]) {\n"
    "%c = sin %a\n%d = mul %c, %b\nreturn %d, %c\n}\n"
    "function @cell(%i: i64[], %h: f64[2,3], %x: f64[2,3], %w: f64[3,3], %k: f64[2,3], %all: f64[40,2,3])"
    " -> (f64[2,3], f64[2,3]) {\n"
    "%t: f64[3,3] = transpose [(1, 0)] %w\n%a: f64[2,3] = matmul %h, %t\n%g: f64[2,3] = gather [0] %all, %i\n"
    "%b = fma %x, %g, %a\n%c = tanh %b\n%d = mul %c, %k\nreturn %d, %c\n}\n"
    "function @until(%i: i64[], %h: f64[2,3], %k: f64[2,3]) -> (bool[], f64[2,3]) {\n"
    "%more = lt %i, 2\n%a = fma %h, %k, %k\n%b = sin %a\nreturn %more, %b\n}\n"
    "function @nest(%i: i64[], %h: f64[2,3], %k: f64[2,3]) -> f64[2,3] {\n"
    "%n: i64[] = const 4\n%r: (f64[2,3]) = loop [@until, 1, 0, 1] %n, %k, %h\n%a = field [0] %r\n%b = mul %a, %h\n"
    "return %b\n}\n";

// A function of the row's text. Its result has whatever type %z has, so a reduction gives it one that can be declared.
static Function *parse_row(Module *module, const char *row) {
    const char *text = arena_format(
        module->arena,
        "version 1\n%sexport function @main(%%x: f64[2,3], %%y: f64[2,3], %%m: f64[2,4,5,6]) -> f64[2,3] {\n"
        "%%all: f64[40,2,3] = reshape %%m\n%%rows: f64[80,3] = reshape %%m\n%%p = add %%x, 1.5\n%s\nreturn %%x\n}\n",
        bodies, row);
    parse_module(module, row, text, strlen(text));
    Function *function = module_find_symbol(module, "main")->function;
    Value *end = function->first->last;
    use_set(&end->operands[0], end->previous);
    function->results.items[0].type = end->previous->type;
    verify_function(function);
    return function;
}

static bool is_real(const Type *type) { return type->element == ELEMENT_F64; }

// A copy that computes in f64 what `source` does in any float type, up to its `return`, whose operands go to `results`.
static Builder copy_in_f64(const Function *source, Values *results) {
    Module *module = source->module;
    Builder builder = start_function(module, STAGE_TENSOR);
    Cloner cloner = cloner_create(&builder, source);
    for (size_t i = 0; i < source->parameters.count; i++) {
        const Type *type = source->parameters.items[i].type;
        if (element_is_float(type->element)) type = type_with_element(module, type, ELEMENT_F64);
        cloner.copies[source->first->parameters.items[i]->id] =
            function_add_parameter(builder.block->function, NULL, type);
    }
    for (const Value *value = source->first->first; value != source->first->last; value = value->next) {
        Value *copy = clone_value(&cloner, value);
        if (copy->type->kind != TYPE_TENSOR || !element_is_float(copy->type->element)) continue;
        if (copy->operand_count)
            copy->type = type_with_element(module, copy->type, ELEMENT_F64);
        else
            cloner.copies[value->id] = build_convert(&builder, copy, ELEMENT_F64);
    }
    for (size_t i = 0; i < source->results.count; i++)
        ARRAY_PUSH(module->arena, results, cloner.copies[operand(source->first->last, i)->id]);
    return builder;
}

static double *random_numbers(Module *module, const Type *type, uint64_t *seed) {
    double *numbers = NEW_ARRAY(module->arena, double, (size_t)type->element_count + 1);
    for (int64_t i = 0; is_real(type) && i < type->element_count; i++)
        numbers[i] = (double)(random_next(seed) >> 11) / 0x1p52 - 1;
    return numbers;
}

typedef struct Trial {
    Module *module;
    Function *forward, *backward;
    double **inputs, **seeds, **outputs, **gradients;
} Trial;

static Trial prepare(const Function *source, uint64_t *seed) {
    Module *module = source->module;
    size_t inputs = source->parameters.count, outputs = source->results.count;
    Trial trial = {module, .inputs = NEW_ARRAY(module->arena, double *, inputs),
                   .seeds = NEW_ARRAY(module->arena, double *, outputs),
                   .outputs = NEW_ARRAY(module->arena, double *, outputs),
                   .gradients = NEW_ARRAY(module->arena, double *, inputs)};
    Values results = {0}, seeds = {0}, gradients = {0};
    Builder builder = copy_in_f64(source, &results);
    trial.forward = finish_function(&builder, results.items, outputs);
    results = (Values){0};
    builder = copy_in_f64(source, &results);
    for (size_t i = 0; i < outputs; i++) {
        const Type *type = results.items[i]->type;
        trial.seeds[i] = random_numbers(module, type, seed);
        trial.outputs[i] = random_numbers(module, type, seed);
        ARRAY_PUSH(module->arena, &seeds, build_literal_copy(&builder, type, trial.seeds[i]));
    }
    Values sources = builder.block->parameters;
    const Gradient *found = build_gradients(&builder, results, seeds, sources);
    for (size_t i = 0; i < inputs; i++) {
        const Type *type = sources.items[i]->type;
        trial.inputs[i] = random_numbers(module, type, seed);
        trial.gradients[i] = random_numbers(module, type, seed);
        ARRAY_PUSH(module->arena, &gradients, found[i].value ? found[i].value : build_bits(&builder, type, 0));
        function_add_result(builder.block->function, NULL, type);
    }
    build_return(&builder, gradients.items, inputs);
    trial.backward = builder.block->function;
    expand_gradients(trial.backward);
    verify_function(trial.backward);
    return trial;
}

static double objective(const Trial *trial) {
    assert_int_equal(interpret(trial->forward, (const void **)trial->inputs, (void **)trial->outputs), MODEL_OK);
    double sum = 0;
    for (size_t i = 0; i < trial->forward->results.count; i++) {
        const Type *type = trial->forward->results.items[i].type;
        for (int64_t k = 0; is_real(type) && k < type->element_count; k++)
            sum += trial->seeds[i][k] * trial->outputs[i][k];
    }
    return sum;
}

// Compares up to `samples` elements of each gradient, and gives the number of those that are not zero.
static size_t compare_with_differences(const Function *source, const char *name, uint64_t seed, int64_t samples) {
    const double step = 1e-6;
    Trial trial = prepare(source, &seed);
    assert_int_equal(interpret(trial.backward, (const void **)trial.inputs, (void **)trial.gradients), MODEL_OK);
    double size = fabs(objective(&trial));
    size_t moving = 0;
    for (size_t i = 0; isfinite(size) && i < source->parameters.count; i++) {
        const Type *type = trial.forward->parameters.items[i].type;
        for (int64_t k = 0; is_real(type) && k < samples && k < type->element_count; k++) {
            uint64_t at =
                samples < type->element_count ? random_next(&seed) % (uint64_t)type->element_count : (uint64_t)k;
            double *number = &trial.inputs[i][at], middle = *number, gradient = trial.gradients[i][at];
            *number = middle + step;
            double above = objective(&trial);
            *number = middle - step;
            double slope = (above - objective(&trial)) / (2 * step);
            *number = middle;
            if (!(fabs(gradient - slope) <= 1e-6 * (1 + fabs(slope)) + 1e-8 * size))
                fail_msg("%s\nelement %d of input %zu has the gradient %.9g, but the slope %.9g", name, (int)at, i,
                         gradient, slope);
            moving += gradient != 0;
        }
    }
    return moving;
}

// Whether the op can take a tensor of floats to another. The bits of a float have no gradient.
static bool is_differentiable_op(Module *module, const Op *op) {
    if (op->code == OP_SORT || op->code == OP_BITCAST || op_is_internal(op)) return false;
    if (is_tensor_primitive(op) || is_control_flow(op) || op->code == OP_SELECT) return true;
    if (!(op->flags & OP_FLAG_ELEMENTWISE) || !op->operand_count) return false;
    Builder builder = start_function(module, STAGE_TENSOR);
    Value *x = tensor_input(&builder, ELEMENT_F64, SIZES(2));
    return op->accepts(module, build(&builder, op->code, x->type, (Value *[]){x, x, x}, op->operand_count, NULL));
}

static void every_differentiable_op_has_a_right_gradient(Module *outer) {
    bool seen[OP_COUNT] = {0};
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        const Function *function = parse_row(module_create(outer->session), rows[i]);
        if (!compare_with_differences(function, rows[i], i, 240)) fail_msg("%s\nhas no gradient but zero", rows[i]);
        EACH_VALUE (value, function->first) seen[value->op->code] |= !value->known;
    }
    for (int code = 0; code < OP_COUNT; code++)
        if (!seen[code] && is_differentiable_op(outer, &generic_ops[code]))
            fail_msg("the table has no row for '%s'", generic_ops[code].name);
}

static void random_graphs_have_right_gradients(Module *outer) {
    GraphMaker *const makers[] = {random_mixture, random_conv,     random_window, random_mixture,
                                  random_matmul,  random_indexing, random_cache};
    size_t count = wants_every_case() ? 3000 : 280, moving = 0;
    for (size_t seed = 0; seed < count; seed++) {
        Module *module = module_create(outer->session);
        const Function *function = make_graph(module, makers[seed % COUNT_OF(makers)], seed);
        moving += compare_with_differences(function, arena_format(module->arena, "seed %zu", seed), seed, 3) > 0;
    }
    assert_true(moving > count / 2);
}

// The gradient of the sum of a row's %z by %x, where that is as given and all else is zero.
static void assert_gradient(Module *outer, const char *row, const double x[6], const double expected[6]) {
    Module *module = module_create(outer->session);
    module->relaxed = true;
    Function *function = parse_row(module, row);
    prepare_for_gradients(function);
    Value *end = function->first->last, *z = operand(end, 0);
    Builder builder = builder_before(end);
    Value *seed = build_float(&builder, z->type, 1);
    Values sources = {function->first->parameters.items, 1, 1};
    use_set(&end->operands[0], build_gradients(&builder, (Values){&z, 1, 1}, (Values){&seed, 1, 1}, sources)->value);
    function->results.items[0].type = sources.items[0]->type;
    expand_gradients(function);
    double zeros[240] = {0}, gradient[6];
    assert_int_equal(interpret(function, (const void *[]){x, zeros, zeros}, (void *[]){gradient}), MODEL_OK);
    for (int i = 0; i < 6; i++)
        if (!(fabs(gradient[i] - expected[i]) < 1e-12)) fail_msg("%s\nelement %d is %g", row, i, gradient[i]);
}

static void ties_and_kinks_follow_the_conventions(Module *module) {
    const double *x = NUMBERS(0, 2, 2, -1, 0, 0);
    assert_gradient(module, "%z = max %x, 0", x, NUMBERS(0, 1, 1, 0, 0, 0));
    assert_gradient(module, "%z = max %x, %y", x, NUMBERS(0.5, 1, 1, 0, 0.5, 0.5));
    assert_gradient(module, "%z = abs %x", x, NUMBERS(0, 1, 1, -1, 0, 0));
    assert_gradient(module, "%z: f64[2] = reduce [max, (1)] %x", x, NUMBERS(0, 0.5, 0.5, 0, 0.5, 0.5));
    assert_gradient(module, "%z: f64[2] = reduce [mul, (1)] %x", x, NUMBERS(4, 0, 0, 0, 0, 0));
    assert_gradient(module, "%z = scan [mul, 1] %x", x, NUMBERS(7, 0, 0, 1, -1, 0));
    assert_gradient(module,
                    "%a: f64[1,1,2,3] = reshape %x\n"
                    "%z: f64[1,1,1,1] = window [max, (2, 3), (1, 1), (1, 1), (0, 0), (0, 0)] %a",
                    x, NUMBERS(0, 1, 0, 0, 0, 0));
    assert_gradient(module, "%a = mul %x, %x\n%z = surrogate %a, %x", x, NUMBERS(1, 1, 1, 1, 1, 1));
}

static void logarithms_of_probabilities_survive_large_inputs(Module *module) {
    const double *x = NUMBERS(-2000, 0, 2000, 2000, 0, -2000);
    assert_gradient(module, "%s = sigmoid %x\n%z = log %s", x, NUMBERS(1, 0.5, 0, 0, 0.5, 1));
    assert_gradient(module, "%s = sigmoid %x\n%t = sub 1, %s\n%z = log %t", x, NUMBERS(0, -0.5, -1, -1, -0.5, 0));
    assert_gradient(module, "%s = exp %x\n%t = add %s, 1\n%z = log %t", x, NUMBERS(0, 0.5, 1, 1, 0.5, 0));
    assert_gradient(module,
                    "%d = sub %x, 2000\n%e = exp %d\n%s: f64[2] = reduce [add, (1)] %e\n%r = div 1, %s\n"
                    "%b: f64[2,3] = broadcast [(0)] %r\n%q = mul %e, %b\n%f: f64[6] = reshape %q\n"
                    "%i: i32[1] = const 0\n%g: f64[1] = gather [0] %f, %i\n%z = log %g",
                    x, NUMBERS(1, 0, -1, 0, 0, 0));
}

static void differentiate_bits(Module *module) {
    assert_gradient(module, "%i: u64[2,3] = bitcast %x\n%z: f64[2,3] = bitcast %i", (double[6]){0}, (double[6]){0});
}

static void differentiate_endless_loop(Module *module) {
    assert_gradient(module,
                    "%k: i64[] = const 3\n%n = opaque %k\n%r: (f64[2,3]) = loop [@until, 1, 0, 1] %n, %x, %y\n"
                    "%z = field [0] %r",
                    (double[6]){0}, (double[6]){0});
}

static void what_has_no_gradient_is_refused(Module *module) {
    assert_refused(module, differentiate_bits, "makes floats from bits");
    assert_refused(module, differentiate_endless_loop, "nothing bounds the number of its rounds");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        MODULE_TEST(every_differentiable_op_has_a_right_gradient),
        MODULE_TEST(random_graphs_have_right_gradients),
        MODULE_TEST(ties_and_kinks_follow_the_conventions),
        MODULE_TEST(logarithms_of_probabilities_survive_large_inputs),
        MODULE_TEST(what_has_no_gradient_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
