// What functions can compute. On RV64 an i32 is always sign-extended in its register.

defvar Integers = [i32, i64];
defvar Floats = [f32, f64];
defvar AllTypes = !listconcat(Integers, Floats);

class UnaryOp<list<ValueType> types, string summary, ValueType result = same_type>
    : Operation<types, [same_type], result> {
  let Enum = "Unary";
  let Summary = summary;
}
class BinaryOp<list<ValueType> types, string summary, ValueType result = same_type>
    : Operation<types, [same_type, same_type], result> {
  let Enum = "Binary";
  let Summary = summary;
}
class Test<list<ValueType> types> : Operation<types, [same_type, same_type], i32> {
  let Required = true;
  let ResultBits = 1;
}

class Comparison<string opposite> : Test<Integers> {
  let Folded = true;
  let Opposite = opposite;
}
let Commutative = true in {
  def eq : Comparison<"ne">;
  def ne : Comparison<"eq">;
}
def lt_s : Comparison<"ge_s">;
def ge_s : Comparison<"lt_s">;
def lt_u : Comparison<"ge_u">;
def ge_u : Comparison<"lt_u">;
foreach name = ["f_eq", "f_ne", "f_lt", "f_le"] in def "" # name : Test<Floats>;

let Folded = true in {
  let Commutative = true in {
    def add : BinaryOp<Integers, "The sum, which wraps.">;
    def mul : BinaryOp<Integers, "The low half of the product.">;
    def and : BinaryOp<Integers, "Bitwise and.">;
    def or  : BinaryOp<Integers, "Bitwise or.">;
    def xor : BinaryOp<Integers, "Bitwise exclusive or.">;
  }
  def sub   : BinaryOp<Integers, "The difference, which wraps.">;
  def shl   : BinaryOp<Integers, "Shifts left, by the amount modulo the width.">;
  def shr_u : BinaryOp<Integers, "Shifts zeros in from the left, by the amount modulo the width.">;
  def shr_s : BinaryOp<Integers, "Shifts the sign in from the left, by the amount modulo the width.">;
  let Commutative = true in
  def mul_high_u : BinaryOp<Integers, "The high half of the unsigned product.">;
  let ResultBits = 7 in
  def ctz    : UnaryOp<Integers, "The number of trailing zeros; the width for zero.">;
  def sext8  : UnaryOp<Integers, "Sign-extends the low 8 bits.">;
  def sext16 : UnaryOp<Integers, "Sign-extends the low 16 bits.">;
  def to_i32 : UnaryOp<Integers, "The low 32 bits.", i32>;
  // The second operand if the first is not zero, else the third.
  let Required = true in def choose : Operation<AllTypes, [i32, same_type, same_type]>;
}

let Commutative = true in {
  def mul_high_s : BinaryOp<Integers, "The high half of the signed product.">;
  def min_s : BinaryOp<Integers, "The lesser, as signed numbers.">;
  def min_u : BinaryOp<Integers, "The lesser, as unsigned numbers.">;
  def max_s : BinaryOp<Integers, "The greater, as signed numbers.">;
  def max_u : BinaryOp<Integers, "The greater, as unsigned numbers.">;
}
def div_s : BinaryOp<Integers, "The signed quotient, rounded to zero. `x / 0` is -1 and `MIN / -1` is `MIN`.">;
def div_u : BinaryOp<Integers, "The unsigned quotient. `x / 0` is all ones.">;
def rem_s : BinaryOp<Integers, "The remainder with the dividend's sign. `x % 0` is `x` and `MIN % -1` is 0.">;
def rem_u : BinaryOp<Integers, "The unsigned remainder. `x % 0` is `x`.">;
def rotl  : BinaryOp<Integers, "Rotates left.">;
def rotr  : BinaryOp<Integers, "Rotates right.">;
let ResultBits = 1 in
foreach op = [["add", "sum"], ["sub", "difference"], ["mul", "product"]] in
  foreach sign = [["s", "signed"], ["u", "unsigned"]] in
    def op[0] # "_overflows_" # sign[0]
        : BinaryOp<Integers, "The `i32` 1 if the " # sign[1] # " " # op[1] # " does not fit, else 0.", i32>;

def neg : UnaryOp<Integers, "Zero minus the value.">;
def not : UnaryOp<Integers, "Inverts every bit.">;
let ResultBits = 7 in {
  def clz      : UnaryOp<Integers, "The number of leading zeros; the width for zero.">;
  def popcount : UnaryOp<Integers, "The number of ones.">;
}
def byte_swap : UnaryOp<Integers, "Reverses the bytes.">;
def sext32    : UnaryOp<Integers, "Sign-extends the low 32 bits.">;
foreach width = [8, 16, 32] in
  def zext # width : UnaryOp<Integers, "Clears all but the low " # width # " bits.">;
def sext_i64 : UnaryOp<Integers, "Sign-extends to `i64`.", i64>;
def zext_i64 : UnaryOp<Integers, "Zero-extends to `i64`.", i64>;

