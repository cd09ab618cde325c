// Part of Zfinx, with an alias that rvjit has for both F and Zfinx.
def NotF : Predicate<(not HasF)>;
let Requires = [NotF] in
def HasZfinx : Feature<"zfinx", "My floats in integer registers", [HasZicsr]>;
def InX : FloatFormat<"s", 0b00, GPR>;
let Predicates = [HasZfinx] in {
  def FADD_S_X : FloatArithmetic<"fadd", 0b00000, InX>;
  def : InstAlias<"frcsr $rd", (CSRRS GPR:$rd, 3, X0)>;
}
