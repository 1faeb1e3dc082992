#include "base/integer.h"
#include "tensors.h"

#include <math.h>

static void copies_a_literal_only_to_align_it(Module *module) {
    Builder at = start_function(module, STAGE_TENSOR);
    const Type *type = type_tensor(module, ELEMENT_U16, SIZES(2));
    const uint8_t *bytes = arena_copy(module->arena, (uint8_t[]){1, 2, 3, 4, 5}, 5, 1);
    assert_int_equal(evaluate_known(build_literal(&at, type, bytes)) == bytes, !HOST_IS_BIG_ENDIAN);
    Value *shifted = build_literal(&at, type, bytes + 1);
    assert_int_equal((uintptr_t)evaluate_known(shifted) % 2, 0);
    assert_tensor(shifted, "u16[2]", 0x302, 0x504);

    Value *x = tensor_of(&at, ELEMENT_F32, NUMBERS(1, 2, 3, 4), SIZES(2, 2));
    uint8_t *file = arena_allocate(module->arena, 17, 1);
    x = build_literal(&at, x->type, memcpy(file + 1, x->attributes[0].data->bytes, 16));
    assert_tensor(tensor_matmul(&at, x, tensor_transpose(&at, x, INTEGERS(1, 0))), "f32[2,2]", 5, 11, 11, 25);
}

static void runs_a_deep_chain(Module *module) {
    Builder at = start_function(module, STAGE_TENSOR);
    Value *x = tensor_of(&at, ELEMENT_I32, NULL, SIZES(2)), *one = build_integer(&at, x->type, 1);
    for (int i = 0; i < 100000; i++) x = build_binary(&at, OP_ADD, x, one);
    assert_tensor(x, "i32[2]", 100000, 100001);
}

static void keeps_what_is_still_to_be_read(Module *module) {
    Builder at = start_function(module, STAGE_TENSOR);
    Value *x = tensor_unary(&at, OP_NEG, tensor_of(&at, ELEMENT_I32, NULL, SIZES(40, 50)));
    Value *alias = tensor_reshape(&at, x, SIZES(2000));
    Value *squares = tensor_binary(&at, OP_MUL, alias, alias);
    Value *turned = tensor_reshape(&at, tensor_transpose(&at, x, INTEGERS(1, 0)), SIZES(2000));
    Value *sum = tensor_binary(&at, OP_ADD, tensor_binary(&at, OP_SUB, squares, turned), alias);
    const int64_t *found = evaluate_known(tensor_convert(&at, sum, ELEMENT_I64));
    for (int i = 0; i < 2000; i++) assert_int_equal(found[i], i * i + (i % 40 * 50 + i / 40) - i);
}

static void knows_identities(Module *module) {
    (void)module;
    assert_int_equal(combine_identity(OP_ADD, ELEMENT_F32).bits, 0);
    assert_int_equal(combine_identity(OP_MUL, ELEMENT_F16).bits, 0x3c00);
    assert_int_equal(combine_identity(OP_AND, ELEMENT_U16).bits, 0xffff);
    assert_int_equal(combine_identity(OP_AND, ELEMENT_BOOL).bits, 1);
    assert_int_equal(combine_identity(OP_MIN, ELEMENT_U64).bits, UINT64_MAX);
    assert_int_equal(scalar_to_integer(combine_identity(OP_MAX, ELEMENT_I8)), -128);
    assert_true(scalar_to_double(combine_identity(OP_MIN, ELEMENT_F64)) == INFINITY);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        MODULE_TEST(copies_a_literal_only_to_align_it),
        MODULE_TEST(runs_a_deep_chain),
        MODULE_TEST(keeps_what_is_still_to_be_read),
        MODULE_TEST(knows_identities),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
