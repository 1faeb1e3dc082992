// Treats a module that was parsed from IR text as a model, whose ports are those of `main` or of its first entry point.
#ifndef INGOT_IMPORT_IR_TEXT_H
#define INGOT_IMPORT_IR_TEXT_H

#include "import/import.h"

Survey ir_text_survey(Module *module);
// The text states its own shapes, so a request can only agree with those. A constant input leaves the parameters.
void ir_text_apply_inputs(Module *module, const ImportRequest *request);

#endif
