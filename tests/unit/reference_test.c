#include "tensors.h"

#include <math.h>

// The elements for which the op table's arithmetic and the loop for f32 must agree on small whole numbers.
static const Element ELEMENTS[] = {ELEMENT_I8,  ELEMENT_U16, ELEMENT_I32, ELEMENT_I64,
                                   ELEMENT_F16, ELEMENT_F32, ELEMENT_F64};

static const char *typed(Module *module, Element element, const char *shape) {
    return arena_format(module->arena, "%s%s", element_name(element), shape);
}

static void moves_elements(Module *module) {
    Builder at = start_function(module, STAGE_TENSOR);
    for (const Element *e = ELEMENTS; e != ELEMENTS + COUNT_OF(ELEMENTS); e++) {
        Value *x = tensor_of(&at, *e, NULL, SIZES(2, 3)), *nine = tensor_of(&at, *e, NUMBERS(9), NULL, 0);
        assert_tensor(tensor_transpose(&at, x, INTEGERS(1, 0)), typed(module, *e, "[3,2]"), 0, 3, 1, 4, 2, 5);
        assert_tensor(tensor_broadcast(&at, x, INTEGERS(0, 2), SIZES(2, 2, 3)), typed(module, *e, "[2,2,3]"), 0, 1, 2,
                      0, 1, 2, 3, 4, 5, 3, 4, 5);
        assert_tensor(tensor_slice(&at, x, INTEGERS(1, 2), INTEGERS(-1, -2), INTEGERS(2, 2)),
                      typed(module, *e, "[2,2]"), 5, 3, 2, 0);
        assert_tensor(tensor_pad(&at, x, nine, INTEGERS(1, 0), INTEGERS(0, 1)), typed(module, *e, "[3,4]"), 9, 9, 9, 9,
                      0, 1, 2, 9, 3, 4, 5, 9);
        Value *column = tensor_of(&at, *e, NUMBERS(7, 8), SIZES(2, 1));
        assert_tensor(tensor_concat(&at, (Value *[]){column, x}, 2, 1), typed(module, *e, "[2,4]"), 7, 0, 1, 2, 8, 3, 4,
                      5);
        Value *indices = tensor_of(&at, ELEMENT_I32, NUMBERS(-1, 0, 0, 1), SIZES(2, 2));
        assert_tensor(tensor_gather(&at, x, indices, 1), typed(module, *e, "[2,2,2]"), 2, 0, 0, 1, 5, 3, 3, 4);
    }
}

static void transposes_seeded_shapes(Module *module) {
    Builder at = start_function(module, STAGE_TENSOR);
    uint64_t seed = 1;
    for (int round = 0; round < 60; round++) {
        int64_t sizes[4], permutation[4] = {0}, strides[4], count = 1;
        for (int i = 4; i--; count *= sizes[i]) {
            sizes[i] = 1 + (int64_t)(random_next(&seed) % (i == round % 4 ? 80 : 7));
            strides[i] = count;
        }
        for (int i = 1; i < 4; i++) {
            uint64_t other = random_next(&seed) % (uint64_t)(i + 1);
            permutation[i] = permutation[other];
            permutation[other] = i;
        }
        Value *x = tensor_of(&at, ELEMENT_I32, NULL, sizes, 4);
        const int32_t *found = evaluate_known(tensor_transpose(&at, x, permutation));
        for (int64_t i = 0; i < count; i++) {
            int64_t source = 0, rest = i;
            for (int k = 4; k--; rest /= sizes[permutation[k]])
                source += rest % sizes[permutation[k]] * strides[permutation[k]];
            assert_int_equal(found[i], source);
        }
    }
}

static void combines_elements(Module *module) {
    Builder at = start_function(module, STAGE_TENSOR);
    for (const Element *e = ELEMENTS; e != ELEMENTS + COUNT_OF(ELEMENTS); e++) {
        Value *x = tensor_of(&at, *e, NULL, SIZES(2, 3, 2));
        assert_tensor(tensor_reduce(&at, OP_ADD, x, SIZES(0, 2)), typed(module, *e, "[3]"), 14, 22, 30);
        assert_tensor(tensor_reduce(&at, OP_MIN, x, SIZES(1)), typed(module, *e, "[2,2]"), 0, 1, 6, 7);
        assert_tensor(tensor_reduce(&at, OP_MAX, x, SIZES(0, 1, 2)), typed(module, *e, "[]"), 11);
        assert_tensor(tensor_reduce(&at, OP_MUL, x, SIZES(2)), typed(module, *e, "[2,3]"), 0, 6, 20, 42, 72, 110);
        Value *y = tensor_of(&at, *e, NUMBERS(1, 2, 3, 0), SIZES(2, 2, 1));
        assert_tensor(tensor_matmul(&at, x, y), typed(module, *e, "[2,3,1]"), 2, 8, 14, 18, 24, 30);
    }
    Value *truths = tensor_of(&at, ELEMENT_BOOL, NUMBERS(1, 1, 0, 1, 0, 0), SIZES(3, 2));
    assert_tensor(tensor_reduce(&at, OP_AND, truths, SIZES(1)), "bool[3]", 1, 0, 0);
    assert_tensor(tensor_reduce(&at, OP_OR, truths, SIZES(1)), "bool[3]", 1, 1, 0);
}

