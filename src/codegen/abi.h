// The description of a C calling convention, and the places that it gives to arguments and results.
//
// A value travels in pieces that each fit a register. The first of these that applies decides how:
//   1. A float, a vector, or a struct of a few of them takes a register of its own class for each.
//   2. An integer or a small struct is cut into words.
//   3. Anything else is copied to the stack, or replaced by the address of a copy.
// A vector that fits no register counts as a struct of its lanes, and several results as a struct of them all.
#ifndef INGOT_CODEGEN_ABI_H
#define INGOT_CODEGEN_ABI_H

#include "codegen/registers.h"
#include "ir/module.h"

typedef struct RegisterList {
    const Register *items;
    size_t count;
} RegisterList;

// What holds for arguments, or for results.
typedef struct Convention {
    // By class. Scalar floats keep to the list of CLASS_FLOAT unless its `items` are null, even in vector registers.
    RegisterList registers[CLASS_COUNT];
    size_t members;            // the most floats or vectors of one type in a struct under rule 1
    bool mixed_members;        // their types may differ, and one may be an integer, but no pointer
    size_t small_bytes;        // the largest struct under rule 2
    size_t small_vector_bytes; // the largest vector, if that is more
    bool small_power_of_two;   // its size must be one
    bool float_words;          // a word that holds no integer travels as a float
} Convention;

// What happens to an argument for which too few registers are left.
typedef enum Shortage {
    SHORTAGE_STACK,          // all of it goes to the stack
    SHORTAGE_STACK_FOR_GOOD, // and no later argument gets a register of that class
    SHORTAGE_SPLIT,          // floats are cut into words, and words take the last general registers and then the stack
} Shortage;

typedef struct Abi {
    // Where `--abi` has a choice: this one, and the same with floats and vectors as integers. Otherwise null.
    const char *name, *soft_name;
    Convention arguments, results;
    Shortage shortage;
    bool by_reference; // under rule 3, or with a save area a vector of over two words. A result always is
    bool save_area;    // every argument has its words on the stack, and uses up the general registers of those words
    bool even_pairs, unnamed_even_pairs; // an argument that is aligned to two words starts in an even register
    int extended_bytes;                  // whoever sends a narrower integer extends it to this size
    bool u32_extends_sign;
    int unnamed_float_bytes; // the widest register under rule 1 for an argument that stands for `...`
    // A vector under rule 1 never travels as words: if it gets no register it lies at the start of its stack words.
    bool vectors_apart;
    int least_vector_bytes; // otherwise one that is narrower than this, or than a word, never falls under rule 1
    bool variadic_vectors_on_stack; // the named ones too
    int refused_vector_bytes;       // C passes a vector of this size in registers that Ingot lacks; or 0

    const Register *callee;         // holds the address in an indirect call
    const Register *result_address; // of a result in memory; if null, that is the first argument
    const Register *float_count;    // tells a variadic function how many float registers it is given; or null
    bool returns_result_address;

    RegisterSet preserved[CLASS_COUNT]; // by a callee
    int preserved_bytes[CLASS_COUNT];   // how much of each such register; a wider value does not survive a call
    int word_bytes;                     // a stack argument takes whole words, and is aligned as a field would be
    int least_alignment;                // but to a word only, if that is less than this
    int stack_alignment;                // at a call
    int linkage_bytes;                  // what a caller keeps free at its stack pointer, below the stack arguments
    bool back_chain;          // any function that has a frame keeps those bytes free, even if it calls nothing
    int return_address_bytes; // what the call instruction, or else `enter`, puts on top of a frame
    bool has_link_register;   // only a function that calls keeps that address there, and every frame is aligned
} Abi;

// The registers of a class in which a value of this size does not survive a call.
static inline RegisterSet destroyed_by_call(const Abi *abi, RegisterClass kind, int bytes) {
    return bytes > abi->preserved_bytes[kind] ? ~(RegisterSet)0 : ~abi->preserved[kind];
}

// The bytes of a value from `offset` on, as a scalar or a vector. A place on the stack is as the caller sees it.
typedef struct Piece {
    const Type *type;
    size_t offset;
    Location place;
} Piece;

// How one value travels.
typedef struct Passage {
    const Type *type;  // what it is converted to first: a u32 to i64 by way of i32
    bool by_reference; // then `type` is `ptr`
    ARRAY(Piece) pieces;
} Passage;

// Hands out the places of one call's arguments. All that it gives is in the scratch arena.
typedef struct Passing {
    Module *module;
    const Abi *abi;
    const Convention *convention;
    bool sends; // or else receives, and so has nothing to extend
    size_t taken[CLASS_COUNT];
    int64_t stack_bytes, stack_alignment; // so far
} Passing;

Passing passing_start(Module *module, bool sends);
// `unnamed` says that the argument stands for `...`, and so is promoted as in C.
Passage pass_argument(Passing *passing, const Type *type, bool unnamed);
// What the caller keeps free at its stack pointer for the arguments so far.
int64_t passing_stack_bytes(const Passing *passing);
// Comes before the arguments. By reference, its one piece is the address that the caller passes.
Passage pass_result(Passing *arguments, const Type *type);

#endif
