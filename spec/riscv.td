// The RISC-V machine description. This file includes all the others.
