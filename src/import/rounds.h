// Refuses a model that would run practically for ever, as far as its constants show that.
#ifndef INGOT_IMPORT_ROUNDS_H
#define INGOT_IMPORT_ROUNDS_H

#include "ir/function.h"

// A loop that an input can end counts as one round.
void check_rounds(Module *module);

#endif
