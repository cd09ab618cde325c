// The 16-bit instructions: Zca and the other Zc extensions. Their operands include the hint
// encodings, which compression.td never chooses. A three-bit field holds a register's low bits.

class CFixed<string mnemonic, bits<16> half> : CInst<mnemonic, (outs), (ins)> {
  let Encoding = half;
}

// A full register and six bits of immediate.
class CImm<string mnemonic, bits<3> funct3, bits<2> quadrant, dag outputs, dag inputs>
    : CInst<mnemonic, outputs, inputs> {
  bits<5> rd;
  bits<6> imm;
  let Encoding = { funct3, imm{5}, rd, imm{4...0}, quadrant };
}

class CAluImm<string mnemonic, bits<2> funct2, Operand type>
    : CInst<mnemonic, (outs GPRC:$rd), (ins GPRC:$rd, type:$imm)> {
  bits<3> rd;
  bits<6> imm;
  let Encoding = { 0b100, imm{5}, funct2, rd, imm{4...0}, 0b01 };
}

class CAluReg<string mnemonic, bit wide, bits<2> funct2>
    : CInst<mnemonic, (outs GPRC:$rd), (ins GPRC:$rd, GPRC:$rs2)> {
  bits<3> rd;
  bits<3> rs2;
  let Encoding = { 0b100, wide, 0b11, rd, funct2, rs2, 0b01 };
}

class CUnary<string mnemonic, bits<3> funct3> : CInst<mnemonic, (outs GPRC:$rd), (ins GPRC:$rd)> {
  bits<3> rd;
  let Encoding = { 0b100111, rd, 0b11, funct3, 0b01 };
}

class CReg<string mnemonic, bits<4> funct4, dag inputs> : CInst<mnemonic, (outs GPR:$rd), inputs> {
  bits<5> rd;
  bits<5> rs2;
  let Encoding = { funct4, rd, rs2, 0b10 };
}

class CJumpReg<string mnemonic, bits<4> funct4> : CInst<mnemonic, (outs), (ins GPRNoX0:$rs1)> {
  bits<5> rs1;
  let Encoding = { funct4, rs1, 0b00000, 0b10 };
  let Sched = SchedJump;
}

class CJump<string mnemonic, bits<3> funct3> : CInst<mnemonic, (outs), (ins c_jump_offset:$offset)> {
  bits<12> offset;
  let Encoding = { funct3, offset{11, 4, 9, 8, 10, 6, 7, 3, 2, 1, 5}, 0b01 };
  let Sched = SchedJump;
}

class CBranch<string mnemonic, bits<3> funct3>
    : CInst<mnemonic, (outs), (ins GPRC:$rs1, c_branch_offset:$offset)> {
  bits<3> rs1;
  bits<9> offset;
  let Encoding = { funct3, offset{8, 4, 3}, rs1, offset{7, 6, 2, 1, 5}, 0b01 };
  let isBranch = true;
  let Sched = SchedBranch;
}

class CLoad<string mnemonic, RegisterClass type, RegisterClass base, Operand offset>
    : CInst<mnemonic, (outs type:$data), (ins base:$rs1, offset:$imm)> {
  let Syntax = "$data, $imm($rs1)";
  let mayLoad = true;
  let Sched = SchedLoad;
}

class CStore<string mnemonic, RegisterClass type, RegisterClass base, Operand offset>
    : CInst<mnemonic, (outs), (ins type:$data, base:$rs1, offset:$imm)> {
  let Syntax = "$data, $imm($rs1)";
  let mayStore = true;
  let Sched = SchedStore;
}

class CLoadWord<string mnemonic, bits<3> funct3, RegisterClass type>
    : CLoad<mnemonic, type, GPRC, uimm7_x4> {
  bits<3> data;
  bits<3> rs1;
  bits<7> imm;
  let Encoding = { funct3, imm{5...3}, rs1, imm{2, 6}, data, 0b00 };
}

class CLoadDouble<string mnemonic, bits<3> funct3, RegisterClass type>
    : CLoad<mnemonic, type, GPRC, uimm8_x8> {
  bits<3> data;
  bits<3> rs1;
  bits<8> imm;
  let Encoding = { funct3, imm{5...3}, rs1, imm{7, 6}, data, 0b00 };
}

