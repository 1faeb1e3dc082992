// The checksum of a checkpoint's blocks and tensors: CRC-32C, masked as in LevelDB.
#ifndef INGOT_IMPORT_TENSORFLOW_CHECKSUM_H
#define INGOT_IMPORT_TENSORFLOW_CHECKSUM_H

#include "import/import.h"

bool checksum_matches(Data data, uint32_t stored);

#endif
