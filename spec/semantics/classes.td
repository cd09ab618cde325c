// The classes that say what things compute. docs/proofs.md is their reference.

foreach name = ["add", "sub", "mul", "div", "and", "or", "xor", "shl", "lshr", "ashr", "eq", "ult", "slt",
                "if", "concat", "extract", "zext", "sext", "width", "over",
                "load", "store", "jump", "write", "require",
                "float_add", "float_sub", "float_mul", "float_div", "float_sqrt", "float_mul_add",
                "float_convert", "float_from_int", "float_to_int"] in
  def "bv_" # name : DagOperator;

// `body` is what the operation or the instruction in `head` does with the inputs named there.
class Semantics<dag head, dag body> {
  dag Head = head;
  dag Body = body;
  // What it leaves out. A proof that uses it counts as a weaker one.
  string Caveat = "";
}

// For all `operands`, `claim` is not zero if none of `given` is.
class Lemma<dag operands, list<dag> given, dag claim> : ProvedRule {
  dag Operands = operands;
  list<dag> Given = given;
  dag Claim = claim;
  // The name of an operand whose values the solver is to take one by one, if they are few.
  string ByCases = "";
  string Caveat = "";
}

// Lane number `i` of those with so many bits, counted from the low end.
def bv_lane : PatFrag<(ops $x, $bits, $i), (bv_extract $x, (bv_mul $bits, $i), $bits)>;
// The same, extended to `room` bits.
def bv_signed_lane   : PatFrag<(ops $x, $bits, $i, $room), (bv_sext (bv_lane $x, $bits, $i), $room)>;
def bv_unsigned_lane : PatFrag<(ops $x, $bits, $i, $room), (bv_zext (bv_lane $x, $bits, $i), $room)>;

// The low `size` bits of `body` for each lane `$i` of a value that has `total` bits.
class EachLane<int size, dag body, dag total = (same_type $width)> {
  dag All = (bv_over bv_concat:$i, (bv_div total, size), (bv_zext body, size));
}

// The nearest to the signed `x` that fits so many bits. It keeps the width of `x`.
def bv_saturate_signed : PatFrag<(ops $x, $bits),
  (max_s (min_s $x, (bv_sub (bv_shl 1, (bv_sub $bits, 1)), 1)), (bv_shl -1, (bv_sub $bits, 1)))>;
def bv_saturate_unsigned : PatFrag<(ops $x, $bits), (max_s (min_s $x, (bv_sub (bv_shl 1, $bits), 1)), 0)>;
// Shifts the signed `x` right, and rounds half up. It needs room for the half.
def bv_round : PatFrag<(ops $x, $n), (bv_ashr (bv_add $x, (bv_lshr (bv_shl 1, $n), 1)), $n)>;
