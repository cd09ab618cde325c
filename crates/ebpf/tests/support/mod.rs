#![allow(dead_code, reason = "each test program uses a part")]

pub mod assemble;
pub mod board;
pub mod generate;
pub mod interpret;
pub mod loaded;
pub mod object;
