// Makes a function's blocks and values from the text of its body.
#ifndef INGOT_IR_BODY_PARSER_H
#define INGOT_IR_BODY_PARSER_H

#include "ir/statements.h"

// From after the opening brace to the closing one. The function has its `parameters`, and all symbols exist.
// `ops` is a cache of ops by name, which starts empty.
void read_body(Lexer *lexer, Function *function, const Declarations *parameters, Table *ops);

#endif
