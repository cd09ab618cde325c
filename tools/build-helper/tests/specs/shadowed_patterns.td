let Requires = [IsRV32] in def HasXmine : Feature<"xmine", "Mine">;
let Predicates = [HasXmine] in def MINE : AluReg<"my.op", 0, 0, OpCustom0>;

def : Pat<(min_s i32:$a, i32:$b), (MINE $a, $b)>;
def : Pat<(min_s i32:$x, i32:$y), (MINE $y, $x)>; // error: this one is tried first
def : Pat<(add (neg i32:$a), i32:$b), (MINE $a, $b)>; // error: is always expanded first
