// What the passes before code generation may know of the machine that they compile for.
#ifndef INGOT_IR_TRAITS_H
#define INGOT_IR_TRAITS_H

#include <stdbool.h>
#include <stdint.h>

typedef struct Traits {
    bool big_endian;
    int pointer_bytes;
    int scalar_alignment, vector_alignment;  // the most that C gives a field; 0 if that is always its size
    int vector_bytes;                        // of the widest vector; 0 without a vector unit
    int smallest_vector_bytes;               // narrower vectors gain nothing over scalars
    bool rounds_addresses;                   // a vector is loaded faster from an address whose low bits are masked off
    int general_registers, vector_registers; // that may hold values
    bool has_fma;
    bool lacks_dots;       // `dot_pairs` costs more than two multiply-adds of its wide lanes
    bool has_byte_dots;    // `dot_bytes` is one instruction
    bool has_signed_dots;  // one instruction adds four products of signed bytes to each lane of 32 bits
    bool has_mixed_dots;   // the same, of unsigned bytes with signed ones; comes only with `has_byte_dots`
    bool has_lane_factors; // a multiply-add or such a dot product can take a factor from any one lane of a vector
    int fma_latency;       // in cycles
    int fmas_per_cycle;
    int loads_per_cycle;
    int loads_ahead;           // the fewest that should be under way, to keep an in-order core busy; else 0
    bool batches_loads;        // they are faster side by side, on a core that does not run in order too
    int loop_products;         // the fewest in a round of a loop that hide its own instructions; 0 for the usual number
    bool loads_delay_products; // unless one is the memory operand of its product
    int level1_bytes, level2_bytes; // data caches of a typical core of the level, never of the host
    int dispatch_cycles;            // to hand tasks to other threads and wait for them
    uint64_t features;              // one bit for each `feature` of the target's op table
} Traits;

#endif
