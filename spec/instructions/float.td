// F, D, Zfh and Zfhmin.

class FloatFormat<string suffix, bits<2> fmt, RegisterClass registers> {
  string Suffix = suffix;
  bits<2> Code = fmt;
  RegisterClass Registers = registers;
}
def Single : FloatFormat<"s", 0b00, FPR32>;
def Double : FloatFormat<"d", 0b01, FPR64>;
def Half   : FloatFormat<"h", 0b10, FPR16>;

// The `rm` field is a rounding mode or, where nothing is rounded, more opcode bits.
class FloatOp<string mnemonic, bits<5> funct5, FloatFormat format, dag outputs, dag inputs>
    : Inst<mnemonic, outputs, inputs> {
  bits<5> rd;
  bits<5> rs1;
  bits<5> rs2;
  bits<3> rm;
  let Encoding = { funct5, format.Code{1...0}, rs2, rs1, rm, rd, OpFp };
  let Sched = SchedFloat;
}

class FloatArithmetic<string name, bits<5> funct5, FloatFormat f>
    : FloatOp<name # "." # f.Suffix, funct5, f, (outs f.Registers:$rd),
              (ins f.Registers:$rs1, f.Registers:$rs2, frm:$rm)>;

class FloatExact<string name, bits<5> funct5, bits<3> funct3, FloatFormat f, RegisterClass result>
    : FloatOp<name # "." # f.Suffix, funct5, f, (outs result:$rd),
              (ins f.Registers:$rs1, f.Registers:$rs2)> {
  let rm = funct3;
  let Sched = SchedFloatMove;
}

class FloatUnary<string mnemonic, bits<5> funct5, bits<5> selector, FloatFormat f,
                 RegisterClass to, RegisterClass from, Operand rounding = frm>
    : FloatOp<mnemonic, funct5, f, (outs to:$rd), (ins from:$rs1, rounding:$rm)> {
  let rs2 = selector;
}

class FloatMove<string mnemonic, bits<5> funct5, bits<3> funct3, FloatFormat f,
                RegisterClass to, RegisterClass from>
    : FloatOp<mnemonic, funct5, f, (outs to:$rd), (ins from:$rs1)> {
  let rs2 = 0;
  let rm = funct3;
  let Sched = SchedFloatMove;
}

class FloatFused<string name, bits<7> opcode, FloatFormat f>
    : Inst<name # "." # f.Suffix, (outs f.Registers:$rd),
           (ins f.Registers:$rs1, f.Registers:$rs2, f.Registers:$rs3, frm:$rm)> {
  bits<5> rd;
  bits<5> rs1;
  bits<5> rs2;
  bits<5> rs3;
  bits<3> rm;
  let Encoding = { rs3, f.Code{1...0}, rs2, rs1, rm, rd, opcode };
  let Sched = SchedFloat;
}

class FloatToInteger<string integer, bits<5> selector, FloatFormat f>
    : FloatUnary<"fcvt." # integer # "." # f.Suffix, 0b11000, selector, f, GPR, f.Registers>;

class IntegerToFloat<string integer, bits<5> selector, FloatFormat f, Operand rounding = frm>
    : FloatUnary<"fcvt." # f.Suffix # "." # integer, 0b11010, selector, f, f.Registers, GPR, rounding>;

class FloatToFloat<FloatFormat to, FloatFormat from, Operand rounding>
    : FloatUnary<"fcvt." # to.Suffix # "." # from.Suffix, 0b01000, { 0b000, from.Code{1...0} }, to,
                 to.Registers, from.Registers, rounding>;

class SignAlias<string name, string inst, FloatFormat f>
    : InstAlias<name # "." # f.Suffix # " $rd, $rs",
                (!cast<Instruction>(inst) f.Registers:$rd, f.Registers:$rs, f.Registers:$rs)>;

class SwappedCompare<string name, string inst, FloatFormat f>
    : InstAlias<name # "." # f.Suffix # " $rd, $rs, $rt",
                (!cast<Instruction>(inst) GPR:$rd, f.Registers:$rt, f.Registers:$rs), false>;

