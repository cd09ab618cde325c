def HasXone : Feature<"xone", "One">;
def HasXtwo : Feature<"xtwo", "Two">;

let Predicates = [HasXone] in
def ONE : AluReg<"my.one", 0, 0, OpCustom0>;
let Predicates = [HasXtwo] in
def TWO : AluImm<"my.two", 0, OpCustom0>; // error: `TWO` overlaps `ONE`

def PLUS : AluReg<"my.plus", 0, 0>; // error: `PLUS` overlaps `ADD`

let SpecialCaseOf = [SUB] in
def UNRELATED : AluReg<"my.unrelated", 0, 1, OpCustom0>; // error: not a special case of `SUB`
