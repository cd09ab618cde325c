// Integer operations that a target has no instruction for, in terms of ones that it has.

def low  : PatFrag<(ops $x), (to_i32 $x)>;
def high : PatFrag<(ops $x), (to_i32 (shr_s $x, 32))>;
def : Promote<mul_high_s, sext_i64, mul, high, [IsRV64, HasZmmul]>;
def : Promote<mul_high_u, zext_i64, mul, high, [IsRV64, HasZmmul]>;

// Multiplying by a constant. With a multiplier, one instruction beats two shifts and an addition.
def NoMultiply : Predicate<(not HasZmmul)>;
foreach type = Integers in {
  def : Expand<(mul type:$a, power_of_two:$k), (shl $a, (ctz $k))>;
  def : Expand<(mul type:$a, two_bits:$k),
               (add (shl $a, (ctz $k)), (shl $a, (ctz (without_lowest_bit $k)))), [NoMultiply]>;
  def : Expand<(mul type:$a, run_of_ones:$k),
               (sub (shl $a, (ctz (above_lowest_run $k))), (shl $a, (ctz $k))), [NoMultiply]>;

  def : Expand<(div_u type:$a, power_of_two:$k), (shr_u $a, (ctz $k))>;
  def : Expand<(rem_u type:$a, power_of_two:$k), (and $a, (sub $k, 1))>;
  // A shift rounds down, so a negative dividend is first raised by one less than the divisor.
  defvar raised = (add $a, (and (shr_s $a, -1), (sub $k, 1)));
  def : Expand<(div_s type:$a, power_of_two:$k), (shr_s raised, (ctz $k))>;
  def : Expand<(rem_s type:$a, power_of_two:$k), (sub $a, (and raised, (sub 0, $k)))>;
}
let Predicates = [HasZmmul] in {
  def : Custom<(div_u i32:$a, above_two:$k), "Reciprocal">;
  def : Custom<(div_s i32:$a, above_two:$k), "Reciprocal">;
  def : Expand<(rem_u i32:$a, above_two:$k), (sub $a, (mul (div_u $a, $k), $k))>;
  def : Expand<(rem_s i32:$a, above_two:$k), (sub $a, (mul (div_s $a, $k), $k))>;
  def : Expand<(div_u_short i32:$a, i32:$m, i32:$n), (shr_u (mul_high_u $a, $m), $n)>;
  // The multiplier's missing top bit adds the dividend once more; halving first avoids overflow.
  let ProofBits = 8 in
  def : Expand<(div_u_long i32:$a, i32:$m, i32:$n),
               (shr_u (add (shr_u (sub $a, (mul_high_u $a, $m)), 1), (mul_high_u $a, $m)), (sub $n, 1))>;
  // The sign bit turns rounding down into rounding towards zero.
  def : Expand<(div_s_short i32:$a, i32:$m, i32:$n), (add (shr_s (mul_high_s $a, $m), $n), (shr_u $a, 31))>;
  let ProofBits = 8 in
  def : Expand<(div_s_long i32:$a, i32:$m, i32:$n),
               (add (shr_s (add (mul_high_s $a, $m), $a), $n), (shr_u $a, 31))>;
}

let Preferred = true in {
  def : Expand<(choose i32:$c, i32:$a, i32:$b), (or (zero_unless $a, $c), (zero_if $b, $c)), [HasZicond]>;
  def : Expand<(choose i32:$c, i64:$a, i64:$b), (or (zero_unless $a, $c), (zero_if $b, $c)), [HasZicond, IsRV64]>;
}
def : Custom<(choose i32:$c, i32:$a, i32:$b), "Select">;
def : Custom<(choose i32:$c, i64:$a, i64:$b), "Select", [IsRV64]>;

// Counting ones: sums of pairs of bits, then of fours, then of bytes.
def pair_sums   : PatFrag<(ops $x), (sub $x, (and (shr_u $x, 1), 0x55555555))>;
def nibble_sums : PatFrag<(ops $x), (add (and $x, 0x33333333), (and (shr_u $x, 2), 0x33333333))>;
def add_shifted : PatFrag<(ops $x, $n), (add $x, (shr_u $x, $n))>;
def or_shifted  : PatFrag<(ops $x, $n), (or $x, (shr_u $x, $n))>;
defvar byte_sums = (and (add_shifted (nibble_sums (pair_sums $a)), 4), 0x0f0f0f0f);
def : Expand<(popcount i32:$a), (shr_u (mul byte_sums, 0x01010101), 24), [HasZmmul]>;
def : Expand<(popcount i32:$a), (and (add_shifted (add_shifted byte_sums, 8), 16), 63)>;
def : Expand<(clz i32:$a), (popcount (not
    (or_shifted (or_shifted (or_shifted (or_shifted (or_shifted $a, 1), 2), 4), 8), 16)))>;
