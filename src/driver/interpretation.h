// Runs a program in the reference interpreter.
#ifndef INGOT_DRIVER_INTERPRETATION_H
#define INGOT_DRIVER_INTERPRETATION_H

#include "driver/program.h"

// Gives the model's status. Uses scratch memory and does not release it.
int32_t interpret_call(const ProgramCall *call);

#endif
