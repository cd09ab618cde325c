// What the integer instructions compute. `$width` is that of a register, and on RV64 a result of
// 32 bits is sign-extended.

// Those in `whole` do `op` on whole registers, and those in `words` on their low halves.
multiclass BinarySemantics<Operation op, list<Instruction> whole, list<Instruction> words = []> {
  foreach inst = whole in def : Semantics<(inst $a, $b), (op $a, $b)>;
  foreach inst = words in def : Semantics<(inst $a, $b), (op (to_i32 $a), (to_i32 $b))>;
}
defm : BinarySemantics<add, [ADD, ADDI], [ADDW, ADDIW]>;
defm : BinarySemantics<sub, [SUB], [SUBW]>;
defm : BinarySemantics<and, [AND, ANDI]>;
defm : BinarySemantics<or, [OR, ORI]>;
defm : BinarySemantics<xor, [XOR, XORI]>;
defm : BinarySemantics<lt_s, [SLT, SLTI]>;
defm : BinarySemantics<lt_u, [SLTU, SLTIU]>;
defm : BinarySemantics<shl, [SLL, SLLI], [SLLW, SLLIW]>;
defm : BinarySemantics<shr_u, [SRL, SRLI], [SRLW, SRLIW]>;
defm : BinarySemantics<shr_s, [SRA, SRAI], [SRAW, SRAIW]>;
def : Semantics<(LUI $k), (shl (to_i32 $k), 12)>;

foreach names = [["BEQ", "eq"], ["BNE", "ne"], ["BLT", "lt_s"], ["BGE", "ge_s"], ["BLTU", "lt_u"], ["BGEU", "ge_u"]] in
  def : Semantics<(Named<names[0]>.Def $a, $b, $offset), (bv_jump (Op<names[1]>.Def $a, $b), (add $pc, $offset))>;
def : Semantics<(JAL $offset), (in_order (bv_jump 1, (add $pc, $offset)), $next)>;
def : Semantics<(JALR $p, $k), (in_order (bv_jump 1, (and (add $p, $k), -2)), $next)>;

foreach names = [["LB", "load_s8"], ["LBU", "load_u8"], ["LH", "load_s16"], ["LHU", "load_u16"],
                 ["LW", "load_s32"], ["LWU", "load_u32"], ["LD", "load"]] in
  def : Semantics<(Named<names[0]>.Def $p, $k), (Op<names[1]>.Def $p, $k)>;
foreach names = [["SB", "store8"], ["SH", "store16"], ["SW", "store32"], ["SD", "store"]] in
  def : Semantics<(Named<names[0]>.Def $x, $p, $k), (Op<names[1]>.Def $p, $k, $x)>;
def : Semantics<(LD_PAIR $p, $k), (bv_load (add $p, $k), 64)>;
def : Semantics<(SD_PAIR $x, $p, $k), (bv_store (add $p, $k), $x)>;

defm : BinarySemantics<mul, [MUL], [MULW]>;
defm : BinarySemantics<mul_high_s, [MULH]>;
defm : BinarySemantics<mul_high_u, [MULHU]>;
defm : BinarySemantics<div_s, [DIV], [DIVW]>;
defm : BinarySemantics<div_u, [DIVU], [DIVUW]>;
defm : BinarySemantics<rem_s, [REM], [REMW]>;
defm : BinarySemantics<rem_u, [REMU], [REMUW]>;
def : Semantics<(MULHSU $a, $b),
                (bv_lane (bv_mul (bv_sext $a, (bv_mul $width, 2)), (bv_zext $b, (bv_mul $width, 2))), $width, 1)>;

