// Expands Snappy's raw format, in which a checkpoint's index may be compressed.
#ifndef INGOT_IMPORT_TENSORFLOW_SNAPPY_H
#define INGOT_IMPORT_TENSORFLOW_SNAPPY_H

#include "import/protobuf.h"

// The result is in the session's arena. Refuses damaged data.
Data snappy_expand(Session *session, Data packed);

#endif
