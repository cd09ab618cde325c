// Packed SIMD in base instructions, on all the lanes of a register at once. None of these sets the
// overflow flag.

class Packed<string stem, int width, string suffix = ""> {
  Intrinsic Op = !cast<Intrinsic>("rv_" # stem # width # suffix);
}
// A 64-bit register has these only on RV64.
class OnLanes<Intrinsic op, ValueType type, dag result>
    : Expand<!if(!eq(!size(op.Operands), 1), (op type:$a), (op type:$a, $b)), result,
             !if(!eq(type, i64), [IsRV64], []<Predicate>)>;

multiclass LaneArithmetic<ValueType type, int width> {
  defvar lanes = Lanes<type, width>;
  defvar H = lanes.High;
  defvar L = lanes.Low;
  defvar last = !sub(width, 1);
  defvar sum = (Packed<"add", width>.Op $a, $b);
  defvar difference = (Packed<"sub", width>.Op $a, $b);
  defvar unsigned_mean = (Packed<"uradd", width>.Op $a, $b);
  defvar unlike_signs = (and (xor $a, $b), H);

  // No carry leaves a lane whose top bit is taken out first, and no borrow one whose top bit is set.
  def : OnLanes<Packed<"add", width>.Op, type, (xor (add (and $a, L), (and $b, L)), unlike_signs)>;
  def : OnLanes<Packed<"sub", width>.Op, type, (xor (sub (or $a, H), (and $b, L)), (xor unlike_signs, H))>;

  // A sum is twice the common bits plus the others. `a - b` is `a + ~b + 1` without its carry.
  def : OnLanes<Packed<"uradd", width>.Op, type, (add (and $a, $b), (and (shr_u (xor $a, $b), 1), L))>;
  def : OnLanes<Packed<"ursub", width>.Op, type,
                (xor (sub (or $a, (not $b)), (and (shr_u (xor $a, (not $b)), 1), L)), H)>;
  // Read as signed, a lane with its top bit set loses a whole range, and half of that is the top bit.
  def : OnLanes<Packed<"radd", width>.Op, type, (xor unsigned_mean, unlike_signs)>;
  def : OnLanes<Packed<"rsub", width>.Op, type, (xor (Packed<"ursub", width>.Op $a, $b), unlike_signs)>;

  // Half of a difference cannot overflow, so its sign tells which is less.
  foreach sign = [["s", "rsub"], ["u", "ursub"]] in {
    defvar less = (fill_lanes (and (Packed<sign[1], width>.Op $a, $b), H), last);
    def : OnLanes<Packed<sign[0] # "min", width>.Op, type, (blend less, $a, $b)>;
    def : OnLanes<Packed<sign[0] # "max", width>.Op, type, (blend less, $b, $a)>;
    if !lt(width, 32) then {
      def : OnLanes<Packed<sign[0] # "cmplt", width>.Op, type, less>;
      def : OnLanes<Packed<sign[0] # "cmple", width>.Op, type, (not (Packed<sign[0] # "cmplt", width>.Op $b, $a))>;
    }
  }
  if !lt(width, 32) then
    def : OnLanes<Packed<"cmpeq", width>.Op, type, (fill_lanes (xor (nonzero_lanes (xor $a, $b), H, L), H), last)>;

  // A signed result that overflows goes to the limit on the side of `a`.
  defvar limit = (add (shr_u (and $a, H), last), L);
  def : OnLanes<Packed<"kadd", width>.Op, type,
                (blend (fill_lanes (and (and (xor sum, $a), (xor sum, $b)), H), last), limit, sum)>;
  def : OnLanes<Packed<"ksub", width>.Op, type,
                (blend (fill_lanes (and (xor difference, $a), unlike_signs), last), limit, difference)>;
  def : OnLanes<Packed<"ukadd", width>.Op, type, (or sum, (fill_lanes (and unsigned_mean, H), last))>;
  def : OnLanes<Packed<"uksub", width>.Op, type,
                (and difference, (not (fill_lanes (and (Packed<"ursub", width>.Op $a, $b), H), last)))>;
  // Only the least number is still negative afterwards.
  defvar magnitude = (add (xor $a, (fill_lanes (and $a, H), last)), (shr_u (and $a, H), last));
  def : OnLanes<Packed<"kabs", width>.Op, type, (sub magnitude, (shr_u (and magnitude, H), last))>;
}

multiclass LaneShifts<ValueType type, int width> {
  defvar lanes = Lanes<type, width>;
  defvar H = lanes.High;
  defvar L = lanes.Low;
  defvar last = !sub(width, 1);
  defvar n = (type (and $b, last));
  defvar above_n = (not (sub (shl (type lanes.Ones), n), lanes.Ones));
  defvar left = (Packed<"sll", width>.Op $a, $b);
  defvar right = (Packed<"srl", width>.Op $a, $b);
  defvar signed_right = Packed<"sra", width>.Op;
  def : OnLanes<Packed<"sll", width>.Op, type, (and (shl $a, n), above_n)>;
  def : OnLanes<Packed<"srl", width>.Op, type, (shr_u (and $a, above_n), n)>;
  def : OnLanes<signed_right, type, (or right, (shl (sub (and $a, H), (shr_u (and $a, H), n)), 1))>;

  // Rounding adds the last bit that was shifted out.
  defvar rounding = (and (shr_u (shl (and $a, L), 1), n), lanes.Ones);
  def : OnLanes<Packed<"srl", width, "_u">.Op, type, (add right, rounding)>;
  def : OnLanes<Packed<"sra", width, "_u">.Op, type, (Packed<"add", width>.Op (signed_right $a, $b), rounding)>;

  // A lane has overflowed if shifting back does not restore it.
  def : OnLanes<Packed<"ksll", width>.Op, type,
                (blend (fill_lanes (nonzero_lanes (xor (signed_right left, $b), $a), H, L), last),
                       (add (shr_u (and $a, H), last), L), left)>;

  // The amount is signed. It shifts both ways, one of them by zero, and right by at most `last`.
  defvar spare_bits = !sub(31, !logtwo(width));
  defvar amount = (shr_s (shl $b, spare_bits), spare_bits);
  defvar leftwards = (and amount, (not (shr_s amount, 31)));
  defvar rightwards = (sub leftwards, amount);
  foreach suffix = ["", "_u"] in
    def : OnLanes<Packed<"kslra", width, suffix>.Op, type,
                  (Packed<"sra", width, suffix>.Op (Packed<"ksll", width>.Op $a, leftwards),
                                                   (sub rightwards, (shr_u rightwards, !logtwo(width))))>;
}

// Those that take lanes two by two: a bottom one, and a top one.
multiclass LanePairs<ValueType type, int width> {
  defvar bottom = Splat<type, !mul(width, 2), !sub(!shl(1, width), 1)>.Bits;
  defvar top = !shl(bottom, width);
  foreach a = ["b", "t"] in foreach b = ["b", "t"] in
    def : OnLanes<Packed<"pk" # a # b, width>.Op, type,
                  (or (and (shl $a, !if(!eq(a, "b"), width, 0)), top),
                      (and (shr_u $b, !if(!eq(b, "t"), width, 0)), bottom))>;
  foreach kind = ["", "r", "ur", "k", "uk"] in foreach order = ["cr", "st"] in {
    defvar other = !if(!eq(order, "cr"), (swap_all $b, bottom, width), (type $b));
    defvar sum = (Packed<kind # "add", width>.Op $a, other);
    defvar difference = (Packed<kind # "sub", width>.Op $a, other);
    def : OnLanes<Packed<kind # order # "as", width>.Op, type, (blend bottom, difference, sum)>;
    def : OnLanes<Packed<kind # order # "sa", width>.Op, type, (blend bottom, sum, difference)>;
  }
}

defm : LaneArithmetic<i64, 32>, LaneShifts<i64, 32>, LanePairs<i64, 32>;
foreach type = Integers in {
  defm : LaneArithmetic<type, 8>, LaneShifts<type, 8>;
  defm : LaneArithmetic<type, 16>, LaneShifts<type, 16>, LanePairs<type, 16>;
  def : OnLanes<rv_swap8, type, (swap_all $a, Splat<type, 16, 0xff>.Bits, 8)>;
  def : OnLanes<rv_swap16, type, (swap_all $a, Splat<type, 32, 0xffff>.Bits, 16)>;

  // Two bytes of each word become its halves.
  foreach bytes = [[1, 0], [2, 0], [3, 0], [3, 1], [3, 2]] in {
    defvar name = "unpkd8" # bytes[0] # bytes[1];
    defvar unpack = !cast<Intrinsic>("rv_z" # name);
    defvar upper = !if(!eq(bytes[0], 1), (shl $a, 8), (shr_u $a, !mul(!sub(bytes[0], 2), 8)));
    defvar signs = (and (unpack $a), Splat<type, 16, 0x80>.Bits);
    def : OnLanes<unpack, type, (or (and upper, Splat<type, 32, 0xff0000>.Bits),
                                    (and (shr_u $a, !mul(bytes[1], 8)), Splat<type, 32, 0xff>.Bits))>;
    def : OnLanes<!cast<Intrinsic>("rv_s" # name), type, (or (unpack $a), (sub (shl signs, 9), (shl signs, 1)))>;
  }
}

// Whole words.

def : Expand<(rv_add64 $a, $b), (add $a, $b)>;
def : Expand<(rv_sub64 $a, $b), (sub $a, $b)>;

def word_limit : PatFrag<(ops $x), (xor (shr_s $x, 31), 0x7fffffff)>;
def : Expand<(rv_ksllw i32:$a, $n), (choose (ne (shr_s (shl $a, $n), $n), $a), (word_limit $a), (shl $a, $n))>;
def : Expand<(rv_ksllw i64:$a, $n), (sext_i64 (rv_ksllw (low $a), $n)), [IsRV64]>;

// Dot products.

def signed_byte   : PatFrag<(ops $x, $at), (shr_s (shl $x, (sub (i32 24), $at)), 24)>;
def unsigned_byte : PatFrag<(ops $x, $at), (and (shr_u $x, $at), 0xff)>;
class ByteProducts<Intrinsic op, PatFrag of_a, PatFrag of_b>
    : Expand<(op i32:$sum, $a, $b),
             !foldl((i32 $sum), [0, 8, 16, 24], sum, at, (add sum, (mul (of_a $a, at), (of_b $b, at))))>;
def : ByteProducts<rv_smaqa, signed_byte, signed_byte>;
def : ByteProducts<rv_smaqa_su, signed_byte, unsigned_byte>;
def : ByteProducts<rv_umaqa, unsigned_byte, unsigned_byte>;

// This overflows only by reaching 2^31 exactly, so its negation always fits.
defvar half_products = (add (mul (shr_s $a, 16), (shr_s $b, 16)), (mul (sext16 $a), (sext16 $b)));
def : Expand<(rv_kmda i32:$a, $b), (sub half_products, (eq half_products, 0x80000000))>;
defvar accumulated = (add $sum, half_products);
def : Expand<(rv_kmada i32:$sum, $a, $b),
             (choose (lt_s (and (xor $sum, (neg half_products)), (xor $sum, accumulated)), 0),
                     (word_limit $sum), accumulated)>;

// RV64 does the same in both words.
def : Expand<(rv_kmda i64:$a, $b), (join (rv_kmda (low $a), (low $b)), (rv_kmda (high $a), (high $b))), [IsRV64]>;
foreach op = [rv_smaqa, rv_smaqa_su, rv_umaqa, rv_kmada] in
  def : Expand<(op i64:$sum, $a, $b),
               (join (op (low $sum), (low $a), (low $b)), (op (high $sum), (high $a), (high $b))), [IsRV64]>;
