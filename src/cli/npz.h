// NumPy's `.npz` format: a ZIP archive with one `.npy` member for each named array.
#ifndef INGOT_CLI_NPZ_H
#define INGOT_CLI_NPZ_H

#include "array.h"

bool npz_recognize(Bytes bytes);
Arrays npz_read(const char *path, Bytes bytes);
// Replaces the file whole, or not at all.
void npz_write(const char *path, Arrays arrays);

#endif
