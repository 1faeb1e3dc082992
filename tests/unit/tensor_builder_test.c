#include "tensors.h"

#include <math.h>

#define INPUT(...) tensor_input(&at, ELEMENT_F32, SIZES(__VA_ARGS__))
#define INDICES(...) tensor_of(&at, ELEMENT_I64, NUMBERS(__VA_ARGS__), SIZES(COUNT_OF(NUMBERS(__VA_ARGS__))))

static void assert_op(const Value *value, Opcode code, const char *type) {
    assert_string_equal(value->op->name, generic_ops[code].name);
    assert_type(value, type);
}

static void assert_const(const Value *value, const char *type, double number) {
    assert_op(value, OP_CONST, type);
    assert_int_equal(value->attributes[0].bits, scalar_from_double(value->type->element, number).bits);
}

static void infers_shapes(Module *module) {
    Builder at = start_function(module, STAGE_TENSOR);
    Value *x = INPUT(2, 6, 9, 8);
    Value *sum = tensor_binary(&at, OP_ADD, x, INPUT(6, 1, 1));
    assert_op(sum, OP_ADD, "f32[2,6,9,8]");
    assert_op(operand(operand(sum, 1), 0), OP_RESHAPE, "f32[6]");
    assert_op(tensor_binary(&at, OP_LT, INPUT(3, 1), INPUT(4)), OP_LT, "bool[3,4]");
    Sliding sliding = {.strides = {2, 3}, .dilations = {2, 1}, .low = {1, 0}, .high = {2, 0}};
    assert_op(tensor_conv(&at, x, INPUT(4, 3, 3, 2), 2, &sliding), OP_CONV, "f32[2,4,4,3]");
    assert_op(tensor_window(&at, OP_MAX, x, INTEGERS(3, 2), &sliding), OP_WINDOW, "f32[2,6,4,3]");
    assert_op(tensor_gather(&at, x, tensor_input(&at, ELEMENT_I32, SIZES(5, 7)), 1), OP_GATHER, "f32[2,5,7,9,8]");
    finish_function(&at, &sum, 1);
}

static void drops_what_changes_nothing(Module *module) {
    Builder at = start_function(module, STAGE_TENSOR);
    Value *x = INPUT(1, 3), *fill = tensor_input(&at, ELEMENT_F32, NULL, 0);
    assert_ptr_equal(tensor_reshape(&at, x, SIZES(1, 3)), x);
    assert_ptr_equal(tensor_transpose(&at, x, INTEGERS(0, 1)), x);
    assert_ptr_equal(tensor_expand(&at, x, SIZES(1, 3)), x);
    assert_ptr_equal(tensor_slice(&at, x, INTEGERS(0, 0), INTEGERS(INT64_MIN, 1), INTEGERS(1, 3)), x);
    assert_ptr_equal(tensor_pad(&at, x, fill, INTEGERS(0, 0), INTEGERS(0, 0)), x);
    assert_ptr_equal(tensor_concat(&at, (Value *[]){INPUT(0, 3), x}, 2, 0), x);
    assert_ptr_equal(tensor_reduce(&at, OP_ADD, x, NULL, 0), x);
    assert_ptr_equal(tensor_convert(&at, x, ELEMENT_F32), x);
    assert_null(at.block->first);
}

static void makes_constants_of_empty_tensors(Module *module) {
    Builder at = start_function(module, STAGE_TENSOR);
    Value *empty = INPUT(2, 0);
    assert_const(tensor_transpose(&at, empty, INTEGERS(1, 0)), "f32[0,2]", 0);
    assert_const(tensor_binary(&at, OP_ADD, empty, INPUT(2, 1)), "f32[2,0]", 0);
    assert_const(tensor_concat(&at, (Value *[]){empty, empty}, 2, 0), "f32[4,0]", 0);
    assert_const(tensor_reduce(&at, OP_MAX, empty, SIZES(1)), "f32[2]", -INFINITY);
    assert_const(tensor_matmul(&at, empty, INPUT(0, 5000)), "f32[2,5000]", 0);
    Value *seven = tensor_of(&at, ELEMENT_F32, NUMBERS(7), NULL, 0);
    assert_const(tensor_pad(&at, empty, seven, INTEGERS(0, 1), INTEGERS(0, 2)), "f32[2,3]", 7);
    finish_function(&at, NULL, 0);
}

