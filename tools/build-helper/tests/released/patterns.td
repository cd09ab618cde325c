// Patterns that name a helper class and an inner operation of the selection rules.
def HasXquick : Feature<"xquick", "A vendor's quicker forms">;
let Predicates = [HasXquick] in {
  def QUICK_ADD : AluReg<"quick.add", 0, 0, OpCustom3>;
}
def : AtomicPat<atomic_add, QUICK_ADD>;
let Predicates = [HasXquick] in
def : Pat<(f_round_s32 f32:$a), (FCVT_W_S $a, 1)>;
