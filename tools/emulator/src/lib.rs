//! A strict RISC-V interpreter for testing generated code on a PC.