static void folds_only_what_is_small(Module *module) {
    Builder at = start_function(module, STAGE_TENSOR);
    Value *row = tensor_of(&at, ELEMENT_I64, NULL, SIZES(3)),
          *large = tensor_of(&at, ELEMENT_F32, NULL, SIZES(300, 300));
    Value *sum = tensor_binary(&at, OP_ADD, row, tensor_of(&at, ELEMENT_I64, NUMBERS(10, 20), SIZES(2, 1)));
    assert_true(value_is(sum, OP_LITERAL));
    assert_tensor(sum, "i64[2,3]", 10, 11, 12, 20, 21, 22);
    assert_const(tensor_binary(&at, OP_SUB, row, row), "i64[3]", 0);
    assert_op(tensor_expand(&at, row, SIZES(2, 3)), OP_BROADCAST, "i64[2,3]");
    assert_op(tensor_unary(&at, OP_NEG, large), OP_NEG, "f32[300,300]");
    Value *costly = tensor_reduce(&at, OP_MAX, large, SIZES(0, 1));
    assert_true(value_is(costly, OP_REDUCE));
    assert_tensor(costly, "f32[]", 89999);

    Value *flat = tensor_reshape(&at, large, SIZES(90000));
    assert_op(flat, OP_LITERAL, "f32[90000]");
    assert_ptr_equal(flat->attributes[0].data->bytes, large->attributes[0].data->bytes);
    Value *huge = tensor_expand(&at, tensor_of(&at, ELEMENT_F32, NUMBERS(9), SIZES(1)), SIZES(1 << 17, 1 << 16));
    assert_const(tensor_unary(&at, OP_SQRT, tensor_transpose(&at, huge, INTEGERS(1, 0))), "f32[65536,131072]", 3);
    finish_function(&at, NULL, 0);
}

static void slices_for_evenly_spaced_indices(Module *module) {
    Builder at = start_function(module, STAGE_TENSOR);
    Value *x = INPUT(2, 9);
    Value *backward = tensor_gather(&at, x, INDICES(-1, 5, 2), 1);
    assert_op(backward, OP_SLICE, "f32[2,3]");
    assert_int_equal(backward->attributes[SLICE_STARTS].list->items[1], 8);
    assert_int_equal(backward->attributes[SLICE_STEPS].list->items[1], -3);
    assert_op(tensor_gather(&at, x, tensor_of(&at, ELEMENT_I32, NUMBERS(4), NULL, 0), 1), OP_RESHAPE, "f32[2]");
    assert_op(tensor_gather(&at, x, INDICES(1, 2, 4), 1), OP_GATHER, "f32[2,3]");
    Value *known = tensor_of(&at, ELEMENT_F32, NULL, SIZES(2, 3));
    assert_tensor(tensor_gather(&at, known, INDICES(2, -1), 1), "f32[2,2]", 2, 2, 5, 5);
    finish_function(&at, NULL, 0);
}

