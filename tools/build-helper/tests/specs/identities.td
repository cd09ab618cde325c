def : Identity<(div_u $x, 1), (same_type $x)>;
def : Identity<(sub (add $x, $y), $y), (same_type $x)>;
def : KnownBits<(rem_u bounded_value:$a, $b), (i32 $a)>;

def : Identity<(add 0, $x), (same_type $x)>; // error: the builder puts a constant second
def : Identity<(f_add $x, $x), (same_type $x)>; // error: an operation that computes on integers
def : Identity<(sub $x, (neg $y)), (add $x, $y)>; // error: only the root's first operand
def : Identity<(mul $x, 3), (add (add $x, $x), $x)>; // error: write an `Expand`
def : Identity<(mul $x, 2), (add $x, $z)>; // error: a name from the source
def : Identity<(and $x, bounded_value:$y), (same_type $x)>; // error: must be the first operand
def : Identity<(sext8 (load_u8 $p, $k)), (add $p, $k)>; // error: the operands of a load
def : KnownBits<(add (mul $a, $b), $c), (i32 32)>; // error: one operation on one or two different names
def : Identity<(mul $x, $x), (zero_if $x, $x)>; // error: not every target has `zero_if`
