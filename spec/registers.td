// Registers and their classes.

def IntegerFile : RegisterFile<0>;
def FloatFile   : RegisterFile<32>;

defvar IntegerNames = [
  "zero", "ra", "sp", "gp", "tp", "t0", "t1", "t2", "s0", "s1", "a0", "a1", "a2", "a3", "a4", "a5",
  "a6", "a7", "s2", "s3", "s4", "s5", "s6", "s7", "s8", "s9", "s10", "s11", "t3", "t4", "t5", "t6"];
defvar FloatNames = [
  "ft0", "ft1", "ft2", "ft3", "ft4", "ft5", "ft6", "ft7", "fs0", "fs1", "fa0", "fa1", "fa2", "fa3",
  "fa4", "fa5", "fa6", "fa7", "fs2", "fs3", "fs4", "fs5", "fs6", "fs7", "fs8", "fs9", "fs10",
  "fs11", "ft8", "ft9", "ft10", "ft11"];

class IntegerRegister<int n> : Register<IntegerFile, n, "x" # n, [IntegerNames[n]], n>;

foreach n = 0...7 in def X#n : IntegerRegister<n>;
let AltNames = ["s0", "fp"] in def X8 : IntegerRegister<8>;
foreach n = 9...15 in def X#n : IntegerRegister<n>;
let Predicates = [NotRVE] in
foreach n = 16...31 in def X#n : IntegerRegister<n>;

let Predicates = [HasF] in
foreach n = 0...31 in def F#n : Register<FloatFile, n, "f" # n, [FloatNames[n]], !add(n, 32)>;

class IntegerClass<string summary, dag members> : RegisterClass<[XLenVT], 0, members> {
  let Summary = summary;
}

// Arguments come first, since they need no saving and most of them compress.
def GPR : IntegerClass<"an integer register",
  (add (sequence "X%u", 10, 17), (sequence "X%u", 5, 7), (sequence "X%u", 28, 31),
       X8, X9, (sequence "X%u", 18, 27), (sequence "X%u", 0, 4))>;
def GPRNoX0   : IntegerClass<"an integer register other than zero", (sub GPR, X0)>;
def GPRNoX2   : IntegerClass<"an integer register other than sp", (sub GPR, X2)>;
def GPRNoX0X2 : IntegerClass<"an integer register other than zero and sp", (sub GPR, X0, X2)>;
def GPRC      : IntegerClass<"s0, s1 or one of a0 to a5", (add (sequence "X%u", 10, 15), X8, X9)>;
def SP        : IntegerClass<"sp", (add X2)>;
def SR07      : IntegerClass<"one of s0 to s7", (add X8, X9, (sequence "X%u", 18, 23))>;
def GPRPushed : IntegerClass<"ra or one of s0 to s11", (add X1, X8, X9, (sequence "X%u", 18, 27))>;

// The low half is in the even register.
class PairClass<string summary, dag members> : RegisterClass<[i64], 0, members> {
  let Span = 2;
  let Summary = summary;
}
def GPRPair : PairClass<"an even-numbered integer register",
  (add X10, X12, X14, X16, X6, X28, X30, X8, X18, X20, X22, X24, X26, X0, X2, X4)>;
def GPRPairNoX0 : PairClass<"an even-numbered integer register other than zero", (sub GPRPair, X0)>;
def GPRPairC    : PairClass<"s0, a0, a2 or a4", (add X10, X12, X14, X8)>;

class FloatClass<ValueType type> : RegisterClass<[type], type.Size,
    (add (sequence "F%u", 10, 17), (sequence "F%u", 0, 7), (sequence "F%u", 28, 31),
         F8, F9, (sequence "F%u", 18, 27))> {
  let Summary = "a float register";
}
def FPR16 : FloatClass<f16>;
def FPR32 : FloatClass<f32>;
def FPR64 : FloatClass<f64>;

let Summary = "fs0, fs1 or one of fa0 to fa5" in {
  def FPR32C : RegisterClass<[f32], 32, (add (sequence "F%u", 10, 15), F8, F9)>;
  def FPR64C : RegisterClass<[f64], 64, (add (sequence "F%u", 10, 15), F8, F9)>;
}