#define REFUSAL(name, expression, message)                                                                             \
    static void name##_attempt(Module *module) {                                                                       \
        Builder at = start_function(module, STAGE_TENSOR);                                                             \
        expression;                                                                                                    \
    }                                                                                                                  \
    static void name(Module *module) { assert_refused(module, name##_attempt, message); }

REFUSAL(refuses_matmul, tensor_matmul(&at, INPUT(2, 3), INPUT(4, 5)), "cannot multiply f32[2,3] by f32[4,5]")
REFUSAL(refuses_shapes, tensor_binary(&at, OP_ADD, INPUT(2, 3), INPUT(2)), "cannot broadcast f32[2,3] and f32[2]")
REFUSAL(refuses_elements, tensor_binary(&at, OP_ADD, INPUT(2), INDICES(1, 2)),
        "cannot apply 'add' to f32[2] and i64[2]")
REFUSAL(refuses_reshape, tensor_reshape(&at, INPUT(2, 3), SIZES(7)), "cannot reshape f32[2,3] to [7]")
REFUSAL(refuses_transpose, tensor_transpose(&at, INPUT(2, 3), INTEGERS(1, 1)), "must name each axis once")
REFUSAL(refuses_lower_rank, tensor_expand(&at, INPUT(1, 3), SIZES(3)), "cannot broadcast f32[1,3] to f32[3]")
REFUSAL(refuses_huge_step, tensor_slice(&at, INPUT(9), INTEGERS(0), INTEGERS(INT64_MIN), INTEGERS(3)), "cannot slice")
REFUSAL(refuses_huge_pad,
        tensor_pad(&at, INPUT(9), tensor_input(&at, ELEMENT_F32, NULL, 0), INTEGERS(INT64_MAX), INTEGERS(INT64_MAX)),
        "cannot pad f32[9]")
REFUSAL(refuses_concat, tensor_concat(&at, (Value *[]){INPUT(2, 3), INPUT(0, 4)}, 2, 0), "f32[2,3] and f32[0,4]")
REFUSAL(refuses_index, tensor_gather(&at, INPUT(3), INDICES(0, -4), 0), "the index -4 is out of range for axis 0")
REFUSAL(refuses_float_indices, tensor_gather(&at, INPUT(3), INPUT(3), 0), "cannot apply 'gather'")
REFUSAL(refuses_axis, tensor_reduce(&at, OP_ADD, INPUT(3), SIZES(1)), "cannot reduce f32[3] along [1]")
REFUSAL(refuses_combine, tensor_reduce(&at, OP_AND, INPUT(3), SIZES(0)), "of f32[3] with 'and'")
REFUSAL(refuses_zero_stride, tensor_window(&at, OP_MAX, INPUT(1, 1, 4), INTEGERS(2), &(Sliding){0}), "strides [0]")
REFUSAL(refuses_wide_window,
        tensor_conv(&at, INPUT(1, 1, 4), INPUT(1, 1, 3), 1, &(Sliding){.strides = {1}, .dilations = {2}}),
        "the window spans 5 elements")
REFUSAL(refuses_groups, tensor_conv(&at, INPUT(1, 4, 4), INPUT(3, 2, 1), 2, &(Sliding){0}), "in 2 groups")

int main(void) {
    const struct CMUnitTest tests[] = {
        MODULE_TEST(infers_shapes),
        MODULE_TEST(drops_what_changes_nothing),
        MODULE_TEST(makes_constants_of_empty_tensors),
        MODULE_TEST(folds_only_what_is_small),
        MODULE_TEST(slices_for_evenly_spaced_indices),
        MODULE_TEST(refuses_matmul),
        MODULE_TEST(refuses_shapes),
        MODULE_TEST(refuses_elements),
        MODULE_TEST(refuses_reshape),
        MODULE_TEST(refuses_transpose),
        MODULE_TEST(refuses_lower_rank),
        MODULE_TEST(refuses_huge_step),
        MODULE_TEST(refuses_huge_pad),
        MODULE_TEST(refuses_concat),
        MODULE_TEST(refuses_index),
        MODULE_TEST(refuses_float_indices),
        MODULE_TEST(refuses_axis),
        MODULE_TEST(refuses_combine),
        MODULE_TEST(refuses_zero_stride),
        MODULE_TEST(refuses_wide_window),
        MODULE_TEST(refuses_groups),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
