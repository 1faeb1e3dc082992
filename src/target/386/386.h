// 386 with the System V ABI and ELF. Its ops, rules and encoder are amd64's.
#ifndef INGOT_TARGET_386_386_H
#define INGOT_TARGET_386_386_H

#include "codegen/target.h"

extern const Target i386_target;

#endif
