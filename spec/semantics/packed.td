// What the packed-SIMD intrinsics compute, and with them their instructions. Lanes are taken in
// enough bits that nothing wraps before it is meant to.

multiclass SameAsIntrinsic<Operation op, list<PackedInst> insts> {
  foreach inst = insts in
    def : Semantics<!setdagop(inst.InOperandList, inst), !setdagop(inst.InOperandList, op)>;
}

class PackedIntrinsicSemantics<Operation op, dag inputs, dag body> : Semantics<!setdagop(inputs, op), body> {
  let Caveat = !if(op.HasEffect, "apart from the overflow flag", "");
}

// `immediate` names the instruction that takes its last input as a constant.
multiclass PackedSemantics<string name, dag body, dag inputs = (ins $a, $b), string immediate = ""> {
  defvar op = Op<"rv_" # name>.Def;
  defvar has_pairs = !not(!empty(!filter(type, [op.Result] # op.Operands, !eq(type, i64))));
  def : PackedIntrinsicSemantics<op, inputs, body>;
  foreach mnemonic = !filter(it, [name, immediate], !not(!empty(it))) in
    defm : SameAsIntrinsic<op, Encodings<mnemonic, has_pairs>.All>;
}
multiclass LaneSemantics<string name, int size, dag body, dag inputs = (ins $a, $b), string immediate = "">
    : PackedSemantics<name, EachLane<size, body>.All, inputs, immediate>;

// Sums and differences of the lane `i` of `$a` and the lane `j` of `$b`. `kind` says whether they
// wrap, are halved (`r`) or saturate (`k`), and whether the lanes are unsigned (`u`).
class LaneSum<string kind, Operation op, int size, dag i, dag j, int limit = size> {
  defvar is_unsigned = !eq(!substr(kind, 0, 1), "u");
  defvar lane = !if(is_unsigned, bv_unsigned_lane, bv_signed_lane);
  defvar exact = (op (lane $a, size, i, !add(size, 2)), (lane $b, size, j, !add(size, 2)));
  dag Value = (bv_zext !cond(!empty(kind): exact,
                             !ge(!find(kind, "r"), 0): (bv_ashr exact, 1),
                             is_unsigned: (bv_saturate_unsigned exact, limit),
                             true: (bv_saturate_signed exact, limit)), limit);
}
foreach kind = ["", "r", "ur", "k", "uk"] in {
  defvar i = (same_type $i);
  defvar first = (same_type 0);
  foreach op = [add, sub] in {
    defvar stem = kind # !cast<string>(op);
    foreach size = [8, 16, 32] in defm : LaneSemantics<stem # size, size, LaneSum<kind, op, size, i, i>.Value>;
    defm : PackedSemantics<stem # 64, LaneSum<kind, op, 64, first, first>.Value>;
    if !not(!empty(kind)) then
      defm : PackedSemantics<stem # "w", LaneSum<kind, op, 32, first, first>.Value>;
    if !ge(!find(kind, "k"), 0) then
      defm : PackedSemantics<stem # "h", (bv_sext LaneSum<kind, op, 32, first, first, 16>.Value, 32)>;
  }
  // One of two lanes adds and the other subtracts, crossed or straight.
  foreach size = [16, 32] in foreach order = ["cr", "st"] in {
    defvar j = !if(!eq(order, "cr"), (bv_xor $i, 1), i);
    defvar sum = LaneSum<kind, add, size, i, j>.Value;
    defvar difference = LaneSum<kind, sub, size, i, j>.Value;
    defm : LaneSemantics<kind # order # "as" # size, size, (bv_if (bv_and $i, 1), sum, difference)>;
    defm : LaneSemantics<kind # order # "sa" # size, size, (bv_if (bv_and $i, 1), difference, sum)>;
  }
}

// Shifts the signed `x`, whose value has `size` bits, left or right by the low bits of `$b`.
class EitherWay<dag x, int size> {
  defvar n = (bv_signed_lane $b, !add(!logtwo(size), 1), 0, !mul(size, 2));
  defvar back = (min_s (neg n), !sub(size, 1));
  dag Plain   = (bv_if (bv_slt n, 0), (bv_ashr x, back), (bv_saturate_signed (bv_shl x, n), size));
  dag Rounded = (bv_if (bv_slt n, 0), (bv_round x, back), (bv_saturate_signed (bv_shl x, n), size));
}

foreach size = [8, 16, 32] in {
  defvar room = !mul(size, 2);
  defvar a = (bv_lane $a, size, $i);
  defvar b = (bv_lane $b, size, $i);
  defvar signed = (bv_sext a, room);
  defvar unsigned = (bv_zext a, room);
  defvar n = (bv_unsigned_lane $b, !logtwo(size), 0, room);

  foreach sign = ["s", "u"] in {
    foreach name = ["min", "max"] in defm : LaneSemantics<sign # name # size, size, (Op<name # "_" # sign>.Def a, b)>;
    if !lt(size, 32) then {
      defm : LaneSemantics<sign # "cmplt" # size, size, (neg (Op<"lt_" # sign>.Def a, b))>;
      defm : LaneSemantics<sign # "cmple" # size, size, (neg (Op<"ge_" # sign>.Def b, a))>;
    }
  }
  defm : LaneSemantics<"kabs" # size, size, (bv_saturate_signed (bv_magnitude signed), size), (ins $a)>;
  defm : LaneSemantics<"clz" # size, size, (clz a), (ins $a)>;
  defm : LaneSemantics<"clo" # size, size, (clz (not a)), (ins $a)>;
  defm : LaneSemantics<"clrs" # size, size, (sub (clz (max_s a, (not a))), 1), (ins $a)>;
  defm : LaneSemantics<"sclip" # size, size, (bv_saturate_signed signed, (add n, 1))>;
  defm : LaneSemantics<"uclip" # size, size, (bv_saturate_unsigned signed, n)>;

  defm : LaneSemantics<"sll" # size, size, (bv_shl unsigned, n), immediate = "slli" # size>;
  defm : LaneSemantics<"ksll" # size, size, (bv_saturate_signed (bv_shl signed, n), size), immediate = "kslli" # size>;
  foreach stem = ["srl", "sra"] in {
    defvar x = !if(!eq(stem, "sra"), signed, unsigned);
    defm : LaneSemantics<stem # size, size, (bv_ashr x, n), immediate = stem # "i" # size>;
    defm : LaneSemantics<stem # size # "_u", size, (bv_round x, n), immediate = stem # "i" # size # "_u">;
  }
  defm : LaneSemantics<"kslra" # size, size, EitherWay<signed, size>.Plain>;
  defm : LaneSemantics<"kslra" # size # "_u", size, EitherWay<signed, size>.Rounded>;

  if !lt(size, 32) then {
    defm : LaneSemantics<"cmpeq" # size, size, (neg (eq a, b))>;
    defm : LaneSemantics<"swap" # size, size, (bv_lane $a, size, (bv_xor $i, 1)), (ins $a)>;
    foreach cross = ["", "x"] in {
      defvar other = (bv_lane $b, size, (bv_xor $i, !size(cross)));
      defvar product = (mul signed, (bv_sext other, room));
      defm : LaneSemantics<"khm" # cross # size, size, (bv_saturate_signed (bv_ashr product, !sub(size, 1)), size)>;
      defm : PackedSemantics<"smul" # cross # size, EachLane<room, product, (same_type 64)>.All>;
      defm : PackedSemantics<"umul" # cross # size,
                             EachLane<room, (mul unsigned, (bv_zext other, room)), (same_type 64)>.All>;
    }
  }
  if !gt(size, 8) then foreach of_a = ["b", "t"] in foreach of_b = ["b", "t"] in
    defm : LaneSemantics<"pk" # of_a # of_b # size, size, (bv_if (bv_and $i, 1),
      (bv_lane $a, size, (bv_sub $i, !eq(of_a, "b"))), (bv_lane $b, size, (bv_add $i, !eq(of_b, "t"))))>;
}

// Two bytes of each word become its halves.
foreach bytes = [[1, 0], [2, 0], [3, 0], [3, 1], [3, 2]] in {
  defvar byte = (bv_lane (bv_lane $a, 32, (bv_div $i, 2)), 8, (bv_if (bv_and $i, 1), bytes[0], bytes[1]));
  defm : LaneSemantics<"sunpkd8" # bytes[0] # bytes[1], 16, (bv_sext byte, 16), (ins $a)>;
  defm : LaneSemantics<"zunpkd8" # bytes[0] # bytes[1], 16, byte, (ins $a)>;
}

// Low words, and whole registers.
foreach word = [(bv_signed_lane $a, 32, 0, 64)] in {
  defvar n = (bv_unsigned_lane $b, 5, 0, 64);
  defm : PackedSemantics<"kabsw", (to_i32 (bv_saturate_signed (bv_magnitude word), 32)), (ins $a)>;
  defm : PackedSemantics<"ksllw", (to_i32 (bv_saturate_signed (bv_shl word, n), 32)), immediate = "kslliw">;
  defm : PackedSemantics<"kslraw", (to_i32 EitherWay<word, 32>.Plain)>;
  defm : PackedSemantics<"kslraw_u", (to_i32 EitherWay<word, 32>.Rounded)>;
  defm : PackedSemantics<"wext", (to_i32 (bv_lshr $a, n)), immediate = "wexti">;
  defm : PackedSemantics<"mulsr64", (mul word, (bv_signed_lane $b, 32, 0, 64))>;
  def : PackedIntrinsicSemantics<rv_smbb32, (ins $a, $b), (rv_mulsr64 $a, $b)>;
  def : PackedIntrinsicSemantics<rv_sraw_u, (ins $a, $b), (to_i32 (bv_round word, n))>;
  defm : SameAsIntrinsic<rv_sraw_u, Encodings<"sraiw_u">.All>;
}
defm : PackedSemantics<"mulr64", (mul (zext_i64 (to_i32 $a)), (zext_i64 (to_i32 $b)))>;
defm : PackedSemantics<"minw", (min_s (to_i32 $a), (to_i32 $b))>;
defm : PackedSemantics<"maxw", (max_s (to_i32 $a), (to_i32 $b))>;
defm : PackedSemantics<"maddr32", (add (to_i32 $t), (mul (to_i32 $a), (to_i32 $b))), (ins $t, $a, $b)>;
defm : PackedSemantics<"msubr32", (sub (to_i32 $t), (mul (to_i32 $a), (to_i32 $b))), (ins $t, $a, $b)>;
defm : PackedSemantics<"ave", (bv_zext (bv_round (add (bv_sext $a, 66), (bv_sext $b, 66)), 1), $width)>;
defm : PackedSemantics<"sra_u", (bv_zext (bv_round (bv_sext $a, 66), (bv_amount (bv_zext $b, 66))), $width),
  immediate = "srai_u">;
defm : PackedSemantics<"bitrev", (shr_u (bv_reverse $a, 1), (not $b)), immediate = "bitrevi">;
defm : PackedSemantics<"bpick", (or (and $a, $c), (and $b, (not $c))), (ins $a, $b, $c)>;
defm : LaneSemantics<"insb", 8, (bv_if (eq $n, $i), (bv_lane $a, 8, 0), (bv_lane $t, 8, $i)), (ins $t, $a, $n)>;
defm : PackedSemantics<"pbsad", (bv_over bv_add:$i, (bv_div $width, 8),
  (bv_magnitude (sub (bv_unsigned_lane $a, 8, $i, $width), (bv_unsigned_lane $b, 8, $i, $width))))>;
defm : PackedSemantics<"pbsada", (add $t, (rv_pbsad $a, $b)), (ins $t, $a, $b)>;

// Products of halves. In lane `$i` of those with twice `size` bits, `bt` is the bottom half of `$a`
// times the top half of `$b`.
def bv_half_product : PatFrag<(ops $x, $y, $size, $i, $of_x, $of_y), (bv_sext (mul
  (bv_signed_lane (bv_lane $x, (bv_mul $size, 2), $i), $size, $of_x, (bv_mul $size, 2)),
  (bv_signed_lane (bv_lane $y, (bv_mul $size, 2), $i), $size, $of_y, (bv_mul $size, 2))),
    (bv_add (bv_mul $size, 2), 2))>;
class HalvesProduct<string which, int size> {
  defvar bb = (bv_half_product $a, $b, size, $i, 0, 0);
  defvar bt = (bv_half_product $a, $b, size, $i, 0, 1);
  defvar tb = (bv_half_product $a, $b, size, $i, 1, 0);
  defvar tt = (bv_half_product $a, $b, size, $i, 1, 1);
  dag Value = !cond(!eq(which, "bb"): bb, !eq(which, "bt"): bt, !eq(which, "tt"): tt,
                    !eq(which, "da"): (add tt, bb), !eq(which, "xda"): (add tb, bt),
                    !eq(which, "ds"): (sub tt, bb), !eq(which, "xds"): (sub tb, bt), !eq(which, "drs"): (sub bb, tt));
}
// The sum of `body` over each word `$i` of a register.
class EachWord<dag body, int room> {
  dag Sum = (bv_over bv_add:$i, (bv_div $width, 32), (bv_sext body, room));
}

foreach which = ["bb", "bt", "tt", "da", "xda", "ds", "xds", "drs"] in {
  defvar accumulates = (ins $t, $a, $b);
  defvar is_single = !lt(!find(which, "d"), 0);
  defvar is_sum = !ge(!find(which, "da"), 0);
  foreach size = [16, 32] in {
    defvar wide = !mul(size, 2);
    defvar product = HalvesProduct<which, size>.Value;
    defvar old = (bv_signed_lane $t, wide, $i, !add(wide, 2));
    defvar suffix = which # !if(!eq(size, 32), "32", "");
    // Two of these are other names for instructions, and are stated with those.
    if !ne(suffix, "da32") then
      defm : LaneSemantics<"kma" # suffix, wide, (bv_saturate_signed (add old, product), wide), accumulates>;
    if is_sum then {
      defm : LaneSemantics<"km" # suffix, wide, (bv_saturate_signed product, wide)>;
      defm : LaneSemantics<"kms" # suffix, wide, (bv_saturate_signed (sub old, product), wide), accumulates>;
    } else if !ne(suffix, "bb32") then
      defm : LaneSemantics<"sm" # !if(is_single, which # size, suffix), wide, product>;
  }
  defvar product = HalvesProduct<which, 16>.Value;
  defm : PackedSemantics<"smal" # which, (add $t, EachWord<product, 64>.Sum), accumulates>;
  if is_sum then
    defm : PackedSemantics<"smsl" # which, (sub $t, EachWord<product, 64>.Sum), accumulates>;
  if is_single then {
    // Q15 numbers. Without `16`, an instruction works on the low word only.
    defvar halved = (bv_saturate_signed (bv_ashr product, 15), 16);
    defvar doubled = (bv_saturate_signed (bv_shl product, 1), 32);
    defvar total = (bv_saturate_signed (add (bv_signed_lane $t, 32, $i, 34), doubled), 32);
    foreach suffix = ["", "16"] in {
      defvar size = !if(!empty(suffix), (same_type 32), (same_type $width));
      defm : PackedSemantics<"khm" # which # suffix, EachLane<32, halved, size>.All>;
      defm : PackedSemantics<"kdm" # which # suffix, EachLane<32, doubled, size>.All>;
      defm : PackedSemantics<"kdma" # which # suffix, EachLane<32, total, size>.All, accumulates>;
    }
  }
}
defm : PackedSemantics<"smal", (add $a, EachWord<(bv_half_product $b, $b, 16, $i, 0, 1), 64>.Sum)>;

// Products of words, added to 64 bits or taken from them.
foreach sign = ["s", "u"] in foreach op = [add, sub] in {
  defvar lane = !if(!eq(sign, "s"), bv_signed_lane, bv_unsigned_lane);
  defvar exact = (op (lane $t, 64, 0, 67), EachWord<(mul (lane $a, 32, $i, 67), (lane $b, 32, $i, 67)), 67>.Sum);
  defvar saturated = !if(!eq(sign, "s"), (bv_saturate_signed exact, 64), (bv_saturate_unsigned exact, 64));
  defvar stem = !if(!eq(op, add), "mar64", "msr64");
  defm : PackedSemantics<sign # stem, (bv_zext exact, 64), (ins $t, $a, $b)>;
  defm : PackedSemantics<!if(!eq(sign, "s"), "k", "uk") # stem, (bv_zext saturated, 64), (ins $t, $a, $b)>;
}
def : PackedIntrinsicSemantics<rv_kmada32, (ins $t, $a, $b), (rv_kmar64 $t, $a, $b)>;

// The high part of a word times a word or a half, cut off or rounded (`_u`).
def bv_cut : PatFrag<(ops $x, $n), (bv_ashr $x, $n)>;
foreach rounds = [false, true] in {
  defvar suffix = !if(rounds, "_u", "");
  defvar shift = !if(rounds, bv_round, bv_cut);
  defvar word = (bv_signed_lane $a, 32, $i, 66);
  defvar old = (bv_signed_lane $t, 32, $i, 66);
  defvar accumulates = (ins $t, $a, $b);
  defvar product = (mul word, (bv_signed_lane $b, 32, $i, 66));
  defm : LaneSemantics<"smmul" # suffix, 32, (shift product, 32)>;
  defm : LaneSemantics<"kwmmul" # suffix, 32, (bv_saturate_signed (shift product, 31), 32)>;
  defm : LaneSemantics<"kmmac" # suffix, 32, (bv_saturate_signed (add old, (shift product, 32)), 32), accumulates>;
  defm : LaneSemantics<"kmmsb" # suffix, 32, (bv_saturate_signed (sub old, (shift product, 32)), 32), accumulates>;
  foreach half = ["b", "t"] in {
    defvar by_half = (mul word, (bv_signed_lane (bv_lane $b, 32, $i), 16, !eq(half, "t"), 66));
    defvar doubled = (bv_saturate_signed (shift by_half, 15), 32);
    defm : LaneSemantics<"smmw" # half # suffix, 32, (shift by_half, 16)>;
    defm : LaneSemantics<"kmmw" # half # "2" # suffix, 32, doubled>;
    defm : LaneSemantics<"kmmaw" # half # suffix, 32, (bv_saturate_signed (add old, (shift by_half, 16)), 32),
      accumulates>;
    defm : LaneSemantics<"kmmaw" # half # "2" # suffix, 32, (bv_saturate_signed (add old, doubled), 32), accumulates>;
  }
}

// Four products of bytes, added to each word.
class ByteDot<PatFrag of_a, PatFrag of_b> {
  dag Value = !foldl((bv_lane $t, 32, $i), !range(4), sum, n,
                     (add sum, (mul (of_a (bv_lane $a, 32, $i), 8, n, 32), (of_b (bv_lane $b, 32, $i), 8, n, 32))));
}
defm : LaneSemantics<"smaqa", 32, ByteDot<bv_signed_lane, bv_signed_lane>.Value, (ins $t, $a, $b)>;
defm : LaneSemantics<"smaqa_su", 32, ByteDot<bv_signed_lane, bv_unsigned_lane>.Value, (ins $t, $a, $b)>;
defm : LaneSemantics<"umaqa", 32, ByteDot<bv_unsigned_lane, bv_unsigned_lane>.Value, (ins $t, $a, $b)>;
