// Floats: patterns where there is hardware, and bits or library calls where there is none.

// The rounding is spelled out, so that results do not depend on the firmware's `frm`.
defvar Nearest = 0b000;
defvar TowardsZero = 0b001;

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

// RV32 moves a double between register files through the stack.
let Predicates = [IsRV32] in {
  foreach op = [f_low_bits, f_high_bits] in
    def : Pat<(op f64:$a), (sequence
      (ADDI X2, X2, -16), (FSD $a, X2, 0), (LW $result, X2, !if(!eq(op, f_low_bits), 0, 4)), (ADDI X2, X2, 16))>;
  def : Pat<(f_from_halves i32:$low, i32:$high), (sequence
    (ADDI X2, X2, -16), (SW $low, X2, 0), (SW $high, X2, 4), (FLD $result, X2, 0), (ADDI X2, X2, 16))>;
}
def : Expand<(to_bits f64:$a), (pair (f_low_bits $a), (f_high_bits $a)), [HasD]>;
def : Expand<(from_bits i64:$a), (f_from_halves (low_half $a), (high_half $a)), [HasD]>;
def : LibCall<(f_to_f32 f64:$a), "F64ToF32">;
def : LibCall<(f_to_f64 f32:$a), "F32ToF64">;

class Op<string name> { Operation Def = !cast<Operation>(name); }
class Named<string name> { Instruction Def = !cast<Instruction>(name); }

multiclass FloatType<ValueType float, ValueType integer, string suffix, Predicate hardware> {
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
    // Only NaN differs from itself, and a sum with one is the canonical NaN.
    def : Expand<(op float:$a, float:$b),
                 (choose (and (f_eq $a, $a), (f_eq $b, $b)), (number $a, $b), (f_add $a, $b)), [hardware]>;
    def : LibCall<(op float:$a, float:$b), name # F>;
  }
  defvar sqrt = Named<"FSQRT" # suffix>.Def;
  def : Pat<(f_sqrt float:$a), (sqrt $a, Nearest)>;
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
    defvar letter = !if(!eq(whole.Size, 32), "_W", "_L") # !if(!eq(kind, "U"), "U", "");
    defvar round = Op<"f_round_" # !tolower(kind) # whole.Size>.Def;
    defvar toInt = Op<"f_to_" # !tolower(kind) # whole.Size>.Def;
    defvar toFloat = Op<!tolower(kind) # "_to_f" # float.Size>.Def;
    defvar narrow = Named<"FCVT" # letter # suffix>.Def;
    defvar widen = Named<"FCVT" # suffix # letter>.Def;
    def : Pat<(round float:$a), (narrow $a, TowardsZero)>;
    def : Pat<(toFloat whole:$a), (widen $a, Nearest)>;
    def : Expand<(toInt float:$a), (and (round $a), (whole (sub 0, (f_eq $a, $a)))),
                 !if(!eq(whole.Size, 32), [hardware], [hardware, IsRV64])>;
    def : LibCall<(toInt float:$a), F # "To" # kind # whole.Size>;
    def : LibCall<(toFloat whole:$a), kind # whole.Size # "To" # F>;
  }
  defvar toSelf = Op<"f_to_f" # float.Size>.Def;
  def : Expand<(toSelf float:$a), (float $a)>;

  // Without hardware, a float is held as its bits.
  def : Expand<(to_bits float:$a), (integer $a)>;
  def : Expand<(from_bits integer:$a), (float $a)>;
  def : Custom<(choose i32:$c, float:$a, float:$b), "Select", [hardware]>;
  def : Expand<(choose i32:$c, float:$a, float:$b), (from_bits (choose $c, (to_bits $a), (to_bits $b)))>;
  def : Expand<(float (load $p, $k)), (from_bits (integer (load $p, $k)))>;
  def : Expand<(store $p, $k, float:$x), (store $p, $k, (to_bits $x))>;
}
defm : FloatType<f32, i32, "_S", HasF>;
defm : FloatType<f64, i64, "_D", HasD>;
