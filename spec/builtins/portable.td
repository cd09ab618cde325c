// The standard builtins in base instructions, for targets that lack their extensions.

// Constants for a `type` that is cut into lanes of `width` bits.
class Lanes<ValueType type, int width> {
  int Ones = !foldl(0, !range(0, type.Size, width), ones, at, !or(ones, !shl(1, at)));
  int High = !shl(Ones, !sub(width, 1));
  int Low = !sub(High, Ones);
}
// `value` in every lane.
class Splat<ValueType type, int width, int value> {
  int Bits = !mul(Lanes<type, width>.Ones, value);
}

// The top bit of each lane that is not zero. Adding `low` carries into it from the other bits.
def nonzero_lanes : PatFrag<(ops $x, $high, $low), (and (or (add (and $x, $low), $low), $x), $high)>;
// Fills each lane whose top bit is set in `tops`, which has no other bits. `last` is that bit's place.
def fill_lanes : PatFrag<(ops $tops, $last), (sub (shl $tops, 1), (shr_u $tops, $last))>;
// The bits of `x` under `mask`, and of `y` elsewhere.
def blend : PatFrag<(ops $mask, $x, $y), (xor $y, (and (xor $x, $y), $mask))>;

// Operands: a value, a mask and a distance. The bits under the mask change places with those that
// far above them. `swap_all` is for a mask that covers half of the bits.
def swap_some : IntrinsicStep<[i32]>;
def swap_all  : IntrinsicStep<Integers>;
defvar swap_change = (and (xor $a, (shr_u $a, $n)), $mask);
def : Expand<(swap_some $a, $mask, $n), (xor (xor $a, swap_change), (shl swap_change, $n))>;

// Operands: a value, a place and a mask. The field at that place, or zero if that is past the end.
def field_at : IntrinsicStep<Integers>;
def : Expand<(field_at i32:$a, $at, $mask), (and (shr_u $a, $at), (and $mask, (sub 0, (lt_u $at, 32))))>;
def : Expand<(field_at i64:$a, $at, $mask),
             (and (shr_u $a, $at), (and $mask, (sext_i64 (sub 0, (lt_u (low $at), 64)))))>;

class Crossbar<Intrinsic op, ValueType type, int width, int mask = !sub(!shl(1, width), 1)>
    : Expand<(op type:$a, $b), !foldl((type 0), !range(0, type.Size, width), rest, at,
        (or rest, (shl (field_at $a, (shl (and (shr_u $b, at), mask), !logtwo(width)), mask), at)))>;

foreach type = Integers in {
  defvar bytes = Lanes<type, 8>;
  def : Expand<(swap_all type:$a, $mask, $n), (or (shl (and $a, $mask), $n), (and (shr_u $a, $n), $mask))>;
  def : Expand<(int_orc_b type:$a), (fill_lanes (nonzero_lanes $a, bytes.High, bytes.Low), 7)>;
  def : Expand<(int_brev8 type:$a),
               (swap_all (swap_all (swap_all $a, Splat<type, 8, 0x55>.Bits, 1), Splat<type, 8, 0x33>.Bits, 2),
                         Splat<type, 8, 0x0f>.Bits, 4)>;
  def : Crossbar<int_xperm4, type, 4>;
  def : Crossbar<int_xperm8, type, 8>;
  def : Expand<(int_clmulr type:$a, $b),
               (or (shl (int_clmulh $a, $b), 1), (shr_u (int_clmul $a, $b), !sub(type.Size, 1)))>;
}
def : Expand<(int_zip $a),
  (swap_some (swap_some (swap_some (swap_some $a, 0xff00, 8), 0x00f000f0, 4), 0x0c0c0c0c, 2), 0x22222222, 1)>;
def : Expand<(int_unzip $a),
  (swap_some (swap_some (swap_some (swap_some $a, 0x22222222, 1), 0x0c0c0c0c, 2), 0x00f000f0, 4), 0xff00, 8)>;

// A carry-less product from sixteen ordinary ones. Each factor keeps every fourth bit, so the
// carries of a column end in the three bits above it, which are then cleared. On 64 bits only the
// last column of the low half can carry further, and that falls off its end.
class EveryFourth<ValueType type, int first> : Splat<type, 4, !shl(1, !and(first, 3))>;
class SparseProduct<Intrinsic op, ValueType type, Operation multiply, list<Predicate> predicates = []>
    : Expand<(op type:$a, $b), !foldl((type 0), !range(4), columns, column,
        (or columns, (and !foldl((type 0), !range(4), terms, n,
                            (xor terms, (multiply (and $a, EveryFourth<type, n>.Bits),
                                                  (and $b, EveryFourth<type, !sub(column, n)>.Bits)))),
                          EveryFourth<type, column>.Bits))), predicates>;
