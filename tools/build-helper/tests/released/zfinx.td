// Part of Zfinx. rvjit has one of the aliases for both F and Zfinx, and the multiclass has gained the other.
def NotF : Predicate<(not HasF)>;
let Requires = [NotF] in
def HasZfinx : Feature<"zfinx", "My floats in integer registers", [HasZicsr]>;
def InX : FloatFormat<"s", 0b00, GPR>;
defm SX : FloatInstructions<InX, HasZfinx, frm>;
def : SignAlias<"fmv", "FSGNJ_SX", InX>;
let Predicates = [HasZfinx] in
def : InstAlias<"frcsr $rd", (CSRRS GPR:$rd, 3, X0)>;
