// 64-bit integers on RV32. The halves are independent values, so one that is unused or known
// costs nothing.

defvar aL = (low_half $a);
defvar aH = (high_half $a);
defvar bL = (low_half $b);
defvar bH = (high_half $b);

// RV64 makes its wide constants from halves too.
def : Custom<(pair i32:$low, i32:$high), "Pair">;

let Predicates = [IsRV32] in {
  def : Custom<(low_half i64:$a), "LowHalf">;
  def : Custom<(to_i32 i64:$a), "LowHalf">;
  def : Custom<(high_half i64:$a), "HighHalf">;
  def : Expand<(zext_i64 i32:$a), (pair $a, 0)>;
  def : Expand<(sext_i64 i32:$a), (pair $a, (shr_s $a, 31))>;

  foreach op = [and, or, xor] in def : Expand<(op i64:$a, i64:$b), (pair (op aL, bL), (op aH, bH))>;
  // A sum that wrapped is below both of its terms.
  def : Expand<(add i64:$a, i64:$b), (pair (add aL, bL), (add (add aH, bH), (lt_u (add aL, bL), bL)))>;
  def : Expand<(sub i64:$a, i64:$b), (pair (sub aL, bL), (sub (sub aH, bH), (lt_u aL, bL)))>;
  def : Expand<(choose i32:$c, i64:$a, i64:$b), (pair (choose $c, aL, bL), (choose $c, aH, bH))>;

  foreach op = [eq, ne] in def : Expand<(op i64:$a, i64:$b), (op (or (xor aL, bL), (xor aH, bH)), 0)>;
  def : Expand<(lt_s i64:$a, 0), (lt_s aH, 0)>;
  // Only equal high halves differ by less than a borrow. Against a zero high half, that alone is left.
  foreach op = [lt_s, lt_u] in
    def : Expand<(op i64:$a, i64:$b), (or (op aH, bH), (lt_u (xor aH, bH), (lt_u aL, bL)))>;
  def : Expand<(ge_s i64:$a, i64:$b), (eq (lt_s $a, $b), 0)>;
  def : Expand<(ge_u i64:$a, i64:$b), (eq (lt_u $a, $b), 0)>;

  // A 32-bit shift counts modulo 32, so the same amount serves both ranges.
  def : Expand<(shl i64:$a, below_32:$b), (pair (shl aL, bL), (or (shr_u aL, (sub 32, bL)), (shl aH, bL)))>;
  def : Expand<(shl i64:$a, from_32_to_63:$b), (pair 0, (shl aL, bL))>;
  // The bits that cross over go in two steps, so that none do when the amount is zero.
  defvar far = (and bL, 32);
  def : Expand<(shl i64:$a, i64:$b),
               (pair (choose far, 0, (shl aL, bL)),
                     (choose far, (shl aL, bL), (or (shl aH, bL), (shr_u (shr_u aL, 1), (xor bL, -1)))))>;
  foreach op = [shr_u, shr_s] in {
    defvar fill = !if(!eq(op, shr_s), (shr_s aH, 31), (i32 0));
    def : Expand<(op i64:$a, below_32:$b), (pair (or (shl aH, (sub 32, bL)), (shr_u aL, bL)), (op aH, bL))>;
    def : Expand<(op i64:$a, from_32_to_63:$b), (pair (op aH, bL), fill)>;
    def : Expand<(op i64:$a, i64:$b),
                 (pair (choose far, (op aH, bL), (or (shr_u aL, bL), (shl (shl aH, 1), (xor bL, -1)))),
                       (choose far, fill, (op aH, bL)))>;
  }
  // Both shifts then have an amount that is in range, and take the short ways above.
  defvar rest = (i64 (sub 64, bL));
  def : Expand<(rotl i64:$a, below_64:$b), (or (shr_u $a, rest), (shl $a, $b))>;
  def : Expand<(rotr i64:$a, below_64:$b), (or (shr_u $a, $b), (shl $a, rest))>;

  def : Expand<(i64 (load $p, $k)), (pair (i32 (load $p, $k)), (i32 (load $p, (add $k, 4))))>;
  def : Expand<(store $p, $k, i64:$a), (in_order (store $p, $k, aL), (store $p, (add $k, 4), aH))>;
}
def : Expand<(mul_extended i64:$a, i64:$b), (pair (mul aL, bL), (mul_high_s aL, bL)), [IsRV32]>;
// The two cross products are written alike, so that a square shares them.
let ProofBits = 4 in
def : Expand<(mul i64:$a, i64:$b),
             (pair (mul aL, bL), (add (add (mul_high_u aL, bL), (mul aL, bH)), (mul bL, aH))), [IsRV32, HasZmmul]>;

// Zilsd. The builder asks for these where it knows that the address is a multiple of eight.
let IsOptional = true, Predicates = [HasZilsd], Displacement = 1 in {
  let ReadsMemory = true in def load_pair : Operation<[i64], [pointer, i32]>;
  let HasEffect = true in def store_pair : Operation<[i32], [pointer, i32, i64], no_value>;
}
def : Pat<(load_pair GPR:$p, simm12:$k), (LD_PAIR $p, $k)>;
def : Pat<(store_pair GPR:$p, simm12:$k, i64:$x), (SD_PAIR $x, $p, $k)>;
