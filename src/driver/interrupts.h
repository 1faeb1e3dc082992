// Delays the signals that would end the process at once, so that temporary files can be removed first.
#ifndef INGOT_DRIVER_INTERRUPTS_H
#define INGOT_DRIVER_INTERRUPTS_H

#include "base/session.h"

typedef struct Interrupts Interrupts;

// Blocks them in this thread until the session ends, after what is deferred later has been released. A signal that the
// host handles, ignores or blocks is left alone.
const Interrupts *interrupts_hold(Session *session);
// Fails the session if one has come.
void interrupts_check(const Interrupts *interrupts);

#endif
