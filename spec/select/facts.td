// What the builder knows of a result, from what it knows of the operands. Of the rules of one class
// the first that applies is used, except that those with a `bounded_value` come last.

def : KnownBits<(shr_u $a, uimm6:$n), (sub (max_u (choose (lt_u $a, 32), $a, $width), $n), $n), (lt_u $n, $width)>;
def : KnownBits<(and $a, $b), (min_u $a, $b)>;
def : KnownBits<(shr_u bounded_value:$a, $n), (i32 $a)>;
def : KnownBits<(shl bounded_value:$a, uimm5:$n), (add $a, $n)>;
let ProofBits = 4 in def : KnownBits<(mul bounded_value:$a, $b), (add $a, $b)>;
def : KnownBits<(add bounded_value:$a, $b), (add (max_u $a, $b), 1)>;
foreach op = [or, xor] in def : KnownBits<(op bounded_value:$a, $b), (max_u $a, $b)>;

def : KnownBound<(add $a, $b), (add $a, $b)>;

// A carry only moves upwards.
foreach op = [add, sub, or] in def : KnownZeros<(op $a, $b), (or $a, $b)>;
def : KnownZeros<(shl $a, any_constant:$n), (shl -1, (min_u $n, 3)), (lt_u $n, $width)>;
def : KnownZeros<(and $a, any_constant:$k), (i32 $k)>;
def : KnownZeros<(mul $a, any_constant:$k), (or $k, (neg $k))>;
