def ADD : AluReg<"my.add", 0, 0, OpCustom0>; // error: `ADD` is defined twice
