// RV32I, RV32E and RV64I, and Zilsd.

def LUI   : UType<"lui", OpLui>;
def AUIPC : UType<"auipc", OpAuipc>;

let isCall = true, Sched = SchedJump in {
  def JAL : Inst<"jal", (outs GPR:$rd), (ins jump_offset:$offset)> {
    bits<5> rd;
    bits<21> offset;
    let Encoding = { offset{20}, offset{10...1}, offset{11}, offset{19...12}, rd, OpJal };
  }
  let Syntax = "$rd, $imm($rs1)" in
  def JALR : AluImm<"jalr", 0b000, OpJalr>;
}

def BEQ  : RelaxableBranch<"beq",  0b000>;
def BNE  : RelaxableBranch<"bne",  0b001>;
def BLT  : RelaxableBranch<"blt",  0b100>;
def BGE  : RelaxableBranch<"bge",  0b101>;
def BLTU : RelaxableBranch<"bltu", 0b110>;
def BGEU : RelaxableBranch<"bgeu", 0b111>;

def LB  : Load<"lb",  0b000>;
def LH  : Load<"lh",  0b001>;
def LW  : Load<"lw",  0b010>;
def LBU : Load<"lbu", 0b100>;
def LHU : Load<"lhu", 0b101>;
def SB  : Store<"sb", 0b000>;
def SH  : Store<"sh", 0b001>;
def SW  : Store<"sw", 0b010>;

def ADDI  : AluImm<"addi",  0b000>;
def SLTI  : AluImm<"slti",  0b010>;
def SLTIU : AluImm<"sltiu", 0b011>;
def XORI  : AluImm<"xori",  0b100>;
def ORI   : AluImm<"ori",   0b110>;
def ANDI  : AluImm<"andi",  0b111>;
def SLLI  : ShiftImm<"slli", 0b000000, 0b001>;
def SRLI  : ShiftImm<"srli", 0b000000, 0b101>;
def SRAI  : ShiftImm<"srai", 0b010000, 0b101>;

def ADD  : AluReg<"add",  0b0000000, 0b000>;
def SUB  : AluReg<"sub",  0b0100000, 0b000>;
def SLL  : AluReg<"sll",  0b0000000, 0b001>;
def SLT  : AluReg<"slt",  0b0000000, 0b010>;
def SLTU : AluReg<"sltu", 0b0000000, 0b011>;
def XOR  : AluReg<"xor",  0b0000000, 0b100>;
def SRL  : AluReg<"srl",  0b0000000, 0b101>;
def SRA  : AluReg<"sra",  0b0100000, 0b101>;
def OR   : AluReg<"or",   0b0000000, 0b110>;
def AND  : AluReg<"and",  0b0000000, 0b111>;

let hasSideEffects = true, Sched = SchedSystem in
def FENCE : Inst<"fence", (outs), (ins fence_set:$pred, fence_set:$succ)> {
  bits<4> pred;
  bits<4> succ;
  let Encoding = { 0b0000, pred, succ, 0b00000, 0b000, 0b00000, OpMiscMem };
}
def FENCE_TSO : Fixed<"fence.tso", 0x8330000f>;
def ECALL     : Fixed<"ecall",     0x00000073>;
def EBREAK    : Fixed<"ebreak",    0x00100073>;

let Predicates = [IsRV64] in {
  def LWU : Load<"lwu", 0b110>;
  def LD  : Load<"ld",  0b011>;
  def SD  : Store<"sd", 0b011>;

  def ADDIW : AluImm<"addiw", 0b000, OpImm32>;
  def SLLIW : ShiftImmWord<"slliw", 0b0000000, 0b001>;
  def SRLIW : ShiftImmWord<"srliw", 0b0000000, 0b101>;
  def SRAIW : ShiftImmWord<"sraiw", 0b0100000, 0b101>;

  def ADDW : AluReg<"addw", 0b0000000, 0b000, OpReg32>;
  def SUBW : AluReg<"subw", 0b0100000, 0b000, OpReg32>;
  def SLLW : AluReg<"sllw", 0b0000000, 0b001, OpReg32>;
  def SRLW : AluReg<"srlw", 0b0000000, 0b101, OpReg32>;
  def SRAW : AluReg<"sraw", 0b0100000, 0b101, OpReg32>;
}

let Predicates = [HasZilsd, IsRV32] in {
  def LD_PAIR : Load<"ld",  0b011, GPRPair>;
  def SD_PAIR : Store<"sd", 0b011, GPRPair>;
}

