// The hash by which `number_values` finds equal values.
#ifndef INGOT_OPT_VALUE_NUMBERING_H
#define INGOT_OPT_VALUE_NUMBERING_H

#include "ir/function.h"

// Values merge only within a region. The table is indexed by the low bits.
uint64_t hash_value(const Value *value, uint32_t region);

#endif
