// The language of calling conventions. docs/conventions.md is its reference.

// Types that only conventions mention. A pointer also matches the integer type of its size.
def i128      : ValueType<128>;
def f128      : ValueType<128>;
def iPTR      : ValueType<0>;
def aggregate : ValueType<0>;

// ---- Conditions ----

class CCCondition;

// The value's type, after any promotion or conversion so far, is one of `types`.
class CCType<list<ValueType> types> : CCCondition { list<ValueType> Types = types; }
class CCSizeAtMost<int bytes> : CCCondition { int Bytes = bytes; }
class CCAlignAtLeast<int bytes> : CCCondition { int Bytes = bytes; }
// The value is a struct of one or two scalars, however nested, and one is of one of `types`.
class CCHasField<list<ValueType> types> : CCCondition { list<ValueType> Types = types; }
class CCFeature<Predicate predicate> : CCCondition { Predicate Wanted = predicate; }

class CCFlag : CCCondition;
def CCSExt    : CCFlag;  // a signed integer
def CCZExt    : CCFlag;  // an unsigned integer
def CCInReg   : CCFlag;
def CCNest    : CCFlag;
def CCByVal   : CCFlag;
def CCSRet    : CCFlag;
def CCSplit   : CCFlag;  // the first half of a value that `CCSplitInto` cut
def CCUnnamed : CCFlag;  // after the `...`
def CCVarArg  : CCFlag;  // the whole function is variadic

class CCNot<CCCondition condition> : CCCondition { CCCondition Negated = condition; }
class CCAllOf<list<CCCondition> conditions> : CCCondition { list<CCCondition> Terms = conditions; }
class CCAnyOf<list<CCCondition> conditions> : CCCondition { list<CCCondition> Terms = conditions; }

// ---- Rules. They are tried in order until one assigns. ----

class CCAction;

// A list of rules.
class CallingConv<list<CCAction> rules> { list<CCAction> Rules = rules; }

class CCIf<CCCondition condition, CCAction action> : CCAction {
  CCCondition When = condition;
  CCAction Then = action;
}
class CCIfType<list<ValueType> types, CCAction action> : CCIf<CCType<types>, action>;
class CCIfPtr<CCAction action> : CCIfType<[iPTR], action>;
class CCIfSExt<CCAction action> : CCIf<CCSExt, action>;
class CCIfZExt<CCAction action> : CCIf<CCZExt, action>;
class CCIfInReg<CCAction action> : CCIf<CCInReg, action>;
class CCIfNest<CCAction action> : CCIf<CCNest, action>;
class CCIfByVal<CCAction action> : CCIf<CCByVal, action>;
class CCIfSRet<CCAction action> : CCIf<CCSRet, action>;
class CCIfSplit<CCAction action> : CCIf<CCSplit, action>;
class CCIfUnnamed<CCAction action> : CCIf<CCUnnamed, action>;
class CCIfNamed<CCAction action> : CCIf<CCNot<CCUnnamed>, action>;
class CCIfVarArg<CCAction action> : CCIf<CCVarArg, action>;
class CCIfNotVarArg<CCAction action> : CCIf<CCNot<CCVarArg>, action>;
class CCIfFeature<Predicate predicate, CCAction action> : CCIf<CCFeature<predicate>, action>;

// Several rules where one is expected.
class CCGroup<list<CCAction> rules> : CCAction { list<CCAction> Rules = rules; }

// Tries another list. If none of it assigns, its promotions are forgotten and this list goes on.
class CCDelegateTo<CallingConv other> : CCAction { CallingConv Other = other; }

// Takes the first free register, if the value fits one.
class CCAssignToReg<list<Register> registers> : CCAction { list<Register> Registers = registers; }

// Taking a register also uses up the one at the same place in `shadows`.
class CCAssignToRegWithShadow<list<Register> registers, list<Register> shadows>
    : CCAssignToReg<registers> {
  list<Register> Shadows = shadows;
}

// A size or alignment of 0 means the type's own. A value larger than a given size doesn't match.
class CCAssignToStack<int size, int align> : CCAction {
  int Size = size;
  int Align = align;
}