// What every format has. `fromWord` is the rounding operand of conversions from 32 bits.
multiclass FloatInstructions<FloatFormat f, Predicate feature, Operand fromWord, bit onRV64 = true> {
  let Predicates = [feature] in {
    def FMADD_#NAME  : FloatFused<"fmadd",  OpMadd,  f>;
    def FMSUB_#NAME  : FloatFused<"fmsub",  OpMsub,  f>;
    def FNMSUB_#NAME : FloatFused<"fnmsub", OpNmsub, f>;
    def FNMADD_#NAME : FloatFused<"fnmadd", OpNmadd, f>;

    def FADD_#NAME : FloatArithmetic<"fadd", 0b00000, f>;
    def FSUB_#NAME : FloatArithmetic<"fsub", 0b00001, f>;
    def FMUL_#NAME : FloatArithmetic<"fmul", 0b00010, f>;
    let Sched = SchedFloatSlow in {
      def FDIV_#NAME  : FloatArithmetic<"fdiv", 0b00011, f>;
      def FSQRT_#NAME : FloatUnary<"fsqrt." # f.Suffix, 0b01011, 0, f, f.Registers, f.Registers>;
    }

    def FSGNJ_#NAME  : FloatExact<"fsgnj",  0b00100, 0b000, f, f.Registers>;
    def FSGNJN_#NAME : FloatExact<"fsgnjn", 0b00100, 0b001, f, f.Registers>;
    def FSGNJX_#NAME : FloatExact<"fsgnjx", 0b00100, 0b010, f, f.Registers>;
    def FMIN_#NAME   : FloatExact<"fmin",   0b00101, 0b000, f, f.Registers>;
    def FMAX_#NAME   : FloatExact<"fmax",   0b00101, 0b001, f, f.Registers>;
    def FLE_#NAME    : FloatExact<"fle",    0b10100, 0b000, f, GPR>;
    def FLT_#NAME    : FloatExact<"flt",    0b10100, 0b001, f, GPR>;
    def FEQ_#NAME    : FloatExact<"feq",    0b10100, 0b010, f, GPR>;
    def FCLASS_#NAME : FloatMove<"fclass." # f.Suffix, 0b11100, 0b001, f, GPR, f.Registers>;

    def FCVT_W_#NAME   : FloatToInteger<"w",  0, f>;
    def FCVT_WU_#NAME  : FloatToInteger<"wu", 1, f>;
    def FCVT_#NAME#_W  : IntegerToFloat<"w",  0, f, fromWord>;
    def FCVT_#NAME#_WU : IntegerToFloat<"wu", 1, f, fromWord>;
  }
  if onRV64 then {
    let Predicates = [feature, IsRV64] in {
      def FCVT_L_#NAME   : FloatToInteger<"l",  2, f>;
      def FCVT_LU_#NAME  : FloatToInteger<"lu", 3, f>;
      def FCVT_#NAME#_L  : IntegerToFloat<"l",  2, f>;
      def FCVT_#NAME#_LU : IntegerToFloat<"lu", 3, f>;
    }
  }
  def : SignAlias<"fmv",  "FSGNJ_" # NAME, f>;
  def : SignAlias<"fneg", "FSGNJN_" # NAME, f>;
  def : SignAlias<"fabs", "FSGNJX_" # NAME, f>;
  def : SwappedCompare<"fgt", "FLT_" # NAME, f>;
  def : SwappedCompare<"fge", "FLE_" # NAME, f>;
}
defm S : FloatInstructions<Single, HasF,   frm>;
defm D : FloatInstructions<Double, HasD,   frm_exact>;
defm H : FloatInstructions<Half,   HasZfh, frm>;

let Predicates = [HasF] in {
  def FLW : Load<"flw", 0b010, FPR32, OpLoadFp>;
  def FSW : Store<"fsw", 0b010, FPR32, OpStoreFp>;
  def FMV_X_W : FloatMove<"fmv.x.w", 0b11100, 0b000, Single, GPR, FPR32>, IgnoresBoxing;
  def FMV_W_X : FloatMove<"fmv.w.x", 0b11110, 0b000, Single, FPR32, GPR>;
}
def : MnemonicAlias<"fmv.x.s", "fmv.x.w">;
def : MnemonicAlias<"fmv.s.x", "fmv.w.x">;

let Predicates = [HasD] in {
  def FLD : Load<"fld", 0b011, FPR64, OpLoadFp>;
  def FSD : Store<"fsd", 0b011, FPR64, OpStoreFp>;
  def FCVT_S_D : FloatToFloat<Single, Double, frm>;
  def FCVT_D_S : FloatToFloat<Double, Single, frm_exact>;
}
let Predicates = [HasD, IsRV64] in {
  def FMV_X_D : FloatMove<"fmv.x.d", 0b11100, 0b000, Double, GPR, FPR64>;
  def FMV_D_X : FloatMove<"fmv.d.x", 0b11110, 0b000, Double, FPR64, GPR>;
}

let Predicates = [HasZfhmin] in {
  def FLH : Load<"flh", 0b001, FPR16, OpLoadFp>;
  def FSH : Store<"fsh", 0b001, FPR16, OpStoreFp>;
  def FMV_X_H  : FloatMove<"fmv.x.h", 0b11100, 0b000, Half, GPR, FPR16>;
  def FMV_H_X  : FloatMove<"fmv.h.x", 0b11110, 0b000, Half, FPR16, GPR>;
  def FCVT_H_S : FloatToFloat<Half, Single, frm>;
  def FCVT_S_H : FloatToFloat<Single, Half, frm_exact>;
}
let Predicates = [HasZfhmin, HasD] in {
  def FCVT_H_D : FloatToFloat<Half, Double, frm>;
  def FCVT_D_H : FloatToFloat<Double, Half, frm_exact>;
}

include "instructions/zfa.td"
include "instructions/zfinx.td"
