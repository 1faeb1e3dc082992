// Reads LevelDB's table format, which is that of a checkpoint's index.
#ifndef INGOT_IMPORT_TENSORFLOW_SORTED_TABLE_H
#define INGOT_IMPORT_TENSORFLOW_SORTED_TABLE_H

#include "import/protobuf.h"

// A map from each key to a `Data`. Refuses a damaged file.
Table sorted_table_read(Session *session, const Source *source);

#endif
