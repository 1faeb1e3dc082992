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

#endif
