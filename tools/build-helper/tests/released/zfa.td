// Part of Zfa, under its own name and with a type that rvjit now has too.
def HasZfa : Feature<"zfa", "My additional floats", [HasF]>;
def float_constant : Keyword<5, "FloatConstant", "a constant", ["minus_one", "least"]>;
let Predicates = [HasZfa] in {
  let rs2 = 1, rm = 0b000 in
  def FLI_S : FloatOp<"fli.s", 0b11110, Single, (outs FPR32:$rd), (ins float_constant:$rs1)>;
  def FminmS : FloatExact<"fminm", 0b00101, 0b010, Single, FPR32>;
  def FROUND_S : FloatUnary<"fround.s", 0b01000, 4, Single, FPR32, FPR32>;
}
def MY_FPU : Preset<"rv32imf_zfa", "A chip with Zfa">;
