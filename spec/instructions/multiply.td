// M and Zmmul.

let Predicates = [HasZmmul], Sched = SchedMultiply in {
  def MUL    : AluReg<"mul",    0b0000001, 0b000>;
  def MULH   : AluReg<"mulh",   0b0000001, 0b001>;
  def MULHSU : AluReg<"mulhsu", 0b0000001, 0b010>;
  def MULHU  : AluReg<"mulhu",  0b0000001, 0b011>;
}
let Predicates = [HasZmmul, IsRV64], Sched = SchedMultiply in
def MULW : AluReg<"mulw", 0b0000001, 0b000, OpReg32>;

let Predicates = [HasM], Sched = SchedDivide in {
  def DIV  : AluReg<"div",  0b0000001, 0b100>;
  def DIVU : AluReg<"divu", 0b0000001, 0b101>;
  def REM  : AluReg<"rem",  0b0000001, 0b110>;
  def REMU : AluReg<"remu", 0b0000001, 0b111>;
}
let Predicates = [HasM, IsRV64], Sched = SchedDivide in {
  def DIVW  : AluReg<"divw",  0b0000001, 0b100, OpReg32>;
  def DIVUW : AluReg<"divuw", 0b0000001, 0b101, OpReg32>;
  def REMW  : AluReg<"remw",  0b0000001, 0b110, OpReg32>;
  def REMUW : AluReg<"remuw", 0b0000001, 0b111, OpReg32>;
}
