def RESERVED : AluReg<"self", 0, 1, OpCustom0>; // error: cannot be a name in Rust
