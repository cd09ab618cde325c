// What the allocator and the builder need to know besides patterns.

// What is left when neither a pattern nor an expansion applies.
foreach type = Integers in
  foreach op = [["mul", "Mul"], ["mul_high_u", "MulHighU"], ["div_s", "DivS"], ["div_u", "DivU"],
                ["rem_s", "RemS"], ["rem_u", "RemU"]] in
    def : LibCall<(!cast<Operation>(op[0]) type:$a, type:$b), op[1] # type.Size>;

def copy     : Primitive<(ADDI $to, $from, 0)>;
def copy_f32 : Primitive<(FSGNJ_S $to, $from, $from)>;
def copy_f64 : Primitive<(FSGNJ_D $to, $from, $from)>;
def f32_from_bits : Primitive<(FMV_W_X $to, $from)>;
def listed_f32 : Primitive<(FLI_S $to, $number)>;
def zero_f64 : Primitive<(FCVT_D_W $to, X0, Nearest)>;
def load_i32  : Primitive<(LW  $to, $base, $offset)>;
def load_i64  : Primitive<(LD  $to, $base, $offset)>;
def load_f32  : Primitive<(FLW $to, $base, $offset)>;
def load_f64  : Primitive<(FLD $to, $base, $offset)>;
def store_i32 : Primitive<(SW  $from, $base, $offset)>;
def store_i64 : Primitive<(SD  $from, $base, $offset)>;
def store_f32 : Primitive<(FSW $from, $base, $offset)>;
def store_f64 : Primitive<(FSD $from, $base, $offset)>;
def add_register       : Primitive<(ADD   $to, $left, $right)>;
def add_word           : Primitive<(ADDW  $to, $left, $right)>;
def add_immediate      : Primitive<(ADDI  $to, $from, $addend)>;
def add_immediate_word : Primitive<(ADDIW $to, $from, $addend)>;
def or_register        : Primitive<(OR    $to, $left, $right)>;
def and_immediate      : Primitive<(ANDI  $to, $from, $mask)>;
def shift_left         : Primitive<(SLLI  $to, $from, $amount)>;
def branch_if_not_zero : Primitive<(BNE  $value, X0, 0)>;
def branch_if_negative : Primitive<(BLT  $value, X0, 0)>;
def branch_if_at_least : Primitive<(BGEU $left, $right, 0)>;
def branch_if_below    : Primitive<(BLTU $left, $right, 0)>;
def jump_register : Primitive<(JALR X0, $to, 0)>;
def call_register : Primitive<(JALR X1, $to, 0)>;
def read_float_status  : Primitive<(CSRRS $to, CsrFcsr.Number, X0)>;
def write_float_status : Primitive<(CSRRW X0, CsrFcsr.Number, $from)>;
def return_from_interrupt : Primitive<(MRET)>;

def Allocation {
  RegisterClass Integers = GPR;
  RegisterClass Floats = FPR32;
  // The registers that most compressed instructions can name.
  list<RegisterClass> Compact = [GPRC, FPR32C];
  // Where an i64 goes on RV32, for the instructions that take one whole.
  RegisterClass Pairs = GPRPair;
  Register Zero = X0;
  Register Scratch = RegisterRoles.Scratch;
  ImmLeaf Displacement = displacement;
  Immediate Addend = simm12;
  // The part of an offset that an instruction can hold.
  ImmTransform LowPart = lower12;
  // The most bytes of stack arguments: one instruction reaches each, and the stack stays aligned.
  int MostStackArguments = 2032;
  // `cm.push` moves the stack pointer in these units, by at most so many more than it needs.
  int PushUnit = 16;
  int SparePushUnits = 3;
  // Code in a sandbox keeps its base and its limit in these. Calls need not preserve them.
  Register SandboxBase = X31;
  Register SandboxLimit = X30;
  // The instructions that `rvjit::careful` can run, with their compressed forms. On a target with a
  // pattern that uses any other on integers, no access relies on another's guard.
  list<Instruction> Careful = [
    LUI, JAL, JALR, BEQ, BNE, BLT, BGE, BLTU, BGEU, LB, LH, LW, LBU, LHU, SB, SH, SW,
    ADDI, SLTI, SLTIU, XORI, ORI, ANDI, SLLI, SRLI, SRAI, ADD, SUB, SLL, SLT, SLTU, XOR, SRL, SRA, OR, AND,
    MUL, MULH, MULHU, DIV, DIVU, REM, REMU, SH1ADD, SH2ADD, SH3ADD, ANDN, ORN, XNOR, MIN, MINU, MAX, MAXU,
    SEXT_B, SEXT_H, ZEXT_H_RV32, ROL, ROR, RORI, CLZ, CTZ, CPOP, REV8_RV32, PACK,
    BSET, BINV, BEXT, BEXTI, BSETI, BINVI, BCLRI, CZERO_EQZ, CZERO_NEZ];
}

foreach isa = ["rv32ec", "rv32ec_zmmul", "rv32i", "rv32imc", "rv32imac", "rv32imafc", "rv32imafdc", "rv32ifd",
               "rv32imac_zba_zbb_zbs_zbkb_zicond_zcb_zcmp", "rv32i_zbkb", "rv64i", "rv64imac", "rv64imafc",
               "rv64gc", "rv64gc_zba_zbb_zbs_zbkb_zicond", "rv32imafdc_zfa", "rv32ec_zfinx", "rv32imc_zdinx_zclsd",
               "rv64imc_zdinx"] in
  def : SupportedTarget<isa>;
