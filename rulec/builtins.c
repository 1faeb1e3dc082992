// Every operator and function of the expression language. To add one, add a row here and a line to `docs/rules.md`.
//
// Each parameter is a letter, and so is the result:
//
//     x  a number of the row's `elements`; all `x` have one type     T  a type, or a value for its type
//     b  a truth; any number that is not zero is true                S  the same, of a tensor
//     i  an integer of any type; as a result, an `i64`               v  a matched value
//     n  a count, which takes the type that is needed                l  a list
//     t  a number of the type that is the first argument             e  an effect
//
// In the C code, `$0` is an argument: a Scalar, a Type, a Value or a List. `$m` is the module, `$e` the result's
// element, `$n` the lanes of the first argument, `$w` the current lane modulo those, and `$l` the current lane. For the
// results `b`, `i` and `n` the code is a C integer. `$a` is `_any` unless the result is sure to be an `f32`.
// `ir/meaning.h` declares what the code calls.
//
// The SMT forms are SMT-LIB terms in which every number is a bit vector, a bool has one bit, and an `i` argument is
// extended to 64. The result `b` is a Bool. Of the `x` arguments, `$w` is the width, `$h` the highest bit's position,
// `$Z` zero, `$S` the sign bit and `$N` the NaN. `$W` is `$0` extended to 64 bits, and `$C` and `$R` are the last
// argument converted and resized to the result. `@0` is an argument as a float, and a form that starts with `@(` gives
// one. `{...}` is repeated for each bit `$b`. What is constant once types are known needs no form. The prover compares
// each form with the C code before it trusts it.
#include "typed.h"

enum { ALL = ELEMENTS_ALL, NUMBER = ELEMENTS_NUMBER, INTEGER = ELEMENTS_INTEGER, FLOAT = ELEMENTS_FLOAT };

