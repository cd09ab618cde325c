// Different in the spec, but the same once they are Rust.
def DOTTED : AluReg<"my.op", 0, 0, OpCustom0>;
def UNDERSCORED : AluReg<"my_op", 0, 1, OpCustom0>; // error: `my_op`
