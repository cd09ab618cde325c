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

// Mixed into an unsigned immediate whose values do not start at zero.
class AtLeast<int minimum> {
  int Minimum = minimum;
}

// The entries of Zcmt's table that save a return address.
def call_table_index : UImm<8>, AtLeast<32>;

def csr_number : CsrNumber<12>;

class RoundingMode<int default> : Keyword<3, "RoundingMode", "a rounding mode",
                                          ["rne", "rtz", "rdn", "rup", "rmm", "", "", "dyn"]> {
  let Default = default;
}
def frm : RoundingMode<0b111>;
// Assemblers write zero in conversions that never round.
def frm_exact : RoundingMode<0b000>;

def toward_zero : Keyword<3, "TowardZero", "the rounding mode rtz", ["", "rtz"]>;

// Mixed into a keyword whose words would make poor names for the variants of its enum.
class VariantNames<list<string> variants> {
  list<string> Variants = variants;
}

// `min` is the least normal number.
def float_constant
    : Keyword<5, "FloatConstant", "a constant that fli can load",
        ["-1.0", "min", "1.52587890625e-05", "3.0517578125e-05", "0.00390625", "0.0078125", "0.0625",
         "0.125", "0.25", "0.3125", "0.375", "0.4375", "0.5", "0.625", "0.75", "0.875", "1.0", "1.25",
         "1.5", "1.75", "2.0", "2.5", "3.0", "4.0", "8.0", "16.0", "128.0", "256.0", "32768.0",
         "65536.0", "inf", "nan"]>,
      VariantNames<
        ["minus_one", "min", "one_over_65536", "one_over_32768", "one_over_256", "one_over_128",
         "one_sixteenth", "one_eighth", "one_quarter", "five_sixteenths", "three_eighths",
         "seven_sixteenths", "one_half", "five_eighths", "three_quarters", "seven_eighths", "one",
         "five_quarters", "three_halves", "seven_quarters", "two", "five_halves", "three", "four",
         "eight", "sixteen", "n_128", "n_256", "n_32768", "n_65536", "infinity", "nan"]>;

def fence_set : Keyword<4, "FenceSet", "a set of accesses that a fence orders",
  ["0", "w", "r", "rw", "o", "ow", "or", "orw", "i", "iw", "ir", "irw", "io", "iow", "ior", "iorw"]>;

// There is no list that ends at s10.
def register_list : RegisterList<4, "a list of registers to push or pop",
  ["", "", "", "", "{ra}", "{ra, s0}", "{ra, s0-s1}", "{ra, s0-s2}", "{ra, s0-s3}", "{ra, s0-s4}",
   "{ra, s0-s5}", "{ra, s0-s6}", "{ra, s0-s7}", "{ra, s0-s8}", "{ra, s0-s9}", "{ra, s0-s11}"],
  [0, 0, 0, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 13], GPRPushed>;
def push_adjustment : StackAdjustment<6, 4, true>;
def pop_adjustment  : StackAdjustment<6, 4, false>;
