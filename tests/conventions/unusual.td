// A user's conventions that between them use every way of sitting in a location.

defvar Words = [X10, X11, X12, X5, X28];

def UnusualValue : CallingConv<[
  CCIf<CCSizeAtMost<0>, CCIgnore>,
  CCIfType<[i8], CCPromoteToUpperBitsInType<XLenVT>>,
  CCIfFeature<HasD, CCIfType<[f32], CCPromoteToType<f64>>>,
  CCIfFeature<HasD, CCIfType<[i64, f64], CCGroup<[CCBitConvertToType<f64>,
                                                  CCAssignToReg<[F10, F11]>]>>>,
  CCIfType<[i32], CCIfZExt<CCSplitInto<i16, [CCAssignToReg<Words>]>>>,
  CCIf<CCSizeAtMost<8>, CCFlatten<[CCIfType<[i16], CCPromoteToUpperBitsInType<XLenVT>>,
                                   CCAssignToReg<Words>]>>,
  CCAssignToReg<Words>]>;

def UnusualArguments : CallingConv<[
  CCIfSRet<CCAssignToReg<[X29]>>,
  CCCustom<"how", [CCPassIndirect<iPTR>, CCPassByVal<8, 8>, CCPromoteToType<i64>]>,
  CCDelegateTo<UnusualValue>,
  CCIfVarArg<CCPassIndirect<iPTR>>,
  CCPassByVal<8, 8>]>;

def UnusualResults : CallingConv<[CCDelegateTo<UnusualValue>, CCPassIndirect<iPTR>]>;

let StackStart = 16 in {
  def unusual32 : ConventionLike<ilp32, UnusualArguments, UnusualResults>;
  def unusual64 : ConventionLike<lp64, UnusualArguments, UnusualResults>;
}

// These lose the trap frame register, so the compiler refuses them.
def InTrapFrame : CallingConv<[CCAssignToReg<[X27]>, CCDelegateTo<ilp32.Arguments>]>;
def passes_in_trap_frame : ConventionLike<ilp32, InTrapFrame>;
def saves_nothing : ConventionLike<ilp32> { let Saved = []; }
