// What the builder simplifies as it goes. By then it has computed what has only constant operands,
// and has put a constant second wherever the operation is commutative.

// Two operands that are the same.
foreach op = [and, or]        in def : Identity<(op $x, $x), (same_type $x)>;
foreach op = [sub, xor]       in def : Identity<(op $x, $x), (same_type 0)>;
foreach op = [eq, ge_s, ge_u] in def : Identity<(op $x, $x), (i32 1)>;
foreach op = [ne, lt_s, lt_u] in def : Identity<(op $x, $x), (i32 0)>;

// A constant that changes nothing, or decides everything.
foreach op = [add, or, xor, shl, shr_u, shr_s] in def : Identity<(op $x, 0), (same_type $x)>;
foreach op = [and, mul, mul_high_u]            in def : Identity<(op $x, 0), (same_type 0)>;
foreach op = [shl, shr_u, shr_s]               in def : Identity<(op 0, $x), (same_type 0)>;
def : Identity<(and $x, -1), (same_type $x)>;
def : Identity<(mul $x, 1), (same_type $x)>;
def : Identity<(mul_high_u $x, 1), (same_type 0)>;

// Constants that are added gather in one.
def : Identity<(sub $x, known_constant:$k), (add $x, (neg $k))>;
let OnlyIfInnerDies = true in
def : Identity<(add (add $x, known_constant:$j), known_constant:$k), (add $x, (add $j, $k))>;

// Masks. A bound is all ones up to some bit.
def : Identity<(and bounded_value:$x, known_constant:$k), (same_type $x), (eq (and $x, (not $k)), 0)>;
def : Identity<(and bounded_value:$x, known_constant:$k), (same_type 0), (eq (and $x, $k), 0)>;
def : Identity<(and (or $x, known_constant:$j), known_constant:$k), (same_type $k), (eq (and $k, (not $j)), 0)>;

// Shifts.
foreach op = [shl, shr_u, shr_s] in
  def : Identity<(op $x, known_constant:$n), (op $x, (and $n, (sub $width, 1))), (ge_u $n, $width)>;
def : Identity<(shr_s bounded_value:$x, known_constant:$n), (shr_u $x, $n)>;
def : Identity<(shr_u bounded_value:$x, known_constant:$n), (same_type 0),
               (eq (shr_u $x, (and $n, (sub $width, 1))), 0)>;
// The lowest bit of a spread sign is the sign bit.
let OnlyIfInnerDies = true in
def : Identity<(and (shr_s $x, known_constant:$n), 1), (shr_u $x, $n), (eq $n, (sub $width, 1))>;

// What is sign-extended already.
def : Identity<(sext8 bounded_value:$x), (same_type $x), (lt_u $x, 0x80)>;
def : Identity<(sext16 bounded_value:$x), (same_type $x), (lt_u $x, 0x8000)>;
def : Identity<(sext8 (load_s8 $p, $k)), (load_s8 $p, $k)>;
def : Identity<(sext16 (load_s16 $p, $k)), (load_s16 $p, $k)>;

// A comparison gives 0 or 1.
foreach test = [eq, ne, lt_s, ge_s, lt_u, ge_u] in {
  defvar opposite = !cast<Operation>(test.Opposite);
  def : Identity<(eq (test $x, $y), 0), (opposite $x, $y)>;
  def : Identity<(xor (test $x, $y), 1), (opposite $x, $y)>;
}
def : Identity<(ne bounded_value:$x, 0), (i32 $x), (lt_u $x, 2)>;

// `k < x` is `x >= k + 1`, unless nothing is above `k`.
multiclass OrderIdentities<Operation signed, Operation unsigned, int if_less, Operation below_one> {
  defvar largest = (sub (shl 1, (sub $width, 1)), 1);
  defvar otherwise = (i32 !xor(if_less, 1));
  def : Identity<(signed known_constant:$k, $x), (!cast<Operation>(signed.Opposite) $x, (add $k, 1)), (ne $k, largest)>;
  def : Identity<(signed known_constant:$k, $x), otherwise, (eq $k, largest)>;
  def : Identity<(unsigned -1, $x), otherwise>;
  def : Identity<(unsigned known_constant:$k, $x), (!cast<Operation>(unsigned.Opposite) $x, (add $k, 1)), (ne $k, -1)>;

  def : Identity<(unsigned bounded_value:$x, known_constant:$k), (i32 if_less), (lt_u $x, $k)>;
  def : Identity<(unsigned $x, 0), otherwise>;
  def : Identity<(unsigned $x, 1), (below_one $x, 0)>;
}
defm : OrderIdentities<lt_s, lt_u, 1, eq>;
defm : OrderIdentities<ge_s, ge_u, 0, ne>;

// Choices.
def : Identity<(choose 0, $x, $y), (same_type $y)>;
def : Identity<(choose known_constant:$k, $x, $y), (same_type $x), (ne $k, 0)>;
def : Identity<(choose $c, $x, $x), (same_type $x)>;

// A choice between the two sides of a comparison. `x > k` has become `x >= k + 1`, and at `k`
// itself either choice is right.
multiclass ExtremeIdentities<Operation test, Operation less, Operation first, Operation second> {
  defvar is_next = (and (eq $above, (add $k, 1)), (less $k, $above));
  defvar to_constant = (test i32:$x, known_constant:$above);
  let OnlyIfLegal = true in {
    def : Identity<(choose (test i32:$x, $y), $x, $y), (first $x, $y)>;
    def : Identity<(choose (test i32:$x, $y), $y, $x), (second $x, $y)>;
    def : Identity<(choose to_constant, $x, known_constant:$k), (first $x, $k), is_next>;
    def : Identity<(choose to_constant, known_constant:$k, $x), (second $x, $k), is_next>;
  }
}
defm : ExtremeIdentities<lt_s, lt_s, min_s, max_s>;
defm : ExtremeIdentities<ge_s, lt_s, max_s, min_s>;
defm : ExtremeIdentities<lt_u, lt_u, min_u, max_u>;
defm : ExtremeIdentities<ge_u, lt_u, max_u, min_u>;
