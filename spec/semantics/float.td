// What the float operations and instructions compute, on the bits of their values.

def bv_sign_bit : PatFrag<(ops $x), (bv_shl 1, (bv_sub (bv_width $x), 1))>;
def bv_is_nan : PatFrag<(ops $x),
  (bv_ult (bv_if (bv_eq (bv_width $x), 32), 0x7f800000, 0x7ff0000000000000), (f_abs $x))>;
def bv_nan : PatFrag<(ops $bits), (bv_zext (bv_if (bv_eq $bits, 32), 0x7fc00000, 0x7ff8000000000000), $bits)>;
def bv_any_nan : PatFrag<(ops $x, $y), (bv_or (bv_is_nan $x), (bv_is_nan $y))>;
// Signed numbers in the order of the floats. In the first, both zeros are one number.
def bv_float_rank  : PatFrag<(ops $x), (bv_negate_if (bv_slt $x, 0), (f_abs $x))>;
def bv_float_order : PatFrag<(ops $x), (bv_if (bv_slt $x, 0), (not (f_abs $x)), $x)>;

foreach op = [to_bits, from_bits] in def : Semantics<(op $a), (same_type $a)>;
def : Semantics<(f_low_bits $a),  (low_half $a)>;
def : Semantics<(f_high_bits $a), (high_half $a)>;
def : Semantics<(f_from_halves $low, $high), (pair $low, $high)>;
def : Semantics<(f_neg $a), (bv_xor $a, (bv_sign_bit $a))>;
def : Semantics<(f_abs $a), (bv_and $a, (bv_sub (bv_sign_bit $a), 1))>;
def : Semantics<(f_copy_sign $a, $b), (bv_or (f_abs $a), (bv_and $b, (bv_sign_bit $b)))>;

def : Semantics<(f_sqrt $a), (bv_float_sqrt $a)>;
foreach name = ["add", "sub", "mul", "div"] in
  def : Semantics<(!cast<Operation>("f_" # name) $a, $b),
                  (bv_if (bv_any_nan $a, $b), (bv_nan $width), (!cast<DagOperator>("bv_float_" # name) $a, $b))>;

def : Semantics<(f_eq $a, $b), (zero_if (eq (bv_float_rank $a), (bv_float_rank $b)), (bv_any_nan $a, $b))>;
def : Semantics<(f_lt $a, $b), (zero_if (lt_s (bv_float_rank $a), (bv_float_rank $b)), (bv_any_nan $a, $b))>;
def : Semantics<(f_le $a, $b), (or (f_lt $a, $b), (f_eq $a, $b))>;
def : Semantics<(f_ne $a, $b), (xor (f_eq $a, $b), 1)>;
foreach name = ["min", "max"] in {
  defvar is_less = (bv_slt (bv_float_order $a), (bv_float_order $b));
  defvar chosen = !if(!eq(name, "min"), (bv_if is_less, $a, $b), (bv_if is_less, $b, $a));
  def : Semantics<(!cast<Operation>("f_" # name) $a, $b), (bv_if (bv_any_nan $a, $b), (bv_nan $width), chosen)>;
  def : Semantics<(!cast<Operation>("f_" # name # "_number") $a, $b),
                  (bv_if (bv_is_nan $a), (bv_if (bv_is_nan $b), (bv_nan $width), $b),
                    (bv_if (bv_is_nan $b), $a, chosen))>;
}

// 65 signed bits hold an integer of any type.
foreach size = [32, 64] in {
  def : Semantics<(!cast<Operation>("f_to_f" # size) $a),
    (bv_if (bv_eq $width, size), $a, (bv_float_convert $a, size))>;
  def : Semantics<(!cast<Operation>("s_to_f" # size) $a), (bv_float_from_int (bv_sext $a, 65), size)>;
  def : Semantics<(!cast<Operation>("u_to_f" # size) $a), (bv_float_from_int (bv_zext $a, 65), size)>;
  foreach sign = ["s", "u"] in {
    defvar saturate = !if(!eq(sign, "s"), bv_saturate_signed, bv_saturate_unsigned);
    defvar whole = (bv_lane (saturate (bv_sext (bv_float_to_int $a, 65), 66), size), size, 0);
    defvar largest = !if(!eq(sign, "s"), (bv_sub (bv_shl 1, !sub(size, 1)), 1), (same_type -1));
    def : Semantics<(!cast<Operation>("f_to_" # sign # size) $a), (bv_if (bv_is_nan $a), 0, whole)>;
    def : Semantics<(!cast<Operation>("f_round_" # sign # size) $a), (bv_if (bv_is_nan $a), largest, whole)>;
  }
}

// An instruction that rounds has semantics for one mode.
def bv_rounding : PatFrag<(ops $rm, $mode, $value), (in_order (bv_require (bv_eq $rm, $mode)), $value)>;

multiclass FloatSemantics<string letter, string memory, int size> {
  defvar suffix = "_" # letter;
  foreach name = ["add", "sub", "mul", "div"] in
    def : Semantics<(Named<"F" # !toupper(name) # suffix>.Def $a, $b, $rm),
                    (bv_rounding $rm, Nearest, (Op<"f_" # name>.Def $a, $b))>;
  def : Semantics<(Named<"FSQRT" # suffix>.Def $a, $rm), (bv_rounding $rm, Nearest, (f_sqrt $a))>;
  foreach names = [["EQ", "eq"], ["LT", "lt"], ["LE", "le"], ["MIN", "min_number"], ["MAX", "max_number"],
                   ["SGNJ", "copy_sign"]] in
    def : Semantics<(Named<"F" # names[0] # suffix>.Def $a, $b), (Op<"f_" # names[1]>.Def $a, $b)>;
  def : Semantics<(Named<"FSGNJN" # suffix>.Def $a, $b), (f_copy_sign $a, (not $b))>;
  def : Semantics<(Named<"FSGNJX" # suffix>.Def $a, $b), (f_copy_sign $a, (xor $a, $b))>;

  foreach whole = [32, 64] in foreach sign = ["s", "u"] in {
    defvar kind = !if(!eq(whole, 32), "_W", "_L") # !if(!eq(sign, "u"), "U", "");
    def : Semantics<(Named<"FCVT" # kind # suffix>.Def $a, $rm),
                    (bv_rounding $rm, TowardsZero, (Op<"f_round_" # sign # whole>.Def $a))>;
    def : Semantics<(Named<"FCVT" # suffix # kind>.Def $a, $rm),
                    (bv_rounding $rm, Nearest, (Op<sign # "_to_f" # size>.Def (bv_lane $a, whole, 0)))>;
  }
  def : Semantics<(Named<"FMV_X_" # memory>.Def $a), (same_type $a)>;
  def : Semantics<(Named<"FMV_" # memory # "_X">.Def $a), (bv_lane $a, size, 0)>;
  def : Semantics<(Named<"FL" # memory>.Def $p, $k), (bv_load (add $p, $k), size)>;
  def : Semantics<(Named<"FS" # memory>.Def $x, $p, $k), (bv_store (add $p, $k), $x)>;
}
defm : FloatSemantics<"S", "W", 32>, FloatSemantics<"D", "D", 64>;
def : Semantics<(FCVT_S_D $a, $rm), (bv_rounding $rm, Nearest, (f_to_f32 $a))>;
def : Semantics<(FCVT_D_S $a, $rm), (bv_rounding $rm, Nearest, (f_to_f64 $a))>;
