// A vendor's instructions, in encodings that Zcmt, Zimop and Zilsd have since taken.
def HasXlegacy : Feature<"xlegacy", "A vendor's additions">;
let Predicates = [HasXlegacy] in {
  def LEGACY_PING : Fixed<"legacy.ping", 0x81c04073>;
  let Predicates = [HasXlegacy, IsRV32] in
  def LEGACY_LOAD : Load<"legacy.load", 0b011>;
  let Predicates = [HasXlegacy, HasZca, NotZcd] in
  def LEGACY_WAIT : CFixed<"legacy.wait", 0xa002>;
}
