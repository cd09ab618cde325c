// What looks like a conflict and is not.
def HasXone : Feature<"xone", "One">;
def NotXone : Predicate<(not HasXone)>;
let Requires = [NotXone] in
def HasXtwo : Feature<"xtwo", "Two">;
def HasEither : Predicate<(any_of HasXone, HasXtwo)>;

// One mnemonic and one encoding, under features that exclude each other.
let Predicates = [HasXone] in def ONE : AluReg<"my.op", 0, 0, OpCustom0>;
let Predicates = [HasXtwo] in def TWO : AluReg<"my.op", 0, 0, OpCustom0>;

// One record in two features, and a special case of it.
let Predicates = [HasEither] in {
  def GENERAL : AluImm<"my.general", 1, OpCustom0>;
  let SpecialCaseOf = [GENERAL] in def SPECIAL : AluUnary<"my.special", 0, 1, OpCustom0>;
}
