// The classes that say how operations become instructions. docs/spec.md is their reference.

foreach name = ["ops", "step", "branch", "routine", "in_order"] in def "" # name : DagOperator;

// Operand and result types that only an `Operation` can have.
def same_type : ValueType<0>;  // the type that the operation works on
def pointer   : ValueType<0>;
def no_value  : ValueType<0>;

// Something that a function can compute, on any one of `types`.
class Operation<list<ValueType> types, list<ValueType> operands, ValueType result = same_type> {
  list<ValueType> Types = types;
  list<ValueType> Operands = operands;
  ValueType Result = result;
  // "Unary" or "Binary" makes it a variant of that Rust enum, with `Summary` as its documentation.
  string Enum = "";
  string Summary = "";
  // Whether the builder can ask for it, so that every target with `Predicates` must have a way.
  bit Required = !ne(Enum, "");
  list<Predicate> Predicates = [];
  bit Commutative = false;
  bit ReadsMemory = false;
  bit HasEffect = false;
  // Whether it is one of the common ones, which the builder computes on constants.
  bit Folded = false;
  // Whether the legalisation table decides even where it is legal.
  bit MindsConstants = false;
  // The result is below two to this power. 32 says nothing, and leaves it to `KnownBits`.
  int ResultBits = 32;
  // The operand that is always a constant `displacement`, or -1.
  int Displacement = -1;
  // Another operand that is always a constant, such as a rounding mode, or -1.
  int Mode = -1;
  // Only a build in which its `Predicates` can hold has room for it in the tables. No identity and
  // no rule on known bits can name it.
  bit IsOptional = false;
  // It works on integers, but in the float unit, whose flags an interrupt handler must then keep.
  bit UsesFloatStatus = false;
  // The same access, for an address that may not be aligned.
  Operation Unaligned = ?;
  // For a `Comparison`: the name of the one that holds when it does not.
  string Opposite = "";
}

// A 32-bit constant from `min` to `max` for which `condition` on `$value` is not zero.
class ImmLeaf<int min = -2147483648, int max = 0x7fffffff, dag condition = (i32 1)> {
  int Min = min;
  int Max = max;
  dag Condition = condition;
}

// Computes an instruction's immediate from a matched constant, `$value`.
class ImmTransform<dag expression> {
  dag Expression = expression;
}

// A name for a piece of a pattern or an expansion: `PatFrag<(ops $x), (xor $x, -1)>`.
class PatFrag<dag operands, dag fragment> {
  dag Operands = operands;
  dag Fragment = fragment;
}

// Something that `rvjit prove` checks.
class ProvedRule {
  // If the solver cannot finish: how many bits an `i32` is to have in the proof.
  int ProofBits = 32;
}

// `result` computes `source`. It is an instruction whose inputs may be instructions in turn, or a
// `(sequence ...)` of instructions with their outputs spelled out as `$result` or `$scratch`.
//
// An operation is legal wherever a pattern takes it with any operands.
class Pat<dag source, dag result, list<Predicate> predicates = []> : ProvedRule {
  dag Source = source;
  dag Result = result;
  list<Predicate> Predicates = predicates;
}

// Mixed into an instruction that reads the low bits of a float register, whatever is above them. A
// pattern may give it a wider float.
class IgnoresBoxing;

// A row of the legalisation table, for what `source` matches: an operation on typed values, of
// which the second may be an `ImmLeaf`. Rows with a leaf are tried first, then `Preferred` ones,
// then patterns, then the other rows; within each group, in the order written.
class Legalization<dag source, list<Predicate> predicates> : ProvedRule {
  dag Source = source;
  list<Predicate> Predicates = predicates;
  bit Preferred = false;
}

// Computes `source` with other operations. `(i32 $x)` takes the bits of `$x` as another type.
class Expand<dag source, dag result, list<Predicate> predicates = []>
    : Legalization<source, predicates> {
  dag Result = result;
}

// Computes `op` on two `i32` as `(narrow (wide (extend $a), (extend $b)))`.
class Promote<Operation op, Operation extend, Operation wide, PatFrag narrow,
              list<Predicate> predicates = []>
    : Expand<(op i32:$a, i32:$b), (narrow (wide (extend $a), (extend $b))), predicates>;

// Calls the library's `Routine::name` with the operands' bits.
class LibCall<dag source, string name, list<Predicate> predicates = []>
    : Legalization<source, predicates> {
  string Routine = name;
}

// Runs the builder's code for the hook `name`, which `ActionKind` lists.
class Custom<dag source, string name, list<Predicate> predicates = []>
    : Legalization<source, predicates> {
  string Hook = name;
}

// Kinds of operands in the rules below, besides types, numbers and kinds of 32-bit constants. In a
// formula, a constant's name is its value, another name is what the builder knows of that operand,
// and `$width` is the number of bits in the operation's type.
class OperandKind;
def known_constant : OperandKind;  // a constant of any size
def bounded_value  : OperandKind;  // a value that is known to be from 0 to some bound below 2^31

// The builder replaces `source` by `result` if the formula `condition` is not zero. Each is tried
// once, in the order written, and one that leaves a constant second hands on to the later ones that
// ask for that. `(same_type $x)` is just `$x`.
class Identity<dag source, dag result, dag condition = (i32 1), list<Predicate> predicates = []>
    : ProvedRule {
  dag Source = source;
  dag Result = result;
  dag Condition = condition;
  list<Predicate> Predicates = predicates;
  // Not if a variable takes the inner operation's value: its operands would live longer for nothing.
  bit OnlyIfInnerDies = false;
  // Only on targets where a pattern selects the result.
  bit OnlyIfLegal = false;
}

// The formula `fact` says something of the result of `source`, given the same of its operands.
class FactRule<dag source, dag fact, dag condition> : ProvedRule {
  dag Source = source;
  dag Result = fact;
  dag Condition = condition;
}
// The value is below two to this power. 32 or more says nothing.
class KnownBits<dag source, dag fact, dag condition = (i32 1)> : FactRule<source, fact, condition>;
// The value is at most this. It is asked only of a result with known bits, whose operands have bounds.
class KnownBound<dag source, dag fact, dag condition = (i32 1)> : FactRule<source, fact, condition>;
// The value ends in as many zeros as this does, up to three.
class KnownZeros<dag source, dag fact, dag condition = (i32 1)> : FactRule<source, fact, condition>;

// An instruction that the allocator writes by itself: the Rust function `primitive::NAME`, whose
// parameters are the named operands, outputs first.
class Primitive<dag instruction> {
  dag Instruction = instruction;
}

// A target on which the build proves that every required operation can be compiled.
class SupportedTarget<string isa> {
  string Isa = isa;
}
