// What the instructions for AES and SM4 compute, and their intrinsics.

// Bytes as elements of a field. `$poly` is the low byte of its polynomial.
def bv_field_step : PatFrag<(ops $sum, $x, $bit, $poly),
  (xor (xor (shl $sum, 1), (zero_unless (bv_zext $poly, 8), (bv_lane $sum, 1, 7))), (zero_unless $x, $bit))>;
def bv_field_mul : PatFrag<(ops $x, $y, $poly),
  !foldl((bv_zext 0, 8), !range(7, -1, -1), sum, n, (bv_field_step sum, $x, (bv_lane $y, 1, n), $poly))>;
def bv_field_square : PatFrag<(ops $x, $poly), (bv_field_mul $x, $x, $poly)>;
// The inverse is the 254th power. Each step squares a power of `$x` and multiplies by it again.
def bv_field_inverse : PatFrag<(ops $x, $poly), (bv_field_square
  !foldl((same_type $x), !range(6), power, n, (bv_field_mul (bv_field_square power, $poly), $x, $poly)), $poly)>;

// The exclusive or of `constant` and these rotations of `$x` to the left.
class RotationSum<list<int> amounts, int constant>
    : PatFrag<(ops $x), !foldl((same_type constant), amounts, sum, n, (xor (rotl $x, n), sum))>;
def bv_aes_affine   : RotationSum<[0, 1, 2, 3, 4], 0x63>;
def bv_aes_unaffine : RotationSum<[1, 3, 6], 0x05>;
def bv_sm4_affine   : RotationSum<[0, 1, 3, 6, 7], 0xd3>;
def bv_sm4_round    : RotationSum<[0, 2, 10, 18, 24], 0>;
def bv_sm4_key      : RotationSum<[0, 13, 23], 0>;

def bv_aes_box   : PatFrag<(ops $x), (bv_aes_affine (bv_field_inverse $x, 0x1b))>;
def bv_aes_unbox : PatFrag<(ops $x), (bv_field_inverse (bv_aes_unaffine $x), 0x1b)>;
def bv_sm4_box   : PatFrag<(ops $x), (bv_sm4_affine (bv_field_inverse (bv_sm4_affine $x), 0xf5))>;

// What the first byte of a column adds to the mixed column: itself times each byte of `$factors`.
def bv_aes_spread : PatFrag<(ops $byte, $factors),
  EachLane<8, (bv_field_mul $byte, (bv_lane (i32 $factors), 8, $i), 0x1b), (same_type 32)>.All>;
def bv_aes_mix_column : PatFrag<(ops $column, $factors),
  (bv_over bv_xor:$row, 4, (rotl (bv_aes_spread (bv_lane $column, 8, $row), $factors), (bv_mul $row, 8)))>;
def bv_aes_mix : PatFrag<(ops $x, $factors), EachLane<32, (bv_aes_mix_column (bv_lane $x, 32, $i), $factors)>.All>;

// A round on the one byte of `$b` that `$n` selects. `word` is made from that byte.
multiclass ByteRoundSemantics<string name, dag word> {
  defm : IntrinsicSemantics<name, (ins $a, $b, $n), (xor $a, (rotl word, (shl $n, 3))), is_word = true>;
}
def bv_selected_byte : PatFrag<(ops $x, $n), (bv_lane (shr_u $x, (shl $n, 3)), 8, 0)>;

// `step` is how far apart the bytes are that shifting the rows brings together.
multiclass AesSemantics<string letter, PatFrag box, int factors, int step> {
  defvar byte = (box (bv_selected_byte $b, $n));
  defm : ByteRoundSemantics<"aes32" # letter # "si", (bv_zext byte, 32)>;
  defm : ByteRoundSemantics<"aes32" # letter # "smi", (bv_aes_spread byte, factors)>;
  defvar half = EachLane<8, (box (bv_lane (bv_concat $b, $a), 8, (bv_and (bv_mul $i, step), 15)))>.All;
  defm : IntrinsicSemantics<"aes64" # letter # "s", (ins $a, $b), half>;
  defm : IntrinsicSemantics<"aes64" # letter # "sm", (ins $a, $b), (bv_aes_mix half, factors)>;
}
defm : AesSemantics<"e", bv_aes_box, 0x03010102, 5>, AesSemantics<"d", bv_aes_unbox, 0x0b0d090e, 13>;
defm : IntrinsicSemantics<"aes64im", (ins $a), (bv_aes_mix $a, 0x0b0d090e)>;

// The key schedule. Round 10 has no rotation and no constant.
def bv_twice : PatFrag<(ops $x), (bv_concat $x, $x)>;
def bv_aes_sub_word : PatFrag<(ops $x), EachLane<8, (bv_aes_box (bv_lane $x, 8, $i)), (same_type 32)>.All>;
def bv_aes_key_word : PatFrag<(ops $word, $round), (bv_if (eq $round, 10), $word,
  (xor (rotr $word, 8), (bv_if (lt_u $round, 8), (shl 1, $round), (shl 0x1b, (sub $round, 8)))))>;
defm : IntrinsicSemantics<"aes64ks1i", (ins $a, $round),
  (bv_twice (bv_aes_key_word (bv_aes_sub_word (high_half $a)), (to_i32 $round)))>;
defm : IntrinsicSemantics<"aes64ks2", (ins $a, $b),
  (xor (bv_twice (xor (high_half $a), (low_half $b))), (pair 0, (high_half $b)))>;

// SM4's words are big-endian, and these take them as they lie in memory.
foreach step = [["ed", "round"], ["ks", "key"]] in {
  defvar word = (byte_swap (bv_zext (bv_sm4_box (bv_selected_byte $b, $n)), 32));
  defm : ByteRoundSemantics<"sm4" # step[0], (byte_swap (!cast<PatFrag>("bv_sm4_" # step[1]) word))>;
}
