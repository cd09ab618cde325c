// Which 32-bit instructions have a 16-bit form. The first that fits is used, so the order
// decides between equal forms, and is the one that gives LLVM's bytes. Otherwise the common
// forms come first, since they are tried in this order.
// The left side says which operands fit; the right side names them.

def : CompressPat<(ADDI GPRNoX0:$rd, GPRNoX0:$rd, simm6_nonzero:$imm), (C_ADDI $rd, $imm)>;
def : CompressPat<(ADDI GPRNoX0:$rd, X0, simm6:$imm), (C_LI $rd, $imm)>;
def : CompressPat<(ADDI GPRNoX0:$rd, GPRNoX0:$rs, 0), (C_MV $rd, $rs)>;
def : CompressPat<(ADDI SP:$rd, SP:$rd, simm10_x16_nonzero:$imm), (C_ADDI16SP $rd, $imm)>;
def : CompressPat<(ADDI GPRC:$rd, SP:$rs, uimm10_x4_nonzero:$imm), (C_ADDI4SPN $rd, $rs, $imm)>;
def : CompressPat<(ADDI X0, X0, 0), (C_NOP)>;
def : CompressPat<(ADDIW GPRNoX0:$rd, GPRNoX0:$rd, simm6:$imm), (C_ADDIW $rd, $imm)>;
def : CompressPat<(ADDIW GPRNoX0:$rd, X0, simm6:$imm), (C_LI $rd, $imm)>;
def : CompressPat<(LUI GPRNoX0X2:$rd, c_lui_imm:$imm), (C_LUI $rd, $imm)>;
def : CompressPat<(SLLI GPRNoX0:$rd, GPRNoX0:$rd, uimmlog2xlen_nonzero:$imm), (C_SLLI $rd, $imm)>;
def : CompressPat<(SRLI GPRC:$rd, GPRC:$rd, uimmlog2xlen_nonzero:$imm), (C_SRLI $rd, $imm)>;
def : CompressPat<(SRAI GPRC:$rd, GPRC:$rd, uimmlog2xlen_nonzero:$imm), (C_SRAI $rd, $imm)>;
def : CompressPat<(ANDI GPRC:$rd, GPRC:$rd, simm6:$imm), (C_ANDI $rd, $imm)>;

class CompressInPlace<Instruction full, Instruction short, RegisterClass type = GPRC>
    : CompressPat<(full type:$rd, type:$rd, type:$rs), (short $rd, $rs)>;

multiclass CompressCommutative<Instruction full, Instruction short, RegisterClass type = GPRC> {
  def : CompressInPlace<full, short, type>;
  def : CompressPat<(full type:$rd, type:$rs, type:$rd), (short $rd, $rs)>;
}
defm : CompressCommutative<ADD,  C_ADD, GPRNoX0>;
defm : CompressCommutative<XOR,  C_XOR>;
defm : CompressCommutative<OR,   C_OR>;
defm : CompressCommutative<AND,  C_AND>;
defm : CompressCommutative<ADDW, C_ADDW>;
defm : CompressCommutative<MUL,  C_MUL>;
def : CompressInPlace<SUB,  C_SUB>;
def : CompressInPlace<SUBW, C_SUBW>;
def : CompressPat<(ADD GPRNoX0:$rd, X0, GPRNoX0:$rs), (C_MV $rd, $rs)>;
def : CompressPat<(ADD GPRNoX0:$rd, GPRNoX0:$rs, X0), (C_MV $rd, $rs)>;

class CompressAccess<Instruction full, Instruction short, RegisterClass type, RegisterClass base,
                     Operand offset>
    : CompressPat<(full type:$data, base:$rs1, offset:$imm), (short $data, $rs1, $imm)>;
