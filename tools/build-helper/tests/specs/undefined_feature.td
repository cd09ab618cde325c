let Predicates = [HasZbaa] in // error: did you mean `HasZba`?
def MINE : AluReg<"my.op", 0, 0, OpCustom0>;