foreach to = Floats in {
  defvar name = !cast<string>(to);
  def "s_to_" # name : UnaryOp<Integers, "The nearest `" # name # "` to a signed integer.", to>;
  def "u_to_" # name : UnaryOp<Integers, "The nearest `" # name # "` to an unsigned integer.", to>;
  def "f_to_" # name : UnaryOp<Floats, "The nearest `" # name # "` to a float.", to>;
}
foreach to = Integers in foreach sign = [["s", "signed"], ["u", "unsigned"]] in
  def "f_to_" # sign[0] # to.Size : UnaryOp<Floats,
      "Rounds towards zero to a " # to.Size # "-bit " # sign[1] # " integer. It saturates, and NaN gives 0.", to>;

// The result is the other kind of type of the same width.
def other_kind : ValueType<0>;
def from_bits : UnaryOp<Integers, "The float with these bits.", other_kind>;
def to_bits   : UnaryOp<Floats, "The bits of a float.", other_kind>;

def f_neg     : UnaryOp<Floats, "Inverts the sign.">;
def f_abs     : UnaryOp<Floats, "Clears the sign.">;
def f_sqrt    : UnaryOp<Floats, "The square root.">;
def f_ceil    : UnaryOp<Floats, "Rounds up to a whole number.">;
def f_floor   : UnaryOp<Floats, "Rounds down to a whole number.">;
def f_trunc   : UnaryOp<Floats, "Rounds towards zero to a whole number.">;
def f_nearest : UnaryOp<Floats, "Rounds to the nearest whole number, with ties to even.">;
def f_add : BinaryOp<Floats, "The sum. Like all float arithmetic, it gives the canonical NaN for any NaN.">;
def f_sub : BinaryOp<Floats, "The difference.">;
def f_mul : BinaryOp<Floats, "The product.">;
def f_div : BinaryOp<Floats, "The quotient.">;
def f_min : BinaryOp<Floats, "The lesser. It is NaN if either is, and -0 is below +0.">;
def f_max : BinaryOp<Floats, "The greater. It is NaN if either is, and -0 is below +0.">;
def f_min_number : BinaryOp<Floats, "The lesser, as the hardware's `fmin` gives it: NaN only if both are.">;
def f_max_number : BinaryOp<Floats, "The greater, as the hardware's `fmax` gives it: NaN only if both are.">;
def f_copy_sign : BinaryOp<Floats, "The first with the sign of the second.">;

class LoadOp<list<ValueType> types, int size> : Operation<types, [pointer, i32]> {
  let Required = true;
  let ReadsMemory = true;
  let Displacement = 1;
  let ResultBits = size;
}
class StoreOp<list<ValueType> types> : Operation<types, [pointer, i32, same_type], no_value> {
  let Required = true;
  let HasEffect = true;
  let Displacement = 1;
}
// The builder makes an access that may not be aligned from those of an i32.
multiclass WideLoad<list<ValueType> types, int size = 32> {
  let Required = false in def _unaligned : LoadOp<types, size>;
  let Unaligned = !cast<Operation>(NAME # "_unaligned") in def "" : LoadOp<types, size>;
}
multiclass WideStore<list<ValueType> types> {
  let Required = false in def _unaligned : StoreOp<types>;
  let Unaligned = !cast<Operation>(NAME # "_unaligned") in def "" : StoreOp<types>;
}
def  load_u8  : LoadOp<Integers, 8>;
def  load_s8  : LoadOp<Integers, 32>;
defm load_u16 : WideLoad<Integers, 16>;
defm load_s16 : WideLoad<Integers>;
defm load_u32 : WideLoad<[i64]>;
defm load_s32 : WideLoad<[i64]>;
defm load     : WideLoad<AllTypes>;
def  store8   : StoreOp<Integers>;
defm store16  : WideStore<Integers>;
defm store32  : WideStore<[i64]>;
defm store    : WideStore<AllTypes>;

let HasEffect = true, Required = true in {
  def memory_fence : Operation<[i32], [], no_value>;
}
let HasEffect = true in {
  foreach name = ["swap", "add", "and", "or", "xor", "min_s", "min_u", "max_s", "max_u"] in
    def "atomic_" # name : Operation<Integers, [pointer, same_type]>;
  def compare_exchange : Operation<Integers, [pointer, same_type, same_type]>;
}

// The rest occur only in expansions.

// The root of the patterns that load a constant.
def immediate : Operation<[i32], [same_type]>;

// An i64 on RV32 is a pair of i32.
def pair      : Operation<[i32], [same_type, same_type], i64>;
def low_half  : Operation<[i64], [same_type], i32>;
def high_half : Operation<[i64], [same_type], i32>;

// The product of two values that are the sign extensions of their low halves.
def mul_extended : Operation<[i64], [same_type, same_type]>;

// A dividend, a multiplier and a shift. `long` is for a multiplier one bit too wide.
foreach name = ["div_u_short", "div_u_long", "div_s_short", "div_s_long"] in
  def "" # name : Operation<[i32], [same_type, same_type, same_type]>;

// The first operand, or zero if the second is (is not) zero.
def zero_unless : Operation<Integers, [same_type, i32]>;
def zero_if     : Operation<Integers, [same_type, i32]>;
