// The classes that describe a machine. docs/spec.md is their reference.

// Heads of the dags that the classes below take, besides the operations `add`, `sub` and `not`.
class DagOperator;
foreach name = ["outs", "ins", "sequence", "all_of", "any_of"] in
  def "" # name : DagOperator;

// A type of value, `size` bits wide. Size 0 means as wide as an integer register.
class ValueType<int size> {
  int Size = size;
}
foreach size = [1, 8, 16, 32, 64] in def i#size : ValueType<size>;
foreach size = [16, 32, 64] in def f#size : ValueType<size>;
def XLenVT : ValueType<0>;

// A condition on the target: `all_of`, `any_of` and `not` over other predicates.
class Predicate<dag condition> {
  dag Condition = condition;
}

// An extension, called `name` in ISA strings. As a predicate, it holds when the target has it.
class Feature<string name, string summary, list<Predicate> implies = []> : Predicate<(all_of)> {
  string Name = name;
  string Summary = summary;
  list<Predicate> Implies = implies;
  // What else must hold on a target that has this feature.
  list<Predicate> Requires = [];
  // The target gains this feature whenever one of these holds.
  list<Predicate> ImpliedBy = [];
  // The versions that an ISA string may ask for, such as "2p1". Empty allows any.
  list<string> Versions = [];
  // The Cargo feature that builds it in. Empty means that it is always built.
  string CargoFeature = "";
  // Whether code compiled with and without it can't call each other.
  bit ChangesAbi = false;
}

// A named target: the constant `Target::NAME`.
class Preset<string isa, string summary> {
  string Isa = isa;
  string Summary = summary;
}

// Registers of one file share a numbering in instructions.
class RegisterFile<int firstIndex> {
  int FirstIndex = firstIndex;
}

// The first alternative name is the one that gets printed.
class Register<RegisterFile file, int encoding, string name, list<string> altNames, int dwarf> {
  RegisterFile File = file;
  int HWEncoding = encoding;
  string AsmName = name;
  list<string> AltNames = altNames;
  int DwarfNumber = dwarf;
  list<Predicate> Predicates = [];
}

// What an instruction's operand can be: a register class or an `Operand`.
class OperandType;

// `members` lists registers in allocation order, with `add`, `sub` and `sequence`.
// `alignment` is that of a spill slot, in bits; 0 means the width of an integer register.
class RegisterClass<list<ValueType> types, int alignment, dag members> : OperandType {
  list<ValueType> RegTypes = types;
  int Alignment = alignment;
  dag MemberList = members;
  // How many consecutive registers a value takes, counting from the member that names it.
  int Span = 1;
  string Summary = "";
}

class Operand<int width> : OperandType {
  int Width = width;
}

// A number of `width` bits, whose lowest `zeros` bits are zero and are not encoded.
class Immediate<int width, bit signed, int zeros = 0> : Operand<width> {
  bit Signed = signed;
  int LowZeros = zeros;
  bit NonZero = false;
  int WidthOnRV32 = width;
  // The largest value, if the width allows more.
  int Maximum = ?;
  // If not 0, a negative value is written as an unsigned number of this many bits.
  int WrittenWidth = 0;
}
class SImm<int width, int zeros = 0> : Immediate<width, true, zeros>;
class UImm<int width, int zeros = 0> : Immediate<width, false, zeros>;

// A distance in bytes from the start of the instruction.
class PcRelative<int width> : SImm<width, 1>;

// The number or the name of a `Csr`.
class CsrNumber<int width> : UImm<width>;

// One of a few words. A word's place in `names` is its encoding; "" marks a reserved one.
// Typed methods take the enum `rustType`.
class Keyword<int width, string rustType, string summary, list<string> names> : Operand<width> {
  string RustType = rustType;
  string Summary = summary;
  list<string> Names = names;
  // The value when assembly text leaves the operand out, or -1 if it can't.
  int Default = -1;
}

// A keyword that stands for the first `counts[encoding]` registers of `registers`.
class RegisterList<int width, string summary, list<string> names, list<int> counts,
                   RegisterClass registers> : Keyword<width, "RegisterList", summary, names> {
  list<int> Counts = counts;
  RegisterClass Registers = registers;
}

// The size of a frame: the room for the preceding `RegisterList`, rounded up to a multiple of
// 2^`zeros`, plus the encoded amount. With `negated`, it is written as a negative number.
class StackAdjustment<int width, int zeros, bit negated> : UImm<width, zeros> {
  bit Negated = negated;
}

// A control and status register.
class Csr<string name, int number> {
  string Name = name;
  int Number = number;
  list<string> AltNames = [];
  list<Predicate> Predicates = [];
}

// `latency` is the cycles until a result can be used, on a typical in-order core.
class SchedClass<int latency> {
  int Latency = latency;
}
def SchedAlu       : SchedClass<1>;
def SchedBranch    : SchedClass<1>;
def SchedJump      : SchedClass<2>;
def SchedLoad      : SchedClass<2>;
def SchedStore     : SchedClass<1>;
def SchedMultiply  : SchedClass<3>;
def SchedDivide    : SchedClass<33>;
def SchedAtomic    : SchedClass<4>;
def SchedSystem    : SchedClass<3>;
def SchedCrypto    : SchedClass<2>;
def SchedFloatMove : SchedClass<2>;
def SchedFloat     : SchedClass<4>;
def SchedFloatSlow : SchedClass<20>;

// What `Inst` and `CInst` share. Each operand `$x` is encoded by a field `bits<n> x`.
// An operand named in both `outputs` and `inputs` is read and then written.
class Instruction<string mnemonic, dag outputs, dag inputs> {
  string Mnemonic = mnemonic;
  dag OutOperandList = outputs;
  dag InOperandList = inputs;
  // The operands as written, such as "$rd, $imm($rs1)". Unset, it is outputs then inputs.
  string Syntax = ?;
  string Summary = "";
  list<Predicate> Predicates = [];
  // Instructions whose encodings include this one's. This one decodes first.
  list<Instruction> SpecialCaseOf = [];
  // Register operands that must all differ, by name.
  list<string> Distinct = [];
  SchedClass Sched = SchedAlu;
  bit mayLoad = false;
  bit mayStore = false;
  bit hasSideEffects = false;
  bit isBranch = false;
  bit isCall = false;
  bit isReturn = false;
}

// A 32-bit instruction.
class Inst<string mnemonic, dag outputs, dag inputs> : Instruction<mnemonic, outputs, inputs> {
  bits<32> Encoding;
}

// A 16-bit instruction.
class CInst<string mnemonic, dag outputs, dag inputs> : Instruction<mnemonic, outputs, inputs> {
  bits<16> Encoding;
}

// Another way to write `result`, whose arguments are the instruction's outputs and then its
// inputs, a tied one only once. With `print`, listings prefer it.
class InstAlias<string syntax, dag result, bit print = true> {
  string AsmString = syntax;
  dag ResultInst = result;
  bit Print = print;
  list<Predicate> Predicates = [];
}

// Another name for every instruction called `to`.
class MnemonicAlias<string from, string to> {
  string FromMnemonic = from;
  string ToMnemonic = to;
}

// `output` is a 16-bit instruction that does what `input` does. The first that fits is used.
class CompressPat<dag input, dag output> {
  dag Input = input;
  dag Output = output;
  list<Predicate> Predicates = [];
}
