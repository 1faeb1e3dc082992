// An opened model file. Each compilation imports it afresh, so it never changes.
#ifndef INGOT_DRIVER_MODEL_H
#define INGOT_DRIVER_MODEL_H

#include "driver/port.h"

struct ingot_model {
    Session *session;
    Source source;
    Cut cut;
    Survey survey;
    PortList inputs, outputs;
};

// For reading what does not depend on a target.
Module *module_for_any_target(Session *session);

// A model that keeps its own copy of the bytes.
ingot_error *model_from_copy(Source source, ingot_model **model);

#endif
