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

def : Semantics<(f_mul_add $a, $b, $c), (bv_float_mul_add $a, $b, $c)>;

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
    // Below zero an unsigned result is zero either way, so rounding down is rounding towards zero.
    defvar mode = !if(!eq(sign, "s"), (same_type $mode), (bv_if (bv_eq $mode, Down), (i32 TowardsZero), $mode));
    defvar whole = (bv_lane (saturate (bv_sext (bv_float_to_int $a, 65, mode), 66), size), size, 0);
    defvar largest = !if(!eq(sign, "s"), (bv_sub (bv_shl 1, !sub(size, 1)), 1), (same_type -1));
    defvar convert = Op<"f_convert_" # sign # size>.Def;
    def : Semantics<(convert $a, $mode), (bv_if (bv_is_nan $a), 0, whole)>;
    def : Semantics<(Op<"f_to_" # sign # size>.Def $a), (convert $a, TowardsZero)>;
    defvar fit = Op<"f_fit_" # sign # size>.Def;
    def : Semantics<(fit $a, $mode), (bv_if (bv_is_nan $a), largest, whole)>;
    def : Semantics<(Op<"f_round_" # sign # size>.Def $a), (fit $a, TowardsZero)>;
  }
}

// A float from 2^23 or 2^52 up has no fraction, and an integer of its width holds any other.
defvar has_fraction = (bv_ult (f_abs $a), (bv_if (bv_eq $width, 32), 0x4b000000, 0x4330000000000000));
defvar as_integer = (bv_if (bv_is_nan $a), (bv_sub (bv_shl 1, (bv_sub $width, 1)), 1),
  (bv_lane (bv_saturate_signed (bv_sext (bv_float_to_int $a, 65, $mode), 66), $width), $width, 0));
def : Semantics<(f_whole $a, $mode), (bv_if (bv_is_nan $a), (bv_nan $width),
  (bv_if has_fraction, (f_copy_sign (bv_float_from_int (bv_sext as_integer, 65), $width), $a), $a))>;
foreach mode = [Nearest, TowardsZero, Down, Up] in {
  defvar op = WholeNumbers[mode];
  def : Semantics<(op $a), (f_whole $a, mode)>;
}

// One of the `uppers`, as a float of so many.
class ListedFloat<list<int> uppers, int size> {
  dag Bits = (bv_shl (bv_zext !foldl((bv_zext 0, 16), !range(uppers), others, n,
                                     (bv_if (bv_eq $number, n), uppers[n], others)), size), !sub(size, 16));
}
def : Semantics<(f_listed $number), ListedFloat<ListedFloats.Doubles, 64>.Bits>;

