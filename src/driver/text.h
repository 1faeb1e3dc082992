// Text that outlives its session.
#ifndef INGOT_DRIVER_TEXT_H
#define INGOT_DRIVER_TEXT_H

#include "base/session.h"

// A copy for `ingot_text_free`.
char *lasting_text(Session *session, const char *text);

#endif
