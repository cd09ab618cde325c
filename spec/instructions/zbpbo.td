// Zbpbo, apart from `clz`, `min`, `max` and `pack`, which it shares with ratified extensions.

class Ternary<string mnemonic, bits<2> funct2, bits<3> funct3, bits<7> opcode, string syntax>
    : Inst<mnemonic, (outs GPR:$rd), (ins GPR:$rs1, GPR:$rs2, GPR:$rs3)> {
  bits<5> rd;
  bits<5> rs1;
  bits<5> rs2;
  bits<5> rs3;
  let Encoding = { rs3, funct2, rs2, rs1, funct3, rd, opcode };
  let Syntax = syntax;
}

let Predicates = [HasZbpbo] in {
  def CMIX   : Ternary<"cmix", 0b11, 0b001, OpReg, "$rd, $rs2, $rs1, $rs3">;
  def PACKU  : AluReg<"packu", 0b0100100, 0b100>;
  def REV8_H : AluUnary<"rev8.h", 0x688, 0b101>;
}

let Predicates = [HasZbpbo, IsRV32] in {
  def REV_RV32 : AluUnary<"rev", 0x69f, 0b101>;
  def FSR  : Ternary<"fsr", 0b10, 0b101, OpReg, "$rd, $rs1, $rs3, $rs2">;
  def FSRI : Inst<"fsri", (outs GPR:$rd), (ins GPR:$rs1, GPR:$rs3, uimm6:$imm)> {
    bits<5> rd;
    bits<5> rs1;
    bits<5> rs3;
    bits<6> imm;
    let Encoding = { rs3, 1, imm, rs1, 0b101, rd, OpImm };
  }
}

let Predicates = [HasZbpbo, IsRV64] in {
  def REV_RV64 : AluUnary<"rev", 0x6bf, 0b101>;
  def FSRW : Ternary<"fsrw", 0b10, 0b101, OpReg32, "$rd, $rs1, $rs3, $rs2">;
}
