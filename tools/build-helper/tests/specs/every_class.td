// One valid use of each class, for the test that damages it.
def HasXone : Feature<"xone", "One", [HasZicsr]> { let Versions = ["1p0"]; }
def Either : Predicate<(any_of HasXone, (all_of HasZba, (not IsRV64)))>;
def MY_CHIP : Preset<"rv32i_xone", "Mine">;
def MyCsr : Csr<"mine", 1984> { let AltNames = ["other"]; }
def Low : RegisterClass<[i32], 32, (sub (add (sequence "X%u", 8, 15), X9), X0)> { let Span = 1; }
def small : UImm<5, 1> { let Maximum = 20; let NonZero = 1; let WidthOnRV32 = 5; }
def mode : Keyword<2, "Mode", "a mode", ["on", "", "off"]> { let Default = 0; }
def Slow : SchedClass<9>;
def MINE : Inst<"my.op", (outs GPR:$rd), (ins Low:$rs1, small:$imm, mode:$m)> {
  bits<5> rd;
  bits<5> rs1;
  bits<5> imm;
  bits<2> m;
  let Encoding{31-26} = 3;
  let Encoding{25-0} = { m, imm{4...1}, rs1, 0b000, rd, OpCustom0 };
  let Syntax = "$rd, $imm($rs1), $m";
  let Predicates = [Either];
  let Sched = Slow;
}
def : InstAlias<"my.short $rd", (MINE GPR:$rd, X8, 2, 0)>;
def : MnemonicAlias<"my.old", "my.op">;
def : CompressPat<(ORI GPRNoX0:$rd, X0, simm6:$imm), (C_LI $rd, $imm)>;
def my_convention : ConventionLike<ilp32, CallingConv<[
  CCIfType<[i32], CCAssignToReg<[X10, X11]>>, CCIfType<[i64], CCAssignToStack<8, 4>>]>> {
  let StackAlignment = 16;
  let StackStart = 0;
}
def MY_IMM : AluImm<"my.imm", 1, OpCustom0> { let Predicates = [HasXone]; }
def odd : ImmLeaf<1, 99, (and $value, 1)>;
def halved : ImmTransform<(shr_u $value, 1)>;
def masked : PatFrag<(ops $x), (and $x, 255)>;
def : Pat<(add (masked i32:$a), odd:$k), (MY_IMM $a, (halved $k))>;
def : Pat<(rotl i32:$a, i32:$b), (sequence (MY_IMM $scratch, $a, 3), (ADD $result, $scratch, $b))>;
def : Expand<(popcount i32:$a), (add (shl $a, 2), 7), [HasXone]>;
def : SupportedTarget<"rv32i_xone">;
