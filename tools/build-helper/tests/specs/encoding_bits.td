class Nullary<string mnemonic> : Inst<mnemonic, (outs), (ins)> { let Encoding{6-0} = OpCustom0; }

def GAP : Nullary<"my.gap"> { let Encoding{31-9} = 1; } // error: `GAP` leaves bits 7

def STRAY : RType<"my.stray", 1, 1, OpCustom0, (outs GPR:$rd), (ins GPR:$rs1)>; // error: bit 20 of `STRAY` is unset

def TWICE : Nullary<"my.twice"> {
  let Encoding{31-12} = 2;
  let Encoding{12-7} = 0; // error: bit 12 of `TWICE` is set twice
}
