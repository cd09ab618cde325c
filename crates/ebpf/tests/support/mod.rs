pub mod assemble;
pub mod board;
pub mod generate;
pub mod interpret;
