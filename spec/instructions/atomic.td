// A (Zaamo and Zalrsc), Zabha, Zacas, Zalasr and Zawrs.

class Atomic<string mnemonic, bits<5> funct5, bits<2> ordering, bits<3> width, dag outputs, dag inputs>
    : RType<mnemonic, { funct5, ordering }, width, OpAmo, outputs, inputs> {
  let Syntax = "$rd, $rs2, ($rs1)";
  let mayLoad = true;
  let mayStore = true;
  let hasSideEffects = true;
  let Sched = SchedAtomic;
}

multiclass Orderings<string mnemonic, bits<5> funct5, bits<3> width, dag outputs = (outs GPR:$rd),
                     dag inputs = (ins GPR:$rs1, GPR:$rs2)> {
  def ""    : Atomic<mnemonic,           funct5, 0b00, width, outputs, inputs>;
  def _RL   : Atomic<mnemonic # ".rl",   funct5, 0b01, width, outputs, inputs>;
  def _AQ   : Atomic<mnemonic # ".aq",   funct5, 0b10, width, outputs, inputs>;
  def _AQRL : Atomic<mnemonic # ".aqrl", funct5, 0b11, width, outputs, inputs>;
}

let rs2 = 0, Syntax = "$rd, ($rs1)", mayStore = false in {
  let Predicates = [HasZalrsc] in
  defm LR_W : Orderings<"lr.w", 0b00010, 0b010, (outs GPR:$rd), (ins GPR:$rs1)>;
  let Predicates = [HasZalrsc, IsRV64] in
  defm LR_D : Orderings<"lr.d", 0b00010, 0b011, (outs GPR:$rd), (ins GPR:$rs1)>;
}
let mayLoad = false in {
  let Predicates = [HasZalrsc] in         defm SC_W : Orderings<"sc.w", 0b00011, 0b010>;
  let Predicates = [HasZalrsc, IsRV64] in defm SC_D : Orderings<"sc.d", 0b00011, 0b011>;
}

multiclass MemoryOperation<string mnemonic, bits<5> funct5> {
  let Predicates = [HasZabha] in         defm _B : Orderings<mnemonic # ".b", funct5, 0b000>;
  let Predicates = [HasZabha] in         defm _H : Orderings<mnemonic # ".h", funct5, 0b001>;
  let Predicates = [HasZaamo] in         defm _W : Orderings<mnemonic # ".w", funct5, 0b010>;
  let Predicates = [HasZaamo, IsRV64] in defm _D : Orderings<mnemonic # ".d", funct5, 0b011>;
}
defm AMOADD  : MemoryOperation<"amoadd",  0b00000>;
defm AMOSWAP : MemoryOperation<"amoswap", 0b00001>;
defm AMOXOR  : MemoryOperation<"amoxor",  0b00100>;
defm AMOOR   : MemoryOperation<"amoor",   0b01000>;
defm AMOAND  : MemoryOperation<"amoand",  0b01100>;
defm AMOMIN  : MemoryOperation<"amomin",  0b10000>;
defm AMOMAX  : MemoryOperation<"amomax",  0b10100>;
defm AMOMINU : MemoryOperation<"amominu", 0b11000>;
defm AMOMAXU : MemoryOperation<"amomaxu", 0b11100>;

multiclass CompareAndSwap<string mnemonic, bits<3> width, RegisterClass data = GPR>
    : Orderings<mnemonic, 0b00101, width, (outs data:$rd), (ins data:$rd, GPR:$rs1, data:$rs2)>;

let Predicates = [HasZacas, HasZabha] in {
  defm AMOCAS_B : CompareAndSwap<"amocas.b", 0b000>;
  defm AMOCAS_H : CompareAndSwap<"amocas.h", 0b001>;
}
let Predicates = [HasZacas] in
defm AMOCAS_W : CompareAndSwap<"amocas.w", 0b010>;
let Predicates = [HasZacas, IsRV32] in
defm AMOCAS_D_RV32 : CompareAndSwap<"amocas.d", 0b011, GPRPair>;
let Predicates = [HasZacas, IsRV64] in {
  defm AMOCAS_D_RV64 : CompareAndSwap<"amocas.d", 0b011>;
  defm AMOCAS_Q      : CompareAndSwap<"amocas.q", 0b100, GPRPair>;
}

multiclass OrderedAccess<string size, bits<3> width> {
  foreach both = [0, 1] in {
    let rs2 = 0, Syntax = "$rd, ($rs1)", mayStore = false in
    def : Atomic<"l" # size # !if(both, ".aqrl", ".aq"), 0b00110, !if(both, 0b11, 0b10), width,
                 (outs GPR:$rd), (ins GPR:$rs1)>;
    let rd = 0, Syntax = "$rs2, ($rs1)", mayLoad = false in
    def : Atomic<"s" # size # !if(both, ".aqrl", ".rl"), 0b00111, !if(both, 0b11, 0b01), width,
                 (outs), (ins GPR:$rs1, GPR:$rs2)>;
  }
}
let Predicates = [HasZalasr] in {
  defm : OrderedAccess<"b", 0b000>;
  defm : OrderedAccess<"h", 0b001>;
  defm : OrderedAccess<"w", 0b010>;
}
let Predicates = [HasZalasr, IsRV64] in
defm : OrderedAccess<"d", 0b011>;

let Predicates = [HasZawrs] in {
  def WRS_NTO : Fixed<"wrs.nto", 0x00d00073>;
  def WRS_STO : Fixed<"wrs.sto", 0x01d00073>;
}
