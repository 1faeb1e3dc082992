// NumPy's `.npy` format, versions 1 to 3: one array of numbers, in either byte order and either axis order.
#ifndef INGOT_CLI_NPY_H
#define INGOT_CLI_NPY_H

#include "array.h"

bool npy_recognize(Bytes bytes);
Array npy_read(const char *origin, Bytes bytes);
// What comes before the elements. NumPy has no bfloat16.
Bytes npy_header(const Array *array);

#endif
