// How IR text writes numbers, strings, symbols and types, and lays out an op. Nothing here depends on the locale.
#ifndef INGOT_IR_NOTATION_H
#define INGOT_IR_NOTATION_H

#include "ir/lexer.h"
#include "ir/scalar.h"

// The shortest text that reads back with the same bits.
void write_number(Buffer *text, Scalar number);
bool token_is_number(const Token *token);
Scalar token_to_number(const Lexer *lexer, const Token *token, Element element);
int64_t read_integer_between(Lexer *lexer, int64_t lowest, int64_t highest, const char *what);
// `(1, 2, 3)`, as dense elements.
void read_elements(Lexer *lexer, Element element, bool big_endian, Buffer *bytes);
void write_elements(Buffer *text, Element element, bool big_endian, const uint8_t *bytes, size_t count);
void write_list(Buffer *text, const List *list);
// `scale 0.5 zero -128`, or nothing. The writer starts with a space.
Scaling read_scaling(Lexer *lexer);
void write_scaling(Buffer *text, Scaling scaling);

// Whether a name needs no quotes.
bool is_plain_name(const char *name);
void write_string(Buffer *text, const char *string);
// In quotes if need be; a symbol after its `@`.
void write_name(Buffer *text, const char *name);
void write_symbol(Buffer *text, const char *name);
// Refuses one that is not defined.
Symbol *read_symbol(Lexer *lexer);
// With a space after it, or nothing for a local symbol.
void write_linkage(Buffer *text, Linkage linkage);
void read_string(Lexer *lexer, Buffer *bytes);
// The text of a word, value, symbol or string, without sigil or quotes, in the module's arena.
const char *token_to_name(const Lexer *lexer, const Token *token);

// `hex "00ff"`. The reader starts after the word.
void write_hex(Buffer *text, const uint8_t *bytes, size_t size);
void read_hex(Lexer *lexer, Buffer *bytes);

// The scalar or vector type that a word names, or null. `type_print` writes types.
const Type *token_to_type(const Lexer *lexer, const Token *token);
const Type *read_type(Lexer *lexer);
// The same, or several tensors in parentheses.
const Type *read_result_type(Lexer *lexer);
// `$name = {x: f32, y: f32}`.
const Type *read_type_definition(Lexer *lexer);
// The whole statement, as a line.
void write_type_definition(Buffer *text, const Type *type);
// Refuses a struct that would be empty, too deep or too large, or hold a tensor.
void check_fields(const Lexer *lexer, Place place, const Type *const *fields, size_t count);

// An op with one attribute writes it without brackets if that cannot be taken for an operand.
static inline bool op_has_bare_attribute(const Op *op) {
    return op->attribute_count == 1 &&
           (op->attributes[0].kind == ATTRIBUTE_SYMBOL || (!op->operand_count && !(op->flags & OP_FLAG_VARIADIC)));
}

// An indirect call writes its arguments in parentheses after its first operand.
static inline bool op_calls_operand(const Op *op) {
    return op->code == OP_CALL_INDIRECT || op->code == OP_CALL_VARIADIC;
}

#endif
