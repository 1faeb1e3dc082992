// How assembly text spells a symbol, whose name may hold any character.
#ifndef INGOT_CODEGEN_ASSEMBLY_NAME_H
#define INGOT_CODEGEN_ASSEMBLY_NAME_H

#include "ir/module.h"

// The name itself, or the name in quotes. What GNU as misreads even in quotes becomes `#` and two hexadecimal digits
// in a local symbol, and is refused in any other, which would no longer link.
const char *assembly_name(Arena *arena, const Symbol *symbol);

#endif
