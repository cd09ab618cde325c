// What the standard intrinsics compute, and with them their instructions.

// The instruction of the same name works on whole registers, or with `is_word` on their low halves.
multiclass IntrinsicSemantics<string name, dag inputs, dag body, string suffix = "", bit is_word = false> {
  defvar op = Op<"int_" # name>.Def;
  def : Semantics<!setdagop(inputs, op), body>;
  defvar words = !foreach(n, !range(!size(inputs)), !dag(to_i32, [?]<int>, [!getdagname(inputs, n)]));
  def : Semantics<!setdagop(inputs, Named<!toupper(name) # suffix>.Def),
                  !if(is_word, !dag(op, words, ?), !setdagop(inputs, op))>;
}

defm : IntrinsicSemantics<"orc_b", (ins $a), EachLane<8, (bv_if (bv_lane $a, 8, $i), -1, 0)>.All>;
defm : IntrinsicSemantics<"brev8", (ins $a), EachLane<8, (bv_reverse (bv_lane $a, 8, $i), 1)>.All>;
defm : IntrinsicSemantics<"zip", (ins $a),
  EachLane<1, (bv_lane $a, 1, (bv_add (bv_div $i, 2), (bv_mul (bv_and $i, 1), 16)))>.All, "_RV32">;
defm : IntrinsicSemantics<"unzip", (ins $a),
  EachLane<1, (bv_lane $a, 1, (bv_add (bv_mul (bv_and $i, 15), 2), (bv_div $i, 16)))>.All, "_RV32">;
foreach size = [4, 8] in
  defm : IntrinsicSemantics<"xperm" # size, (ins $a, $b),
    EachLane<size, (bv_lshr $a, (bv_shl (bv_unsigned_lane $b, size, $i, $width), !logtwo(size)))>.All>;

def bv_carryless : PatFrag<(ops $x, $y, $low), (bv_extract
  (bv_over bv_xor:$i, $width, (zero_unless (bv_shl (bv_zext $x, (bv_mul $width, 2)), $i), (bv_lane $y, 1, $i))),
  $low, $width)>;
defm : IntrinsicSemantics<"clmul",  (ins $a, $b), (bv_carryless $a, $b, 0)>;
defm : IntrinsicSemantics<"clmulh", (ins $a, $b), (bv_carryless $a, $b, $width)>;
defm : IntrinsicSemantics<"clmulr", (ins $a, $b), (bv_carryless $a, $b, (bv_sub $width, 1))>;

// SHA-2 and SM3.
def bv_sigma     : PatFrag<(ops $x, $i, $j, $k), (xor (xor (rotr $x, $i), (rotr $x, $j)), (shr_u $x, $k))>;
def bv_big_sigma : PatFrag<(ops $x, $i, $j, $k), (xor (xor (rotr $x, $i), (rotr $x, $j)), (rotr $x, $k))>;
defm : IntrinsicSemantics<"sha256sig0", (ins $a), (bv_sigma $a, 7, 18, 3), is_word = true>;
defm : IntrinsicSemantics<"sha256sig1", (ins $a), (bv_sigma $a, 17, 19, 10), is_word = true>;
defm : IntrinsicSemantics<"sha256sum0", (ins $a), (bv_big_sigma $a, 2, 13, 22), is_word = true>;
defm : IntrinsicSemantics<"sha256sum1", (ins $a), (bv_big_sigma $a, 6, 11, 25), is_word = true>;
defm : IntrinsicSemantics<"sm3p0", (ins $a), (xor $a, (xor (rotl $a, 9), (rotl $a, 17))), is_word = true>;
defm : IntrinsicSemantics<"sm3p1", (ins $a), (xor $a, (xor (rotl $a, 15), (rotl $a, 23))), is_word = true>;
defm : IntrinsicSemantics<"sha512sig0", (ins $a), (bv_sigma $a, 1, 8, 7)>;
defm : IntrinsicSemantics<"sha512sig1", (ins $a), (bv_sigma $a, 19, 61, 6)>;
defm : IntrinsicSemantics<"sha512sum0", (ins $a), (bv_big_sigma $a, 28, 34, 39)>;
defm : IntrinsicSemantics<"sha512sum1", (ins $a), (bv_big_sigma $a, 14, 18, 41)>;
// On RV32, `$a` is the half that is asked for and `$b` is the other.
foreach n = [0, 1] in {
  defvar sig = Op<"int_sha512sig" # n>.Def;
  defm : IntrinsicSemantics<"sha512sig" # n # "l", (ins $a, $b), (low_half (sig (pair $a, $b)))>;
  defm : IntrinsicSemantics<"sha512sig" # n # "h", (ins $a, $b), (high_half (sig (pair $b, $a)))>;
  defm : IntrinsicSemantics<"sha512sum" # n # "r", (ins $a, $b),
    (low_half (Op<"int_sha512sum" # n>.Def (pair $a, $b)))>;
}

def : Semantics<(int_pause), (in_order)>;
foreach size = [8, 16, 32, 64] in {
  def : Semantics<(Op<"int_ntl" # size # "_load">.Def $p, $domain), (bv_zext (bv_load $p, size), $width)>;
  def : Semantics<(Op<"int_ntl" # size # "_store">.Def $p, $x, $domain), (bv_store $p, (bv_lane $x, size, 0))>;
}

#ifdef WITH_EXTRA_BUILTINS
// Of the result of these, only the low bits count.
def : Semantics<(int_bswap16 $a), (bv_concat (bv_lane $a, 24, 0), (bv_lane $a, 8, 1))>;
foreach size = [8, 16] in {
  defvar narrow = (bv_lane $a, size, 0);
  defvar n = (and $n, !sub(size, 1));
  def : Semantics<(Op<"int_rotl" # size>.Def $a, $n),
                  (bv_concat (bv_extract (shl $a, n), size, !sub(32, size)), (rotl narrow, (bv_lane $n, size, 0)))>;
  def : Semantics<(Op<"int_rotr" # size>.Def $a, $n),
                  (bv_concat (bv_extract (shl $a, (sub size, n)), size, !sub(32, size)),
                    (rotr narrow, (bv_lane $n, size, 0)))>;
}
#endif

// The steps that the portable builtins share.
#ifdef WITH_PORTABLE_BUILTINS
def bv_swap_fields : PatFrag<(ops $x, $mask, $n), (or (shl (and $x, $mask), $n), (and (shr_u $x, $n), $mask))>;
def : Semantics<(swap_all $a, $mask, $n), (bv_swap_fields $a, $mask, $n)>;
def : Semantics<(swap_some $a, $mask, $n), (in_order
  (bv_require (eq (and $mask, (shl $mask, $n)), 0)),
  (or (and $a, (not (or $mask, (shl $mask, $n)))), (bv_swap_fields $a, $mask, $n)))>;
def : Semantics<(field_at $a, $at, $mask), (in_order
  (bv_require (eq $at, (zext32 $at))), (and (bv_lshr $a, $at), $mask))>;
#endif
