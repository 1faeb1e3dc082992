// TFLite's builtin operators, each as the op that it equals.
#ifndef INGOT_IMPORT_TFLITE_BUILTINS_H
#define INGOT_IMPORT_TFLITE_BUILTINS_H

#include <stdint.h>

typedef enum OptionKind {
    OPTION_END,
    OPTION_UNUSED,
    OPTION_BYTE, // a boolean or an enumeration
    OPTION_INTEGER,
    OPTION_REAL,
    OPTION_TEXT,
    OPTION_INTEGERS,
    OPTION_REALS,
    OPTION_SUBGRAPH,
    OPTION_MIRROR_MODE, // an enumeration that the op takes as text
    OPTION_LAST_INPUT,  // an integer that the op takes as an input
} OptionKind;

// One field of a builtin's options, which are listed in the schema's order.
typedef struct Option {
    OptionKind kind;
    const char *name;
    const char *attribute; // what the op calls it, if not `name`
    int otherwise;
} Option;

// What the op makes of quantized operands, if the builtin has no `Quantized.` row.
typedef enum Arithmetic {
    ON_REALS,
    ON_WEIGHTS,  // the same, and a wide integer is a quantized bias
    ON_ORDER,    // takes the plain integers if the quantizations agree
    ON_ELEMENTS, // always takes them
} Arithmetic;

typedef struct Builtin {
    const char *name;
    const char *op; // null if there is none. TensorFlow lacks those that start with `Lite.`
    Arithmetic arithmetic;
    const Option *options;
    const char *type_attribute; // gets the type of the last output
    uint64_t states;            // a bit for each input that it updates
} Builtin;

// Those that the reader treats apart.
enum {
    BUILTIN_CONCATENATION = 2,
    BUILTIN_RESHAPE = 22,
    BUILTIN_CUSTOM = 32,
    BUILTIN_PAD = 34,
    BUILTIN_SPACE_TO_BATCH_ND = 38,
    BUILTIN_STRIDED_SLICE = 45,
    BUILTIN_PADV2 = 60,
    BUILTIN_CALL_ONCE = 129,
};

// Null for a code that is not listed.
const Builtin *lite_builtin(int64_t code);

#endif
