// Random expressions, drawn so that the generic rules often fit, must mean the same after the passes as before.
#include "support.h"

#include "ir/builder.h"
#include "ir/interpreter.h"
#include "ir/scalar.h"
#include "ir/verifier.h"
#include "opt/passes.h"

#include <math.h>

enum { PARAMETERS = 2, LANES = 4, TRIALS = 4 };

typedef struct Generator {
    Builder builder;
    const Type *type;
    uint64_t seed;
} Generator;

static size_t choose(Generator *generator, size_t count) { return (size_t)(random_next(&generator->seed) % count); }

static Scalar random_number(Generator *generator) {
    static const double common[] = {0, -0.0, 1, -1, 2, 3, 4, 7, 8, 31, 64, -128, INFINITY, -INFINITY, NAN};
    size_t index = choose(generator, COUNT_OF(common) + 2);
    Element element = generator->type->element;
    if (index >= COUNT_OF(common)) return scalar_from_bits(element, random_next(&generator->seed));
    return scalar_from_double(element, common[index]);
}

static Value *move_lanes(Generator *generator, Value *x, Value *y) {
    Builder *builder = &generator->builder;
    const Type *lane_type = type_scalar(builder_module(builder), x->type->element);
    if (choose(generator, 2)) {
        Value *low = build_unary(builder, choose(generator, 2) ? OP_LOW_HALF : OP_HIGH_HALF, x);
        Value *high = build_unary(builder, choose(generator, 2) ? OP_LOW_HALF : OP_HIGH_HALF, y);
        return build(builder, OP_JOIN, x->type, (Value *[]){low, high}, 2, NULL);
    }
    Value *lane = build(builder, OP_EXTRACT, lane_type, &y, 1, &(Attribute){.bits = choose(generator, LANES)});
    if (choose(generator, 2)) return build(builder, OP_SPLAT, x->type, &lane, 1, NULL);
    return build(builder, OP_INSERT, x->type, (Value *[]){x, lane}, 2, &(Attribute){.bits = choose(generator, LANES)});
}

static Value *random_expression(Generator *generator, int depth) {
    static const Opcode codes[] = {OP_ADD, OP_ADD, OP_SUB, OP_MUL, OP_DIV, OP_MIN, OP_MAX, OP_NEG, OP_ABS, OP_SELECT,
                                   OP_AND, OP_OR,  OP_XOR, OP_NOT, OP_SHL, OP_SHL, OP_SHR, OP_REM, OP_ADD, OP_MUL};
    enum { FLOAT_CODES = 10 };
    Builder *builder = &generator->builder;
    if (!depth || !choose(generator, 3))
        return choose(generator, 2) ? builder->block->parameters.items[choose(generator, PARAMETERS)]
                                    : build_bits(builder, generator->type, random_number(generator).bits);
    Value *x = random_expression(generator, depth - 1);
    Value *y = random_expression(generator, depth - 1);
    if (x->type->kind == TYPE_VECTOR && choose(generator, 2)) return move_lanes(generator, x, y);
    Opcode code = codes[choose(generator, element_is_float(x->type->element) ? FLOAT_CODES : COUNT_OF(codes))];
    if (code != OP_SELECT)
        return build(builder, (int)code, NULL, (Value *[]){x, y}, generic_ops[code].operand_count, NULL);
    Value *condition = build_binary(builder, OP_LT, x, random_expression(generator, 0));
    return build_ternary(builder, OP_SELECT, choose(generator, 2) ? build_unary(builder, OP_NOT, condition) : condition,
                         x, y);
}

static void check_expression(Module *module, const Type *type, uint64_t seed) {
    Function *function = module_add_function(module, module_fresh_name(module, "f"), LINKAGE_LOCAL);
    function->stage = STAGE_SCALAR;
    for (int i = 0; i < PARAMETERS; i++) function_add_parameter(function, NULL, type);
    function_add_result(function, NULL, type);
    Generator generator = {builder_at_end(function->first), type, seed << 20};
    Value *result = random_expression(&generator, 4);
    build_return(&generator.builder, &result, 1);

    uint64_t inputs[TRIALS][PARAMETERS][LANES], before[TRIALS][LANES], after[LANES];
    for (size_t trial = 0; trial < TRIALS; trial++) {
        for (size_t i = 0; i < (size_t)PARAMETERS * LANES; i++)
            scalar_store(inputs[trial][i / LANES], i % LANES, random_number(&generator));
        interpret(function, (const void *[]){inputs[trial][0], inputs[trial][1]}, (void *[]){before[trial]});
    }
    simplify(function);
    number_values(function);
    simplify(function);
    remove_dead_code(function);
    verify_function(function);
    for (size_t trial = 0; trial < TRIALS; trial++) {
        interpret(function, (const void *[]){inputs[trial][0], inputs[trial][1]}, (void *[]){after});
        for (size_t lane = 0; lane < (size_t)type->lanes; lane++) {
            Scalar x = scalar_load(type->element, before[trial], lane), y = scalar_load(type->element, after, lane);
            if (x.bits != y.bits && !(isnan(scalar_to_double(x)) && isnan(scalar_to_double(y))))
                fail_msg("seed %d on %s changes its result", (int)seed, type_text(module, type));
        }
    }
}

static void passes_keep_the_meaning(Module *module) {
    static const Element elements[] = {ELEMENT_I8, ELEMENT_U8, ELEMENT_I32, ELEMENT_U64, ELEMENT_PTR, ELEMENT_F32};
    for (uint64_t seed = 0; seed < 15000; seed++) {
        ArenaMark mark = arena_mark(module->scratch);
        check_expression(module, type_vector(module, elements[seed % COUNT_OF(elements)], seed % 5 ? 1 : LANES), seed);
        arena_release(module->scratch, mark);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {MODULE_TEST(passes_keep_the_meaning)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
