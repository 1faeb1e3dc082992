#include "target/systems.h"

#include <string.h>

#define CODE(bytes) .system_call = (bytes), .system_call_bytes = sizeof(bytes) - 1

static const System systems[] = {
    {"amd64", "qemu-x86_64", "max", 0, 1, 60,
     .entry = "\x50", // push %rax, for the return address
     CODE("\x89\xc8"  // mov %ecx, %eax
          "\x0f\x05"  // syscall
          "\xc3")},   // ret
    {"386", "qemu-i386", "max", 3, 4, 1,
     .entry = "\x50",        // push %eax, for the return address
     CODE("\x53"             // push %ebx
          "\x8b\x5c\x24\x08" // mov 8(%esp), %ebx
          "\x8b\x4c\x24\x0c" // mov 12(%esp), %ecx
          "\x8b\x54\x24\x10" // mov 16(%esp), %edx
          "\x8b\x44\x24\x14" // mov 20(%esp), %eax
          "\xcd\x80"         // int $0x80
          "\x5b"             // pop %ebx
          "\xc3")},          // ret
    {"arm64", "qemu-aarch64", "cortex-a76", 63, 64, 93,
     CODE("\xe8\x03\x03\xaa"    // mov x8, x3
          "\x01\x00\x00\xd4"    // svc 0
          "\xc0\x03\x5f\xd6")}, // ret
    {"ppc64le", "qemu-ppc64le", "power10", 3, 4, 1,
     CODE("\x78\x33\xc0\x7c"    // mr 0, 6
          "\x02\x00\x00\x44"    // sc
          "\x20\x00\xa3\x4c"    // bnslr
          "\xd0\x00\x63\x7c"    // neg 3, 3
          "\x20\x00\x80\x4e")}, // blr
    {"s390x", "qemu-s390x", "max", 3, 4, 1,
     CODE("\xb9\x04\x00\x15" // lgr %r1, %r5
          "\x0a\x00"         // svc 0
          "\x07\xfe")},      // br %r14
    {"riscv64", "qemu-riscv64", "rv64,v=true,vext_spec=v1.0", 63, 64, 93,
     CODE("\xb6\x88"         // mv a7, a3
          "\x73\x00\x00\x00" // ecall
          "\x82\x80")},      // ret
};

const System *system_of(const Target *target) {
    for (size_t i = 0; i < COUNT_OF(systems); i++)
        if (!strcmp(systems[i].target, target->name)) return &systems[i];
    return NULL;
}
