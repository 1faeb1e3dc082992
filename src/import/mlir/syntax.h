// MLIR text as a tree of operations in their generic form, whichever form the text has.
#ifndef INGOT_IMPORT_MLIR_SYNTAX_H
#define INGOT_IMPORT_MLIR_SYNTAX_H

#include "import/tensorflow/graph.h"
#include "ir/lexer.h"
#include "ir/scalar.h"

// A tensor's type. Any other is taken for a tensor of rank 0.
typedef struct MlirType MlirType;
struct MlirType {
    TfType element;
    TfShape shape;
    const MlirType *content; // of a resource or a variant, or null
};

typedef ARRAY(MlirType) MlirTypes;

// A dictionary is a list whose items have names. A unit attribute is the integer 1, and any symbol is a function.
typedef ARRAY(TfAttribute) MlirAttributes;

// `%name#number` among operands, and `%name:number` among results.
typedef struct MlirValue {
    Token name;
    size_t number;
} MlirValue;

typedef ARRAY(MlirValue) MlirValues;

// The name of the node that a location tells of, or else an alias which the text defines further on.
typedef struct MlirLocation {
    const char *name;
    Token alias;
} MlirLocation;

typedef struct MlirOperation MlirOperation;

// It has one block.
typedef struct MlirRegion {
    MlirValues arguments;
    MlirTypes types;
    ARRAY(MlirOperation *) operations;
} MlirRegion;

struct MlirOperation {
    const char *name; // without the dialect, if that is `builtin`, `func`, `std` or `arith`
    Place place;
    MlirLocation location;
    MlirValues results, operands;
    size_t result_count;
    MlirTypes operand_types, result_types; // may be missing from a custom form
    MlirAttributes attributes;
    ARRAY(MlirRegion) regions;
};

typedef struct MlirParser MlirParser;

typedef struct MlirSymbol {
    TfFunction function; // its context is this symbol
    MlirParser *parser;
    Place place;                     // of the first mention
    const MlirOperation *definition; // or null
} MlirSymbol;

struct MlirParser {
    Session *session;
    Arena *arena;
    Lexer lexer;
    int depth;
    Table symbols;                                // by name
    Table types, attributes, names;               // what aliases stand for; a location stands for its node's name
    ARRAY(MlirSymbol *) definitions;              // in the order of the text
    TfGraph *(*read)(const TfFunction *function); // for every symbol
    const TfAttribute *initializers;              // a list of functions, or null
    bool writes_variables;
    uint32_t variable_elements; // a bit for each TfType that a variable is seen to hold
};

// ---- lexer.c

// Aliases and a dialect's types and attributes are TOKEN_TYPE_NAME, and a block's label is TOKEN_VALUE.
Token mlir_scan(Lexer *lexer);
// Goes on from a place inside the current token.
void mlir_resume(Lexer *lexer, const char *at);
static inline bool mlir_at(const MlirParser *parser, const char *text) { return token_is(&parser->lexer.token, text); }
// What a token spells, without sigil, quotes and escapes. A zero byte follows it.
Data mlir_text(MlirParser *parser, Token token);
static inline const char *mlir_name(MlirParser *parser, Token token) {
    return (const char *)mlir_text(parser, token).bytes;
}
// The bytes of a string `"0x00ff"`.
Data mlir_hex(MlirParser *parser, Token token);
// Takes tokens up to and with the bracket that closes one already taken.
void mlir_skip_rest(MlirParser *parser);
// Bounds recursion. The caller lowers `depth` again.
void mlir_descend(MlirParser *parser);

// ---- type.c

MlirType mlir_parse_type(MlirParser *parser);
// `2x?x3` or `*`, with any `x` after it.
TfShape mlir_parse_shape(MlirParser *parser);
// `a, b` or `(a, b) -> c`. The first gives results only.
void mlir_parse_signature(MlirParser *parser, MlirTypes *operands, MlirTypes *results);

// ---- attribute.c

TfAttribute mlir_parse_attribute(MlirParser *parser);
// Adds the entries of `{a = 1, b}`.
void mlir_parse_dictionary(MlirParser *parser, MlirAttributes *attributes);
// Takes `loc(...)` if it is there.
MlirLocation mlir_parse_location(MlirParser *parser);
MlirSymbol *mlir_symbol(MlirParser *parser, const char *name, Place place);
TfAttribute mlir_list(MlirAttributes items);
// These give null unless there is one of that name and kind. The dictionary may be null.
const TfAttribute *mlir_entry(const TfAttribute *dictionary, const char *name, TfKind kind);
const TfAttribute *mlir_attribute(const MlirOperation *operation, const char *name, TfKind kind);

// ---- elements.c

// A float may be given by its bits.
Scalar mlir_number(const MlirParser *parser, Token token, Element element);
// Null, with nothing taken, unless a tensor comes next.
const TfTensor *mlir_parse_elements(MlirParser *parser);

// ---- operation.c

// Reads the whole text, and defines its symbols.
void mlir_parse(MlirParser *parser);

#endif
