// Conventions of another architecture, to show that the rule language is not RISC-V's alone.
// The registers borrow RISC-V numbers that have no special role.

class X86Integer<int number, string name> : Register<IntegerFile, number, name, [], 0>;
class X86Float<int number, string name> : Register<FloatFile, number, name, [], 0>;

def EAX : X86Integer<10, "eax">;
def EDX : X86Integer<11, "edx">;
def ECX : X86Integer<12, "ecx">;
def RAX : X86Integer<13, "rax">;
def RCX : X86Integer<14, "rcx">;
def RDX : X86Integer<15, "rdx">;
def R8  : X86Integer<16, "r8">;
def R9  : X86Integer<17, "r9">;
def R10 : X86Integer<18, "r10">;
foreach n = 0...3 in def XMM#n : X86Float<n, "xmm" # n>;
def FP0 : X86Float<4, "fp0">;

def X86Stack : CallingConv<[
  CCIfByVal<CCPassByVal<4, 4>>,
  CCIfType<[i32, f32], CCAssignToStack<4, 4>>,
  CCIfType<[f64], CCAssignToStack<8, 4>>]>;

def X86Word : CallingConv<[
  CCIfNest<CCAssignToReg<[ECX]>>,
  CCIfNotVarArg<CCIfInReg<CCIfType<[i32], CCAssignToReg<[EAX, EDX, ECX]>>>>,
  CCDelegateTo<X86Stack>]>;

def X86Arguments : CallingConv<[
  CCIfType<[i1, i8, i16], CCPromoteToType<i32>>,
  CCIfType<[i64], CCSplitInto<i32, [CCDelegateTo<X86Word>]>>,
  CCDelegateTo<X86Word>]>;

def X86Results : CallingConv<[
  CCIfType<[f32, f64], CCAssignToReg<[FP0]>>,
  CCIfType<[i64], CCSplitInto<i32, [CCAssignToReg<[EAX, EDX]>]>>,
  CCIfType<[i1, i8, i16, i32], CCAssignToReg<[EAX]>>]>;

def x86_32 : Convention<X86Arguments, X86Results>;

// Each of the first four arguments has a slot, whether it takes the integer or the float register.
defvar Win64Integers = [RCX, RDX, R8, R9];
defvar Win64Floats = [XMM0, XMM1, XMM2, XMM3];

def Win64Arguments : CallingConv<[
  CCIfNest<CCAssignToReg<[R10]>>,
  CCIfByVal<CCPassIndirect<iPTR>>,
  CCIfType<[f32, f64], CCAssignToRegWithShadow<Win64Floats, Win64Integers>>,
  CCIfType<[i1, i8, i16, i32, i64], CCAssignToRegWithShadow<Win64Integers, Win64Floats>>,
  CCAssignToStack<8, 8>]>;

def Win64Results : CallingConv<[
  CCIfType<[f32, f64], CCAssignToReg<[XMM0]>>,
  CCAssignToReg<[RAX]>]>;

def win64 : Convention<Win64Arguments, Win64Results> {
  let PointerSize = 8;
  let StackStart = 32;
}
