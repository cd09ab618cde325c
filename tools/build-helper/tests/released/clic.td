// An older draft's CSRs, on every target.
def CsrMtvt : Csr<"mtvt", 0x307>;
def MINTSTATUS : Csr<"mintstatus", 0x346>;