// Also uses up all of `shadows`.
class CCAssignToStackWithShadow<int size, int align, list<Register> shadows>
    : CCAssignToStack<size, align> {
  list<Register> Shadows = shadows;
}

// Copies the value onto the stack, with its size rounded up to a multiple of `size` and an
// alignment of at least `align`.
class CCPassByVal<int size, int align> : CCAction {
  int Size = size;
  int Align = align;
}

// These change the type that later rules see. They leave alone a value that is too wide.
class CCConversion<ValueType type> : CCAction { ValueType To = type; }
class CCPromoteToType<ValueType type> : CCConversion<type>;
class CCPromoteToUpperBitsInType<ValueType type> : CCConversion<type>;
class CCBitConvertToType<ValueType type> : CCConversion<type>;
// Extends an integer's top bit even if it is unsigned.
class CCSignExtendToType<ValueType type> : CCConversion<type>;
// An argument becomes the address of a copy. A result is stored through a hidden `CCSRet` pointer.
class CCPassIndirect<ValueType type> : CCConversion<type>;

// Cuts a value larger than one `half`, and at most two, in two. `rules` place both or neither.
class CCSplitInto<ValueType half, list<CCAction> rules> : CCAction {
  ValueType Half = half;
  list<CCAction> Rules = rules;
}

// Takes a struct of one or two scalars apart. `rules` place all of its fields or none.
class CCFlatten<list<CCAction> rules> : CCAction { list<CCAction> Rules = rules; }

// Uses up the first free register if it is the second, fourth, ... of `registers`. Assigns nothing.
class CCAlignToRegPair<list<Register> registers> : CCAction {
  list<Register> Registers = registers;
}

// Gives the value no location.
class CCDiscard : CCAction;
def CCIgnore : CCDiscard;

// The firmware's chooser picks one of `outcomes`, or none.
class CCCustom<string name, list<CCAction> outcomes> : CCAction {
  string Name = name;
  list<CCAction> Outcomes = outcomes;
}
class CustomCallingConv<string name, list<CCAction> outcomes>
    : CallingConv<[CCCustom<name, outcomes>]>;

def CC_None : CallingConv<[]>;

// ---- Conventions ----

// Becomes a constant of `rvjit::abi::Convention`, named after the record.
class Convention<CallingConv arguments, CallingConv results> {
  string Summary = "";
  CallingConv Arguments = arguments;
  CallingConv Results = results;
  // It is generated only if the Cargo features let these hold.
  list<Predicate> Predicates = [];
  list<Register> Saved = [];
  // The compiler allocates none of these. Those of `RegisterRoles` are reserved anyway.
  list<Register> Reserved = [];
  int PointerSize = 4;
  int StackAlignment = 16;
  // Stack bytes that the caller leaves below the first stack argument.
  int StackStart = 0;
  // How many bytes of each saved float register are preserved.
  int SavedFloatSize = 0;
  // Entered by the hardware, and left with `mret`.
  bit IsInterrupt = false;
}

// A copy of `base` with other rules. Change what else differs with `let`.
class ConventionLike<Convention base, CallingConv arguments = base.Arguments,
                     CallingConv results = base.Results> : Convention<arguments, results> {
  let Predicates = base.Predicates;
  let Saved = base.Saved;
  let Reserved = base.Reserved;
  let PointerSize = base.PointerSize;
  let StackAlignment = base.StackAlignment;
  let StackStart = base.StackStart;
  let SavedFloatSize = base.SavedFloatSize;
}

// Becomes a variant of `rvjit::Abi`, named after `c`. A target's default is the last one defined
// that it supports.
class Abi<Convention c, Convention fast, Convention preserveMost, Convention interrupt,
          Register trapFrame> {
  Convention C = c;
  Convention Fast = fast;
  Convention PreserveMost = preserveMost;
  Convention Interrupt = interrupt;
  // Points at the trap record while generated code runs.
  Register TrapFrame = trapFrame;
  bit CanBeDefault = true;
}

// Registers whose job is the same in every convention. None of them can carry a value.
def RegisterRoles {
  Register StackPointer = X2;
  Register ReturnAddress = X1;
  Register Scratch = X6;
  Register SecondScratch = X7;
  Register FloatScratch = F31;
  list<Register> Reserved = [X0, X2, X3, X4];
}
