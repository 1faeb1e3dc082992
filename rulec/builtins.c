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
#include "typed.h"

enum { ALL = ELEMENTS_ALL, NUMBER = ELEMENTS_NUMBER, INTEGER = ELEMENTS_INTEGER, FLOAT = ELEMENTS_FLOAT };

static const Builtin builtins[] = {
    {"+", "xx", 'x', NUMBER, "scalar_arithmetic$a('+', $0, $1)", NULL},
    {"-", "xx", 'x', NUMBER, "scalar_arithmetic$a('-', $0, $1)", NULL},
    {"*", "xx", 'x', NUMBER, "scalar_arithmetic$a('*', $0, $1)", NULL},
    {"/", "xx", 'x', NUMBER, "scalar_arithmetic$a('/', $0, $1)", NULL},
    {"%", "xx", 'x', INTEGER, "scalar_rem($0, $1)", NULL},
    {"-", "x", 'x', ALL, "scalar_neg($0)", NULL},
    {"&", "xx", 'x', ALL, "scalar_and($0, $1)", NULL},
    {"|", "xx", 'x', ALL, "scalar_or($0, $1)", NULL},
    {"^", "xx", 'x', ALL, "scalar_xor($0, $1)", NULL},
    {"~", "x", 'x', ALL, "scalar_not($0)", NULL},
    {"<<", "xi", 'x', INTEGER, "scalar_shl($0, $1)", NULL},
    {">>", "xi", 'x', INTEGER, "scalar_shr($0, $1)", NULL},
    {"==", "xx", 'b', ALL, "scalar_compare($0, $1) == ORDER_EQUAL", "$0 == $1"},
    {"!=", "xx", 'b', ALL, "scalar_compare($0, $1) != ORDER_EQUAL", "$0 != $1"},
    {"<", "xx", 'b', ALL, "scalar_compare($0, $1) == ORDER_LESS", NULL},
    {">", "xx", 'b', ALL, "scalar_compare($0, $1) == ORDER_GREATER", NULL},
    {"<=", "xx", 'b', ALL, "scalar_compare($0, $1) & (ORDER_LESS | ORDER_EQUAL)", NULL},
    {">=", "xx", 'b', ALL, "scalar_compare($0, $1) & (ORDER_GREATER | ORDER_EQUAL)", NULL},
    {"!", "b", 'b', 0, "!$0.bits", NULL},
    {"&&", "bb", 'b', 0, "$0.bits && $1.bits", NULL},
    {"||", "bb", 'b', 0, "$0.bits || $1.bits", NULL},
    {"?", "bxx", 'x', ALL, "($0.bits ? $1 : $2)", "($0.bits ? $1 : $2)"},

    {"convert", "Tx", 't', ALL, "scalar_convert($e, $1)", NULL},
    {"as", "Tx", 't', ALL, "scalar_reinterpret($e, $1)", NULL},
    {"identical", "xx", 'b', ALL, "$0.bits == $1.bits", "$0 == $1"},
    {"abs", "x", 'x', NUMBER, "scalar_abs($0)", NULL},
    {"min", "xx", 'x', NUMBER, "scalar_min($0, $1)", NULL},
    {"max", "xx", 'x', NUMBER, "scalar_max($0, $1)", NULL},
    {"fma", "xxx", 'x', FLOAT, "scalar_fma($0, $1, $2)", NULL},
    {"sqrt", "x", 'x', FLOAT, "scalar_sqrt($0)", NULL},
    {"floor", "x", 'x', FLOAT, "scalar_floor($0)", NULL},
    {"ceil", "x", 'x', FLOAT, "scalar_ceil($0)", NULL},
    {"trunc", "x", 'x', FLOAT, "scalar_trunc($0)", NULL},
    {"round", "x", 'x', FLOAT, "scalar_round($0)", NULL},
    {"is_nan", "x", 'b', ALL, "scalar_is_nan($0)", NULL},
    {"fits_signed", "xi", 'b', INTEGER, "scalar_fits_signed($0, (int64_t)$1.bits)", NULL},
    {"fits_unsigned", "xi", 'b', INTEGER, "scalar_fits_unsigned($0, (int64_t)$1.bits)", NULL},
    {"is_power_of_two", "x", 'b', INTEGER, "scalar_is_power_of_two($0)", NULL},
    {"log2", "x", 'x', INTEGER, "scalar_log2($0)", NULL},
    {"mul_high", "xx", 'x', INTEGER, "scalar_mul_high($0, $1)", NULL},
    {"count_ones", "x", 'x', INTEGER, "scalar_count_ones($0)", NULL},
    {"byte_swap", "x", 'x', INTEGER, "scalar_byte_swap($0)", NULL},

    {"bits", "T", 'n', 0, "$0->lane_bits", NULL},
    {"lanes", "T", 'n', 0, "$n", NULL},
    {"bytes", "T", 'n', 0, "$0->element_count * $0->lane_bits / 8", NULL},
    {"is_signed", "T", 'b', 0, "element_is_signed($0->element)", NULL},
    {"is_float", "T", 'b', 0, "element_is_float($0->element)", NULL},

    {"load", "Ti", 't', 0, "scalar_load($e, scalar_address($1), $w)", NULL},
    {"store", "ix", 'e', ALL, "scalar_store(scalar_address($0), $l, $1)", NULL},

    {"relaxed", "", 'b', 0, "$m->relaxed", NULL},
    {"has_fma", "", 'b', 0, "$m->traits.has_fma", NULL},
    {"true", "", 'b', 0, "true", NULL},
    {"false", "", 'b', 0, "false", NULL},
    {"known", "v", 'b', 0, "$0->known", NULL},
    {"form", "v", 'b', 0, "value_has($0, OP_FLAG_FORM)", NULL},
    {"once", "v", 'b', 0, "value_has_one_use($0)", NULL},
    {"carried", "v", 'b', 0, "value_is_carried($0)", NULL},

    {"shape", "S", 'l', 0, "$0->shape", NULL},
    {"rank", "S", 'n', 0, "type_rank($0)", NULL},
    {"count", "l", 'n', 0, "$0->count", NULL},
    {"[", "li", 'i', 0, "list_item($0, (int64_t)$1.bits)", NULL},
    {"compose", "ll", 'l', 0, "list_compose($m, $0, $1)", NULL},
    {"drop", "li", 'l', 0, "list_drop($m, $0, (int64_t)$1.bits)", NULL},
    {"plus", "ll", 'l', 0, "list_plus($m, $0, $1)", NULL},
    {"iota", "i", 'l', 0, "list_iota($m, (int64_t)$0.bits)", NULL},
};

const Builtin *find_builtin(const char *name, size_t parameter_count) {
    for (size_t i = 0; i < COUNT_OF(builtins); i++)
        if (same_text(builtins[i].name, name) && strlen(builtins[i].parameters) == parameter_count) return &builtins[i];
    return NULL;
}
