// The shapes of the packed-SIMD instructions.
//
// An instruction is one `defm`, which makes a record for each draft that encodes it differently:
// ADD8_P05 and ADD8_P095. One with 64-bit operands also has a record for each register width:
// ADD64_RV32_P095 takes register pairs and ADD64_RV64_P095 does not.

// Drafts that share an encoding.
class PackedDraft<string suffix, bits<7> opcode, Predicate feature> {
  string Suffix = suffix;
  bits<7> Opcode = opcode;
  Predicate Feature = feature;
}
def Draft05  : PackedDraft<"_P05",  0b1111111, HasZp05>;
def Draft052 : PackedDraft<"_P052", 0b1111111, HasZp052b>;
def Draft054 : PackedDraft<"_P054", 0b1111111, HasZp054Encoding>;
def Draft095 : PackedDraft<"_P095", 0b1110111, HasZp095b>;
defvar AllDrafts = [Draft05, Draft095];
defvar LaterDrafts = [Draft054, Draft095];

// Which byte of a register.
let WidthOnRV32 = 2 in def byte_index : UImm<3>;

// Where the 0.5 drafts keep the sticky overflow flag. The later ones use `vxsat`.
let Predicates = [HasZp05] in def CsrUcode : Csr<"ucode", 0x801>;

class PackedInst<string mnemonic, PackedDraft draft, dag outputs, dag inputs>
    : Inst<mnemonic, outputs, inputs> {
  bits<5> rd;
  bits<5> rs1;
  // [IsRV32] or [IsRV64], for an instruction that has only one width.
  list<Predicate> OnlyOn = [];
  let Predicates = !listconcat([draft.Feature], OnlyOn);
}

multiclass PackedReg<string mnemonic, bits<7> funct7, bits<3> funct3, dag outputs, dag inputs,
                     list<PackedDraft> drafts = AllDrafts> {
  foreach draft = drafts in
  def NAME # draft.Suffix : PackedInst<mnemonic, draft, outputs, inputs> {
    bits<5> rs2;
    let Encoding = { funct7, rs2, rs1, funct3, rd, draft.Opcode{6...0} };
  }
}

multiclass PackedBinary<string mnemonic, bits<7> funct7, bits<3> funct3,
                        list<PackedDraft> drafts = AllDrafts>
    : PackedReg<mnemonic, funct7, funct3, (outs GPR:$rd), (ins GPR:$rs1, GPR:$rs2), drafts>;

// Draft 0.5.3 moved these; `old7` and `old3` are where they were.
multiclass PackedMoved<string mnemonic, bits<7> funct7, bits<3> funct3, bits<7> old7, bits<3> old3>
    : PackedBinary<mnemonic, old7, old3, [Draft052]>,
      PackedBinary<mnemonic, funct7, funct3, LaterDrafts>;

multiclass PackedAccumulate<string mnemonic, bits<7> funct7, bits<3> funct3>
    : PackedReg<mnemonic, funct7, funct3, (outs GPR:$rd), (ins GPR:$rd, GPR:$rs1, GPR:$rs2)>;

// The classes are those of the operands on RV32, where a 64-bit one is a pair.
multiclass PackedWide<string mnemonic, bits<7> funct7, bits<3> funct3,
                      RegisterClass result, RegisterClass first, RegisterClass second> {
  let OnlyOn = [IsRV32] in
  defm _RV32 : PackedReg<mnemonic, funct7, funct3, (outs result:$rd), (ins first:$rs1, second:$rs2)>;
  let OnlyOn = [IsRV64] in
  defm _RV64 : PackedBinary<mnemonic, funct7, funct3>;
}

multiclass PackedWideAccumulate<string mnemonic, bits<7> funct7, bits<3> funct3> {
  let OnlyOn = [IsRV32] in
  defm _RV32 : PackedReg<mnemonic, funct7, funct3, (outs GPRPair:$rd),
                         (ins GPRPair:$rd, GPR:$rs1, GPR:$rs2)>;
  let OnlyOn = [IsRV64] in
  defm _RV64 : PackedAccumulate<mnemonic, funct7, funct3>;
}

multiclass PackedUnary<string mnemonic, bits<12> funct12, bits<3> funct3> {
  foreach draft = AllDrafts in
  def NAME # draft.Suffix : PackedInst<mnemonic, draft, (outs GPR:$rd), (ins GPR:$rs1)> {
    let Encoding = { funct12, rs1, funct3, rd, draft.Opcode{6...0} };
  }
}

// The immediate, of three to six bits, takes the place of the low bits of `funct12`.
multiclass PackedImm<string mnemonic, bits<12> funct12, bits<3> funct3, Operand type,
                     dag sources = (ins GPR:$rs1)> {
  foreach draft = AllDrafts in
  def NAME # draft.Suffix
      : PackedInst<mnemonic, draft, (outs GPR:$rd), !con(sources, (ins type:$imm))> {
    bits<6> imm;
    let Encoding = { funct12{11...6},
                     !if(!gt(type.Width, 5), imm{5}, funct12{5}),
                     !if(!gt(type.Width, 4), imm{4}, funct12{4}),
                     !if(!gt(type.Width, 3), imm{3}, funct12{3}),
                     imm{2...0}, rs1, funct3, rd, draft.Opcode{6...0} };
  }
}
