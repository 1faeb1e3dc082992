// Code generation's passes, in the order in which they run. The module needs a target (`target_configure`), and the
// passes on functions are for those that have a body.
#ifndef INGOT_CODEGEN_PASSES_H
#define INGOT_CODEGEN_PASSES_H

#include "codegen/image.h"

// From STAGE_SCALAR to STAGE_MACHINE: places `slot`s and stack arguments, runs the target's rules, and does lane by
// lane the vector ops that they leave. Refuses what is still generic after that.
void select_instructions(Function *function);

// To STAGE_ALLOCATED: orders the blocks, assigns registers and lays out the frame. The ops stay as they are; the
// outcome is in `function->machine`. A build with INGOT_CHECKED checks it.
void allocate_registers(Function *function);

// Fails unless, on every path, each instruction finds its operands in registers that meet its constraints.
void check_allocation(Function *function);

// Encodes the allocated functions and places the globals. The image is in the session's arena.
Image *emit_module(Module *module, bool with_listing);
// With listings that are not for an assembler: a line of TRACE_MARK and a value's id goes before each step's code.
Image *emit_traced_module(Module *module);

// ---- Looking at an allocated function

// Its instructions with their registers, and the moves between them.
void print_allocation(Buffer *text, const Function *function);

typedef struct MoveCounts {
    size_t moves, spills, reloads;
} MoveCounts;

// What the allocator added to the innermost loops that hold an op whose name contains `op_name`; "" means all of them.
MoveCounts count_inner_loop_moves(const Function *function, const char *op_name);

#endif
