let Requires = [IsRV32] in def HasXmine : Feature<"xmine", "Mine">;
let Predicates = [HasXmine] in def MINE : AluReg<"my.op", 0, 0, OpCustom0>;

def : Pat<(min_s i32:$a, i32:$b), (MINE $a, $b)>;
def : Pat<(min_s i32:$x, i32:$y), (MINE $y, $x)>; // error: this one is tried first
def : Pat<(max_s i32:$a, i32:$b), (MINE $a, $b), [IsRV64]>; // error: no target has all that it needs
def : Pat<(max_u i64:$a, i64:$b), (MINE $a, $b)>; // error: can never fire
def : Pat<(add (neg i32:$a), i32:$b), (MINE $a, $b)>; // error: is always expanded first
def nothing : ImmLeaf<5, 4>;
def : Pat<(xor i32:$a, nothing:$k), (MINE $a, $a)>; // error: can never fire