class CStoreWord<string mnemonic, bits<3> funct3, RegisterClass type>
    : CStore<mnemonic, type, GPRC, uimm7_x4> {
  bits<3> data;
  bits<3> rs1;
  bits<7> imm;
  let Encoding = { funct3, imm{5...3}, rs1, imm{2, 6}, data, 0b00 };
}

class CStoreDouble<string mnemonic, bits<3> funct3, RegisterClass type>
    : CStore<mnemonic, type, GPRC, uimm8_x8> {
  bits<3> data;
  bits<3> rs1;
  bits<8> imm;
  let Encoding = { funct3, imm{5...3}, rs1, imm{7, 6}, data, 0b00 };
}

// An operand whose class has one member needs no field.
class CLoadStackWord<string mnemonic, bits<3> funct3, RegisterClass type>
    : CLoad<mnemonic, type, SP, uimm8_x4> {
  bits<5> data;
  bits<8> imm;
  let Encoding = { funct3, imm{5}, data, imm{4, 3, 2, 7, 6}, 0b10 };
}

class CLoadStackDouble<string mnemonic, bits<3> funct3, RegisterClass type>
    : CLoad<mnemonic, type, SP, uimm9_x8> {
  bits<5> data;
  bits<9> imm;
  let Encoding = { funct3, imm{5}, data, imm{4, 3, 8, 7, 6}, 0b10 };
}

class CStoreStackWord<string mnemonic, bits<3> funct3, RegisterClass type>
    : CStore<mnemonic, type, SP, uimm8_x4> {
  bits<5> data;
  bits<8> imm;
  let Encoding = { funct3, imm{5, 4, 3, 2, 7, 6}, data, 0b10 };
}

class CStoreStackDouble<string mnemonic, bits<3> funct3, RegisterClass type>
    : CStore<mnemonic, type, SP, uimm9_x8> {
  bits<5> data;
  bits<9> imm;
  let Encoding = { funct3, imm{5, 4, 3, 8, 7, 6}, data, 0b10 };
}

let Predicates = [HasZca] in {
  def C_ADDI4SPN : CInst<"c.addi4spn", (outs GPRC:$rd), (ins SP:$rs1, uimm10_x4_nonzero:$imm)> {
    bits<3> rd;
    bits<10> imm;
    let Encoding = { 0b000, imm{5, 4, 9, 8, 7, 6, 2, 3}, rd, 0b00 };
  }
  def C_ADDI16SP : CInst<"c.addi16sp", (outs SP:$rd), (ins SP:$rd, simm10_x16_nonzero:$imm)> {
    bits<10> imm;
    let Encoding = { 0b011, imm{9}, 0b00010, imm{4, 6, 8, 7, 5}, 0b01 };
  }

  def C_LW   : CLoadWord<"c.lw", 0b010, GPRC>;
  def C_SW   : CStoreWord<"c.sw", 0b110, GPRC>;
  def C_LWSP : CLoadStackWord<"c.lwsp", 0b010, GPRNoX0>;
  def C_SWSP : CStoreStackWord<"c.swsp", 0b110, GPR>;

  def C_ADDI : CImm<"c.addi", 0b000, 0b01, (outs GPR:$rd), (ins GPR:$rd, simm6:$imm)>;
  def C_LI   : CImm<"c.li",   0b010, 0b01, (outs GPR:$rd), (ins simm6:$imm)>;
  def C_LUI  : CImm<"c.lui",  0b011, 0b01, (outs GPRNoX2:$rd), (ins c_lui_imm:$imm)>;
  def C_SLLI : CImm<"c.slli", 0b000, 0b10, (outs GPR:$rd), (ins GPR:$rd, uimmlog2xlen:$imm)>;
  let SpecialCaseOf = [C_ADDI] in def C_NOP : CFixed<"c.nop", 0x0001>;

  def C_SRLI : CAluImm<"c.srli", 0b00, uimmlog2xlen>;
  def C_SRAI : CAluImm<"c.srai", 0b01, uimmlog2xlen>;
  def C_ANDI : CAluImm<"c.andi", 0b10, simm6>;
  def C_SUB  : CAluReg<"c.sub", 0, 0b00>;
  def C_XOR  : CAluReg<"c.xor", 0, 0b01>;
  def C_OR   : CAluReg<"c.or",  0, 0b10>;
  def C_AND  : CAluReg<"c.and", 0, 0b11>;
  def C_MV   : CReg<"c.mv",  0b1000, (ins GPRNoX0:$rs2)>;
  def C_ADD  : CReg<"c.add", 0b1001, (ins GPR:$rd, GPRNoX0:$rs2)>;

  def C_BEQZ : CBranch<"c.beqz", 0b110>;
  def C_BNEZ : CBranch<"c.bnez", 0b111>;
  let isBranch = true in {
    def C_J  : CJump<"c.j", 0b101>;
    def C_JR : CJumpReg<"c.jr", 0b1000>;
  }
  let isCall = true in def C_JALR : CJumpReg<"c.jalr", 0b1001>;

  let hasSideEffects = true, Sched = SchedSystem in {
    def C_EBREAK : CFixed<"c.ebreak", 0x9002>;
    def C_UNIMP  : CFixed<"c.unimp",  0x0000>;
  }
}
def : InstAlias<"c.nop $imm", (C_ADDI X0, simm6_nonzero:$imm)>;

