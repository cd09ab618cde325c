// Patterns for bit manipulation and conditional zeroing.

foreach n = 1...3 in {
  defvar inst = !cast<Instruction>("SH" # n # "ADD");
  def : Pat<(add (shl GPR:$a, n), GPR:$b), (inst $a, $b)>;
  def : Pat<(mul GPR:$a, !add(!shl(1, n), 1)), (inst $a, $a), [HasZmmul]>;
}
def : Pat<(zext_i64 i32:$a), (ADD_UW $a, X0)>;

foreach type = Integers in {
  def : Pat<(and type:$a, (xor type:$b, -1)), (ANDN $a, $b)>;
  def : Pat<(or  type:$a, (xor type:$b, -1)), (ORN $a, $b)>;
  def : Pat<(xor (xor type:$a, type:$b), -1), (XNOR $a, $b)>;
  def : Pat<(min_s type:$a, type:$b), (MIN $a, $b)>;
  def : Pat<(min_u type:$a, type:$b), (MINU $a, $b)>;
  def : Pat<(max_s type:$a, type:$b), (MAX $a, $b)>;
  def : Pat<(max_u type:$a, type:$b), (MAXU $a, $b)>;
  def : Pat<(sext8 type:$a), (SEXT_B $a)>;
  def : Pat<(sext16 type:$a), (SEXT_H $a)>;
  def : Pat<(and type:$a, 0xffff), (ZEXT_H_RV64 $a)>;
  def : Pat<(zero_unless type:$a, i32:$c), (CZERO_EQZ $a, $c)>;
  def : Pat<(zero_if type:$a, i32:$c), (CZERO_NEZ $a, $c)>;
}
def : Pat<(and i32:$a, 0xffff), (ZEXT_H_RV32 $a)>;

defm : BySize<rotl, ROL, ROLW>;
defm : ShiftBySize<rotr, ROR, RORW, RORI, RORIW>;
def : Pat<(rotl i32:$a, uimm5:$n), (RORI $a, (from_32 $n)), [IsRV32]>;
def : Pat<(rotl i64:$a, uimm6:$n), (RORI $a, (from_64 $n))>;
def : Pat<(rotl i32:$a, uimm5:$n), (RORIW $a, (from_32 $n))>;

multiclass CountBySize<Operation op, Instruction whole, Instruction word> {
  def : Pat<(op GPR:$a), (whole $a)>;
  def : Pat<(op i32:$a), (word $a)>;
}
defm : CountBySize<clz, CLZ, CLZW>;
defm : CountBySize<ctz, CTZ, CTZW>;
defm : CountBySize<popcount, CPOP, CPOPW>;
def : Pat<(byte_swap i32:$a), (REV8_RV32 $a)>;
def : Pat<(byte_swap i64:$a), (REV8_RV64 $a)>;
def : Pat<(byte_swap i32:$a), (SRAI (REV8_RV64 $a), 32)>;

def : Pat<(or (and i32:$a, 0xffff), (shl i32:$b, 16)), (PACK $a, $b), [IsRV32]>;
def : Pat<(or (and i32:$a, 0xffff), (shl i32:$b, 16)), (PACKW $a, $b)>;

def : Pat<(or  GPR:$a, (shl 1, GPR:$n)), (BSET $a, $n)>;
def : Pat<(xor GPR:$a, (shl 1, GPR:$n)), (BINV $a, $n)>;
def : Pat<(shl 1, GPR:$n), (BSET X0, $n)>;
def : Pat<(and (shr_u GPR:$a, GPR:$n), 1), (BEXT $a, $n)>;
let Predicates = [IsRV32] in {
  def : Pat<(and (shr_u i32:$a, uimm5:$n), 1), (BEXTI $a, $n)>;
  def : Pat<(or  i32:$a, single_bit:$k),    (BSETI $a, (set_bit $k))>;
  def : Pat<(xor i32:$a, single_bit:$k),    (BINVI $a, (set_bit $k))>;
  def : Pat<(and i32:$a, all_but_a_bit:$k), (BCLRI $a, (cleared_bit $k))>;
}
