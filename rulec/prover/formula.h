// Formulas about single numbers: what a rule becomes once its types are chosen. Equal ones are one object, and
// constants are folded by the builtins' C code, which is the interpreter's arithmetic.
#ifndef INGOT_PROVER_FORMULA_H
#define INGOT_PROVER_FORMULA_H

#include "ir/meaning.h"
#include "typed.h"

typedef enum FormulaKind {
    FORMULA_CONSTANT,
    FORMULA_VARIABLE, // `name`; a function of its arguments, as a vector is of the lane
    FORMULA_OPAQUE,   // the same for the op `name`, of which nothing is known
    FORMULA_LOAD,     // from the memory that the rule finds
    FORMULA_CALL,     // `builtin`. A type among the arguments is a zero of its element
} FormulaKind;

typedef struct Formula Formula;
struct Formula {
    FormulaKind kind;
    Element element;
    const char *name;
    const Builtin *builtin;
    Formula **arguments;
    size_t count;
    Scalar value; // of a constant; of any other, in the latest evaluation
    size_t id;    // above those of its arguments
};
typedef ARRAY(Formula *) Formulas;

// Lives in the module's scratch arena.
typedef struct Pool {
    Module *module;
    Table table;
    size_t count;
    bool hard; // its formulas are worth more of the solver's steps
} Pool;

static inline Pool pool_create(Module *module) { return (Pool){module, .table = {.arena = module->scratch}}; }

Formula *formula_make(Pool *pool, Formula wanted);
Formula *formula_constant(Pool *pool, Scalar value);
Formula *formula_integer(Pool *pool, Element element, int64_t number);
Formula *formula_variable(Pool *pool, Element element, const char *name);
Formula *formula_call(Pool *pool, const Builtin *builtin, Element element, Formula **arguments, size_t count);
Formula *formula_convert(Pool *pool, Element element, Formula *x);

// The builtin of that name, whose result is a bool or has the type of its last `x`.
#define APPLY(pool, name, ...)                                                                                         \
    formula_apply(pool, name, (Formula *[]){__VA_ARGS__}, COUNT_OF(((Formula *[]){__VA_ARGS__})))
Formula *formula_apply(Pool *pool, const char *name, Formula **arguments, size_t count);

static inline bool is_constant(const Formula *formula) { return formula->kind == FORMULA_CONSTANT; }
static inline bool is_zero(const Formula *formula) { return is_constant(formula) && !formula->value.bits; }

// `root` and all that it depends on, arguments first.
Formulas formula_parts(const Pool *pool, Formula *root);

// The argument or the result of a builtin's C code.
typedef struct Concrete {
    Scalar number;
    const Type *type;
    const List *list;
} Concrete;

// Runs the C code, unless that asks about more than its arguments. `element` is the result's.
bool fold_builtin(Module *module, const Builtin *builtin, Element element, const Concrete *arguments, Concrete *result);

// An edge case or any number; if `tame`, a small one on which floats hardly round.
Scalar sample_number(Element element, uint64_t seed, bool tame);
// Gives each part a value. Variables and memory take theirs from the seed.
void formulas_sample(const Pool *pool, const Formulas *parts, uint64_t seed, bool tame);
// The same where all but the calls have their values.
void formulas_recompute(const Pool *pool, const Formulas *parts);

// Equal bits, or two NaNs; if `roughly`, floats may differ by what rounding explains for tame numbers.
bool numbers_agree(Scalar left, Scalar right, bool roughly);
static inline bool is_finite(Scalar number) { return __builtin_isfinite(scalar_to_double(number)); }
void print_number(Buffer *text, Scalar number);

#endif
