// What the two halves of the program generator share: `random_value.c` writes expressions and memory accesses, and
// `random_program.c` writes statements and functions.
#ifndef INGOT_TESTS_RANDOM_WRITER_H
#define INGOT_TESTS_RANDOM_WRITER_H

#include "ir/builder.h"
#include "random_program.h"
#include "support.h"

enum { MAX_VARIABLES = 60, MAX_PALETTE = 7, MAX_REGIONS = 8, MAX_CALLEES = 3, RECENT_VALUES = 8, REGION_BYTES = 64 };

// A program is written as assignments to variables. The first is the cursor, which points to REGION_BYTES of memory.
// It is no operand of arithmetic, since addresses differ from run to run.
enum { CURSOR, FIRST_VARIABLE };

// The values that the place being written may use.
typedef struct Scope {
    Value *variables[MAX_VARIABLES];
    Value *recent[RECENT_VALUES]; // each may be null
} Scope;

// Memory that has been written in full, and is aligned to 8.
typedef struct Region {
    Value *base;
    size_t size;
} Region;

typedef struct Writer {
    Module *module;
    uint64_t seed;
    Dialect dialect;
    ARRAY(const Type *) types;        // all that fit a register
    const Type *palette[MAX_PALETTE]; // the variables' types; the first is `u64`
    size_t palette_count;
    Global *state, *table; // writable and read-only
    Function *callees[MAX_CALLEES];
    size_t callee_count;
    size_t logged; // bytes

    Function *function;
    Builder builder;
    Scope scope;
    size_t variable_count;
    Region regions[MAX_REGIONS]; // the first is the start of the program's memory
    size_t region_count;
    int statements_left;
} Writer;

static inline size_t below(Writer *writer, size_t limit) { return (size_t)(random_next(&writer->seed) % limit); }
static inline bool one_in(Writer *writer, size_t count) { return !below(writer, count); }
static inline const Type *scalar_type(Writer *writer, Element element) { return type_scalar(writer->module, element); }

void choose_types(Writer *writer);
// Mostly one of the palette.
const Type *random_type(Writer *writer);
const Type *random_integer_type(Writer *writer);

Value *random_constant(Writer *writer, const Type *type);
Value *random_value(Writer *writer, const Type *type, int depth);
Value *random_condition(Writer *writer);
// An op of the table that has no result.
void write_effect(Writer *writer);
// Offers a value to the expressions that follow.
void remember(Writer *writer, Value *value);

// Something for the cursor to point to.
Value *random_pointer(Writer *writer);
Value *random_load(Writer *writer, const Type *type);
void random_store(Writer *writer, Value *value);
// Stores the value where it is seldom overwritten, so that a wrong one shows.
void observe(Writer *writer, Value *value);

#endif