def : CompressAccess<LW,  C_LW,    GPRC,    GPRC, uimm7_x4>;
def : CompressAccess<LW,  C_LWSP,  GPRNoX0, SP,   uimm8_x4>;
def : CompressAccess<SW,  C_SW,    GPRC,    GPRC, uimm7_x4>;
def : CompressAccess<SW,  C_SWSP,  GPR,     SP,   uimm8_x4>;
def : CompressAccess<LD,  C_LD,    GPRC,    GPRC, uimm8_x8>;
def : CompressAccess<LD,  C_LDSP,  GPRNoX0, SP,   uimm9_x8>;
def : CompressAccess<SD,  C_SD,    GPRC,    GPRC, uimm8_x8>;
def : CompressAccess<SD,  C_SDSP,  GPR,     SP,   uimm9_x8>;
def : CompressAccess<LD_PAIR, C_LD_PAIR,   GPRPairC,    GPRC, uimm8_x8>;
def : CompressAccess<LD_PAIR, C_LDSP_PAIR, GPRPairNoX0, SP,   uimm9_x8>;
def : CompressAccess<SD_PAIR, C_SD_PAIR,   GPRPairC,    GPRC, uimm8_x8>;
def : CompressAccess<SD_PAIR, C_SDSP_PAIR, GPRPair,     SP,   uimm9_x8>;
def : CompressAccess<FLW, C_FLW,   FPR32C,  GPRC, uimm7_x4>;
def : CompressAccess<FLW, C_FLWSP, FPR32,   SP,   uimm8_x4>;
def : CompressAccess<FSW, C_FSW,   FPR32C,  GPRC, uimm7_x4>;
def : CompressAccess<FSW, C_FSWSP, FPR32,   SP,   uimm8_x4>;
def : CompressAccess<FLD, C_FLD,   FPR64C,  GPRC, uimm8_x8>;
def : CompressAccess<FLD, C_FLDSP, FPR64,   SP,   uimm9_x8>;
def : CompressAccess<FSD, C_FSD,   FPR64C,  GPRC, uimm8_x8>;
def : CompressAccess<FSD, C_FSDSP, FPR64,   SP,   uimm9_x8>;
def : CompressAccess<LBU, C_LBU,   GPRC,    GPRC, uimm2>;
def : CompressAccess<LHU, C_LHU,   GPRC,    GPRC, uimm2_x2>;
def : CompressAccess<LH,  C_LH,    GPRC,    GPRC, uimm2_x2>;
def : CompressAccess<SB,  C_SB,    GPRC,    GPRC, uimm2>;
def : CompressAccess<SH,  C_SH,    GPRC,    GPRC, uimm2_x2>;

def : CompressPat<(JAL X0, c_jump_offset:$offset), (C_J $offset)>;
def : CompressPat<(JAL X1, c_jump_offset:$offset), (C_JAL $offset)>;
def : CompressPat<(JALR X0, GPRNoX0:$rs, 0), (C_JR $rs)>;
def : CompressPat<(JALR X1, GPRNoX0:$rs, 0), (C_JALR $rs)>;
def : CompressPat<(BEQ GPRC:$rs, X0, c_branch_offset:$offset), (C_BEQZ $rs, $offset)>;
def : CompressPat<(BEQ X0, GPRC:$rs, c_branch_offset:$offset), (C_BEQZ $rs, $offset)>;
def : CompressPat<(BNE GPRC:$rs, X0, c_branch_offset:$offset), (C_BNEZ $rs, $offset)>;
def : CompressPat<(BNE X0, GPRC:$rs, c_branch_offset:$offset), (C_BNEZ $rs, $offset)>;
def : CompressPat<(EBREAK), (C_EBREAK)>;
def : CompressPat<(UNIMP), (C_UNIMP)>;

def : CompressPat<(ANDI GPRC:$rd, GPRC:$rd, 255), (C_ZEXT_B $rd)>;
def : CompressPat<(XORI GPRC:$rd, GPRC:$rd, -1), (C_NOT $rd)>;
def : CompressPat<(SEXT_B GPRC:$rd, GPRC:$rd), (C_SEXT_B $rd)>;
def : CompressPat<(SEXT_H GPRC:$rd, GPRC:$rd), (C_SEXT_H $rd)>;
def : CompressPat<(ZEXT_H_RV32 GPRC:$rd, GPRC:$rd), (C_ZEXT_H $rd)>;
def : CompressPat<(ZEXT_H_RV64 GPRC:$rd, GPRC:$rd), (C_ZEXT_H $rd)>;
def : CompressPat<(ADD_UW GPRC:$rd, GPRC:$rd, X0), (C_ZEXT_W $rd)>;
