// Splits an `.ops` or `.rules` file into tokens.
#ifndef INGOT_RULEC_LEXER_H
#define INGOT_RULEC_LEXER_H

#include "source.h"

typedef enum TokenKind { TOKEN_END, TOKEN_NAME, TOKEN_INTEGER, TOKEN_FLOAT, TOKEN_SIGN } TokenKind;

typedef struct Lexer {
    Arena *arena;
    Source source;
    // The token that comes next.
    TokenKind kind;
    const char *text;
    Place place;
    size_t start, end;
    size_t previous_end;
} Lexer;

Lexer lexer_open(Arena *arena, const char *path);
void advance(Lexer *lexer);

static inline bool next_is(const Lexer *lexer, const char *text) { return same_text(lexer->text, text); }
bool accept(Lexer *lexer, const char *text);
void expect(Lexer *lexer, const char *text);
const char *expect_name(Lexer *lexer, const char *what);
_Noreturn void fail_expected(const Lexer *lexer, const char *what);
// Skips the next token, and takes what follows it on its line as it stands.
const char *take_line(Lexer *lexer);

#endif
