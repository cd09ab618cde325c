// Zfa.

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
