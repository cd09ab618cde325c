// The seven ABIs of the RISC-V psABI, each with three companions for generated code.

class XRegs<list<int> numbers> {
  list<Register> All = !foreach(n, numbers, !cast<Register>("X" # n));
}
class FRegs<list<int> numbers> {
  list<Register> All = !foreach(n, numbers, !cast<Register>("F" # n));
}

// Places what fits one integer register, once `word` is the only type left to match.
class CCWidenTo<ValueType word> : CCGroup<!listconcat(
  // RV64 keeps every 32-bit integer sign-extended, unsigned or not.
  !if(!eq(word, i64), [CCIfType<[i32], CCSignExtendToType<word>>], []<CCAction>),
  [CCIfType<[i1, i8, i16], CCPromoteToType<word>>, CCBitConvertToType<word>])>;

// Floats go in `floats`, and so do structs of a float and at most one other float or integer,
// if there are registers for all of the struct.
class CCHardFloat<list<ValueType> types, list<Register> floats, ValueType word,
                  list<Register> integers> : CCIfNamed<CCGroup<[
  CCIfType<types, CCAssignToReg<floats>>,
  CCIf<CCHasField<types>, CCFlatten<[
    CCIfType<types, CCAssignToReg<floats>>,
    CCIf<CCAllOf<[CCType<[i1, i8, i16, i32, i64]>, CCNot<CCType<[iPTR]>>]>,
         CCGroup<[CCPromoteToType<word>, CCAssignToReg<integers>]>>]>>]>>;

// What arguments and results have in common. `place` assigns a word; `first` comes before it
// for the halves of a two-word value.
class CCInRegisters<ValueType word, list<Register> integers, list<ValueType> floatTypes,
                    list<Register> floats, list<CCAction> first, list<CCAction> place>
    : CCGroup<!listconcat(
  [CCIf<CCSizeAtMost<0>, CCIgnore>],
  !if(!empty(floatTypes), []<CCAction>, [CCHardFloat<floatTypes, floats, word, integers>]),
  [CCIf<CCNot<CCSizeAtMost<!div(word.Size, 4)>>, CCPassIndirect<word>>,
   CCSplitInto<word, !listconcat(first, place)>,
   CCWidenTo<word>],
  place)>;

// A half's own alignment is the whole value's for the first and a word for the second.
class CArguments<ValueType word, list<Register> integers, list<ValueType> floatTypes, bit pairs>
    : CallingConv<[CCInRegisters<word, integers, floatTypes, FRegs<!range(10, 18)>.All,
  !if(pairs,
      [CCIf<CCAllOf<[CCSplit, CCUnnamed, CCAlignAtLeast<!div(word.Size, 4)>]>,
            CCAlignToRegPair<integers>>],
      []<CCAction>),
  [CCAssignToReg<integers>, CCAssignToStack<!div(word.Size, 8), 0>]>]>;

class CResults<ValueType word, list<ValueType> floatTypes> : CallingConv<[
  CCInRegisters<word, [X10, X11], floatTypes, [F10, F11], [], [CCAssignToReg<[X10, X11]>]>,
  CCPassIndirect<word>]>;

// Registers only, so that no tail call can need more stack than its caller was given.
// Structs are not flattened, which would make the tables several times larger.
class FastRules<ValueType word, list<Register> integers, list<ValueType> floatTypes,
                list<CCAction> last> : CallingConv<!listconcat(
  !if(!empty(floatTypes), []<CCAction>,
      [CCIfType<floatTypes, CCAssignToReg<FRegs<!listconcat(!range(10, 18), !range(4))>.All>>]),
  [CCInRegisters<word, integers, [], [], [], [CCAssignToReg<integers>]>],
  last)>;

// `floatTypes` are the ones that travel in float registers. `embedded` is for RV32E.
multiclass StandardAbi<string summary, ValueType word, list<ValueType> floatTypes,
                       list<Predicate> predicates, bit embedded = false> {
  defvar absent = !if(embedded, XRegs<!range(16, 32)>.All, []<Register>);
  defvar hard = !not(!empty(floatTypes));
  defvar arguments = !listremove(XRegs<!range(10, 18)>.All, absent);
  defvar saved = !listremove(XRegs<!listconcat([8, 9], !range(18, 28))>.All, absent);
  defvar temporaries = !listremove(XRegs<[28, 29, 30, 31, 5]>.All, absent);
  defvar savedFloats = FRegs<!listconcat([8, 9], !range(18, 28))>.All;

  def NAME : Convention<CArguments<word, arguments, floatTypes, !not(embedded)>,
                        CResults<word, floatTypes>> {
    let Summary = summary;
    let Predicates = predicates;
    let Saved = !listconcat(saved, !if(hard, savedFloats, []<Register>));
    let Reserved = absent;
    let PointerSize = !div(word.Size, 8);
    let StackAlignment = !if(embedded, 4, 16);
    let SavedFloatSize = !foldl(0, floatTypes, size, type, !div(type.Size, 8));
  }
  defvar c = !cast<Convention>(NAME);

  defvar fast = !listconcat(arguments, temporaries);
  def NAME # _fast : ConventionLike<c, FastRules<word, fast, floatTypes, []>,
                                    FastRules<word, fast, floatTypes, [CCPassIndirect<word>]>> {
    let Summary = "Between generated `" # NAME # "` functions: more registers and no stack.";
  }

  // All but the results, the return address and the scratch registers.
  def NAME # _preserve_most : ConventionLike<c> {
    let Summary = "For slow paths under `" # NAME # "`: the callee saves nearly everything.";
    let Saved = !listremove(
      !listconcat(arguments, saved, temporaries, !if(hard, FRegs<!range(31)>.All, []<Register>)),
      [X10, X11, F10, F11]);
  }

  // Float registers are saved if the core has them, whether or not the ABI uses them.
  def NAME # _interrupt : ConventionLike<c, CC_None, CC_None> {
    let Summary = "For machine-mode interrupt handlers under `" # NAME # "`.";
    let Saved = !listconcat([X1, X6, X7], arguments, saved, temporaries, FRegs<!range(32)>.All);
    let SavedFloatSize = 8;
    let IsInterrupt = true;
  }

  def NAME # _abi : Abi<c, !cast<Convention>(NAME # "_fast"),
                        !cast<Convention>(NAME # "_preserve_most"),
                        !cast<Convention>(NAME # "_interrupt"), !if(embedded, X9, X27)>;
}

defm ilp32  : StandardAbi<"RV32, with floats in integer registers.", i32, [], [IsRV32, NotRVE]>;
defm ilp32f : StandardAbi<"RV32, with `f32` in float registers.", i32, [f32],
                          [IsRV32, NotRVE, HasF]>;
defm ilp32d : StandardAbi<"RV32, with `f32` and `f64` in float registers.", i32, [f32, f64],
                          [IsRV32, NotRVE, HasD]>;
defm ilp32e : StandardAbi<"RV32E: six argument registers and a 4-aligned stack.", i32, [],
                          [IsRV32, IsRVE], true>;
defm lp64   : StandardAbi<"RV64, with floats in integer registers.", i64, [], [IsRV64, NotRVE]>;
defm lp64f  : StandardAbi<"RV64, with `f32` in float registers.", i64, [f32],
                          [IsRV64, NotRVE, HasF]>;
defm lp64d  : StandardAbi<"RV64, with `f32` and `f64` in float registers.", i64, [f32, f64],
                          [IsRV64, NotRVE, HasD]>;
