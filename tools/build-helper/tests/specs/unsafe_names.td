def SPACED : AluReg<"a() {} fn b", 0, 0, OpCustom0>; // error: cannot be written in assembly
def "two words" : Preset<"rv32i", "">; // error: cannot be a name in Rust
