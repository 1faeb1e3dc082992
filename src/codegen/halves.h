// Lets a vector that is wider than the machine's registers run as several narrower ones.
#ifndef INGOT_CODEGEN_HALVES_H
#define INGOT_CODEGEN_HALVES_H

#include "ir/function.h"

// Halves block parameters, and the ops that treat both halves alike, until they fit. Other ops keep their type.
void split_into_halves(Function *function);

#endif
