def simm13 : SImm<13>;
def WIDE : IType<"my.wide", 0, OpCustom0, (outs GPR:$rd), (ins GPR:$rs1, simm13:$imm)>; // error: `simm13:$imm` of `WIDE` is wider than its field

def NARROW : Inst<"my.narrow", (outs GPR:$rd), (ins)> { // error: `GPR:$rd` of `NARROW` is wider than its field
  bits<4> rd;
  let Encoding{31-11} = 2;
  let Encoding{10-0} = { rd, OpCustom0 };
}
