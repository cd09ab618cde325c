def HasXmine : Feature<"xmine", "Mine">;
let Predicates = [HasXmine] in def MINE : AluReg<"my.op", 0, 0, OpCustom0>;

// Only the one chip has a way.
def average : BinaryOp<[i32], "The mean.">; // error: `average` on i32 has no way to be selected
def : Pat<(average i32:$a, i32:$b), (MINE $a, $b)>;

def circular : UnaryOp<[i32], "Itself.">; // error: expands into itself
def : Expand<(circular i32:$a), (circular (add $a, 1))>;
