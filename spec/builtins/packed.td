// The builtins of packed SIMD, with the names and types of draft 0.9.5.

// A C type in the encoded notation, and the type of its value.
class CType<string letters, ValueType type> {
  string Letters = letters;
  ValueType Type = type;
}
def Int    : CType<"i", i32>;
def UInt   : CType<"Ui", i32>;
def Long   : CType<"Li", same_type>;
def ULong  : CType<"ULi", same_type>;
def Wide   : CType<"LLi", i64>;
def UWide  : CType<"ULLi", i64>;
def Amount : CType<"IUi", i32>;

defvar AnyDraft = "zp095b|zp054b|zp053b|zp052b";

class PackedBuiltin<string name, string prototype, Intrinsic op, bit only_rv64 = false>
    : Builtin<name, prototype, !if(op.HasEffect, "n", "nc"),
              !if(only_rv64, !strconcat("64bit,(", AnyDraft, ")"), AnyDraft), op> {
  let Spellings = ["__rv_" # name, "__builtin_riscv_" # name];
}

// The records of one instruction: one for each of its encodings.
class Encodings<string name, bit has_pairs = false> {
  defvar was_moved = !or(!ge(!find(name, "stas"), 0), !ge(!find(name, "stsa"), 0), !eq(name, "bpick"));
  defvar suffixes = !cond(has_pairs: ["_RV32_P095", "_RV32_P05", "_RV64_P095", "_RV64_P05"],
                          was_moved: ["_P095", "_P054", "_P052"],
                          true: ["_P095", "_P05"]);
  list<PackedInst> All = !foreach(suffix, suffixes, !cast<PackedInst>(!toupper(name) # suffix));
}

// Each of `insts` computes `op`, with its inputs as the operands.
multiclass PackedPatterns<Intrinsic op, list<PackedInst> insts> {
  foreach inst = insts in
    def : Pat<!foreach(x, !setdagop(inst.InOperandList, op), !subst(GPR, any_register, x)),
              !setdagop(inst.InOperandList, inst)>;
}

// An intrinsic, patterns and a builtin for each of the instructions called `names`. One that may
// set the overflow flag has side effects.
multiclass PackedFamily<CType result, list<CType> params, list<string> names, list<ImmArg> constants = []> {
  defvar operands = !foreach(param, params, param.Type);
  defvar prototype = result.Letters # !interleave(!foreach(param, params, param.Letters), "");
  defvar is_overloaded = !not(!empty(!filter(type, [result.Type] # operands, !eq(type, same_type))));
  defvar has_pairs = !not(!empty(!filter(type, [result.Type] # operands, !eq(type, i64))));
  defvar has_amount = !and(!eq(!head(operands), same_type), !eq(operands[!sub(!size(operands), 1)], i32));
  foreach name = names in {
    defvar insts = Encodings<name, has_pairs>.All;
    defvar only_rv64 = !not(!empty(!filter(width, !head(insts).OnlyOn, !eq(width, IsRV64))));
    let HasEffect = !head(insts).hasSideEffects, Constants = constants,
        Overloads = !cond(has_amount: [same_type, i32], is_overloaded: [same_type], true: []<ValueType>) in
    def NAME # name : Intrinsic<"llvm.riscv." # !subst("_", ".", name),
                                !cond(!not(is_overloaded): [i32], only_rv64: [i64], true: Integers),
                                operands, result.Type>;
    defvar op = !cast<Intrinsic>(NAME # name);
    defm : PackedPatterns<op, insts>;
    def : PackedBuiltin<name, prototype, op, only_rv64>;
  }
}

defm rv_ : PackedFamily<Int, [Int], [
  "kabsw"]>;
defm rv_ : PackedFamily<ULong, [ULong], [
  "clo16", "clo32", "clo8", "clrs16", "clrs32", "clrs8", "clz16", "clz32", "clz8", "kabs16",
  "kabs32", "kabs8", "sunpkd810", "sunpkd820", "sunpkd830", "sunpkd831", "sunpkd832", "swap16",
  "swap8", "zunpkd810", "zunpkd820", "zunpkd830", "zunpkd831", "zunpkd832"]>;
defm rv_ : PackedFamily<Int, [UInt, UInt], [
  "kdmbb", "kdmbt", "kdmtt"]>;
defm rv_ : PackedFamily<Long, [Int, Int], [
  "kaddh", "kaddw", "kslraw", "kslraw_u", "ksubh", "ksubw", "maxw", "minw", "raddw", "rsubw"]>;
defm rv_ : PackedFamily<Long, [Long, Long], [
  "ave", "kwmmul", "kwmmul_u", "smmul", "smmul_u"]>;
defm rv_ : PackedFamily<Long, [Long, UInt], [
  "sra_u"]>;
defm rv_ : PackedFamily<Long, [Long, ULong], [
  "kmmwb2", "kmmwb2_u", "kmmwt2", "kmmwt2_u", "smmwb", "smmwb_u", "smmwt", "smmwt_u"]>;
defm rv_ : PackedFamily<Long, [UInt, UInt], [
  "khmbb", "khmbt", "khmtt"]>;
defm rv_ : PackedFamily<Long, [ULong, ULong], [
  "kmda", "kmda32", "kmxda", "kmxda32", "smbb16", "smbt16", "smbt32", "smdrs", "smdrs32", "smds",
  "smds32", "smtt16", "smtt32", "smxds", "smxds32"]>;
defm rv_ : PackedFamily<ULong, [UInt, UInt], [
  "ukaddh", "ukaddw", "uksubh", "uksubw", "uraddw", "ursubw"]>;
defm rv_ : PackedFamily<ULong, [ULong, Int], [
  "kslra16", "kslra16_u", "kslra32", "kslra32_u", "kslra8", "kslra8_u"]>;
defm rv_ : PackedFamily<ULong, [ULong, UInt], [
  "ksll16", "ksll32", "ksll8", "sll16", "sll32", "sll8", "sra16", "sra16_u", "sra32", "sra32_u",
  "sra8", "sra8_u", "srl16", "srl16_u", "srl32", "srl32_u", "srl8", "srl8_u"]>;
defm rv_ : PackedFamily<ULong, [ULong, ULong], [
  "add16", "add32", "add8", "bitrev", "cmpeq16", "cmpeq8", "cras16", "cras32", "crsa16", "crsa32",
  "kadd16", "kadd32", "kadd8", "kcras16", "kcras32", "kcrsa16", "kcrsa32", "kdmbb16", "kdmbt16",
  "kdmtt16", "khm16", "khm8", "khmbb16", "khmbt16", "khmtt16", "khmx16", "khmx8", "kstas16",
  "kstas32", "kstsa16", "kstsa32", "ksub16", "ksub32", "ksub8", "pbsad", "pkbb16", "pkbb32",
  "pkbt16", "pkbt32", "pktb16", "pktb32", "pktt16", "pktt32", "radd16", "radd32", "radd8",
  "rcras16", "rcras32", "rcrsa16", "rcrsa32", "rstas16", "rstas32", "rstsa16", "rstsa32",
  "rsub16", "rsub32", "rsub8", "scmple16", "scmple8", "scmplt16", "scmplt8", "smax16", "smax32",
  "smax8", "smin16", "smin32", "smin8", "stas16", "stas32", "stsa16", "stsa32", "sub16", "sub32",
  "sub8", "ucmple16", "ucmple8", "ucmplt16", "ucmplt8", "ukadd16", "ukadd32", "ukadd8",
  "ukcras16", "ukcras32", "ukcrsa16", "ukcrsa32", "ukstas16", "ukstas32", "ukstsa16", "ukstsa32",
  "uksub16", "uksub32", "uksub8", "umax16", "umax32", "umax8", "umin16", "umin32", "umin8",
  "uradd16", "uradd32", "uradd8", "urcras16", "urcras32", "urcrsa16", "urcrsa32", "urstas16",
  "urstas32", "urstsa16", "urstsa32", "ursub16", "ursub32", "ursub8"]>;
defm rv_ : PackedFamily<Int, [Int, Int, Int], [
  "maddr32", "msubr32"]>;
defm rv_ : PackedFamily<Int, [Int, UInt, UInt], [
  "kdmabb", "kdmabt", "kdmatt"]>;
defm rv_ : PackedFamily<Long, [Long, Long, Long], [
  "kmmac", "kmmac_u", "kmmsb", "kmmsb_u"]>;
defm rv_ : PackedFamily<Long, [Long, ULong, ULong], [
  "kmabb", "kmabb32", "kmabt", "kmabt32", "kmada", "kmadrs", "kmadrs32", "kmads", "kmads32",
  "kmatt", "kmatt32", "kmaxda", "kmaxda32", "kmaxds", "kmaxds32", "kmmawb", "kmmawb_u", "kmmawb2",
  "kmmawb2_u", "kmmawt", "kmmawt_u", "kmmawt2", "kmmawt2_u", "kmsda", "kmsda32", "kmsxda",
  "kmsxda32", "smaqa", "smaqa_su"]>;
defm rv_ : PackedFamily<ULong, [ULong, ULong, ULong], [
  "bpick", "kdmabb16", "kdmabt16", "kdmatt16", "pbsada", "umaqa"]>;
defm rv_ : PackedFamily<ULong, [Wide, UInt], [
  "wext"]>;
defm rv_ : PackedFamily<UWide, [UInt, UInt], [
  "mulr64", "smul16", "smul8", "smulx16", "smulx8", "umul16", "umul8", "umulx16", "umulx8"]>;
defm rv_ : PackedFamily<UWide, [UWide, UWide], [
  "ukadd64", "uksub64", "uradd64", "ursub64"]>;
defm rv_ : PackedFamily<Wide, [Int, Int], [
  "mulsr64"]>;
defm rv_ : PackedFamily<Wide, [Wide, ULong], [
  "smal"]>;
defm rv_ : PackedFamily<Wide, [Wide, Wide], [
  "kadd64", "ksub64", "radd64", "rsub64"]>;
defm rv_ : PackedFamily<UWide, [UWide, ULong, ULong], [
  "ukmar64", "ukmsr64", "umar64", "umsr64"]>;
defm rv_ : PackedFamily<Wide, [Wide, Long, Long], [
  "kmar64", "kmsr64", "smar64", "smsr64"]>;
defm rv_ : PackedFamily<Wide, [Wide, ULong, ULong], [
  "smalbb", "smalbt", "smalda", "smaldrs", "smalds", "smaltt", "smalxda", "smalxds", "smslda",
  "smslxda"]>;

// Those whose last argument must be a constant.
defm rv_ : PackedFamily<ULong, [ULong, Amount], ["sclip8", "uclip8"], [ImmediateArg<1, uimm3>]>;
defm rv_ : PackedFamily<ULong, [ULong, Amount], ["sclip16", "uclip16"], [ImmediateArg<1, uimm4>]>;
defm rv_ : PackedFamily<ULong, [ULong, Amount], ["uclip32"], [ImmediateArg<1, uimm5>]>;
defm rv_ : PackedFamily<Long, [Long, Amount], ["sclip32"], [ImmediateArg<1, uimm5>]>;
defm rv_ : PackedFamily<ULong, [ULong, ULong, Amount], ["insb"], [ImmediateArg<2, byte_index>]>;

let Constants = [ImmediateArg<1, uimm5>] in def rv_sraw_u : Intrinsic<"llvm.riscv.sraw.u", [i32], [i32, i32]>;
defm : PackedPatterns<rv_sraw_u, Encodings<"sraiw_u">.All>;
def : PackedBuiltin<"sraw_u", "iiIUi", rv_sraw_u, true>;

// The result is sign-extended, so on RV64 it serves as either type.
let HasEffect = true, Overloads = [same_type, i32] in
def rv_ksllw : Intrinsic<"llvm.riscv.ksllw", Integers, [same_type, i32]>;
foreach draft = AllDrafts in foreach type = Integers in {
  def : Pat<(rv_ksllw type:$a, $n), (!cast<Instruction>("KSLLW" # draft.Suffix) $a, $n)>;
  def : Pat<(rv_ksllw type:$a, uimm5:$n), (!cast<Instruction>("KSLLIW" # draft.Suffix) $a, $n)>;
}
def : PackedBuiltin<"ksllw", "iiUi", rv_ksllw>;

// A constant amount selects the immediate form.
foreach width = [8, 16, 32] in
  foreach shift = [["sll", ""], ["ksll", ""], ["srl", ""], ["srl", "_u"], ["sra", ""], ["sra", "_u"]] in
    defm : PackedPatterns<!cast<Intrinsic>("rv_" # shift[0] # width # shift[1]),
                          Encodings<shift[0] # "i" # width # shift[1]>.All>;
defm : PackedPatterns<rv_sra_u, Encodings<"srai_u">.All>;
defm : PackedPatterns<rv_bitrev, Encodings<"bitrevi">.All>;
defm : PackedPatterns<rv_wext, Encodings<"wexti", true>.All>;

// The draft has these under a signed and an unsigned name.
defm rv_ : PackedFamily<Wide, [Wide, Wide], ["add64", "sub64"]>;
foreach name = ["add64", "sub64"] in {
  def : PackedBuiltin<"s" # name, "LLiLLiLLi", !cast<Intrinsic>("rv_" # name)>;
  def : PackedBuiltin<"u" # name, "ULLiULLiULLi", !cast<Intrinsic>("rv_" # name)>;
}

// Other instructions under new names. `mulsr64` is right on the cores that have `smbb32` too.
let Overloads = [same_type] in {
  let HasEffect = true in
  def rv_kmada32 : Intrinsic<"llvm.riscv.kmada32", [i64], [same_type, same_type, same_type]>;
  def rv_smbb32 : Intrinsic<"llvm.riscv.smbb32", [i64], [same_type, same_type]>;
}
defm : PackedPatterns<rv_kmada32, [KMAR64_RV64_P05, KMAR64_RV64_P095]>;
defm : PackedPatterns<rv_smbb32, [MULSR64_RV64_P05, MULSR64_RV64_P095]>;
def : PackedBuiltin<"kmada32", "LiLiULiULi", rv_kmada32, true>;
def : PackedBuiltin<"smbb32", "LiULiULi", rv_smbb32, true>;

// The overflow flag.
let HasEffect = true in {
  def rv_rdov  : Intrinsic<"llvm.riscv.rdov", Integers, []>;
  def rv_clrov : Intrinsic<"llvm.riscv.clrov", [i32], [], no_value>;
}
multiclass OverflowPatterns<Csr flag, Predicate drafts> {
  def : Pat<(rv_rdov), (CSRRS flag.Number, X0), [drafts]>;
  def : Pat<(rv_clrov), (sequence (CSRRCI X0, flag.Number, 1)), [drafts]>;
}
defm : OverflowPatterns<CsrUcode, HasZp05>;
defm : OverflowPatterns<CsrVxsat, HasZp095b>;
def : PackedBuiltin<"rdov", "ULi", rv_rdov>;
def : PackedBuiltin<"clrov", "v", rv_clrov>;