static const Builtin builtins[] = {
    {"+", "xx", 'x', NUMBER, "scalar_arithmetic$a('+', $0, $1)", NULL,
     .smt = {"(bvadd $0 $1)", .floats = "@(fp.add RNE @0 @1)", .reals = "(+ $0 $1)", .commutes = true}},
    {"-", "xx", 'x', NUMBER, "scalar_arithmetic$a('-', $0, $1)", NULL,
     .smt = {"(bvsub $0 $1)", .floats = "@(fp.sub RNE @0 @1)", .reals = "(- $0 $1)"}},
    {"*", "xx", 'x', NUMBER, "scalar_arithmetic$a('*', $0, $1)", NULL,
     .smt = {"(bvmul $0 $1)", .floats = "@(fp.mul RNE @0 @1)", .reals = "(* $0 $1)", .commutes = true, .costly = true}},
    {"/", "xx", 'x', NUMBER, "scalar_arithmetic$a('/', $0, $1)", NULL,
     .smt = {"(ite (= $1 $Z) $Z (bvudiv $0 $1))", "(ite (= $1 $Z) $Z (bvsdiv $0 $1))", "@(fp.div RNE @0 @1)",
             "(/ $0 $1)", .costly = true}},
    {"%", "xx", 'x', INTEGER, "scalar_rem($0, $1)", NULL,
     .smt = {"(ite (= $1 $Z) $0 (bvurem $0 $1))", "(ite (= $1 $Z) $0 (bvsrem $0 $1))", .costly = true}},
    {"-", "x", 'x', ALL, "scalar_neg($0)", NULL, .smt = {"(bvneg $0)", .floats = "(bvxor $0 $S)", .reals = "(- $0)"}},
    {"&", "xx", 'x', ALL, "scalar_and($0, $1)", NULL, .smt = {"(bvand $0 $1)", .commutes = true}},
    {"|", "xx", 'x', ALL, "scalar_or($0, $1)", NULL, .smt = {"(bvor $0 $1)", .commutes = true}},
    {"^", "xx", 'x', ALL, "scalar_xor($0, $1)", NULL, .smt = {"(bvxor $0 $1)", .commutes = true}},
    {"~", "x", 'x', ALL, "scalar_not($0)", NULL, .smt = {"(bvnot $0)"}},
    {"<<", "xi", 'x', INTEGER, "scalar_shl($0, $1)", NULL,
     .smt = {"(bvshl $0 (bvand ((_ extract $h 0) $1) (_ bv$h $w)))"}},
    {">>", "xi", 'x', INTEGER, "scalar_shr($0, $1)", NULL,
     .smt = {"(bvlshr $0 (bvand ((_ extract $h 0) $1) (_ bv$h $w)))",
             "(bvashr $0 (bvand ((_ extract $h 0) $1) (_ bv$h $w)))"}},
    {"==", "xx", 'b', ALL, "scalar_compare($0, $1) == ORDER_EQUAL", "$0 == $1",
     .smt = {"(= $0 $1)", .floats = "(fp.eq @0 @1)", .reals = "(= $0 $1)", .commutes = true}},
    {"!=", "xx", 'b', ALL, "scalar_compare($0, $1) != ORDER_EQUAL", "$0 != $1",
     .smt = {"(distinct $0 $1)", .floats = "(not (fp.eq @0 @1))", .reals = "(distinct $0 $1)", .commutes = true}},
    {"<", "xx", 'b', ALL, "scalar_compare($0, $1) == ORDER_LESS", NULL,
     .smt = {"(bvult $0 $1)", "(bvslt $0 $1)", "(fp.lt @0 @1)", "(< $0 $1)"}},
    {">", "xx", 'b', ALL, "scalar_compare($0, $1) == ORDER_GREATER", NULL,
     .smt = {"(bvugt $0 $1)", "(bvsgt $0 $1)", "(fp.gt @0 @1)", "(> $0 $1)"}},
    {"<=", "xx", 'b', ALL, "scalar_compare($0, $1) & (ORDER_LESS | ORDER_EQUAL)", NULL,
     .smt = {"(bvule $0 $1)", "(bvsle $0 $1)", "(fp.leq @0 @1)", "(<= $0 $1)"}},
    {">=", "xx", 'b', ALL, "scalar_compare($0, $1) & (ORDER_GREATER | ORDER_EQUAL)", NULL,
     .smt = {"(bvuge $0 $1)", "(bvsge $0 $1)", "(fp.geq @0 @1)", "(>= $0 $1)"}},
    {"!", "b", 'b', 0, "!$0.bits", NULL, .smt = {"(= $0 #b0)"}},
    // The line break keeps a long guard within the columns that GCC can track.
    {"&&", "bb", 'b', 0, "$0.bits &&\n        $1.bits", NULL, .smt = {"(and (= $0 #b1) (= $1 #b1))"}},
    {"||", "bb", 'b', 0, "$0.bits || $1.bits", NULL, .smt = {"(or (= $0 #b1) (= $1 #b1))"}},
    {"?", "bxx", 'x', ALL, "($0.bits ? $1 : $2)", "($0.bits ? $1 : $2)",
     .smt = {"(ite (= $0 #b1) $1 $2)", .reals = "(ite (= $0 #b1) $1 $2)"}},

    {"convert", "Tx", 't', ALL, "scalar_convert($e, $1)", NULL, .smt = {"$C"}},
    {"as", "Tx", 't', ALL, "scalar_reinterpret($e, $1)", NULL, .smt = {"$R"}},
    {"identical", "xx", 'b', ALL, "$0.bits == $1.bits", "$0 == $1", .smt = {"(= $0 $1)", .reals = "(= $0 $1)"}},
    {"abs", "x", 'x', NUMBER, "scalar_abs($0)", NULL,
     .smt = {"$0", "(ite (bvslt $0 $Z) (bvneg $0) $0)", "(bvand $0 (bvnot $S))", "(ite (< $0 0.0) (- $0) $0)"}},
    {"min", "xx", 'x', NUMBER, "scalar_min($0, $1)", NULL,
     .smt = {"(ite (bvult $0 $1) $0 $1)", "(ite (bvslt $0 $1) $0 $1)",
             "(ite (or (fp.isNaN @0) (fp.isNaN @1)) $N (ite (fp.eq @0 @1) (bvor $0 $1) (ite (fp.lt @0 @1) $0 $1)))",
             "(ite (< $0 $1) $0 $1)"}},
    {"max", "xx", 'x', NUMBER, "scalar_max($0, $1)", NULL,
     .smt = {"(ite (bvugt $0 $1) $0 $1)", "(ite (bvsgt $0 $1) $0 $1)",
             "(ite (or (fp.isNaN @0) (fp.isNaN @1)) $N (ite (fp.eq @0 @1) (bvand $0 $1) (ite (fp.gt @0 @1) $0 $1)))",
             "(ite (> $0 $1) $0 $1)"}},
    {"fma", "xxx", 'x', FLOAT, "scalar_fma($0, $1, $2)", NULL,
     .smt = {.floats = "@(fp.fma RNE @0 @1 @2)", .reals = "(+ (* $0 $1) $2)", .commutes = true, .costly = true}},
    {"sqrt", "x", 'x', FLOAT, "scalar_sqrt($0)", NULL, .smt = {.floats = "@(fp.sqrt RNE @0)", .costly = true}},
    {"floor", "x", 'x', FLOAT, "scalar_floor($0)", NULL, .smt = {.floats = "@(fp.roundToIntegral RTN @0)"}},
    {"ceil", "x", 'x', FLOAT, "scalar_ceil($0)", NULL, .smt = {.floats = "@(fp.roundToIntegral RTP @0)"}},
    {"trunc", "x", 'x', FLOAT, "scalar_trunc($0)", NULL, .smt = {.floats = "@(fp.roundToIntegral RTZ @0)"}},
    {"round", "x", 'x', FLOAT, "scalar_round($0)", NULL, .smt = {.floats = "@(fp.roundToIntegral RNE @0)"}},
    {"is_nan", "x", 'b', ALL, "scalar_is_nan($0)", NULL, .smt = {"false", .floats = "(fp.isNaN @0)", .reals = "false"}},
    {"fits_signed", "xi", 'b', INTEGER, "scalar_fits_signed($0, (int64_t)$1.bits)", NULL,
     .smt = {"(and (bvsgt $1 (_ bv0 64)) (= (bvlshr $W (bvsub $1 (_ bv1 64))) (_ bv0 64)))",
             "(and (bvsgt $1 (_ bv0 64)) (= (bvashr $W (bvsub $1 (_ bv1 64))) (bvashr $W (_ bv63 64))))"}},
    {"fits_unsigned", "xi", 'b', INTEGER, "scalar_fits_unsigned($0, (int64_t)$1.bits)", NULL,
     .smt = {"(and (bvsge $1 (_ bv0 64)) (= (bvlshr $W $1) (_ bv0 64)))",
             "(and (bvsge $0 $Z) (bvsge $1 (_ bv0 64)) (= (bvlshr $W $1) (_ bv0 64)))"}},
    {"is_power_of_two", "x", 'b', INTEGER, "scalar_is_power_of_two($0)", NULL,
     .smt = {"(and (bvugt $0 $Z) (= (bvand $0 (bvneg $0)) $0))", "(and (bvsgt $0 $Z) (= (bvand $0 (bvneg $0)) $0))"}},
    {"log2", "x", 'x', INTEGER, "scalar_log2($0)", NULL,
     .smt = {"(bvor{ (ite (= (bvlshr $0 (_ bv$b $w)) (_ bv1 $w)) (_ bv$b $w) $Z)})"}},
    {"mul_high", "xx", 'x', INTEGER, "scalar_mul_high($0, $1)", NULL,
     .smt = {"((_ extract $h 0) (bvlshr (bvmul ((_ zero_extend $w) $0) ((_ zero_extend $w) $1)) ((_ zero_extend $w) (_ "
             "bv$w $w))))",
             "((_ extract $h 0) (bvlshr (bvmul ((_ sign_extend $w) $0) ((_ sign_extend $w) $1)) ((_ zero_extend $w) (_ "
             "bv$w $w))))",
             .commutes = true, .costly = true}},
    {"divide_wide", "xx", 'x', INTEGER, "scalar_divide_wide($0, $1)", NULL,
     .smt = {"(ite (= $1 $Z) $Z ((_ extract $h 0) (bvudiv (concat $0 $Z) (concat $Z $1))))", .costly = true}},
    {"count_ones", "x", 'x', INTEGER, "scalar_count_ones($0)", NULL,
     .smt = {"(bvadd{ ((_ zero_extend $h) ((_ extract $b $b) $0))})"}},
    {"byte_swap", "x", 'x', INTEGER, "scalar_byte_swap($0)", NULL,
     .smt = {"(bvor{ (bvshl ((_ zero_extend $h) ((_ extract $b $b) $0)) (bvxor (_ bv$b $w) (bvsub (_ bv$w $w) (_ bv8 "
             "$w))))})"}},

    {"bits", "T", 'n', 0, "$0->lane_bits", NULL, .smt = {0}},
    {"lanes", "T", 'n', 0, "$n", NULL, .smt = {0}},
    {"bytes", "T", 'n', 0, "$0->element_count * $0->lane_bits / 8", NULL, .smt = {0}},
    {"is_signed", "T", 'b', 0, "element_is_signed($0->element)", NULL, .smt = {0}},
    {"is_float", "T", 'b', 0, "element_is_float($0->element)", NULL, .smt = {0}},

    {"load", "Ti", 't', 0, "memory_load(v0, $e, $1, $w)", NULL, .smt = {0}},
    {"store", "ix", 'e', ALL, "memory_store(v0, $0, $l, $1)", NULL, .smt = {0}},

    {"relaxed", "", 'b', 0, "$m->relaxed", NULL, .smt = {0}},
    {"soft_float", "", 'b', 0, "$m->soft_float", NULL, .smt = {0}},
    {"has_fma", "", 'b', 0, "$m->traits.has_fma", NULL, .smt = {0}},
    {"true", "", 'b', 0, "true", NULL, .smt = {0}},
    {"false", "", 'b', 0, "false", NULL, .smt = {0}},
    {"known", "v", 'b', 0, "$0->known", NULL, .smt = {0}},
    {"form", "v", 'b', 0, "value_has($0, OP_FLAG_FORM)", NULL, .smt = {0}},
    {"once", "v", 'b', 0, "value_has_one_use($0)", NULL, .smt = {0}},
    // Only a preference, which a rule asks for at each use; looking at all of them would take quadratic time.
    {"carried", "v", 'b', 0, "value_is_carried_within($0, 256)", NULL, .smt = {0}},

    {"shape", "S", 'l', 0, "$0->shape", NULL, .smt = {0}},
    {"rank", "S", 'n', 0, "type_rank($0)", NULL, .smt = {0}},
    {"count", "l", 'n', 0, "$0->count", NULL, .smt = {0}},
    {"[", "li", 'i', 0, "list_item($0, (int64_t)$1.bits)", NULL, .smt = {0}},
    {"compose", "ll", 'l', 0, "list_compose($m, $0, $1)", NULL, .smt = {0}},
    {"drop", "li", 'l', 0, "list_drop($m, $0, (int64_t)$1.bits)", NULL, .smt = {0}},
    {"plus", "ll", 'l', 0, "list_plus($m, $0, $1)", NULL, .smt = {0}},
    {"iota", "i", 'l', 0, "list_iota($m, (int64_t)$0.bits)", NULL, .smt = {0}},
};

const Builtin *builtin_at(size_t index) { return index < COUNT_OF(builtins) ? &builtins[index] : NULL; }

const Builtin *find_builtin(const char *name, size_t parameter_count) {
    for (size_t i = 0; i < COUNT_OF(builtins); i++)
        if (same_text(builtins[i].name, name) && strlen(builtins[i].parameters) == parameter_count) return &builtins[i];
    return NULL;
}
