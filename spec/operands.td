// Operands other than registers. `_xN` means a multiple of N.

foreach width = [2, 3, 4, 5, 6, 20] in def uimm#width : UImm<width>;
def simm6  : SImm<6>;
def simm12 : SImm<12>;
let WidthOnRV32 = 5 in def uimmlog2xlen : UImm<6>;

def branch_offset   : PcRelative<13>;
def jump_offset     : PcRelative<21>;
def c_branch_offset : PcRelative<9>;
def c_jump_offset   : PcRelative<12>;

def uimm2_x2   : UImm<2, 1>;
def uimm7_x4   : UImm<7, 2>;
def uimm8_x4   : UImm<8, 2>;
def uimm8_x8   : UImm<8, 3>;
def uimm9_x8   : UImm<9, 3>;
def simm12_x32 : SImm<12, 5>;

let NonZero = true in {
  def simm6_nonzero      : SImm<6>;
  def uimm10_x4_nonzero  : UImm<10, 2>;
  def simm10_x16_nonzero : SImm<10, 4>;
  let WidthOnRV32 = 5 in def uimmlog2xlen_nonzero : UImm<6>;
  // Written as the operand of the `lui` that it stands for.
  let WrittenWidth = 20 in def c_lui_imm : SImm<6>;
}

// The round number of AES's key schedule.
let Maximum = 10 in def aes_round : UImm<4>;

def csr_number : CsrNumber<12>;

class RoundingMode<int default> : Keyword<3, "RoundingMode", "a rounding mode",
                                          ["rne", "rtz", "rdn", "rup", "rmm", "", "", "dyn"]> {
  let Default = default;
}
def frm : RoundingMode<0b111>;
// Assemblers write zero in conversions that never round.
def frm_exact : RoundingMode<0b000>;

def fence_set : Keyword<4, "FenceSet", "a set of accesses that a fence orders",
  ["0", "w", "r", "rw", "o", "ow", "or", "orw", "i", "iw", "ir", "irw", "io", "iow", "ior", "iorw"]>;

// There is no list that ends at s10.
def register_list : RegisterList<4, "a list of registers to push or pop",
  ["", "", "", "", "{ra}", "{ra, s0}", "{ra, s0-s1}", "{ra, s0-s2}", "{ra, s0-s3}", "{ra, s0-s4}",
   "{ra, s0-s5}", "{ra, s0-s6}", "{ra, s0-s7}", "{ra, s0-s8}", "{ra, s0-s9}", "{ra, s0-s11}"],
  [0, 0, 0, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 13], GPRPushed>;
def push_adjustment : StackAdjustment<6, 4, true>;
def pop_adjustment  : StackAdjustment<6, 4, false>;
