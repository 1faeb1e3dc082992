// The machine's instructions: a name, the word without operands, and the text. Its capitals are the arguments, in order:
//
//   D S T R  a register in the field rd, rs1, rs2 or rs3      I  the immediate of an I-type, and Q of an S-type
//   U        the upper 20 bits                                N  five bits in the place of rs1
//   O        there too: a vector, a scalar or a SMALL number. `?` says which, and a fourth column which may stand.
// clang-format off
#define INTEGER(NAME, text, word) ROW(NAME, word, text " D, S, T", "")
#define IMMEDIATE(NAME, text, word) ROW(NAME, word, text " D, S, I", "")
#define FLOAT(NAME, word, name, rest) ROW(NAME##_S, word, name ".s" rest, "") ROW(NAME##_D, (word) | 1 << 25, name ".d" rest, "")
#define ATOMIC(NAME, word, name, rest) ROW(NAME##_W, word, name ".w" rest, "") ROW(NAME##_D, (word) | 1 << 12, name ".d" rest, "")
#define V(function, family) ((uint32_t)(function) << 26 | 1 << 25 | (family) << 12 | 0x57)
#define LANES(NAME, text, function, family, kinds) ROW(NAME, V(function, family), text ".v? D, T, O", kinds)
#define UNARY(NAME, text, function, family, which) ROW(NAME, V(function, family) | (which) << 15, text " D, T", "")

ROW(LUI, 0x37, "lui D, U", "")
ROW(AUIPC, 0x17, "auipc D, U", "")
ROW(JALR, 0x67, "jalr D, I(S)", "")

IMMEDIATE(ADDI, "addi", 0x13) IMMEDIATE(ADDIW, "addiw", 0x1b)
IMMEDIATE(SLTI, "slti", 0x2013) IMMEDIATE(SLTIU, "sltiu", 0x3013)
IMMEDIATE(XORI, "xori", 0x4013) IMMEDIATE(ORI, "ori", 0x6013) IMMEDIATE(ANDI, "andi", 0x7013)
IMMEDIATE(SLLI, "slli", 0x1013) IMMEDIATE(SRLI, "srli", 0x5013) IMMEDIATE(SRAI, "srai", 0x40005013)
IMMEDIATE(SRLIW, "srliw", 0x501b) IMMEDIATE(SRAIW, "sraiw", 0x4000501b)

INTEGER(ADD, "add", 0x33) INTEGER(ADDW, "addw", 0x3b) INTEGER(SUB, "sub", 0x40000033) INTEGER(SUBW, "subw", 0x4000003b)
INTEGER(SLT, "slt", 0x2033) INTEGER(SLTU, "sltu", 0x3033)
INTEGER(XOR, "xor", 0x4033) INTEGER(OR, "or", 0x6033) INTEGER(AND, "and", 0x7033)
INTEGER(SLL, "sll", 0x1033) INTEGER(SRL, "srl", 0x5033) INTEGER(SRA, "sra", 0x40005033)
INTEGER(SLLW, "sllw", 0x103b) INTEGER(SRLW, "srlw", 0x503b) INTEGER(SRAW, "sraw", 0x4000503b)
INTEGER(MUL, "mul", 0x2000033) INTEGER(MULW, "mulw", 0x200003b)
INTEGER(MULH, "mulh", 0x2001033) INTEGER(MULHU, "mulhu", 0x2003033)
INTEGER(DIV, "div", 0x2004033) INTEGER(DIVU, "divu", 0x2005033) INTEGER(DIVW, "divw", 0x200403b) INTEGER(DIVUW, "divuw", 0x200503b)
INTEGER(REM, "rem", 0x2006033) INTEGER(REMU, "remu", 0x2007033) INTEGER(REMW, "remw", 0x200603b) INTEGER(REMUW, "remuw", 0x200703b)

