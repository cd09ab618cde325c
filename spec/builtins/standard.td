// The builtins of the ratified extensions, under clang's names and those of its headers.

class RiscvBuiltin<string name, string prototype, string features, Intrinsic intrinsic,
                   string attributes = "nc"> : Builtin<name, prototype, attributes, features, intrinsic> {
  let Spellings = ["__builtin_riscv_" # name, "__riscv_" # name];
}

// `NAME_32` and `NAME_64`. `T` in the encoded prototype is the unsigned integer of that width.
multiclass BothWidths<string name, string prototype, string features, Intrinsic intrinsic,
                      string also32 = ""> {
  def : RiscvBuiltin<name # "_32", !subst("T", "Ui", prototype), features # also32, intrinsic>;
  def : RiscvBuiltin<name # "_64", !subst("T", "ULLi", prototype), features # ",64bit", intrinsic>;
}

// Bit manipulation.

defm : BothWidths<"clz",  "UiT", "zbb", int_ctlz>;
defm : BothWidths<"ctz",  "UiT", "zbb", int_cttz>;
defm : BothWidths<"cpop", "UiT", "zbb", int_ctpop>;
defm : BothWidths<"rev8", "TT",   "(zbb|zbkb)", int_bswap>;
defm : BothWidths<"rol",  "TTUi", "(zbb|zbkb)", int_rotl>;
defm : BothWidths<"ror",  "TTUi", "(zbb|zbkb)", int_rotr>;

// With `has_word`, RV64 has the 32-bit one too: the low half of the result depends on low halves only.
multiclass BitFamily<string name, string features, Instruction inst, bit has_word> {
  defvar inputs = inst.InOperandList;
  def "" : Intrinsic<"llvm.riscv." # !subst("_", ".", name), Integers, !listsplat(same_type, !size(inputs))>;
  defvar op = !cast<Intrinsic>(NAME);
  defm : BothWidths<name, !if(!eq(!size(inputs), 1), "TT", "TTT"), features, op, !if(has_word, "", ",32bit")>;
  def : Pat<!setdagop(inputs, op), !setdagop(inputs, inst)>;
  if has_word then
    def : Pat<!foreach(x, !setdagop(inputs, op), !subst(GPR, i32, x)), (ADDIW !setdagop(inputs, inst), 0)>;
}
defm int_orc_b  : BitFamily<"orc_b",  "zbb",        ORC_B,  true>;
defm int_brev8  : BitFamily<"brev8",  "zbkb",       BREV8,  true>;
defm int_clmul  : BitFamily<"clmul",  "(zbc|zbkc)", CLMUL,  true>;
defm int_clmulh : BitFamily<"clmulh", "(zbc|zbkc)", CLMULH, false>;
defm int_clmulr : BitFamily<"clmulr", "zbc",        CLMULR, false>;
defm int_xperm4 : BitFamily<"xperm4", "zbkx",       XPERM4, false>;
defm int_xperm8 : BitFamily<"xperm8", "zbkx",       XPERM8, false>;

foreach name = ["zip", "unzip"] in {
  let Overloads = [same_type] in def int_ # name : Intrinsic<"llvm.riscv." # name, [i32], [same_type]>;
  defvar op = !cast<Intrinsic>("int_" # name);
  def : Pat<(op $a), (!cast<Instruction>(!toupper(name) # "_RV32") $a)>;
  def : RiscvBuiltin<name # "_32", "UiUi", "zbkb,32bit", op>;
}

// Cryptography. Each is named after its instruction, and works on one type. On RV64 the 32-bit
// instructions sign-extend their results.
multiclass CryptoFamily<list<string> names, ValueType type, string prototype, string features,
                        list<ImmArg> constants = []> {
  foreach name = names in {
    defvar inst = !cast<Instruction>(!toupper(name));
    defvar inputs = inst.InOperandList;
    defvar registers = !listsplat(same_type, !sub(!size(inputs), !size(constants)));
    let Constants = constants in
    def NAME # name : Intrinsic<"llvm.riscv." # name, [type], registers # !listsplat(i32, !size(constants))>;
    defvar op = !cast<Intrinsic>(NAME # name);
    def : Pat<!foreach(x, !setdagop(inputs, op), !subst(GPR, type, x)), !setdagop(inputs, inst)>;
    def : RiscvBuiltin<name, prototype, features, op>;
  }
}
defvar ByteSelect = [ImmediateArg<2, uimm2>];
defm int_ : CryptoFamily<["aes32dsi", "aes32dsmi"], i32, "UiUiUiIUi", "zknd,32bit", ByteSelect>;
defm int_ : CryptoFamily<["aes32esi", "aes32esmi"], i32, "UiUiUiIUi", "zkne,32bit", ByteSelect>;
defm int_ : CryptoFamily<["aes64ds", "aes64dsm"], i64, "ULLiULLiULLi", "zknd,64bit">;
defm int_ : CryptoFamily<["aes64im"], i64, "ULLiULLi", "zknd,64bit">;
defm int_ : CryptoFamily<["aes64es", "aes64esm"], i64, "ULLiULLiULLi", "zkne,64bit">;
defm int_ : CryptoFamily<["aes64ks1i"], i64, "ULLiULLiIUi", "(zknd|zkne),64bit", [ImmediateArg<1, aes_round>]>;
defm int_ : CryptoFamily<["aes64ks2"], i64, "ULLiULLiULLi", "(zknd|zkne),64bit">;
defm int_ : CryptoFamily<["sha256sig0", "sha256sig1", "sha256sum0", "sha256sum1"], i32, "UiUi", "zknh">;
defm int_ : CryptoFamily<["sha512sig0h", "sha512sig0l", "sha512sig1h", "sha512sig1l", "sha512sum0r",
                          "sha512sum1r"], i32, "UiUiUi", "zknh,32bit">;
defm int_ : CryptoFamily<["sha512sig0", "sha512sig1", "sha512sum0", "sha512sum1"], i64, "ULLiULLi", "zknh,64bit">;
defm int_ : CryptoFamily<["sm3p0", "sm3p1"], i32, "UiUi", "zksh">;
defm int_ : CryptoFamily<["sm4ed", "sm4ks"], i32, "UiUiUiIUi", "zksed", ByteSelect>;

// Hints.

let HasEffect = true in def int_pause : Intrinsic<"llvm.riscv.pause", [i32], [], no_value>;
def : Pat<(int_pause), (PAUSE)>;
def : RiscvBuiltin<"pause", "void()", "zihintpause", int_pause, "n">;

// The last argument is the domain, numbered from 2 as in clang's riscv_ntlh.h. clang takes the
// size of the access from the pointer's type; here it is in the name.
defvar LocalityHints = [NTL_P1, NTL_PALL, NTL_S1, NTL_ALL];
multiclass NonTemporal<string suffix, string c_type, ValueType type, string features,
                       Instruction reads, Instruction writes> {
  let ReadsMemory = true, Constants = [RangeArg<1, 2, 5>] in
  def _load : Intrinsic<"llvm.riscv.ntl.load" # !subst("_", ".", suffix), [type], [pointer, i32]>;
  let HasEffect = true, Constants = [RangeArg<2, 2, 5>] in
  def _store : Intrinsic<"llvm.riscv.ntl.store" # !subst("_", ".", suffix), [type], [pointer, same_type, i32], no_value>;
  defvar loads = !cast<Intrinsic>(NAME # "_load");
  defvar stores = !cast<Intrinsic>(NAME # "_store");
  foreach n = !range(LocalityHints) in {
    defvar hint = LocalityHints[n];
    def : Pat<(loads GPR:$p, !add(n, 2)), (sequence (hint), (reads $result, $p, 0))>;
    def : Pat<(stores GPR:$p, $x, !add(n, 2)), (sequence (hint), (writes $x, $p, 0))>;
  }
  def : RiscvBuiltin<"ntl_load" # suffix, c_type # "(const " # c_type # " *, _Constant int)", features, loads, "nU">;
  def : RiscvBuiltin<"ntl_store" # suffix, "void(" # c_type # " *, " # c_type # ", _Constant int)", features, stores, "n">;
}
defm int_ntl8  : NonTemporal<"_8",  "uint8_t",  i32, "zihintntl", LBU, SB>;
defm int_ntl16 : NonTemporal<"_16", "uint16_t", i32, "zihintntl", LHU, SH>;
defm int_ntl32 : NonTemporal<"",    "uint32_t", i32, "zihintntl", LW, SW>;
defm int_ntl64 : NonTemporal<"_64", "uint64_t", i64, "zihintntl,64bit", LD, SD>;
