// Names that Zicfilp and Zalasr have since taken, for other things.
def : InstAlias<"lpad $label", (LUI X0, uimm20:$label)>;
def : MnemonicAlias<"lw.aq", "lw">;
