// Kinds of constants, and the immediates made from them.

def any_constant : ImmLeaf;
// A load's or store's offset. The builder leaves room to step through eight bytes.
def displacement : ImmLeaf<-2048, 2040>;
// The offset of either half of those, with room for its four bytes.
def word_displacement : ImmLeaf<-2048, 2044>;

def has_one_bit : PatFrag<(ops $x), (and (ne $x, 0), (eq (and $x, (sub $x, 1)), 0))>;
def without_lowest_bit : PatFrag<(ops $x), (and $x, (sub $x, 1))>;
// Adding the lowest bit to a run of ones leaves the one bit above it.
def above_lowest_run : PatFrag<(ops $x), (add $x, (and $x, (sub 0, $x)))>;

def power_of_two  : ImmLeaf<1, 0x7fffffff, (has_one_bit $value)>;
def two_bits      : ImmLeaf<3, 0x7fffffff, (has_one_bit (without_lowest_bit $value))>;
def run_of_ones   : ImmLeaf<7, 0x3fffffff, (has_one_bit (above_lowest_run $value))>;
def above_two     : ImmLeaf<3>;
def below_32      : ImmLeaf<1, 31>;
def below_64      : ImmLeaf<1, 63>;
def from_32_to_63 : ImmLeaf<32, 63>;
def single_bit    : ImmLeaf<condition = (has_one_bit $value)>;
def all_but_a_bit : ImmLeaf<condition = (has_one_bit (xor $value, -1))>;
def upper_only    : ImmLeaf<condition = (eq (and $value, 0xfff), 0)>;

// The low twelve bits are signed, so the upper twenty take a carry when those are negative.
def upper20 : ImmTransform<(shr_u (add $value, 0x800), 12)>;
def lower12 : ImmTransform<(shr_s (shl $value, 20), 20)>;
def set_bit     : ImmTransform<(ctz $value)>;
def cleared_bit : ImmTransform<(ctz (xor $value, -1))>;
def from_32 : ImmTransform<(and (sub 32, $value), 31)>;
def from_64 : ImmTransform<(and (sub 64, $value), 63)>;
foreach n = 1...3 in def plus # n : ImmTransform<(add $value, n)>;
