// Division by a constant. The builder picks a multiplier `$m` and a shift `$n`, and one of four
// operations computes with them. The lemmas say when that gives the quotient, and test builds check
// that what the builder picks is what they ask for.

multiclass ReciprocalSemantics<Operation op, Operation divide, bit is_long> {
  defvar is_signed = !eq(divide, div_s);
  defvar extend = !if(is_signed, bv_sext, bv_zext);
  defvar multiply = !if(is_signed, mul_high_s, mul_high_u);
  // A long multiplier is `$m` plus 2^32.
  defvar high = (extend (multiply $a, $m), 64);
  defvar product = !if(is_long, (bv_add high, (extend $a, 64)), high);
  defvar rounded_down = (to_i32 (bv_ashr product, (bv_zext $n, 64)));
  defvar least_shift = !and(is_long, !not(is_signed));
  defvar is_usable = (and (and (ge_u $n, least_shift), (lt_u $n, 32)),
    !if(!and(is_long, is_signed), (lt_s $m, 0), (i32 1)));
  def : Semantics<(op $a, $m, $n),
                  (in_order (bv_require is_usable), !if(is_signed, (add rounded_down, (lt_s $a, 0)), rounded_down))>;

  // The multiplier times the divisor is a little over 2^(32 + n). A dividend with a spare bit
  // allows twice the excess.
  defvar room = (bv_add 64, 2);
  defvar multiplier = (bv_add (extend $m, room), (bv_shl is_long, 32));
  defvar shift = (bv_zext $n, room);
  defvar excess = (bv_sub (bv_mul multiplier, (bv_zext $d, room)), (bv_shl 1, (bv_add shift, 32)));
  defvar spare_bit = (bv_zext !if(is_signed, (i32 1), (ge_s $a, 0)), room);
  let ProofBits = 5, ByCases = "d" in
  def NAME # _divides : Lemma<(ops $a, $d, $m, $n),
    [(lt_s 2, $d), is_usable, (bv_slt 0, excess), (bv_slt excess, (bv_shl 1, (bv_add shift, spare_bit)))],
    (eq (op $a, $m, $n), (divide $a, $d))>;
}
defm short_unsigned_reciprocal : ReciprocalSemantics<div_u_short, div_u, false>;
defm long_unsigned_reciprocal  : ReciprocalSemantics<div_u_long, div_u, true>;
defm short_signed_reciprocal   : ReciprocalSemantics<div_s_short, div_s, false>;
defm long_signed_reciprocal    : ReciprocalSemantics<div_s_long, div_s, true>;

// The builder does a signed division of a small dividend as an unsigned one.
let ProofBits = 8 in
def small_dividends_need_no_sign : Lemma<(ops $a, $d), [(ge_s $a, 0), (lt_s 0, $d)],
  (eq (div_s $a, $d), (div_u $a, $d))>;
