// `--grad` and `--wrt`: gives a model's entries the gradients of one tensor as further outputs.
#ifndef INGOT_DRIVER_GRADIENTS_H
#define INGOT_DRIVER_GRADIENTS_H

#include "driver/model.h"

typedef struct GradientRequest {
    const char *output; // null if none is wanted
    Names sources;
} GradientRequest;

// Does what `import_model` does, and then differentiates each entry.
void import_with_gradients(Module *module, const ingot_model *model, ImportRequest request,
                           const GradientRequest *gradient);

#endif