// Each line is in the order of size.
ROW(LB, 0x03, "lb D, I(S)", "") ROW(LH, 0x1003, "lh D, I(S)", "") ROW(LW, 0x2003, "lw D, I(S)", "") ROW(LD, 0x3003, "ld D, I(S)", "")
ROW(LBU, 0x4003, "lbu D, I(S)", "") ROW(LHU, 0x5003, "lhu D, I(S)", "") ROW(LWU, 0x6003, "lwu D, I(S)", "")
ROW(SB, 0x23, "sb T, Q(S)", "") ROW(SH, 0x1023, "sh T, Q(S)", "") ROW(SW, 0x2023, "sw T, Q(S)", "") ROW(SD, 0x3023, "sd T, Q(S)", "")
ROW(FLW, 0x2007, "flw D, I(S)", "") ROW(FLD, 0x3007, "fld D, I(S)", "")
ROW(FSW, 0x2027, "fsw T, Q(S)", "") ROW(FSD, 0x3027, "fsd T, Q(S)", "")
ROW(VLE8, 0x2000007, "vle8.v D, (S)", "") ROW(VLE16, 0x2005007, "vle16.v D, (S)", "") ROW(VLE32, 0x2006007, "vle32.v D, (S)", "") ROW(VLE64, 0x2007007, "vle64.v D, (S)", "")
ROW(VSE8, 0x2000027, "vse8.v D, (S)", "") ROW(VSE16, 0x2005027, "vse16.v D, (S)", "") ROW(VSE32, 0x2006027, "vse32.v D, (S)", "") ROW(VSE64, 0x2007027, "vse64.v D, (S)", "")
ROW(VLM, 0x2b00007, "vlm.v D, (S)", "") ROW(VSM, 0x2b00027, "vsm.v D, (S)", "")

ROW(FENCE, 0x0330000f, "fence rw, rw", "")
ROW(FENCE_ACQUIRE, 0x0230000f, "fence r, rw", "")
ROW(FENCE_RELEASE, 0x0310000f, "fence rw, w", "")
ATOMIC(AMOADD, 0x0600202f, "amoadd", ".aqrl D, T, (S)")
ATOMIC(AMOSWAP, 0x0e00202f, "amoswap", ".aqrl D, T, (S)")
ATOMIC(LR, 0x1600202f, "lr", ".aqrl D, (S)")
ATOMIC(SC, 0x1a00202f, "sc", ".rl D, T, (S)")

FLOAT(FADD, 0x00007053, "fadd", " D, S, T") FLOAT(FSUB, 0x08007053, "fsub", " D, S, T")
FLOAT(FMUL, 0x10007053, "fmul", " D, S, T") FLOAT(FDIV, 0x18007053, "fdiv", " D, S, T")
FLOAT(FMIN, 0x28000053, "fmin", " D, S, T") FLOAT(FMAX, 0x28001053, "fmax", " D, S, T")
FLOAT(FSQRT, 0x58007053, "fsqrt", " D, S")
FLOAT(FSGNJ, 0x20000053, "fsgnj", " D, S, T") FLOAT(FSGNJN, 0x20001053, "fsgnjn", " D, S, T") FLOAT(FSGNJX, 0x20002053, "fsgnjx", " D, S, T")
FLOAT(FEQ, 0xa0002053, "feq", " D, S, T") FLOAT(FLT, 0xa0001053, "flt", " D, S, T") FLOAT(FLE, 0xa0000053, "fle", " D, S, T")
FLOAT(FMADD, 0x7043, "fmadd", " D, S, T, R") FLOAT(FMSUB, 0x7047, "fmsub", " D, S, T, R") FLOAT(FNMSUB, 0x704b, "fnmsub", " D, S, T, R")
FLOAT(TO_W, 0xc0001053, "fcvt.w", " D, S, rtz") FLOAT(TO_WU, 0xc0101053, "fcvt.wu", " D, S, rtz")
FLOAT(TO_L, 0xc0201053, "fcvt.l", " D, S, rtz") FLOAT(TO_LU, 0xc0301053, "fcvt.lu", " D, S, rtz")
FLOAT(NEAREST, 0xc0200053, "fcvt.l", " D, S, rne") FLOAT(DOWN, 0xc0202053, "fcvt.l", " D, S, rdn") FLOAT(UP, 0xc0203053, "fcvt.l", " D, S, rup")
ROW(FROM_W_S, 0xd0007053, "fcvt.s.w D, S", "") ROW(FROM_W_D, 0xd2000053, "fcvt.d.w D, S", "")
ROW(FROM_WU_S, 0xd0107053, "fcvt.s.wu D, S", "") ROW(FROM_WU_D, 0xd2100053, "fcvt.d.wu D, S", "")
FLOAT(FROM_L, 0xd0207053, "fcvt", ".l D, S") FLOAT(FROM_LU, 0xd0307053, "fcvt", ".lu D, S")
ROW(FCVT_S, 0x40107053, "fcvt.s.d D, S", "") ROW(FCVT_D, 0x42000053, "fcvt.d.s D, S", "")
ROW(TO_BITS_S, 0xe0000053, "fmv.x.w D, S", "") ROW(TO_BITS_D, 0xe2000053, "fmv.x.d D, S", "")
ROW(FROM_BITS_S, 0xf0000053, "fmv.w.x D, S", "") ROW(FROM_BITS_D, 0xf2000053, "fmv.d.x D, S", "")
ROW(FSRMI, 0x00205073, "fsrmi D, N", "") ROW(FSRM, 0x00201073, "fsrm S", "")

