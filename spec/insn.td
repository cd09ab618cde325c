// What the assembler's `.insn` directive needs: the formats with every field left open.

// The low bits that are all set in an instruction of more than 16 bits, and of more than 32.
def InstructionLength {
  int WordMark = 0b11;
  int LongMark = 0b11111;
}

class OpcodeName<string name, int value> {
  string Name = name;
  int Value = value;
}
def : OpcodeName<"C0", 0b00>;
def : OpcodeName<"C1", 0b01>;
def : OpcodeName<"C2", 0b10>;
def : OpcodeName<"LOAD",      OpLoad>;
def : OpcodeName<"LOAD_FP",   OpLoadFp>;
def : OpcodeName<"CUSTOM_0",  OpCustom0>;
def : OpcodeName<"MISC_MEM",  OpMiscMem>;
def : OpcodeName<"OP_IMM",    OpImm>;
def : OpcodeName<"AUIPC",     OpAuipc>;
def : OpcodeName<"OP_IMM_32", OpImm32>;
def : OpcodeName<"STORE",     OpStore>;
def : OpcodeName<"STORE_FP",  OpStoreFp>;
def : OpcodeName<"CUSTOM_1",  OpCustom1>;
def : OpcodeName<"AMO",       OpAmo>;
def : OpcodeName<"OP",        OpReg>;
def : OpcodeName<"LUI",       OpLui>;
def : OpcodeName<"OP_32",     OpReg32>;
def : OpcodeName<"MADD",      OpMadd>;
def : OpcodeName<"MSUB",      OpMsub>;
def : OpcodeName<"NMSUB",     OpNmsub>;
def : OpcodeName<"NMADD",     OpNmadd>;
def : OpcodeName<"OP_FP",     OpFp>;
def : OpcodeName<"OP_V",      0b1010111>;
def : OpcodeName<"CUSTOM_2",  OpCustom2>;
def : OpcodeName<"BRANCH",    OpBranch>;
def : OpcodeName<"JALR",      OpJalr>;
def : OpcodeName<"JAL",       OpJal>;
def : OpcodeName<"SYSTEM",    OpSystem>;
def : OpcodeName<"CUSTOM_3",  OpCustom3>;

// `.insn name syntax`. A field's name gives its kind: `opcode`; a register, `r...`; a signed
// `imm`; a branch's `offset`; or anything else, unsigned. Its width is its highest bit used.
class InsnFormat<list<string> names, list<string> syntaxes> {
  list<string> Names = names;
  list<string> Syntaxes = syntaxes;
  // The register that 0 stands for in a field too narrow for all of them.
  Register FirstNarrow = X8;
  bits<7> opcode;
  bits<7> funct;
  bits<7> funct_b;
  bits<5> rd;
  bits<5> rs1;
  bits<5> rs2;
  bits<5> rs3;
  bits<12> imm;
  bits<20> uimm;
  bits<21> offset;
}

class Insn32<list<string> names, list<string> syntaxes> : InsnFormat<names, syntaxes> {
  bits<32> Encoding;
}
class Insn16<string name, string syntax> : InsnFormat<[name], [syntax]> {
  bits<16> Encoding;
}

def : Insn32<["r"], ["opcode, funct, funct_b, rd, rs1, rs2"]> {
  let Encoding = { funct_b, rs2, rs1, funct{2...0}, rd, opcode };
}
def : Insn32<["r", "r4"], ["opcode, funct, funct_b, rd, rs1, rs2, rs3"]> {
  let Encoding = { rs3, funct_b{1...0}, rs2, rs1, funct{2...0}, rd, opcode };
}
def : Insn32<["i"], ["opcode, funct, rd, rs1, imm", "opcode, funct, rd, imm(rs1)"]> {
  let Encoding = { imm, rs1, funct{2...0}, rd, opcode };
}
def : Insn32<["s"], ["opcode, funct, rs2, imm(rs1)"]> {
  let Encoding = { imm{11...5}, rs2, rs1, funct{2...0}, imm{4...0}, opcode };
}
def : Insn32<["b", "sb"], ["opcode, funct, rs1, rs2, offset"]> {
  let Encoding = { offset{12, 10...5}, rs2, rs1, funct{2...0}, offset{4...1, 11}, opcode };
}
def : Insn32<["u"], ["opcode, rd, uimm"]> {
  let Encoding = { uimm, rd, opcode };
}
def : Insn32<["j", "uj"], ["opcode, rd, offset"]> {
  let Encoding = { offset{20, 10...1, 11, 19...12}, rd, opcode };
}

def : Insn16<"cr", "opcode, funct, rd, rs2"> {
  let Encoding = { funct{3...0}, rd, rs2, opcode{1...0} };
}
def : Insn16<"ci", "opcode, funct, rd, imm"> {
  let Encoding = { funct{2...0}, imm{5}, rd, imm{4...0}, opcode{1...0} };
}
def : Insn16<"ciw", "opcode, funct, rd, uimm"> {
  let Encoding = { funct{2...0}, uimm{7...0}, rd{2...0}, opcode{1...0} };
}
def : Insn16<"css", "opcode, funct, rs2, uimm"> {
  let Encoding = { funct{2...0}, uimm{5...0}, rs2, opcode{1...0} };
}
foreach name = ["cl", "cs"] in
def : Insn16<name, "opcode, funct, rd, uimm(rs1)"> {
  let Encoding = { funct{2...0}, uimm{4...2}, rs1{2...0}, uimm{1...0}, rd{2...0}, opcode{1...0} };
}
def : Insn16<"ca", "opcode, funct, funct_b, rd, rs2"> {
  let Encoding = { funct{5...0}, rd{2...0}, funct_b{1...0}, rs2{2...0}, opcode{1...0} };
}
def : Insn16<"cb", "opcode, funct, rs1, offset"> {
  let Encoding = { funct{2...0}, offset{8, 4, 3}, rs1{2...0}, offset{7, 6, 2, 1, 5}, opcode{1...0} };
}
def : Insn16<"cj", "opcode, funct, offset"> {
  let Encoding = { funct{2...0}, offset{11, 4, 9, 8, 10, 6, 7, 3, 2, 1, 5}, opcode{1...0} };
}
