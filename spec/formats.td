// The 32-bit formats. Fields run from bit 31 down, as the ISA manual draws them.

defvar OpLoad    = 0b0000011;
defvar OpLoadFp  = 0b0000111;
defvar OpCustom0 = 0b0001011;
defvar OpMiscMem = 0b0001111;
defvar OpImm     = 0b0010011;
defvar OpAuipc   = 0b0010111;
defvar OpImm32   = 0b0011011;
defvar OpStore   = 0b0100011;
defvar OpStoreFp = 0b0100111;
defvar OpCustom1 = 0b0101011;
defvar OpAmo     = 0b0101111;
defvar OpReg     = 0b0110011;
defvar OpLui     = 0b0110111;
defvar OpReg32   = 0b0111011;
defvar OpMadd    = 0b1000011;
defvar OpMsub    = 0b1000111;
defvar OpNmsub   = 0b1001011;
defvar OpNmadd   = 0b1001111;
defvar OpFp      = 0b1010011;
defvar OpCustom2 = 0b1011011;
defvar OpBranch  = 0b1100011;
defvar OpJalr    = 0b1100111;
defvar OpJal     = 0b1101111;
defvar OpSystem  = 0b1110011;
defvar OpCustom3 = 0b1111011;

class RType<string mnemonic, bits<7> funct7, bits<3> funct3, bits<7> opcode, dag outputs, dag inputs>
    : Inst<mnemonic, outputs, inputs> {
  bits<5> rd;
  bits<5> rs1;
  bits<5> rs2;
  let Encoding = { funct7, rs2, rs1, funct3, rd, opcode };
}

class IType<string mnemonic, bits<3> funct3, bits<7> opcode, dag outputs, dag inputs>
    : Inst<mnemonic, outputs, inputs> {
  bits<5> rd;
  bits<5> rs1;
  bits<12> imm;
  let Encoding = { imm, rs1, funct3, rd, opcode };
}

class UType<string mnemonic, bits<7> opcode> : Inst<mnemonic, (outs GPR:$rd), (ins uimm20:$imm)> {
  bits<5> rd;
  bits<20> imm;
  let Encoding = { imm, rd, opcode };
}

// An instruction without operands.
class Fixed<string mnemonic, bits<32> word> : Inst<mnemonic, (outs), (ins)> {
  let Encoding = word;
  let hasSideEffects = true;
  let Sched = SchedSystem;
}

class AluReg<string mnemonic, bits<7> funct7, bits<3> funct3, bits<7> opcode = OpReg>
    : RType<mnemonic, funct7, funct3, opcode, (outs GPR:$rd), (ins GPR:$rs1, GPR:$rs2)>;

// Like `AluReg`, but the destination is also the first input.
class AluAccumulate<string mnemonic, bits<7> funct7, bits<3> funct3, bits<7> opcode = OpReg>
    : RType<mnemonic, funct7, funct3, opcode, (outs GPR:$rd), (ins GPR:$rd, GPR:$rs1, GPR:$rs2)>;

class AluImm<string mnemonic, bits<3> funct3, bits<7> opcode = OpImm>
    : IType<mnemonic, funct3, opcode, (outs GPR:$rd), (ins GPR:$rs1, simm12:$imm)>;

class AluUnary<string mnemonic, bits<12> funct12, bits<3> funct3, bits<7> opcode = OpImm>
    : IType<mnemonic, funct3, opcode, (outs GPR:$rd), (ins GPR:$rs1)> {
  let imm = funct12;
}

class ShiftImm<string mnemonic, bits<6> funct6, bits<3> funct3, bits<7> opcode = OpImm>
    : Inst<mnemonic, (outs GPR:$rd), (ins GPR:$rs1, uimmlog2xlen:$shamt)> {
  bits<5> rd;
  bits<5> rs1;
  bits<6> shamt;
  let Encoding = { funct6, shamt, rs1, funct3, rd, opcode };
}

class ShiftImmWord<string mnemonic, bits<7> funct7, bits<3> funct3>
    : Inst<mnemonic, (outs GPR:$rd), (ins GPR:$rs1, uimm5:$shamt)> {
  bits<5> rd;
  bits<5> rs1;
  bits<5> shamt;
  let Encoding = { funct7, shamt, rs1, funct3, rd, OpImm32 };
}

class Load<string mnemonic, bits<3> funct3, RegisterClass data = GPR, bits<7> opcode = OpLoad>
    : IType<mnemonic, funct3, opcode, (outs data:$rd), (ins GPR:$rs1, simm12:$imm)> {
  let Syntax = "$rd, $imm($rs1)";
  let mayLoad = true;
  let Sched = SchedLoad;
}

class Store<string mnemonic, bits<3> funct3, RegisterClass data = GPR, bits<7> opcode = OpStore>
    : Inst<mnemonic, (outs), (ins data:$rs2, GPR:$rs1, simm12:$imm)> {
  bits<5> rs1;
  bits<5> rs2;
  bits<12> imm;
  let Encoding = { imm{11...5}, rs2, rs1, funct3, imm{4...0}, opcode };
  let Syntax = "$rs2, $imm($rs1)";
  let mayStore = true;
  let Sched = SchedStore;
}

class Branch<string mnemonic, bits<3> funct3, bits<7> opcode = OpBranch>
    : Inst<mnemonic, (outs), (ins GPR:$rs1, GPR:$rs2, branch_offset:$offset)> {
  bits<5> rs1;
  bits<5> rs2;
  bits<13> offset;
  let Encoding = { offset{12}, offset{10...5}, rs2, rs1, funct3, offset{4...1}, offset{11}, opcode };
  let isBranch = true;
  let Sched = SchedBranch;
}

// A branch that the assembler can invert and lengthen, so its typed method takes a label.
class RelaxableBranch<string mnemonic, bits<3> funct3> : Branch<mnemonic, funct3>;

// Lets the register form's mnemonic take an immediate, as in `add a0, a0, 1`.
class ImmediateSpelling<string mnemonic, Instruction inst, Operand type>
    : InstAlias<mnemonic # " $rd, $rs1, $imm", (inst GPR:$rd, GPR:$rs1, type:$imm), false>;