LANES(VADD, "vadd", 0x00, 0, "vxi") LANES(VSUB, "vsub", 0x02, 0, "vx") LANES(VRSUB, "vrsub", 0x03, 0, "xi")
LANES(VMINU, "vminu", 0x04, 0, "vx") LANES(VMIN, "vmin", 0x05, 0, "vx") LANES(VMAXU, "vmaxu", 0x06, 0, "vx") LANES(VMAX, "vmax", 0x07, 0, "vx")
LANES(VAND, "vand", 0x09, 0, "vxi") LANES(VOR, "vor", 0x0a, 0, "vxi") LANES(VXOR, "vxor", 0x0b, 0, "vxi")
LANES(VSLL, "vsll", 0x25, 0, "vx") LANES(VSRL, "vsrl", 0x28, 0, "vx") LANES(VSRA, "vsra", 0x29, 0, "vx")
ROW(VSLLI, V(0x25, 3), "vsll.vi D, T, N", "") ROW(VSRLI, V(0x28, 3), "vsrl.vi D, T, N", "") ROW(VSRAI, V(0x29, 3), "vsra.vi D, T, N", "")
LANES(VDIVU, "vdivu", 0x20, 2, "vx") LANES(VDIV, "vdiv", 0x21, 2, "vx") LANES(VREMU, "vremu", 0x22, 2, "vx") LANES(VREM, "vrem", 0x23, 2, "vx")
LANES(VMULHU, "vmulhu", 0x24, 2, "vx") LANES(VMUL, "vmul", 0x25, 2, "vx") LANES(VMULH, "vmulh", 0x27, 2, "vx")
LANES(VMSEQ, "vmseq", 0x18, 0, "vxi") LANES(VMSNE, "vmsne", 0x19, 0, "vxi")
LANES(VMSLTU, "vmsltu", 0x1a, 0, "vx") LANES(VMSLT, "vmslt", 0x1b, 0, "vx") LANES(VMSLEU, "vmsleu", 0x1c, 0, "vxi") LANES(VMSLE, "vmsle", 0x1d, 0, "vxi")
LANES(VFADD, "vfadd", 0x00, 1, "vf") LANES(VFSUB, "vfsub", 0x02, 1, "vf") LANES(VFMUL, "vfmul", 0x24, 1, "vf") LANES(VFDIV, "vfdiv", 0x20, 1, "vf")
ROW(VFMIN_MASKED, V(0x04, 1) ^ 1 << 25, "vfmin.v? D, T, O, v0.t", "vf") ROW(VFMAX_MASKED, V(0x06, 1) ^ 1 << 25, "vfmax.v? D, T, O, v0.t", "vf")
LANES(VFSGNJ, "vfsgnj", 0x08, 1, "vf") LANES(VFSGNJN, "vfsgnjn", 0x09, 1, "vf") LANES(VFSGNJX, "vfsgnjx", 0x0a, 1, "vf")
LANES(VMFEQ, "vmfeq", 0x18, 1, "vf") LANES(VMFLE, "vmfle", 0x19, 1, "vf") LANES(VMFLT, "vmflt", 0x1b, 1, "vf") LANES(VMFNE, "vmfne", 0x1c, 1, "vf")