static void slides_windows(Module *module) {
    Builder at = start_function(module, STAGE_TENSOR);
    for (const Element *e = ELEMENTS; e != ELEMENTS + COUNT_OF(ELEMENTS); e++) {
        Sliding sliding = {.strides = {2, 1}, .dilations = {1, 2}, .low = {1, 0}, .high = {0, 1}};
        Value *image = tensor_of(&at, *e, NULL, SIZES(1, 1, 3, 3));
        assert_tensor(tensor_window(&at, OP_ADD, image, INTEGERS(2, 2), &sliding), typed(module, *e, "[1,1,2,2]"), 2, 1,
                      22, 11);
        Value *filter = tensor_of(&at, *e, NULL, SIZES(1, 1, 2, 2));
        assert_tensor(tensor_conv(&at, image, filter, 1, &sliding), typed(module, *e, "[1,1,2,2]"), 6, 2, 41, 14);

        sliding = plain_sliding();
        Value *batch = tensor_of(&at, *e, NULL, SIZES(2, 4, 1)), *grouped = tensor_of(&at, *e, NULL, SIZES(4, 2, 1));
        assert_tensor(tensor_conv(&at, batch, grouped, 2, &sliding), typed(module, *e, "[2,4,1]"), 1, 3, 23, 33, 5, 23,
                      59, 85);
    }
}

static void never_reads_padding(Module *module) {
    Builder at = start_function(module, STAGE_TENSOR);
    Sliding sliding = {.strides = {1}, .dilations = {1}, .low = {2}};
    Value *x = tensor_of(&at, ELEMENT_F32, NUMBERS(-3), SIZES(1, 1, 1));
    assert_tensor(tensor_window(&at, OP_MAX, x, INTEGERS(2), &sliding), "f32[1,1,2]", -INFINITY, -3);
    Value *weights = tensor_of(&at, ELEMENT_F32, NUMBERS(INFINITY, 2), SIZES(1, 1, 2));
    assert_tensor(tensor_conv(&at, x, weights, 1, &sliding), "f32[1,1,2]", 0, -6);
}

// In f32, a small number vanishes if it is added to 1e9 before -1e9 is.
static void sums_in_the_stated_order(Module *module) {
    Builder at = start_function(module, STAGE_TENSOR);
    const struct {
        int partner; // of element 0
        double sum;
    } cases[] = {{16, 15}, {8, 7}, {4, 3}, {2, 1}, {1, 0}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        double row[33] = {[0] = 1e9, [17] = 1, [18] = 2, [20] = 4, [24] = 8};
        row[cases[i].partner] = -1e9;
        Value *x = tensor_of(&at, ELEMENT_F32, row, SIZES(33));
        assert_tensor(tensor_reduce(&at, OP_ADD, x, SIZES(0)), "f32[]", cases[i].sum);
    }
    const double numbers[] = {1e9, 1, -1e9, 2};
    assert_tensor(tensor_reduce(&at, OP_ADD, tensor_of(&at, ELEMENT_F32, numbers, SIZES(2, 2)), SIZES(0, 1)), "f32[]",
                  3);

    Value *ones = tensor_of(&at, ELEMENT_F32, NUMBERS(1, 1, 1, 1), SIZES(4, 1));
    assert_tensor(tensor_matmul(&at, tensor_of(&at, ELEMENT_F32, numbers, SIZES(1, 4)), ones), "f32[1,1]", 2);
    Sliding sliding = plain_sliding();
    Value *square = tensor_of(&at, ELEMENT_F32, numbers, SIZES(1, 1, 2, 2));
    assert_tensor(tensor_window(&at, OP_ADD, square, INTEGERS(2, 2), &sliding), "f32[1,1,1,1]", 2);
    Value *channels = tensor_of(&at, ELEMENT_F32, numbers, SIZES(1, 2, 2));
    assert_tensor(tensor_conv(&at, channels, tensor_reshape(&at, ones, SIZES(1, 2, 2)), 1, &sliding), "f32[1,1,1]", 3);
}

// Of two panels, and of wide vectors, a narrow one and single columns.
static void multiplies_large_matrices_in_order(Module *module) {
    enum { ROWS = 3, DEPTH = 67, COLUMNS = 103 };
    double numbers[DEPTH * COLUMNS];
    uint64_t seed = 1;
    for (size_t i = 0; i < COUNT_OF(numbers); i++) numbers[i] = (double)(random_next(&seed) % 2000) / 7 - 100;
    Builder at = start_function(module, STAGE_TENSOR);
    const float *found = evaluate_known(tensor_matmul(&at, tensor_of(&at, ELEMENT_F32, numbers, SIZES(ROWS, DEPTH)),
                                                      tensor_of(&at, ELEMENT_F32, numbers, SIZES(DEPTH, COLUMNS))));
    for (int i = 0; i < ROWS * COLUMNS; i++) {
        float sum = 0;
        for (int k = 0; k < DEPTH; k++)
            sum += (float)((float)numbers[i / COLUMNS * DEPTH + k] * (float)numbers[k * COLUMNS + i % COLUMNS]);
        assert_memory_equal(&found[i], &sum, sizeof sum);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        MODULE_TEST(moves_elements),
        MODULE_TEST(transposes_seeded_shapes),
        MODULE_TEST(combines_elements),
        MODULE_TEST(slides_windows),
        MODULE_TEST(never_reads_padding),
        MODULE_TEST(sums_in_the_stated_order),
        MODULE_TEST(multiplies_large_matrices_in_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