// A listing uses the alias that fixes the most bits; of equals, the first.
def : InstAlias<"nop",             (ADDI X0, X0, 0)>;
def : InstAlias<"mv $rd, $rs",     (ADDI GPR:$rd, GPR:$rs, 0)>;
def : InstAlias<"not $rd, $rs",    (XORI GPR:$rd, GPR:$rs, -1)>;
def : InstAlias<"neg $rd, $rs",    (SUB GPR:$rd, X0, GPR:$rs)>;
def : InstAlias<"negw $rd, $rs",   (SUBW GPR:$rd, X0, GPR:$rs)>;
def : InstAlias<"sext.w $rd, $rs", (ADDIW GPR:$rd, GPR:$rs, 0)>;
def : InstAlias<"zext.b $rd, $rs", (ANDI GPR:$rd, GPR:$rs, 255)>;
def : InstAlias<"seqz $rd, $rs",   (SLTIU GPR:$rd, GPR:$rs, 1)>;
def : InstAlias<"snez $rd, $rs",   (SLTU GPR:$rd, X0, GPR:$rs)>;
def : InstAlias<"sltz $rd, $rs",   (SLT GPR:$rd, GPR:$rs, X0)>;
def : InstAlias<"sgtz $rd, $rs",   (SLT GPR:$rd, X0, GPR:$rs)>;
def : InstAlias<"sgt $rd, $rs, $rt",  (SLT GPR:$rd, GPR:$rt, GPR:$rs), false>;
def : InstAlias<"sgtu $rd, $rs, $rt", (SLTU GPR:$rd, GPR:$rt, GPR:$rs), false>;

def : InstAlias<"beqz $rs, $offset", (BEQ GPR:$rs, X0, branch_offset:$offset)>;
def : InstAlias<"bnez $rs, $offset", (BNE GPR:$rs, X0, branch_offset:$offset)>;
def : InstAlias<"blez $rs, $offset", (BGE X0, GPR:$rs, branch_offset:$offset)>;
def : InstAlias<"bgez $rs, $offset", (BGE GPR:$rs, X0, branch_offset:$offset)>;
def : InstAlias<"bltz $rs, $offset", (BLT GPR:$rs, X0, branch_offset:$offset)>;
def : InstAlias<"bgtz $rs, $offset", (BLT X0, GPR:$rs, branch_offset:$offset)>;

class SwappedBranch<string mnemonic, Instruction inst>
    : InstAlias<mnemonic # " $rs, $rt, $offset", (inst GPR:$rt, GPR:$rs, branch_offset:$offset), false>;
def : SwappedBranch<"bgt",  BLT>;
def : SwappedBranch<"ble",  BGE>;
def : SwappedBranch<"bgtu", BLTU>;
def : SwappedBranch<"bleu", BGEU>;

def : InstAlias<"j $offset",           (JAL X0, jump_offset:$offset)>;
def : InstAlias<"jal $offset",         (JAL X1, jump_offset:$offset)>;
def : InstAlias<"ret",                 (JALR X0, X1, 0)>;
def : InstAlias<"jr $rs",              (JALR X0, GPR:$rs, 0)>;
def : InstAlias<"jr $imm($rs)",        (JALR X0, GPR:$rs, simm12:$imm)>;
def : InstAlias<"jalr $rs",            (JALR X1, GPR:$rs, 0)>;
def : InstAlias<"jalr $imm($rs)",      (JALR X1, GPR:$rs, simm12:$imm)>;
def : InstAlias<"jalr $rd, $rs",       (JALR GPR:$rd, GPR:$rs, 0)>;
def : InstAlias<"jr $rs, $imm",        (JALR X0, GPR:$rs, simm12:$imm), false>;
def : InstAlias<"jalr $rs, $imm",      (JALR X1, GPR:$rs, simm12:$imm), false>;
def : InstAlias<"jalr $rd, $rs, $imm", (JALR GPR:$rd, GPR:$rs, simm12:$imm), false>;

def : InstAlias<"fence", (FENCE 0b1111, 0b1111)>;

def : ImmediateSpelling<"add",  ADDI,  simm12>;
def : ImmediateSpelling<"and",  ANDI,  simm12>;
def : ImmediateSpelling<"or",   ORI,   simm12>;
def : ImmediateSpelling<"xor",  XORI,  simm12>;
def : ImmediateSpelling<"slt",  SLTI,  simm12>;
def : ImmediateSpelling<"sltu", SLTIU, simm12>;
def : ImmediateSpelling<"sll",  SLLI,  uimmlog2xlen>;
def : ImmediateSpelling<"srl",  SRLI,  uimmlog2xlen>;
def : ImmediateSpelling<"sra",  SRAI,  uimmlog2xlen>;
def : ImmediateSpelling<"addw", ADDIW, simm12>;
def : ImmediateSpelling<"sllw", SLLIW, uimm5>;
def : ImmediateSpelling<"srlw", SRLIW, uimm5>;
def : ImmediateSpelling<"sraw", SRAIW, uimm5>;

def : MnemonicAlias<"move",   "mv">;
def : MnemonicAlias<"scall",  "ecall">;
def : MnemonicAlias<"sbreak", "ebreak">;
