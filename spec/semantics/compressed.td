// What the 16-bit instructions that the assembler chooses compute. None is stated in terms of a
// 32-bit one, since that is what is to be proved.

defm : BinarySemantics<add, [C_ADD, C_ADDI, C_ADDI16SP, C_ADDI4SPN], [C_ADDW, C_ADDIW]>;
defm : BinarySemantics<sub, [C_SUB], [C_SUBW]>;
defm : BinarySemantics<mul, [C_MUL]>;
defm : BinarySemantics<and, [C_AND, C_ANDI]>;
defm : BinarySemantics<or, [C_OR]>;
defm : BinarySemantics<xor, [C_XOR]>;
defm : BinarySemantics<shl, [C_SLLI]>;
defm : BinarySemantics<shr_u, [C_SRLI]>;
defm : BinarySemantics<shr_s, [C_SRAI]>;
foreach inst = [C_LI, C_MV] in def : Semantics<(inst $a), (same_type $a)>;
def : Semantics<(C_LUI $k), (shl $k, 12)>;
def : Semantics<(C_NOP), (in_order)>;
foreach names = [["NOT", "not"], ["ZEXT_B", "zext8"], ["ZEXT_H", "zext16"], ["ZEXT_W", "zext32"],
                 ["SEXT_B", "sext8"], ["SEXT_H", "sext16"]] in
  def : Semantics<(Named<"C_" # names[0]>.Def $a), (Op<names[1]>.Def $a)>;

multiclass ShortAccessSemantics<int size, list<Instruction> loads, list<Instruction> stores> {
  foreach inst = loads in def : Semantics<(inst $p, $k), (bv_load (add $p, $k), size)>;
  foreach inst = stores in def : Semantics<(inst $x, $p, $k), (bv_store (add $p, $k), (bv_lane $x, size, 0))>;
}
defm : ShortAccessSemantics<8, [], [C_SB]>;
defm : ShortAccessSemantics<16, [], [C_SH]>;
defm : ShortAccessSemantics<32, [C_LW, C_LWSP, C_FLW, C_FLWSP], [C_SW, C_SWSP, C_FSW, C_FSWSP]>;
defm : ShortAccessSemantics<64, [C_LD, C_LDSP, C_FLD, C_FLDSP], [C_SD, C_SDSP, C_FSD, C_FSDSP]>;
defm : ShortAccessSemantics<64, [C_LD_PAIR, C_LDSP_PAIR], [C_SD_PAIR, C_SDSP_PAIR]>;
def : Semantics<(C_LBU $p, $k), (load_u8 $p, $k)>;
def : Semantics<(C_LHU $p, $k), (load_u16 $p, $k)>;
def : Semantics<(C_LH $p, $k),  (load_s16 $p, $k)>;

def : Semantics<(C_BEQZ $a, $offset), (bv_jump (eq $a, 0), (add $pc, $offset))>;
def : Semantics<(C_BNEZ $a, $offset), (bv_jump (ne $a, 0), (add $pc, $offset))>;
def : Semantics<(C_J $offset),   (bv_jump 1, (add $pc, $offset))>;
def : Semantics<(C_JAL $offset), (in_order (bv_write X1, $next), (bv_jump 1, (add $pc, $offset)))>;
def : Semantics<(C_JR $p),   (bv_jump 1, (and $p, -2))>;
def : Semantics<(C_JALR $p), (in_order (bv_write X1, $next), (bv_jump 1, (and $p, -2)))>;
