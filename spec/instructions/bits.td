// Bit manipulation (Zba, Zbb, Zbc, Zbs, Zbkb, Zbkc, Zbkx) and Zicond.

def HasZbbOrZbkb : Predicate<(any_of HasZbb, HasZbkb)>;
def HasZbcOrZbkc : Predicate<(any_of HasZbc, HasZbkc)>;
def HasMinMax    : Predicate<(any_of HasZbb, HasZbpbo)>;
def HasPack      : Predicate<(any_of HasZbkb, HasZbpbo)>;
def HasClz       : Predicate<(any_of HasZbb, (all_of HasZbpbo, IsRV32))>;

let Predicates = [HasZba] in {
  def SH1ADD : AluReg<"sh1add", 0b0010000, 0b010>;
  def SH2ADD : AluReg<"sh2add", 0b0010000, 0b100>;
  def SH3ADD : AluReg<"sh3add", 0b0010000, 0b110>;
}
let Predicates = [HasZba, IsRV64] in {
  def ADD_UW    : AluReg<"add.uw",    0b0000100, 0b000, OpReg32>;
  def SH1ADD_UW : AluReg<"sh1add.uw", 0b0010000, 0b010, OpReg32>;
  def SH2ADD_UW : AluReg<"sh2add.uw", 0b0010000, 0b100, OpReg32>;
  def SH3ADD_UW : AluReg<"sh3add.uw", 0b0010000, 0b110, OpReg32>;
  def SLLI_UW   : ShiftImm<"slli.uw", 0b000010, 0b001, OpImm32>;
}
def : InstAlias<"zext.w $rd, $rs", (ADD_UW GPR:$rd, GPR:$rs, X0)>;

let Predicates = [HasZbbOrZbkb] in {
  def ANDN : AluReg<"andn", 0b0100000, 0b111>;
  def ORN  : AluReg<"orn",  0b0100000, 0b110>;
  def XNOR : AluReg<"xnor", 0b0100000, 0b100>;
  def ROL  : AluReg<"rol",  0b0110000, 0b001>;
  def ROR  : AluReg<"ror",  0b0110000, 0b101>;
  def RORI : ShiftImm<"rori", 0b011000, 0b101>;
}
let Predicates = [HasZbbOrZbkb, IsRV32] in
def REV8_RV32 : AluUnary<"rev8", 0x698, 0b101>;
let Predicates = [HasZbbOrZbkb, IsRV64] in {
  def REV8_RV64 : AluUnary<"rev8", 0x6b8, 0b101>;
  def ROLW  : AluReg<"rolw", 0b0110000, 0b001, OpReg32>;
  def RORW  : AluReg<"rorw", 0b0110000, 0b101, OpReg32>;
  def RORIW : ShiftImmWord<"roriw", 0b0110000, 0b101>;
}
def : ImmediateSpelling<"ror",  RORI,  uimmlog2xlen>;
def : ImmediateSpelling<"rorw", RORIW, uimm5>;

let Predicates = [HasPack] in
def PACK : AluReg<"pack", 0b0000100, 0b100>;
let Predicates = [HasZbkb] in {
  def PACKH : AluReg<"packh", 0b0000100, 0b111>;
  def BREV8 : AluUnary<"brev8", 0x687, 0b101>;
}
let Predicates = [HasZbkb, IsRV32] in {
  def ZIP_RV32   : AluUnary<"zip",   0x08f, 0b001>;
  def UNZIP_RV32 : AluUnary<"unzip", 0x08f, 0b101>;
}
let Predicates = [HasZbkb, IsRV64] in
def PACKW : AluReg<"packw", 0b0000100, 0b100, OpReg32>;

let Predicates = [HasClz] in
def CLZ : AluUnary<"clz", 0x600, 0b001>;
let Predicates = [HasMinMax] in {
  def MIN : AluReg<"min", 0b0000101, 0b100>;
  def MAX : AluReg<"max", 0b0000101, 0b110>;
}
let Predicates = [HasZbb] in {
  def CTZ    : AluUnary<"ctz",    0x601, 0b001>;
  def CPOP   : AluUnary<"cpop",   0x602, 0b001>;
  def SEXT_B : AluUnary<"sext.b", 0x604, 0b001>;
  def SEXT_H : AluUnary<"sext.h", 0x605, 0b001>;
  def ORC_B  : AluUnary<"orc.b",  0x287, 0b101>;
  def MINU   : AluReg<"minu", 0b0000101, 0b101>;
  def MAXU   : AluReg<"maxu", 0b0000101, 0b111>;
}
let Predicates = [HasZbb, IsRV64] in {
  def CLZW  : AluUnary<"clzw",  0x600, 0b001, OpImm32>;
  def CTZW  : AluUnary<"ctzw",  0x601, 0b001, OpImm32>;
  def CPOPW : AluUnary<"cpopw", 0x602, 0b001, OpImm32>;
}
let Predicates = [HasZbbOrZbkb, IsRV32], SpecialCaseOf = [PACK] in
def ZEXT_H_RV32 : AluUnary<"zext.h", 0x080, 0b100, OpReg>;
let Predicates = [HasZbbOrZbkb, IsRV64], SpecialCaseOf = [PACKW] in
def ZEXT_H_RV64 : AluUnary<"zext.h", 0x080, 0b100, OpReg32>;

let Predicates = [HasZbs] in {
  def BCLR  : AluReg<"bclr", 0b0100100, 0b001>;
  def BEXT  : AluReg<"bext", 0b0100100, 0b101>;
  def BINV  : AluReg<"binv", 0b0110100, 0b001>;
  def BSET  : AluReg<"bset", 0b0010100, 0b001>;
  def BCLRI : ShiftImm<"bclri", 0b010010, 0b001>;
  def BEXTI : ShiftImm<"bexti", 0b010010, 0b101>;
  def BINVI : ShiftImm<"binvi", 0b011010, 0b001>;
  def BSETI : ShiftImm<"bseti", 0b001010, 0b001>;
}
def : ImmediateSpelling<"bclr", BCLRI, uimmlog2xlen>;
def : ImmediateSpelling<"bext", BEXTI, uimmlog2xlen>;
def : ImmediateSpelling<"binv", BINVI, uimmlog2xlen>;
def : ImmediateSpelling<"bset", BSETI, uimmlog2xlen>;

let Sched = SchedMultiply in {
  let Predicates = [HasZbcOrZbkc] in {
    def CLMUL  : AluReg<"clmul",  0b0000101, 0b001>;
    def CLMULH : AluReg<"clmulh", 0b0000101, 0b011>;
  }
  let Predicates = [HasZbc] in
  def CLMULR : AluReg<"clmulr", 0b0000101, 0b010>;
}

let Predicates = [HasZbkx] in {
  def XPERM4 : AluReg<"xperm4", 0b0010100, 0b010>;
  def XPERM8 : AluReg<"xperm8", 0b0010100, 0b100>;
}

let Predicates = [HasZicond] in {
  def CZERO_EQZ : AluReg<"czero.eqz", 0b0000111, 0b101>;
  def CZERO_NEZ : AluReg<"czero.nez", 0b0000111, 0b111>;
}
