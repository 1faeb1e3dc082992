// Ingot's arithmetic against the host's, and against the definitions where C leaves a case open.
#include "support.h"

#include "ir/scalar.h"

#include <math.h>

enum { TRIALS = 100000 };

static Scalar f64(double x) { return scalar_from_double(ELEMENT_F64, x); }

// Runs of equal bits, and exponents at the ends and near the middle, reach the ties, carries and cancellations.
static Scalar random_float(Element element, uint64_t *seed) {
    int fraction_bits = element == ELEMENT_F32 ? 23 : 52;
    uint64_t top = element == ELEMENT_F32 ? 255 : 2047, choice = random_next(seed), fraction = random_next(seed);
    uint64_t exponents[] = {(choice >> 8) % 3, top - (choice >> 8) % 3, (choice >> 8) & top,
                            top / 2 - 60 + (choice >> 8) % 120};
    uint64_t run = UINT64_MAX >> (choice >> 32) % 64;
    if (choice & 8) fraction = choice & 16 ? fraction | run : fraction & ~run;
    uint64_t head = (choice & 32 ? top + 1 : 0) | exponents[choice % 8 < 3 ? choice % 8 : 3];
    return (Scalar){element, head << fraction_bits | (fraction & ((UINT64_C(1) << fraction_bits) - 1))};
}

static void assert_same(Scalar actual, Scalar expected) {
    assert_int_equal(actual.element, expected.element);
    assert_int_equal(actual.bits, expected.bits);
}

static void f32_agrees_with_the_host(void **state) {
    (void)state;
    uint64_t seed = 1;
    for (int i = 0; i < TRIALS; i++) {
        Scalar a = random_float(ELEMENT_F32, &seed), b = random_float(ELEMENT_F32, &seed);
        float x = scalar_f32(a), y = scalar_f32(b);
        Scalar c = i % 4 ? random_float(ELEMENT_F32, &seed) : scalar_from_f32(-x * y);
        assert_same(scalar_fma(a, b, c), scalar_from_f32(fmaf(x, y, scalar_f32(c))));
        assert_same(scalar_arithmetic_any('/', a, b), scalar_from_f32(x / y));
        assert_same(scalar_arithmetic('-', a, b), scalar_from_f32(x - y));
        assert_same(scalar_sqrt(a), scalar_from_f32(sqrtf(x)));
        assert_same(scalar_round(a), scalar_from_f32(nearbyintf(x)));
    }
}

static void f64_agrees_with_the_host(void **state) {
    (void)state;
    uint64_t seed = 2;
    for (int i = 0; i < TRIALS; i++) {
        Scalar a = random_float(ELEMENT_F64, &seed), b = random_float(ELEMENT_F64, &seed);
        double x = scalar_to_double(a), y = scalar_to_double(b);
        Scalar c = i % 4 ? random_float(ELEMENT_F64, &seed) : f64(-x * y);
        assert_same(scalar_fma(a, b, c), f64(fma(x, y, scalar_to_double(c))));
        assert_same(scalar_sqrt(a), f64(sqrt(x)));
        assert_same(scalar_floor(a), f64(floor(x)));
        assert_same(scalar_ceil(a), f64(ceil(x)));
        assert_same(scalar_trunc(a), f64(trunc(x)));
        assert_same(scalar_round(a), f64(nearbyint(x)));
    }
}

static void integers_agree_with_the_host(void **state) {
    (void)state;
    for (int x = -128; x < 128; x++) {
        for (int y = -128; y < 128; y++) {
            Scalar a = scalar_from_integer(ELEMENT_I8, x), b = scalar_from_integer(ELEMENT_I8, y);
            Scalar u = scalar_convert(ELEMENT_U8, a), v = scalar_convert(ELEMENT_U8, b);
            assert_int_equal(scalar_to_integer(scalar_arithmetic('*', a, b)), (int8_t)(x * y));
            assert_int_equal(scalar_to_integer(scalar_arithmetic('/', a, b)), y ? (int8_t)(x / y) : 0);
            assert_int_equal(scalar_to_integer(scalar_rem(a, b)), y ? x % y : x);
            assert_int_equal(scalar_arithmetic('/', u, v).bits, y ? (x & 255) / (y & 255) : 0);
            assert_int_equal(scalar_to_integer(scalar_shr(a, b)), x >> (y & 7));
            assert_int_equal(scalar_shr(u, v).bits, (x & 255) >> (y & 7));
            assert_int_equal(scalar_shl(u, v).bits, (uint8_t)((x & 255) << (y & 7)));
            assert_int_equal(scalar_to_integer(scalar_min(a, b)), x < y ? x : y);
        }
    }
    Scalar least = scalar_from_integer(ELEMENT_I64, INT64_MIN);
    assert_same(scalar_arithmetic('/', least, scalar_from_integer(ELEMENT_I64, -1)), least);
    uint64_t seed = 3;
    for (int i = 0; i < TRIALS; i++) {
        uint64_t bits = random_next(&seed) >> i % 64 << i / 64 % 64;
        assert_same(scalar_convert(ELEMENT_F32, (Scalar){ELEMENT_U64, bits}), scalar_from_f32((float)bits));
        assert_same(scalar_from_integer(ELEMENT_F64, (int64_t)bits), f64((double)(int64_t)bits));
    }
}

