// Zfa.

// The upper 16 bits of each `float_constant`, as a single and as a double. The others are zero.
def ListedFloats {
  list<int> Singles = [
    0xbf80, 0x0080, 0x3780, 0x3800, 0x3b80, 0x3c00, 0x3d80, 0x3e00, 0x3e80, 0x3ea0, 0x3ec0, 0x3ee0, 0x3f00, 0x3f20,
    0x3f40, 0x3f60, 0x3f80, 0x3fa0, 0x3fc0, 0x3fe0, 0x4000, 0x4020, 0x4040, 0x4080, 0x4100, 0x4180, 0x4300, 0x4380,
    0x4700, 0x4780, 0x7f80, 0x7fc0];
  list<int> Doubles = [
    0xbff0, 0x0010, 0x3ef0, 0x3f00, 0x3f70, 0x3f80, 0x3fb0, 0x3fc0, 0x3fd0, 0x3fd4, 0x3fd8, 0x3fdc, 0x3fe0, 0x3fe4,
    0x3fe8, 0x3fec, 0x3ff0, 0x3ff4, 0x3ff8, 0x3ffc, 0x4000, 0x4004, 0x4008, 0x4010, 0x4020, 0x4030, 0x4060, 0x4070,
    0x40e0, 0x40f0, 0x7ff0, 0x7ff8];
}

multiclass AdditionalFloats<FloatFormat f, Predicate feature> {
  let Predicates = [HasZfa, feature] in {
    let rs2 = 1, rm = 0b000, Sched = SchedFloatMove in
    def FLI_#NAME : FloatOp<"fli." # f.Suffix, 0b11110, f, (outs f.Registers:$rd),
                            (ins float_constant:$rs1)>;
    // Unlike `fmin` and `fmax`, these give NaN if either operand is NaN.
    def FMINM_#NAME : FloatExact<"fminm", 0b00101, 0b010, f, f.Registers>;
    def FMAXM_#NAME : FloatExact<"fmaxm", 0b00101, 0b011, f, f.Registers>;
    def FLEQ_#NAME  : FloatExact<"fleq",  0b10100, 0b100, f, GPR>;
    def FLTQ_#NAME  : FloatExact<"fltq",  0b10100, 0b101, f, GPR>;
    def FROUND_#NAME   : FloatUnary<"fround." # f.Suffix,   0b01000, 4, f, f.Registers, f.Registers>;
    def FROUNDNX_#NAME : FloatUnary<"froundnx." # f.Suffix, 0b01000, 5, f, f.Registers, f.Registers>;
  }
  def : SwappedCompare<"fgtq", "FLTQ_" # NAME, f>;
  def : SwappedCompare<"fgeq", "FLEQ_" # NAME, f>;
}
defm S : AdditionalFloats<Single, HasF>;
defm D : AdditionalFloats<Double, HasD>;
defm H : AdditionalFloats<Half,   HasZfh>;

let Predicates = [HasZfa, HasD] in
def FCVTMOD_W_D : FloatUnary<"fcvtmod.w.d", 0b11000, 8, Double, GPR, FPR64, toward_zero>;

let Predicates = [HasZfa, HasD, IsRV32], rm = 0b000, Sched = SchedFloatMove in {
  let rs2 = 1 in
  def FMVH_X_D : FloatOp<"fmvh.x.d", 0b11100, Double, (outs GPR:$rd), (ins FPR64:$rs1)>;
  def FMVP_D_X : FloatOp<"fmvp.d.x", 0b10110, Double, (outs FPR64:$rd), (ins GPR:$rs1, GPR:$rs2)>;
}
