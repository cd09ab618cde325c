let Requires = [IsRV32] in def HasXmine : Feature<"xmine", "Mine">;
let Predicates = [HasXmine] in def MINE : AluReg<"my.op", 0, 0, OpCustom0>;

def : Pat<(max_s i32:$a, i32:$b), (MINE $a, $b), [IsRV64]>; // error: no target has all that it needs
def : Pat<(max_u i64:$a, i64:$b), (MINE $a, $b)>; // error: can never fire

def backwards : ImmLeaf<5, 4>; // error: no constant is a `backwards`
def : Pat<(xor i32:$a, backwards:$k), (MINE $a, $a)>;
def contrary : ImmLeaf<0, 9, (eq $value, 10)>; // error: no constant is a `contrary`
def : Pat<(xor i32:$a, contrary:$k), (MINE $a, $a)>;