// Every number comes back from a double, and the point half way to the next goes to the even one.
static void narrow_floats_round_once(void **state) {
    (void)state;
    assert_true(scalar_to_double((Scalar){ELEMENT_F16, 0x7bff}) == 65504);
    assert_true(scalar_to_double((Scalar){ELEMENT_F16, 1}) == 0x1p-24);
    assert_true(scalar_to_double((Scalar){ELEMENT_BF16, 0xbfc0}) == -1.5);
    assert_int_equal(scalar_from_double(ELEMENT_F16, 65520).bits, 0x7c00);
    assert_int_equal(scalar_from_double(ELEMENT_F16, -INFINITY).bits, 0xfc00);
    assert_int_equal(scalar_from_double(ELEMENT_BF16, -NAN).bits, 0x7fc0);
    for (Element element = ELEMENT_F16; element <= ELEMENT_BF16; element++) {
        for (uint64_t bits = 0; bits < (element == ELEMENT_F16 ? 0x7bff : 0x7f7f); bits++) {
            double x = scalar_to_double((Scalar){element, bits}),
                   tie = (x + scalar_to_double((Scalar){element, bits + 1})) / 2;
            assert_int_equal(scalar_from_double(element, -x).bits, bits | 0x8000);
            assert_int_equal(scalar_from_double(element, tie).bits, bits + bits % 2);
            assert_int_equal(scalar_from_double(element, nextafter(tie, 0)).bits, bits);
            assert_int_equal(scalar_from_double(element, nextafter(tie, INFINITY)).bits, bits + 1);
        }
    }
}

static void nothing_is_undefined(void **state) {
    (void)state;
    assert_int_equal(scalar_from_double(ELEMENT_I32, NAN).bits, 0);
    assert_int_equal(scalar_from_double(ELEMENT_I32, 0x1p31).bits, INT32_MAX);
    assert_int_equal(scalar_from_double(ELEMENT_I64, -INFINITY).bits, INT64_MIN);
    assert_int_equal(scalar_from_double(ELEMENT_U64, 0x1p64).bits, UINT64_MAX);
    assert_int_equal(scalar_from_double(ELEMENT_U8, -1.5).bits, 0);
    assert_int_equal(scalar_from_double(ELEMENT_I8, -1.5).bits, -1);
    assert_int_equal(scalar_from_double(ELEMENT_BOOL, NAN).bits, 1);
    assert_int_equal(scalar_from_integer(ELEMENT_BOOL, 256).bits, 1);
    assert_same(scalar_min(f64(0.0), f64(-0.0)), f64(-0.0));
    assert_same(scalar_max(f64(-0.0), f64(0.0)), f64(0.0));
    assert_same(scalar_max(f64(1), f64(NAN)), f64(NAN));
    assert_int_equal(scalar_arithmetic('/', scalar_from_f32(0), scalar_from_f32(0)).bits, 0x7fc00000);
    assert_true(scalar_fits_signed(scalar_from_integer(ELEMENT_I32, -128), 8));
    assert_false(scalar_fits_signed(scalar_from_integer(ELEMENT_I32, 128), 8));
    assert_false(scalar_fits_signed(scalar_from_integer(ELEMENT_U64, -1), 64));
    assert_false(scalar_fits_unsigned(scalar_from_integer(ELEMENT_I8, -1), 64));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(f32_agrees_with_the_host),     cmocka_unit_test(f64_agrees_with_the_host),
        cmocka_unit_test(integers_agree_with_the_host), cmocka_unit_test(narrow_floats_round_once),
        cmocka_unit_test(nothing_is_undefined),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
