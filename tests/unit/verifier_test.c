#include "ir/verifier.h"
#include "tensors.h"

#include <string.h>

// entry(x): branch to `side` or `end(x)`.  side: jump to `end(-x)`.  end(y): return y.
typedef struct Sample {
    Function *function;
    Block *entry, *side, *end;
    Value *x, *negated, *y;
} Sample;

static Sample sample(Module *module) {
    static const Origin origin = {.line = 7, .column = 3};
    const Type *i32 = type_scalar(module, ELEMENT_I32);
    Builder at = start_function(module, STAGE_SCALAR);
    Sample s = {.function = at.block->function, .entry = at.block};
    s.x = function_add_parameter(s.function, "x", i32);
    s.side = block_create(s.function);
    s.end = block_create(s.function);
    s.y = block_add_parameter(s.end, i32);
    build_branch(&at, build_convert(&at, s.x, ELEMENT_BOOL), s.side, s.end);
    edge_add_argument(s.entry, &s.entry->edges[1], s.x);
    at = (Builder){.block = s.side, .origin = &origin};
    s.negated = build_unary(&at, OP_NEG, s.x);
    build_jump(&at, s.end, &s.negated, 1);
    at = builder_at_end(s.end);
    finish_function(&at, &s.y, 1);
    return s;
}

static void assert_defect(const Function *function, const char *expected) {
    const char *message = function_find_defect(function).message;
    if (!message || !strstr(message, expected)) fail_msg("'%s' lacks '%s'", message ? message : "", expected);
}

// Damages a fresh sample `s`, with a builder `at` before the jump.
#define ASSERT_FINDS(expected, ...)                                                                                    \
    do {                                                                                                               \
        Sample s = sample(module);                                                                                     \
        Builder at = builder_before(s.side->last);                                                                     \
        (void)at;                                                                                                      \
        __VA_ARGS__;                                                                                                   \
        assert_defect(s.function, expected);                                                                           \
    } while (0)

static void finds_broken_links(Module *module) {
    ASSERT_FINDS("not in the function", value_remove(s.negated));
    ASSERT_FINDS("not in the function", use_set(&s.negated->operands[0], sample(module).x));
    ASSERT_FINDS("list of the uses", value_detach(build_unary(&at, OP_NEG, s.x)));
    ASSERT_FINDS("list of the uses", s.negated->operands[0].value = s.y);
    ASSERT_FINDS("wrong block", s.negated->block = s.end);
    ASSERT_FINDS("list of instructions", s.side->last->previous = NULL);
}

static void finds_broken_control_flow(Module *module) {
    ASSERT_FINDS("must end in a terminator", value_remove(s.end->last));
    ASSERT_FINDS("follows 'return'", build(&at, OP_RETURN, NULL, &s.x, 1, NULL));
    ASSERT_FINDS("'jump' needs 1 target, not 2", block_reset_edges(s.side, 2));
    ASSERT_FINDS("leads to a block that is not", block_remove(s.side));
    ASSERT_FINDS("entry block", s.side->edges[0].target = s.entry);
    ASSERT_FINDS("'jump' needs 1 argument, not 0", edge_remove_argument(&s.side->edges[0], 0));
    ASSERT_FINDS("argument 1 of 'jump' must be i32, not f32",
                 use_set(&s.side->edges[0].arguments[0], build_convert(&at, s.x, ELEMENT_F32)));
}

static void finds_uses_before_definitions(Module *module) {
    ASSERT_FINDS("on every path", use_set(&s.end->last->operands[0], s.negated));
    ASSERT_FINDS("on every path", use_set(&s.entry->edges[1].arguments[0], s.negated));
    ASSERT_FINDS("on every path", use_set(&s.negated->operands[0], s.negated));
}

static void finds_wrong_types(Module *module) {
    const Type *f32 = type_scalar(module, ELEMENT_F32), *pointer = type_scalar(module, ELEMENT_PTR);
    ASSERT_FINDS("'add' cannot take (i32, f32)", build_binary(&at, OP_ADD, s.x, build_float(&at, f32, 1)));
    ASSERT_FINDS("'add' takes 2 operands, not 1", build(&at, OP_ADD, s.x->type, &s.x, 1, NULL));
    ASSERT_FINDS("result 1 of 'return' must be f32", s.function->results.items[0].type = f32);
    ASSERT_FINDS("'call' needs 1 argument, not 0", build_call(&at, s.function, NULL, 0));
    ASSERT_FINDS("'call' gives i32, not f32", build_call(&at, s.function, &s.x, 1)->type = f32);
    ASSERT_FINDS("i32 has no field 0", build(&at, OP_FIELD, f32, &s.x, 1, &(Attribute){0}));
    ASSERT_FINDS("power of two", build(&at, OP_SLOT, pointer, NULL, 0, (Attribute[]){{4}, {3}}));
    ASSERT_FINDS("powers of two", build_bits(&at, type_vector(module, ELEMENT_F32, 3), 0));
    ASSERT_FINDS("'select' cannot take (mask64x4, f32x4, f32x4)", {
        Value *x = build_bits(&at, type_vector(module, ELEMENT_F32, 4), 0);
        Value *mask = build_bits(&at, type_mask(module, type_vector(module, ELEMENT_F64, 4)), 0);
        build_ternary(&at, OP_SELECT, mask, x, x);
    });
}

static void finds_ops_of_another_stage(Module *module) {
    ASSERT_FINDS("'convert' cannot stand in a function of machine ops", s.function->stage = STAGE_MACHINE);
    ASSERT_FINDS("a function of tensors cannot hold i32", s.function->stage = STAGE_TENSOR);
    ASSERT_FINDS("not f32[2]", build_bits(&at, type_tensor(module, ELEMENT_F32, SIZES(2)), 0));
}

static void finds_wrong_shapes(Module *module) {
    Builder at = start_function(module, STAGE_TENSOR);
    Value *x = tensor_input(&at, ELEMENT_F32, SIZES(2, 3)), *turned = tensor_transpose(&at, x, INTEGERS(1, 0));
    Function *function = finish_function(&at, NULL, 0);
    turned->type = x->type;
    assert_defect(function, "'transpose' gives f32[3,2], not f32[2,3]");
}

static void verify_damaged_sample(Module *module) {
    Sample s = sample(module);
    use_set(&s.negated->operands[0], s.y);
    verify_function(s.function);
}

static void blames_the_compiler_with_the_origin(Module *module) {
    assert_refused(module, verify_damaged_sample, "from line 7:3: 'neg' uses");
    assert_int_equal(module->session->failure, FAILURE_INTERNAL);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        MODULE_TEST(finds_broken_links),
        MODULE_TEST(finds_broken_control_flow),
        MODULE_TEST(finds_uses_before_definitions),
        MODULE_TEST(finds_wrong_types),
        MODULE_TEST(finds_ops_of_another_stage),
        MODULE_TEST(finds_wrong_shapes),
        MODULE_TEST(blames_the_compiler_with_the_origin),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
