// The parsers as targets for fuzzing. Each takes any bytes, and aborts on a finding. A refusal is not one.
#ifndef INGOT_TESTS_FUZZ_TARGETS_H
#define INGOT_TESTS_FUZZ_TARGETS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct Input {
    const uint8_t *bytes;
    size_t size;
    bool is_hurried; // then the larger a model is, the less often it goes on from import to code generation
} Input;

typedef enum Syntax { SYNTAX_BYTES, SYNTAX_WORDS, SYNTAX_PROTOBUF, SYNTAX_TEXT } Syntax;

typedef struct FuzzTarget {
    const char *name;
    void (*run)(Input input);
    Syntax syntax;
} FuzzTarget;

// Exits if there is none of that name.
const FuzzTarget *fuzz_target(const char *name);

void fuzz_npy(Input input);
void fuzz_npz(Input input);

#endif
