// Builtins that need no extension, but would add to the tables of every firmware.

def int_bswap16 : Intrinsic<"llvm.bswap.i16", [i32], [same_type]>;
def : Expand<(int_bswap16 $a), (or (shl $a, 8), (shr_u (zext16 $a), 8))>;
def : GenericBuiltin<"bswap16", "uint16_t(uint16_t)", int_bswap16>;

// The builtin clears the upper bits of the result.
foreach width = [8, 16] in {
  defvar t = "uint" # width # "_t";
  defvar low_bits = (and $a, !sub(!shl(1, width), 1));
  defvar amount = (and $n, !sub(width, 1));
  def int_rotl # width : Intrinsic<"llvm.rotl.i" # width, [i32], [same_type, same_type]>;
  def int_rotr # width : Intrinsic<"llvm.rotr.i" # width, [i32], [same_type, same_type]>;
  defvar left = !cast<Intrinsic>("int_rotl" # width);
  defvar right = !cast<Intrinsic>("int_rotr" # width);
  def : Expand<(left $a, $n),  (or (shl $a, amount), (shr_u low_bits, (sub width, amount)))>;
  def : Expand<(right $a, $n), (or (shr_u low_bits, amount), (shl $a, (sub width, amount)))>;
  def : GenericBuiltin<"rotateleft" # width,  t # "(" # t # ", " # t # ")", left>;
  def : GenericBuiltin<"rotateright" # width, t # "(" # t # ", " # t # ")", right>;
}

// Control and status registers. The first argument is the register's number.
multiclass CsrBuiltin<string name, string prototype, list<ValueType> operands, ValueType result> {
  let HasEffect = true, Constants = [ImmediateArg<0, csr_number>] in
  def "" : Intrinsic<"llvm.riscv." # name, Integers, operands, result>;
  def : RiscvBuiltin<name, prototype, "", !cast<Intrinsic>(NAME), "n">;
}
defm int_csrr : CsrBuiltin<"csrr", "ULiIUi", [i32], same_type>;
def : Pat<(int_csrr csr_number:$csr), (CSRRS $csr, X0)>;

multiclass CsrUpdate<string letter, Instruction by_register, Instruction by_constant> {
  defm _old : CsrBuiltin<"csrr" # letter, "ULiIUiULi", [i32, same_type], same_type>;
  defm _only : CsrBuiltin<"csr" # letter, "vIUiULi", [i32, same_type], no_value>;
  defvar old = !cast<Intrinsic>(NAME # "_old");
  defvar only = !cast<Intrinsic>(NAME # "_only");
  def : Pat<(old csr_number:$csr, GPR:$x), (by_register $csr, $x)>;
  def : Pat<(old csr_number:$csr, uimm5:$x), (by_constant $csr, $x)>;
  def : Pat<(only csr_number:$csr, GPR:$x), (sequence (by_register X0, $csr, $x))>;
  def : Pat<(only csr_number:$csr, uimm5:$x), (sequence (by_constant X0, $csr, $x))>;
}
defm int_csrw : CsrUpdate<"w", CSRRW, CSRRWI>;
defm int_csrs : CsrUpdate<"s", CSRRS, CSRRSI>;
defm int_csrc : CsrUpdate<"c", CSRRC, CSRRCI>;
