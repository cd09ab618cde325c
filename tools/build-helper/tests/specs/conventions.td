def in_sp : ConventionLike<ilp32, CallingConv<[CCAssignToReg<[X2]>]>>; // error: X2
