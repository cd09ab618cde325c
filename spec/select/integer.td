// Patterns for the base integer instructions, multiplication and atomics.
// A pattern on i64 holds only on RV64, where such a value fits a register.

def : Pat<(immediate simm12:$k), (ADDI X0, $k)>;
def : Pat<(immediate upper_only:$k), (LUI (upper20 $k))>;
def : Pat<(immediate any_constant:$k), (ADDI (LUI (upper20 $k)), (lower12 $k)), [IsRV32]>;
def : Pat<(immediate any_constant:$k), (ADDIW (LUI (upper20 $k)), (lower12 $k))>;

// `whole` works on a whole register, and `word` on the low half of one on RV64.
multiclass BySize<Operation op, Instruction whole, Instruction word> {
  def : Pat<(op GPR:$a, GPR:$b), (whole $a, $b)>;
  def : Pat<(op i32:$a, i32:$b), (word $a, $b)>;
}
multiclass ShiftBySize<Operation op, Instruction whole, Instruction word,
                       Instruction wholeBy, Instruction wordBy> : BySize<op, whole, word> {
  def : Pat<(op i32:$a, uimm5:$n), (wholeBy $a, $n), [IsRV32]>;
  def : Pat<(op i64:$a, uimm6:$n), (wholeBy $a, $n)>;
  def : Pat<(op i32:$a, uimm5:$n), (wordBy $a, $n)>;
}
defm : BySize<add, ADD, ADDW>;
defm : BySize<sub, SUB, SUBW>;
def : Pat<(add GPR:$a, simm12:$k), (ADDI $a, $k)>;
def : Pat<(add i32:$a, simm12:$k), (ADDIW $a, $k)>;
defm : ShiftBySize<shl,   SLL, SLLW, SLLI, SLLIW>;
defm : ShiftBySize<shr_u, SRL, SRLW, SRLI, SRLIW>;
defm : ShiftBySize<shr_s, SRA, SRAW, SRAI, SRAIW>;
def : Pat<(to_i32 i64:$a), (ADDIW $a, 0)>;

defm : BySize<mul,   MUL,  MULW>;
defm : BySize<div_s, DIV,  DIVW>;
defm : BySize<div_u, DIVU, DIVUW>;
defm : BySize<rem_s, REM,  REMW>;
defm : BySize<rem_u, REMU, REMUW>;
def : Pat<(mul_high_s GPR:$a, GPR:$b), (MULH $a, $b)>;
def : Pat<(mul_high_u GPR:$a, GPR:$b), (MULHU $a, $b)>;

// Sign extension keeps both orders and commutes with these, so they serve both sizes.
foreach type = Integers in {
  def : Pat<(and type:$a, type:$b), (AND $a, $b)>;
  def : Pat<(or  type:$a, type:$b), (OR  $a, $b)>;
  def : Pat<(xor type:$a, type:$b), (XOR $a, $b)>;
  def : Pat<(and type:$a, simm12:$k), (ANDI $a, $k)>;
  def : Pat<(or  type:$a, simm12:$k), (ORI  $a, $k)>;
  def : Pat<(xor type:$a, simm12:$k), (XORI $a, $k)>;

  // Only zero is below one when unsigned, and xor gives zero only on a match.
  def : Pat<(eq type:$a, 0), (SLTIU $a, 1)>;
  def : Pat<(ne type:$a, 0), (SLTU X0, $a)>;
  def : Pat<(eq type:$a, simm12:$k), (SLTIU (XORI $a, $k), 1)>;
  def : Pat<(ne type:$a, simm12:$k), (SLTU X0, (XORI $a, $k))>;
  def : Pat<(eq type:$a, type:$b), (SLTIU (XOR $a, $b), 1)>;
  def : Pat<(ne type:$a, type:$b), (SLTU X0, (XOR $a, $b))>;
  def : Pat<(lt_s type:$a, type:$b), (SLT $a, $b)>;
  def : Pat<(lt_u type:$a, type:$b), (SLTU $a, $b)>;
  def : Pat<(lt_s type:$a, simm12:$k), (SLTI $a, $k)>;
  def : Pat<(lt_u type:$a, simm12:$k), (SLTIU $a, $k)>;
  def : Pat<(ge_s type:$a, 1), (SLT X0, $a)>;
  def : Pat<(ge_s type:$a, type:$b), (XORI (SLT $a, $b), 1)>;
  def : Pat<(ge_u type:$a, type:$b), (XORI (SLTU $a, $b), 1)>;
  def : Pat<(ge_s type:$a, simm12:$k), (XORI (SLTI $a, $k), 1)>;
  def : Pat<(ge_u type:$a, simm12:$k), (XORI (SLTIU $a, $k), 1)>;

  // The assembler fills in the offset.
  def : Pat<(branch (eq   type:$a, type:$b)), (BEQ  $a, $b, 0)>;
  def : Pat<(branch (ne   type:$a, type:$b)), (BNE  $a, $b, 0)>;
  def : Pat<(branch (lt_s type:$a, type:$b)), (BLT  $a, $b, 0)>;
  def : Pat<(branch (ge_s type:$a, type:$b)), (BGE  $a, $b, 0)>;
  def : Pat<(branch (lt_u type:$a, type:$b)), (BLTU $a, $b, 0)>;
  def : Pat<(branch (ge_u type:$a, type:$b)), (BGEU $a, $b, 0)>;
  // Comparing with zero needs no register for the constant.
  def : Pat<(branch (lt_s type:$a, 1)), (BGE X0, $a, 0)>;
  def : Pat<(branch (ge_s type:$a, 1)), (BLT X0, $a, 0)>;
}

