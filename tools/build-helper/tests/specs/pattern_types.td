def HasXmine : Feature<"xmine", "Mine">;
let Predicates = [HasXmine] in {
  def MINE : AluReg<"my.op", 0, 0, OpCustom0>;
  def MINE_I : AluImm<"my.opi", 1, OpCustom0>;
}
def wide : ImmLeaf<0, 4095>;

def : Pat<(add i32:$a, f32:$b), (MINE $a, $b)>; // error: has type f32 where i32 is needed
def : Pat<(f_add i32:$a, i32:$b), (MINE $a, $b)>; // error: does not work on type i32
def : Pat<(f_add f32:$a, f32:$b), (MINE $a, $b)>; // error: `MINE`
def : Pat<(add i32:$a), (MINE $a, $a)>; // error: `add` takes 2 operands
def : Pat<(add i32:$a, i32:$b), (MINE $a)>; // error: `MINE` takes 2 operands
def : Pat<(add i32:$left, i32:$b), (MINE $lift, $b)>; // error: did you mean `left`?
def : Pat<(add i32:$a, i32:$b), (MINE_I $a, $b)>; // error: `$b` is a register
def : Pat<(add i32:$a, wide:$k), (MINE_I $a, $k)>; // error: `MINE_I`
def : Pat<(add i32:$a, 5000), (MINE_I $a, 5000)>; // error: `MINE_I`

// No edge of the range is a member.
def inner : ImmLeaf<2000, 3000, (eq (and $value, 255), 77)>;
def : Pat<(add i32:$a, inner:$k), (MINE_I $a, $k)>; // error: cannot hold 2125
def lone : ImmLeaf<condition = (eq $value, 77777)>;
def : Pat<(add i32:$a, lone:$k), (MINE_I $a, $k)>; // error: cannot hold 77777