// Atomics. A store-conditional succeeds.
def : Semantics<(FENCE $before, $after), (bv_require (eq (and $before, $after), 0b1111))>;
foreach size = [32, 64] in {
  defvar suffix = !if(!eq(size, 32), "_W", "_D");
  foreach names = [["SWAP", "swap"], ["ADD", "add"], ["AND", "and"], ["OR", "or"], ["XOR", "xor"],
                   ["MIN", "min_s"], ["MINU", "min_u"], ["MAX", "max_s"], ["MAXU", "max_u"]] in
    def : Semantics<(Named<"AMO" # names[0] # suffix # "_AQRL">.Def $p, $x),
                    (Op<"atomic_" # names[1]>.Def $p, (bv_lane $x, size, 0))>;
  def : Semantics<(Named<"LR" # suffix # "_AQRL">.Def $p), (bv_load $p, size)>;
  let Caveat = "if the reservation holds" in
  def : Semantics<(Named<"SC" # suffix # "_RL">.Def $p, $x), (in_order (bv_store $p, (bv_lane $x, size, 0)), 0)>;
}
foreach hint = [PAUSE] # LocalityHints in def : Semantics<(hint), (in_order)>;

// Bit manipulation and conditional zeroing.
foreach n = 1...3 in {
  def : Semantics<(Named<"SH" # n # "ADD">.Def $a, $b), (add (shl $a, n), $b)>;
  def : Semantics<(Named<"SH" # n # "ADD_UW">.Def $a, $b), (add (shl (zext32 $a), n), $b)>;
}
def : Semantics<(ADD_UW $a, $b),  (add (zext32 $a), $b)>;
def : Semantics<(SLLI_UW $a, $n), (shl (zext32 $a), $n)>;
def : Semantics<(ANDN $a, $b), (and $a, (not $b))>;
def : Semantics<(ORN $a, $b),  (or $a, (not $b))>;
def : Semantics<(XNOR $a, $b), (not (xor $a, $b))>;
defm : BinarySemantics<min_s, [MIN]>;
defm : BinarySemantics<min_u, [MINU]>;
defm : BinarySemantics<max_s, [MAX]>;
defm : BinarySemantics<max_u, [MAXU]>;
defm : BinarySemantics<rotl, [ROL], [ROLW]>;
defm : BinarySemantics<rotr, [ROR, RORI], [RORW, RORIW]>;
defm : BinarySemantics<zero_unless, [CZERO_EQZ]>;
defm : BinarySemantics<zero_if, [CZERO_NEZ]>;
foreach names = [["CLZ", "clz"], ["CTZ", "ctz"], ["CPOP", "popcount"]] in {
  def : Semantics<(Named<names[0]>.Def $a), (Op<names[1]>.Def $a)>;
  def : Semantics<(Named<names[0] # "W">.Def $a), (Op<names[1]>.Def (to_i32 $a))>;
}
def : Semantics<(SEXT_B $a), (sext8 $a)>;
def : Semantics<(SEXT_H $a), (sext16 $a)>;
foreach inst = [ZEXT_H_RV32, ZEXT_H_RV64] in def : Semantics<(inst $a), (zext16 $a)>;
foreach inst = [REV8_RV32, REV8_RV64] in def : Semantics<(inst $a), (byte_swap $a)>;

def bv_pack : PatFrag<(ops $low, $high, $bits), (bv_concat (bv_lane $high, $bits, 0), (bv_lane $low, $bits, 0))>;
def : Semantics<(PACK $a, $b),  (bv_pack $a, $b, (bv_div $width, 2))>;
def : Semantics<(PACKW $a, $b), (bv_pack $a, $b, 16)>;
def : Semantics<(PACKH $a, $b), (bv_zext (bv_pack $a, $b, 8), $width)>;
foreach inst = [BSET, BSETI] in def : Semantics<(inst $a, $n), (or $a, (shl 1, $n))>;
foreach inst = [BINV, BINVI] in def : Semantics<(inst $a, $n), (xor $a, (shl 1, $n))>;
foreach inst = [BCLR, BCLRI] in def : Semantics<(inst $a, $n), (and $a, (not (shl 1, $n)))>;
foreach inst = [BEXT, BEXTI] in def : Semantics<(inst $a, $n), (and (shr_u $a, $n), 1)>;