def : Expand<(ctz i32:$a), (popcount (and (not $a), (sub $a, 1)))>;
def : Expand<(byte_swap i32:$a), (or (or (shl $a, 24), (shl (and $a, 0xff00), 8)),
                                     (or (and (shr_u $a, 8), 0xff00), (shr_u $a, 24)))>;

def join : PatFrag<(ops $low, $high), (or (zext_i64 $low), (shl (sext_i64 $high), 32))>;
def : Expand<(popcount i64:$a), (zext_i64 (add (popcount (low $a)), (popcount (high $a))))>;
def : Expand<(clz i64:$a), (zext_i64 (add (clz (choose (high $a), (high $a), (low $a))), (shl (eq (high $a), 0), 5)))>;
def : Expand<(ctz i64:$a), (zext_i64 (add (ctz (choose (low $a), (low $a), (high $a))), (shl (eq (low $a), 0), 5)))>;
def : Expand<(byte_swap i64:$a), (join (byte_swap (high $a)), (byte_swap (low $a)))>;

foreach width = [8, 16] in {
  defvar op = !cast<Operation>("sext" # width);
  def : Expand<(op i32:$a), (shr_s (shl $a, !sub(32, width)), !sub(32, width))>;
  def : Expand<(op i64:$a), (sext_i64 (op (low $a)))>;
}
def : Expand<(sext32 i64:$a), (sext_i64 (low $a))>;
def : Expand<(zext32 i64:$a), (zext_i64 (low $a))>;
foreach op = [sext32, zext32, to_i32] in def : Expand<(op i32:$a), (i32 $a)>;
foreach op = [sext_i64, zext_i64] in def : Expand<(op i64:$a), (i64 $a)>;
def : Expand<(sext_i64 i32:$a), (i64 $a), [IsRV64]>;
def : Expand<(zext_i64 i32:$a), (shr_u (shl (i64 $a), 32), 32), [IsRV64]>;

foreach type = Integers in {
  def : Expand<(neg type:$a), (sub 0, $a)>;
  def : Expand<(not type:$a), (xor $a, -1)>;
  def : Expand<(zext8 type:$a), (and $a, 0xff)>;
  def : Expand<(zext16 type:$a), (and $a, 0xffff)>;
  // Amounts count modulo the width, so a shift by -1 leaves only the sign.
  def : Expand<(rotl type:$a, type:$n), (or (shr_u $a, (sub 0, $n)), (shl $a, $n))>;
  def : Expand<(rotr type:$a, type:$n), (or (shr_u $a, $n), (shl $a, (sub 0, $n)))>;
  def : Expand<(min_s type:$a, type:$b), (choose (lt_s $a, $b), $a, $b)>;
  def : Expand<(min_u type:$a, type:$b), (choose (lt_u $a, $b), $a, $b)>;
  def : Expand<(max_s type:$a, type:$b), (choose (lt_s $a, $b), $b, $a)>;
  def : Expand<(max_u type:$a, type:$b), (choose (lt_u $a, $b), $b, $a)>;
  // A negative factor, read as unsigned, adds the other factor to the high half.
  let ProofBits = !div(128, type.Size) in
  def : Expand<(mul_high_s type:$a, type:$b),
               (sub (sub (mul_high_u $a, $b), (and (shr_s $a, -1), $b)), (and (shr_s $b, -1), $a))>;

  def : Expand<(add_overflows_u type:$a, type:$b), (lt_u (add $a, $b), $a)>;
  def : Expand<(sub_overflows_u type:$a, type:$b), (lt_u $a, $b)>;
  // The result is below the first operand exactly when the second takes something away.
  def : Expand<(add_overflows_s type:$a, type:$b), (ne (lt_s (add $a, $b), $a), (lt_s $b, 0))>;
  def : Expand<(sub_overflows_s type:$a, type:$b), (ne (lt_s (sub $a, $b), $a), (lt_s 0, $b))>;
  def : Expand<(mul_overflows_u type:$a, type:$b), (ne (mul_high_u $a, $b), 0)>;
  def : Expand<(mul_overflows_s type:$a, type:$b), (ne (mul_high_s $a, $b), (shr_s (mul $a, $b), -1))>;
}

// Narrow accesses of an i64 are those of an i32.
class WidenLoad<Operation op, Operation extend, Operation narrow = op>
    : Expand<(i64 (op $p, $k)), (extend (i32 (narrow $p, $k)))>;
foreach op = [load_u8, load_s8, load_u16, load_s16] in
  def : WidenLoad<op, sext_i64>;
def : WidenLoad<load_u32, zext_i64, load>;
def : WidenLoad<load_s32, sext_i64, load>;
multiclass NarrowStore<Operation op, Operation narrow = op> {
  // A store ignores the upper bits, so they need not be those of an i32.
  def : Expand<(op $p, $k, i64:$x), (narrow $p, $k, (i32 $x)), [IsRV64]>;
  def : Expand<(op $p, $k, i64:$x), (narrow $p, $k, (low_half $x))>;
}
defm : NarrowStore<store8>;
defm : NarrowStore<store16>;
defm : NarrowStore<store32, store>;
