// Writes the IR as the text that `parser.h` reads and docs/ir.md describes.
#ifndef INGOT_IR_PRINTER_H
#define INGOT_IR_PRINTER_H

#include "ir/function.h"

// Both use scratch memory and do not release it, so `text` may be in either arena.
void print_module(Buffer *text, const Module *module);
void print_function(Buffer *text, const Function *function);

// Writes `...` for large literals and data, which are then never computed. The parser refuses that.
void print_module_without_weights(Buffer *text, const Module *module);

// For people to compare: without weights or origins, with each value's number given by its id, and with blocks named by
// their ids. The signature, each later block's label and each instruction take one line.
void print_outline(Buffer *text, const Function *function, const uint32_t *numbers);

// ` -> f32` or ` -> (a: f32, b: f32)`, or nothing.
void print_results(Buffer *text, const Ports *results);

#endif
