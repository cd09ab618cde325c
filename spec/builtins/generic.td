// The builtins that every target has, under clang's names.

class GenericBuiltin<string name, string prototype, Intrinsic intrinsic>
    : Builtin<name, prototype, "nc", "", intrinsic> {
  let Spellings = ["__builtin_" # name];
}

def int_ctlz  : GenericIntrinsic<"llvm.ctlz", clz>;
def int_cttz  : GenericIntrinsic<"llvm.cttz", ctz>;
def int_ctpop : GenericIntrinsic<"llvm.ctpop", popcount>;
def int_bswap : GenericIntrinsic<"llvm.bswap", byte_swap>;
def int_rotl  : GenericIntrinsic<"llvm.rotl", rotl>;
def int_rotr  : GenericIntrinsic<"llvm.rotr", rotr>;

multiclass Counting<string name, Intrinsic intrinsic> {
  def : GenericBuiltin<name,        "int(unsigned int)", intrinsic>;
  def : GenericBuiltin<name # "l",  "int(unsigned long int)", intrinsic>;
  def : GenericBuiltin<name # "ll", "int(unsigned long long int)", intrinsic>;
}
defm : Counting<"clz", int_ctlz>;
defm : Counting<"ctz", int_cttz>;
defm : Counting<"popcount", int_ctpop>;

foreach width = [32, 64] in {
  defvar t = "uint" # width # "_t";
  def : GenericBuiltin<"bswap" # width, t # "(" # t # ")", int_bswap>;
  def : GenericBuiltin<"rotateleft" # width,  t # "(" # t # ", " # t # ")", int_rotl>;
  def : GenericBuiltin<"rotateright" # width, t # "(" # t # ", " # t # ")", int_rotr>;
}