class LoadPat<ValueType type, Operation op, Instruction inst>
    : Pat<(type (op GPR:$p, simm12:$k)), (inst $p, $k)>;
class StorePat<ValueType type, Operation op, Instruction inst>
    : Pat<(op GPR:$p, simm12:$k, type:$x), (inst $x, $p, $k)>;
def : LoadPat<i32, load_u8,  LBU>;
def : LoadPat<i32, load_s8,  LB>;
def : LoadPat<i32, load_u16, LHU>;
def : LoadPat<i32, load_s16, LH>;
def : LoadPat<i32, load,     LW>;
def : LoadPat<i64, load_u32, LWU>;
def : LoadPat<i64, load,     LD>;
def : StorePat<i32, store8,  SB>;
def : StorePat<i32, store16, SH>;
def : StorePat<i32, store,   SW>;
def : StorePat<i64, store,   SD>;

// Byte by byte. The highest goes first, so that a store past the end of a sandbox writes nothing.
class TwoBytes<Operation op, Instruction high> : Pat<(i32 (op GPR:$p, word_displacement:$k)), (sequence
  (high $result, $p, (plus1 $k)),
  (LBU $scratch, $p, $k), (SLLI $result, $result, 8), (ADD $result, $result, $scratch))>;
def : TwoBytes<load_u16_unaligned, LBU>;
def : TwoBytes<load_s16_unaligned, LB>;
def : Pat<(i32 (load_unaligned GPR:$p, word_displacement:$k)), (sequence
  (LB $result, $p, (plus3 $k)),
  (LBU $scratch, $p, (plus2 $k)), (SLLI $result, $result, 8), (ADD $result, $result, $scratch),
  (LBU $scratch, $p, (plus1 $k)), (SLLI $result, $result, 8), (ADD $result, $result, $scratch),
  (LBU $scratch, $p, $k),         (SLLI $result, $result, 8), (ADD $result, $result, $scratch))>;
def : Pat<(store16_unaligned GPR:$p, word_displacement:$k, (i32 0)), (sequence
  (SB X0, $p, (plus1 $k)), (SB X0, $p, $k))>;
def : Pat<(store_unaligned GPR:$p, word_displacement:$k, (i32 0)), (sequence
  (SB X0, $p, (plus3 $k)), (SB X0, $p, (plus2 $k)), (SB X0, $p, (plus1 $k)), (SB X0, $p, $k))>;
def : Pat<(store16_unaligned GPR:$p, word_displacement:$k, i32:$x), (sequence
  (SRLI $scratch, $x, 8), (SB $scratch, $p, (plus1 $k)), (SB $x, $p, $k))>;
def : Pat<(store_unaligned GPR:$p, word_displacement:$k, i32:$x), (sequence
  (SRLI $scratch, $x, 24), (SB $scratch, $p, (plus3 $k)),
  (SRLI $scratch, $x, 16), (SB $scratch, $p, (plus2 $k)),
  (SRLI $scratch, $x, 8),  (SB $scratch, $p, (plus1 $k)),
  (SB $x, $p, $k))>;

def : Pat<(memory_fence), (FENCE 0b1111, 0b1111)>;
class AtomicPat<Operation op, Instruction inst, ValueType type = i32>
  : Pat<(op GPR:$p, type:$x), (inst $p, $x)>;
foreach type = Integers in {
  defvar size = !if(!eq(type, i32), "_W", "_D");
  foreach op = [["swap", "SWAP"], ["add", "ADD"], ["and", "AND"], ["or", "OR"], ["xor", "XOR"],
                ["min_s", "MIN"], ["min_u", "MINU"], ["max_s", "MAX"], ["max_u", "MAXU"]] in
    def : AtomicPat<!cast<Operation>("atomic_" # op[0]), !cast<Instruction>("AMO" # op[1] # size # "_AQRL"), type>;
  def : Pat<(compare_exchange GPR:$p, type:$expected, type:$new), (sequence
    (!cast<Instruction>("LR" # size # "_AQRL") $result, $p),
    (BNE $result, $expected, (step 4)),
    (!cast<Instruction>("SC" # size # "_RL") $scratch, $p, $new),
    (BNE $scratch, X0, (step 0)))>;
}