// The twins for Zfinx.
foreach name = ["sqrt", "neg", "abs", "to_f32", "to_f64"] in
  def : Semantics<(Op<"x_" # name>.Def $a), (Op<"f_" # name>.Def $a)>;
foreach name = ["add", "sub", "mul", "div", "min_number", "max_number", "copy_sign", "eq", "lt", "le", "whole",
                "fit_s32", "fit_u32", "fit_s64", "fit_u64"] in
  def : Semantics<(Op<"x_" # name>.Def $a, $b), (Op<"f_" # name>.Def $a, $b)>;
def : Semantics<(x_mul_add $a, $b, $c), (f_mul_add $a, $b, $c)>;
foreach name = ["s_to_f32", "u_to_f32", "s_to_f64", "u_to_f64"] in
  def : Semantics<(Op<"x_" # name>.Def $a), (Op<name>.Def $a)>;

// An instruction that rounds has semantics only for the modes that rules use.
def bv_to_nearest : PatFrag<(ops $rm, $value), (in_order (bv_require (bv_eq $rm, Nearest)), $value)>;
def bv_mode : PatFrag<(ops $rm), (in_order (bv_require (bv_ult $rm, !add(Up, 1))), (i32 $rm))>;

// A single in an integer register of RV64 is its low half.
multiclass FloatSemantics<string suffix, int size, list<ValueType> integers = Integers> {
  defvar a = (bv_lane $a, size, 0);
  defvar b = (bv_lane $b, size, 0);
  defvar c = (bv_lane $c, size, 0);
  foreach name = ["add", "sub", "mul", "div"] in
    def : Semantics<(Named<"F" # !toupper(name) # suffix>.Def $a, $b, $rm), (bv_to_nearest $rm, (Op<"f_" # name>.Def a, b))>;
  def : Semantics<(Named<"FSQRT" # suffix>.Def $a, $rm), (bv_to_nearest $rm, (f_sqrt a))>;
  foreach name = ["MADD", "MSUB", "NMSUB", "NMADD"] in {
    defvar factor = !if(!eq(!substr(name, 0, 1), "N"), (f_neg a), a);
    defvar addend = !if(!or(!eq(name, "MSUB"), !eq(name, "NMADD")), (f_neg c), c);
    def : Semantics<(Named<"F" # name # suffix>.Def $a, $b, $c, $rm), (bv_to_nearest $rm, (f_mul_add factor, b, addend))>;
  }
  foreach names = [["MIN", "min_number"], ["MAX", "max_number"], ["SGNJ", "copy_sign"]] in
    def : Semantics<(Named<"F" # names[0] # suffix>.Def $a, $b), (Op<"f_" # names[1]>.Def a, b)>;
  foreach name = ["eq", "lt", "le"] in
    def : Semantics<(Named<"F" # !toupper(name) # suffix>.Def $a, $b), (Op<"f_" # name>.Def a, b)>;
  def : Semantics<(Named<"FSGNJN" # suffix>.Def $a, $b), (f_copy_sign a, (not b))>;
  def : Semantics<(Named<"FSGNJX" # suffix>.Def $a, $b), (f_copy_sign a, (xor a, b))>;

  foreach whole = integers in foreach sign = ["s", "u"] in {
    defvar letter = IntegerLetter<whole, sign>.Text;
    def : Semantics<(Named<"FCVT" # letter # suffix>.Def $a, $rm), (Op<"f_fit_" # sign # whole.Size>.Def a, (bv_mode $rm))>;
    def : Semantics<(Named<"FCVT" # suffix # letter>.Def $a, $rm),
                    (bv_to_nearest $rm, (Op<sign # "_to_f" # size>.Def (bv_lane $a, whole.Size, 0)))>;
  }
}
defm : FloatSemantics<"_S", 32>, FloatSemantics<"_S_INX", 32>;
defm : FloatSemantics<"_D", 64>, FloatSemantics<"_D_INX", 64>, FloatSemantics<"_D_PAIR", 64, [i32]>;
foreach suffix = ["", "_INX", "_PAIR"] in {
  def : Semantics<(Named<"FCVT_S_D" # suffix>.Def $a, $rm), (bv_to_nearest $rm, (f_to_f32 $a))>;
  def : Semantics<(Named<"FCVT_D_S" # suffix>.Def $a, $rm), (bv_to_nearest $rm, (f_to_f64 (bv_lane $a, 32, 0)))>;
}

multiclass FloatRegisterSemantics<string suffix, string memory, int size, list<int> listed> {
  def : Semantics<(Named<"FMV_X_" # memory>.Def $a), (same_type $a)>;
  def : Semantics<(Named<"FMV_" # memory # "_X">.Def $a), (bv_lane $a, size, 0)>;
  def : Semantics<(Named<"FL" # memory>.Def $p, $k), (bv_load (add $p, $k), size)>;
  def : Semantics<(Named<"FS" # memory>.Def $x, $p, $k), (bv_store (add $p, $k), $x)>;

  def : Semantics<(Named<"FLI" # suffix>.Def $number), ListedFloat<listed, size>.Bits>;
  def : Semantics<(Named<"FMINM" # suffix>.Def $a, $b), (f_min $a, $b)>;
  def : Semantics<(Named<"FMAXM" # suffix>.Def $a, $b), (f_max $a, $b)>;
  def : Semantics<(Named<"FROUND" # suffix>.Def $a, $rm), (f_whole $a, (bv_mode $rm))>;
}
defm : FloatRegisterSemantics<"_S", "W", 32, ListedFloats.Singles>;
defm : FloatRegisterSemantics<"_D", "D", 64, ListedFloats.Doubles>;
def : Semantics<(FMVH_X_D $a), (high_half $a)>;
def : Semantics<(FMVP_D_X $low, $high), (pair $low, $high)>;
