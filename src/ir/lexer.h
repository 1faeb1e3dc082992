// Splits IR text into tokens, and reports errors at their place in it.
#ifndef INGOT_IR_LEXER_H
#define INGOT_IR_LEXER_H

#include "ir/module.h"

#include <string.h>

typedef enum TokenKind {
    TOKEN_END,
    TOKEN_NEWLINE, // one for any run of line ends, and none after a comma or inside ( ) or [ ]
    TOKEN_WORD,
    TOKEN_NUMBER, // whatever starts as one; `notation.h` decides if it is
    TOKEN_VALUE,
    TOKEN_SYMBOL,
    TOKEN_TYPE_NAME,
    TOKEN_STRING,
    TOKEN_PUNCTUATION,
} TokenKind;

// Lines and columns count from 1, and a column counts bytes.
typedef struct Place {
    uint32_t line, column;
} Place;

typedef struct Token {
    TokenKind kind;
    const char *text; // as written, with its sigil and quotes
    size_t length;
    Place place;
} Token;

// A copy goes on independently, so it serves to look ahead or to come back.
typedef struct Lexer Lexer;
struct Lexer {
    Module *module;
    const char *path, *start, *end;
    const char *next, *line_start;
    uint32_t line;
    size_t open_brackets;
    Token token;                                                 // the first one not yet taken
    Function *(*find_routine)(Module *module, const char *name); // in the prelude, which has symbols of its own
    Token (*scan)(Lexer *lexer);                                 // skips space and reads a token
};

static inline bool is_digit(char character) { return character >= '0' && character <= '9'; }
static inline bool is_name_character(char character) {
    return is_digit(character) || (character >= 'a' && character <= 'z') || (character >= 'A' && character <= 'Z') ||
           character == '_' || character == '.';
}

// 16 for what is no digit.
static inline unsigned digit_value(char character) {
    if (is_digit(character)) return (unsigned)(character - '0');
    if (character >= 'a' && character <= 'f') return (unsigned)(character - 'a') + 10;
    return character >= 'A' && character <= 'F' ? (unsigned)(character - 'A') + 10 : 16;
}

static inline bool token_is(const Token *token, const char *text) {
    return token->length == strlen(text) && !memcmp(token->text, text, strlen(text));
}

// Takes a prefix off a token.
bool token_strip(Token *rest, const char *prefix);

// For a message: the token in quotes and shortened, or what it stands for.
const char *token_describe(const Lexer *lexer, const Token *token);

// Skips a byte order mark and the lines before the first token.
Lexer lexer_create(Module *module, const char *path, const char *text, size_t size);
// For a language with other tokens, whose scanner may use `lexer_skip_string` at an opening quote.
Lexer lexer_create_for(Module *module, const char *path, const char *text, size_t size, Token (*scan)(Lexer *lexer));
void lexer_skip_string(Lexer *lexer);
Token lexer_take(Lexer *lexer);
// The token after the current one.
Token lexer_peek(const Lexer *lexer);
bool lexer_accept(Lexer *lexer, const char *text);
void lexer_expect(Lexer *lexer, const char *text);
Token lexer_expect_kind(Lexer *lexer, TokenKind kind, const char *what);
// Steps through a list after its opening bracket, as the condition of `for (size_t i = 0; ...; i++)`. Takes the comma
// before item `index`, or gives false and takes `closer`. A last comma is allowed.
bool lexer_next_item(Lexer *lexer, size_t index, const char *closer);

// Refuses the text with `path:line:column: cause`, the source line and a caret. Further lines of the message follow.
_Noreturn void lexer_fail(const Lexer *lexer, Place place, const char *format, ...) PRINTF_LIKE(3);
_Noreturn void lexer_fail_expected(const Lexer *lexer, const char *what);

#endif
