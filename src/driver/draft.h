// What the API's builder has been given so far. A model is read afresh for each compilation, since the target decides
// the width of a `ptr` and the layout of a struct. So a draft ends as IR text, and the parser is its only judge.
#ifndef INGOT_DRIVER_DRAFT_H
#define INGOT_DRIVER_DRAFT_H

#include "ir/module.h"

// Values and blocks go by their ids, which count from 1 through the whole draft.
typedef ARRAY(uint32_t) Ids;

typedef struct DraftValue {
    uint32_t block;
    const Op *op;     // null for a parameter
    const Type *type; // or null
    const char *name; // of a function's parameter, or null
    Buffer rest;      // of its statement, after the op
    bool used;
} DraftValue;

typedef struct DraftBlock {
    struct DraftFunction *function;
    Ids parameters, instructions;
    uint32_t terminator; // or 0
} DraftBlock;

typedef struct DraftFunction {
    const char *name;
    Linkage linkage;
    bool variadic;
    Ports results;
    Ids blocks; // the entry first
} DraftFunction;

typedef struct DraftData {
    const char *name;
    Linkage linkage;
    bool writable;
    size_t alignment; // 0 for that of the widest elements
    size_t widest;
    Buffer parts;
} DraftData;

typedef struct Draft {
    Module *module; // has the types
    ARRAY(DraftValue) values;
    ARRAY(DraftBlock) blocks;
    ARRAY(DraftFunction *) functions;
    ARRAY(DraftData) data;
} Draft;

static inline DraftValue *draft_value(const Draft *draft, uint32_t id) { return &draft->values.items[id - 1]; }
static inline DraftBlock *draft_block(const Draft *draft, uint32_t id) { return &draft->blocks.items[id - 1]; }

void draft_print(Buffer *text, const Draft *draft);

#endif
