def HasXmine : Feature<"xmine", "An example">;
class Mine<bits<7> funct7> : AluReg<"my.op" # !cast<int>(funct7), funct7, 0b000, OpCustom0> {
  let Predicates = [HasXmine];
}
foreach n = 0...7 in def MY # n : Mine<n>;

def : Semantics<(MY0 $a, $b), (bv_add $a, $b)>;
def : Semantics<(MY0 $a, $b), (bv_sub $a, $b)>; // error: has semantics already
def : Semantics<(MY1 $a), (same_type $a)>; // error: each of the 2 inputs
def : Semantics<(MY2 $a, $b), (bv_add $a, $c)>; // error: `$c` is not an input
def : Semantics<(MY3 $a, $b), (bv_add $a, (bv_lane $b, 8, 0))>; // error: a value of 8 bits
def : Semantics<(MY4 $a, $b), (bv_lane $a, 16, 0)>; // error: this gives 16 bits
def : Semantics<(MY5 $a, $b), (bv_lane $a, 32, 2)>; // error: has no 32 bits from bit 64 up
def : Semantics<(MY6 $a, $b), (bv_zext $a, 1000)>; // error: from 1 to 128
def : Semantics<(MY7 $a, $b), (ADD $a, $b)>; // error: semantics cannot use `ADD`
def : Semantics<(GPR $a), (same_type $a)>; // error: neither an instruction nor an operation
