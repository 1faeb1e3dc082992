// A module: the functions and data that become one object, and the settings under which they are compiled.
#ifndef INGOT_IR_MODULE_H
#define INGOT_IR_MODULE_H

#include "base/array.h"
#include "base/table.h"
#include "ir/op.h"
#include "ir/traits.h"

typedef struct Function Function;
typedef struct Global Global;

typedef enum Linkage {
    LINKAGE_LOCAL,
    LINKAGE_EXPORTED,
    LINKAGE_EXTERNAL, // defined in another object
} Linkage;

// Exactly one of `function` and `global` is set.
typedef struct Symbol {
    const char *name;
    Linkage linkage;
    uint32_t id; // below the module's `symbol_count`, for side tables
    Function *function;
    Global *global;
    bool address_taken; // so that code outside the module may call even a local function
} Symbol;

// A pointer inside data, which the linker or loader fills in.
typedef struct DataAddress {
    size_t offset;
    Symbol *symbol;
    int64_t addend;
} DataAddress;

struct Global {
    Symbol symbol;
    size_t size, alignment;
    bool writable;
    // The contents in the target's byte order. Weights have `produce` instead, which writes all `size` bytes straight
    // to their place in the output, so that they are never held twice. With neither, the contents are zero.
    const uint8_t *bytes;
    void (*produce)(const Global *global, uint8_t *destination);
    void *recipe;                 // for `produce`
    ARRAY(DataAddress) addresses; // by ascending offset; the contents have zeros in their place
    const Type *element;          // if the text gave all of it as numbers of one type
};

// An integer `q` stands for `(q - zero) * scale`, unless the scale is 0.
typedef struct Scaling {
    float scale;
    int64_t zero;
} Scaling;

// A named parameter or result. A model's names may hold any character.
typedef struct Port {
    const char *name;
    const Type *type;
    Scaling scaling;
} Port;
typedef ARRAY(Port) Ports;

typedef enum StateKind {
    STATE_INPUT, // that is paired with an output
    STATE_VARIABLE,
    STATE_WEIGHT,    // that a step trains
    STATE_OPTIMIZER, // what a step keeps besides
} StateKind;

// What the entries of a model keep in the context.
typedef struct ModelState {
    Port port;
    const void *first; // its elements after `init`, in the host's byte order; null for zeros
    StateKind kind;
    size_t offset; // once `place_states` has run
} ModelState;

// Such states follow all others, with the weights first.
static inline bool state_is_saved(const ModelState *state) { return state->kind >= STATE_WEIGHT; }

// What a generated function returns. A status keeps its number for good.
typedef enum ModelStatus {
    MODEL_OK = 0,
    MODEL_INDEX_OUT_OF_RANGE = 1,
    MODEL_ASSERTION_FAILED = 2,
    MODEL_UNSUPPORTED_CPU = 3,
    MODEL_WRONG_SAVED_STATE = 4,
} ModelStatus;

// An exported tensor function once it is lowered to `i32 function(ptr context, ptr inputs..., ptr outputs...)`.
typedef struct ModelEntry {
    Function *function;
    Ports inputs, outputs;
    bool is_step;
} ModelEntry;

typedef struct FiredRule {
    const char *name, *text;
    size_t count;
} FiredRule;

typedef struct FiredRules {
    ARRAY(FiredRule *) rules; // in the order of their first firing
    Table seen;
    ARRAY(struct Value *) recycled; // removed, and then free to become other values with the same ids
} FiredRules;

// Memory of this process, and the address at which interpreted code finds it.
typedef struct HostRegion {
    uint64_t address, size;
    void *bytes;
} HostRegion;

struct Module {
    Session *session;
    Arena *arena;   // the session's
    Arena *scratch; // the session's

    const char *prefix;    // of a model's exported symbols
    bool relaxed;          // `--fp fast`
    bool no_winograd;      // `--no-winograd`
    bool external_weights; // large ones lie outside the image, wherever the loader is told
    bool shapes_vary;      // and programs for other shapes are to share them
    bool soft_float;       // `--soft-float`
    bool soft_abi;         // and other objects pass floats and vectors as integers too
    int threads;           // the most tasks of one kernel; below 2, a model has no parallel entries
    Traits traits;
    const Traits *hardware;      // under `soft_float`, the traits without it
    const struct Target *target; // only code generation and output look inside
    const Op *machine_ops;       // the target's op table
    size_t machine_op_count;
    const struct Constraints *machine_constraints; // one for each of those
    const struct RuleSet *const *machine_rules;    // that select them
    size_t machine_rule_set_count;
    const struct RegisterFile *machine_registers;       // by class
    FiredRules *fired;                                  // null unless someone asks
    void (*on_remark)(void *context, const char *line); // or null
    void *remark_context;
    void (*on_step)(void *context, const char *step, const char *function); // or null
    void *step_context;
    struct Recording *recording; // null unless a page is to show the compilation
    struct Profile *profile;     // null unless the entries are to mark their kernels

    ARRAY(Function *) functions;
    ARRAY(Global *) globals;
    uint32_t symbol_count;
    Global *constant_pool, *jump_tables; // of the latest image, and not among the globals

    ARRAY(ModelEntry) entries;
    ARRAY(ModelState) states;
    size_t context_size;

    ARRAY(HostRegion) host_regions; // by ascending address, where a `ptr` is too narrow for the host's

    ARRAY(const Type *) defined_types; // by the text, in its order
    Table symbols, types, type_names, lists;
    Table routines; // from their names in the prelude
    const Type *scalar_types[ELEMENT_COUNT + 1];
    const Function *prelude[OP_COUNT][2]; // for f32 and f64, once parsed
};

Module *module_create(Session *session);

// The name must outlive the module, and is refused if it is taken.
Function *module_add_function(Module *module, const char *name, Linkage linkage);
Global *module_add_global(Module *module, const char *name, Linkage linkage, size_t size, size_t alignment);
// Its name stays taken.
void module_remove_function(Module *module, const Function *function);

Symbol *module_find_symbol(const Module *module, const char *name);
// `stem.N`, which no symbol has yet.
const char *module_fresh_name(Module *module, const char *stem);

static inline const Op *module_op(const Module *module, int code) {
    return code < OP_COUNT ? &generic_ops[code] : &module->machine_ops[code - OP_COUNT];
}

static inline bool has_narrow_pointers(const Module *module) { return module->traits.pointer_bytes == 4; }

// The element that the module's types have for it. Every function that makes a type goes through this.
static inline Element module_element(const Module *module, Element element) {
    return element == ELEMENT_PTR && has_narrow_pointers(module) ? ELEMENT_NARROW_PTR : element;
}

// Writes the `size` bytes of a global.
void global_write(const Global *global, uint8_t *destination);

#endif
