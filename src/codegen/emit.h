// Walks an allocated function and has the target encode it.
#ifndef INGOT_CODEGEN_EMIT_H
#define INGOT_CODEGEN_EMIT_H

#include "codegen/emitter.h"

void emit_function(Emitter *emitter, const Function *function);

#endif
