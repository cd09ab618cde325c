// Zicsr, Zifencei, Zicntr, the privileged instructions, cache blocks, hints, Zicfilp and Zimop.

class CsrAccess<string mnemonic, bits<3> funct3, OperandType source>
    : Inst<mnemonic, (outs GPR:$rd), (ins csr_number:$csr, source:$value)> {
  bits<5> rd;
  bits<12> csr;
  bits<5> value;
  let Encoding = { csr, value, funct3, rd, OpSystem };
  let hasSideEffects = true;
  let Sched = SchedSystem;
}

// As in LLVM, these don't ask for Zicsr or Zifencei: firmware built for plain `rv32imac` uses them.
def CSRRW  : CsrAccess<"csrrw",  0b001, GPR>;
def CSRRS  : CsrAccess<"csrrs",  0b010, GPR>;
def CSRRC  : CsrAccess<"csrrc",  0b011, GPR>;
def CSRRWI : CsrAccess<"csrrwi", 0b101, uimm5>;
def CSRRSI : CsrAccess<"csrrsi", 0b110, uimm5>;
def CSRRCI : CsrAccess<"csrrci", 0b111, uimm5>;
def FENCE_I : Fixed<"fence.i", 0x0000100f>;

// A write to the read-only `cycle`, which always traps.
let SpecialCaseOf = [CSRRW] in def UNIMP : Fixed<"unimp", 0xc0001073>;

class CsrRead<string mnemonic, Csr csr> : InstAlias<mnemonic # " $rd", (CSRRS GPR:$rd, csr, X0)>;

multiclass CsrWrite<string mnemonic, Csr csr, Instruction inst = CSRRW, OperandType source = GPR> {
  def : InstAlias<mnemonic # " $value", (inst X0, csr, source:$value)>;
  def : InstAlias<mnemonic # " $rd, $value", (inst GPR:$rd, csr, source:$value)>;
}

def : CsrRead<"rdcycle",   CsrCycle>;
def : CsrRead<"rdtime",    CsrTime>;
def : CsrRead<"rdinstret", CsrInstret>;
let Predicates = [IsRV32] in {
  def : CsrRead<"rdcycleh",   CsrCycleh>;
  def : CsrRead<"rdtimeh",    CsrTimeh>;
  def : CsrRead<"rdinstreth", CsrInstreth>;
}

let Predicates = [HasFloatStatus] in {
  def : CsrRead<"frcsr",   CsrFcsr>;
  def : CsrRead<"frrm",    CsrFrm>;
  def : CsrRead<"frflags", CsrFflags>;
  defm : CsrWrite<"fscsr",    CsrFcsr>;
  defm : CsrWrite<"fsrm",     CsrFrm>;
  defm : CsrWrite<"fsflags",  CsrFflags>;
  defm : CsrWrite<"fsrmi",    CsrFrm,    CSRRWI, uimm5>;
  defm : CsrWrite<"fsflagsi", CsrFflags, CSRRWI, uimm5>;
}
def : MnemonicAlias<"frsr", "frcsr">;
def : MnemonicAlias<"fssr", "fscsr">;

def : InstAlias<"csrr $rd, $csr", (CSRRS GPR:$rd, csr_number:$csr, X0)>;

multiclass CsrSpellings<string letter, Instruction byRegister, Instruction byImmediate> {
  def : InstAlias<"csr" # letter # " $csr, $rs", (byRegister X0, csr_number:$csr, GPR:$rs)>;
  def : InstAlias<"csr" # letter # "i $csr, $imm", (byImmediate X0, csr_number:$csr, uimm5:$imm)>;
  def : InstAlias<"csr" # letter # " $csr, $imm",
                  (byImmediate X0, csr_number:$csr, uimm5:$imm), false>;
  def : InstAlias<"csrr" # letter # " $rd, $csr, $imm",
                  (byImmediate GPR:$rd, csr_number:$csr, uimm5:$imm), false>;
}
defm : CsrSpellings<"w", CSRRW, CSRRWI>;
defm : CsrSpellings<"s", CSRRS, CSRRSI>;
defm : CsrSpellings<"c", CSRRC, CSRRCI>;

let isReturn = true in {
  def SRET : Fixed<"sret", 0x10200073>;
  def MRET : Fixed<"mret", 0x30200073>;
  def DRET : Fixed<"dret", 0x7b200073>;
}
def WFI : Fixed<"wfi", 0x10500073>;

let rd = 0, hasSideEffects = true, Sched = SchedSystem in
def SFENCE_VMA : RType<"sfence.vma", 0b0001001, 0b000, OpSystem, (outs), (ins GPR:$rs1, GPR:$rs2)>;
def : InstAlias<"sfence.vma",     (SFENCE_VMA X0, X0)>;
def : InstAlias<"sfence.vma $rs", (SFENCE_VMA GPR:$rs, X0)>;

class CacheBlock<string mnemonic, bits<12> operation>
    : IType<mnemonic, 0b010, OpMiscMem, (outs), (ins GPR:$rs1)> {
  let rd = 0;
  let imm = operation;
  let Syntax = "($rs1)";
  let mayStore = true;
  let hasSideEffects = true;
  let Sched = SchedSystem;
}
let Predicates = [HasZicbom] in {
  def CBO_INVAL : CacheBlock<"cbo.inval", 0>;
  def CBO_CLEAN : CacheBlock<"cbo.clean", 1>;
  def CBO_FLUSH : CacheBlock<"cbo.flush", 2>;
}
let Predicates = [HasZicboz] in
def CBO_ZERO : CacheBlock<"cbo.zero", 4>;

class Prefetch<string mnemonic, bits<5> kind> : Inst<mnemonic, (outs), (ins GPR:$rs1, simm12_x32:$imm)> {
  bits<5> rs1;
  bits<12> imm;
  let Encoding = { imm{11...5}, kind, rs1, 0b110, 0b00000, OpImm };
  let Syntax = "$imm($rs1)";
  let Predicates = [HasZicbop];
  let SpecialCaseOf = [ORI];
  let hasSideEffects = true;
}
def PREFETCH_I : Prefetch<"prefetch.i", 0>;
def PREFETCH_R : Prefetch<"prefetch.r", 1>;
def PREFETCH_W : Prefetch<"prefetch.w", 3>;

let Predicates = [HasZihintpause], SpecialCaseOf = [FENCE] in
def PAUSE : Fixed<"pause", 0x0100000f>;

let Predicates = [HasZihintntl], SpecialCaseOf = [ADD], Sched = SchedAlu in {
  def NTL_P1   : Fixed<"ntl.p1",   0x00200033>;
  def NTL_PALL : Fixed<"ntl.pall", 0x00300033>;
  def NTL_S1   : Fixed<"ntl.s1",   0x00400033>;
  def NTL_ALL  : Fixed<"ntl.all",  0x00500033>;
}

let Predicates = [HasZicfilp] in
def : InstAlias<"lpad $label", (AUIPC X0, uimm20:$label)>;

// They write zero, until another extension gives them a meaning.
class MayBeUnary<int n, bits<5> id = n>
    : AluUnary<"mop.r." # n, { 1, id{4}, 0b00, id{3, 2}, 0b0111, id{1, 0} }, 0b100, OpSystem>;
class MayBeBinary<int n, bits<3> id = n>
    : AluReg<"mop.rr." # n, { 1, id{2}, 0b00, id{1, 0}, 1 }, 0b100, OpSystem>;
let Predicates = [HasZimop], hasSideEffects = true in {
  foreach n = 0...31 in def : MayBeUnary<n>;
  foreach n = 0...7 in def : MayBeBinary<n>;
}