// The first of each pair overwrites the addend, and the second a factor.
ROW(VMACC, V(0x2d, 2), "vmacc.v? D, O, T", "vx") ROW(VMADD, V(0x29, 2), "vmadd.v? D, O, T", "vx")
ROW(VFMACC, V(0x2c, 1), "vfmacc.v? D, O, T", "vf") ROW(VFMADD, V(0x28, 1), "vfmadd.v? D, O, T", "vf")
ROW(VFNMSAC, V(0x2f, 1), "vfnmsac.v? D, O, T", "vf") ROW(VFNMSUB, V(0x2b, 1), "vfnmsub.v? D, O, T", "vf")

UNARY(VFSQRT, "vfsqrt.v", 0x13, 1, 0)
UNARY(VFCVT_XU, "vfcvt.xu.f.v", 0x12, 1, 0) UNARY(VFCVT_X, "vfcvt.x.f.v", 0x12, 1, 1)
UNARY(VFCVT_F_XU, "vfcvt.f.xu.v", 0x12, 1, 2) UNARY(VFCVT_F_X, "vfcvt.f.x.v", 0x12, 1, 3)
UNARY(VFWCVT, "vfwcvt.f.f.v", 0x12, 1, 12) UNARY(VFNCVT, "vfncvt.f.f.w", 0x12, 1, 20)
UNARY(VZEXT8, "vzext.vf8", 0x12, 2, 2) UNARY(VZEXT4, "vzext.vf4", 0x12, 2, 4) UNARY(VZEXT2, "vzext.vf2", 0x12, 2, 6)
UNARY(VSEXT8, "vsext.vf8", 0x12, 2, 3) UNARY(VSEXT4, "vsext.vf4", 0x12, 2, 5) UNARY(VSEXT2, "vsext.vf2", 0x12, 2, 7)
ROW(VNSRLI, V(0x2c, 3), "vnsrl.wi D, T, N", "")

ROW(VMAND, V(0x19, 2), "vmand.mm D, T, S", "") ROW(VMOR, V(0x1a, 2), "vmor.mm D, T, S", "") ROW(VMXOR, V(0x1b, 2), "vmxor.mm D, T, S", "")
ROW(VMNAND, V(0x1d, 2), "vmnand.mm D, T, S", "") ROW(VMXNOR, V(0x1f, 2), "vmxnor.mm D, T, S", "")
ROW(VMERGE, V(0x17, 0) ^ 1 << 25, "vmerge.v?m D, T, O, v0", "vxi") ROW(VFMERGE, V(0x17, 1) ^ 1 << 25, "vfmerge.v?m D, T, O, v0", "f")
ROW(VMV, V(0x17, 0), "vmv.v.? D, O", "vxi") ROW(VFMV, V(0x17, 1), "vfmv.v.? D, O", "f")
UNARY(VMV1R, "vmv1r.v", 0x27, 3, 0) UNARY(VMV_X, "vmv.x.s", 0x10, 2, 0) UNARY(VFMV_F, "vfmv.f.s", 0x10, 1, 0)
ROW(VID, V(0x14, 2) | 17 << 15, "vid.v D", "")
LANES(VRGATHER, "vrgather", 0x0c, 0, "v") ROW(VRGATHERI, V(0x0c, 3), "vrgather.vi D, T, N", "")
ROW(VSLIDEUP, V(0x0e, 3), "vslideup.vi D, T, N", "") ROW(VSLIDEDOWN, V(0x0f, 3), "vslidedown.vi D, T, N", "")

#undef INTEGER
#undef IMMEDIATE
#undef FLOAT
#undef ATOMIC
#undef V
#undef LANES
#undef UNARY
    // clang-format on