let ProofBits = 8 in {
  def : SparseProduct<int_clmul, i32, mul>;
  def : SparseProduct<int_clmulh, i32, mul_high_u>;
}
let ProofBits = 4 in def : SparseProduct<int_clmul, i64, mul, [IsRV64]>;
def cross_low  : PatFrag<(ops $x, $y), (xor (int_clmul (low $x), (high $y)), (int_clmul (high $x), (low $y)))>;
def cross_high : PatFrag<(ops $x, $y), (xor (int_clmulh (low $x), (high $y)), (int_clmulh (high $x), (low $y)))>;
let ProofBits = 4 in
def : Expand<(int_clmul i64:$a, $b),
             (pair (int_clmul (low $a), (low $b)), (xor (int_clmulh (low $a), (low $b)), (cross_low $a, $b))), [IsRV32]>;
let ProofBits = 4 in
def : Expand<(int_clmulh i64:$a, $b),
             (join (xor (int_clmul (high $a), (high $b)), (cross_high $a, $b)), (int_clmulh (high $a), (high $b)))>;

// SHA-2 and SM3: the exclusive or of two rotations and a rotation or a shift.
class Sigma<Intrinsic op, int first, int second, Operation last, int third>
    : Expand<(op $a), (xor (xor (rotr $a, first), (rotr $a, second)), (last $a, third))>;
def : Sigma<int_sha256sig0, 7, 18, shr_u, 3>;
def : Sigma<int_sha256sig1, 17, 19, shr_u, 10>;
def : Sigma<int_sha256sum0, 2, 13, rotr, 22>;
def : Sigma<int_sha256sum1, 6, 11, rotr, 25>;
def : Sigma<int_sha512sig0, 1, 8, shr_u, 7>;
def : Sigma<int_sha512sig1, 19, 61, shr_u, 6>;
def : Sigma<int_sha512sum0, 28, 34, rotr, 39>;
def : Sigma<int_sha512sum1, 14, 18, rotr, 41>;
def : Sigma<int_sm3p0, 23, 15, shr_u, 0>;
def : Sigma<int_sm3p1, 17, 9, shr_u, 0>;

// One half of a SHA-512 function: the exclusive or of both halves, shifted left (or right, if negative).
class Shifts<dag start, dag x, list<int> amounts> {
  dag Sum = !foldl(start, amounts, sum, n, (xor sum, !if(!lt(n, 0), (shr_u x, !sub(0, n)), (shl x, n))));
}
class HalfSigma<Intrinsic op, list<int> of_a, list<int> of_b>
    : Expand<(op $a, $b), Shifts<Shifts<(i32 0), (i32 $a), of_a>.Sum, (i32 $b), of_b>.Sum>;
def : HalfSigma<int_sha512sig0h, [-1, -7, -8], [31, 24]>;
def : HalfSigma<int_sha512sig0l, [-1, -7, -8], [31, 25, 24]>;
def : HalfSigma<int_sha512sig1h, [3, -6, -19], [-29, 13]>;
def : HalfSigma<int_sha512sig1l, [3, -6, -19], [-29, 26, 13]>;
def : HalfSigma<int_sha512sum0r, [25, 30, -28], [-7, -2, 4]>;
def : HalfSigma<int_sha512sum1r, [23, -14, -18], [-9, 18, 14]>;

// Hints change no result.
def : Expand<(int_pause), (i32 0)>;
multiclass PlainAccess<string name, ValueType type, Operation reads, Operation writes> {
  def : Expand<(!cast<Intrinsic>(name # "_load") $p, $domain), (type (reads $p, 0))>;
  def : Expand<(!cast<Intrinsic>(name # "_store") $p, $x, $domain), (writes $p, 0, $x)>;
}
defm : PlainAccess<"int_ntl8",  i32, load_u8, store8>;
defm : PlainAccess<"int_ntl16", i32, load_u16, store16>;
defm : PlainAccess<"int_ntl32", i32, load, store>;
defm : PlainAccess<"int_ntl64", i64, load, store>;