let Predicates = [HasZca, IsRV32], isCall = true in
def C_JAL : CJump<"c.jal", 0b001>;

let Predicates = [HasZca, IsRV64] in {
  def C_LD    : CLoadDouble<"c.ld", 0b011, GPRC>;
  def C_SD    : CStoreDouble<"c.sd", 0b111, GPRC>;
  def C_LDSP  : CLoadStackDouble<"c.ldsp", 0b011, GPRNoX0>;
  def C_SDSP  : CStoreStackDouble<"c.sdsp", 0b111, GPR>;
  def C_ADDIW : CImm<"c.addiw", 0b001, 0b01, (outs GPRNoX0:$rd), (ins GPRNoX0:$rd, simm6:$imm)>;
  def C_SUBW  : CAluReg<"c.subw", 1, 0b00>;
  def C_ADDW  : CAluReg<"c.addw", 1, 0b01>;
}

let Predicates = [HasZca, HasZihintntl], SpecialCaseOf = [C_ADD], hasSideEffects = true in {
  def C_NTL_P1   : CFixed<"c.ntl.p1",   0x900a>;
  def C_NTL_PALL : CFixed<"c.ntl.pall", 0x900e>;
  def C_NTL_S1   : CFixed<"c.ntl.s1",   0x9012>;
  def C_NTL_ALL  : CFixed<"c.ntl.all",  0x9016>;
}

let Predicates = [HasZcf] in {
  def C_FLW   : CLoadWord<"c.flw", 0b011, FPR32C>;
  def C_FSW   : CStoreWord<"c.fsw", 0b111, FPR32C>;
  def C_FLWSP : CLoadStackWord<"c.flwsp", 0b011, FPR32>;
  def C_FSWSP : CStoreStackWord<"c.fswsp", 0b111, FPR32>;
}

let Predicates = [HasZcd] in {
  def C_FLD   : CLoadDouble<"c.fld", 0b001, FPR64C>;
  def C_FSD   : CStoreDouble<"c.fsd", 0b101, FPR64C>;
  def C_FLDSP : CLoadStackDouble<"c.fldsp", 0b001, FPR64>;
  def C_FSDSP : CStoreStackDouble<"c.fsdsp", 0b101, FPR64>;
}

let Predicates = [HasZclsd] in {
  def C_LD_PAIR   : CLoadDouble<"c.ld", 0b011, GPRPairC>;
  def C_SD_PAIR   : CStoreDouble<"c.sd", 0b111, GPRPairC>;
  def C_LDSP_PAIR : CLoadStackDouble<"c.ldsp", 0b011, GPRPairNoX0>;
  def C_SDSP_PAIR : CStoreStackDouble<"c.sdsp", 0b111, GPRPair>;
}

class CNarrowFields {
  bits<3> data;
  bits<3> rs1;
  bits<2> imm;
}

