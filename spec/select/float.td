// Floats: patterns where there is hardware, and bits or library calls where there is none.

// The rounding is spelled out, so that results do not depend on the firmware's `frm`.
defvar Nearest = 0;
defvar TowardsZero = 1;
defvar Down = 2;
defvar Up = 3;
def rounding_mode : ImmLeaf<Nearest, Up>;
// The operation that rounds in each of those modes.
defvar WholeNumbers = [f_nearest, f_trunc, f_floor, f_ceil];

// Its second operand is the number of a rounding mode, as instructions have it.
class RoundingOp<list<ValueType> types, ValueType result = same_type> : Operation<types, [same_type, i32], result> {
  let Mode = 1;
}

// The builder asks for some of these where the target has a way, and otherwise does without.
let IsOptional = true in {
  let Predicates = [HasFloatStatus] in {
    def f_mul_add : Operation<Floats, [same_type, same_type, same_type]>;
    def f_whole : RoundingOp<Floats>;
    foreach to = Integers in foreach sign = ["s", "u"] in {
      def "f_convert_" # sign # to.Size : RoundingOp<Floats, to>;
      // The same as the hardware does it: NaN gives the largest integer.
      def "f_fit_" # sign # to.Size : RoundingOp<Floats, to>;
      // The same, towards zero.
      def "f_round_" # sign # to.Size : Operation<Floats, [same_type], to>;
    }
    // The record before it is the first operand made whole. The others are the mode and the type.
    def rounding_note : Operation<[i32], [same_type, same_type, same_type]>;
  }

  // The halves of a float register on RV32.
  let Predicates = [HasD] in {
    def f_low_bits  : Operation<[f64], [same_type], i32>;
    def f_high_bits : Operation<[f64], [same_type], i32>;
    def f_from_halves : Operation<[i32], [same_type, same_type], f64>;
  }

  // The constant with this number in `ListedFloats`.
  let Predicates = [HasZfa, HasD], Mode = 0 in def f_listed : Operation<[i32], [same_type], f64>;
}

class Op<string name> { Operation Def = !cast<Operation>(name); }
class Named<string name> { Instruction Def = !cast<Instruction>(name); }
// What stands for an integer type in the name of a conversion.
class IntegerLetter<ValueType type, string sign> {
  string Text = !if(!eq(type.Size, 32), "_W", "_L") # !if(!eq(sign, "u"), "U", "");
}

