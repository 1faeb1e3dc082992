// Leaves in its object the flags of `ingot build` that give objects of the same kind, if there are any. It is C and
// C++.
#if !defined(__ELF__) || (defined(__ILP32__) && !defined(__i386__))
#define FLAGS ""
#elif defined(__x86_64__)
#define FLAGS "--target amd64"
#elif defined(__i386__)
#define FLAGS "--target 386"
#elif defined(__AARCH64EL__)
#define FLAGS "--target arm64"
#elif defined(__powerpc64__) && defined(__LITTLE_ENDIAN__)
#define FLAGS "--target ppc64le"
#elif defined(__s390x__)
#define FLAGS "--target s390x"
#elif defined(__riscv_float_abi_double) && defined(__LP64__)
#define FLAGS "--target riscv64"
#elif defined(__riscv_float_abi_soft) && defined(__LP64__)
#define FLAGS "--target riscv64 --soft-float --abi lp64"
#else
#define FLAGS ""
#endif

extern const char answer[];
const char answer[] = "ingot-flags(" FLAGS ")";
