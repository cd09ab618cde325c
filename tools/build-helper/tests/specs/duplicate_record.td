def ADD : AluReg<"my.add", 0, 0, OpCustom0>;
def ADD : AluReg<"my.sum", 0, 1, OpCustom0>; // error: `ADD` is defined twice
