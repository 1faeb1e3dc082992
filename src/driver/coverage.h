// Rule coverage: which rules the tests fire.
#ifndef INGOT_DRIVER_COVERAGE_H
#define INGOT_DRIVER_COVERAGE_H

#include "ir/module.h"

// In a checked build, if $INGOT_FIRED_RULES names a file: appends to it, when the module's session ends, the name of
// each rule that has fired in the module.
void cover_rules(Module *module);

#endif
