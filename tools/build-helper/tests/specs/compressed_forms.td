def : CompressPat<(ANDI GPR:$rd, GPR:$rd, simm6:$imm), (C_ANDI $rd, $imm)>; // error: `GPR:$rd` has values that `GPRC` lacks
def : CompressPat<(ANDI GPRC:$rd, GPRC:$rd, simm12:$imm), (C_ANDI $rd, $imm)>; // error: `simm12:$imm` has values that `simm6` lacks
def : CompressPat<(ANDI GPRC:$rd, GPRC:$rd, simm6:$imm), (C_ANDI $rd, $other)>; // error: `$other` has no source
def : CompressPat<(ANDI GPRC:$rd, GPRC:$rs, simm6:$imm), (C_ANDI $rd, $imm)>; // error: don't match those of `ANDI`
def : CompressPat<(ANDI GPRC:$rd, GPRC:$rd, simm6:$imm), (C_ANDI $rd)>; // error: takes 2 operands, not 1
