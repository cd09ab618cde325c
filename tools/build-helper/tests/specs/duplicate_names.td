def SECOND_ADD : AluReg<"add", 0, 0, OpCustom0>; // error: duplicate mnemonic `add`
def : MnemonicAlias<"sub", "xor">; // error: duplicate mnemonic `sub`
def SecondStatus : Csr<"mstatus", 0x7c0>; // error: duplicate CSR name `mstatus`
def SecondZba : Feature<"zba", "Again">; // error: duplicate feature name `zba`
