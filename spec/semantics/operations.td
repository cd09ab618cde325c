// What the integer operations compute, on values of `$width` bits.

foreach name = ["add", "sub", "mul", "and", "or", "xor"] in
  def : Semantics<(!cast<Operation>(name) $a, $b), (!cast<DagOperator>("bv_" # name) $a, $b)>;
def : Semantics<(neg $a), (bv_sub 0, $a)>;
def : Semantics<(not $a), (bv_xor $a, -1)>;

def : Semantics<(eq $a, $b),   (bv_zext (bv_eq $a, $b), 32)>;
def : Semantics<(lt_s $a, $b), (bv_zext (bv_slt $a, $b), 32)>;
def : Semantics<(lt_u $a, $b), (bv_zext (bv_ult $a, $b), 32)>;
def : Semantics<(ne $a, $b),   (bv_zext (not (bv_eq $a, $b)), 32)>;
def : Semantics<(ge_s $a, $b), (bv_zext (not (bv_slt $a, $b)), 32)>;
def : Semantics<(ge_u $a, $b), (bv_zext (not (bv_ult $a, $b)), 32)>;
def : Semantics<(choose $c, $a, $b), (bv_if $c, $a, $b)>;
def : Semantics<(zero_unless $a, $c), (bv_if $c, $a, 0)>;
def : Semantics<(zero_if $a, $c),     (bv_if $c, 0, $a)>;
def : Semantics<(min_s $a, $b), (bv_if (bv_slt $a, $b), $a, $b)>;
def : Semantics<(min_u $a, $b), (bv_if (bv_ult $a, $b), $a, $b)>;
def : Semantics<(max_s $a, $b), (bv_if (bv_slt $a, $b), $b, $a)>;
def : Semantics<(max_u $a, $b), (bv_if (bv_ult $a, $b), $b, $a)>;

def bv_amount : PatFrag<(ops $n), (bv_and $n, (bv_sub $width, 1))>;
def : Semantics<(shl $a, $n),   (bv_shl $a, (bv_amount $n))>;
def : Semantics<(shr_u $a, $n), (bv_lshr $a, (bv_amount $n))>;
def : Semantics<(shr_s $a, $n), (bv_ashr $a, (bv_amount $n))>;
def : Semantics<(rotl $a, $n), (bv_or (shl $a, $n), (bv_lshr $a, (bv_sub $width, (bv_amount $n))))>;
def : Semantics<(rotr $a, $n), (bv_or (shr_u $a, $n), (bv_shl $a, (bv_sub $width, (bv_amount $n))))>;

// Arithmetic at twice the width is exact.
multiclass WideSemantics<string sign, DagOperator extend> {
  defvar a = (extend $a, (bv_mul $width, 2));
  defvar b = (extend $b, (bv_mul $width, 2));
  def : Semantics<(!cast<Operation>("mul_high_" # sign) $a, $b), (bv_lane (bv_mul a, b), $width, 1)>;
  foreach name = ["add", "sub", "mul"] in {
    defvar exact = (!cast<Operation>(name) a, b);
    def : Semantics<(!cast<Operation>(name # "_overflows_" # sign) $a, $b),
                    (ne exact, (extend (bv_lane exact, $width, 0), (bv_mul $width, 2)))>;
  }
}
defm : WideSemantics<"s", bv_sext>, WideSemantics<"u", bv_zext>;

def bv_magnitude : PatFrag<(ops $x), (bv_if (bv_slt $x, 0), (neg $x), $x)>;
def bv_negate_if : PatFrag<(ops $c, $x), (bv_if $c, (neg $x), $x)>;
def : Semantics<(div_u $a, $b), (bv_div $a, $b)>;
def : Semantics<(div_s $a, $b),
  (bv_if $b, (bv_negate_if (bv_slt (bv_xor $a, $b), 0), (bv_div (bv_magnitude $a), (bv_magnitude $b))), -1)>;
def : Semantics<(rem_u $a, $b), (bv_sub $a, (bv_mul (div_u $a, $b), $b))>;
def : Semantics<(rem_s $a, $b), (bv_sub $a, (bv_mul (div_s $a, $b), $b))>;

// A count fits eight bits.
def bv_first_one : PatFrag<(ops $bit, $place), (bv_if $bit, (bv_zext $place, 8), $width)>;
def : Semantics<(popcount $a), (bv_zext (bv_over bv_add:$i, $width, (bv_unsigned_lane $a, 1, $i, 8)), $width)>;
def : Semantics<(ctz $a), (bv_zext (bv_over min_u:$i, $width, (bv_first_one (bv_lane $a, 1, $i), $i)), $width)>;
def bv_reverse : PatFrag<(ops $x, $bits),
  (bv_over bv_concat:$i, (bv_div (bv_width $x), $bits),
           (bv_lane $x, $bits, (bv_sub (bv_div (bv_sub (bv_width $x), 1), $bits), $i)))>;
def : Semantics<(clz $a), (ctz (bv_reverse $a, 1))>;
def : Semantics<(byte_swap $a), (bv_reverse $a, 8)>;

foreach size = [8, 16, 32] in {
  def : Semantics<(!cast<Operation>("sext" # size) $a), (bv_signed_lane $a, size, 0, $width)>;
  def : Semantics<(!cast<Operation>("zext" # size) $a), (bv_unsigned_lane $a, size, 0, $width)>;
}
def : Semantics<(to_i32 $a),    (bv_lane $a, 32, 0)>;
def : Semantics<(sext_i64 $a),  (bv_sext $a, 64)>;
def : Semantics<(zext_i64 $a),  (bv_zext $a, 64)>;
def : Semantics<(immediate $k), (same_type $k)>;
def : Semantics<(pair $low, $high), (bv_concat $high, $low)>;
def : Semantics<(low_half $a),  (bv_lane $a, 32, 0)>;
def : Semantics<(high_half $a), (bv_lane $a, 32, 1)>;
def : Semantics<(mul_extended $a, $b), (in_order
  (bv_require (and (eq $a, (sext32 $a)), (eq $b, (sext32 $b)))), (mul (sext32 $a), (sext32 $b)))>;

// Memory is little-endian. Nothing here knows of alignment.
def bv_address : PatFrag<(ops $p, $k), (bv_add $p, (bv_sext $k, (bv_width $p)))>;
multiclass AccessSemantics<Operation op, dag body> {
  defvar inputs = !if(op.HasEffect, (ins $p, $k, $x), (ins $p, $k));
  def : Semantics<!setdagop(inputs, op), body>;
  if !initialized(op.Unaligned) then
    def : Semantics<!setdagop(inputs, op.Unaligned), body>;
}
defm : AccessSemantics<load, (bv_load (bv_address $p, $k), $width)>;
defm : AccessSemantics<store, (bv_store (bv_address $p, $k), $x)>;
def : Semantics<(load_pair $p, $k), (bv_load (bv_address $p, $k), 64)>;
def : Semantics<(store_pair $p, $k, $x), (bv_store (bv_address $p, $k), $x)>;
foreach size = [8, 16, 32] in {
  defvar loaded = (bv_load (bv_address $p, $k), size);
  defm : AccessSemantics<!cast<Operation>("load_s" # size), (bv_sext loaded, $width)>;
  defm : AccessSemantics<!cast<Operation>("load_u" # size), (bv_zext loaded, $width)>;
  defm : AccessSemantics<!cast<Operation>("store" # size), (bv_store (bv_address $p, $k), (bv_lane $x, size, 0))>;
}

// Both operands are computed before the store.
def bv_replace : PatFrag<(ops $p, $old, $new), (in_order (bv_store $p, $new), $old)>;
let Caveat = "with no other hart, and nothing said of ordering" in {
  defvar old = (bv_load $p, $width);
  def : Semantics<(memory_fence), (in_order)>;
  def : Semantics<(atomic_swap $p, $x), (bv_replace $p, old, $x)>;
  foreach name = ["add", "and", "or", "xor", "min_s", "min_u", "max_s", "max_u"] in
    def : Semantics<(!cast<Operation>("atomic_" # name) $p, $x),
      (bv_replace $p, old, (!cast<Operation>(name) old, $x))>;
  def : Semantics<(compare_exchange $p, $expected, $new),
    (bv_replace $p, old, (bv_if (bv_eq old, $expected), $new, old))>;
}
