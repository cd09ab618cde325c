// The classes that take a call from its name to an operation. docs/spec.md is their reference.

// Operand number `index` must be a constant: one that fits an `Immediate`, or one in a range.
class ImmArg<int index> {
  int Index = index;
  Immediate Operand = ?;
  ImmLeaf Leaf = ?;
}
class ImmediateArg<int index, Immediate kind> : ImmArg<index> {
  let Operand = kind;
}
class RangeArg<int index, int min, int max> : ImmArg<index> {
  let Leaf = ImmLeaf<min, max>;
}

// An operation that can be called by name. It is in the compiler's tables only if the Cargo
// features leave it a pattern or an expansion.
class Intrinsic<string name, list<ValueType> types, list<ValueType> operands,
                ValueType result = same_type> : Operation<types, operands, result> {
  string Name = name;
  // The types that follow the name when it is mangled.
  list<ValueType> Overloads = !if(!gt(!size(types), 1), [same_type], []<ValueType>);
  list<ImmArg> Constants = [];
  // The compiler's own operation that this is another name for.
  Operation SameAs = ?;
  // The instruction whose semantics it has, unless it has its own.
  Instruction MadeFrom = ?;
}

// A step that only the expansions of intrinsics share. It takes three operands of one type.
class IntrinsicStep<list<ValueType> types> : Operation<types, [same_type, same_type, same_type]>;

class GenericIntrinsic<string name, Operation op> : Intrinsic<name, op.Types, op.Operands, op.Result> {
  let SameAs = op;
}

// A function that scripts can call: the constant `Builtin::NAME` in Rust.
class Builtin<string name, string prototype, string attributes, string features, Intrinsic intrinsic> {
  string Name = name;
  list<string> Spellings = ["__builtin_riscv_" # name];
  string Prototype = prototype;
  // `n` is no-throw, `c` const and `U` pure. With neither `c` nor `U` it has side effects.
  string Attributes = attributes;
  // `,` is and, `|` is or, and `,` binds tighter.
  string Features = features;
  Intrinsic Lowering = intrinsic;
  list<ImmArg> Constants = intrinsic.Constants;
}

// An intrinsic, its pattern and its builtin, for an instruction whose inputs are the arguments. It
// works on whole registers. If the instruction has `Semantics`, they make the builtin portable.
multiclass InstBuiltin<string name, string prototype, string features, Instruction inst,
                       list<ImmArg> constants = []> {
  defvar inputs = inst.InOperandList;
  let HasEffect = inst.hasSideEffects, Constants = constants, MadeFrom = inst in
  def "" : Intrinsic<"llvm.riscv." # !subst("_", ".", name), Integers, !listsplat(same_type, !size(inputs))>;
  defvar op = !cast<Intrinsic>(NAME);
  def : Pat<!setdagop(inputs, op), !setdagop(inputs, inst)>;
  def : Builtin<name, prototype, !if(inst.hasSideEffects, "n", "nc"), features, op>;
}

// In the source of a pattern: a value in a register, of the type that the operation gives it.
def any_register : OperandType;
