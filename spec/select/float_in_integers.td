// Zfinx and Zdinx. A float is held as its bits, as it is without hardware, so each operation has a
// twin that works on integers, whose name starts with `x_` in place of `f_`.

let IsOptional = true, UsesFloatStatus = true, Predicates = [HasZfinx] in {
  foreach name = ["sqrt", "neg", "abs"] in def "x_" # name : Operation<Integers, [same_type]>;
  foreach name = ["add", "sub", "mul", "div", "min_number", "max_number", "copy_sign"] in
    def "x_" # name : Operation<Integers, [same_type, same_type]>;
  let ResultBits = 1 in
  foreach name = ["eq", "lt", "le"] in def "x_" # name : Operation<Integers, [same_type, same_type], i32>;
  def x_mul_add : Operation<Integers, [same_type, same_type, same_type]>;
  def x_whole : RoundingOp<Integers>;
  def x_to_f32 : Operation<[i64], [same_type], i32>;
  def x_to_f64 : Operation<[i32], [same_type], i64>;
  foreach to = Integers in foreach sign = ["s", "u"] in {
    def "x_fit_" # sign # to.Size : RoundingOp<Integers, to>;
    def "x_" # sign # "_to_f" # to.Size : Operation<Integers, [same_type], to>;
  }
}

// `suffix` ends the names of the instructions.
multiclass TwinPatterns<ValueType type, string suffix, bit hasLongs, bit isInPairs = false> {
  foreach name = ["add", "sub", "mul", "div"] in
    def : Pat<(Op<"x_" # name>.Def type:$a, type:$b), (Named<"F" # !toupper(name) # suffix>.Def $a, $b, Nearest)>;
  foreach names = [["eq", "FEQ"], ["lt", "FLT"], ["le", "FLE"], ["min_number", "FMIN"], ["max_number", "FMAX"]] in
    def : Pat<(Op<"x_" # names[0]>.Def type:$a, type:$b), (Named<names[1] # suffix>.Def $a, $b)>;
  def : Pat<(x_sqrt type:$a), (Named<"FSQRT" # suffix>.Def $a, Nearest)>;
  def : Pat<(x_mul_add type:$a, type:$b, type:$c), (Named<"FMADD" # suffix>.Def $a, $b, $c, Nearest)>;
  foreach whole = !if(hasLongs, Integers, [i32]) in foreach sign = ["s", "u"] in {
    defvar letter = IntegerLetter<whole, sign>.Text;
    def : Pat<(Op<"x_fit_" # sign # whole.Size>.Def type:$a, rounding_mode:$mode),
              (Named<"FCVT" # letter # suffix>.Def $a, $mode)>;
    def : Pat<(Op<"x_" # sign # "_to_f" # type.Size>.Def whole:$a), (Named<"FCVT" # suffix # letter>.Def $a, Nearest)>;
  }
  // The sign of a pair is in one of its halves, and integer instructions need only that.
  if !not(isInPairs) then {
    def : Pat<(x_copy_sign type:$a, type:$b), (Named<"FSGNJ" # suffix>.Def $a, $b)>;
    def : Pat<(x_neg type:$a), (Named<"FSGNJN" # suffix>.Def $a, $a)>;
    def : Pat<(x_abs type:$a), (Named<"FSGNJX" # suffix>.Def $a, $a)>;
    defm : NegatedProducts<x_mul_add, x_neg, type, suffix>;
    def : Pat<(x_whole type:$a, rounding_mode:$mode), ThroughInteger<type, suffix, (ins $a)>.Steps>;
  }
}
defm : TwinPatterns<i32, "_S_INX", true>;
defm : TwinPatterns<i64, "_D_INX", true>;
defm : TwinPatterns<i64, "_D_PAIR", false, true>;
foreach suffix = ["_INX", "_PAIR"] in {
  def : Pat<(x_to_f32 i64:$a), (Named<"FCVT_S_D" # suffix>.Def $a, Nearest)>;
  def : Pat<(x_to_f64 i32:$a), (Named<"FCVT_D_S" # suffix>.Def $a, Nearest)>;
}

// `unpaired` holds where a value of the type takes one register.
multiclass ToTwins<ValueType float, Predicate hardware, Predicate unpaired> {
  defvar a = (to_bits $a);
  defvar b = (to_bits $b);
  foreach name = ["add", "sub", "mul", "div", "min_number", "max_number", "copy_sign"] in
    def : Expand<(Op<"f_" # name>.Def float:$a, float:$b), (from_bits (Op<"x_" # name>.Def a, b)),
                 [!if(!eq(name, "copy_sign"), unpaired, hardware)]>;
  foreach name = ["eq", "lt", "le"] in
    def : Expand<(Op<"f_" # name>.Def float:$a, float:$b), (Op<"x_" # name>.Def a, b), [hardware]>;
  def : Expand<(f_sqrt float:$a), (from_bits (x_sqrt a)), [hardware]>;
  def : Expand<(f_neg float:$a), (from_bits (x_neg a)), [unpaired]>;
  def : Expand<(f_abs float:$a), (from_bits (x_abs a)), [unpaired]>;
  def : Expand<(f_mul_add float:$a, float:$b, float:$c), (from_bits (x_mul_add a, b, (to_bits $c))), [hardware]>;
  def : Expand<(f_whole float:$a, i32:$mode), (from_bits (x_whole a, $mode)), [unpaired]>;
  foreach whole = Integers in foreach sign = ["s", "u"] in {
    defvar needs = !if(!eq(whole.Size, 32), [hardware], [hardware, IsRV64]);
    defvar fit = "_fit_" # sign # whole.Size;
    defvar toFloat = sign # "_to_f" # float.Size;
    def : Expand<(Op<"f" # fit>.Def float:$a, i32:$mode), (Op<"x" # fit>.Def a, $mode), needs>;
    def : Expand<(Op<toFloat>.Def whole:$a), (from_bits (Op<"x_" # toFloat>.Def $a)), needs>;
  }
}
defm : ToTwins<f32, HasZfinx, HasZfinx>;
defm : ToTwins<f64, HasZdinx, HasZdinxOnRV64>;
def : Expand<(f_to_f32 f64:$a), (from_bits (x_to_f32 (to_bits $a))), [HasZdinx]>;
def : Expand<(f_to_f64 f32:$a), (from_bits (x_to_f64 (to_bits $a))), [HasZdinx]>;
