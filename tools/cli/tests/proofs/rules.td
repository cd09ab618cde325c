// What `rvjit prove` must say of each rule, for tests/conformance.d/proofs. A comment gives the
// verdict, and after a colon the pieces of text that must be in the message.

def HasXmine : Feature<"xmine", "An example">;
class Mine<bits<7> funct7> : AluReg<"my.op" # !cast<int>(funct7), funct7, 0b000, OpCustom0> {
  let Predicates = [HasXmine];
}
foreach n = 0...4 in def MY # n : Mine<n>;

// Wrong for a single value, which no amount of testing would be likely to find.
def : Semantics<(MY0 $a, $b), (bv_if (eq $a, 0x1badcafe), 7, (and $a, $b))>;
def : Pat<(and GPR:$a, 0), (MY0 $a, X0)>; // false: $a = 0x1badcafe | the source gives 0x0, but the result gives 0x7
def : Expand<(lt_s i32:$a, 0), (lt_s 0, (neg $a))>; // false: $a = 0x80000000 | gives 0x1, but the result gives 0x0
def : Expand<(lt_s i32:$a, 0), (shr_u $a, 31)>; // proved

// An i32 stays sign-extended.
def : Pat<(add i32:$a, i32:$b), (ADD $a, $b)>; // false: on RV64
def : Pat<(add i32:$a, i32:$b), (ADD $a, $b), [IsRV32]>; // proved
def : Expand<(to_i32 i64:$a), (i32 $a), [IsRV64]>; // false: not sign-extended
def : Expand<(sext_i64 i32:$a), (i64 $a)>; // false: on RV32 only a constant
def : Identity<(to_i32 $a), (i32 $a)>; // false: on RV64 for i64

// Conditions that can never hold.
def nothing : ImmLeaf<condition = (eq (and (shl $value, 1), 1), 1)>;
def : Expand<(mul i32:$a, nothing:$k), (i32 0)>; // false: can never hold
def : Identity<(or $x, known_constant:$k), (same_type $x), (lt_u $k, 0)>; // false: can never hold
def : Lemma<(ops $a), [(lt_u $a, 3), (lt_u 5, $a)], (eq $a, 4)>; // false: can never hold
def rare : ImmLeaf<condition = (eq (xor $value, (shr_u $value, 7)), 0x12345678)>;
def : Expand<(sub i32:$a, rare:$k), (add $a, (neg $k))>; // proved

// Memory, branches and registers.
def : Pat<(store16 GPR:$p, simm12:$k, i32:$x), (SW $x, $p, $k)>; // false: at address
def : Pat<(i32 (load_s8 GPR:$p, simm12:$k)), (LBU $p, $k)>; // false: the source gives
def : Pat<(branch (lt_u GPR:$a, GPR:$b)), (BLT $a, $b, 0)>; // false: whether the result branches
def : Pat<(neg GPR:$a), (sequence (ADDI X2, X2, -16), (SUB $result, X0, $a))>; // false: `X2` was
def : Pat<(neg GPR:$a), (sequence (SUB $a, X0, $a), (ADDI $result, $a, 0))>; // false: overwrites `$a`
def : Pat<(f_add f32:$a, f32:$b), (FADD_S $a, $b, TowardsZero)>; // false: its semantics say nothing
def : Pat<(f_min f64:$a, f64:$b), (FMIN_D $a, $b)>; // false: the source gives 0x7ff8000000000000
def : CompressPat<(SUB GPRC:$rd, GPRC:$rs, GPRC:$rd), (C_SUB $rd, $rs)>; // false: the short one gives
def : CompressPat<(JAL X0, c_jump_offset:$to), (C_JAL $to)>; // false: the same registers

// Identities and known facts.
def : Identity<(sub (add $x, $y), $y), (same_type $x)>; // proved
def : Identity<(sext8 bounded_value:$x), (same_type $x), (lt_u $x, 0x100)>; // false: the bound of $x = 0xff
def : KnownBits<(sub bounded_value:$a, $b), (max_u $a, $b)>; // false: of which the rule says
def : KnownBound<(or $a, $b), (max_u $a, $b)>; // false: of which the rule says
def : KnownZeros<(xor $a, $b), (xor $a, $b)>; // false: of which the rule says
def : KnownZeros<(xor $a, $b), (or $a, $b)>; // proved
let Commutative = true, Required = false in
def distance : BinaryOp<[i32], "">; // false: with its operands swapped
def : Semantics<(distance $a, $b), (sub $a, $b)>;

// What is not proved is named.
def : Pat<(xor GPR:$a, GPR:$b), (MY1 $a, $b)>; // unproved: `MY1` has no semantics
def : Pat<(f_add f32:$a, f32:$b), (FADD_S $b, $a, Nearest)>; // unproved: the solver gave up
let ProofBits = 4 in
def : Expand<(mul i32:$a, i32:$b), (add (mul $a, (sub $b, 1)), $a)>; // weaker: with 4 bits

// The portable builtins that come from semantics, which between them use every function of bits.
def : Semantics<(MY2 $a, $b), EachLane<8, (bv_saturate_signed (sub (bv_signed_lane $a, 8, $i, 9), (bv_unsigned_lane $b, 8, $i, 9)), 8)>.All>; // proved
defm int_my2 : InstBuiltin<"my2", "long(long, long)", "xmine", MY2>; // proved
def : Semantics<(MY3 $a, $b), EachLane<16, (bv_xor (bv_shl (bv_lane $a, 16, $i), (bv_lane $b, 16, 0)), (bv_or (bv_ashr (bv_lane $a, 16, $i), (bv_lane $b, 16, 1)), (bv_lshr (bv_lane $b, 16, $i), (bv_lane $a, 16, 0))))>.All>; // proved
defm int_my3 : InstBuiltin<"my3", "long(long, long)", "xmine", MY3>; // proved
def : Semantics<(MY4 $a, $b), (bv_sext (bv_if (bv_ult (bv_sext (bv_lane $a, 4, 0), 40), (bv_zext (bv_lane $b, 8, 1), 40)), (bv_div (bv_lane $a, 4, 1), (bv_lane $b, 4, 0)), (bv_mul (bv_lane $a, 4, 2), (bv_lane $b, 4, 1))), $width)>; // proved
defm int_my4 : InstBuiltin<"my4", "long(long, long)", "xmine", MY4>; // proved