// The three instructions that negate the product or the addend as well.
multiclass NegatedProducts<Operation fused, Operation negate, ValueType type, string suffix> {
  def : Pat<(fused type:$a, type:$b, (negate type:$c)), (Named<"FMSUB" # suffix>.Def $a, $b, $c, Nearest)>;
  def : Pat<(fused (negate type:$a), type:$b, type:$c), (Named<"FNMSUB" # suffix>.Def $a, $b, $c, Nearest)>;
  def : Pat<(fused (negate type:$a), type:$b, (negate type:$c)), (Named<"FNMADD" # suffix>.Def $a, $b, $c, Nearest)>;
}

// Makes `$a` whole by way of an integer of its width, unless it is so large that it has no fraction.
// `holder` names the register with its bits, which `before` has put there.
class ThroughInteger<ValueType type, string suffix, dag holder, dag before = (sequence)> {
  defvar isSingle = !eq(type.Size, 32);
  defvar letter = IntegerLetter<type, "s">.Text;
  defvar fraction = !if(isSingle, 23, 52);
  defvar bias = !if(isSingle, 127, 1023);
  dag Steps = !con(before, (sequence
    !con((SRLI $scratch), !setdagop(holder, SRLI), (SRLI fraction)),
    (ANDI $scratch, $scratch, !add(bias, bias, 1)),
    (SLTIU $scratch, $scratch, !add(bias, fraction)),
    // This copies a number, and makes a NaN the canonical one.
    (Named<"FMIN" # suffix>.Def $result, $a, $a),
    (BEQ $scratch, X0, (step !add(!size(before), 8))),
    (Named<"FCVT" # letter # suffix>.Def $scratch, $a, $mode),
    (Named<"FCVT" # suffix # letter>.Def $result, $scratch, Nearest),
    (Named<"FSGNJ" # suffix>.Def $result, $result, $a)));
}

include "select/float_in_integers.td"

def : LoadPat<f32, load, FLW>;
def : LoadPat<f64, load, FLD>;
def : StorePat<f32, store, FSW>;
def : StorePat<f64, store, FSD>;
def : Pat<(to_bits f32:$a), (FMV_X_W $a)>;
def : Pat<(to_bits f64:$a), (FMV_X_D $a)>;
def : Pat<(from_bits i32:$a), (FMV_W_X $a)>;
def : Pat<(from_bits i64:$a), (FMV_D_X $a)>;
def : Pat<(f_to_f32 f64:$a), (FCVT_S_D $a, Nearest)>;
def : Pat<(f_to_f64 f32:$a), (FCVT_D_S $a, Nearest)>;

def : Pat<(f_low_bits f64:$a), (FMV_X_W $a), [HasD, IsRV32]>;
// Without Zfa, RV32 moves the rest of a double between register files through the stack.
def : Pat<(f_high_bits f64:$a), (FMVH_X_D $a)>;
def : Pat<(f_from_halves i32:$low, i32:$high), (FMVP_D_X $low, $high)>;
let Predicates = [IsRV32] in {
  def : Pat<(f_high_bits f64:$a), (sequence
    (ADDI X2, X2, -16), (FSD $a, X2, 0), (LW $result, X2, 4), (ADDI X2, X2, 16))>;
  def : Pat<(f_from_halves i32:$low, i32:$high), (sequence
    (ADDI X2, X2, -16), (SW $low, X2, 0), (SW $high, X2, 4), (FLD $result, X2, 0), (ADDI X2, X2, 16))>;
}
def : Expand<(to_bits f64:$a), (pair (f_low_bits $a), (f_high_bits $a)), [HasD]>;
def : Expand<(from_bits i64:$a), (f_from_halves (low_half $a), (high_half $a)), [HasD]>;
def : LibCall<(f_to_f32 f64:$a), "F64ToF32">;
def : LibCall<(f_to_f64 f32:$a), "F32ToF64">;

def : Pat<(f_whole f32:$a, rounding_mode:$mode),
          ThroughInteger<f32, "_S", (ins $scratch), (sequence (FMV_X_W $scratch, $a))>.Steps>;
def : Pat<(f_whole f64:$a, rounding_mode:$mode),
          ThroughInteger<f64, "_D", (ins $scratch), (sequence (FMV_X_D $scratch, $a))>.Steps>;
def : Pat<(f_listed uimm5:$number), (FLI_D $number)>;

// A target has `registers` for the type, or any `hardware` for it, or it `makesWhole` without a call.
multiclass FloatType<ValueType float, ValueType integer, string suffix, Predicate registers, Predicate hardware,
                     Predicate makesWhole> {
  defvar F = "F" # float.Size;
  defvar sign = !shl(-1, !sub(float.Size, 1));

  foreach name = ["Add", "Sub", "Mul", "Div"] in {
    defvar op = Op<"f_" # !tolower(name)>.Def;
    defvar inst = Named<"F" # !toupper(name) # suffix>.Def;
    def : Pat<(op float:$a, float:$b), (inst $a, $b, Nearest)>;
    def : LibCall<(op float:$a, float:$b), name # F>;
  }
  foreach name = ["Eq", "Lt", "Le"] in {
    defvar op = Op<"f_" # !tolower(name)>.Def;
    defvar inst = Named<"F" # !toupper(name) # suffix>.Def;
    def : Pat<(op float:$a, float:$b), (inst $a, $b)>;
    def : LibCall<(op float:$a, float:$b), name # F>;
  }
  def : Expand<(f_ne float:$a, float:$b), (eq (f_eq $a, $b), 0)>;
  foreach name = ["Min", "Max"] in {
    defvar op = Op<"f_" # !tolower(name)>.Def;
    defvar number = Op<"f_" # !tolower(name) # "_number">.Def;
    defvar inst = Named<"F" # !toupper(name) # suffix>.Def;
    def : Pat<(number float:$a, float:$b), (inst $a, $b)>;
    def : Pat<(op float:$a, float:$b), (Named<"F" # !toupper(name) # "M" # suffix>.Def $a, $b)>;
    // Only NaN differs from itself, and a sum with one is the canonical NaN.
    def : Expand<(op float:$a, float:$b),
                 (choose (and (f_eq $a, $a), (f_eq $b, $b)), (number $a, $b), (f_add $a, $b)), [hardware]>;
    def : LibCall<(op float:$a, float:$b), name # F>;
    defvar first = (choose (f_eq $a, $a), $a, $b);
    def : Expand<(number float:$a, float:$b), (op first, (choose (f_eq $b, $b), $b, first))>;
  }
  defvar sqrt = Named<"FSQRT" # suffix>.Def;
  def : Pat<(f_sqrt float:$a), (sqrt $a, Nearest)>;
  def : Pat<(f_mul_add float:$a, float:$b, float:$c), (Named<"FMADD" # suffix>.Def $a, $b, $c, Nearest)>;
  defm : NegatedProducts<f_mul_add, f_neg, float, suffix>;
  def : Pat<(f_whole float:$a, rounding_mode:$mode), (Named<"FROUND" # suffix>.Def $a, $mode)>;
  foreach mode = [Nearest, TowardsZero, Down, Up] in {
    defvar op = WholeNumbers[mode];
    def : Expand<(op float:$a), (f_whole $a, mode), [makesWhole]>;
  }
  foreach name = ["Sqrt", "Ceil", "Floor", "Trunc", "Nearest"] in {
    defvar op = Op<"f_" # !tolower(name)>.Def;
    def : LibCall<(op float:$a), name # F>;
  }

  defvar inject = Named<"FSGNJ" # suffix>.Def;
  defvar negate = Named<"FSGNJN" # suffix>.Def;
  defvar toggle = Named<"FSGNJX" # suffix>.Def;
  def : Pat<(f_copy_sign float:$a, float:$b), (inject $a, $b)>;
  def : Pat<(f_neg float:$a), (negate $a, $a)>;
  def : Pat<(f_abs float:$a), (toggle $a, $a)>;
  def : Expand<(f_neg float:$a), (from_bits (xor (to_bits $a), sign))>;
  def : Expand<(f_abs float:$a), (from_bits (and (to_bits $a), !xor(sign, -1)))>;
  def : Expand<(f_copy_sign float:$a, float:$b),
               (from_bits (or (and (to_bits $a), !xor(sign, -1)), (and (to_bits $b), sign)))>;

  foreach whole = Integers in foreach kind = ["S", "U"] in {
    defvar letter = IntegerLetter<whole, !tolower(kind)>.Text;
    defvar fit = Op<"f_fit_" # !tolower(kind) # whole.Size>.Def;
    defvar round = Op<"f_round_" # !tolower(kind) # whole.Size>.Def;
    defvar convert = Op<"f_convert_" # !tolower(kind) # whole.Size>.Def;
    defvar needs = !if(!eq(whole.Size, 32), [hardware], [hardware, IsRV64]);
    defvar toInt = Op<"f_to_" # !tolower(kind) # whole.Size>.Def;
    defvar toFloat = Op<!tolower(kind) # "_to_f" # float.Size>.Def;
    defvar narrow = Named<"FCVT" # letter # suffix>.Def;
    defvar widen = Named<"FCVT" # suffix # letter>.Def;
    def : Pat<(fit float:$a, rounding_mode:$mode), (narrow $a, $mode)>;
    def : Pat<(toFloat whole:$a), (widen $a, Nearest)>;
    def : Expand<(round float:$a), (fit $a, TowardsZero), needs>;
    defvar unlessNaN = (whole (sub 0, (f_eq $a, $a)));
    def : Expand<(convert float:$a, i32:$mode), (and (fit $a, $mode), unlessNaN), needs>;
    def : Expand<(toInt float:$a), (and (round $a), unlessNaN), needs>;
    def : LibCall<(toInt float:$a), F # "To" # kind # whole.Size>;
    def : LibCall<(toFloat whole:$a), kind # whole.Size # "To" # F>;
  }
  defvar toSelf = Op<"f_to_f" # float.Size>.Def;
  def : Expand<(toSelf float:$a), (float $a)>;

  // Without float registers, a float is held as its bits.
  def : Expand<(to_bits float:$a), (integer $a)>;
  def : Expand<(from_bits integer:$a), (float $a)>;
  def : Custom<(choose i32:$c, float:$a, float:$b), "Select", [registers]>;
  def : Expand<(choose i32:$c, float:$a, float:$b), (from_bits (choose $c, (to_bits $a), (to_bits $b)))>;
  def : Expand<(float (load $p, $k)), (from_bits (integer (load $p, $k)))>;
  def : Expand<(store $p, $k, float:$x), (store $p, $k, (to_bits $x))>;
}
def HasDoubles : Predicate<(any_of HasD, HasZdinx)>;
def MakesDoublesWhole : Predicate<(all_of HasDoubles, (any_of IsRV64, HasZfa))>;
defm : FloatType<f32, i32, "_S", HasF, HasFloatStatus, HasFloatStatus>;
defm : FloatType<f64, i64, "_D", HasD, HasDoubles, MakesDoublesWhole>;
