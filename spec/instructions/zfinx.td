// Zfinx, Zdinx, Zhinx and Zhinxmin: F, D and Zfh on the integer registers, less their loads, stores
// and moves. On RV32 a double takes a pair.

def SingleInX    : FloatFormat<"s", 0b00, GPR>;
def DoubleInX    : FloatFormat<"d", 0b01, GPR>;
def DoubleInPair : FloatFormat<"d", 0b01, GPRPair>;
def HalfInX      : FloatFormat<"h", 0b10, GPR>;

def HasZdinxOnRV32 : Predicate<(all_of HasZdinx, IsRV32)>;
def HasZdinxOnRV64 : Predicate<(all_of HasZdinx, IsRV64)>;

defm S_INX  : FloatInstructions<SingleInX,    HasZfinx,       frm>;
defm D_PAIR : FloatInstructions<DoubleInPair, HasZdinxOnRV32, frm_exact, false>;
defm D_INX  : FloatInstructions<DoubleInX,    HasZdinxOnRV64, frm_exact>;
defm H_INX  : FloatInstructions<HalfInX,      HasZhinx,       frm>;

multiclass DoubleConversions<FloatFormat double, Predicate feature> {
  let Predicates = [feature] in {
    def FCVT_S_D_#NAME : FloatToFloat<SingleInX, double, frm>;
    def FCVT_D_S_#NAME : FloatToFloat<double, SingleInX, frm_exact>;
  }
  let Predicates = [feature, HasZhinxmin] in {
    def FCVT_H_D_#NAME : FloatToFloat<HalfInX, double, frm>;
    def FCVT_D_H_#NAME : FloatToFloat<double, HalfInX, frm_exact>;
  }
}
defm PAIR : DoubleConversions<DoubleInPair, HasZdinxOnRV32>;
defm INX  : DoubleConversions<DoubleInX,    HasZdinxOnRV64>;

let Predicates = [HasZhinxmin] in {
  def FCVT_H_S_INX : FloatToFloat<HalfInX, SingleInX, frm>;
  def FCVT_S_H_INX : FloatToFloat<SingleInX, HalfInX, frm_exact>;
}