let Predicates = [HasZcb] in {
  def C_LBU : CLoad<"c.lbu", GPRC, GPRC, uimm2>, CNarrowFields {
    let Encoding = { 0b100000, rs1, imm{0}, imm{1}, data, 0b00 };
  }
  def C_LHU : CLoad<"c.lhu", GPRC, GPRC, uimm2_x2>, CNarrowFields {
    let Encoding = { 0b100001, rs1, 0, imm{1}, data, 0b00 };
  }
  def C_LH : CLoad<"c.lh", GPRC, GPRC, uimm2_x2>, CNarrowFields {
    let Encoding = { 0b100001, rs1, 1, imm{1}, data, 0b00 };
  }
  def C_SB : CStore<"c.sb", GPRC, GPRC, uimm2>, CNarrowFields {
    let Encoding = { 0b100010, rs1, imm{0}, imm{1}, data, 0b00 };
  }
  def C_SH : CStore<"c.sh", GPRC, GPRC, uimm2_x2>, CNarrowFields {
    let Encoding = { 0b100011, rs1, 0, imm{1}, data, 0b00 };
  }
  def C_ZEXT_B : CUnary<"c.zext.b", 0b000>;
  def C_NOT    : CUnary<"c.not",    0b101>;
}
let Predicates = [HasZcb, HasZbb] in {
  def C_SEXT_B : CUnary<"c.sext.b", 0b001>;
  def C_ZEXT_H : CUnary<"c.zext.h", 0b010>;
  def C_SEXT_H : CUnary<"c.sext.h", 0b011>;
}
let Predicates = [HasZcb, HasZba, IsRV64] in
def C_ZEXT_W : CUnary<"c.zext.w", 0b100>;
let Predicates = [HasZcb, HasZmmul], Sched = SchedMultiply in
def C_MUL : CAluReg<"c.mul", 1, 0b10>;

class CPushPop<string mnemonic, bits<5> funct5, Operand amount>
    : CInst<mnemonic, (outs), (ins register_list:$registers, amount:$adjustment)> {
  bits<4> registers;
  bits<6> adjustment;
  let Encoding = { 0b101, funct5, registers, adjustment{5, 4}, 0b10 };
  let hasSideEffects = true;
}

// Moves between a0 and a1 and two saved registers.
class CDoubleMove<string mnemonic, bits<2> funct2, dag outputs, dag inputs>
    : CInst<mnemonic, outputs, inputs> {
  bits<3> r1s;
  bits<3> r2s;
  let Encoding = { 0b101011, r1s, funct2, r2s, 0b10 };
  let hasSideEffects = true;
}

let Predicates = [HasZcmp] in {
  let mayStore = true, Sched = SchedStore in
  def CM_PUSH : CPushPop<"cm.push", 0b11000, push_adjustment>;
  let mayLoad = true, Sched = SchedLoad in {
    def CM_POP : CPushPop<"cm.pop", 0b11010, pop_adjustment>;
    let isReturn = true in {
      def CM_POPRETZ : CPushPop<"cm.popretz", 0b11100, pop_adjustment>;
      def CM_POPRET  : CPushPop<"cm.popret",  0b11110, pop_adjustment>;
    }
  }
  let Distinct = ["r1s", "r2s"] in
  def CM_MVSA01 : CDoubleMove<"cm.mvsa01", 0b01, (outs SR07:$r1s, SR07:$r2s), (ins)>;
  def CM_MVA01S : CDoubleMove<"cm.mva01s", 0b11, (outs), (ins SR07:$r1s, SR07:$r2s)>;
}

// Jumps through an entry of the table at `jvt`.
let Predicates = [HasZcmt], mayLoad = true, Sched = SchedJump in {
  let isBranch = true in
  def CM_JT : CInst<"cm.jt", (outs), (ins uimm5:$index)> {
    bits<5> index;
    let Encoding = { 0b101000, 0b000, index, 0b10 };
  }
  let isCall = true in
  def CM_JALT : CInst<"cm.jalt", (outs), (ins call_table_index:$index)> {
    bits<8> index;
    let Encoding = { 0b101000, index, 0b10 };
  }
}

// They take the place of `c.lui` with a zero immediate and register `n`.
let Predicates = [HasZcmop], hasSideEffects = true in
foreach n = [1, 3, 5, 7, 9, 11, 13, 15] in
  def : CFixed<"c.mop." # n, !or(0x6001, !shl(n, 7))>;
